//! Polygons to a scene: what OBJ, PLY and STL have in common.
//!
//! These formats give points in text or doubles, often in map coordinates, and give normals, UVs
//! and colours to corners as well as to points. Corners that are alike become one vertex.

mod smooth;
mod sweep;
mod triangulate;

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4};

use super::{Warnings, limits, origin, repair, tangents, vertices};
use crate::memory;
use crate::scene::{
    Material, MaterialIndex, Mesh, MeshIndex, Placement, Primitive, PrimitiveIndex, Scene, srgb,
};
use triangulate::Triangulator;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Corner {
    /// In range of [`Polygons::points`].
    pub point: u32,
    /// Zero where the file gives none.
    pub normal: Vec3,
    pub uv: Vec2,
    /// In sRGB, from 0 to 1.
    pub color: Vec3,
    /// Corners without a normal share one with the others of their point and group. 0 is flat.
    pub smoothing_group: u32,
}

impl Corner {
    pub fn at(point: u32) -> Self {
        Self { point, normal: Vec3::ZERO, uv: Vec2::ZERO, color: Vec3::ONE, smoothing_group: 0 }
    }
}

/// These formats count v up the image, and glTF counts it down.
pub(super) fn uv(u: f64, v: f64) -> Vec2 {
    Vec2::new(u as f32, (1.0 - v) as f32)
}

/// Colours that are written as floats run to 1 in some files, and to 255 in others.
pub(super) fn rescale_colors(colors: &mut [Vec3]) {
    if colors.iter().any(|color| color.max_element() >= 2.0) {
        colors.iter_mut().for_each(|color| *color /= 255.0);
    }
}

/// Dull plastic, for surfaces that name no material. It is white, to be tinted.
pub(super) fn plain_material() -> Material {
    Material { metallic: 0.0, roughness: 0.6, double_sided: true, ..Material::default() }
}

/// [`plain_material`], and grey unless the surface has colours of its own.
pub(super) fn default_material(has_colors: bool) -> Material {
    let grey = if has_colors { 1.0 } else { 0.5 };
    Material { base_color: Vec4::new(grey, grey, grey, 1.0), ..plain_material() }
}

#[derive(Default)]
pub(super) struct Polygons {
    pub points: Vec<DVec3>,
    vertices: Vertices,
    /// The triangles of each object that have one material.
    parts: Vec<Part>,
    part_of: HashMap<(MeshIndex, MaterialIndex), usize>,
    current: usize,
    names: Vec<String>,
    mesh_of: HashMap<String, MeshIndex>,
    triangle_count: u64,
    /// The number of triangles at which to make sure again that there is memory for more.
    next_memory_check: u64,
    triangulator: Triangulator,
}

struct Part {
    mesh: MeshIndex,
    material: MaterialIndex,
    triangles: Vec<[u32; 3]>,
    /// The runs of triangles that come from one polygon of more than three corners.
    polygons: Vec<Range<u32>>,
}

/// The corners that differ. Those of one point form a list, newest first.
#[derive(Default)]
struct Vertices {
    corners: Vec<Corner>,
    newest: Vec<u32>,
    older: Vec<u32>,
}

impl Vertices {
    const END: u32 = u32::MAX;

    fn of_point(&self, point: usize) -> impl Iterator<Item = u32> {
        let link = |vertex: u32| (vertex != Self::END).then_some(vertex);
        std::iter::successors(link(self.newest[point]), move |&it| link(self.older[it as usize]))
    }

    fn index_of(&mut self, corner: &Corner) -> u32 {
        let point = corner.point as usize;
        let mut copies = self.of_point(point).take(vertices::COPIES_SEARCHED);
        let same = copies.find(|&vertex| self.corners[vertex as usize] == *corner);
        drop(copies);
        same.unwrap_or_else(|| {
            let vertex = self.corners.len() as u32;
            self.corners.push(*corner);
            self.older.push(std::mem::replace(&mut self.newest[point], vertex));
            vertex
        })
    }
}

