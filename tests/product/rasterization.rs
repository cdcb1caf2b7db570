//! Rasterization rules and the visibility buffer's contents, against closed forms.

use serde_json::json;
use triptych::Aov;

use crate::support::{Geometry, Model, each_backend, look_at, noise, pixel_grid};

#[test]
fn jittered_full_screen_mesh_is_watertight() {
    // The cell sizes are subpixel, small, mixed, large, and larger than the guard band.
    let sheets =
        [(0.6, 240), (3.0, 50), (24.0, 9), (70.0, 5), (50_000.0, 2)].map(|(cell, count)| {
            let point = |column: u32, row: u32| {
                let jitter = |axis: u32| (noise((row * 1000 + column) * 3 + axis) - 0.5) * 0.45;
                let along =
                    |index: u32, axis| (index as f32 - count as f32 / 2.0 + jitter(axis)) * cell;
                let middle_scale = if cell > 1000.0 { 1e-3 } else { 1.0 };
                let middle = |index: u32, axis| {
                    if index * 2 == count {
                        along(index, axis) * middle_scale
                    } else {
                        along(index, axis)
                    }
                };
                [65.5 + middle(column, 0), -48.5 - middle(row, 1), jitter(2) * cell.min(10.0) * 0.2]
            };
            (cell, Model::of(&Geometry::grid([count; 2], point), json!({})).scene())
        });
    each_backend(|backend| {
        for (cell, scene) in &sheets {
            let mut settings = pixel_grid([131, 97]);
            // Coverage is a mean over jittered frames, so a hole in any of them shows.
            settings.samples = Some(5);
            let color = backend.floats(scene, &settings, Aov::Color);
            let holes = color.chunks(4).filter(|pixel| pixel[3] != 1.0).count();
            assert_eq!(holes, 0, "{}, cells of {cell} pixels", backend.name);
        }
    });
}

#[test]
fn shared_edges_follow_the_top_left_fill_rule() {
    // There is a square for each path of the software rasterizer in `compute`, with every edge
    // through pixel centres.
    let squares = [(2, 3, 4), (10, 5, 50)];
    let mut model = Model::new();
    for (left, top, side) in squares {
        let corner = |offset: i32| [(left + offset) as f32 + 0.5, (top + offset) as f32 + 0.5];
        model.place(&Geometry::rectangle(corner(0), corner(side)), json!({}));
    }
    let expected = |pixel: i32| {
        let (x, y) = (pixel % 64, pixel / 64);
        let covers = |&(left, top, side): &(i32, i32, i32)| {
            (left..left + side).contains(&x) && (top..top + side).contains(&y)
        };
        // The diagonal is the left edge of the first triangle, which lies below it.
        squares.iter().position(covers).map_or((-1, -1), |instance| {
            let (left, top, side) = squares[instance];
            (instance as i32, (x - left + y - top < side).into())
        })
    };
    let scene = model.scene();
    each_backend(|backend| {
        if backend.rasterizes() {
            let [instances, triangles] =
                backend.render(&scene, &pixel_grid([64, 64]), [Aov::Instance, Aov::Triangle]);
            for (pixel, (&instance, &triangle)) in
                (0..).zip(instances.ids().unwrap().iter().zip(triangles.ids().unwrap()))
            {
                assert_eq!(
                    (instance, triangle),
                    expected(pixel),
                    "{} at {}, {}",
                    backend.name,
                    pixel % 64,
                    pixel / 64
                );
            }
        }
    });
}

#[test]
fn near_plane_clipping_keeps_depth_exact_and_close_surfaces_apart() {
    // The floor runs behind the eye, so it is clipped by the near plane and the guard band.
    let (height, lift, size) = (0.02, 0.002, [96, 65]);
    let mut model = Model::of(&Geometry::floor(100.0), json!({}));
    let rug = Geometry::quad([
        [0.0, lift, 50.0],
        [60.0, lift, 50.0],
        [60.0, lift, -50.0],
        [0.0, lift, -50.0],
    ]);
    model.place(&rug, json!({}));
    let (scene, settings) =
        (model.scene(), look_at(size, [0.0, height, 0.0], [0.0, height, -1.0], 60.0));
    each_backend(|backend| {
        let [depths, instances] = backend.render(&scene, &settings, [Aov::Depth, Aov::Instance]);
        for (pixel, (&depth, &instance)) in
            depths.floats().unwrap().iter().zip(instances.ids().unwrap()).enumerate()
        {
            let (x, y) = (pixel % 96, pixel / 96);
            let slope = (y as f64 + 0.5 - 32.5) / 32.5 * 30_f64.to_radians().tan();
            let expected = if y <= 32 { -1 } else { (x >= 48).into() };
            assert_eq!(instance, expected, "{} at {x}, {y}", backend.name);
            let exact = if y <= 32 {
                0.0
            } else {
                (height - f64::from(lift) * f64::from(expected)) / slope
            };
            assert!(
                (f64::from(depth) - exact).abs() <= 1e-3 * exact,
                "{} at {x}, {y}: {depth}, not {exact}",
                backend.name
            );
        }
    });
}

