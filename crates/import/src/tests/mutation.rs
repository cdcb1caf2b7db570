//! Mutation fuzzing: a damaged file gives an error or a valid scene, with no panic, hang or runaway
//! allocation.

use std::process::Command;
use std::{env, fs, thread};

use glam::Vec3;
use image::{ImageFormat, Rgb, RgbImage};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::{
    GltfBuilder, collada, encode_image, fbx, import, import_in, off, ply, posed, stl, threemf,
};
use crate::encoded::EncodedImage;

/// A glTF model that exercises every reader.
fn rich_model() -> GltfBuilder {
    let mut model = GltfBuilder::with_positions(&[Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::ONE]);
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
        "normalTexture": {"index": png, "texCoord": 0, "scale": 1, "extensions": {
            "KHR_texture_transform": {"offset": [0, 1], "rotation": 1, "scale": [2, 2], "texCoord": 0},
        }},
        "extensions": {"KHR_materials_pbrSpecularGlossiness": {
            "glossinessFactor": 1, "specularGlossinessTexture": {"index": jpeg},
        }},
        "emissiveFactor": [1, 1, 1], "alphaMode": "MASK", "alphaCutoff": 0.5,
    }));
    model.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1}}]);
    model.json["extensions"]["KHR_lights_punctual"]["lights"] =
        json!([{"type": "spot", "intensity": 2, "range": 9, "spot": {"outerConeAngle": 1}}]);
    model.json["nodes"] = json!([
        {"children": [1, 2], "scale": [1, 2, 3], "rotation": [0, 1, 0, 1], "translation": [1, 2, 3]},
        {"mesh": 0, "camera": 0, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]},
        {"mesh": 0, "scale": [1, 1, 0], "extensions": {
            "KHR_lights_punctual": {"light": 0},
            "EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0, "ROTATION": 3, "SCALE": 0}},
        }},
    ]);
    model
}

/// Runs the calling test again in a process that has 512 MiB and five minutes of CPU time, so that
/// a runaway allocation or a hang kills it. Returns whether this is that process.
fn is_confined() -> bool {
    const MARK: &str = "TRIPTYCH_TEST_IS_CONFINED";
    if env::var_os(MARK).is_some() || !cfg!(target_os = "linux") {
        return true;
    }
    let output = Command::new("sh")
        .args(["-c", "ulimit -d 524288 && ulimit -t 300 && exec \"$@\"", "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .envs([(MARK, "1"), ("RAYON_NUM_THREADS", "1"), ("RUST_MIN_STACK", "8000000")])
        .output()
        .unwrap();
    let [out, errors] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(out.contains("ok. 1 passed"), "{}\n{out}{errors}", output.status);
    false
}

/// Tries many mutants, and makes sure that they are not all refused, nor all accepted.
fn check_mutants<S: Strategy>(cases: u32, edits: S, is_accepted: impl Fn(S::Value) -> bool) {
    let rng_seed = RngSeed::Fixed(1);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let accepted = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        accepted.set(accepted.get() + u32::from(is_accepted(edits)));
        Ok(())
    });
    outcome.unwrap();
    assert!((1..cases).contains(&accepted.get()), "{accepted:?} of {cases} were accepted");
}

/// `original` with a few stretches overwritten, and now and then cut short.
fn damaged(original: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let extremes: [&[u8]; 10] = [
        b"\0",
        b"\x7f",
        b"\x80",
        b"\xff",
        b"\xff\xff\xff\x7f",
        b"\n",
        b"-",
        b"nan",
        b"1e99",
        b"4000000000",
    ];
    let patch = prop_oneof![vec(any::<u8>(), 1), select(extremes.map(<[u8]>::to_vec).to_vec())];
    let cut = proptest::option::weighted(0.2, any::<Index>());
    (vec((any::<Index>(), patch), 1..4), cut).prop_map(move |(patches, cut)| {
        let mut bytes = original.clone();
        for (at, patch) in patches {
            let at = at.index(bytes.len());
            bytes[at..].iter_mut().zip(patch).for_each(|(byte, new)| *byte = new);
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(original.len())));
        bytes
    })
}

/// `original` with a few of its numbers replaced, which leaves its syntax whole.
fn with_changed_numbers(original: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    let is_digit = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    let pieces = original.as_bytes().chunk_by(|a, b| is_digit(a) == is_digit(b));
    let pieces = Vec::from_iter(pieces.map(<[u8]>::to_vec));
    let numbers = Vec::from_iter((0..pieces.len()).filter(|&n| pieces[n][0].is_ascii_digit()));
    let values =
        vec!["0", "1", "2", "3", "7", "-1", "1e-160", "1e30", "1e300", "nan", "4294967295", ""];
    vec((select(numbers), select(values)), 1..4).prop_map(move |edits| {
        let mut pieces = pieces.clone();
        edits.into_iter().for_each(|(at, value)| pieces[at] = value.into());
        pieces.concat()
    })
}

/// The JSON pointer of everything below `value`.
pub(super) fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(n, child)| (n.to_string(), child)).collect()
        }
        Value::Object(members) => members.iter().map(|(key, child)| (key.clone(), child)).collect(),
        _ => Vec::new(),
    };
    let below = |(key, child)| {
        let at = format!("{at}/{key}");
        pointers(child, &at).into_iter().chain([at])
    };
    children.into_iter().flat_map(below).collect()
}

