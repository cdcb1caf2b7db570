//! Builds and cuts the cluster LOD hierarchy that `shaders/lib/levels.glsl` describes.
//!
//! The full-detail (*exact*) clusters are its leaves, and simplified clusters follow them in the
//! clustered order. So building LODs leaves the exact geometry unchanged. Each round simplifies its
//! groups in parallel.

mod simplify;
#[cfg(test)]
mod tests;

use glam::{Vec3, Vec4};
use rayon::prelude::*;
use simplify::{PendingCluster, Simplified, WeldedMesh};

use super::{Chunk, Clustered, Primitive, Topology};
use crate::shared::{
    BATCH_CLUSTERS, CHUNK_BITS, CHUNK_TRIANGLES, Cluster, Group, Member, Tolerance,
};

/// The factor by which LOD errors and bounding spheres are padded, so that they stay monotonic up
/// the hierarchy despite rounding.
const MARGIN: f32 = 1.001;
/// LOD building stops after a round of simplification keeps more than this fraction of triangles.
const MAX_ROUND_RATIO: f64 = 0.95;

/// A primitive's simplified clusters and their groups. Empty if it cannot be simplified.
#[derive(Debug, Default)]
pub struct LodHierarchy {
    pub chunks: Vec<Chunk>,
    pub groups: Vec<Group>,
    pub members: Vec<Member>,
    /// The radius, about the primitive's centre, that encloses the spheres of all the groups.
    pub radius: f32,
    /// For each cluster of `chunks`, its LOD level: how many times it has been simplified.
    cluster_levels: Vec<u8>,
}

/// A primitive's chunks of clusters: the full-detail (`exact`) ones, and then any of the LODs.
#[derive(Clone, Copy)]
pub struct Geometry<'a> {
    pub exact: &'a Clustered,
    pub levels: &'a LodHierarchy,
}

impl<'a> Geometry<'a> {
    pub fn chunks(self) -> impl Iterator<Item = &'a Chunk> {
        self.exact.chunks.iter().chain(&self.levels.chunks)
    }

    pub fn clusters(self) -> impl Iterator<Item = &'a Cluster> {
        self.chunks().flat_map(|chunk| &chunk.clusters)
    }

    #[inline]
    pub fn chunk_of(self, triangle: u32) -> &'a Chunk {
        let (index, exact) = ((triangle >> CHUNK_BITS) as usize, &self.exact.chunks);
        exact.get(index).unwrap_or_else(|| &self.levels.chunks[index - exact.len()])
    }

    /// A triangle's indices into the primitive's vertices, in the file's corner order.
    #[inline(always)]
    pub fn corners(self, triangle: u32) -> [u32; 3] {
        let chunk = self.chunk_of(triangle);
        let corners = chunk.triangles[(triangle % CHUNK_TRIANGLES) as usize];
        corners.map(|corner| chunk.vertices[corner as usize])
    }

    /// The index of the cluster that holds a triangle of the clustered order.
    pub fn cluster_of(self, triangle: u32) -> usize {
        let before = self.chunks().take((triangle >> CHUNK_BITS) as usize);
        let within = self
            .chunk_of(triangle)
            .clusters
            .partition_point(|cluster| cluster.first_triangle <= triangle);
        before.map(|chunk| chunk.clusters.len()).sum::<usize>() + within - 1
    }

    /// The LOD level of a triangle's cluster; 0 for full detail.
    pub fn level_of(self, triangle: u32) -> u8 {
        let exact: usize = self.exact.chunks.iter().map(|chunk| chunk.clusters.len()).sum();
        self.cluster_of(triangle).checked_sub(exact).map_or(0, |at| self.levels.cluster_levels[at])
    }

    /// Maps a triangle's index in clustered order to its index in the model file. A simplified
    /// triangle gets an index past the file's last.
    pub fn file_triangle_index(self, primitive: &Primitive, triangle: u32) -> u32 {
        let index = self.exact.file_order(primitive).get(triangle as usize);
        match (index, &primitive.half) {
            (Some(&index), None) => index,
            (Some(&index), Some(half)) => half.file_triangles[index as usize],
            (None, _) => {
                triangle + (primitive.file_triangle_count() - primitive.triangles.len()) as u32
            }
        }
    }
}

