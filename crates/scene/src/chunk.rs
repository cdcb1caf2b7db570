//! A chunk: the clusters (meshlets) that are stored together.

use glam::Vec3;
use meshopt::VertexDataAdapter;

use crate::shared::{CHUNK_TRIANGLES, CLUSTER_TRIANGLES, CLUSTER_VERTICES, Cluster};

/// meshoptimizer's trade-off between a narrow normal cone and a small bounding sphere.
const CONE_WEIGHT: f32 = 0.5;

/// Clusters (meshlets) that are stored together, with up to `CHUNK_TRIANGLES` triangles in all.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    /// For each vertex of the chunk, its index in the primitive. Each cluster has its own range.
    pub vertices: Vec<u32>,
    /// Indices into `vertices`, with corners in the file's order.
    pub triangles: Vec<[u32; 3]>,
    pub clusters: Vec<Cluster>,
}

/// Sets a cluster's bounding sphere and normal cone.
pub(super) fn set_bounds(
    cluster: &mut Cluster,
    bounds: &meshopt::Bounds,
    points: impl Iterator<Item = Vec3>,
) {
    // meshoptimizer's sphere omits degenerate triangles. They may still cover a pixel after
    // subpixel snapping, so the sphere grows to enclose them.
    let centre = Vec3::from(bounds.center);
    let radius = points.map(|point| point.distance(centre)).fold(bounds.radius, f32::max);
    cluster.sphere = centre.extend(radius);
    cluster.cone_axis = bounds.cone_axis.into();
    cluster.cone_cutoff = if bounds.cone_axis != [0.0; 3] { bounds.cone_cutoff } else { 1.0 };
}

pub(super) fn vertex_adapter(points: &[Vec3]) -> VertexDataAdapter<'_> {
    VertexDataAdapter::new(bytemuck::cast_slice(points), size_of::<Vec3>(), 0)
        .expect("positions are tightly packed")
}

pub(super) fn min_max(points: impl Iterator<Item = Vec3>) -> (Vec3, Vec3) {
    points.fold((Vec3::INFINITY, Vec3::NEG_INFINITY), |(low, high), p| (low.min(p), high.max(p)))
}

impl Chunk {
    /// A cluster's triangles, as indices of the primitive's vertices.
    pub fn triangles_of(&self, cluster: &Cluster) -> impl Iterator<Item = [u32; 3]> {
        let triangles = &self.triangles[(cluster.first_triangle % CHUNK_TRIANGLES) as usize..];
        let triangles = triangles[..cluster.triangle_count as usize].iter();
        triangles.map(|corners| corners.map(|corner| self.vertices[corner as usize]))
    }

    /// Appends `other`, whose triangles are numbered from zero. Those of `self` start at
    /// `first_triangle`.
    pub(super) fn append(&mut self, other: Self, first_triangle: u32) {
        let (vertices, triangles) = (self.vertices.len() as u32, self.triangles.len() as u32);
        self.clusters.extend(other.clusters.into_iter().map(|cluster| Cluster {
            first_triangle: first_triangle + triangles + cluster.first_triangle,
            first_vertex: vertices + cluster.first_vertex,
            ..cluster
        }));
        self.triangles
            .extend(other.triangles.iter().map(|corners| corners.map(|corner| vertices + corner)));
        self.vertices.extend(other.vertices);
    }

    pub(super) fn new(triangles: &[[u32; 3]], positions: &[Vec3]) -> Self {
        let points = vertex_adapter(positions);
        let (max_vertices, max_triangles) = (CLUSTER_VERTICES as usize, CLUSTER_TRIANGLES as usize);
        let meshlets = meshopt::build_meshlets(
            triangles.as_flattened(),
            &points,
            max_vertices,
            max_triangles,
            CONE_WEIGHT,
        );

        let mut chunk = Self::default();
        for meshlet in meshlets.iter() {
            let bounds = meshopt::compute_meshlet_bounds(meshlet, &points);
            let first_vertex = chunk.vertices.len() as u32;
            let corners = meshlet.triangles.as_chunks::<3>().0;
            let vertices = meshlet.vertices.iter().copied();
            let mut cluster = Cluster {
                first_triangle: chunk.triangles.len() as u32,
                triangle_count: corners.len() as u32,
                first_vertex,
                vertex_count: meshlet.vertices.len() as u32,
                ..Default::default()
            };
            set_bounds(
                &mut cluster,
                &bounds,
                vertices.clone().map(|vertex| positions[vertex as usize]),
            );
            chunk.clusters.push(cluster);
            chunk.vertices.extend(vertices);
            chunk.triangles.extend(
                corners.iter().map(|local| local.map(|corner| first_vertex + u32::from(corner))),
            );
        }
        chunk
    }
}
