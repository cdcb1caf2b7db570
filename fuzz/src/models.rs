//! Fuzzes the importers: any input must give an error or a scene that upholds its invariants. Input
//! that starts with `newmtl` is read as an MTL file.

#![cfg_attr(not(test), no_main)]
#![allow(dead_code, unused_imports, reason = "the renderer, which uses the rest, is not here")]

#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/import/mod.rs"]
mod import;
#[cfg(not(test))]
#[path = "../../src/import/tests/invariants.rs"]
mod invariants;
#[path = "../../src/memory.rs"]
mod memory;
#[path = "../../src/scene/mod.rs"]
mod scene;
#[path = "../../src/shared.rs"]
mod shared;

use std::fs;
use std::sync::LazyLock;

use error::{Error, Result};
use tempfile::TempDir;

const OBJ: &[u8] = b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl a\nf 1/1 2/1 3\n";

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let image = image::RgbaImage::from_fn(3, 2, |x, y| [x as u8 * 99, 9, y as u8, 200].into());
    image.save(folder.path().join("a.png")).unwrap();
    folder
});

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Without separators, no path leads out of the folder.
    let is_mtl = bytes.starts_with(b"newmtl") && !bytes.iter().any(|byte| b"/\\%".contains(byte));
    let scene = if is_mtl {
        fs::write(FOLDER.path().join("a.mtl"), bytes).unwrap();
        import::from_bytes("a.obj", OBJ, Some(FOLDER.path()), &Default::default())
    } else {
        import::from_bytes("model", bytes, None, &Default::default())
    };
    scene.iter().for_each(invariants::assert_upheld);
});
