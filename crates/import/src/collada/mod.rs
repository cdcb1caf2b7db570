//! COLLADA 1.4 and 1.5: the visual scene, with the common profile's materials.
//!
//! Reading starts from the scene and follows its references, so what it does not use is never read.

mod camera;
mod document;
mod geometry;

mod image;
mod material;
mod scene;
mod skin;
mod source;
mod transform;

use anyhow::{Result, bail, ensure};
use document::{Document, Tag};
use image::Location;
use triptych_scene::Model;

use super::scene_graph::{SceneGraph, UpAxis};
use super::text::Words;
use super::{Folder, LoadOptions, Warnings, text, xml};

pub(super) fn recognises(text: &[u8]) -> bool {
    const MAX_PROLOG_BYTES: usize = 1 << 16;
    text.trim_ascii_start().starts_with(b"<") && {
        let start = text::string(&text[..text.len().min(MAX_PROLOG_BYTES)]);
        xml::Reader::new(&start).root().is_ok_and(|root| root.name() == "COLLADA")
    }
}

/// Records in `folder` every image that is not embedded.
pub(super) fn record_sources(text: &[u8], folder: &Folder) -> Result<()> {
    let source = text::decode(text)?;
    for image in Document::parse(&source)?.root().descendants("image") {
        if let Ok(Location::File(path)) = Location::of(image) {
            _ = folder.record_source(path);
        }
    }
    Ok(())
}

pub(super) fn read(
    text: &[u8],
    load_options: &LoadOptions,
    folder: &Folder,
    warnings: &Warnings,
) -> Result<Model> {
    let source = text::decode(text)?;
    let document = Document::parse(&source)?;
    let root = document.root();
    ensure!(root.name() == "COLLADA", "its root element is not <COLLADA>");
    if root.descendants("channel").next().is_some() {
        warnings.add("animations are left out");
    }
    let graph = SceneGraph::new(metres_per_unit(root)?, up_axis(root)?, load_options);
    scene::read(root, graph, folder, warnings)
}

fn metres_per_unit(root: Tag) -> Result<f64> {
    let Some(unit) = root.path(&["asset", "unit"]) else { return Ok(1.0) };
    let Some(text) = unit.attribute("meter") else { return Ok(1.0) };
    unit.locate(|| {
        let metres = Words(text.as_bytes()).number()?;
        ensure!(metres.is_normal() && metres > 0.0, "a unit cannot be {metres} metres long");
        Ok(metres)
    })
}

fn up_axis(root: Tag) -> Result<UpAxis> {
    let Some(axis) = root.path(&["asset", "up_axis"]) else { return Ok(UpAxis::Y) };
    axis.locate(|| match &*axis.text().to_uppercase() {
        "X_UP" => Ok(UpAxis::X),
        "Y_UP" | "" => Ok(UpAxis::Y),
        "Z_UP" => Ok(UpAxis::Z),
        _ => bail!("it is not X_UP, Y_UP or Z_UP"),
    })
}
