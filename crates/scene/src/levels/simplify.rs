//! One round of LOD building: clusters are grouped, and each group is simplified independently.

use glam::Vec3;
use meshopt::{SimplifyOptions, SimplifyVertex};
use rayon::prelude::*;

use crate::chunk::vertex_adapter;
use crate::shared::{BATCH_CLUSTERS, Member, NONE};
use crate::{Chunk, Primitive};

/// The fewest triangles that a group is simplified to: enough for a closed shape that covers a few
/// pixels.
pub const MIN_TRIANGLES: usize = 8;
/// The target number of clusters in a group. meshoptimizer's groups are up to a third larger.
const GROUP_CLUSTERS: usize = 16;
/// A simplification that keeps more than this fraction of a group's triangles is discarded.
const MAX_GROUP_RATIO: f32 = 0.85;
/// The simplification error, in edge lengths, of a change of 1 in a normal. `COLOR_WEIGHT` is the
/// same for a vertex colour.
const NORMAL_WEIGHT: f32 = 0.1;
const COLOR_WEIGHT: f32 = 0.5;

/// A primitive with its vertices welded by position.
pub struct WeldedMesh<'a> {
    primitive: &'a Primitive,
    /// For each vertex, its welded vertex: the first with the same position.
    remap: Vec<u32>,
    /// Whether each welded vertex is on an open border. Another primitive may meet it there.
    is_on_border: Vec<bool>,
    /// Whether each welded vertex is on a UV seam.
    is_on_seam: Vec<bool>,
}

pub struct Simplified {
    pub chunk: Chunk,
    /// The simplification error, as a distance in object space.
    pub error: f32,
}

impl<'a> WeldedMesh<'a> {
    pub fn new(primitive: &'a Primitive) -> Self {
        let remap = meshopt::generate_position_remap(&vertex_adapter(&primitive.positions));
        let mut is_on_seam = vec![false; remap.len()];
        for uvs in &primitive.uvs {
            for (uv, &welded) in uvs.iter().zip(&remap) {
                is_on_seam[welded as usize] |= *uv != uvs[welded as usize];
            }
        }

        // An edge is on the border unless it has equally many half-edges in each direction.
        let edges = primitive.triangles.par_iter().flat_map_iter(|corners| {
            let [a, b, c] = corners.map(|corner| remap[corner as usize]);
            [(a, b), (b, c), (c, a)]
                .map(|(from, to)| ([from.min(to), from.max(to)], from.cmp(&to) as i32))
        });
        let mut edges: Vec<_> = edges.collect();
        edges.par_sort_unstable_by_key(|&([a, b], _)| u64::from(a) << 32 | u64::from(b));
        let mut is_on_border = vec![false; remap.len()];
        for uses in edges.chunk_by(|a, b| a.0 == b.0) {
            if uses.iter().map(|(_, direction)| direction).sum::<i32>() != 0 {
                uses[0].0.iter().for_each(|&end| is_on_border[end as usize] = true);
            }
        }
        Self { primitive, remap, is_on_border, is_on_seam }
    }

    fn corners_of(&self, cluster: &PendingCluster) -> impl Iterator<Item = u32> {
        cluster.triangles.as_flattened().iter().map(|&vertex| self.remap[vertex as usize])
    }

    /// Partitions clusters into groups of neighbours, of at most `BATCH_CLUSTERS` each.
    pub fn group(&self, clusters: Vec<PendingCluster>) -> Vec<Vec<PendingCluster>> {
        if clusters.len() <= GROUP_CLUSTERS {
            return vec![clusters];
        }
        let corners: Vec<_> =
            clusters.iter().flat_map(|cluster| self.corners_of(cluster)).collect();
        let counts: Vec<_> =
            clusters.iter().map(|cluster| cluster.triangles.len() as u32 * 3).collect();
        let (mut group_indices, points) =
            (vec![0; clusters.len()], vertex_adapter(&self.primitive.positions));
        let count = meshopt::partition_clusters_with_positions(
            &mut group_indices,
            &corners,
            &counts,
            &points,
            GROUP_CLUSTERS,
        );
        let mut groups: Vec<_> = (0..count).map(|_| Vec::new()).collect();
        clusters
            .into_iter()
            .zip(group_indices)
            .for_each(|(cluster, group)| groups[group as usize].push(cluster));
        assert!(groups.iter().all(|group| group.len() <= BATCH_CLUSTERS as usize));
        groups
    }

