//! PLY, as text or binary: polygons, strips, edges and points, with normals, colours and MeshLab's textures.

mod colors;
mod header;
mod records;
mod splats;

use anyhow::{Context, Result, ensure};
use colors::ColorColumns;
use glam::{Vec2, Vec3};
use header::{Element, Header};
use records::Records;
use triptych_base::memory;
use triptych_scene::{ColorSpace, Map, Material, MaterialIndex, Model};

use super::cloud::Cloud;
use super::image_list::ImageList;
use super::polygons::{self, Corner, Polygons};
use super::text::Lines;
use super::textures::{self, TextureSource, Textures};
use super::{Folder, Warnings, appearance, limits};

pub(super) fn recognises(text: &[u8]) -> bool {
    let start = text.trim_ascii_start().split_first_chunk::<3>();
    start.is_some_and(|(magic, rest)| {
        magic.eq_ignore_ascii_case(b"ply") && rest.first().is_some_and(u8::is_ascii_whitespace)
    })
}

/// Records in `folder` the textures that the header names.
pub(super) fn record_sources(bytes: &[u8], folder: &Folder) -> Result<()> {
    let header = Header::read(&mut Lines::new(bytes))?;
    header.texture_files.iter().for_each(|name| _ = folder.record_source(name));
    Ok(())
}

pub(super) fn read(bytes: &[u8], folder: &Folder, warnings: &Warnings) -> Result<Model> {
    let mut lines = Lines::new(bytes);
    let Header { encoding, mut elements, texture_files } = Header::read(&mut lines)?;
    let encoding = encoding.context("the header has no \"format\" line")?;
    let is_indexed = |element: &Element| {
        matches!(&*element.name, "face" | "tristrips" | "edge") && element.count > 0
    };
    let last = elements
        .iter()
        .rposition(|element| matches!(&*element.name, "vertex" | "sh") || is_indexed(element));
    elements.truncate(last.map_or(0, |last| last + 1));
    let mut bytes_left = lines.rest.len() as u64;
    for element @ Element { name, count, .. } in &elements {
        bytes_left = bytes_left.checked_sub(element.min_size(encoding)).with_context(|| {
            format!(
                "the file is truncated: its header declares a count of {count} for element \
                 {name:?}, which {bytes_left} bytes cannot hold"
            )
        })?;
        let limit = limits::TRIANGLES * if name == "vertex" { 3 } else { 1 };
        ensure!(
            *count <= limit,
            "element {name:?} has a count of {count}, over the limit of {limit}"
        );
    }

    let mut records = Records { encoding, lines, file_length: bytes.len() };
    let vertex = elements.iter().find(|element| element.name == "vertex");
    if let Some(vertex) = vertex.filter(|vertex| splats::recognises(vertex)) {
        if elements.iter().any(is_indexed) {
            warnings.add("the faces and edges between its splats are left out");
        }
        return splats::read(&elements, vertex, records, warnings);
    }
    let mut reader = Reader { texture_count: texture_files.len(), ..Reader::default() };
    // Faces that come before their vertices are read after them.
    let mut deferred = Vec::new();
    for element in &elements {
        if element.name == "vertex" && reader.polygons.points.is_empty() {
            reader.vertices(element, &mut records)?;
        } else if is_indexed(element) && !reader.polygons.points.is_empty() {
            reader.faces(element, &mut records)?;
        } else {
            deferred.extend(is_indexed(element).then(|| (element, records.clone())));
            records.for_each_record(element, |_| Ok(()))?;
        }
    }
    for (element, mut records) in deferred {
        reader.faces(element, &mut records)?;
    }
    if !elements.iter().any(is_indexed) {
        let Reader { polygons: Polygons { points, .. }, normals, colors, .. } = reader;
        return Cloud { points, normals, colors }.finish(warnings);
    }

    let (mut files, mut requested) = (ImageList::new(folder), Textures::default());
    let mut materials = vec![appearance::default_material(reader.has_colors)];
    for name in texture_files.into_iter().filter(|_| reader.has_uvs) {
        let map =
            Map::of(requested.add(TextureSource::Plain(files.add(&name, None), ColorSpace::Srgb)));
        materials.push(Material {
            name,
            base_color_map: Some(map),
            ..appearance::plain_material()
        });
    }
    let textures = textures::attach(requested.make(&files, warnings)?, &mut materials);
    Ok(Model { textures, ..reader.polygons.finish(materials, warnings)? })
}

#[derive(Default)]
struct Reader {
    polygons: Polygons,
    /// The vertex normals. Like `uvs` and `colors`, it is empty or has a value for every point.
    normals: Vec<Vec3>,
    uvs: Vec<Vec2>,
    colors: Vec<Vec3>,
    texture_count: usize,
    has_colors: bool,
    has_uvs: bool,
}

/// The indices of properties that go together, such as x, y and z, if the element has them all.
fn columns<const N: usize>(element: &Element, names: [&[&str]; N]) -> Option<[usize; N]> {
    let found = names.map(|names| element.find(names, false));
    found.iter().all(Option::is_some).then(|| found.map(Option::unwrap_or_default))
}

