//! Rasterizes small triangles, one per lane.
//!
//! Coverage is computed as a bit mask over a stamp of pixels before any fragment is emitted, so
//! that lanes whose triangles differ in shape do not diverge.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, mask32x8, u32x8};

use super::keys::STRIDE;
use super::setup::TrianglePacket;
use super::target::RenderTarget;
use super::{HALF_PIXEL, SUBPIXEL_BITS, SUBPIXELS};

/// The maximum side of a small triangle in pixels, so that its edge functions fit in 32 bits.
pub const MAX_SIDE: i32 = 64;
const STAMP_WIDTH: i32 = 8;
const STAMP_HEIGHT: i32 = 4;

/// An edge function (Pineda 1988), one triangle per lane. A pixel is covered where none of a
/// triangle's three is negative.
#[derive(Clone, Copy)]
struct Edge<S: Simd> {
    at_first_pixel: i32x8<S>,
    right: i32x8<S>,
    down: i32x8<S>,
}

impl<S: Simd> Edge<S> {
    #[inline(always)]
    fn new(
        simd: S,
        packet: &TrianglePacket,
        [from, to]: [usize; 2],
        centre: [i32x8<S>; 2],
    ) -> Self {
        let (x, y) =
            (i32x8::load_array(simd, packet.x[from]), i32x8::load_array(simd, packet.y[from]));
        let step_x = i32x8::load_array(simd, packet.y[to]) - y;
        let step_y = x - i32x8::load_array(simd, packet.x[to]);
        // Top-left rule: a left edge has the inside to its right; a top edge is level, with it
        // below.
        let bias = step_x.simd_eq(0).select(step_y, step_x).simd_le(0).to_vector();
        Self {
            at_first_pixel: step_x * (centre[0] - x) + step_y * (centre[1] - y) + bias,
            right: step_x << SUBPIXEL_BITS,
            down: step_y << SUBPIXEL_BITS,
        }
    }
}

/// Draws the `active` triangles, within boxes of `size` pixels from `first`.
#[inline(always)]
pub fn draw<S: Simd>(
    simd: S,
    target: &mut RenderTarget,
    packet: &TrianglePacket,
    active: mask32x8<S>,
    first: [i32x8<S>; 2],
    size: [i32x8<S>; 2],
) {
    let zero = i32x8::splat(simd, 0);
    let centre =
        [(first[0] << SUBPIXEL_BITS) + HALF_PIXEL, (first[1] << SUBPIXEL_BITS) + HALF_PIXEL];
    let edges = [
        Edge::new(simd, packet, [0, 1], centre),
        Edge::new(simd, packet, [1, 2], centre),
        Edge::new(simd, packet, [2, 0], centre),
    ];
    let (width, height) = (active.select(size[0], zero), active.select(size[1], zero));
    let (max_width, max_height) = (width.reduce_max(), height.reduce_max());

    let origin = target.rect.first;
    let first_key_index = (first[1] - origin.y) * STRIDE as i32 + (first[0] - origin.x);
    let from_corner_x = centre[0] - i32x8::load_array(simd, packet.x[0]);
    let from_corner_y = centre[1] - i32x8::load_array(simd, packet.y[0]);
    let ids = i32x8::splat(simd, target.first_id) - i32x8::load_array(simd, packet.triangle);
    let [depth, step_x, step_y, min_depth, max_depth] =
        [packet.depth, packet.slopes[0], packet.slopes[1], packet.min_depth, packet.max_depth]
            .map(|values| f32x8::load_array(simd, values));

    for top in (0..max_height).step_by(STAMP_HEIGHT as usize) {
        for left in (0..max_width).step_by(STAMP_WIDTH as usize) {
            let columns = (max_width - left).min(STAMP_WIDTH);
            let overlaps = width.simd_gt(left) & height.simd_gt(top);
            let mut covered =
                stamp_coverage(simd, &edges, left, top, columns) & overlaps.to_vector();
            loop {
                let any = covered.simd_ne(0);
                if any.all_false() {
                    break;
                }
                // The float exponent of a power of two is the index of its bit.
                let lowest = covered & -covered;
                covered ^= lowest;
                let exponent = lowest.to_float::<f32x8<S>>().abs().bitcast::<i32x8<S>>() >> 23;
                let pixel = (127 + columns * STAMP_HEIGHT - 1) - exponent;
                let (x, y) = ((pixel >> 2) + left, (pixel & 3) + top);

                let dx: f32x8<S> = (from_corner_x + x * SUBPIXELS).to_float();
                let dy: f32x8<S> = (from_corner_y + y * SUBPIXELS).to_float();
                let depths = (depth + step_x * dx + step_y * dy).max(min_depth).min(max_depth);
                target.fragments.push(any, first_key_index + y * STRIDE as i32 + x, depths, ids);
            }
            target.flush_if_full(simd);
        }
    }
}

/// The coverage mask of a stamp of up to 8×4 pixels, for each lane's triangle: one bit per pixel,
/// column by column from the highest bit in use.
#[inline(always)]
fn stamp_coverage<S: Simd>(
    simd: S,
    edges: &[Edge<S>; 3],
    left: i32,
    top: i32,
    columns: i32,
) -> i32x8<S> {
    let mut tops = [edges[0].at_first_pixel; 3];
    for (value, edge) in tops.iter_mut().zip(edges) {
        *value = edge.at_first_pixel + edge.right * left + edge.down * top;
    }
    let mut missed = u32x8::splat(simd, u32::MAX);
    for _ in 0..columns {
        let [mut a, mut b, mut c] = tops;
        for _ in 0..STAMP_HEIGHT {
            missed = (missed << 1) | ((a | b | c).cast_unsigned() >> 31);
            (a, b, c) = (a + edges[0].down, b + edges[1].down, c + edges[2].down);
        }
        tops = [tops[0] + edges[0].right, tops[1] + edges[1].right, tops[2] + edges[2].right];
    }
    !missed.cast_signed()
}
