//! The points that a group of pixels see, packed side by side: `find_hit` of the shaders.
//!
//! A run is interpolated eight pixels at a time from its triangle's constants. What spills past
//! its end is overwritten by the next run, so packing takes no shuffles.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8};
use fearless_simd_macros::simd;
use glam::{Affine2, UVec2, Vec2};

use super::lanes::{Column, LANES, Vec3x8, lane_numbers, packets};
use super::tile::{Run, TILE_PIXELS, TILE_WIDTH, TILE_WIDTH_BITS, Tile};
use super::triangle::{Triangle, Triangles, Wanted};
use crate::shared::{Map, View};

/// Texture coordinates, and their change from one pixel to the next.
#[derive(Default)]
pub struct Footprints {
    pub uv: [Column; 2],
    pub along_x: [Column; 2],
    pub along_y: [Column; 2],
}

/// The attributes are those of [`Triangle`].
#[derive(Default)]
pub struct Hits {
    pub count: usize,
    pub wanted: Wanted,
    /// Of the tile.
    pub corner: UVec2,
    /// As in [`Run`].
    pub places: Column<i32>,
    pub normal: [Column; 3],
    pub tangent: [Column; 4],
    pub footprints: [Footprints; 2],
    pub position: [Column; 3],
    pub color: [Column; 3],
    pub weights: [Column; 3],
}

impl Hits {
    /// `footprint_for` of the shaders. Only a map that has a transform takes `scratch`.
    #[inline(always)]
    pub fn footprints_for<'a, S: Simd>(
        &'a self,
        simd: S,
        map: &Map,
        scratch: &'a mut Footprints,
    ) -> &'a Footprints {
        let set = &self.footprints[map.uv_set as usize];
        if map.uv_transform() == Affine2::IDENTITY {
            return set;
        }
        let [x, y] = map.uv_axes;
        for (from, to, offset) in [
            (&set.uv, &mut scratch.uv, map.uv_offset),
            (&set.along_x, &mut scratch.along_x, Vec2::ZERO),
            (&set.along_y, &mut scratch.along_y, Vec2::ZERO),
        ] {
            for at in packets(self.count) {
                let (u, v) = (from[0].load(simd, at), from[1].load(simd, at));
                to[0].store(at, u * x.x + v * y.x + offset.x);
                to[1].store(at, u * x.y + v * y.y + offset.y);
            }
        }
        scratch
    }

    /// The unit vector towards the eye.
    #[inline(always)]
    pub fn to_eye<S: Simd>(&self, simd: S, view: &View, at: usize) -> Vec3x8<S> {
        let places = i32x8::from_slice(simd, &self.places.0[at..at + LANES]);
        let ray = camera_rays(view, self.corner, places);
        ray * -ray.dot(ray).sqrt().recip()
    }
}

/// The directions of `camera_ray`, through some places of the tile at `corner`.
#[inline(always)]
pub fn camera_rays<S: Simd>(view: &View, corner: UVec2, places: i32x8<S>) -> Vec3x8<S> {
    let simd = places.simd;
    let forward = Vec3x8::splat(simd, view.forward);
    if view.orthographic != 0 {
        return forward;
    }
    let first = corner.as_vec2() + 0.5 - view.axis_pixel;
    let x = (places & (TILE_WIDTH as i32 - 1)).to_float::<f32x8<S>>() + first.x;
    let y = (places >> TILE_WIDTH_BITS).to_float::<f32x8<S>>() + first.y;
    forward + Vec3x8::splat(simd, view.pixel_right) * x + Vec3x8::splat(simd, view.pixel_down) * y
}

