//! A damaged file gives an error or a sound scene, and never a panic.

use glam::Vec3;
use image::{ImageFormat, Rgb, RgbImage};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::{Model, encode_image, import};

/// A model that goes through every reader.
fn rich_model() -> Model {
    let mut model = Model::with_positions(&[Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::ONE]);
    model.attribute("NORMAL", &[[0.0, 0.0, 1.0]; 4]);
    model.attribute("TEXCOORD_0", &[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]);
    model.attribute("COLOR_0", &[[0.5; 4]; 4]);
    let indices = model.indices(&[0, 1, 2, 2, 1, 0]);
    model.make_sparse(indices, &[5], &[3, 0]);
    model.make_sparse(0, &[3], &[0x3f; 12]);
    model.json["bufferViews"][0]["byteStride"] = json!(12);
    model.json["accessors"][0]["byteOffset"] = json!(0);
    model.primitive()["mode"] = json!(4);
    let photo = RgbImage::from_fn(9, 9, |x, y| Rgb([x as u8 * 30, y as u8 * 30, 0]));
    let jpeg = model.texture(&encode_image(photo.into(), ImageFormat::Jpeg));
    let png = model.png([128, 128, 255]);
    model.json["textures"][png]["sampler"] = json!(model.push("samplers", json!({"wrapS": 33071})));
    model.material(json!({
        "pbrMetallicRoughness": {"baseColorTexture": {"index": jpeg}, "metallicFactor": 0},
        "normalTexture": {"index": png, "texCoord": 0, "scale": 1},
        "emissiveFactor": [1, 1, 1], "alphaMode": "MASK", "alphaCutoff": 0.5,
    }));
    model.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1}}]);
    model.json["extensions"]["KHR_lights_punctual"]["lights"] =
        json!([{"type": "spot", "intensity": 2, "range": 9, "spot": {"outerConeAngle": 1}}]);
    model.json["nodes"] = json!([
        {"children": [1, 2], "scale": [1, 2, 3], "rotation": [0, 1, 0, 1], "translation": [1, 2, 3]},
        {"mesh": 0, "camera": 0, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]},
        {"mesh": 0, "scale": [1, 1, 0], "extensions": {"KHR_lights_punctual": {"light": 0}}},
    ]);
    model
}

/// Imports many mutants, and makes sure that they are not all refused, nor all accepted.
fn survives<S: Strategy>(edits: S, mutant: impl Fn(S::Value) -> Vec<u8>) {
    const CASES: u32 = 3000;
    let rng_seed = RngSeed::Fixed(1);
    let config = Config { cases: CASES, rng_seed, failure_persistence: None, ..Config::default() };
    let loaded = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        loaded.set(loaded.get() + u32::from(import(&mutant(edits)).is_ok()));
        Ok(())
    });
    outcome.unwrap();
    assert!((CASES / 20..CASES - CASES / 20).contains(&loaded.get()), "{loaded:?} loaded");
}

/// The JSON pointer of everything below `value`.
pub(super) fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(n, it)| (n.to_string(), it)).collect()
        }
        Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        _ => Vec::new(),
    };
    let below = |(key, child)| {
        let at = format!("{at}/{key}");
        pointers(child, &at).into_iter().chain([at])
    };
    children.into_iter().flat_map(below).collect()
}

#[test]
fn changed_json_values_never_panic() {
    let model = rich_model();
    assert_eq!(model.scene().triangle_count(), 4);
    let values = json!([
        0,
        1,
        2,
        3,
        5,
        6,
        -1,
        0.5,
        1e-30,
        1e-160,
        1e30,
        1e300,
        -1e300,
        5120,
        5121,
        5122,
        5125,
        5126,
        u32::MAX,
        u64::MAX,
        null,
        [],
        {},
        "",
        "SCALAR",
        "VEC4",
        "MAT4",
    ]);
    let edit = (select(pointers(&model.json, "")), select(values.as_array().unwrap().clone()));
    survives(vec(edit, 1..4), |edits| {
        let mut model = model.clone();
        for (pointer, value) in edits {
            if let Some(target) = model.json.pointer_mut(&pointer) {
                *target = value;
            }
        }
        model.glb()
    });
}

#[test]
fn changed_bytes_never_panic() {
    let model = rich_model();
    let byte = prop_oneof![any::<u8>(), select(vec![0, 0x7f, 0x80, 0xff])];
    for original in [model.glb(), model.text()] {
        survives(vec((any::<Index>(), byte.clone()), 1..4), |edits| {
            let mut bytes = original.clone();
            for (at, byte) in edits {
                *at.get_mut(&mut bytes) = byte;
            }
            bytes
        });
    }
}
