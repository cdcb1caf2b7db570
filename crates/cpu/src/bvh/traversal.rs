//! Finds what rays hit.
//!
//! One ray's walk through a BVH is a chain of dependent loads and of branches that no predictor can
//! guess. So many rays are in flight, each with its own stack, and they take turns: all that are at a
//! node take a step, then all that are at a leaf. A step has no branch, and the processor overlaps
//! those of different rays.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x8, u32x8};
use fearless_simd_macros::simd;
use glam::{Vec2, Vec3A};
use triptych_scene::shared::{CLASS_MASKED, Instance, NONE};

use super::build::MAX_DEPTH;
use super::node::{Child, Node, WIDTH};
use super::tlas::Tlas;
use super::triangles::{Crossings, Shear, TriangleBlock};
use crate::lanes::{prefetch, set_bits};

const RAYS_IN_FLIGHT: usize = 32;
/// Each level of the two trees leaves all but one of its children on the stack.
const STACK_SIZE: usize = (2 * MAX_DEPTH * (WIDTH - 1) + 3).next_power_of_two();
/// A box's far distance is lengthened by this factor against rounding (Ize, "Robust BVH Ray
/// Traversal", 2013).
const SLACK: f32 = 1.0 + 1.0 / (1 << 20) as f32;

/// A ray in scene space.
#[derive(Clone, Copy)]
pub struct Ray {
    pub origin: Vec3A,
    pub direction: Vec3A,
    pub t_max: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Intersection {
    /// The instance and the triangle, or `NONE` twice if nothing was hit.
    pub ids: [u32; 2],
    /// The weights of the second and third corners.
    pub barycentrics: Vec2,
    pub distance: f32,
}

impl Intersection {
    pub const MISS: Self = Self { ids: [NONE; 2], barycentrics: Vec2::ZERO, distance: 0.0 };

    pub fn is_miss(&self) -> bool {
        self.ids[0] == NONE
    }
}

/// The any-hit test: whether the ray with this index stops at a surface that is not opaque.
pub type AnyHit<'a> = dyn FnMut(usize, &Intersection) -> bool + 'a;

/// One thread's state for tracing rays through a TLAS.
pub struct Traverser<'a> {
    tlas: &'a Tlas,
    instances: &'a [Instance],
    level: Level,
    walks: Box<[Walk<'a>; RAYS_IN_FLIGHT]>,
}

/// A ray in flight, in the space of the TLAS or of the BLAS that it is in.
#[derive(Clone)]
#[repr(C, align(64))]
struct Walk<'a> {
    origin: [f32; 3],
    /// The entry that the ray is at, which has been popped from the stack.
    at: Child,
    inverse_direction: [f32; 3],
    t_max: f32,
    /// For each axis, whether the ray goes down it.
    is_negative: [bool; 3],
    /// The shift that gives the ray's octant in [`Node::order`].
    order_shift: u32,
    height: usize,
    nodes: &'a [Node],
    blocks: &'a [TriangleBlock],
    shear: Shear,
    first_instance: u32,
    ray_index: usize,
    stack: [u32; STACK_SIZE + WIDTH],
    /// The distance at which the ray enters each box on the stack.
    distances: [f32; STACK_SIZE + WIDTH],
}

impl<'a> Traverser<'a> {
    pub fn new(tlas: &'a Tlas, instances: &'a [Instance], level: Level) -> Self {
        let walk = Walk {
            origin: [0.0; 3],
            at: Child::END,
            inverse_direction: [0.0; 3],
            t_max: 0.0,
            is_negative: [false; 3],
            order_shift: 0,
            height: 0,
            nodes: &[],
            blocks: &[],
            shear: Shear::default(),
            first_instance: 0,
            ray_index: 0,
            stack: [Child::END.0; _],
            distances: [0.0; _],
        };
        let Ok(walks) = vec![walk; RAYS_IN_FLIGHT].try_into() else { unreachable!() };
        Self { tlas, instances, level, walks }
    }

