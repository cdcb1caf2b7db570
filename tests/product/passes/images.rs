//! What passes read and write: AOVs, scratch images, history and textures.

use std::fs;

use strum::VariantArray;
use triptych::{Aov, Picture, Scene};

use super::{pass, pixels, render, small, write_pass};
use crate::cli::shell_with_tile;
use crate::support::with_renderer;

#[test]
fn a_pass_reads_each_aov_with_the_values_of_that_output() {
    // A hidden first object gives the courtyard an ID above zero.
    let (mut scene, mut settings) = (Scene::default(), small());
    let model = triptych::LoadOptions::default().built_in().unwrap();
    let [hidden, _] = [(); 2].map(|()| scene.add(&model));
    scene.set_visible(hidden, false).unwrap();
    (settings.samples, settings.lod_error, settings.history) = (Some(2), 1.0, true);
    with_renderer(&[], |renderer| {
        for (turn, &aov) in (0..).zip(Aov::VARIANTS).filter(|(_, aov)| **aov != Aov::Color) {
            let (call, channels) =
                (format!("load_{}(pixel)", aov.to_string().replace('-', "_")), aov.channels());
            let code = format!(
                "vec4 pass_main(ivec2 pixel) {{ return vec4({call}{}); }}",
                ", 0".repeat(4 - channels)
            );
            settings.passes = vec![pass("read.glsl", &format!("reads = [\"{aov}\"]"), &code)];
            settings.camera.azimuth = Some(f64::from(turn));
            let pictures = renderer.render_aovs(&scene, &settings, &[Aov::Color, aov]).unwrap();
            let as_floats = || pictures[1].ids().unwrap().iter().map(|&id| id as f32).collect();
            let expected = pictures[1].floats().map_or_else(as_floats, Vec::from);
            assert!(expected.iter().any(|&value| value > 0.0), "{aov}");
            assert!(
                pixels(&pictures[0]).iter().flat_map(|pixel| &pixel[..channels]).eq(&expected),
                "{aov}"
            );
        }
    });
}

#[test]
fn scratch_images_keep_their_format_and_scale_from_file_to_file() {
    let formats = "r8 rg8 rgba8 r16 rg16 rgba16 rgb10_a2 r11f_g11f_b10f r16f rg16f rgba16f r32f rg32f rgba32f r32ui rg32ui rgba32ui r32i rg32i rgba32i";
    let (scene, mut settings) = (Scene::load(shell_with_tile().path("tile.glb")).unwrap(), small());
    with_renderer(&[], |renderer| {
        for format in formats.split(' ') {
            let (ty, value) = match format {
                _ if format.ends_with("ui") => ("uvec4", 7.0),
                _ if format.ends_with('i') => ("ivec4", -7.0),
                _ if format.ends_with('f') => ("vec4", 7.0),
                _ => ("vec4", 1.0),
            };
            let declared = format!("images.a = {{ format = \"{format}\", scale = 0.5 }}\n");
            let writer = pass(
                "a.glsl",
                &format!("{declared}writes = [\"a\"]"),
                &format!("{ty} pass_main(ivec2 p) {{ return {ty}(p.x == 3 ? {value} : 0); }}"),
            );
            // Only an image of integers has to be declared again.
            let block = format!("{}reads = [\"a\"]", if ty == "vec4" { "" } else { &declared });
            let reader = pass(
                "b.glsl",
                &block,
                "vec4 pass_main(ivec2 p) { return vec4(load_a(p).x, size_a(), 1); }",
            );
            let found = render(renderer, &scene, &settings, [writer.clone(), reader]);
            assert_eq!(found[2..4], [[0.0, 31.0, 18.0, 1.0], [value, 31.0, 18.0, 1.0]], "{format}");

            settings.dump = Some("a".into());
            let dumped = render(renderer, &scene, &settings, [writer]);
            assert_eq!(
                (dumped.len(), dumped[2][0], dumped[3][0]),
                (31 * 18, 0.0, value),
                "{format}"
            );
            settings.dump = None;
        }
    });
}

