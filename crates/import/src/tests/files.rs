//! Tests of models on disk, through the public entry point.

use std::fs;

use image::{ImageFormat, RgbImage};
use serde_json::json;

use super::{GltfBuilder, encode_image, threemf};

const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n";

#[test]
fn formats_are_told_by_content_and_files_found_beside_the_model() {
    let folder = tempfile::tempdir().unwrap();
    let mut model = GltfBuilder::triangle();
    model.json["buffers"] = json!([{"uri": "the%20data.bin"}, {"uri": "unused.bin"}]);
    model.json["images"] = json!([{"uri": "photo.png"}]);
    model.json["textures"] = json!([{"source": 0}]);
    model.material(json!({"emissiveTexture": {"index": 0}}));
    let jpeg = encode_image(RgbImage::new(4, 3).into(), ImageFormat::Jpeg);
    fs::write(folder.path().join("photo.png"), jpeg).unwrap();
    fs::write(folder.path().join("the data.bin"), &model.buffer).unwrap();
    fs::write(folder.path().join("my.model.GLB"), model.json.to_string()).unwrap();

    let scene = super::load(folder.path().join("my.model.GLB")).unwrap();
    assert_eq!((&*scene.name, scene.triangle_count()), ("my.model", 1));
    assert_eq!((&*scene.textures[0].name, scene.textures[0].width), ("photo.png", 4));
}

#[test]
fn an_error_is_one_line_with_the_file_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("pointer.bin"), LFS_POINTER).unwrap();
    fs::write(folder.path().join("short.bin"), [0; 35]).unwrap();
    let with_buffer = |uri: &str| {
        let mut model = GltfBuilder::triangle();
        model.json["buffers"][0]["uri"] = json!(uri);
        Some(model.json.to_string())
    };
    let path = folder.path().join("model.gltf");
    for (content, cause) in [
        (None, "os error 2"),
        (Some(String::new()), "the file is empty"),
        (Some(LFS_POINTER.to_owned()), "Git LFS pointer"),
        (Some("<html>\n".to_owned()), "3MF, OFF, XYZ or splats: it starts with \"<html>\\n\""),
        (Some("#?RADIANCE\n".to_owned()), "an environment map, which `Settings::sky` takes"),
        (with_buffer("gone.bin"), "accessor 0: buffer 0 (\"gone.bin\"): "),
        (with_buffer("pointer.bin"), "(\"pointer.bin\"): the file is a Git LFS pointer"),
        (with_buffer("short.bin"), "(\"short.bin\") ends at byte 35"),
    ] {
        if let Some(content) = content {
            fs::write(&path, content).unwrap();
        }
        let error = format!("{:#}", super::load(&path).unwrap_err());
        assert!(error.contains("model.gltf") && error.contains(cause), "{error}");
        assert_eq!(error.lines().count(), 1, "{error}");
    }
}

#[test]
fn a_format_that_is_not_read_is_named_with_what_to_export() {
    for (name, bytes, format) in [
        ("a.usd", &b"#usda 1.0"[..], "is USD"),
        ("a.usd", b"PXR-USDC\0\x08", "is USD"),
        ("a.usdz", &threemf::archive(&[("a.usdc", b"PXR-USDC")]), "is a USDZ package"),
        ("a.stp", b"\xef\xbb\xbf\r\nISO-10303-21;", "is STEP"),
        ("a", b"BLENDER-v402", "is a Blender project"),
        ("a.blend", b"\x28\xb5\x2f\xfd\0", "is a Blender project"),
        ("a.blend1", b"\x1f\x8b\x08\0", "is a Blender project"),
        ("a", b"MM\x10\0\0\0\x02\0\x0a\0\0\0\x03\0\0\0", "is 3DS"),
    ] {
        let error =
            format!("{:#}", crate::from_bytes(name, bytes, None, &Default::default()).unwrap_err());
        assert!(error.contains(format) && error.contains("is not read; export it as"), "{error}");
    }
}