    /// Whether each welded vertex is locked, because it is on the border or shared by two groups.
    pub fn locked_vertices(&self, groups: &[Vec<PendingCluster>]) -> Vec<bool> {
        let (mut locked, mut owners) = (self.is_on_border.clone(), vec![NONE; self.remap.len()]);
        for (group, clusters) in (0..).zip(groups) {
            for vertex in clusters.iter().flat_map(|cluster| self.corners_of(cluster)) {
                let owner = std::mem::replace(&mut owners[vertex as usize], group);
                locked[vertex as usize] |= owner != NONE && owner != group;
            }
        }
        locked
    }

    /// Simplifies a group to half its triangles and clusters them; `None` if it barely shrinks.
    pub fn simplify(&self, group: &[PendingCluster], locked: &[bool]) -> Option<Simplified> {
        let corners = || group.iter().flat_map(|cluster| cluster.triangles.as_flattened());
        let mut vertices: Vec<u32> = corners().copied().collect();
        vertices.sort_unstable();
        vertices.dedup();
        let local = |vertex: &u32| vertices.partition_point(|other| other < vertex) as u32;
        let indices: Vec<_> = corners().map(local).collect();
        let target_triangles = indices.len() / 6;
        if target_triangles < MIN_TRIANGLES {
            return None;
        }

        let points: Vec<Vec3> =
            vertices.iter().map(|&vertex| self.primitive.positions[vertex as usize]).collect();
        let flags = vertices.iter().map(|&vertex| {
            let welded = self.remap[vertex as usize] as usize;
            let mut flags = SimplifyVertex::None;
            flags.set(SimplifyVertex::Lock, locked[welded]);
            flags.set(SimplifyVertex::Protect, self.is_on_seam[welded]);
            flags
        });
        let ((attributes, weights), mut error) = (self.attributes(&vertices, &indices), 0.0);
        // `Permissive` lets a hard edge collapse once the error in its normals is too small to see.
        let options = SimplifyOptions::ErrorAbsolute
            | SimplifyOptions::ErrorClamped
            | SimplifyOptions::Permissive;
        let kept = meshopt::simplify_with_attributes_and_locks(
            &indices,
            &vertex_adapter(&points),
            &attributes,
            &weights,
            size_of_val(&weights[..]),
            &flags.collect::<Vec<_>>(),
            target_triangles * 3,
            f32::MAX,
            options,
            Some(&mut error),
        );
        if kept.is_empty()
            || kept.len() as f32 > MAX_GROUP_RATIO * indices.len() as f32
            || !error.is_finite()
        {
            return None;
        }
        let mut chunk = Chunk::new(kept.as_chunks().0, &points);
        chunk.vertices.iter_mut().for_each(|vertex| *vertex = vertices[*vertex as usize]);
        Some(Simplified { chunk, error })
    }

    /// Returns the interleaved normals, colours and UVs of `vertices`, and each component's weight
    /// in the simplification error.
    fn attributes(&self, vertices: &[u32], indices: &[u32]) -> (Vec<f32>, Vec<f32>) {
        let Primitive { normals, uvs, colors, .. } = self.primitive;
        let mut arrays: Vec<(&[f32], usize, f32)> = vec![
            (bytemuck::cast_slice(normals), 3, NORMAL_WEIGHT),
            (bytemuck::cast_slice(colors), 4, COLOR_WEIGHT),
        ];
        for uvs in uvs.iter().filter(|uvs| !uvs.is_empty()) {
            // Weight UVs so that sliding the texture costs as much as moving the surface.
            let uv = |index: u32| uvs[vertices[index as usize] as usize];
            let edges = indices.chunks(3).map(|triangle| uv(triangle[0]).distance(uv(triangle[1])));
            let weight = edges.len() as f32 / edges.sum::<f32>();
            arrays.push((bytemuck::cast_slice(uvs), 2, if weight < 1e6 { weight } else { 0.0 }));
        }
        arrays.retain(|(values, ..)| !values.is_empty());
        let attributes_of = |&vertex: &u32| {
            arrays
                .iter()
                .flat_map(move |(values, count, _)| &values[vertex as usize * count..][..*count])
        };
        let weights =
            arrays.iter().flat_map(|&(_, count, weight)| std::iter::repeat_n(weight, count));
        (vertices.iter().flat_map(attributes_of).copied().collect(), weights.collect())
    }
}

/// A cluster that has not yet been assigned to an LOD group.
pub struct PendingCluster {
    pub member: Member,
    pub level: u8,
    /// The triangles, as indices of the primitive's vertices.
    pub triangles: Vec<[u32; 3]>,
}