#[test]
fn a_main_of_ones_own_counts_with_atomics_in_both_languages() {
    let block = "images.counts = { format = \"r32ui\", size = [2, 1] }\n\
        [[pass]]\nname = \"count\"\nstages = [\"compute\"]\nreads = [\"depth\"]\nwrites = [\"counts\"]\ngroups = [4, 35, 1]\n\
        [[pass]]\nname = \"show\"\nreads = [\"counts\"]";
    let mains = [
        (
            "own.glsl",
            "layout(local_size_x = 16) in;\nvoid main() { ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);",
        ),
        (
            "own.slang",
            "[numthreads(16, 1, 1)]\nvoid main(uint3 id: SV_DispatchThreadID) { ivec2 pixel = ivec2(id.xy);",
        ),
    ];
    let (scene, settings) = (Scene::built_in(), small());
    with_renderer(&[], |renderer| {
        let depth = renderer.render_aovs(&scene, &settings, &[Aov::Depth]).unwrap().remove(0);
        let covered = depth.floats().unwrap().iter().filter(|&&depth| depth > 0.0).count() as f32;
        for (name, main) in mains {
            let code = format!(
                "#ifdef PASS_count\n{main}\n    if (pixel.x < frame.size.x) add_counts(ivec2(int(load_depth(pixel) > 0), 0), 1u);\n}}\n#endif\n\
                 vec4 show(ivec2 pixel) {{ return vec4(load_counts(pixel)); }}"
            );
            let found = render(renderer, &scene, &settings, [pass(name, block, &code)]);
            assert_eq!([found[0][0], found[1][0]], [61.0 * 35.0 - covered, covered], "{name}");
        }
    });
}

#[test]
fn a_sequence_gives_its_passes_the_time_the_frame_and_their_history() {
    let shell = shell_with_tile();
    let block =
        "images.sum = { format = \"r32f\" }\nhistory = [\"sum\"]\nwrites = [\"color\", \"sum\"]";
    let code = "vec4 pass_main(ivec2 p) {\n    store_sum(p, load_previous_sum(p) + frame.index);\n    \
        return vec4(frame.time, load_previous_sum(p).x, frame.has_history, 1);\n}";
    write_pass(&shell, "sum.glsl", block, code);
    shell.ok("render tile.glb --size 8x8 --pass sum.glsl --time 2 --turntable 9 --frames 3..5 --strict -o {frame}.npy");
    let found = [3, 4, 5]
        .map(|frame| pixels(&Picture::load(shell.path(&format!("000{frame}.npy"))).unwrap())[0]);
    assert_eq!(
        found,
        [
            [2.1, 0.0, 0.0, 1.0],
            [2.0 + 4.0 / 30.0, 3.0, 1.0, 1.0],
            [2.0 + 5.0 / 30.0, 7.0, 1.0, 1.0]
        ]
    );
}

#[test]
fn a_file_with_a_mark_crlf_an_include_and_a_texture_works_from_another_folder_and_is_never_overwritten()
 {
    let shell = shell_with_tile();
    fs::create_dir(shell.path("é")).unwrap();
    image::RgbImage::from_fn(2, 1, |x, _| image::Rgb([51 * (x as u8 + 1), 0, 0]))
        .save(shell.path("é/ramp.png"))
        .unwrap();
    fs::write(shell.path("é/scale.glsl"), "const float SCALE = 5;\n").unwrap();
    // `Hit` and `project` are names that the program's own shaders have too.
    let text = "\u{feff}#version 450\n/* triptych\nuses = [\"surface\"]\nparams.views = true\n\
        textures.ramp = { file = \"ramp.png\", color_space = \"linear\", filter = \"nearest\" }\n*/\n#include \"scale.glsl\"\n\
        struct Hit { float project; };\nvec4 pass_main(ivec2 p) { return vec4(round(SCALE * sample_ramp(pixel_uv(p)).r), size_ramp(), params.views); }";
    fs::write(shell.path("é/a.glsl"), text.replace('\n', "\r\n")).unwrap();
    shell.ok("render tile.glb --size 2x1 --pass é/a.glsl -o a.npy");
    assert_eq!(
        pixels(&Picture::load(shell.path("a.npy")).unwrap()),
        [[1.0, 2.0, 1.0, 1.0], [2.0, 2.0, 1.0, 1.0]]
    );
    let run = shell.run("render tile.glb --pass é/a.glsl -o é/ramp.png");
    assert!(run.status == 2 && run.stderr.contains("a part of a pass"), "{}", run.stderr);
}