impl Polygons {
    /// Names the object and the material of the polygons that follow. Must precede the first.
    pub fn select(&mut self, object: &str, material: MaterialIndex) {
        let mesh = *self.mesh_of.entry(object.to_owned()).or_insert_with(|| {
            self.names.push(object.to_owned());
            MeshIndex(self.names.len() - 1)
        });
        self.current = *self.part_of.entry((mesh, material)).or_insert_with(|| {
            self.parts.push(Part { mesh, material, triangles: Vec::new(), polygons: Vec::new() });
            self.parts.len() - 1
        });
    }

    /// Takes three corners or more.
    pub fn add(&mut self, corners: &mut [Corner]) -> Result<()> {
        self.triangle_count += corners.len() as u64 - 2;
        let limit = limits::TRIANGLES;
        ensure!(self.triangle_count <= limit, "the triangles pass the limit of {limit}");
        if self.triangle_count >= self.next_memory_check {
            self.check_memory(corners.len())?;
        }
        self.vertices.newest.resize(self.points.len(), Vertices::END);
        align_normals(corners, &self.points);
        let Part { triangles, polygons, .. } = &mut self.parts[self.current];
        if let Ok(triangle) = <&[Corner; 3]>::try_from(&*corners) {
            triangles.push(triangle.each_ref().map(|corner| self.vertices.index_of(corner)));
            return Ok(());
        }
        let outline = corners.iter().map(|corner| self.points[corner.point as usize]);
        let first = triangles.len() as u32;
        for triangle in self.triangulator.cut(outline)? {
            triangles.push(triangle.map(|at| self.vertices.index_of(&corners[at as usize])));
        }
        polygons.push(first..triangles.len() as u32);
        Ok(())
    }

    /// Fails unless there is memory to triangulate a polygon of `corners`, and for the next few
    /// thousand triangles. How far the lists will grow is known only at the end of the file.
    fn check_memory(&mut self, corners: usize) -> Result<()> {
        const STEP: usize = 1 << 14;
        const BYTES_PER_CORNER: usize = 300;
        self.next_memory_check = self.triangle_count + STEP as u64;
        let room = 3 * STEP + corners;
        fn doubling<T>(list: &Vec<T>, room: usize) -> usize {
            if list.capacity() - list.len() < room { list.capacity() * size_of::<T>() } else { 0 }
        }
        let (Vertices { corners: vertices, older, newest }, part) =
            (&self.vertices, &self.parts[self.current]);
        let growth = [
            doubling(&self.points, room),
            doubling(vertices, room) + doubling(older, room),
            doubling(newest, room) + size_of::<u32>() * (self.points.len() - newest.len()),
            doubling(&part.triangles, room) + doubling(&part.polygons, room),
            // A part has a name and entries in two hash tables.
            4 * doubling(&self.parts, room),
            BYTES_PER_CORNER * (STEP + corners),
        ];
        let step = format_args!("reading beyond triangle {}", self.triangle_count);
        memory::reserve(growth.iter().sum::<usize>() as u64, step)?;
        Ok(())
    }

    /// The most memory that [`Self::finish`] takes.
    fn bytes_to_finish(&self, materials: &[Material]) -> u64 {
        let corners = &self.vertices.corners;
        let has = |differs: fn(&Corner) -> bool, bytes| {
            if corners.iter().any(differs) { bytes } else { 0 }
        };
        let vertex = 12
            + 9
            + has(|it| it.normal != Vec3::ZERO || it.smoothing_group != 0, 12)
            + has(|it| it.uv != Vec2::ZERO, 8)
            + has(|it| it.color != Vec3::ONE, 12 + 16);
        let part = |part: &Part| {
            let triangles = part.triangles.len() as u64;
            let tangents = materials[part.material.0]
                .normal_map
                .map_or(0, |_| tangents::SCRATCH_PER_TRIANGLE + 150);
            let own = 2 * (size_of::<Primitive>() + size_of::<Placement>()) as u64 + 200;
            own + tangents * triangles
        };
        vertex * corners.len() as u64 + self.parts.iter().map(part).sum::<u64>()
    }

