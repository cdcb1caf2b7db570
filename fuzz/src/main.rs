//! Fuzzes the reader that `TRIPTYCH_FUZZ_TARGET` names. Any input must give an error or a valid result.

#![no_main]

mod containers;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use libfuzzer_sys::Corpus;
use tempfile::TempDir;
use triptych_pass::Source;
use triptych_scene::ColorSpace;
use triptych_scene::rig::{AnimationTime, Clip};
use triptych_spirv::{Module, audit, words_of};

const OBJ: &[u8] = b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl a\nf 1/1 2/1 3\n";

static TARGET: LazyLock<String> =
    LazyLock::new(|| env::var("TRIPTYCH_FUZZ_TARGET").expect("scripts/fuzz.py sets the target"));

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let image = image::RgbaImage::from_fn(3, 2, |x, y| [x as u8 * 99, 9, y as u8, 200].into());
    image.save(folder.path().join("a.png")).unwrap();
    folder
});

fn model(bytes: &[u8], folder: Option<&Path>) {
    let name = format!("a.{}", *TARGET);
    if let Ok(mut model) = triptych_import::from_bytes(&name, bytes, folder, &Default::default()) {
        model.assert_invariants();
        if model.rig.is_some() {
            model.apply_pose(Some(AnimationTime { clip: Clip::All, seconds: 0.4 }));
        }
    }
}

fn material_library(bytes: &[u8]) {
    fs::write(FOLDER.path().join("a.mtl"), bytes).unwrap();
    model(OBJ, Some(FOLDER.path()));
}

fn environment_map_or_texture(bytes: &[u8]) {
    // TGA alone goes by its extension.
    let path = FOLDER.path().join("a.tga");
    fs::write(&path, bytes).unwrap();
    if bytes.starts_with(b"#?") || bytes.starts_with(b"v/1\x01") {
        _ = triptych_import::sky::load(&path);
    } else {
        _ = triptych_import::load_texture(&path, ColorSpace::Srgb);
    }
}

fn pass_block(text: &str) {
    let source = Source::of_shader("a.glsl", text)
        .unwrap_or_else(|_| Source::of_toml("a.toml", text.into()));
    for has_main in [false, true] {
        _ = triptych_pass::parse(&source, "a", has_main);
    }
    _ = triptych_pass::parse_state("a.frag", text);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> Corpus {
    let starts = |signature: &str| bytes.starts_with(signature.as_bytes());
    // Without separators, no path leads out of the folder.
    let has_no_path = || !bytes.iter().any(|byte| b"/\\%".contains(byte));
    match TARGET.as_str() {
        "gltf" if starts("{") => model(&containers::glb(bytes), None),
        "3mf" if starts("<") => model(&containers::package(bytes), None),
        "spz" if starts("NGSP") && !starts("NGSP\x04") => model(&containers::gzip(bytes), None),
        "obj" if starts("newmtl") && has_no_path() => material_library(bytes),
        // Formats are told by their content, so without its signature an input would stray into another's reader.
        "gltf" if !starts("glTF") => return Corpus::Reject,
        "3mf" if !starts("PK") => return Corpus::Reject,
        "spz" if !starts("NGSP") => return Corpus::Reject,
        "ply" if !starts("ply") => return Corpus::Reject,
        "fbx" if !starts("Kaydara") && !starts("; FBX") => return Corpus::Reject,
        "image" => environment_map_or_texture(bytes),
        "pass" => pass_block(&String::from_utf8_lossy(bytes)),
        "spirv" => _ = words_of(bytes).and_then(|words| audit(&Module::read(&words)?)),
        _ => model(bytes, None),
    }
    Corpus::Keep
});
