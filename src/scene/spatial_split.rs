//! Clusters for dense meshes, by halving space until a part fills one.
//!
//! meshoptimizer grows each cluster along the surface, which suits modelled shapes, but would be
//! most of the time from a scan's file to its picture. A scan is flat at this scale, and its halves
//! are as good.

use glam::Vec3;
use rayon::prelude::*;

use super::cluster::{adapt, bound, extent};
use super::{Chunk, Primitive};
use crate::shared::{CHUNK_BITS, CHUNK_TRIANGLES, CLUSTER_TRIANGLES, CLUSTER_VERTICES, Cluster};

/// Halving goes on within a cluster, so that the triangles of one vector are neighbours too.
const MIN_RUN: usize = 32;

/// A triangle, after the sum of its corners.
type Placed = (Vec3, [u32; 3]);

pub fn chunks(Primitive { triangles, positions, .. }: &Primitive) -> Vec<Chunk> {
    let place =
        |&corners: &[u32; 3]| (corners.iter().map(|&it| positions[it as usize]).sum(), corners);
    let mut placed: Vec<Placed> = triangles.par_iter().map(place).collect();
    halve(&mut placed);
    let runs = placed.par_chunks(CHUNK_TRIANGLES as usize).enumerate();
    runs.map(|(index, run)| chunk_of(run, positions, (index as u32) << CHUNK_BITS)).collect()
}

/// Orders triangles so that each run that a chunk or a cluster takes is compact.
fn halve(placed: &mut [Placed]) {
    let units = [CHUNK_TRIANGLES as usize, CLUSTER_TRIANGLES as usize, MIN_RUN];
    let Some(unit) = units.into_iter().find(|&unit| placed.len() > unit) else { return };
    let (low, high) = extent(placed.iter().step_by(1 + placed.len() / 61).map(|it| it.0));
    let (axis, middle) = ((high - low).max_position(), placed.len().div_ceil(unit) / 2 * unit);
    placed.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let (near, far) = placed.split_at_mut(middle);
    if middle > 4096 {
        rayon::join(|| halve(near), || halve(far));
    } else {
        [near, far].into_iter().for_each(halve);
    }
}

fn chunk_of(placed: &[Placed], positions: &[Vec3], first_triangle: u32) -> Chunk {
    let mut chunk = Chunk { triangles: Vec::with_capacity(placed.len()), ..Default::default() };
    // For each vertex, one more than its latest place in the chunk. Most pages stay untouched.
    let mut places = vec![0_u32; positions.len()];
    for mut run in placed.chunks(CLUSTER_TRIANGLES as usize) {
        // Triangles that share few vertices take more than one cluster.
        while !run.is_empty() {
            let (first_vertex, start) = (chunk.vertices.len() as u32, chunk.triangles.len());
            for (_, corners) in run {
                if chunk.vertices.len() as u32 - first_vertex + 3 > CLUSTER_VERTICES {
                    break;
                }
                chunk.triangles.push(corners.map(|vertex| {
                    if places[vertex as usize] <= first_vertex {
                        chunk.vertices.push(vertex);
                        places[vertex as usize] = chunk.vertices.len() as u32;
                    }
                    places[vertex as usize] - 1
                }));
            }
            let own = run.split_off(..chunk.triangles.len() - start).unwrap_or_default();
            let mut cluster = Cluster {
                first_triangle: first_triangle + start as u32,
                triangle_count: own.len() as u32,
                first_vertex,
                vertex_count: chunk.vertices.len() as u32 - first_vertex,
                ..Default::default()
            };
            let corners: Vec<_> = own.iter().map(|it| it.1).collect();
            let bounds = meshopt::compute_cluster_bounds(corners.as_flattened(), &adapt(positions));
            let points = chunk.vertices[first_vertex as usize..].iter();
            bound(&mut cluster, &bounds, points.map(|&it| positions[it as usize]));
            chunk.clusters.push(cluster);
        }
    }
    chunk
}
