//! glTF 2.0, as text or GLB.
//!
//! Reading starts from the chosen scene and follows its references, so a part of the file that the
//! scene does not use is never loaded, and each index is checked where it is followed.

mod accessor;
mod animation;
mod assembly;
mod buffers;
mod camera;
mod container;
mod deform;
mod document;
mod draco;
mod extensions;
mod factors;
mod images;
mod instancing;
mod lenient;
mod light;
mod list;
mod maps;
mod material;
mod material_json;
mod material_pointer;
mod mesh;
mod meshopt;
mod nodes;
mod pointer;
mod primitive;
mod rig;
mod schema;
mod source;
mod specular_glossiness;
mod splats;
mod uri;
mod variants;

use anyhow::Result;
use buffers::Buffers;
use container::Container;
pub(super) use container::{GLB_PREAMBLE, end_of_glb_json, recognises};
use document::Document;
use material::Materials;
use mesh::Meshes;
use source::Source;
use triptych_scene::Model;

use super::{Folder, LoadOptions, Warnings, text, textures};

/// Registers every external buffer and image with `folder`. A GLB may be truncated after its JSON.
pub(super) fn record_sources(bytes: &[u8], folder: &Folder) -> Result<()> {
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Resources {
        buffers: serde_json::Value,
        images: serde_json::Value,
    }

    let json = match end_of_glb_json(bytes) {
        Some(_) => container::trim_json(&bytes[GLB_PREAMBLE..]),
        None => Container::open(bytes)?.json,
    };
    let _copies = triptych_base::memory::reserve(3 * json.len() as u64, "parsing its JSON")?;
    let Resources { buffers, images } = document::from_text(&text::string(json))?;
    let resources = [&buffers, &images].into_iter().filter_map(|list| list.as_array()).flatten();
    for name in resources.filter_map(|resource| uri::file_name(resource["uri"].as_str())) {
        _ = folder.record_source(name);
    }
    Ok(())
}

/// Reads the file's scene. Bounds are not yet computed, and transforms may still be singular.
pub(super) fn read(
    bytes: &[u8],
    load_options: &LoadOptions,
    folder: &Folder,
    warnings: &Warnings,
) -> Result<Model> {
    let Container { json, binary } = Container::open(bytes)?;
    let document = &Document::parse(json, warnings)?;
    let variants = &document.extensions.variants;
    let variant = load_options.variant.as_ref().map(|name| variants.find(name)).transpose()?;
    let nodes = nodes::flatten(document)?;
    let buffers = Buffers::new(document, binary, folder);
    let draco = draco::Streams::decode(document, &buffers, &nodes)?;
    let source = &Source { document, buffers, draco, variant, load_options, folder, warnings };

    let lights = light::read_all(source, &nodes);
    let cameras = camera::read_all(source, &nodes);
    let mut materials = Materials::default();
    let meshes = Meshes::plan(source, &nodes, &mut materials)?;
    materials.textures.retain_used(&mut materials.list);
    let reservation = meshes.reserve()?;
    let (geometry, textures) =
        rayon::join(|| meshes.build(source, &nodes), || materials.textures.make(source, warnings));
    drop(reservation);
    let geometry = geometry?;
    let Materials { list: mut materials, by_file_index, .. } = materials;
    let textures = textures::attach(textures?, &mut materials);
    let mut scene =
        Model { materials, textures, lights, cameras, variants: variants.names(), ..geometry };
    rig::attach(source, &mut scene, &by_file_index)?;
    document.warn_of_malformed(warnings);
    Ok(scene)
}
