//! Splits primitives into clusters (meshlets): small patches that are culled and drawn as a unit.
//!
//! `spatial_split` divides a large primitive into chunks of exactly `CHUNK_TRIANGLES` (but for the
//! last). Chunks are stored independently, and a triangle's index in the *clustered order* gives
//! its chunk by a shift.

use std::collections::HashMap;
use std::sync::OnceLock;

use glam::Vec4;
use rayon::prelude::*;

use super::chunk::{Chunk, min_max, set_bounds, vertex_adapter};
use super::{Primitive, Topology, batches, spatial_split};
use crate::shared::{CHUNK_TRIANGLES, Cluster};

/// A primitive's clusters (meshlets). Their triangles, in turn, define its *clustered order*.
#[derive(Clone, Debug)]
pub struct Clustered {
    pub chunks: Vec<Chunk>,
    /// The bounding sphere of the whole primitive, with the radius in w.
    pub sphere: Vec4,
    file_order: OnceLock<Vec<u32>>,
}

impl Clustered {
    pub fn new(primitive: &Primitive) -> Self {
        let is_dense = primitive.triangles.len() > CHUNK_TRIANGLES as usize;
        let chunks = match primitive.topology {
            Topology::Triangles if is_dense || has_large_fan(primitive) => {
                spatial_split::chunks(primitive)
            }
            Topology::Triangles => vec![Chunk::new(&primitive.triangles, &primitive.positions)],
            _ => batches::chunks(primitive),
        };
        Self { sphere: bounding_sphere(&chunks), chunks, file_order: OnceLock::new() }
    }

    /// Recomputes the bounding spheres and normal cones after the primitive's vertices have moved.
    pub fn refit(&mut self, primitive: &Primitive) {
        match primitive.topology {
            Topology::Triangles => self.refit_meshlets(primitive),
            _ => batches::fit(&mut self.chunks, primitive),
        }
        self.sphere = bounding_sphere(&self.chunks);
    }

    fn refit_meshlets(&mut self, Primitive { positions, .. }: &Primitive) {
        for chunk in &mut self.chunks {
            let mut clusters = std::mem::take(&mut chunk.clusters);
            clusters.par_iter_mut().with_min_len(16).for_each(|cluster| {
                let triangles = Vec::from_iter(chunk.triangles_of(cluster));
                let corners = triangles.as_flattened();
                let bounds = meshopt::compute_cluster_bounds(corners, &vertex_adapter(positions));
                set_bounds(cluster, &bounds, corners.iter().map(|&at| positions[at as usize]));
            });
            chunk.clusters = clusters;
        }
    }

    pub fn clusters(&self) -> impl Iterator<Item = &Cluster> {
        self.chunks.iter().flat_map(|chunk| &chunk.clusters)
    }

    /// For each triangle in clustered order, its index in `primitive`. meshoptimizer does not
    /// report this, so triangles are matched by their vertex indices, on first use.
    pub fn file_order(&self, primitive: &Primitive) -> &[u32] {
        self.file_order.get_or_init(|| {
            if primitive.topology != Topology::Triangles {
                return batches::file_order(primitive);
            }
            // Triangles with the same vertex indices form a linked list, lowest index first.
            let mut heads = HashMap::with_capacity(primitive.triangles.len());
            let mut next = vec![0; primitive.triangles.len()];
            for (index, corners) in primitive.triangles.iter().enumerate().rev() {
                next[index] = heads.insert(*corners, index as u32).unwrap_or(index as u32);
            }
            let in_order = self.chunks.iter().flat_map(|chunk| {
                chunk
                    .triangles
                    .iter()
                    .map(|corners| corners.map(|corner| chunk.vertices[corner as usize]))
            });
            in_order
                .map(|corners| {
                    let head =
                        heads.get_mut(&corners).expect("clustering keeps every triangle as it was");
                    std::mem::replace(head, next[*head as usize])
                })
                .collect()
        })
    }
}

