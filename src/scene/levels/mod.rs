//! Levels of detail: the hierarchy that `shaders/lib/levels.glsl` describes, and its building.
//!
//! It stands on the exact clusters, and its own follow those in the clustered order. So asking for
//! levels changes nothing about the exact geometry, and each round's groups are made in parallel.

mod simplify;
#[cfg(test)]
mod tests;

use glam::{Vec3, Vec4};
use rayon::prelude::*;
use simplify::{Simplified, Welded};

use super::{Chunk, Clustered, Primitive};
use crate::shared::{
    BATCH_CLUSTERS, CHUNK_BITS, CHUNK_TRIANGLES, Cluster, Group, Member, Tolerance,
};

/// Rounding must never make a step of the hierarchy seem finer, or smaller, than one below it.
const MARGIN: f32 = 1.001;
/// Building ends after a round that keeps more than this share of the triangles.
const STALLED: f64 = 0.95;

/// What a primitive has beyond its exact clusters. One that cannot be simplified has nothing.
#[derive(Debug, Default)]
pub struct Levels {
    pub chunks: Vec<Chunk>,
    pub groups: Vec<Group>,
    pub members: Vec<Member>,
    /// Around the primitive's centre, it holds the spheres of all the groups.
    pub radius: f32,
    /// For each cluster of `chunks`, how many times its triangles have been simplified.
    depths: Vec<u8>,
}

/// A primitive's chunks as they are numbered: the exact ones, and then any coarser.
#[derive(Clone, Copy)]
pub struct Geometry<'a> {
    pub exact: &'a Clustered,
    pub levels: &'a Levels,
}

/// A cluster that is not in a group yet.
struct Patch {
    member: Member,
    depth: u8,
    /// With the primitive's vertices.
    triangles: Vec<[u32; 3]>,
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

    /// The primitive's vertices, in the file's corner order.
    #[inline(always)]
    pub fn corners(self, triangle: u32) -> [u32; 3] {
        let chunk = self.chunk_of(triangle);
        let corners = chunk.triangles[(triangle % CHUNK_TRIANGLES) as usize];
        corners.map(|corner| chunk.vertices[corner as usize])
    }

    /// The index of the cluster that holds a triangle of the clustered order.
    pub fn cluster_of(self, triangle: u32) -> usize {
        let before = self.chunks().take((triangle >> CHUNK_BITS) as usize);
        let within =
            self.chunk_of(triangle).clusters.partition_point(|it| it.first_triangle <= triangle);
        before.map(|chunk| chunk.clusters.len()).sum::<usize>() + within - 1
    }

    /// How many times a triangle's part of the surface has been simplified.
    pub fn level_of(self, triangle: u32) -> u8 {
        let exact: usize = self.exact.chunks.iter().map(|chunk| chunk.clusters.len()).sum();
        self.cluster_of(triangle).checked_sub(exact).map_or(0, |at| self.levels.depths[at])
    }

    /// A triangle's index in the file. One that is not in the file gets a number beyond those.
    pub fn file_triangle_index(self, primitive: &Primitive, triangle: u32) -> u32 {
        let own = self.exact.file_order(primitive).get(triangle as usize);
        match (own, &primitive.half) {
            (Some(&own), None) => own,
            (Some(&own), Some(half)) => half.file_triangles[own as usize],
            (None, _) => {
                triangle + (primitive.file_triangle_count() - primitive.triangles.len()) as u32
            }
        }
    }
}

