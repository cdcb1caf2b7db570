//! Cluster (meshlet) LOD, which changes the image little, and Hi-Z occlusion culling, which must
//! not change it at all.

use std::f32::consts::{PI, TAU};

use serde_json::json;
use triptych::{Aov, Picture, Pipeline, Settings};

use crate::errors::assert_rejected;
use crate::support::{Geometry, Model, Shell, each_backend, look_at};

/// A closed, lumpy ball of about unit radius, or some of its 48 rows.
fn ball(rows: std::ops::Range<u32>) -> Geometry {
    Geometry::grid([64, rows.len() as u32], |column, row| {
        let (azimuth, down) = ((column % 64) as f32 / 64.0 * TAU, (rows.start + row) as f32 / 48.0);
        let ring = if down == 1.0 { 0.0 } else { (down * PI).sin() };
        let unit = [ring * azimuth.sin(), (down * PI).cos(), ring * azimuth.cos()]
            .map(|component| component + 0.0);
        unit.map(|component| {
            component * (1.0 + 0.08 * (5.0 * unit[0]).sin() * (4.0 * unit[1]).cos())
        })
    })
}

/// Balls in three rows, behind a wall that stands at `wall_x`.
fn balls_behind_a_wall(wall_x: f32) -> Model {
    let mut model = Model::new();
    let mesh = model.mesh(&ball(0..48), json!({}));
    for i in 0..9 {
        let place = [(i % 3 - 1) as f32 * 2.5, (i % 2) as f32 * 0.5, (i / 3) as f32 * -2.5];
        model.add("nodes", json!({ "mesh": mesh, "translation": place }));
    }
    let wall =
        [[-5.0, 4.0], [-5.0, -4.0], [5.0, -4.0], [5.0, 4.0]].map(|[x, y]| [x + wall_x, y, 3.0]);
    model.place(&Geometry::quad(wall), json!({ "doubleSided": true }));
    model
}

/// The fraction of pixels whose ID the reference has at that pixel or at one of its neighbours.
fn within_a_pixel(actual: &[i32], reference: &[i32], width: usize) -> f64 {
    let is_near = |&at: &usize| {
        let neighbours = (0..9).filter_map(|i| (at + i / 3 * width + i % 3).checked_sub(width + 1));
        neighbours.filter_map(|neighbour| reference.get(neighbour)).any(|&id| id == actual[at])
    };
    (0..actual.len()).filter(is_near).count() as f64 / actual.len() as f64
}

#[test]
fn lod_is_crack_free_across_primitives_and_zero_error_restores_full_detail() {
    let mut model = Model::of(&ball(0..20), json!({}));
    model.place(&ball(20..48), json!({}));
    let (scene, mut first) = (model.scene(), Vec::new());
    each_backend(|backend| {
        let mut levels = Vec::new();
        for distance in [1.3, 2.5, 6.0, 15.0, 40.0] {
            let exact =
                look_at([101, 75], [0.3 * distance, 0.4 * distance, distance], [0.0; 3], 50.0);
            let mut coarse = exact.clone();
            coarse.lod_error = 1.0;
            let [ids, coarse_levels] = backend.render(&scene, &coarse, [Aov::Instance, Aov::Level]);
            let [exact_ids, exact_levels] =
                backend.render(&scene, &exact, [Aov::Instance, Aov::Level]);
            let coverage = |picture: &Picture| {
                picture.ids().unwrap().iter().map(|&id| id.min(0)).collect::<Vec<_>>()
            };
            let fraction = within_a_pixel(&coverage(&ids), &coverage(&exact_ids), 101);
            assert_eq!(fraction, 1.0, "{} from {distance}", backend.name);
            assert_eq!(exact_levels.ids().unwrap().iter().max(), Some(&0), "{}", backend.name);
            levels.push(*coarse_levels.ids().unwrap().iter().max().unwrap());
        }
        if !backend.rasterizes() {
            return assert_eq!(levels, [0; 5], "rays see the exact geometry");
        }
        if first.is_empty() {
            assert!(levels.is_sorted() && levels[4] >= 4 && levels[0] < levels[4], "{levels:?}");
            first = levels.clone();
        }
        assert_eq!(levels, first, "{} makes another cut", backend.name);
    });
}