    /// A scene without its textures. `materials` has every one that was selected.
    pub fn finish(mut self, materials: Vec<Material>, warnings: &Warnings) -> Result<Scene> {
        let step = format_args!("building meshes of {} triangles", self.triangle_count);
        let _room = memory::reserve(self.bytes_to_finish(&materials), step)?;
        let triangles = self.parts.iter().flat_map(|part| &part.triangles);
        smooth::fill_in_normals(&mut self.vertices, &self.points, triangles);
        let Vertices { corners, .. } = self.vertices;
        let origin = origin::of(corners.iter().map(|corner| self.points[corner.point as usize]));

        let mesh = |name| Mesh { name, primitives: Vec::new() };
        let meshes = self.names.into_iter().map(mesh).collect();
        let mut scene = Scene { meshes, ..Scene::empty() };
        for Part { mesh, material, mut triangles, polygons } in self.parts {
            let used = vertices::compact(&mut triangles, corners.len());
            let used = used.iter().map(|&vertex| &corners[vertex as usize]);
            let position = |it: &Corner| (self.points[it.point as usize] - origin).as_vec3();
            let uvs = unless_all(Vec2::ZERO, used.clone().map(|corner| corner.uv));
            // Scanners store the same colours twice, in the texture and on the points.
            let is_textured = materials[material.0].base_color_map.is_some() && !uvs.is_empty();
            let colors = used.clone().map(|corner| corner.color).filter(|_| !is_textured);
            let primitive = Primitive {
                material,
                triangles,
                polygons,
                positions: used.clone().map(position).collect(),
                normals: unless_all(Vec3::ZERO, used.map(|corner| corner.normal)),
                uvs: [uvs, Vec::new()],
                colors: unless_all(Vec3::ONE, colors).into_iter().map(to_linear).collect(),
                ..Primitive::default()
            };
            let mesh = &mut scene.meshes[mesh.0];
            let place = match &*mesh.name {
                "" => "the mesh".to_owned(),
                name => format!("object {name:?}"),
            };
            let normal_map = materials[material.0].normal_map;
            if let Some(primitive) = repair::finish(primitive, normal_map, &place, warnings) {
                mesh.primitives.push(PrimitiveIndex(scene.primitives.len()));
                scene.primitives.push(primitive);
            }
        }
        let transform = DAffine3::from_translation(origin);
        scene.placements = (scene.meshes.iter().enumerate())
            .filter(|(_, mesh)| !mesh.primitives.is_empty())
            .map(|(at, it)| Placement {
                name: it.name.clone(),
                mesh: MeshIndex(at),
                transform,
                anchor: None,
            })
            .collect();
        Ok(Scene { materials, ..scene })
    }
}

/// Reverses a polygon's normals if they point against its winding. Shading takes the normals for
/// those of the counter-clockwise side, and would otherwise light both sides from behind.
fn align_normals(corners: &mut [Corner], points: &[DVec3]) {
    /// Normals that lie almost in the polygon, as those of foliage do, belong to neither side.
    const MAX_OPPOSED_COSINE: f64 = -0.05;
    /// At a sharp edge, a smooth normal may rightly lean a little behind one of its faces.
    const MAX_STRAY_COSINE: f64 = -0.5;
    if corners.iter().all(|corner| corner.normal == Vec3::ZERO) {
        return;
    }
    let offset = |it: &Corner| points[it.point as usize] - points[corners[0].point as usize];
    let area: DVec3 = corners[1..].windows(2).map(|it| offset(&it[0]).cross(offset(&it[1]))).sum();
    let is_opposed = |normal: Vec3, max_cosine: f64| {
        let along = area.dot(normal.into());
        along < 0.0 && along < max_cosine * area.length() * normal.as_dvec3().length()
    };
    if is_opposed(corners.iter().map(|corner| corner.normal).sum(), MAX_OPPOSED_COSINE) {
        corners.iter_mut().for_each(|corner| corner.normal = -corner.normal);
    }
    // Normals that were estimated from points may each point either way.
    for corner in corners.iter_mut().filter(|corner| is_opposed(corner.normal, MAX_STRAY_COSINE)) {
        corner.normal = -corner.normal;
    }
}

/// An attribute, or nothing if it says nothing.
fn unless_all<T: PartialEq>(neutral: T, values: impl Iterator<Item = T> + Clone) -> Vec<T> {
    if values.clone().all(|value| value == neutral) { Vec::new() } else { values.collect() }
}

fn to_linear(color: Vec3) -> Vec4 {
    color.map(|level| srgb::decode(level.into()) as f32).extend(1.0)
}