impl Reader {
    fn vertices(&mut self, element: &Element, records: &mut Records) -> Result<()> {
        let point = columns(element, [&["x"], &["y"], &["z"]])
            .context("the header gives a vertex no x, y and z")?;
        let normal =
            columns(element, [&["nx", "normal_x"], &["ny", "normal_y"], &["nz", "normal_z"]]);
        let uv = columns(
            element,
            [&["s", "u", "texture_s", "texture_u"], &["t", "v", "texture_t", "texture_v"]],
        );
        let color = ColorColumns::of(element);
        let (count, has) = (element.count as usize, usize::from);
        let bytes =
            24 + 12 * has(normal.is_some()) + 8 * has(uv.is_some()) + 12 * has(color.is_some());
        let _reservation =
            memory::reserve((count * bytes) as u64, format_args!("reading {count} vertices"))?;
        self.polygons.points.reserve_exact(count);
        self.normals.reserve_exact(count * has(normal.is_some()));
        self.uvs.reserve_exact(count * has(uv.is_some()));
        self.colors.reserve_exact(count * has(color.is_some()));
        records.for_each_record(element, |record| {
            self.polygons.points.push(record.vector(point));
            self.normals.extend(normal.map(|normal| record.vector(normal).as_vec3()));
            self.uvs.extend(uv.map(|[u, v]| appearance::uv(record.scalar(u), record.scalar(v))));
            self.colors.extend(color.as_ref().map(|color| color.read(record, 0, 1)));
            Ok(())
        })?;
        appearance::rescale_colors(&mut self.colors);
        (self.has_colors, self.has_uvs) = (color.is_some(), uv.is_some());
        Ok(())
    }

    fn faces(&mut self, element: &Element, records: &mut Records) -> Result<()> {
        let ends =
            columns(element, [&["vertex1", "vertex_1", "v1"], &["vertex2", "vertex_2", "v2"]]);
        if let Some(ends) = ends.filter(|_| element.name == "edge") {
            return self.edges(element, ends, records);
        }
        let first_list = element.properties.iter().position(|property| property.length.is_some());
        let indices = (element.find(&["vertex_indices", "vertex_index"], true).or(first_list))
            .with_context(|| format!("the header gives a {} no vertex_indices", element.name))?;
        let uvs = element.find(&["texcoord"], true);
        let texture = element.find(&["texnumber"], false);
        let color = ColorColumns::of(element).filter(|_| self.colors.is_empty());
        self.has_colors |= color.is_some();
        self.has_uvs |= uvs.is_some();
        let is_strips = element.name == "tristrips";

        let (mut corners, mut selected) = (Vec::new(), None);
        records.for_each_record(element, |record| {
            // Material 0 has no texture.
            let number = texture.map_or(0.0, |texture| record.scalar(texture));
            let is_textured = self.has_uvs && (0.0..self.texture_count as f64).contains(&number);
            let material = MaterialIndex(if is_textured { number as usize + 1 } else { 0 });
            if selected.replace(material) != Some(material) {
                self.polygons.select("", material);
            }
            if is_strips {
                return self.strips(record.list(indices));
            }
            corners.clear();
            for &index in record.list(indices) {
                memory::push(&mut corners, self.corner(index)?, "corners")?;
            }
            let uvs = uvs.map_or(&[][..], |uvs| record.list(uvs)).as_chunks().0;
            corners
                .iter_mut()
                .zip(uvs)
                .for_each(|(corner, &[u, v])| corner.uv = appearance::uv(u, v));
            if let Some(color) = &color {
                let count = corners.len();
                for (index, corner) in corners.iter_mut().enumerate() {
                    corner.color = color.read(record, index, count);
                    appearance::rescale_colors(std::slice::from_mut(&mut corner.color));
                }
            }
            if element.name == "edge" {
                return polygons::segments(&corners)
                    .try_for_each(|mut ends| self.polygons.add(&mut ends));
            }
            self.polygons.add(&mut corners)
        })
    }

    /// Adds the edges whose `ends` are two properties. An edge's colour goes before its vertices'.
    fn edges(&mut self, element: &Element, ends: [usize; 2], records: &mut Records) -> Result<()> {
        let color = ColorColumns::of(element);
        self.has_colors |= color.is_some();
        self.polygons.select("", MaterialIndex(0));
        records.for_each_record(element, |record| {
            let [from, to] = ends.map(|end| self.corner(record.scalar(end)));
            let mut corners = [from?, to?];
            if let Some(color) = &color {
                let mut color = [color.read(record, 0, 1)];
                appearance::rescale_colors(&mut color);
                corners.iter_mut().for_each(|corner| corner.color = color[0]);
            }
            self.polygons.add(&mut corners)
        })
    }

    /// Adds triangle strips. An index of -1 restarts the strip.
    fn strips(&mut self, indices: &[f64]) -> Result<()> {
        for strip in indices.split(|&index| index == -1.0) {
            for (number, v) in strip.windows(3).enumerate() {
                let [a, b, c] = [v[0], v[1 + number % 2], v[2 - number % 2]];
                self.polygons.add(&mut [self.corner(a)?, self.corner(b)?, self.corner(c)?])?;
            }
        }
        Ok(())
    }

    fn corner(&self, index: f64) -> Result<Corner> {
        let (vertex, count) = (index as usize, self.polygons.points.len());
        ensure!(
            vertex as f64 == index && vertex < count,
            "index {index} is out of range: there are {count} vertices"
        );
        let plain = Corner::at(vertex as u32);
        Ok(Corner {
            normal: self.normals.get(vertex).copied().unwrap_or(plain.normal),
            uv: self.uvs.get(vertex).copied().unwrap_or(plain.uv),
            color: self.colors.get(vertex).copied().unwrap_or(plain.color),
            ..plain
        })
    }
}