#[test]
fn changed_json_values_do_no_harm() {
    if !is_confined() {
        return;
    }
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
    for (cases, model) in
        [(3000, rich_model()), (500, GltfBuilder::meshopt("KHR_meshopt_compression"))]
    {
        model.scene();
        let edit = (select(pointers(&model.json, "")), select(values.as_array().unwrap().clone()));
        check_mutants(cases, vec(edit, 1..4), |edits| {
            let mut model = model.clone();
            for (pointer, value) in edits {
                if let Some(target) = model.json.pointer_mut(&pointer) {
                    *target = value;
                }
            }
            import(&model.glb()).is_ok()
        });
    }
}

#[test]
fn damaged_models_do_no_harm() {
    if !is_confined() {
        return;
    }
    let obj = "o a\nv 0 0 0 1 0 0\nv 2 1 0\nv 4 0 0\nv 2 3 1\nvt 0 1\nvn 0 0 1\ns 1\n\
               f 1/1/1 2/1 3//1 -1\nusemtl b\nf 1 2 \\\n3\n";
    let text_ply = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n\
                    property float z\nelement face 1\nproperty list uchar int vertex_indices\n\
                    end_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n";
    for original in [
        rich_model().glb(),
        rich_model().text(),
        obj.into(),
        off::COLORED.into(),
        text_ply.into(),
        ply::binary(true, "\n"),
        stl::TEXT.into(),
        stl::binary(b"solid COLOR=1234", 2, [1, 0x8000]),
    ] {
        check_mutants(1000, damaged(original), |bytes| import(&bytes).is_ok());
    }
}

#[test]
fn damaged_scene_graphs_do_no_harm() {
    if !is_confined() {
        return;
    }
    for original in [
        collada::skinned(),
        collada::textured(&collada::embedded_png()),
        fbx::animated(),
        fbx::textured(&fbx::embedded_png()),
    ] {
        let mutants =
            prop_oneof![damaged(original.clone().into()), with_changed_numbers(&original)];
        check_mutants(1000, mutants, |bytes| {
            import(&bytes).map(|(scene, _)| posed(scene, 0.5)).is_ok()
        });
    }
}

#[test]
fn damaged_packages_do_no_harm() {
    if !is_confined() {
        return;
    }
    let model = threemf::painted();
    check_mutants(300, damaged(threemf::package(&model)), |bytes| import(&bytes).is_ok());
    // The checksum refuses most damage to the archive, so the part is also damaged before it is packed.
    let mutants = prop_oneof![damaged(model.clone().into()), with_changed_numbers(&model)];
    check_mutants(1000, mutants, |part| import(&threemf::package(part)).is_ok());
}

#[test]
fn damaged_compressed_meshes_do_no_harm() {
    if !is_confined() {
        return;
    }
    for original in [
        &include_bytes!("../../../../tests/cases/draco.glb")[..],
        include_bytes!("../../../../tests/cases/draco-sequential.glb"),
        include_bytes!("../../../../tests/cases/gltfpack.glb"),
        include_bytes!("../../../../tests/cases/gltfpack-khr.glb"),
    ] {
        // Mutate only the binary chunk, or few mutants would get as far as a decoder.
        let start = original.windows(4).position(|tag| tag == b"BIN\0").unwrap() + 4;
        let (json, binary) = original.split_at(start);
        check_mutants(300, damaged(binary.into()), |mut binary| {
            binary.resize(original.len() - start, 0);
            import(&[json, &binary].concat()).is_ok()
        });
    }
}

#[test]
fn damaged_material_libraries_and_images_do_no_harm() {
    if !is_confined() {
        return;
    }
    let image = |format| encode_image(RgbImage::from_pixel(5, 4, Rgb([9; 3])).into(), format);
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a"), image(ImageFormat::Png)).unwrap();
    let obj = b"mtllib m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3\n";
    let mtl = b"newmtl m\nKd 0.5000 1 1\nKe 1 1 1\nNs 10.000\nd 0.5000\nPm 1.000\n\
                map_Kd -s 2.000 2 -o 1.000 a\nmap_d a\nmap_Pr a\nbump -bm 2.000 a\n";
    check_mutants(500, damaged(mtl.into()), |mut mtl| {
        // Without separators, no path leads out of the folder.
        mtl.retain(|byte| !b"/\\%".contains(byte));
        fs::write(folder.path().join("m"), mtl).unwrap();
        import_in(Some(folder.path()), obj).unwrap().1.is_empty()
    });
    for original in [
        image(ImageFormat::Bmp),
        image(ImageFormat::Tga),
        image(ImageFormat::WebP),
        include_bytes!("../../../../tests/cases/lossy.webp").into(),
        include_bytes!("../../../../tests/cases/etc1s.ktx2").into(),
        include_bytes!("../../../../tests/cases/uastc.ktx2").into(),
    ] {
        check_mutants(300, damaged(original), |bytes| {
            // A few bytes of WebP or KTX2 may rightly be a huge image of one colour.
            let small = EncodedImage::open(bytes.into())
                .ok()
                .filter(|image| image.texel_count() <= 1 << 16);
            small.is_some_and(|image| image.decode(String::new()).is_ok())
        });
    }
}