/// Whether any vertex has a valence so high that meshoptimizer, quadratic in it, would be slow.
fn has_large_fan(primitive: &Primitive) -> bool {
    const MAX_VALENCE: u32 = 1000;
    let mut valences = vec![0; primitive.positions.len()];
    primitive.triangles.as_flattened().iter().any(|&vertex| {
        valences[vertex as usize] += 1;
        valences[vertex as usize] > MAX_VALENCE
    })
}

fn bounding_sphere(chunks: &[Chunk]) -> Vec4 {
    enclosing_sphere(chunks.iter().flat_map(|chunk| &chunk.clusters).map(|cluster| cluster.sphere))
}

/// A sphere that encloses all of `spheres`. It need not be minimal.
pub(super) fn enclosing_sphere(spheres: impl Iterator<Item = Vec4> + Clone) -> Vec4 {
    let spheres = || spheres.clone();
    let (low, high) = min_max(spheres().flat_map(|s| [s.truncate() - s.w, s.truncate() + s.w]));
    let centre = low.midpoint(high);
    centre.extend(spheres().map(|s| s.truncate().distance(centre) + s.w).fold(0.0, f32::max))
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use crate::shared::CHUNK_BITS;
    use crate::{Geometry, LodHierarchy};

    /// A wavy sheet that spans several chunks, with a duplicate and a degenerate triangle.
    fn sheet() -> Primitive {
        let side = 280_u32;
        let point =
            |i: u32| Vec3::new((i % side) as f32, (i / side) as f32, (i as f32 * 0.1).sin());
        let quads = (0..side * (side - 1)).filter(|i| i % side != side - 1);
        let mut triangles: Vec<_> =
            quads.flat_map(|i| [[i, i + 1, i + side], [i + side + 1, i + side, i + 1]]).collect();
        triangles.extend([triangles[7], [5, 5, 900]]);
        Primitive {
            triangles,
            positions: (0..side * side).map(point).collect(),
            ..Default::default()
        }
    }

    #[test]
    fn every_triangle_appears_once_with_its_corners_in_order() {
        let primitive = sheet();
        let clustered = Clustered::new(&primitive);
        assert_eq!(clustered.chunks.len(), 3);
        let order = clustered.file_order(&primitive);
        for (triangle, &file_triangle_index) in order.iter().enumerate() {
            let chunk = &clustered.chunks[triangle >> CHUNK_BITS];
            let corners = chunk.triangles[triangle % CHUNK_TRIANGLES as usize];
            assert_eq!(
                corners.map(|c| chunk.vertices[c as usize]),
                primitive.triangles[file_triangle_index as usize]
            );
        }
        let mut sorted = order.to_vec();
        sorted.sort();
        assert!(sorted.into_iter().eq(0..primitive.triangles.len() as u32));
    }

    #[test]
    fn a_cluster_owns_its_vertices_and_its_sphere_holds_them() {
        let primitive = sheet();
        let clustered = Clustered::new(&primitive);
        for (index, cluster) in clustered.clusters().enumerate() {
            let chunk = &clustered.chunks[(cluster.first_triangle >> CHUNK_BITS) as usize];
            for triangle in cluster.first_triangle..cluster.first_triangle + cluster.triangle_count
            {
                assert_eq!(
                    Geometry { exact: &clustered, levels: LodHierarchy::NONE }.cluster_of(triangle),
                    index
                );
                for corner in chunk.triangles[(triangle % CHUNK_TRIANGLES) as usize] {
                    assert!(
                        (cluster.first_vertex..cluster.first_vertex + cluster.vertex_count)
                            .contains(&corner)
                    );
                    let position = primitive.positions[chunk.vertices[corner as usize] as usize];
                    for sphere in [cluster.sphere, clustered.sphere] {
                        assert!(position.distance(sphere.truncate()) <= sphere.w * (1.0 + 1e-6));
                    }
                }
            }
        }
    }
}