#[test]
fn back_faces_are_culled_unless_double_sided_even_when_mirrored() {
    // Each case has its own strip of pixels, with either small triangles or large ones.
    let mut model = Model::new();
    let mut expected = Vec::new();
    for case in 0..16 {
        let [from_behind, mirrored, double_sided, large] = [1, 2, 4, 8].map(|bit| case & bit != 0);
        let half_height = if large { 100.0 } else { 2.0 };
        let mesh = model.mesh(
            &Geometry::rectangle([-2.0, -half_height], [2.0, half_height]),
            json!({ "doubleSided": double_sided }),
        );
        let rotation = if from_behind { [0, 1, 0, 0] } else { [0, 0, 0, 1] };
        let scale = [if mirrored { -1 } else { 1 }, 1, 1];
        model.add("nodes", json!({ "mesh": mesh, "translation": [case * 4 + 2, -32, 0], "rotation": rotation, "scale": scale }));
        expected.push(if double_sided || !from_behind { case } else { -1 });
    }
    let scene = model.scene();
    each_backend(|backend| {
        let [instances, normals] =
            backend.render(&scene, &pixel_grid([64, 64]), [Aov::Instance, Aov::Normal]);
        for (case, &instance) in expected.iter().enumerate() {
            let pixel = 32 * 64 + case * 4 + 1;
            assert_eq!(instances.ids().unwrap()[pixel], instance, "{}, case {case}", backend.name);
            let normal_z = normals.floats().unwrap()[pixel * 3 + 2];
            assert!(
                instance < 0 || normal_z > 0.9999,
                "{}, case {case}: the normal's z is {normal_z}",
                backend.name
            );
        }
    });
}

#[test]
fn a_depth_tie_goes_to_the_first_instance() {
    let mut model = Model::new();
    let fine =
        Geometry::grid([16, 32], |column, row| [column as f32 * 2.0, row as f32 * -2.0, 0.0]);
    let meshes = [fine, Geometry::rectangle([32.0, 0.0], [64.0, 64.0])]
        .map(|geometry| model.mesh(&geometry, json!({})));
    for copy in 0..300 {
        model.add("nodes", json!({ "mesh": meshes[copy % 2] }));
    }
    let scene = model.scene();
    each_backend(|backend| {
        if backend.rasterizes() {
            let instances = backend.ids(&scene, &pixel_grid([64, 64]), Aov::Instance);
            let firsts = (0..64 * 64).map(|pixel| i32::from(pixel % 64 >= 32));
            assert!(instances.into_iter().eq(firsts), "{}", backend.name);
        }
    });
}

#[test]
fn triangle_ids_and_barycentrics_keep_the_file_s_order() {
    // Each pixel's centre lies in the first triangle of its cell. The triangles span two chunks.
    let size = [300, 200];
    let sheet = Geometry::grid(size, |column, row| [column as f32 + 0.3, -(row as f32) - 0.2, 0.0]);
    let scene = Model::of(&sheet, json!({})).scene();
    each_backend(|backend| {
        let aovs = [Aov::Triangle, Aov::Barycentric, Aov::Cluster];
        let [triangles, barycentrics, clusters] = backend.render(&scene, &pixel_grid(size), aovs);
        assert!(
            triangles.ids().unwrap().iter().copied().eq((0..300 * 200).map(|cell| cell * 2)),
            "{}",
            backend.name
        );
        for found in barycentrics.floats().unwrap().chunks(3) {
            assert!(
                found.iter().zip([0.5, 0.3, 0.2]).all(|(a, b)| (a - b).abs() < 1e-3),
                "{}: {found:?}",
                backend.name
            );
        }
        let mut sizes = std::collections::HashMap::new();
        clusters.ids().unwrap().iter().for_each(|cluster| *sizes.entry(cluster).or_insert(0) += 1);
        assert!(
            sizes.len() >= 120_000 / 128 && sizes.values().all(|&pixels| pixels <= 128),
            "{}",
            backend.name
        );
    });
}

#[test]
fn alpha_equals_fractional_pixel_coverage() {
    let scene = Model::of(&Geometry::rectangle([0.0, 0.0], [4.25, 2.75]), json!({})).scene();
    let mut settings = pixel_grid([8, 8]);
    settings.samples = Some(16);
    each_backend(|backend| {
        let color = backend.floats(&scene, &settings, Aov::Color);
        for ((x, y), coverage) in [((1, 1), 1.0), ((4, 1), 0.25), ((1, 2), 0.75), ((5, 5), 0.0)] {
            let found = color[(y * 8 + x) * 4 + 3];
            assert!((found - coverage).abs() < 1e-5, "{} at {x}, {y}: {found}", backend.name);
        }
    });
}

#[test]
fn compute_and_cpu_name_the_same_one_of_many_crossing_slivers() {
    let mut slivers = Geometry::floor(0.0);
    (slivers.positions, slivers.triangles, slivers.attributes) = Default::default();
    for index in 0..20_000 {
        let [x, y, z, length, width, tilt, rise] =
            [0, 1, 2, 3, 4, 5, 6].map(|part| noise(7 * index + part) - 0.5);
        // Some are short enough to be small triangles. Each is steep across its width, a twentieth of a pixel.
        let (centre, half) =
            (glam::vec3(x, y, z), glam::vec3(1.0, 1.0 + 0.1 * tilt, rise) * (0.55 + length));
        let across = glam::vec3(0.002 * width, -0.002, 0.4 * tilt);
        slivers
            .positions
            .extend([centre - half, centre + half, centre + half + across].map(<[f32; 3]>::from));
        slivers.triangles.push([0, 1, 2].map(|corner| 3 * index + corner));
    }
    let scene = Model::of(&slivers, json!({ "doubleSided": true })).scene();
    let settings = look_at([128, 128], [0.1, 0.2, 4.0], [0.0; 3], 40.0);
    let mut pictures = Vec::new();
    each_backend(|backend| {
        if matches!(backend.pipeline, triptych::Pipeline::Compute | triptych::Pipeline::Cpu) {
            pictures.push(backend.ids(&scene, &settings, Aov::Triangle));
        }
    });
    assert!(pictures[0].iter().filter(|&&id| id >= 0).count() > 3000);
    let differing =
        |other: &Vec<i32>| other.iter().zip(&pictures[0]).filter(|(a, b)| a != b).count();
    assert_eq!(Vec::from_iter(pictures.iter().map(differing)), [0; 3]);
}
