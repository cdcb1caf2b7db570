//! Importers: files to models, and images to environment maps.
//!
//! A format's module reads what its file says. The other modules are format-independent: they
//! decode textures, repair geometry, and establish the invariants of the types in [`triptych_scene`].

mod appearance;
mod cloud;
mod collada;
mod encoded;
mod fbx;
mod file;
mod folder;
mod format;
mod gltf;
mod image_list;
mod in_memory;
mod ktx;
mod limits;
mod load_options;
mod mips;
mod obj;
mod off;
mod opposite_faces;
mod origin;
mod placements;
mod ply;
mod points;
mod polygons;
mod references;
mod repair;
mod rigging;
mod scene_graph;
pub mod sky;
mod splats;
mod stl;
mod tangents;
#[cfg(test)]
mod tests;
mod text;
mod texture_source;
mod textures;
mod threemf;
mod vertices;
mod warnings;
mod xml;
mod xyz;
mod zip;

use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use appearance::plain_material;
use folder::Folder;
use format::Format;
pub use in_memory::{add_primitive, load_texture, texture_of_rgba8};
pub use load_options::{LoadOptions, NeededMaps};
pub use references::references;
use triptych_scene::Model;
use warnings::Warnings;

/// Loads the model at `path`.
pub fn load(path: &Path, load_options: &LoadOptions) -> Result<Model> {
    let name = path.display().to_string();
    let bytes = file::read(path).with_context(|| format!("cannot load {name}"))?;
    load_options.apply_grid(from_bytes(&name, &bytes, path.parent(), load_options)?)
}

/// Reads a model from memory.
///
/// `name` stands for the file in messages, and its stem names the scene. The files that the model
/// refers to are looked for in `folder`; without one, the model has to be self-contained.
pub fn from_bytes(
    name: &str,
    bytes: &[u8],
    folder: Option<&Path>,
    load_options: &LoadOptions,
) -> Result<Model> {
    let (warnings, path) = (Warnings::default(), Path::new(name));
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let folder = Folder::new(folder, &warnings).for_model(path);
    let scene = read(bytes, &extension, load_options, &folder, &warnings);
    let scene = scene.with_context(|| format!("cannot load {name}"))?;
    let sources = folder.into_sources();
    let warnings = warnings.into_lines();
    for warning in &warnings {
        log::warn!("{name}: {warning}");
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Model { name: stem, path: name.into(), sources, warnings, ..scene })
}

fn read(
    bytes: &[u8],
    extension: &str,
    load_options: &LoadOptions,
    folder: &Folder,
    warnings: &Warnings,
) -> Result<Model> {
    file::ensure_content(bytes)?;
    let text = &text::strip_bom(bytes)?;
    let format = Format::of(bytes, text, extension)?;
    let mut scene = match (format, &load_options.variant) {
        (Format::Gltf, _) => gltf::read(text, load_options, folder, warnings),
        (_, Some(variant)) => Err(load_options::no_such_variant(variant, &[])),
        (Format::Collada, _) => collada::read(text, load_options, folder, warnings),
        (Format::Fbx, _) => fbx::read(text, load_options, folder, warnings),
        (Format::Obj, _) => obj::read(text, folder, warnings),
        (Format::Off, _) => off::read(text, warnings),
        (Format::Ply, _) => ply::read(text, folder, warnings),
        (Format::Splat, _) => splats::raw::read(bytes, warnings),
        (Format::Spz, _) => splats::spz::read(bytes, warnings),
        (Format::Xyz, _) => xyz::read(text, &extension.to_lowercase(), warnings),
        (Format::ThreeMf, _) => threemf::read(bytes, load_options, folder, warnings),
        (Format::TextStl, _) => stl::read_text(text, warnings),
        (Format::BinaryStl, _) => stl::read_binary(bytes, warnings),
    }?;
    placements::make_invertible(&mut scene, warnings)?;
    opposite_faces::make_single_sided(&mut scene, format != Format::Gltf)?;
    points::make_unlit(&mut scene);
    ensure!(
        !scene.placements.is_empty(),
        "the scene has no triangles, lines or points to draw{}",
        warnings.hint()
    );
    let _reservation = scene.reserve_for_bounds()?;
    scene.apply_pose(None);
    Ok(scene)
}
