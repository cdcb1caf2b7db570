//! glTF 2.0, as text or GLB.
//!
//! Reading starts from the chosen scene and follows its references, so a part of the file that the
//! scene does not use is never loaded, and each index is checked where it is followed.

mod accessor;
mod buffers;
mod camera;
mod container;
mod document;
mod extensions;
mod images;
mod light;
mod material;
mod mesh;
mod nodes;
mod primitive;
mod uri;

use std::path::Path;

use anyhow::Result;

use super::Warnings;
use crate::scene::Scene;
use buffers::Buffers;
use container::Container;
pub(super) use container::recognises;
use document::Document;
use material::Materials;
use mesh::Meshes;

/// Everything that the readers of the file's parts draw on.
struct Source<'a> {
    document: &'a Document,
    buffers: Buffers<'a>,
    /// Where the files that the document refers to are.
    folder: Option<&'a Path>,
    warnings: &'a Warnings,
}

/// The file's scene, without bounds and with its transforms as they are, singular or not.
pub(super) fn read(bytes: &[u8], folder: Option<&Path>, warnings: &Warnings) -> Result<Scene> {
    let Container { json, binary } = Container::open(bytes)?;
    let document = &Document::parse(json, warnings)?;
    let buffers = Buffers::new(document, binary, folder);
    let source = &Source { document, buffers, folder, warnings };

    let nodes = nodes::place(document)?;
    let lights = light::read_all(source, &nodes)?;
    let cameras = camera::read_all(source, &nodes)?;
    let mut materials = Materials::default();
    let meshes = Meshes::plan(source, &nodes, &mut materials)?;
    let (geometry, textures) = rayon::join(
        || meshes.build(source, &nodes),
        || images::load(source, materials.wanted_textures()),
    );
    let geometry = geometry?;
    let (materials, textures) = materials.finish(textures?);
    let buffer_uris = document.buffers.iter().map(|buffer| &buffer.uri);
    let uris = buffer_uris.chain(document.images.iter().map(|image| &image.uri));
    let sources =
        uris.filter_map(|it| uri::locate(uri::file_name(it.as_deref())?, folder).ok()).collect();
    Ok(Scene { sources, materials, textures, lights, cameras, ..geometry })
}
