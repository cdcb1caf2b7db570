//! Points and lines, against closed forms. `python/tests/test_splats.py` has the reference for Gaussian splats.

use triptych::{Aov, Lighting, Mesh, Scene};

use crate::errors::assert_rejected;
use crate::support::{
    Geometry, Shell, corpus, each_backend, each_shading_backend, look_at, noise, pixel_grid,
};

const SIDE: u32 = 32;

fn at_pixel([x, y]: [f32; 2]) -> [f32; 3] {
    [x, -y, 0.0]
}

/// The picture of IDs that `id_at` gives for the pixels' centres.
fn picture_of(id_at: impl Fn(f32, f32) -> i32) -> Vec<i32> {
    (0..SIDE * SIDE)
        .map(|pixel| id_at((pixel % SIDE) as f32 + 0.5, (pixel / SIDE) as f32 + 0.5))
        .collect()
}

#[test]
fn a_point_is_a_square_of_its_size_with_its_number_depth_and_colour() {
    let centres = [[25.2, 20.3], [4.7, 6.1], [0.2, 31.4]];
    let mut cloud = Mesh::from_points(centres.map(at_pixel));
    cloud.colors = vec![[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let (scene, mut view) = (Scene::from_meshes([cloud]).unwrap(), pixel_grid([SIDE; 2]));
    view.point_size = Some(3.0);
    let expected = picture_of(|x, y| {
        let covers = |[cx, cy]: &[f32; 2]| (x - cx).abs().max((y - cy).abs()) < 1.5;
        centres.iter().position(covers).map_or(-1, |index| index as i32)
    });
    each_backend(|backend| {
        let [ids, depths, colors] =
            backend.render(&scene, &view, [Aov::Triangle, Aov::Depth, Aov::BaseColor]);
        assert_eq!(ids.ids().unwrap(), expected, "{}", backend.name);
        for (pixel, &id) in expected.iter().enumerate().filter(|(_, id)| **id >= 0) {
            let (depth, channel) = (
                depths.floats().unwrap()[pixel],
                colors.floats().unwrap()[3 * pixel + id as usize],
            );
            assert!(
                (depth - 16.0).abs() < 1e-4 && (channel - 1.0).abs() < 1e-4,
                "{}: {depth}, {channel}",
                backend.name
            );
        }
    });
}

#[test]
fn a_line_has_its_width_and_passes_through_a_surface() {
    // The line rises through the plane of the rectangle at x = 16, and goes on behind the camera.
    let line = Mesh::from_lines([[0.0, -16.0, -16.0], [64.0, -16.0, 48.0]], [[0, 1]]);
    let Geometry { positions, triangles, .. } = Geometry::rectangle([0.0, 0.0], [32.0, 32.0]);
    let (scene, mut view) = (
        Scene::from_meshes([Mesh::new(positions, triangles), line]).unwrap(),
        pixel_grid([SIDE; 2]),
    );
    view.line_width = 4.0;
    let expected = picture_of(|x, y| i32::from(x > 16.0 && (y - 16.0).abs() < 2.0));
    each_backend(|backend| {
        assert_eq!(backend.ids(&scene, &view, Aov::Instance), expected, "{}", backend.name);
        // The ray of slope s meets the line at a depth of 16 / (1 + s).
        let depth = backend.floats(&scene, &view, Aov::Depth)[(16 * SIDE + 24) as usize];
        assert!((depth - 16.0 / (1.0 + 8.5 / 16.0)).abs() < 1e-3, "{}: {depth}", backend.name);
    });
}

fn random_square(count: u32) -> Mesh {
    Mesh::from_points(Vec::from_iter(
        (0..count).map(|n| [2.0 * noise(2 * n) - 1.0, 2.0 * noise(2 * n + 1) - 1.0, 0.0]),
    ))
}

#[test]
fn a_cloud_looks_solid_from_near_and_far_and_has_its_surfaces_normal() {
    let scene = Scene::from_meshes([random_square(20_000)]).unwrap();
    each_shading_backend(|backend| {
        for distance in [0.4, 0.95] {
            let view = look_at([96; 2], [0.0, 0.0, distance], [0.0; 3], 90.0);
            let normals = backend.floats(&scene, &view, Aov::Normal);
            let facing = normals.chunks(3).filter(|normal| normal[2] > 0.999).count();
            assert!(
                facing as f32 > 0.96 * 96.0 * 96.0,
                "{}: {facing} from {distance}",
                backend.name
            );
        }
    });
}

#[test]
fn traced_light_falls_on_points_and_they_cast_no_shadow() {
    let Geometry { positions, triangles, .. } = Geometry::rectangle([-4.0, -4.0], [4.0, 4.0]);
    let mut wall =
        Mesh::new(Vec::from_iter(positions.iter().map(|&[x, y, _]| [x, y, -0.5])), triangles);
    wall.base_color = [0.5; 3];
    let [alone, both] = [vec![wall.clone()], vec![wall, random_square(2000)]]
        .map(|meshes| Scene::from_meshes(meshes).unwrap());
    let mut view = look_at([SIDE; 2], [0.0, 0.0, 2.0], [0.0; 3], 90.0);
    (view.lighting, view.samples, view.point_size) = (Lighting::Path, Some(1), Some(2.0));
    each_shading_backend(|backend| {
        let [color, ids] = backend.render(&both, &view, [Aov::Color, Aov::Instance]);
        let (color, ids, unshadowed) = (
            color.floats().unwrap(),
            ids.ids().unwrap(),
            backend.floats(&alone, &view, Aov::Color),
        );
        let mean = |values: &[f32], id: i32| {
            let own = Vec::from_iter(
                ids.iter()
                    .zip(values.chunks(4))
                    .filter(|(own, _)| **own == id)
                    .map(|(_, rgba)| rgba[1]),
            );
            own.iter().sum::<f32>() / own.len() as f32
        };
        assert!((mean(color, 0) / mean(&unshadowed, 0) - 1.0).abs() < 0.02, "{}", backend.name);
        assert!(mean(color, 1) > mean(color, 0), "{}", backend.name);
    });
}

#[test]
fn compare_passes_on_points_and_lines_among_faces() {
    let (shell, random) =
        (Shell::new(), |n: u32| [0, 1, 2].map(|axis| noise(3 * n + axis).to_string()).join(" "));
    let vertices =
        String::from_iter((0..3000).map(|n| format!("v {} {}\n", random(n), random(n + 5000))));
    let numbers = |range: std::ops::Range<u32>| String::from_iter(range.map(|n| format!(" {n}")));
    std::fs::write(
        shell.path("a.obj"),
        format!("{vertices}f 1 2 3\nf 4 5 6\nl{}\np{}\n", numbers(7..40), numbers(40..3001)),
    )
    .unwrap();
    shell.ok("compare a.obj --size 64x48 --point-size 1.5");
    let info = shell.json("info a.obj --json").to_string();
    assert!(info.contains("\"lines\":32") && info.contains("\"points\":2961"), "{info}");
    assert_rejected(
        &shell.run("render a.obj --point-size 0.5 -o a.png"),
        "a small point",
        &["--point-size", "from 1 to 256"],
    );
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn the_two_files_of_the_biker_look_alike_in_every_pipeline() {
    let shell = Shell::new();
    for name in ["biker.spz", "biker.compressed.ply"] {
        std::fs::copy(corpus(&format!("formats/splats/{name}")), shell.path(name)).unwrap();
        shell.ok(&format!("render {name} --size 160x120 --pipeline cpu -o {name}.png"));
    }
    shell.ok("diff biker.spz.png biker.compressed.ply.png --max-flip 0.02");
    shell.ok("compare biker.spz --size 64x48 --pipelines compute,cpu");
}

#[test]
fn a_cloud_in_map_coordinates_is_lit_as_it_is_framed() {
    let (shell, mut table) = (Shell::new(), String::new());
    for [x, y] in (0..400).map(|n| [2 * n, 2 * n + 1].map(|seed| f64::from(noise(seed)))) {
        table += &format!("{} {} {}\n", 5e5 + x, 4e6 + y, x * y);
    }
    std::fs::write(shell.path("a.xyz"), table).unwrap();
    let render = |flag: &str| {
        shell.ok(&format!("render a.xyz --size 16x16 --pipeline cpu --sun 0,60 {flag} -o a.npy"));
        std::fs::read(shell.path("a.npy")).unwrap()
    };
    assert!(render("") == render("--z-up"));
}

#[test]
fn a_mesh_has_one_kind_of_element() {
    let mut mesh = Mesh::from_lines([[0.0; 3], [1.0; 3]], [[0, 2]]);
    let error = |mesh: &Mesh| Scene::from_meshes([mesh.clone()]).err().unwrap().to_string();
    assert!(error(&mesh).contains("a line names vertex 2"));
    mesh.points = vec![0];
    assert!(error(&mesh).contains("both lines and points"));
}