#[simd]
pub fn interpolate<S: Simd>(
    simd: S,
    view: &View,
    tile: Tile,
    runs: &[Run],
    triangles: &Triangles,
    hits: &mut Hits,
) {
    let stride = 2.0 / view.size.as_vec2();
    let (mut count, lanes) = (0, lane_numbers(simd));
    for (index, run) in runs.iter().enumerate() {
        let (triangle, place) = (triangles.of_run(index), i32::from(run.place));
        let y = tile.corner.y as i32 + (place >> TILE_WIDTH_BITS);
        let ndc_y = (y as f32 + 0.5) * stride.y - 1.0;
        let left = tile.corner.x as i32 + place % TILE_WIDTH as i32;
        let mut done = 0;
        while done < i32::from(run.length) {
            let at = (count + done as usize) % TILE_PIXELS;
            (lanes + (place + done)).store_slice(&mut hits.places.0[at..at + LANES]);
            let ndc_x = ((lanes + (left + done)).to_float::<f32x8<S>>() + 0.5) * stride.x - 1.0;
            store_hits(triangle, ndc_x, ndc_y, stride, hits, at);
            done += LANES as i32;
        }
        count += usize::from(run.length);
    }
    (hits.count, hits.corner) = (count, tile.corner);
}

/// `weights_at` and `weight_steps` of `shaders/lib/barycentrics.glsl`, and what follows from them.
#[inline(always)]
fn store_hits<S: Simd>(
    triangle: &Triangle,
    ndc_x: f32x8<S>,
    ndc_y: f32,
    stride: Vec2,
    hits: &mut Hits,
    at: usize,
) {
    let (zero, [whole, second, third]) = (f32x8::splat(ndc_x.simd, 0.0), &triangle.planes);
    let total = ndc_x * whole.x + (whole.y * ndc_y + whole.z);
    let sign = (zero + 1.0).copysign(total);
    let b = (ndc_x * second.x + (second.y * ndc_y + second.z)) * sign;
    let c = (ndc_x * third.x + (third.y * ndc_y + third.z)) * sign;
    let (a, b, c) = ((total.abs() - b - c).max(0.0), b.max(0.0), c.max(0.0));
    let sum = a + b + c;
    let (scale, has_area, middle) = (sum.recip(), sum.simd_gt(1e-36), zero + 1.0 / 3.0);
    let (b, c) = (has_area.select(b * scale, middle), has_area.select(c * scale, middle));

    macro_rules! store {
        ($columns:expr, $slopes:expr) => {{
            let [first, to_second, to_third] = &$slopes;
            for (axis, column) in $columns.iter_mut().enumerate() {
                column.store(at, b * to_second[axis] + c * to_third[axis] + first[axis]);
            }
        }};
    }
    let wanted = hits.wanted;
    if wanted.normal {
        store!(hits.normal, triangle.normal);
    }
    if wanted.tangent {
        store!(hits.tangent, triangle.tangent);
    }
    if wanted.position {
        store!(hits.position, triangle.position);
    }
    if wanted.color {
        store!(hits.color, triangle.color);
    }
    if wanted.weights {
        Vec3x8([has_area.select(a * scale, middle), b, c]).store(&mut hits.weights, at);
    }
    if wanted.uvs == [false; 2] {
        return;
    }

    let inverse = total.abs().simd_gt(1e-30).select(total.recip(), zero);
    let (per_x, per_y) = (inverse * stride.x, inverse * stride.y);
    let (b_x, c_x) = ((b * -whole.x + second.x) * per_x, (c * -whole.x + third.x) * per_x);
    let (b_y, c_y) = ((b * -whole.y + second.y) * per_y, (c * -whole.y + third.y) * per_y);
    for set in 0..2 {
        if wanted.uvs[set] {
            let (footprints, [_, to_second, to_third]) =
                (&mut hits.footprints[set], triangle.uvs[set]);
            store!(footprints.uv, triangle.uvs[set]);
            for axis in 0..2 {
                footprints.along_x[axis].store(at, b_x * to_second[axis] + c_x * to_third[axis]);
                footprints.along_y[axis].store(at, b_y * to_second[axis] + c_y * to_third[axis]);
            }
        }
    }
}
