//! Lists the files that a model refers to, without loading it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Folder, Format, Warnings, collada, fbx, file, gltf, obj, ply, text};

/// Every buffer, material library and image that the model at `path` names, whether or not it
/// exists, and whether or not a picture needs it. A model that cannot be read names none.
pub fn references(path: &Path) -> Vec<PathBuf> {
    let warnings = Warnings::default();
    let folder = Folder::new(path.parent(), &warnings).for_model(path);
    // Loading the model reports whatever is wrong with it.
    _ = record_sources(path, &folder, &warnings);
    folder.into_sources()
}

fn record_sources(path: &Path, folder: &Folder, warnings: &Warnings) -> Result<()> {
    let start = file::read_prefix(path, gltf::GLB_PREAMBLE as u64)?;
    let bytes = file::read_prefix(path, gltf::end_of_glb_json(&start).unwrap_or(u64::MAX))?;
    let text = &text::strip_bom(&bytes)?;
    match Format::of(&bytes, text, &path.extension().unwrap_or_default().to_string_lossy())? {
        Format::Collada => collada::record_sources(text, folder),
        Format::Fbx => fbx::record_sources(text, folder),
        Format::Gltf => gltf::record_sources(text, folder),
        Format::Obj => obj::record_sources(text, folder, warnings),
        Format::Ply => ply::record_sources(text, folder),
        Format::Off
        | Format::Splat
        | Format::Spz
        | Format::ThreeMf
        | Format::TextStl
        | Format::BinaryStl
        | Format::Xyz => Ok(()),
    }
}
