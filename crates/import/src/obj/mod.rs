//! Wavefront OBJ: polygons with normals, UVs, vertex colours and smoothing groups.
//!
//! The file is read in two passes, vertices and then faces, since a face may come first.

mod comments;
mod faces;
mod material;
mod mtl;
mod polypaint;

use anyhow::Result;
use comments::without_comment;
use faces::Faces;
use glam::{DVec3, Vec2, Vec3};
use polypaint::Polypaint;
use triptych_base::memory;
use triptych_scene::Scene;

use super::polygons::{
    Polygons, {self},
};
use super::text::{Lines, Words};
use super::{Folder, Warnings};

/// OBJ has no signature, so this looks for a statement that nothing else would have.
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

pub(super) fn read(text: &[u8], folder: &Folder, warnings: &Warnings) -> Result<Scene> {
    let mut vertices = Vertices::default();
    for_each_statement(text, |keyword, words, is_unterminated| {
        vertices.statement(keyword, words, is_unterminated)
    })?;
    polygons::rescale_colors(&mut vertices.colors);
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
    Ok(Scene { textures, ..polygons.finish(materials, warnings)? })
}

/// Visits each statement, with the lines that end in a backslash joined to the next. The
/// visitor also learns whether the statement lacks a line ending.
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

#[derive(Default)]
struct Vertices {
    points: Vec<DVec3>,
    /// The vertex colours, up to the last point that has one.
    colors: Vec<Vec3>,
    uvs: Vec<Vec2>,
    normals: Vec<Vec3>,
    polypaint: Polypaint,
    has_unreadable_attributes: bool,
}

impl Vertices {
    fn statement(&mut self, keyword: &[u8], words: Words, is_unterminated: bool) -> Result<()> {
        match keyword {
            b"v" => {
                let mut words = without_comment(words);
                self.polypaint.note_vertex(self.points.len());
                memory::push(&mut self.points, words.numbers()?.into(), "vertices")?;
                // One more number would be a weight, which only curves use.
                if let [Some(r), Some(g), Some(b)] = [(); 3].map(|()| words.optional_number()) {
                    self.colors.resize(self.points.len() - 1, Vec3::ONE);
                    memory::push(&mut self.colors, DVec3::new(r, g, b).as_vec3(), "colours")?;
                }
            }
            b"vt" => {
                let mut words = without_comment(words);
                let u = words.number();
                let v = if words.rest().is_empty() { Ok(0.0) } else { words.number() };
                let [u, v] = self.or_zeros(u.and_then(|u| Ok([u, v?])), is_unterminated)?;
                memory::push(&mut self.uvs, polygons::uv(u, v), "texture coordinates")?;
            }
            b"vn" => {
                let normal = self.or_zeros(without_comment(words).numbers(), is_unterminated)?;
                memory::push(&mut self.normals, DVec3::from(normal).as_vec3(), "normals")?;
            }
            b"f" => self.polypaint.note_face(),
            polypaint::KEYWORD => self.polypaint.read(words),
            _ => {}
        }
        Ok(())
    }

    /// Replaces an unreadable attribute with zeros, so that later indices stay valid, unless the
    /// file is truncated in it.
    fn or_zeros<const N: usize>(
        &mut self,
        read: Result<[f64; N]>,
        is_unterminated: bool,
    ) -> Result<[f64; N]> {
        self.has_unreadable_attributes |= read.is_err();
        if is_unterminated { read } else { Ok(read.unwrap_or([0.0; N])) }
    }
}