impl LodHierarchy {
    pub const NONE: &'static Self = &Self {
        chunks: Vec::new(),
        groups: Vec::new(),
        members: Vec::new(),
        radius: 0.0,
        cluster_levels: Vec::new(),
    };

    pub fn new(primitive: &Primitive, exact: &Clustered) -> Self {
        // Deformation would invalidate the errors and the bounding spheres.
        if primitive.deformer.is_some()
            || primitive.count(Topology::Triangles) < 2 * simplify::MIN_TRIANGLES
        {
            return Self::default();
        }
        let welded = WeldedMesh::new(primitive);
        let clusters = exact
            .chunks
            .iter()
            .flat_map(|chunk| chunk.clusters.iter().map(move |cluster| (chunk, cluster)));
        let mut pending: Vec<_> = (clusters.zip(0..))
            .map(|((chunk, source), cluster)| PendingCluster {
                member: Member { sphere: source.sphere, cluster, ..Default::default() },
                level: 0,
                triangles: chunk.triangles_of(source).collect(),
            })
            .collect();

        let (mut levels, exact_count) = (Self::default(), pending.len());
        let triangle_count = |pending: &[PendingCluster]| {
            pending.iter().map(|cluster| cluster.triangles.len()).sum::<usize>()
        };
        loop {
            let before = triangle_count(&pending);
            let groups = welded.group(std::mem::take(&mut pending));
            let locked = welded.locked_vertices(&groups);
            let simplified: Vec<_> =
                groups.par_iter().map(|group| welded.simplify(group, &locked)).collect();
            for (group, simplified) in groups.into_iter().zip(simplified) {
                match simplified {
                    Some(simplified) => pending.extend(levels.add_simplified(
                        &group,
                        simplified,
                        exact,
                        exact_count,
                    )),
                    // A later round may group these with other neighbours, and succeed.
                    None => pending.extend(group),
                }
            }
            if triangle_count(&pending) as f64 > MAX_ROUND_RATIO * before as f64 {
                break;
            }
        }
        if levels.chunks.is_empty() {
            return Self::default();
        }
        for roots in pending.chunks(BATCH_CLUSTERS as usize) {
            levels.add_group(roots, f32::MAX);
        }
        levels.sorted(exact.sphere.truncate())
    }

    /// Adds a group of clusters and its simplification to the hierarchy, and returns the simplified
    /// clusters, to be grouped in the next round.
    fn add_simplified(
        &mut self,
        group: &[PendingCluster],
        Simplified { chunk, error }: Simplified,
        exact: &Clustered,
        exact_count: usize,
    ) -> Vec<PendingCluster> {
        // Errors are not summed: each level's dwarfs the last, and meshoptimizer's errs high.
        let inherited = group.iter().map(|cluster| cluster.member.error).fold(0.0, f32::max);
        let Group { sphere, error, .. } = self.add_group(group, error.max(inherited * MARGIN));
        let level =
            group.iter().map(|cluster| cluster.level.saturating_add(1)).max().unwrap_or_default();
        let first = (exact_count + self.cluster_levels.len()) as u32;
        let pending =
            (chunk.clusters.iter().zip(first..)).map(|(source, cluster)| PendingCluster {
                member: Member { sphere, error, cluster, ..Default::default() },
                level,
                triangles: chunk.triangles_of(source).collect(),
            });
        let pending: Vec<_> = pending.collect();
        self.cluster_levels.extend(pending.iter().map(|cluster| cluster.level));

        let max_existing = CHUNK_TRIANGLES as usize - chunk.triangles.len();
        if self.chunks.last().is_none_or(|last| last.triangles.len() > max_existing) {
            self.chunks.push(Chunk::default());
        }
        let last = self.chunks.len() - 1;
        self.chunks[last].append(chunk, ((exact.chunks.len() + last) as u32) << CHUNK_BITS);
        pending
    }

    fn add_group(&mut self, pending: &[PendingCluster], error: f32) -> Group {
        let members = || pending.iter().map(|cluster| cluster.member);
        let sphere = super::cluster::enclosing_sphere(members().map(|member| member.sphere));
        // Far from the origin, the centre's rounding error exceeds the margin of a small radius.
        let rounding = sphere.truncate().abs().max_element() * 8.0 * f32::EPSILON;
        let group = Group {
            sphere: sphere.with_w(sphere.w * MARGIN + rounding),
            error,
            min_error: members().map(|member| member.error).fold(f32::MAX, f32::min),
            first_member: self.members.len() as u32,
            member_count: pending.len() as u32,
        };
        self.members.extend(members());
        self.groups.push(group);
        group
    }

    /// Sorts the groups by descending error, makes `min_error` a prefix minimum and sets `radius`.
    fn sorted(mut self, centre: Vec3) -> Self {
        self.groups.sort_by(|a, b| b.error.total_cmp(&a.error));
        let mut min_error = f32::MAX;
        for group in &mut self.groups {
            min_error = min_error.min(group.min_error);
            group.min_error = min_error;
        }
        let reach = |sphere: Vec4| (sphere.truncate().distance(centre) + sphere.w) * MARGIN;
        Self {
            radius: self.groups.iter().map(|group| reach(group.sphere)).fold(0.0, f32::max),
            ..self
        }
    }

    /// The groups that may have a cluster in the LOD cut, as `shaders/cull/instances.comp` finds
    /// them. `centre` is that of the primitive's bounding sphere.
    #[inline]
    pub fn candidates(&self, centre: Vec3, tolerance: Tolerance) -> &[Group] {
        let [min_allowed, max_allowed] = [self.radius, -self.radius]
            .map(|radius| tolerance.allowed_error(centre.extend(radius)));
        // Most instances are far away, and end among the first few groups.
        let few =
            self.groups.get(..8).filter(|few| few[7].error <= min_allowed).unwrap_or(&self.groups);
        let groups = &few[..few.partition_point(|group| group.error > min_allowed)];
        &groups[groups.partition_point(|group| group.min_error > max_allowed)..]
    }

    /// The clusters of a group that are in the LOD cut.
    pub fn chosen(&self, group: &Group, tolerance: Tolerance) -> impl Iterator<Item = u32> {
        let count = if group.error > tolerance.allowed_error(group.sphere) {
            group.member_count
        } else {
            0
        };
        let members = self.members[group.first_member as usize..][..count as usize].iter();
        members
            .filter(move |member| member.error <= tolerance.allowed_error(member.sphere))
            .map(|member| member.cluster)
    }
}

impl Tolerance {
    /// Makes an LOD error tolerance from `plane`, which gives the error allowed at each
    /// object-space point.
    pub fn new(plane: Vec4) -> Self {
        let gradient = plane.truncate();
        Self { gradient, at_origin: plane.w, steepness: gradient.length(), ..Default::default() }
    }

    /// The minimum LOD error allowed in a sphere, or the maximum if its radius is negative. It
    /// mirrors the function in `shaders/lib/levels.glsl`.
    #[inline]
    fn allowed_error(self, sphere: Vec4) -> f32 {
        (self.gradient.dot(sphere.truncate()) + self.at_origin - self.steepness * sphere.w).max(0.0)
    }
}
