//! One round of building levels: clusters are grouped, and each group is simplified on its own.

use glam::Vec3;
use meshopt::{SimplifyOptions, SimplifyVertex};
use rayon::prelude::*;

use super::Patch;
use crate::scene::cluster::adapt;
use crate::scene::{Chunk, Primitive};
use crate::shared::{BATCH_CLUSTERS, NONE};

/// Enough for a closed shape that covers a few pixels.
pub const MIN_TRIANGLES: usize = 8;
/// meshoptimizer's groups come out up to a third larger.
const GROUP_CLUSTERS: usize = 16;
/// A group that keeps more than this share of its triangles is not worth a level.
const STUCK: f32 = 0.85;
/// What a change of 1 in a normal, or in a colour, counts for, in lengths of an edge.
const NORMAL_WEIGHT: f32 = 0.1;
const COLOR_WEIGHT: f32 = 0.5;

/// A primitive, with its vertices joined by position.
pub struct Welded<'a> {
    primitive: &'a Primitive,
    /// For each vertex, the first at its position.
    firsts: Vec<u32>,
    /// By first vertex. Another primitive may meet this one there, so those stay where they are.
    is_on_border: Vec<bool>,
    /// By first vertex: whether texture coordinates jump there.
    is_on_seam: Vec<bool>,
}

pub struct Simplified {
    pub chunk: Chunk,
    /// How far it is from the group, in object space.
    pub error: f32,
}

impl<'a> Welded<'a> {
    pub fn new(primitive: &'a Primitive) -> Self {
        let firsts = meshopt::generate_position_remap(&adapt(&primitive.positions));
        let mut is_on_seam = vec![false; firsts.len()];
        for uvs in &primitive.uvs {
            for (uv, &first) in uvs.iter().zip(&firsts) {
                is_on_seam[first as usize] |= *uv != uvs[first as usize];
            }
        }

        // An edge is open unless as many triangles run along it one way as the other.
        let edges = primitive.triangles.par_iter().flat_map_iter(|corners| {
            let [a, b, c] = corners.map(|corner| firsts[corner as usize]);
            [(a, b), (b, c), (c, a)]
                .map(|(from, to)| ([from.min(to), from.max(to)], from.cmp(&to) as i32))
        });
        let mut edges: Vec<_> = edges.collect();
        edges.par_sort_unstable_by_key(|&([a, b], _)| u64::from(a) << 32 | u64::from(b));
        let mut is_on_border = vec![false; firsts.len()];
        for uses in edges.chunk_by(|a, b| a.0 == b.0) {
            if uses.iter().map(|(_, way)| way).sum::<i32>() != 0 {
                uses[0].0.iter().for_each(|&end| is_on_border[end as usize] = true);
            }
        }
        Self { primitive, firsts, is_on_border, is_on_seam }
    }

    fn corners_of(&self, patch: &Patch) -> impl Iterator<Item = u32> {
        patch.triangles.as_flattened().iter().map(|&vertex| self.firsts[vertex as usize])
    }

    /// Neighbours go together. No group has more clusters than a batch.
    pub fn group(&self, patches: Vec<Patch>) -> Vec<Vec<Patch>> {
        if patches.len() <= GROUP_CLUSTERS {
            return vec![patches];
        }
        let corners: Vec<_> = patches.iter().flat_map(|patch| self.corners_of(patch)).collect();
        let counts: Vec<_> = patches.iter().map(|patch| patch.triangles.len() as u32 * 3).collect();
        let (mut places, points) = (vec![0; patches.len()], adapt(&self.primitive.positions));
        let count = meshopt::partition_clusters_with_positions(
            &mut places,
            &corners,
            &counts,
            &points,
            GROUP_CLUSTERS,
        );
        let mut groups: Vec<_> = (0..count).map(|_| Vec::new()).collect();
        patches
            .into_iter()
            .zip(places)
            .for_each(|(patch, place)| groups[place as usize].push(patch));
        assert!(groups.iter().all(|group| group.len() <= BATCH_CLUSTERS as usize));
        groups
    }