    /// Finds each ray's closest hit. Of equally close triangles, the first in the scene wins.
    pub fn closest_hits(
        &mut self,
        rays: &[Ray],
        hits: &mut Vec<Intersection>,
        any_hit: &mut AnyHit,
    ) {
        dispatch!(self.level, simd => trace::<_, true>(simd, self, rays, hits, any_hit));
    }

    /// Finds some hit of each ray that has one, as a shadow ray needs.
    pub fn any_hits(&mut self, rays: &[Ray], hits: &mut Vec<Intersection>, any_hit: &mut AnyHit) {
        dispatch!(self.level, simd => trace::<_, false>(simd, self, rays, hits, any_hit));
    }
}

/// The rays in flight by what they are at, as a bit for each.
#[derive(Default)]
struct Turns {
    in_flight: u64,
    at_triangles: u64,
    at_transition: u64,
}

impl Turns {
    /// Takes these rays to their next entries. In a loop of its own, this waits for no box test.
    #[inline(always)]
    fn pop<S: Simd>(&mut self, simd: S, walks: &mut [Walk; RAYS_IN_FLIGHT], slots: u64) {
        for slot in set_bits(slots) {
            let walk = &mut walks[slot % RAYS_IN_FLIGHT];
            self.note(slot, walk.pop());
            walk.prefetch(simd);
        }
    }

    #[inline(always)]
    fn note(&mut self, slot: usize, at: Child) {
        self.at_triangles |= u64::from(at.0 & Child::TRIANGLES_BIT) << slot;
        self.at_transition |= u64::from(at.0 & Child::TRANSITION_BIT != 0) << slot;
    }
}

#[simd]
fn trace<S: Simd, const CLOSEST: bool>(
    simd: S,
    traverser: &mut Traverser,
    rays: &[Ray],
    hits: &mut Vec<Intersection>,
    any_hit: &mut AnyHit,
) {
    let Traverser { tlas, instances, walks, .. } = traverser;
    hits.clear();
    hits.resize(rays.len(), Intersection::MISS);
    let all = u64::MAX >> (64 - RAYS_IN_FLIGHT);
    let (mut turns, mut next_ray) =
        (Turns { in_flight: all, at_triangles: 0, at_transition: all }, 0);
    let mut crossings = [Crossings::none(simd); RAYS_IN_FLIGHT];
    while turns.in_flight != 0 {
        for slot in set_bits(std::mem::take(&mut turns.at_transition)) {
            let walk = &mut walks[slot % RAYS_IN_FLIGHT];
            if walk.at == Child::EXIT {
                walk.pop();
            }
            if walk.at == Child::END {
                let Some(ray) = rays.get(next_ray) else {
                    turns.in_flight &= !(1 << slot);
                    continue;
                };
                (walk.ray_index, walk.t_max, walk.height) = (next_ray, ray.t_max, 1);
                next_ray += 1;
                walk.at = tlas.tree.root;
            }
            walk.change_space(tlas, &rays[walk.ray_index]);
            turns.note(slot, walk.at);
            walk.prefetch(simd);
        }
        // Rays meet several nodes for each leaf, so more steps here make the other batches fuller.
        for _ in 0..2 {
            let at_nodes = turns.in_flight & !(turns.at_triangles | turns.at_transition);
            for slot in set_bits(at_nodes) {
                walks[slot % RAYS_IN_FLIGHT].visit_node::<S, CLOSEST>(simd);
            }
            turns.pop(simd, walks, at_nodes);
        }
        let at_triangles = std::mem::take(&mut turns.at_triangles);
        let mut crossed = 0;
        for slot in set_bits(at_triangles) {
            let walk = &walks[slot % RAYS_IN_FLIGHT];
            let found = &mut crossings[slot % RAYS_IN_FLIGHT];
            *found = walk.shear.intersect(simd, &walk.blocks[walk.at.index()], walk.t_max);
            crossed |= u64::from(found.hits != 0) << slot;
        }
        for slot in set_bits(crossed) {
            let walk = &mut walks[slot % RAYS_IN_FLIGHT];
            let (block, hit) = (&walk.blocks[walk.at.index()], &mut hits[walk.ray_index]);
            if walk.commit(block, &crossings[slot % RAYS_IN_FLIGHT], instances, hit, any_hit) {
                if CLOSEST { walk.shorten(simd, hit.distance) } else { walk.height = 1 }
            }
        }
        turns.pop(simd, walks, at_triangles);
    }
}

