//! Rasterizes a large triangle, one pixel per lane, in the unoccluded blocks that it touches.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x4, i32x8, u64x4};
use glam::{IVec2, Vec2};

use super::keys::{BLOCK, Keys, STRIDE, TILE};
use super::setup::TrianglePacket;
use super::target::RenderTarget;
use super::{HALF_PIXEL, SUBPIXEL_BITS, SUBPIXELS};
use crate::lanes::{LANES, lane_indices, lanes_of};

/// The pixel column of each SIMD lane in a block's row. Even lanes become the first four 64-bit
/// depth and ID keys, and odd lanes the rest.
const COLUMNS: [i32; LANES] = [0, 4, 1, 5, 2, 6, 3, 7];
const DEPTH_BITS: u64 = u64::MAX << 32;

/// An edge function over a tile's whole pixels, in 32 bits, with the sign of the exact 40-bit one.
/// A pixel is covered where none of a triangle's three is negative.
#[derive(Clone, Copy, Default)]
struct Edge {
    at_origin: i32,
    steps: IVec2,
}

/// A triangle's depth as a plane over a tile's pixels.
struct DepthPlane {
    at_corner: f32,
    slopes: Vec2,
    /// The offset from the triangle's first vertex to the tile's first pixel centre, in subpixels.
    offset: Vec2,
    min_depth: f32,
    max_depth: f32,
}

impl Edge {
    /// Sets up an edge function for a tile. Returns `None` if the whole tile is outside the edge.
    #[inline(always)]
    fn new(from: IVec2, to: IVec2, first_centre: IVec2) -> Option<Self> {
        let steps = IVec2::new(to.y - from.y, from.x - to.x);
        // Top-left rule: a left edge has the inside to its right; a top edge is level, with it
        // below.
        let bias = if steps.x == 0 { steps.y } else { steps.x } <= 0;
        // The function steps by multiples of SUBPIXELS, so flooring away the rest keeps its sign.
        let exact = steps.as_i64vec2().dot((first_centre - from).as_i64vec2()) - i64::from(bias);
        let value = exact >> SUBPIXEL_BITS;
        let max_increase = steps.max(IVec2::ZERO).dot(TILE - 1);
        let max_decrease = -steps.min(IVec2::ZERO).dot(TILE - 1);
        let at_origin = value.min(max_decrease.into()) as i32;
        (value >= (-max_increase).into()).then_some(Self { at_origin, steps })
    }

    /// Evaluates the edge function at `columns` pixels to the right of `pixel`.
    #[inline(always)]
    fn along<S: Simd>(&self, pixel: IVec2, columns: i32x8<S>) -> i32x8<S> {
        columns * self.steps.x + (self.at_origin + self.steps.dot(pixel))
    }
}

impl DepthPlane {
    /// Evaluates the depth plane at these pixel columns, without the term for the row.
    #[inline(always)]
    fn along<S: Simd>(&self, columns: i32x8<S>) -> f32x8<S> {
        ((columns * SUBPIXELS).to_float::<f32x8<S>>() + self.offset.x) * self.slopes.x
            + self.at_corner
    }

    #[inline(always)]
    fn in_row<S: Simd>(&self, along: f32x8<S>, row: i32) -> f32x8<S> {
        let down = ((row * SUBPIXELS) as f32 + self.offset.y) * self.slopes.y;
        (along + down).max(self.min_depth).min(self.max_depth)
    }
}

