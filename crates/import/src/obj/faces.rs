//! The second pass over an OBJ file: its faces, and the statements that group them.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use triptych_base::memory;
use triptych_scene::MaterialIndex;

use super::Vertices;
use crate::polygons::{Corner, Polygons, segments};
use crate::text::Words;
use crate::{Warnings, file};

pub(super) struct Faces<'a> {
    vertices: &'a Vertices,
    polygons: &'a mut Polygons,
    warnings: &'a Warnings,
    /// The argument of each `mtllib`.
    pub libraries: Vec<String>,
    /// The materials that faces use, in order of first use. Without `usemtl`, the name is empty.
    pub material_names: Vec<String>,
    by_name: HashMap<String, MaterialIndex>,
    /// The numbers of positions, UVs and normals so far, from which negative indices count back.
    counts_so_far: [usize; 3],
    object: String,
    group: String,
    material: String,
    /// Whether the object, group or material has changed since the last face.
    is_stale: bool,
    smoothing_group: u32,
    corners: Vec<Corner>,
}

impl<'a> Faces<'a> {
    pub fn new(vertices: &'a Vertices, polygons: &'a mut Polygons, warnings: &'a Warnings) -> Self {
        Self {
            vertices,
            polygons,
            warnings,
            libraries: Vec::new(),
            material_names: Vec::new(),
            by_name: HashMap::new(),
            counts_so_far: [0; 3],
            object: String::new(),
            group: String::new(),
            material: String::new(),
            is_stale: true,
            smoothing_group: 0,
            corners: Vec::new(),
        }
    }

    pub fn statement(
        &mut self,
        keyword: &[u8],
        mut words: Words,
        is_unterminated: bool,
    ) -> Result<()> {
        match keyword {
            b"v" => self.counts_so_far[0] += 1,
            b"vt" => self.counts_so_far[1] += 1,
            b"vn" => self.counts_so_far[2] += 1,
            b"f" | b"fo" => self.face(words, is_unterminated)?,
            b"o" => (self.object, self.is_stale) = (words.name(), true),
            b"g" => (self.group, self.is_stale) = (words.name(), true),
            b"usemtl" => (self.material, self.is_stale) = (words.name(), true),
            b"mtllib" => self.libraries.push(words.name()),
            b"s" => {
                let named = u32::from(words.rest() == b"on");
                self.smoothing_group = words.optional_number().map_or(named, |group| group as u32);
            }
            b"p" => {
                self.read_unsmoothed_corners(words)?;
                self.corners.chunks_mut(1).try_for_each(|point| self.polygons.add(point))?;
            }
            b"l" => {
                self.read_unsmoothed_corners(words)?;
                segments(&self.corners).try_for_each(|mut ends| self.polygons.add(&mut ends))?;
            }
            b"curv" | b"surf" => self.warnings.add("free-form curves and surfaces are left out"),
            _ => {}
        }
        Ok(())
    }

    /// Adds one face. `is_unterminated` says that the file ends within its line.
    fn face(&mut self, words: Words, is_unterminated: bool) -> Result<()> {
        self.read_corners(words)?;
        // Old versions of Blender write loose edges as faces of two corners.
        let count = self.corners.len();
        ensure!(count >= 3 || !is_unterminated, "a face needs three corners, and this has {count}");
        self.polygons.add(&mut self.corners)
    }

    /// Reads the corners of points or lines, which have no surface to take smooth normals from.
    fn read_unsmoothed_corners(&mut self, words: Words) -> Result<()> {
        self.read_corners(words)?;
        self.corners.iter_mut().for_each(|corner| corner.smoothing_group = 0);
        Ok(())
    }

    /// Reads a statement's corners, and selects their object and material.
    fn read_corners(&mut self, words: Words) -> Result<()> {
        self.corners.clear();
        for word in words.without_comment() {
            let corner = self.corner(word)?;
            memory::push(&mut self.corners, corner, "corners")?;
        }
        if std::mem::take(&mut self.is_stale) {
            let material = *self.by_name.entry(self.material.clone()).or_insert_with(|| {
                self.material_names.push(self.material.clone());
                MaterialIndex(self.material_names.len() - 1)
            });
            let name = if self.object.is_empty() { &self.group } else { &self.object };
            self.polygons.select(name, material);
        }
        Ok(())
    }

    /// Parses a corner: `point`, `point/uv`, `point//normal` or `point/uv/normal`.
    fn corner(&self, word: &[u8]) -> Result<Corner> {
        let Vertices { colors, uvs, normals, .. } = self.vertices;
        let mut indices = [0; 3];
        for (index, digits) in indices.iter_mut().zip(word.split(|&byte| byte == b'/')) {
            *index = integer(digits)
                .with_context(|| format!("\"{}\" is not an index", file::preview(word)))?;
        }
        let resolve = |slot: usize, count: usize| {
            let index = indices[slot];
            let resolved =
                if index < 0 { self.counts_so_far[slot] as i64 + index } else { index - 1 };
            usize::try_from(resolved).ok().filter(|&resolved| resolved < count)
        };
        let point = resolve(0, self.polygons.points.len()).with_context(|| {
            let index = indices[0];
            let count = if index < 0 { self.counts_so_far[0] } else { self.polygons.points.len() };
            format!("vertex index {index} is out of range: there are {count}, numbered from 1")
        })?;
        let mut corner = Corner::at(point as u32);
        corner.color = colors.get(point).copied().unwrap_or(corner.color);
        // Some exporters write all three indices even when they have no UVs or no normals.
        if indices[1] != 0 && !uvs.is_empty() {
            match resolve(1, uvs.len()) {
                Some(resolved) => corner.uv = uvs[resolved],
                None => self.warnings.add("texture coordinate indices out of range are ignored"),
            }
        }
        if indices[2] != 0 && !normals.is_empty() {
            match resolve(2, normals.len()) {
                Some(resolved) => corner.normal = normals[resolved],
                None => self.warnings.add("normal indices out of range are ignored"),
            }
        }
        corner.smoothing_group = self.smoothing_group;
        Ok(corner)
    }
}

/// Parses a signed integer. An empty word is 0.
fn integer(word: &[u8]) -> Option<i64> {
    let (sign, digits) = match word {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let append = |value: i64, digit: &u8| {
        value.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    };
    digits.iter().try_fold(0, append).map(|value| sign * value)
}
