//! Checks that all pipelines render the same image.

use triptych::{Aov, Picture, Scene, Settings};

use crate::support::{Run, Shell, corpus, each_backend, look_at, project_path, settings};

fn views() -> Vec<Settings> {
    let mut from_the_side = settings([201, 333]);
    (from_the_side.camera.azimuth, from_the_side.camera.ortho) = (Some(70.0), true);
    let mut among_the_plants = look_at([317, 211], [1.9, 0.45, 0.9], [-1.0, 0.6, -0.5], 100.0);
    among_the_plants.anisotropy = 8;
    vec![settings([480, 270]), from_the_side, among_the_plants]
}

#[test]
fn every_pipeline_and_fallback_renders_the_same_built_in_scene() {
    let scene = Scene::built_in();
    let mut references: Vec<[Picture; 4]> = Vec::new();
    each_backend(|backend| {
        for (index, view) in views().iter().enumerate() {
            let pictures = backend.render(
                &scene,
                view,
                [Aov::Color, Aov::Depth, Aov::Instance, Aov::Triangle],
            );
            let covered =
                pictures[2].ids().unwrap().iter().filter(|&&instance| instance >= 0).count();
            assert!(covered > 10_000, "view {index} must show something");
            let Some(reference) = references.get(index) else {
                references.push(pictures);
                continue;
            };
            for (actual, expected) in pictures.iter().zip(reference).take(2) {
                let difference = actual.diff(expected).unwrap();
                assert!(
                    difference.is_same(),
                    "{}, view {index}, {:?}: {difference}",
                    backend.name,
                    actual.aov()
                );
            }
            let ids = |pictures: &[Picture; 4], pixel: usize| {
                [2, 3].map(|aov| pictures[aov].ids().unwrap()[pixel])
            };
            let pixels = 0..(view.size[0] * view.size[1]) as usize;
            let mismatches =
                pixels.filter(|&pixel| ids(&pictures, pixel) != ids(reference, pixel)).count();
            let tolerance = if backend.rasterizes() { 0.001 } else { 0.005 };
            assert!(
                mismatches as f64 <= tolerance * covered as f64,
                "{}, view {index}: {mismatches} other triangles",
                backend.name
            );
        }
    });
}

#[test]
fn ids_are_deterministic_and_unchanged_by_culling() {
    let scene = Scene::built_in();
    each_backend(|backend| {
        for mut view in views() {
            let mut ids = |view: &Settings| {
                backend
                    .render(&scene, view, [Aov::Instance, Aov::Triangle])
                    .map(|picture| picture.ids().unwrap().to_vec())
            };
            let (first, again) = (ids(&view), ids(&view));
            view.cull = false;
            assert!(first == again && first == ids(&view), "{}", backend.name);
        }
    });
}

#[test]
fn compare_judges_the_cpu_s_colour_and_passes_on_the_built_in_scene_and_the_swatches() {
    for model in [None, Some(project_path("assets/swatches.glb"))] {
        let run = Run::of(
            Shell::new().command("compare --size 480x270 --pipelines compute,cpu").args(model),
        );
        assert!(
            run.status == 0 && run.stdout.contains("one picture") && !run.stdout.contains("judged"),
            "{}{}",
            run.stdout,
            run.stderr
        );
    }
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn compare_passes_on_the_benchmark_scenes() {
    let scenes = [
        ("Sponza", "--eye=-9,1.8,-0.4 --target=6,3.5,0.3 --fov 60"),
        ("Igea", "--eye=0.06,0.04,0.12 --target=0,0,0"),
        ("DamagedHelmet", "--eye=1.2,0.8,2.3 --target=0,0,-0.2"),
    ];
    for (name, camera) in scenes {
        let model = corpus(&format!("scenes/{name}/{name}.glb"));
        let run = Run::of(
            Shell::new()
                .command(&format!("compare {camera} --size 401x227 --samples 1"))
                .arg(model),
        );
        assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    }
}
