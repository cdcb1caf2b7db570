//! Fuzzes the importers: any input must give an error or a scene that upholds its invariants. Input
//! that starts with `newmtl` is read as an MTL file, and with `<model` as the part of a 3MF package.

#![no_main]

use std::fs;
use std::io::Write;
use std::sync::LazyLock;

use tempfile::TempDir;
use triptych_import::from_bytes;

const OBJ: &[u8] = b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl a\nf 1/1 2/1 3\n";

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let image = image::RgbaImage::from_fn(3, 2, |x, y| [x as u8 * 99, 9, y as u8, 200].into());
    image.save(folder.path().join("a.png")).unwrap();
    folder
});

/// A 3MF package of one part. A mutated archive would seldom pass its checksums.
fn package(model: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = rawzip::ZipArchiveWriter::new(&mut bytes);
    let (mut entry, config) = archive.new_file("3D/3dmodel.model").start().unwrap();
    let mut writer = config.wrap(&mut entry);
    writer.write_all(model).unwrap();
    let descriptor = writer.finish().unwrap().1;
    entry.finish(descriptor).unwrap();
    archive.finish().unwrap();
    bytes
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Without separators, no path leads out of the folder.
    let is_mtl = bytes.starts_with(b"newmtl") && !bytes.iter().any(|byte| b"/\\%".contains(byte));
    let scene = if is_mtl {
        fs::write(FOLDER.path().join("a.mtl"), bytes).unwrap();
        from_bytes("a.obj", OBJ, Some(FOLDER.path()), &Default::default())
    } else if bytes.starts_with(b"<model") {
        from_bytes("a.3mf", &package(bytes), None, &Default::default())
    } else {
        // What no signature claims is then read as a table of points.
        from_bytes("model.xyz", bytes, None, &Default::default())
    };
    scene.iter().for_each(|model| model.assert_invariants());
});
