//! Importing real-world files: those in `tests/cases`, and the corpus's compressed ones.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use triptych::{Aov, Scene};

use crate::support::{
    Geometry, Model, Run, Shell, corpus, each_backend, each_shading_backend, look_at, pixel_grid,
};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)
}

fn cases() -> Map<String, Value> {
    serde_json::from_slice(&std::fs::read(path("cases.json")).unwrap()).unwrap()
}

/// The fraction of the values of `a` that are within 0.1 % of those of `b`.
fn agreement(a: impl Iterator<Item = f32>, b: &[f32]) -> f32 {
    a.zip(b).filter(|&(a, b)| (a - b).abs() <= 1e-3 * b).count() as f32 / b.len() as f32
}

fn mean_difference(a: &[f32], b: &[f32]) -> f32 {
    let covered = b.iter().filter(|&&value| value > 0.0).count();
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f32>() / covered as f32
}

#[test]
fn every_unusual_but_loadable_file_renders_the_same_box() {
    each_shading_backend(|backend| {
        let mut render = |name: &str, case: &Value| {
            let scale = case["scale"].as_f64().unwrap_or(1.0);
            let target = [0, 1, 2].map(|axis| case["offset"][axis].as_f64().unwrap_or(0.0));
            let eye = [0, 1, 2].map(|axis| [3.0, 2.5, 4.0][axis] * scale + target[axis]);
            let mut settings = look_at([48, 36], eye, target, 30.0);
            settings.samples = Some(1);
            let scene = Scene::load(path(name)).unwrap();
            let pictures =
                backend.render(&scene, &settings, [Aov::Depth, Aov::BaseColor, Aov::Color]);
            (scale as f32, pictures.map(|picture| picture.floats().unwrap().to_vec()))
        };
        let (_, [expected_depth, expected_color, _]) = render("base.gltf", &json!({}));
        assert!(expected_depth.iter().filter(|&&depth| depth > 0.0).count() > 500);
        for (name, case) in cases().iter().filter(|(_, case)| case["error"].is_null()) {
            let (scale, [depth, color, radiance]) = render(name, case);
            assert!(
                agreement(depth.iter().map(|value| value / scale), &expected_depth) >= 0.99,
                "{name}"
            );
            assert!(
                case["color"] == false || mean_difference(&color, &expected_color) < 0.02,
                "{name}"
            );
            assert!(radiance.iter().all(|value| value.is_finite()), "{name}");
        }
    });
}

