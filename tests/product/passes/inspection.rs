//! Looking inside a frame: its graph, its images, and the debug views.

use std::collections::BTreeSet;

use serde_json::json;
use triptych::{Aov, DebugView, Picture, Scene};

use super::{pass, pixels, small};
use crate::cli::names;
use crate::support::{Geometry, Model, Shell, pixel_grid, with_renderer};

#[test]
fn a_steady_frame_has_the_second_occlusion_pass_and_no_two_passes_or_images_share_a_name() {
    let shell = Shell::new();
    let graph = |flags: &str| shell.json(&format!("graph --size 320x180 --format json {flags}"));
    for flags in ["--pipeline compute", "--pipeline vertex --taa"] {
        let (first, mut steady) =
            (names(&graph(flags)["passes"], "name"), graph(&format!("{flags} --steady")));
        steady["resources"].as_array_mut().unwrap().retain(|resource| resource["kind"] == "image");
        let [passes, images] = ["passes", "resources"].map(|list| names(&steady[list], "name"));
        let late = "cull instances (late)".to_owned();
        assert!(
            !first.contains(&late)
                && passes.contains(&late)
                && passes.contains(&"Hi-Z level 1".into()),
            "{passes:?}"
        );
        assert!(
            [passes, images].iter().all(|names| BTreeSet::from_iter(names).len() == names.len())
        );
    }
}

#[test]
fn dump_writes_an_image_of_the_graph_and_lists_them_for_an_unknown_name() {
    let shell = Shell::new();
    let flags = "render --size 64x36 --pipeline vertex --samples 1";
    shell.ok(&format!("{flags} --aov color,depth -o {{aov}}.npy"));
    let dump = |name: &str| {
        shell.command(&format!("{flags} -o dump.npy")).args(["--dump", name]).assert().success();
        Picture::load(shell.path("dump.npy")).unwrap()
    };
    let [color, depth] =
        ["color.npy", "depth.npy"].map(|name| Picture::load(shell.path(name)).unwrap());
    assert_eq!(dump("radiance").floats(), color.floats());
    // Reversed depth is a constant over the distance. Glass is in the AOV, and not in the depth buffer.
    let (depth, buffer) = (depth.floats().unwrap(), pixels(&dump("depth buffer")));
    let mut products = Vec::from_iter(
        depth
            .iter()
            .zip(&buffer)
            .map(|(depth, texel)| depth * texel[0])
            .filter(|&product| product > 0.0),
    );
    products.sort_by(f32::total_cmp);
    assert!(
        products.len() > 500
            && products[products.len() / 10] > 0.999 * products[products.len() * 9 / 10]
    );
    assert!(
        pixels(&dump("visibility"))
            .iter()
            .zip(&buffer)
            .all(|(ids, texel)| (ids[0] == -1.0) == (texel[0] == 0.0))
    );
    shell.ok(&format!("{flags} --dump visibility -o ids.png"));
    let colors = Picture::load(shell.path("ids.png")).unwrap().rgba8().to_vec();
    let is_black = colors.iter().map(|color| color[..3] == [0; 3]);
    assert!(is_black.eq(buffer.iter().map(|texel| texel[0] == 0.0)));
    assert_eq!((dump("Hi-Z pyramid A").width(), dump("Hi-Z pyramid A").height()), (8, 5));

    let run = shell.run(&format!("{flags} --dump nothing -o a.png"));
    assert!(
        run.status == 2
            && run.stderr.contains("--dump \"nothing\"")
            && run.stderr.contains("depth buffer, "),
        "{}",
        run.stderr
    );
}

#[test]
fn each_debug_view_has_the_colours_of_its_legend() {
    let material =
        json!({ "pbrMetallicRoughness": { "roughnessFactor": 0.2, "metallicFactor": 0.6 } });
    let tangents = [0.0, 1.0, 0.0, 1.0].repeat(4);
    let large = Geometry::rectangle([0.5, 0.5], [60.5, 60.5])
        .with("NORMAL", [0.0, 0.0, 1.0].repeat(4))
        .with("TANGENT", tangents);
    let mut model = Model::new();
    let mut mapped = material.clone();
    mapped["normalTexture"] = model.texture([1, 1], json!({}), |_, _| [128, 128, 255, 255]);
    model.place(&large, mapped);
    for corners in
        [[[70.0, 2.0], [76.0, 8.0]], [[70.0, 2.0], [76.0, 8.0]], [[70.2, 20.2], [70.9, 20.9]]]
    {
        model.place(&Geometry::rectangle(corners[0], corners[1]), material.clone());
    }
    let (scene, mut settings) = (model.scene(), pixel_grid([80, 64]));
    let ([on_large, on_small, on_tiny, on_edge], nothing) =
        ([(20, 10), (74, 5), (70, 20), (60, 10)], (66, 60));
    with_renderer(&[], |renderer| {
        let mut color = |view, (x, y): (usize, usize)| {
            settings.debug_view = Some(view);
            let [red, green, blue, _] =
                renderer.render(&scene, &settings).unwrap().rgba8()[y * 80 + x];
            [red, green, blue]
        };
        assert_eq!(color(DebugView::Roughness, on_large), [51; 3]);
        assert_eq!(color(DebugView::Metalness, on_large), [153; 3]);
        assert_eq!([on_large, on_small].map(|at| color(DebugView::Tangents, at)[1]), [255, 0]);
        assert_eq!(
            [on_large, on_small, nothing].map(|at| color(DebugView::Overdraw, at)),
            [[0x2c, 0x6f, 0xd6], [0x2f, 0xb4, 0x57], [0x10, 0x14, 0x18]]
        );
        let brightest = |color: [u8; 3]| (0..3).max_by_key(|&channel| color[channel]).unwrap();
        assert_eq!(
            [on_tiny, on_small, on_large].map(|at| brightest(color(DebugView::TriangleSize, at))),
            [0, 1, 2]
        );
        let edge = [on_edge, (0, 10)].map(|at| color(DebugView::Wireframe, at));
        assert!(
            edge.contains(&[255; 3]) && color(DebugView::Wireframe, on_large)[0] <= 128,
            "{edge:?}"
        );
    });
}

#[test]
fn the_nan_view_finds_what_a_pass_has_spoiled() {
    let code = "vec4 pass_main(ivec2 p) { return vec4(uintBitsToFloat(uint[](0x7fc00000u, 0x7f800000u, 0xbf800000u, 0u)[min(p.x, 3)]), 0, 0, 1); }";
    let mut settings = small();
    (settings.passes, settings.debug_view) =
        (vec![pass("bad.glsl", "", code)], Some(DebugView::Nan));
    with_renderer(&[], |renderer| {
        let picture =
            renderer.render_aovs(&Scene::built_in(), &settings, &[Aov::Color]).unwrap().remove(0);
        assert_eq!(
            picture.rgba8()[..4],
            [[255, 0, 255, 255], [0xf2, 0xd4, 0x3d, 255], [0x2c, 0x6f, 0xd6, 255], [0, 0, 0, 255]]
        );
    });
}
