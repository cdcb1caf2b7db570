//! Levels of detail and occlusion culling: the first changes little, and the second nothing.

use std::f32::consts::{PI, TAU};

use serde_json::json;
use triptych::{Aov, Picture, Pipeline, Settings};

use crate::errors::assert_refused;
use crate::support::{Geometry, Model, Shell, every_way, looking};

/// A closed, lumpy ball of about unit radius, or some of its 48 rows.
fn ball(rows: std::ops::Range<u32>) -> Geometry {
    Geometry::grid([64, rows.len() as u32], |column, row| {
        let (turn, down) = ((column % 64) as f32 / 64.0 * TAU, (rows.start + row) as f32 / 48.0);
        let ring = if down == 1.0 { 0.0 } else { (down * PI).sin() };
        let unit = [ring * turn.sin(), (down * PI).cos(), ring * turn.cos()].map(|it| it + 0.0);
        unit.map(|it| it * (1.0 + 0.08 * (5.0 * unit[0]).sin() * (4.0 * unit[1]).cos()))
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

/// The share of the pixels that show what the reference has there, or next to there.
fn within_a_pixel(ours: &[i32], reference: &[i32], width: usize) -> f64 {
    let is_near = |&at: &usize| {
        let around = (0..9).filter_map(|i| (at + i / 3 * width + i % 3).checked_sub(width + 1));
        around.filter_map(|it| reference.get(it)).any(|&it| it == ours[at])
    };
    (0..ours.len()).filter(is_near).count() as f64 / ours.len() as f64
}

#[test]
fn a_ball_of_two_primitives_shows_no_hole_at_any_distance_and_is_exact_again_afterwards() {
    let mut model = Model::of(&ball(0..20), json!({}));
    model.place(&ball(20..48), json!({}));
    let (scene, mut first) = (model.scene(), Vec::new());
    every_way(|way| {
        let mut levels = Vec::new();
        for distance in [1.3, 2.5, 6.0, 15.0, 40.0] {
            let exact =
                looking([101, 75], [0.3 * distance, 0.4 * distance, distance], [0.0; 3], 50.0);
            let mut coarse = exact.clone();
            coarse.lod_error = 1.0;
            let [ids, shown] = way.render(&scene, &coarse, [Aov::Instance, Aov::Level]);
            let [truth, none] = way.render(&scene, &exact, [Aov::Instance, Aov::Level]);
            let covers =
                |it: &Picture| it.ids().unwrap().iter().map(|&id| id.min(0)).collect::<Vec<_>>();
            let share = within_a_pixel(&covers(&ids), &covers(&truth), 101);
            assert_eq!(share, 1.0, "{} from {distance}", way.name);
            assert_eq!(none.ids().unwrap().iter().max(), Some(&0), "{}", way.name);
            levels.push(*shown.ids().unwrap().iter().max().unwrap());
        }
        if !way.rasterizes() {
            return assert_eq!(levels, [0; 5], "rays see the exact geometry");
        }
        if first.is_empty() {
            assert!(levels.is_sorted() && levels[4] >= 4 && levels[0] < levels[4], "{levels:?}");
            first = levels.clone();
        }
        assert_eq!(levels, first, "{} makes another cut", way.name);
    });
}

#[test]
fn a_simplified_grid_shows_the_instances_that_rays_find_in_the_exact_one() {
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
        let share =
            within_a_pixel(&ids(&format!("--pipeline {pipeline} --lod-error 1")), &exact, 160);
        assert!(share >= 0.99, "{pipeline}: {share}");
    }
    let found =
        shell.json(&format!("bench {flags} --lod-error 1 --pipelines compute --repeat 1 --json"));
    assert_eq!(found["triangles"], 144 * 64 * 48 * 2);
    assert!(found["results"][0]["drawn"]["triangles"].as_u64().unwrap() < 144 * 400, "{found}");

    for (flag, words) in
        [("--lod-error -1", "from 0"), ("--grid 0", "0"), ("--grid 99999", "limit")]
    {
        let name = flag.split(' ').next().unwrap();
        assert_refused(
            &shell.run(&format!("render ball.glb -o x.png {flag}")),
            flag,
            &[name, words],
        );
    }
}

#[test]
fn no_orbit_cut_resize_or_moving_wall_lets_culling_change_a_depth() {
    let scenes = [0.0, 6.0].map(|wall_x| balls_behind_a_wall(wall_x).scene());
    let orbit = |size, degrees: f64| {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        looking(size, [14.0 * sine, 1.0, 14.0 * cosine], [0.0; 3], 50.0)
    };
    let mut frames: Vec<(usize, Settings)> =
        [0.0, 0.0, 25.0, 45.0, 50.0, 170.0, 0.0].map(|it| (0, orbit([131, 77], it))).into();
    frames.push((1, orbit([131, 77], 0.0)));
    frames.extend([0.0, 40.0, 95.0].map(|it| (0, orbit([37, 150], it))));
    frames.extend([0.0, 35.0].map(|it| (0, orbit([131, 77], it))));
    frames[11..].iter_mut().for_each(|(_, settings)| settings.camera.ortho = true);
    every_way(|way| {
        if !way.rasterizes() {
            return;
        }
        let [culled, whole] = [true, false].map(|cull| {
            let depths = frames.iter().map(|(scene, settings)| {
                let mut settings = settings.clone();
                settings.cull = cull;
                way.floats(&scenes[*scene], &settings, Aov::Depth)
            });
            depths.collect::<Vec<_>>()
        });
        for (frame, (culled, whole)) in culled.iter().zip(&whole).enumerate() {
            assert!(culled == whole, "{}, frame {frame}", way.name);
        }
        assert!(way.pipeline != Pipeline::Compute || culled[6] != culled[7], "the wall must move");
    });
}

#[test]
fn the_cpu_s_first_pass_culls_the_instances_behind_a_wall_and_changes_no_pixel() {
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
    let [culled, whole] = ["", "--no-cull"].map(|flag| {
        shell.ok(&format!(
            "render {view} --pipeline cpu {flag} --aov instance,triangle -o {{aov}}.npy"
        ));
        ["instance.npy", "triangle.npy"].map(|name| std::fs::read(shell.path(name)).unwrap())
    });
    assert!(culled == whole);
}

#[test]
fn behind_a_wall_nearly_every_cluster_is_culled() {
    let shell = Shell::new();
    balls_behind_a_wall(0.0).save(&shell.path("wall.glb"));
    let line = "bench wall.glb --size 201x113 --eye 0,0,14 --target 0,0,0 --repeat 1 --json";
    for (flag, is_culled) in [
        ("--pipelines compute,mesh,vertex,cpu", true),
        ("--pipelines compute,cpu --no-cull", false),
    ] {
        let found = shell.json(&format!("{line} {flag}"));
        for result in found["results"].as_array().unwrap() {
            let share =
                result["drawn"]["clusters"].as_f64().unwrap() / found["clusters"].as_f64().unwrap();
            assert!(if is_culled { share > 0.0 && share <= 0.05 } else { share > 0.9 }, "{result}");
        }
    }
}