#[test]
fn only_faulty_files_warn_and_broken_ones_are_rejected() {
    for (name, case) in cases() {
        let shell = Shell::new();
        let line = if case["error"].is_null() { "info" } else { "render -o out.png" };
        let Run { status, stderr, .. } = Run::of(shell.command(line).arg(path(&name)));
        let message = stderr.replace(&name, "").to_lowercase();
        let matches = |pattern: &str| {
            pattern.split('|').any(|one| message.contains(&one.replace('\\', "").to_lowercase()))
        };
        match (case["error"].as_str(), case["warning"].as_str()) {
            (Some(cause), _) => {
                assert!(status == 2 && stderr.contains(&name) && matches(cause), "{stderr}");
                assert!(shell.files().is_empty());
            }
            (_, Some(warning)) => assert!(status == 0 && matches(warning), "{name}: {stderr}"),
            _ if name == "optional-extension.gltf" => assert_eq!(status, 0),
            _ => assert_eq!((status, &*stderr), (0, ""), "{name}"),
        }
    }
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn draco_duck_matches_the_uncompressed_duck() {
    let folder = corpus("gltf");
    let ducks = ["Duck/Duck.glb", "DuckDraco/Duck.gltf"]
        .map(|name| Scene::load(folder.join(name)).unwrap());
    let settings = look_at([96, 96], [2.0, 1.8, 2.0], [0.1, 0.85, 0.0], 45.0);
    each_shading_backend(|backend| {
        let [plain, draco] = ducks.each_ref().map(|duck| {
            let pictures =
                backend.render(duck, &settings, [Aov::Depth, Aov::BaseColor, Aov::Normal]);
            pictures.map(|picture| picture.floats().unwrap().to_vec())
        });
        assert!(plain[0].iter().filter(|&&depth| depth > 0.0).count() > 2000);
        assert!(agreement(draco[0].iter().copied(), &plain[0]) >= 0.99);
        assert!(mean_difference(&draco[1], &plain[1]) < 0.01);
        assert!(mean_difference(&draco[2], &plain[2]) < 0.02);
    });
}

/// One model has `KHR_texture_transform` on every map, and the other has it baked into its UVs.
#[test]
fn texture_transform_matches_baked_uvs_for_every_map() {
    let (sin, cos) = 0.4_f32.sin_cos();
    let transform_uv = |[u, v]: [f32; 2]| {
        let [u, v] = [u * 5.0, v * -0.7];
        [cos * u + sin * v + 0.3, cos * v - sin * u + 0.1]
    };
    let transform = json!({ "offset": [0.3, 0.1], "rotation": 0.4, "scale": [5, -0.7] });
    let [transformed, baked] = [true, false].map(|has_transform| {
        let (mut model, mut quad) = (Model::new(), Geometry::rectangle([0.0; 2], [32.0; 2]));
        let mut map = model.texture([16; 2], json!({}), |x, y| {
            [x * 16, y * 16, 255 - x * y / 2, if x < 11 { 255 } else { 0 }].map(|level| level as u8)
        });
        if has_transform {
            map["extensions"]["KHR_texture_transform"] = transform.clone();
        } else {
            let uvs =
                quad.attributes[0].1.as_chunks().0.iter().copied().flat_map(transform_uv).collect();
            quad = quad.with("TEXCOORD_0", uvs);
        }
        let material = json!({
            "pbrMetallicRoughness": { "baseColorTexture": map, "metallicRoughnessTexture": map },
            "normalTexture": map, "occlusionTexture": map, "emissiveTexture": map,
            "emissiveFactor": [0.2, 0.2, 0.2], "alphaMode": "MASK",
        });
        model.place(&quad, material);
        model.scene()
    });
    each_backend(|backend| {
        let aovs = [Aov::Mip, Aov::Color, Aov::Normal];
        let [actual, expected] =
            [&transformed, &baked].map(|scene| backend.render(scene, &pixel_grid([32; 2]), aovs));
        let covered = expected[0].floats().unwrap().iter().filter(|&&mip| mip > 1.0).count();
        assert!((600..800).contains(&covered), "{}: {covered}", backend.name);
        for (actual, expected) in actual.iter().zip(&expected) {
            let difference = mean_difference(actual.floats().unwrap(), expected.floats().unwrap());
            assert!(difference < 2e-3, "{}: {difference}", backend.name);
        }
    });
}

#[test]
fn vertices_at_the_earth_s_radius_keep_their_precision() {
    let [near, far] = [0.0, 6_378_137.0].map(|x| {
        let corners =
            [[x, 0.0, 0.0], [x + 1.5, 0.0, 1.0], [x + 2.5, 2.0, 0.0], [x + 0.5, 1.0, 0.5]];
        let settings =
            look_at([32; 2], [f64::from(x) + 0.3, 1.0, 4.0], [f64::from(x) + 1.1, 1.0, 0.0], 45.0);
        (Model::of(&Geometry::quad(corners), json!({})).scene(), settings)
    });
    each_backend(|backend| {
        let [near, far] =
            [&near, &far].map(|(scene, view)| backend.floats(scene, view, Aov::Depth));
        assert!(near.iter().filter(|&&depth| depth > 0.0).count() > 100);
        assert!(agreement(far.into_iter(), &near) >= 0.998, "{}", backend.name);
    });
}

#[test]
fn a_variant_is_listed_and_can_be_chosen() {
    let mut model = Model::of(&Geometry::floor(1.0), json!({}));
    let red = model
        .add("materials", json!({ "pbrMetallicRoughness": { "baseColorFactor": [1, 0, 0, 1] } }));
    model.add_variant("red", red);
    let shell = Shell::new();
    model.save(&shell.path("a.glb"));
    assert_eq!(shell.json("info a.glb --json")["variants"], json!(["red"]));
    let render = "render a.glb -o a.png --size 9x9 --aov base-color --elevation 89 --variant";
    shell.ok(&format!("{render} red"));
    assert_eq!(image::open(shell.path("a.png")).unwrap().into_rgb8()[(4, 4)].0, [255, 0, 0]);
    let Run { status, stderr, .. } = shell.run(&format!("{render} blue"));
    assert!(status == 2 && stderr.contains("--variant blue: the model's variants are [\"red\"]"));
    let Run { status, stderr, .. } = shell.run("render -o a.png --variant red");
    assert!(status == 2 && stderr.contains("--variant red: the built-in scene has no variants"));
}