    /// By first vertex: whether it must stay, as it is on the border or in two groups.
    pub fn locks(&self, groups: &[Vec<Patch>]) -> Vec<bool> {
        let (mut locked, mut owners) = (self.is_on_border.clone(), vec![NONE; self.firsts.len()]);
        for (group, patches) in (0..).zip(groups) {
            for vertex in patches.iter().flat_map(|patch| self.corners_of(patch)) {
                let owner = std::mem::replace(&mut owners[vertex as usize], group);
                locked[vertex as usize] |= owner != NONE && owner != group;
            }
        }
        locked
    }

    /// Half the triangles, cut into clusters; `None` if the group has too little to give.
    pub fn simplify(&self, group: &[Patch], locked: &[bool]) -> Option<Simplified> {
        let corners = || group.iter().flat_map(|patch| patch.triangles.as_flattened());
        let mut vertices: Vec<u32> = corners().copied().collect();
        vertices.sort_unstable();
        vertices.dedup();
        let local = |vertex: &u32| vertices.partition_point(|it| it < vertex) as u32;
        let indices: Vec<_> = corners().map(local).collect();
        let wanted = indices.len() / 6;
        if wanted < MIN_TRIANGLES {
            return None;
        }

        let points: Vec<Vec3> =
            vertices.iter().map(|&it| self.primitive.positions[it as usize]).collect();
        let flags = vertices.iter().map(|&vertex| {
            let first = self.firsts[vertex as usize] as usize;
            let mut flags = SimplifyVertex::None;
            flags.set(SimplifyVertex::Lock, locked[first]);
            flags.set(SimplifyVertex::Protect, self.is_on_seam[first]);
            flags
        });
        let ((attributes, weights), mut error) = (self.attributes(&vertices, &indices), 0.0);
        // Permissive: a crease may go once the error that its normals add is too small to see.
        let options = SimplifyOptions::ErrorAbsolute
            | SimplifyOptions::ErrorClamped
            | SimplifyOptions::Permissive;
        let kept = meshopt::simplify_with_attributes_and_locks(
            &indices,
            &adapt(&points),
            &attributes,
            &weights,
            size_of_val(&weights[..]),
            &flags.collect::<Vec<_>>(),
            wanted * 3,
            f32::MAX,
            options,
            Some(&mut error),
        );
        if kept.is_empty() || kept.len() as f32 > STUCK * indices.len() as f32 || !error.is_finite()
        {
            return None;
        }
        let mut chunk = Chunk::new(kept.as_chunks().0, &points);
        chunk.vertices.iter_mut().for_each(|vertex| *vertex = vertices[*vertex as usize]);
        Some(Simplified { chunk, error })
    }

    /// All that shading interpolates, vertex by vertex, and the weight of each number.
    fn attributes(&self, vertices: &[u32], indices: &[u32]) -> (Vec<f32>, Vec<f32>) {
        let Primitive { normals, uvs, colors, .. } = self.primitive;
        let mut arrays: Vec<(&[f32], usize, f32)> = vec![
            (bytemuck::cast_slice(normals), 3, NORMAL_WEIGHT),
            (bytemuck::cast_slice(colors), 4, COLOR_WEIGHT),
        ];
        for uvs in uvs.iter().filter(|uvs| !uvs.is_empty()) {
            // So that a texture that slides counts as much as a surface that moves.
            let uv = |index: u32| uvs[vertices[index as usize] as usize];
            let edges = indices.chunks(3).map(|it| uv(it[0]).distance(uv(it[1])));
            let weight = edges.len() as f32 / edges.sum::<f32>();
            arrays.push((bytemuck::cast_slice(uvs), 2, if weight < 1e6 { weight } else { 0.0 }));
        }
        arrays.retain(|(values, ..)| !values.is_empty());
        let of = |&vertex: &u32| {
            arrays
                .iter()
                .flat_map(move |(values, count, _)| &values[vertex as usize * count..][..*count])
        };
        let weights =
            arrays.iter().flat_map(|&(_, count, weight)| std::iter::repeat_n(weight, count));
        (vertices.iter().flat_map(of).copied().collect(), weights.collect())
    }
}
