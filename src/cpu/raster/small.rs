//! Draws small triangles, one to a lane.
//!
//! Coverage is found as a bit for each pixel of a stamp before any fragment is made, so that lanes
//! whose triangles differ in shape stay in step.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, mask32x8, u32x8};

use super::keys::STRIDE;
use super::setup::Group;
use super::tile::Canvas;
use super::{HALF_PIXEL, SUBPIXEL_BITS, SUBPIXELS};

/// The most pixels across a small triangle, whose edge functions then fit in 32 bits.
pub const MAX_SIDE: i32 = 64;
const STAMP_WIDTH: i32 = 8;
const STAMP_HEIGHT: i32 = 4;

/// An edge function (Pineda 1988): none of the three is negative where the triangle covers.
#[derive(Clone, Copy)]
struct Edge<S: Simd> {
    at_first_pixel: i32x8<S>,
    right: i32x8<S>,
    down: i32x8<S>,
}

impl<S: Simd> Edge<S> {
    #[inline(always)]
    fn new(simd: S, group: &Group, [from, to]: [usize; 2], centre: [i32x8<S>; 2]) -> Self {
        let (x, y) =
            (i32x8::load_array(simd, group.x[from]), i32x8::load_array(simd, group.y[from]));
        let per_x = i32x8::load_array(simd, group.y[to]) - y;
        let per_y = x - i32x8::load_array(simd, group.x[to]);
        // A left edge has the inside to its right; a top edge is level, with the inside below.
        let bias = per_x.simd_eq(0).select(per_y, per_x).simd_le(0).to_vector();
        Self {
            at_first_pixel: per_x * (centre[0] - x) + per_y * (centre[1] - y) + bias,
            right: per_x << SUBPIXEL_BITS,
            down: per_y << SUBPIXEL_BITS,
        }
    }
}

/// Draws the `wanted` triangles, within boxes of `size` pixels from `first`.
#[inline(always)]
pub fn draw<S: Simd>(
    simd: S,
    canvas: &mut Canvas,
    group: &Group,
    wanted: mask32x8<S>,
    first: [i32x8<S>; 2],
    size: [i32x8<S>; 2],
) {
    let zero = i32x8::splat(simd, 0);
    let centre =
        [(first[0] << SUBPIXEL_BITS) + HALF_PIXEL, (first[1] << SUBPIXEL_BITS) + HALF_PIXEL];
    let edges = [
        Edge::new(simd, group, [0, 1], centre),
        Edge::new(simd, group, [1, 2], centre),
        Edge::new(simd, group, [2, 0], centre),
    ];
    let (width, height) = (wanted.select(size[0], zero), wanted.select(size[1], zero));
    let (most_width, most_height) = (width.reduce_max(), height.reduce_max());

    let origin = canvas.rect.first;
    let first_place = (first[1] - origin.y) * STRIDE as i32 + (first[0] - origin.x);
    let from_corner_x = centre[0] - i32x8::load_array(simd, group.x[0]);
    let from_corner_y = centre[1] - i32x8::load_array(simd, group.y[0]);
    let ids = i32x8::splat(simd, canvas.first_id) - i32x8::load_array(simd, group.triangle);
    let [depth, per_x, per_y, least, greatest] =
        [group.depth, group.slopes[0], group.slopes[1], group.least, group.greatest]
            .map(|it| f32x8::load_array(simd, it));

    for top in (0..most_height).step_by(STAMP_HEIGHT as usize) {
        for left in (0..most_width).step_by(STAMP_WIDTH as usize) {
            let columns = (most_width - left).min(STAMP_WIDTH);
            let reaches = width.simd_gt(left) & height.simd_gt(top);
            let mut covered = stamp(simd, &edges, left, top, columns) & reaches.to_vector();
            loop {
                let any = covered.simd_ne(0);
                if any.all_false() {
                    break;
                }
                // A power of two's exponent is its bit's number.
                let lowest = covered & -covered;
                covered ^= lowest;
                let exponent = lowest.to_float::<f32x8<S>>().abs().bitcast::<i32x8<S>>() >> 23;
                let pixel = (127 + columns * STAMP_HEIGHT - 1) - exponent;
                let (x, y) = ((pixel >> 2) + left, (pixel & 3) + top);

                let across: f32x8<S> = (from_corner_x + x * SUBPIXELS).to_float();
                let down: f32x8<S> = (from_corner_y + y * SUBPIXELS).to_float();
                let depths = (depth + per_x * across + per_y * down).max(least).min(greatest);
                canvas.fragments.push(any, first_place + y * STRIDE as i32 + x, depths, ids);
            }
            canvas.make_room(simd);
        }
    }
}

/// A bit for each pixel that is covered: column by column, from the highest bit that is used.
#[inline(always)]
fn stamp<S: Simd>(simd: S, edges: &[Edge<S>; 3], left: i32, top: i32, columns: i32) -> i32x8<S> {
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
