//! The pipelines against each other.

use triptych::{Aov, Picture, Scene, Settings};

use crate::support::{Run, Shell, corpus, every_way, looking, plain_built_in, settings};

fn views() -> Vec<Settings> {
    let mut from_the_side = settings([201, 333]);
    (from_the_side.camera.azimuth, from_the_side.camera.ortho) = (Some(70.0), true);
    let mut among_the_plants = looking([317, 211], [1.9, 0.45, 0.9], [-1.0, 0.6, -0.5], 100.0);
    among_the_plants.anisotropy = 8;
    vec![settings([480, 270]), from_the_side, among_the_plants]
}

#[test]
fn every_pipeline_and_fallback_draws_the_built_in_scene_alike() {
    let scene = plain_built_in();
    let mut references: Vec<[Picture; 4]> = Vec::new();
    every_way(|way| {
        for (index, view) in views().iter().enumerate() {
            let pictures =
                way.render(&scene, view, [Aov::Color, Aov::Depth, Aov::Instance, Aov::Triangle]);
            let covered =
                pictures[2].ids().unwrap().iter().filter(|&&instance| instance >= 0).count();
            assert!(covered > 10_000, "view {index} must show something");
            let Some(reference) = references.get(index) else {
                references.push(pictures);
                continue;
            };
            for (ours, theirs) in pictures.iter().zip(reference).take(2) {
                let difference = ours.diff(theirs).unwrap();
                assert!(
                    difference.is_same(),
                    "{}, view {index}, {:?}: {difference}",
                    way.name,
                    ours.aov()
                );
            }
            let ids = |pictures: &[Picture; 4], pixel: usize| {
                [2, 3].map(|which| pictures[which].ids().unwrap()[pixel])
            };
            let pixels = 0..(view.size[0] * view.size[1]) as usize;
            let others =
                pixels.filter(|&pixel| ids(&pictures, pixel) != ids(reference, pixel)).count();
            let allowed = if way.rasterizes() { 0.001 } else { 0.005 };
            assert!(
                others as f64 <= allowed * covered as f64,
                "{}, view {index}: {others} other triangles",
                way.name
            );
        }
    });
}

#[test]
fn neither_culling_nor_a_second_run_changes_a_single_id() {
    let scene = Scene::built_in();
    every_way(|way| {
        for mut view in views() {
            let mut ids = |view: &Settings| {
                way.render(&scene, view, [Aov::Instance, Aov::Triangle])
                    .map(|it| it.ids().unwrap().to_vec())
            };
            let (first, again) = (ids(&view), ids(&view));
            view.cull = false;
            assert!(first == again && first == ids(&view), "{}", way.name);
        }
    });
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
