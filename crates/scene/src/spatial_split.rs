//! Builds clusters for dense meshes by recursive median splits along the longest axis.
//!
//! meshoptimizer grows each cluster along the surface, which suits modelled shapes, but would
//! dominate the load time of a scan. A scan is flat at this scale, so median splits are as good.

use glam::Vec3;
use rayon::prelude::*;

use super::chunk::{min_max, set_bounds, vertex_adapter};
use super::{Chunk, Primitive};
use crate::shared::{CHUNK_BITS, CHUNK_TRIANGLES, CLUSTER_TRIANGLES, CLUSTER_VERTICES, Cluster};

/// The number of triangles at which median splitting stops. It is less than a cluster's, so that
/// the triangles of one SIMD vector are neighbours too.
const MIN_RUN: usize = 32;

/// Three times a triangle's centroid, in [`ordered`] bits, and its vertex indices.
type KeyedTriangle = ([i32; 3], [u32; 3]);

pub fn chunks(Primitive { triangles, positions, .. }: &Primitive) -> Vec<Chunk> {
    let with_key = |&corners: &[u32; 3]| {
        let sum: Vec3 = corners.iter().map(|&vertex| positions[vertex as usize]).sum();
        (sum.to_array().map(|part| ordered(part.to_bits() as i32)), corners)
    };
    let mut keyed: Vec<KeyedTriangle> = triangles.par_iter().map(with_key).collect();
    median_split(&mut keyed);
    let runs = keyed.par_chunks(CHUNK_TRIANGLES as usize).enumerate();
    runs.map(|(index, run)| build_chunk(run, positions, (index as u32) << CHUNK_BITS)).collect()
}

/// Orders triangles so that the range of each chunk and each cluster is spatially compact.
fn median_split(keyed: &mut [KeyedTriangle]) {
    let units = [CHUNK_TRIANGLES as usize, CLUSTER_TRIANGLES as usize, MIN_RUN];
    let Some(unit) = units.into_iter().find(|&unit| keyed.len() > unit) else { return };
    let (low, high) = min_max(
        keyed
            .iter()
            .step_by(1 + keyed.len() / 61)
            .map(|triangle| triangle.0.map(|bits| f32::from_bits(ordered(bits) as u32)).into()),
    );
    let (axis, middle) = ((high - low).max_position(), keyed.len().div_ceil(unit) / 2 * unit);
    match axis {
        0 => partition::<0>(keyed, middle),
        1 => partition::<1>(keyed, middle),
        _ => partition::<2>(keyed, middle),
    }
    let (left, right) = keyed.split_at_mut(middle);
    if middle > 4096 {
        rayon::join(|| median_split(left), || median_split(right));
    } else {
        [left, right].into_iter().for_each(median_split);
    }
}

fn partition<const AXIS: usize>(keyed: &mut [KeyedTriangle], middle: usize) {
    keyed.select_nth_unstable_by_key(middle, |triangle| triangle.0[AXIS]);
}

/// Maps a float's bits to an integer in the order of `f32::total_cmp`, and back.
fn ordered(bits: i32) -> i32 {
    bits ^ ((bits >> 31) as u32 >> 1) as i32
}

fn build_chunk(keyed: &[KeyedTriangle], positions: &[Vec3], first_triangle: u32) -> Chunk {
    let mut chunk = Chunk { triangles: Vec::with_capacity(keyed.len()), ..Default::default() };
    // For each vertex, one more than its latest index in the chunk. Most pages stay untouched.
    let mut remap = vec![0_u32; positions.len()];
    for mut run in keyed.chunks(CLUSTER_TRIANGLES as usize) {
        // Triangles that share few vertices take more than one cluster.
        while !run.is_empty() {
            let (first_vertex, start) = (chunk.vertices.len() as u32, chunk.triangles.len());
            for (_, corners) in run {
                if chunk.vertices.len() as u32 - first_vertex + 3 > CLUSTER_VERTICES {
                    break;
                }
                chunk.triangles.push(corners.map(|vertex| {
                    if remap[vertex as usize] <= first_vertex {
                        chunk.vertices.push(vertex);
                        remap[vertex as usize] = chunk.vertices.len() as u32;
                    }
                    remap[vertex as usize] - 1
                }));
            }
            let taken = run.split_off(..chunk.triangles.len() - start).unwrap_or_default();
            let mut cluster = Cluster {
                first_triangle: first_triangle + start as u32,
                triangle_count: taken.len() as u32,
                first_vertex,
                vertex_count: chunk.vertices.len() as u32 - first_vertex,
                ..Default::default()
            };
            let corners: Vec<_> = taken.iter().map(|triangle| triangle.1).collect();
            let bounds =
                meshopt::compute_cluster_bounds(corners.as_flattened(), &vertex_adapter(positions));
            let points = chunk.vertices[first_vertex as usize..].iter();
            set_bounds(&mut cluster, &bounds, points.map(|&vertex| positions[vertex as usize]));
            chunk.clusters.push(cluster);
        }
    }
    chunk
}
