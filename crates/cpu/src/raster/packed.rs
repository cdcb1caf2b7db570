//! Clusters in structure-of-arrays layout, for kernels that take eight vertices or triangles.

use std::array::from_fn;

use glam::{Vec3, Vec4};
use rayon::prelude::*;
use triptych_scene::shared::{CHUNK_TRIANGLES, Cluster};
use triptych_scene::{Chunk, Geometry, Primitive};

use crate::lanes::LANES;

/// The x, y and z of eight points.
pub type Points = [[f32; LANES]; 3];

pub struct PackedPrimitive {
    pub clusters: Vec<PackedCluster>,
    pub bounds: Aabb,
}

pub struct PackedCluster {
    pub bounds: Aabb,
    pub sphere: Vec4,
    pub cone_axis: Vec3,
    pub cone_cutoff: f32,
    pub first_triangle: u32,
    pub triangle_count: u32,
    /// The vertex positions, eight at a time. The last vertex fills the spare lanes.
    pub positions: Box<[Points]>,
    /// The three vertex indices of eight triangles at a time. Spare lanes are degenerate.
    pub corners: Box<[[[u8; LANES]; 3]]>,
}

/// An axis-aligned box, which bounds a cluster's pixels and depths more tightly than its sphere.
#[derive(Clone, Copy)]
pub struct Aabb {
    pub min: Vec3,
    pub max: Vec3,
}

impl Aabb {
    fn enclosing(points: impl Iterator<Item = Vec3>) -> Self {
        let empty = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };
        points.fold(empty, |Self { min, max }, point| Self {
            min: min.min(point),
            max: max.max(point),
        })
    }

    #[inline(always)]
    pub fn corners(&self) -> Points {
        let Self { min, max } = self;
        from_fn(|axis| from_fn(|lane| if lane >> axis & 1 == 0 { min[axis] } else { max[axis] }))
    }
}

impl PackedPrimitive {
    pub fn new(primitive: &Primitive, geometry: Geometry) -> Self {
        let clusters: Vec<_> = (geometry.exact.chunks.par_iter().chain(&geometry.levels.chunks))
            .filter(|_| primitive.topology == triptych_scene::Topology::Triangles)
            .flat_map_iter(|chunk| {
                chunk.clusters.iter().map(|cluster| PackedCluster::new(primitive, chunk, cluster))
            })
            .collect();
        let bounds = Aabb::enclosing(
            clusters.iter().flat_map(|cluster| [cluster.bounds.min, cluster.bounds.max]),
        );
        Self { clusters, bounds }
    }
}

impl PackedCluster {
    fn new(primitive: &Primitive, chunk: &Chunk, cluster: &Cluster) -> Self {
        let &Cluster { sphere, cone_axis, cone_cutoff, first_triangle, triangle_count, .. } =
            cluster;
        let vertices =
            &chunk.vertices[cluster.first_vertex as usize..][..cluster.vertex_count as usize];
        let triangles = &chunk.triangles[(first_triangle % CHUNK_TRIANGLES) as usize..]
            [..triangle_count as usize];
        let position = |vertex: &u32| primitive.positions[*vertex as usize];
        let positions = vertices.chunks(LANES).map(|batch| {
            let points: [Vec3; LANES] = from_fn(|lane| position(&batch[lane.min(batch.len() - 1)]));
            from_fn(|axis| points.map(|point| point[axis]))
        });
        let local = |corner: u32| (corner - cluster.first_vertex) as u8;
        let corners = triangles.chunks(LANES).map(|batch| {
            from_fn(|corner| {
                from_fn(|lane| batch.get(lane).map_or(0, |triangle| local(triangle[corner])))
            })
        });
        Self {
            bounds: Aabb::enclosing(vertices.iter().map(position)),
            sphere,
            cone_axis,
            cone_cutoff,
            first_triangle,
            triangle_count,
            positions: positions.collect(),
            corners: corners.collect(),
        }
    }
}