#[inline(always)]
pub fn draw<S: Simd>(simd: S, target: &mut RenderTarget, packet: &TrianglePacket, lane: usize) {
    let centre = target.rect.first * SUBPIXELS + HALF_PIXEL;
    let [a, b, c] =
        [0, 1, 2].map(|corner| IVec2::new(packet.x[corner][lane], packet.y[corner][lane]));
    let (Some(ab), Some(bc), Some(ca)) =
        (Edge::new(a, b, centre), Edge::new(b, c, centre), Edge::new(c, a, centre))
    else {
        return;
    };
    let edges = [ab, bc, ca];
    let plane = DepthPlane {
        at_corner: packet.depth[lane],
        slopes: Vec2::new(packet.slopes[0][lane], packet.slopes[1][lane]),
        offset: (centre - a).as_vec2(),
        min_depth: packet.min_depth[lane],
        max_depth: packet.max_depth[lane],
    };
    let id = target.first_id - packet.triangle[lane];

    // Each edge function, and depth, peaks at one corner of a block; rounding does not change
    // which.
    let max_corner = |rises: glam::BVec2| IVec2::select(rises, BLOCK - 1, IVec2::ZERO);
    let nearest_corner = max_corner(plane.slopes.cmpgt(Vec2::ZERO));
    let blocks = packet.rect(lane).intersect(target.rect).cells(target.rect.first, BLOCK);
    let lanes = lane_indices(simd);
    for y in blocks.first.y..blocks.last.y + 1 {
        for x in (blocks.first.x..blocks.last.x + 1).step_by(LANES) {
            let pixel = IVec2::new(x, y) * BLOCK;
            let mut signs = (blocks.last.x - x) - lanes;
            for edge in &edges {
                signs |=
                    edge.along(pixel + max_corner(edge.steps.cmpgt(IVec2::ZERO)), lanes * BLOCK.x);
            }
            let mut active = signs.simd_ge(0);
            if target.culls {
                let corner = pixel + nearest_corner;
                let nearest = plane.in_row(plane.along(lanes * BLOCK.x + corner.x), corner.y);
                active &= nearest.simd_ge(target.keys.farthest_from(simd, IVec2::new(x, y)));
            }
            for lane in lanes_of(active) {
                let block = IVec2::new(x + lane as i32, y);
                if target.mask.is_some() {
                    queue_block(simd, target, &edges, &plane, id, block);
                } else {
                    fill_block(simd, target.keys, &edges, &plane, id, block);
                }
            }
        }
    }
}

/// Steps through the rows of an 8×8 block. Each gives its pixels' depths, and edge function signs
/// that are negative outside the triangle.
struct Rows<'a, S: Simd> {
    edges: &'a [Edge; 3],
    plane: &'a DepthPlane,
    values: [i32x8<S>; 3],
    along: f32x8<S>,
    row: i32,
}

impl<'a, S: Simd> Rows<'a, S> {
    #[inline(always)]
    fn new(simd: S, edges: &'a [Edge; 3], plane: &'a DepthPlane, block: IVec2) -> Self {
        let (pixel, columns) = (block * BLOCK, i32x8::load_array(simd, COLUMNS));
        let [a, b, c] = edges;
        let values = [a.along(pixel, columns), b.along(pixel, columns), c.along(pixel, columns)];
        Self { edges, plane, values, along: plane.along(columns + pixel.x), row: pixel.y }
    }

    #[inline(always)]
    fn step(&mut self) -> (i32x8<S>, f32x8<S>) {
        let ([a, b, c], depths) = (self.values, self.plane.in_row(self.along, self.row));
        let [ab, bc, ca] = self.edges;
        self.values = [a + ab.steps.y, b + bc.steps.y, c + ca.steps.y];
        self.row += 1;
        (a | b | c, depths)
    }
}

#[inline(always)]
fn fill_block<S: Simd>(
    simd: S,
    keys: &mut Keys,
    edges: &[Edge; 3],
    plane: &DepthPlane,
    id: i32,
    block: IVec2,
) {
    let mut rows = Rows::new(simd, edges, plane, block);
    let (id, mut min_keys) = (u64::from(id as u32), f64x4::splat(simd, f64::MAX));
    let stored = &mut keys.keys[Keys::start_of(block)..][..(BLOCK.y as usize - 1) * STRIDE + LANES];
    for row in 0..BLOCK.y as usize {
        let (signs, depths) = rows.step();
        // A negative key loses to any other.
        let pairs: u64x4<S> = (depths.bitcast::<i32x8<S>>() | (signs & i32::MIN)).bitcast();
        let (left, right) = stored[row * STRIDE..][..LANES].split_at_mut(LANES / 2);
        let first = ((pairs << 32) | id).bitcast::<f64x4<S>>().max(f64x4::from_slice(simd, left));
        let second =
            ((pairs & DEPTH_BITS) | id).bitcast::<f64x4<S>>().max(f64x4::from_slice(simd, right));
        first.store_slice(left);
        second.store_slice(right);
        min_keys = min_keys.min(first.min(second));
    }
    keys.store_farthest(block, min_keys);
}

/// Queues a block's fragments, so that they are alpha-tested before they are written.
#[inline(always)]
fn queue_block<S: Simd>(
    simd: S,
    target: &mut RenderTarget,
    edges: &[Edge; 3],
    plane: &DepthPlane,
    id: i32,
    block: IVec2,
) {
    let mut rows = Rows::new(simd, edges, plane, block);
    let mut key_indices = i32x8::load_array(simd, COLUMNS) + Keys::start_of(block) as i32;
    for _ in 0..BLOCK.y {
        let (signs, depths) = rows.step();
        target.fragments.push(signs.simd_ge(0), key_indices, depths, i32x8::splat(simd, id));
        key_indices += STRIDE as i32;
    }
    target.flush_if_full(simd);
}