impl<'a> Walk<'a> {
    /// Takes a ray that is at an instance into its BLAS, and any other into the TLAS.
    #[inline(always)]
    fn change_space(&mut self, tlas: &'a Tlas, ray: &Ray) {
        let (mut origin, mut direction) = (ray.origin, ray.direction);
        match tlas.placed.get(self.at.index()).filter(|_| !self.at.is_node()) {
            Some(placed) => {
                origin = placed.inverse * (origin - placed.origin);
                direction = placed.inverse * direction;
                (self.nodes, self.blocks) = (&placed.blas.tree.nodes, &placed.blas.blocks);
                (self.first_instance, self.shear) =
                    (placed.first_instance, Shear::new(origin, direction));
                let top = self.height % STACK_SIZE;
                (self.stack[top], self.distances[top]) = (Child::EXIT.0, 0.0);
                self.height += usize::from(self.height > 1);
                self.at = placed.blas.tree.root;
                if direction.is_nan() {
                    self.pop();
                }
            }
            None => self.nodes = &tlas.tree.nodes,
        }
        // A direction that is parallel to an axis would give NaN at a box's face.
        let length = direction.abs().max(Vec3A::splat(1e-24));
        let (signs, inverse) =
            (direction.is_negative_bitmask(), length.recip().copysign(direction));
        (self.origin, self.inverse_direction) = (origin.into(), inverse.into());
        self.is_negative = [signs & 1 != 0, signs & 2 != 0, signs & 4 != 0];
        self.order_shift = 3 * signs;
    }

    /// Pushes the children whose boxes the ray meets. For a closest hit, the nearest goes on top.
    #[inline(always)]
    fn visit_node<S: Simd, const CLOSEST: bool>(&mut self, simd: S) {
        let node = &self.nodes[self.at.index()];
        let [mut near, mut far] = [f32x8::splat(simd, 0.0), f32x8::splat(simd, self.t_max)];
        for axis in 0..3 {
            let (origin, inverse) = (self.origin[axis], self.inverse_direction[axis]);
            let first = usize::from(self.is_negative[axis]);
            let entry = f32x8::load_array_ref(simd, &node.planes[axis][first]);
            let exit = f32x8::load_array_ref(simd, &node.planes[axis][first ^ 1]);
            near = near.max((entry - origin) * inverse);
            far = far.min((exit - origin) * inverse);
        }
        let mut is_hit = near.simd_le(far * SLACK);
        let (mut children, top) =
            (u32x8::load_array_ref(simd, &node.children), self.height % STACK_SIZE);
        if CLOSEST {
            let order = u32x8::load_array_ref(simd, &node.order) >> self.order_shift;
            // One permutation serves the distances and the mask, whose misses become NaN.
            let near = is_hit.select(near.bitcast(), u32x8::splat(simd, u32::MAX));
            let near: f32x8<S> = permute(near, order).bitcast();
            (is_hit, children) = (near.simd_eq(near), permute(children, order));
            near.compress(is_hit).store_slice(&mut self.distances[top..top + WIDTH]);
        }
        children.compress(is_hit).store_slice(&mut self.stack[top..top + WIDTH]);
        self.height = top + is_hit.to_bitmask().count_ones() as usize;
    }