impl Levels {
    pub const NONE: &'static Self = &Self {
        chunks: Vec::new(),
        groups: Vec::new(),
        members: Vec::new(),
        radius: 0.0,
        depths: Vec::new(),
    };

    pub fn new(primitive: &Primitive, exact: &Clustered) -> Self {
        // What a pose deforms would take its errors and spheres with it.
        if primitive.deformer.is_some() || primitive.triangles.len() < 2 * simplify::MIN_TRIANGLES {
            return Self::default();
        }
        let welded = Welded::new(primitive);
        let clusters =
            exact.chunks.iter().flat_map(|chunk| chunk.clusters.iter().map(move |it| (chunk, it)));
        let mut patches: Vec<_> = (clusters.zip(0..))
            .map(|((chunk, it), cluster)| Patch {
                member: Member { sphere: it.sphere, cluster, ..Default::default() },
                depth: 0,
                triangles: chunk.triangles_of(it).collect(),
            })
            .collect();

        let (mut levels, exact_count) = (Self::default(), patches.len());
        let size = |patches: &[Patch]| patches.iter().map(|it| it.triangles.len()).sum::<usize>();
        loop {
            let before = size(&patches);
            let groups = welded.group(std::mem::take(&mut patches));
            let locked = welded.locks(&groups);
            let simplified: Vec<_> =
                groups.par_iter().map(|group| welded.simplify(group, &locked)).collect();
            for (group, simplified) in groups.into_iter().zip(simplified) {
                match simplified {
                    Some(it) => patches.extend(levels.replace(&group, it, exact, exact_count)),
                    // With other neighbours, it may yet be simplified.
                    None => patches.extend(group),
                }
            }
            if size(&patches) as f64 > STALLED * before as f64 {
                break;
            }
        }
        if levels.chunks.is_empty() {
            return Self::default();
        }
        for roots in patches.chunks(BATCH_CLUSTERS as usize) {
            levels.add_group(roots, f32::MAX);
        }
        levels.sorted(exact.sphere.truncate())
    }

    /// Notes what a group was simplified into, and returns the new clusters.
    fn replace(
        &mut self,
        group: &[Patch],
        Simplified { chunk, error }: Simplified,
        exact: &Clustered,
        exact_count: usize,
    ) -> Vec<Patch> {
        // Each step's error dwarfs those before it, and meshoptimizer's is on the safe side.
        let inherited = group.iter().map(|it| it.member.error).fold(0.0, f32::max);
        let Group { sphere, error, .. } = self.add_group(group, error.max(inherited * MARGIN));
        let depth = group.iter().map(|it| it.depth.saturating_add(1)).max().unwrap_or_default();
        let first = (exact_count + self.depths.len()) as u32;
        let patches = (chunk.clusters.iter().zip(first..)).map(|(it, cluster)| Patch {
            member: Member { sphere, error, cluster, ..Default::default() },
            depth,
            triangles: chunk.triangles_of(it).collect(),
        });
        let patches: Vec<_> = patches.collect();
        self.depths.extend(patches.iter().map(|it| it.depth));

        let room = CHUNK_TRIANGLES as usize - chunk.triangles.len();
        if self.chunks.last().is_none_or(|last| last.triangles.len() > room) {
            self.chunks.push(Chunk::default());
        }
        let last = self.chunks.len() - 1;
        self.chunks[last].append(chunk, ((exact.chunks.len() + last) as u32) << CHUNK_BITS);
        patches
    }

    fn add_group(&mut self, patches: &[Patch], error: f32) -> Group {
        let members = || patches.iter().map(|it| it.member);
        let sphere = super::cluster::around(members().map(|it| it.sphere));
        // Far from the origin, a centre's rounding outweighs any share of a small radius.
        let rounding = sphere.truncate().abs().max_element() * 8.0 * f32::EPSILON;
        let group = Group {
            sphere: sphere.with_w(sphere.w * MARGIN + rounding),
            error,
            min_error: members().map(|it| it.error).fold(f32::MAX, f32::min),
            first_member: self.members.len() as u32,
            member_count: patches.len() as u32,
        };
        self.members.extend(members());
        self.groups.push(group);
        group
    }

    fn sorted(mut self, centre: Vec3) -> Self {
        self.groups.sort_by(|a, b| b.error.total_cmp(&a.error));
        let mut least = f32::MAX;
        for group in &mut self.groups {
            least = least.min(group.min_error);
            group.min_error = least;
        }
        let reach = |sphere: Vec4| (sphere.truncate().distance(centre) + sphere.w) * MARGIN;
        Self { radius: self.groups.iter().map(|it| reach(it.sphere)).fold(0.0, f32::max), ..self }
    }

    /// The groups that may have a member to draw, as `shaders/cull/instances.comp` finds them.
    #[inline]
    pub fn candidates(&self, centre: Vec3, tolerance: Tolerance) -> &[Group] {
        let [least, most] =
            [self.radius, -self.radius].map(|it| tolerance.within(centre.extend(it)));
        // Most instances are far away, and end among the first few groups.
        let few = self.groups.get(..8).filter(|few| few[7].error <= least).unwrap_or(&self.groups);
        let groups = &few[..few.partition_point(|group| group.error > least)];
        &groups[groups.partition_point(|group| group.min_error > most)..]
    }

    /// The clusters of a group that are in the cut.
    pub fn chosen(&self, group: &Group, tolerance: Tolerance) -> impl Iterator<Item = u32> {
        let count =
            if group.error > tolerance.within(group.sphere) { group.member_count } else { 0 };
        let members = self.members[group.first_member as usize..][..count as usize].iter();
        members.filter(move |it| it.error <= tolerance.within(it.sphere)).map(|it| it.cluster)
    }
}

impl Tolerance {
    /// `plane` gives the error that is allowed at a point of object space.
    pub fn new(plane: Vec4) -> Self {
        let gradient = plane.truncate();
        Self { gradient, at_origin: plane.w, steepness: gradient.length(), ..Default::default() }
    }

    /// `allowed_in` of the shaders.
    #[inline]
    fn within(self, sphere: Vec4) -> f32 {
        (self.gradient.dot(sphere.truncate()) + self.at_origin - self.steepness * sphere.w).max(0.0)
    }
}