#[test]
fn lod_grid_matches_ray_traced_full_detail_within_a_pixel() {
    let shell = Shell::new();
    Model::of(&ball(0..48), json!({})).save(&shell.path("ball.glb"));
    let flags = "ball.glb --grid 12 --size 160x90 --eye 1,7,19 --target 0,0,6 --fov 60";
    let ids = |more: &str| {
        shell.ok(&format!("render {flags} --aov instance -o ids.npy {more}"));
        Picture::load(shell.path("ids.npy")).unwrap().ids().unwrap().to_vec()
    };
    let exact = ids("--pipeline rt");
    assert!(exact.iter().collect::<std::collections::HashSet<_>>().len() > 100);
    for pipeline in ["compute", "cpu"] {
        let fraction =
            within_a_pixel(&ids(&format!("--pipeline {pipeline} --lod-error 1")), &exact, 160);
        assert!(fraction >= 0.99, "{pipeline}: {fraction}");
    }
    let found =
        shell.json(&format!("bench {flags} --lod-error 1 --pipelines compute --repeat 1 --json"));
    assert_eq!(found["triangles"], 144 * 64 * 48 * 2);
    assert!(found["results"][0]["drawn"]["triangles"].as_u64().unwrap() < 144 * 400, "{found}");

    for (flag, words) in
        [("--lod-error -1", "from 0"), ("--grid 0", "0"), ("--grid 99999", "limit")]
    {
        let name = flag.split(' ').next().unwrap();
        assert_rejected(
            &shell.run(&format!("render ball.glb -o x.png {flag}")),
            flag,
            &[name, words],
        );
    }
}

#[test]
fn occlusion_culling_preserves_depth_across_orbits_cuts_resizes_and_moving_occluders() {
    let scenes = [0.0, 6.0].map(|wall_x| balls_behind_a_wall(wall_x).scene());
    let orbit = |size, degrees: f64| {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        look_at(size, [14.0 * sine, 1.0, 14.0 * cosine], [0.0; 3], 50.0)
    };
    let mut frames: Vec<(usize, Settings)> = [0.0, 0.0, 25.0, 45.0, 50.0, 170.0, 0.0]
        .map(|degrees| (0, orbit([131, 77], degrees)))
        .into();
    frames.push((1, orbit([131, 77], 0.0)));
    frames.extend([0.0, 40.0, 95.0].map(|degrees| (0, orbit([37, 150], degrees))));
    frames.extend([0.0, 35.0].map(|degrees| (0, orbit([131, 77], degrees))));
    frames[11..].iter_mut().for_each(|(_, settings)| settings.camera.ortho = true);
    each_backend(|backend| {
        if !backend.rasterizes() {
            return;
        }
        let [culled, unculled] = [true, false].map(|cull| {
            let depths = frames.iter().map(|(scene, settings)| {
                let mut settings = settings.clone();
                settings.cull = cull;
                backend.floats(&scenes[*scene], &settings, Aov::Depth)
            });
            depths.collect::<Vec<_>>()
        });
        for (frame, (culled, unculled)) in culled.iter().zip(&unculled).enumerate() {
            assert!(culled == unculled, "{}, frame {frame}", backend.name);
        }
        assert!(
            backend.pipeline != Pipeline::Compute || culled[6] != culled[7],
            "the wall must move"
        );
    });
}

#[test]
fn cpu_first_pass_culls_occluded_instances_and_changes_no_pixel() {
    let (shell, mut model) = (Shell::new(), balls_behind_a_wall(3.0));
    for i in 0..500 {
        let place = [
            (i % 10 - 5) as f32 * 2.1,
            (i / 10 % 5 - 2) as f32 * 2.1,
            -8.0 - (i / 50) as f32 * 2.1,
        ];
        model.add("nodes", json!({ "mesh": 0, "translation": place }));
    }
    model.save(&shell.path("crowd.glb"));
    let view = "crowd.glb --size 333x177 --eye 0,0,14 --target 0,0,0";
    let found = shell.json(&format!("bench {view} --pipelines cpu --repeat 1 --json"));
    let drawn = found["results"][0]["drawn"]["instances"].as_u64().unwrap();
    assert!((20..300).contains(&drawn), "{found}");
    let [culled, unculled] = ["", "--no-cull"].map(|flag| {
        shell.ok(&format!(
            "render {view} --pipeline cpu {flag} --aov instance,triangle -o {{aov}}.npy"
        ));
        ["instance.npy", "triangle.npy"].map(|name| std::fs::read(shell.path(name)).unwrap())
    });
    assert!(culled == unculled);
}

#[test]
fn occlusion_culling_removes_nearly_every_cluster_behind_a_wall() {
    let shell = Shell::new();
    balls_behind_a_wall(0.0).save(&shell.path("wall.glb"));
    let line = "bench wall.glb --size 201x113 --eye 0,0,14 --target 0,0,0 --repeat 1 --json";
    for (flag, is_culled) in [
        ("--pipelines compute,mesh,vertex,cpu", true),
        ("--pipelines compute,cpu --no-cull", false),
    ] {
        let found = shell.json(&format!("{line} {flag}"));
        for result in found["results"].as_array().unwrap() {
            let fraction =
                result["drawn"]["clusters"].as_f64().unwrap() / found["clusters"].as_f64().unwrap();
            assert!(
                if is_culled { fraction > 0.0 && fraction <= 0.05 } else { fraction > 0.9 },
                "{result}"
            );
        }
    }
}