    /// Starts to load the node or the triangles that the ray is at, while other rays take their turns.
    #[inline(always)]
    fn prefetch<S: Simd>(&self, simd: S) {
        let node = self.nodes.as_ptr().wrapping_add(self.at.index()).cast::<u8>();
        let block = self.blocks.as_ptr().wrapping_add(self.at.index()).cast();
        let is_block = self.at.0 & Child::TRIANGLES_BIT != 0;
        let start = std::hint::select_unpredictable(is_block, block, node);
        for offset in [0, 64, 128, 192, 192 + 64 * usize::from(is_block)] {
            prefetch(simd, start.wrapping_add(offset));
        }
    }

    #[inline(always)]
    fn pop(&mut self) -> Child {
        self.height -= 1;
        self.at = Child(self.stack[self.height % STACK_SIZE]);
        self.at
    }

    /// Records the nearest of a block's hits that stops the ray, and returns whether there is one.
    #[inline(always)]
    fn commit<S: Simd>(
        &self,
        block: &TriangleBlock,
        &Crossings { mut hits, ref distance, ref weights, ref determinant }: &Crossings<S>,
        instances: &[Instance],
        hit: &mut Intersection,
        any_hit: &mut AnyHit,
    ) -> bool {
        while hits != 0 {
            let key = |lane: usize| (distance[lane % WIDTH].to_bits(), block.ids[lane % WIDTH]);
            let mut lane = hits.trailing_zeros() as usize % WIDTH;
            for other in set_bits(hits & (hits - 1)) {
                lane = if key(other) < key(lane) { other % WIDTH } else { lane };
            }
            hits &= !(1 << lane);
            let [primitive, triangle] = block.ids[lane];
            let candidate = Intersection {
                ids: [self.first_instance + primitive, triangle],
                barycentrics: Vec2::new(weights[0][lane], weights[1][lane]) / determinant[lane],
                distance: distance[lane],
            };
            let loses_tie = candidate.distance == hit.distance && candidate.ids > hit.ids;
            let is_opaque = instances[candidate.ids[0] as usize].flags & CLASS_MASKED == 0;
            if !loses_tie && (is_opaque || any_hit(self.ray_index, &candidate)) {
                *hit = candidate;
                return true;
            }
        }
        false
    }

    /// Ends the ray at a hit, and drops the boxes beyond it from the stack.
    #[inline(always)]
    fn shorten<S: Simd>(&mut self, simd: S, distance: f32) {
        let mut kept = 0;
        for first in (0..self.height).step_by(WIDTH) {
            let (from, to) = (first % STACK_SIZE, kept % STACK_SIZE);
            let entries = u32x8::from_slice(simd, &self.stack[from..from + WIDTH]);
            let distances = f32x8::from_slice(simd, &self.distances[from..from + WIDTH]);
            let is_near = distances.simd_le(distance * SLACK)
                & crate::lanes::lane_indices(simd).simd_lt((self.height - first) as i32);
            entries.compress(is_near).store_slice(&mut self.stack[to..to + WIDTH]);
            distances.compress(is_near).store_slice(&mut self.distances[to..to + WIDTH]);
            kept += is_near.to_bitmask().count_ones() as usize;
        }
        (self.t_max, self.height) = (distance, kept);
    }
}

/// For each lane, the value in the lane that the low three bits of `indices` name.
#[inline(always)]
fn permute<S: Simd>(values: u32x8<S>, indices: u32x8<S>) -> u32x8<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = values.simd.level().as_avx2() {
        use std::arch::x86_64::{__m256i, _mm256_permutevar8x32_epi32};
        fearless_simd::kernel!(
            #[inline(always)]
            fn vpermd(avx2: Avx2, values: __m256i, indices: __m256i) -> __m256i {
                _mm256_permutevar8x32_epi32(values, indices)
            }
        );
        let permuted = vpermd(avx2, bytemuck::cast(*values), bytemuck::cast(*indices));
        return u32x8::load_array(values.simd, bytemuck::cast(permuted));
    }
    u32x8::load_array(values.simd, (*indices).map(|index| values[index as usize % WIDTH]))
}
