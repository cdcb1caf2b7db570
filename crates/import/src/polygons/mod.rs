//! Builds a scene from polygons: the part that every format but glTF has in common.
//!
//! These formats give points in text or doubles, often georeferenced, and give normals, UVs and
//! colours to corners as well as to points. Equal corners are welded into one vertex.

mod corners;
mod smooth;
mod sweep;
mod triangulate;

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use corners::Vertices;
pub(super) use corners::{Corner, segments};
use glam::{DAffine3, DVec3, Vec2, Vec3};
pub(super) use triangulate::Triangulator;
use triptych_base::memory;
use triptych_scene::{
    Material, MaterialIndex, Mesh, MeshIndex, Model, Placement, Primitive, PrimitiveIndex, Topology,
};

use super::{Warnings, appearance, limits, origin, points, repair, tangents, vertices};

#[derive(Default)]
pub(super) struct Polygons {
    pub points: Vec<DVec3>,
    /// Whether each primitive gets its vertices' points as its `origins`.
    pub keeps_origins: bool,
    vertices: Vertices,
    /// The triangles, lines and points, grouped by topology, object and material. Each group becomes a primitive.
    parts: Vec<Part>,
    part_of: HashMap<(MeshIndex, MaterialIndex, Topology), usize>,
    selected: (MeshIndex, MaterialIndex),
    /// The part that was last added to, unless another has been selected since.
    current: Option<usize>,
    names: Vec<String>,
    mesh_of: HashMap<String, MeshIndex>,
    triangle_count: u64,
    /// The triangle count at which [`Self::check_memory`] runs next.
    next_memory_check: u64,
    triangulator: Triangulator,
}

struct Part {
    mesh: MeshIndex,
    material: MaterialIndex,
    topology: Topology,
    triangles: Vec<[u32; 3]>,
    /// The runs of triangles that come from one polygon of more than three corners.
    polygons: Vec<Range<u32>>,
}

impl Polygons {
    /// Sets the object and material of the polygons that follow. Call it before the first.
    pub fn select(&mut self, object: &str, material: MaterialIndex) {
        let mesh = *self.mesh_of.entry(object.to_owned()).or_insert_with(|| {
            self.names.push(object.to_owned());
            MeshIndex(self.names.len() - 1)
        });
        (self.selected, self.current) = ((mesh, material), None);
    }

    /// The index of the selected object's and material's part of a topology.
    fn part(&mut self, topology: Topology) -> usize {
        let (mesh, material) = self.selected;
        let current = self.current.filter(|&part| self.parts[part].topology == topology);
        *self.current.insert(current.unwrap_or_else(|| {
            *self.part_of.entry((mesh, material, topology)).or_insert_with(|| {
                self.parts.push(Part {
                    mesh,
                    material,
                    topology,
                    triangles: Vec::new(),
                    polygons: Vec::new(),
                });
                self.parts.len() - 1
            })
        }))
    }

    /// Triangulates and adds a polygon. With two corners it is a line, and with one a point.
    pub fn add(&mut self, corners: &mut [Corner]) -> Result<()> {
        let part = self.part(match corners.len() {
            0 => return Ok(()),
            1 => Topology::Points,
            2 => Topology::Lines,
            _ => Topology::Triangles,
        });
        self.triangle_count += corners.len().max(3) as u64 - 2;
        let limit = limits::TRIANGLES;
        ensure!(self.triangle_count <= limit, "the triangles pass the limit of {limit}");
        if self.triangle_count >= self.next_memory_check {
            self.check_memory(part, corners.len())?;
        }
        self.vertices.newest.resize(self.points.len(), Vertices::END);
        align_normals(corners, &self.points);
        let Part { triangles, polygons, .. } = &mut self.parts[part];
        if let last @ ..3 = corners.len() - 1 {
            triangles.push(
                [0, last.min(1), last].map(|corner| self.vertices.index_of(&corners[corner])),
            );
            return Ok(());
        }
        let outline = corners.iter().map(|corner| self.points[corner.point as usize]);
        let first = triangles.len() as u32;
        for triangle in self.triangulator.triangulate(outline)? {
            triangles.push(triangle.map(|index| self.vertices.index_of(&corners[index as usize])));
        }
        polygons.push(first..triangles.len() as u32);
        Ok(())
    }

    /// Fails unless there is memory to triangulate a polygon of `corners`, and for the next few
    /// thousand triangles. How far the lists will grow is known only at the end of the file.
    fn check_memory(&mut self, part: usize, corners: usize) -> Result<()> {
        const STEP: usize = 1 << 14;
        const BYTES_PER_CORNER: usize = 300;
        self.next_memory_check = self.triangle_count + STEP as u64;
        let headroom = 3 * STEP + corners;
        fn growth_bytes<T>(list: &Vec<T>, headroom: usize) -> usize {
            if list.capacity() - list.len() < headroom {
                list.capacity() * size_of::<T>()
            } else {
                0
            }
        }
        let (Vertices { corners: vertices, older, newest }, part) =
            (&self.vertices, &self.parts[part]);
        let growth = [
            growth_bytes(&self.points, headroom),
            growth_bytes(vertices, headroom) + growth_bytes(older, headroom),
            growth_bytes(newest, headroom) + size_of::<u32>() * (self.points.len() - newest.len()),
            growth_bytes(&part.triangles, headroom) + growth_bytes(&part.polygons, headroom),
            // A part has a name and entries in two hash tables.
            4 * growth_bytes(&self.parts, headroom),
            BYTES_PER_CORNER * (STEP + corners),
        ];
        let step = format_args!("reading beyond triangle {}", self.triangle_count);
        memory::reserve(growth.iter().sum::<usize>() as u64, step)?;
        Ok(())
    }

