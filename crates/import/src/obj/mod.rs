//! Wavefront OBJ: polygons, lines and points, with normals, UVs, vertex colours and smoothing groups.
//!
//! The file is read in two passes, vertices and then faces, since a face may come first.

mod faces;
mod material;
mod mtl;
mod polypaint;
mod vertices;

use anyhow::Result;

use faces::Faces;
use triptych_scene::Model;
use vertices::Vertices;

use super::cloud::Cloud;
use super::polygons::Polygons;
use super::text::{Lines, Words};
use super::{Folder, Warnings, appearance};

/// Whether the text is OBJ. The format has no signature, so this looks for a statement that no
/// other format would have.
pub(super) fn recognises(text: &[u8]) -> bool {
    const MAX_STATEMENTS_TRIED: usize = 100;
    let statements = Lines::new(text).filter(|words| !words.0.starts_with(b"#"));
    let mut readable =
        statements.take_while(|words| !words.0.contains(&0)).take(MAX_STATEMENTS_TRIED);
    readable.any(|mut words| match words.next() {
        Some(b"v" | b"vn" | b"vt") => words.optional_number().is_some(),
        Some(b"f") => words.next().is_some_and(|corner| corner[0].is_ascii_digit()),
        Some(b"mtllib" | b"usemtl") => true,
        _ => false,
    })
}

/// Records in `folder` the material libraries, and every image that they name.
pub(super) fn record_sources(text: &[u8], folder: &Folder, warnings: &Warnings) -> Result<()> {
    let mut libraries = Vec::new();
    for_each_statement(text, |keyword, words, _| {
        libraries.extend((keyword == b"mtllib").then(|| words.name()));
        Ok(())
    })?;
    let mut library = mtl::Library::read(&libraries, folder, warnings);
    library.fall_back_on_model_name(folder, warnings);
    library.images.iter().for_each(|name| _ = folder.record_source(name));
    Ok(())
}

pub(super) fn read(text: &[u8], folder: &Folder, warnings: &Warnings) -> Result<Model> {
    let mut vertices = Vertices::default();
    for_each_statement(text, |keyword, words, is_unterminated| {
        vertices.statement(keyword, words, is_unterminated)
    })?;
    appearance::rescale_colors(&mut vertices.colors);
    vertices.polypaint.apply(vertices.points.len(), &mut vertices.colors, warnings);
    if vertices.has_unreadable_attributes {
        warnings.add("normals and texture coordinates that are not numbers are ignored");
    }

    let mut polygons = Polygons::default();
    polygons.points = std::mem::take(&mut vertices.points);
    let mut faces = Faces::new(&vertices, &mut polygons, warnings);
    for_each_statement(text, |keyword, words, is_unterminated| {
        faces.statement(keyword, words, is_unterminated)
    })?;
    let Faces { libraries, mut material_names, .. } = faces;
    if material_names.is_empty() {
        return cloud_of(polygons, vertices, warnings);
    }

    let has_colors = !vertices.colors.is_empty();
    drop(vertices);
    let mut library = mtl::Library::read(&libraries, folder, warnings);
    if !libraries.is_empty() || material_names.iter().any(|name| !name.is_empty()) {
        library.fall_back_on_model_name(folder, warnings);
    }
    // Some scanners define one material, and write no `usemtl`.
    if let ([name], Some(only)) = (&mut material_names[..], library.only_name())
        && name.is_empty()
    {
        *name = only.to_owned();
    }
    let (materials, textures) =
        material::convert(&material_names, &library, has_colors, folder, warnings)?;
    Ok(Model { textures, ..polygons.finish(materials, warnings)? })
}

/// The model of a file that has only vertices.
fn cloud_of(
    Polygons { points, .. }: Polygons,
    vertices: Vertices,
    warnings: &Warnings,
) -> Result<Model> {
    let Vertices { mut normals, mut colors, uvs, .. } = vertices;
    if !uvs.is_empty() || !normals.is_empty() && normals.len() != points.len() {
        warnings.add("the file has no faces, as if truncated, so its vertices are drawn as points");
        normals.clear();
    }
    if !colors.is_empty() {
        colors.resize(points.len(), glam::Vec3::ONE);
    }
    Cloud { points, normals, colors }.finish(warnings)
}

/// Calls `visit` with each OBJ statement's keyword, its arguments, and whether it lacks a line
/// ending, as in a truncated file. A line that ends in a backslash is joined to the next.
fn for_each_statement(
    text: &[u8],
    mut visit: impl FnMut(&[u8], Words, bool) -> Result<()>,
) -> Result<()> {
    let (mut lines, mut joined) = (Lines::new(text), Vec::new());
    while let Some(Words(mut line)) = lines.next() {
        if joined.is_empty() && line.starts_with(b"#") && !line.starts_with(polypaint::KEYWORD) {
            continue;
        }
        if let Some(start) = line.strip_suffix(b"\\") {
            joined.extend(start.iter().chain(b" "));
            continue;
        }
        if !joined.is_empty() {
            joined.extend(line);
            line = &joined;
        }
        let mut words = Words(line);
        if let Some(keyword) = words.next() {
            visit(keyword, words, lines.is_unterminated)
                .map_err(|error| lines.with_line_number(error))?;
        }
        joined.clear();
    }
    Ok(())
}
