//! 3MF: a ZIP package of XML parts. The core specification is read, with the materials and
//! production extensions.

mod mesh;
mod part;
mod properties;

use std::collections::{HashMap, VecDeque};

use anyhow::{Context, Result, ensure};
use part::{Builder, Part, Reference};
use triptych_scene::Model;

use super::image_list::ImageList;
use super::scene_graph::{Materials, Meshes, SceneGraph, UpAxis};
use super::zip::{self, Archive};
use super::{Folder, LoadOptions, Warnings, text, xml};

/// Whether an archive is a 3MF package: it has a model part.
pub(super) fn recognises(archive: &Archive) -> bool {
    archive.names().any(|name| name.ends_with(".model")) || root_part(archive).is_ok()
}

pub(super) fn read(
    bytes: &[u8],
    load_options: &LoadOptions,
    folder: &Folder,
    warnings: &Warnings,
) -> Result<Model> {
    let archive = &Archive::open(bytes)?;
    let mut builder = Builder {
        archive,
        graph: SceneGraph::new(1.0, UpAxis::Z, load_options),
        meshes: Meshes::new(),
        materials: Materials::default(),
        images: ImageList::new(folder),
        warnings,
    };
    let root_name = root_part(archive)?;
    let Part { objects, components, items, .. } = Part::read(&root_name, &mut builder)?;
    ensure!(!items.is_empty(), "part {root_name:?} has no items in its <build>");
    builder.graph.nodes[0].children = items.iter().map(|item| item.node).collect();

    // Each part is read once, when an item or a component first refers to it.
    let mut pending = VecDeque::from_iter(items.into_iter().chain(components));
    let mut parts = HashMap::from([(root_name, objects)]);
    while let Some(Reference { node, part, object }) = pending.pop_front() {
        if !parts.contains_key(&part) {
            let Part { objects, components, .. } = Part::read(&part, &mut builder)?;
            pending.extend(components);
            parts.insert(part.clone(), objects);
        }
        let child = parts[&part].get(&object);
        let child = child.with_context(|| format!("part {part:?} has no object {object}"))?;
        builder.graph.nodes[node].children = vec![*child];
    }
    let Builder { graph, meshes, materials, images, .. } = builder;
    materials.finish(graph.flatten(meshes.model, warnings)?, &images, warnings)
}

/// The name of the part that has the build: the one that the package's relationships name, or else
/// the customary one.
fn root_part(archive: &Archive) -> Result<String> {
    const CUSTOMARY: &str = "3d/3dmodel.model";
    let related = || {
        let bytes = archive.read("_rels/.rels").ok()?;
        let bytes = text::strip_bom(&bytes).ok()?;
        let source = text::string(&bytes);
        let mut reader = xml::Reader::new(&source);
        let root = reader.root().ok()?;
        let mut relationships = std::iter::from_fn(|| reader.child(&root).ok().flatten());
        let is_model = |relationship: &xml::Element| {
            relationship.attribute("Type").is_some_and(|kind| kind.ends_with("/3dmodel"))
        };
        Some(zip::canonical(relationships.find(is_model)?.attribute("Target")?.as_bytes()))
    };
    let customary = || archive.names().find(|&name| name == CUSTOMARY).map(str::to_owned);
    related().or_else(customary).context("the package's relationships name no 3D model")
}