    /// An upper bound on the memory that [`Self::finish`] takes.
    fn bytes_to_finish(&self, materials: &[Material]) -> u64 {
        let corners = &self.vertices.corners;
        let bytes_if_any = |differs: fn(&Corner) -> bool, bytes| {
            if corners.iter().any(differs) { bytes } else { 0 }
        };
        let vertex_bytes = 12
            + 9
            + bytes_if_any(|corner| corner.normal != Vec3::ZERO || corner.smoothing_group != 0, 12)
            + bytes_if_any(|corner| corner.uv != Vec2::ZERO, 8)
            + bytes_if_any(|corner| corner.color != Vec3::ONE, 12 + 16);
        let part = |part: &Part| {
            let triangles = part.triangles.len() as u64;
            let tangents = materials[part.material.0]
                .normal_map
                .map_or(0, |_| tangents::SCRATCH_PER_TRIANGLE + 150);
            let fixed_bytes = 2 * (size_of::<Primitive>() + size_of::<Placement>()) as u64 + 200;
            let sorting =
                if part.topology == Topology::Points { points::SCRATCH_PER_POINT } else { 0 };
            fixed_bytes + (tangents + sorting) * triangles
        };
        vertex_bytes * corners.len() as u64 + self.parts.iter().map(part).sum::<u64>()
    }

    /// Builds the model, without its textures. `materials` must cover each index given to `select`.
    pub fn finish(mut self, materials: Vec<Material>, warnings: &Warnings) -> Result<Model> {
        let step = format_args!("building meshes of {} triangles", self.triangle_count);
        let _reservation = memory::reserve(self.bytes_to_finish(&materials), step)?;
        let surfaces = self.parts.iter().filter(|part| part.topology == Topology::Triangles);
        let triangles = surfaces.flat_map(|part| &part.triangles);
        smooth::fill_in_normals(&mut self.vertices, &self.points, triangles);
        let Vertices { corners, .. } = self.vertices;
        let origin = origin::of(corners.iter().map(|corner| self.points[corner.point as usize]));

        let mesh = |name| Mesh { name, primitives: Vec::new() };
        let meshes = self.names.into_iter().map(mesh).collect();
        let mut scene = Model { meshes, ..Model::empty() };
        for Part { mesh, material, topology, mut triangles, polygons } in self.parts {
            let used = vertices::compact(&mut triangles, corners.len());
            let used = used.iter().map(|&vertex| &corners[vertex as usize]);
            let position =
                |corner: &Corner| (self.points[corner.point as usize] - origin).as_vec3();
            let uvs = collect_unless_neutral(Vec2::ZERO, used.clone().map(|corner| corner.uv));
            // Scanners store the same colours twice, in the texture and on the points.
            let is_textured = materials[material.0].base_color_map.is_some() && !uvs.is_empty();
            let colors = used.clone().map(|corner| corner.color).filter(|_| !is_textured);
            let origins = used.clone().map(|corner| corner.point);
            let primitive = Primitive {
                origins: if self.keeps_origins { origins.collect() } else { Vec::new() },
                material,
                topology,
                triangles,
                polygons,
                positions: used.clone().map(position).collect(),
                normals: collect_unless_neutral(Vec3::ZERO, used.map(|corner| corner.normal)),
                uvs: [uvs, Vec::new()],
                colors: collect_unless_neutral(Vec3::ONE, colors)
                    .into_iter()
                    .map(appearance::to_linear)
                    .collect(),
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
            .map(|(index, mesh)| Placement {
                name: mesh.name.clone(),
                mesh: MeshIndex(index),
                transform,
                anchor: None,
            })
            .collect();
        Ok(Model { materials, ..scene })
    }
}

/// Flips a polygon's normals if they point against its winding. Shading assumes that they belong to
/// the counter-clockwise side, and would otherwise light both sides from behind.
fn align_normals(corners: &mut [Corner], points: &[DVec3]) {
    /// A polygon's normals are all flipped if the cosine between their sum and its geometric normal
    /// is below this. Normals almost in its plane, as foliage's are, belong to neither side.
    const MAX_OPPOSED_COSINE: f64 = -0.05;
    /// A single normal is flipped if its cosine with the geometric normal is below this. At a sharp
    /// edge, a smooth normal may rightly lean a little behind one of its faces.
    const MAX_STRAY_COSINE: f64 = -0.5;
    if corners.len() < 3 || corners.iter().all(|corner| corner.normal == Vec3::ZERO) {
        return;
    }
    let offset =
        |corner: &Corner| points[corner.point as usize] - points[corners[0].point as usize];
    let area: DVec3 =
        corners[1..].windows(2).map(|edge| offset(&edge[0]).cross(offset(&edge[1]))).sum();
    let is_opposed = |normal: Vec3, max_cosine: f64| {
        let dot = area.dot(normal.into());
        dot < 0.0 && dot < max_cosine * area.length() * normal.as_dvec3().length()
    };
    if is_opposed(corners.iter().map(|corner| corner.normal).sum(), MAX_OPPOSED_COSINE) {
        corners.iter_mut().for_each(|corner| corner.normal = -corner.normal);
    }
    // Normals that were estimated from a point cloud may each point either way.
    for corner in corners.iter_mut().filter(|corner| is_opposed(corner.normal, MAX_STRAY_COSINE)) {
        corner.normal = -corner.normal;
    }
}

/// Collects a vertex attribute, or returns an empty list if every value is `neutral`.
fn collect_unless_neutral<T: PartialEq>(
    neutral: T,
    values: impl Iterator<Item = T> + Clone,
) -> Vec<T> {
    if values.clone().all(|value| value == neutral) { Vec::new() } else { values.collect() }
}
