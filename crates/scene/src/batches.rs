//! The clusters of points, lines and splats: batches of consecutive ones, each with vertices of its own.

use glam::Vec3;
use rayon::prelude::*;

use super::chunk::min_max;
use super::{Chunk, Primitive, Topology};
use crate::shared::{CHUNK_BITS, CHUNK_TRIANGLES, CLUSTER_VERTICES, Cluster};

/// A cloud of fewer points than this samples no surface, and has no spacing.
pub const MIN_CLOUD_POINTS: usize = 256;
/// The neighbour, by distance, that a point's spacing is measured to. A nearer one would lie on the same scan line.
const SPACING_RANK: usize = 8;
/// Squares as wide as this many distances to that neighbour cover 98 % of a surface that is sampled at random.
const SPACING_FACTOR: f32 = 1.3;
/// A batch's spacing is at most this many times the median, so that stray points do not become large.
const MAX_RELATIVE_SPACING: f32 = 3.0;

pub fn chunks(primitive: &Primitive) -> Vec<Chunk> {
    let (is_lines, size) = (primitive.topology == Topology::Lines, CHUNK_TRIANGLES as usize);
    let count = if is_lines { primitive.triangles.len() } else { primitive.positions.len() };
    let chunk = |index: usize| {
        let elements = index * size..count.min((index + 1) * size);
        let (vertices, width): (Vec<u32>, _) = match is_lines {
            true => (
                primitive.triangles[elements.clone()]
                    .iter()
                    .flat_map(|&[a, b, _]| [a, b])
                    .collect(),
                2,
            ),
            false => ((elements.start as u32..elements.end as u32).collect(), 1),
        };
        let corners =
            |element: u32| [0, width - 1, width - 1].map(|corner| element * width + corner);
        let batches = (0..)
            .step_by(CLUSTER_VERTICES as usize)
            .zip(vertices.chunks(CLUSTER_VERTICES as usize));
        let clusters = batches.map(|(first_vertex, vertices)| Cluster {
            first_triangle: ((index as u32) << CHUNK_BITS) + first_vertex / width,
            triangle_count: vertices.len() as u32 / width,
            first_vertex,
            vertex_count: vertices.len() as u32,
            ..Default::default()
        });
        Chunk {
            triangles: (0..elements.len() as u32).map(corners).collect(),
            clusters: clusters.collect(),
            vertices,
        }
    };
    let mut chunks: Vec<_> = (0..count.div_ceil(size)).into_par_iter().map(chunk).collect();
    fit(&mut chunks, primitive);
    chunks
}

/// Sets each batch's bounding sphere, and for points their spacing, which takes the place of the cone's cutoff.
pub fn fit(chunks: &mut [Chunk], Primitive { positions, topology, .. }: &Primitive) {
    let has_spacing = *topology == Topology::Points && positions.len() >= MIN_CLOUD_POINTS;
    chunks.par_iter_mut().for_each(|Chunk { vertices, clusters, .. }| {
        for cluster in clusters {
            let own = &vertices[cluster.first_vertex as usize..][..cluster.vertex_count as usize];
            let points = own.iter().map(|&vertex| positions[vertex as usize]);
            let (low, high) = min_max(points.clone());
            let centre = low.midpoint(high);
            cluster.sphere =
                centre.extend(points.map(|point| point.distance(centre)).fold(0.0, f32::max));
            if has_spacing {
                // A short last batch borrows its neighbours from the one before.
                let end = own[own.len() - 1] as usize + 1;
                cluster.cone_cutoff =
                    point_spacing(&positions[end.saturating_sub(CLUSTER_VERTICES as usize)..end]);
            }
        }
    });
    if has_spacing {
        limit_spacings(chunks);
    }
}

/// Keeps each batch's spacing above zero, and within [`MAX_RELATIVE_SPACING`] times the median.
fn limit_spacings(chunks: &mut [Chunk]) {
    let mut spacings = Vec::from_iter(
        chunks.iter().flat_map(|chunk| &chunk.clusters).map(|cluster| cluster.cone_cutoff),
    );
    let middle = spacings.len() / 2;
    let limit = MAX_RELATIVE_SPACING * *spacings.select_nth_unstable_by(middle, f32::total_cmp).1;
    for cluster in chunks.iter_mut().flat_map(|chunk| &mut chunk.clusters) {
        cluster.cone_cutoff = cluster.cone_cutoff.min(limit).max(f32::MIN_POSITIVE);
    }
}

/// The side of the squares with which a batch of neighbouring points covers its surface. It is measured at a few of
/// them, and the median counts.
pub fn point_spacing(points: &[Vec3]) -> f32 {
    const PROBES: usize = 7;
    // Copies of one point are consecutive, and are no neighbours.
    let points = Vec::from_iter(points.chunk_by(Vec3::eq).map(|copies| copies[0]));
    let mut distances = Vec::with_capacity(points.len());
    let mut probes: [f32; PROBES] = std::array::from_fn(|probe| {
        let from = points[(2 * probe + 1) * points.len() / (2 * PROBES)];
        distances.clear();
        // The bits of a float that is not negative sort as it does.
        distances.extend(points.iter().map(|point| point.distance_squared(from).to_bits()));
        f32::from_bits(*distances.select_nth_unstable(SPACING_RANK.min(points.len() - 1)).1)
    });
    probes.sort_unstable_by(f32::total_cmp);
    SPACING_FACTOR * probes[PROBES / 2].sqrt()
}

/// Returns the index in the file of each point, line or splat, in clustered order.
pub fn file_order(Primitive { triangles, positions, topology, .. }: &Primitive) -> Vec<u32> {
    if *topology == Topology::Lines {
        return (0..triangles.len() as u32).collect();
    }
    let mut order = vec![0; positions.len()];
    for (index, [vertex, ..]) in triangles.iter().enumerate().rev() {
        order[*vertex as usize] = index as u32;
    }
    order
}
