//! Interpolates vertex attributes for a material group's pixels: `reconstruct_hit` of the shaders.
//!
//! A run is interpolated eight pixels at a time from its triangle's constants. What spills past its
//! end is overwritten by the next run, so packing takes no shuffles.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8};
use fearless_simd_macros::simd;
use glam::{Affine2, UVec2, Vec2};
use triptych_scene::shared::{Map, View};

use super::tile::{Run, Tile};
use super::triangle::{AttributeSet, Triangle, Triangles};
use crate::lanes::{
    Column, LANES, TILE_PIXELS, TILE_WIDTH, TILE_WIDTH_BITS, Vec3x8, lane_indices, packets,
};

/// Texture coordinates, and their screen-space derivatives.
#[derive(Default)]
pub struct Footprints {
    pub uv: [Column; 2],
    pub ddx: [Column; 2],
    pub ddy: [Column; 2],
}

/// The attributes of [`Triangle`], interpolated at each pixel of a group and tightly packed.
#[derive(Default)]
pub struct Hits {
    pub count: usize,
    pub attributes: AttributeSet,
    /// The tile's first pixel.
    pub corner: UVec2,
    /// Each hit's pixel index in the tile, as in [`Run`].
    pub pixel_indices: Column<i32>,
    pub normal: [Column; 3],
    pub tangent: [Column; 4],
    pub footprints: [Footprints; 2],
    pub position: [Column; 3],
    pub color: [Column; 3],
    pub barycentrics: [Column; 3],
    pub volume_scale: Column,
}

impl Hits {
    /// A map's footprints: `footprint_for` of the shaders. Only a UV transform uses `scratch`.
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
            (&set.ddx, &mut scratch.ddx, Vec2::ZERO),
            (&set.ddy, &mut scratch.ddy, Vec2::ZERO),
        ] {
            for index in packets(self.count) {
                let (u, v) = (from[0].load(simd, index), from[1].load(simd, index));
                to[0].store(index, u * x.x + v * y.x + offset.x);
                to[1].store(index, u * x.y + v * y.y + offset.y);
            }
        }
        scratch
    }

    /// The unit vector towards the eye.
    #[inline(always)]
    pub fn wo<S: Simd>(&self, simd: S, view: &View, index: usize) -> Vec3x8<S> {
        let pixel_indices = i32x8::from_slice(simd, &self.pixel_indices.0[index..index + LANES]);
        let (_, ray) = camera_rays(view, self.corner, pixel_indices);
        ray * -ray.dot(ray).sqrt().recip()
    }
}

/// The origins and directions that the shaders' `camera_ray` gives for pixels of the tile at `corner`.
#[inline(always)]
pub fn camera_rays<S: Simd>(
    view: &View,
    corner: UVec2,
    pixel_indices: i32x8<S>,
) -> (Vec3x8<S>, Vec3x8<S>) {
    let simd = pixel_indices.simd;
    let (eye, forward) = (Vec3x8::splat(simd, view.eye), Vec3x8::splat(simd, view.forward));
    let first = corner.as_vec2() + 0.5 - view.axis_pixel;
    let x = (pixel_indices & (TILE_WIDTH as i32 - 1)).to_float::<f32x8<S>>() + first.x;
    let y = (pixel_indices >> TILE_WIDTH_BITS).to_float::<f32x8<S>>() + first.y;
    let (right, down) =
        (Vec3x8::splat(simd, view.pixel_right) * x, Vec3x8::splat(simd, view.pixel_down) * y);
    if view.orthographic != 0 {
        (eye + right + down, forward)
    } else {
        (eye, forward + right + down)
    }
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
    let ndc_per_pixel = 2.0 / view.size.as_vec2();
    let (mut count, lanes) = (0, lane_indices(simd));
    for (run_index, run) in runs.iter().enumerate() {
        let (triangle, pixel_index) = (triangles.of_run(run_index), i32::from(run.pixel_index));
        let y = tile.corner.y as i32 + (pixel_index >> TILE_WIDTH_BITS);
        let ndc_y = (y as f32 + 0.5) * ndc_per_pixel.y - 1.0;
        let left = tile.corner.x as i32 + pixel_index % TILE_WIDTH as i32;
        let mut done = 0;
        while done < i32::from(run.length) {
            let index = (count + done as usize) % TILE_PIXELS;
            (lanes + (pixel_index + done))
                .store_slice(&mut hits.pixel_indices.0[index..index + LANES]);
            let ndc_x =
                ((lanes + (left + done)).to_float::<f32x8<S>>() + 0.5) * ndc_per_pixel.x - 1.0;
            store_hits(triangle, ndc_x, ndc_y, ndc_per_pixel, hits, index);
            done += LANES as i32;
        }
        count += usize::from(run.length);
    }
    (hits.count, hits.corner) = (count, tile.corner);
}

/// Stores eight pixels' attributes and UV derivatives, after `weights_at` and `weight_steps` of
/// `shaders/lib/barycentrics.glsl`.
#[inline(always)]
fn store_hits<S: Simd>(
    triangle: &Triangle,
    ndc_x: f32x8<S>,
    ndc_y: f32,
    ndc_per_pixel: Vec2,
    hits: &mut Hits,
    index: usize,
) {
    let (zero, [total_plane, second, third]) = (f32x8::splat(ndc_x.simd, 0.0), &triangle.planes);
    let total = ndc_x * total_plane.x + (total_plane.y * ndc_y + total_plane.z);
    let sign = (zero + 1.0).copysign(total);
    let b = (ndc_x * second.x + (second.y * ndc_y + second.z)) * sign;
    let c = (ndc_x * third.x + (third.y * ndc_y + third.z)) * sign;
    let (a, b, c) = ((total.abs() - b - c).max(0.0), b.max(0.0), c.max(0.0));
    let sum = a + b + c;
    let (scale, has_area, centroid) = (sum.recip(), sum.simd_gt(1e-36), zero + 1.0 / 3.0);
    let (b, c) = (has_area.select(b * scale, centroid), has_area.select(c * scale, centroid));

    macro_rules! store {
        ($columns:expr, $slopes:expr) => {{
            let [first, to_second, to_third] = &$slopes;
            for (axis, column) in $columns.iter_mut().enumerate() {
                column.store(index, b * to_second[axis] + c * to_third[axis] + first[axis]);
            }
        }};
    }
    let attributes = hits.attributes;
    if attributes.normal {
        store!(hits.normal, triangle.normal);
    }
    if attributes.tangent {
        store!(hits.tangent, triangle.tangent);
    }
    if attributes.position {
        store!(hits.position, triangle.position);
    }
    if attributes.color {
        store!(hits.color, triangle.color);
    }
    if attributes.volume_scale {
        hits.volume_scale.store(index, zero + triangle.volume_scale);
    }
    if attributes.barycentrics {
        Vec3x8([has_area.select(a * scale, centroid), b, c]).store(&mut hits.barycentrics, index);
    }
    if attributes.uvs == [false; 2] {
        return;
    }

    let inverse = total.abs().simd_gt(1e-30).select(total.recip(), zero);
    let (per_x, per_y) = (inverse * ndc_per_pixel.x, inverse * ndc_per_pixel.y);
    let (b_x, c_x) =
        ((b * -total_plane.x + second.x) * per_x, (c * -total_plane.x + third.x) * per_x);
    let (b_y, c_y) =
        ((b * -total_plane.y + second.y) * per_y, (c * -total_plane.y + third.y) * per_y);
    for set in 0..2 {
        if attributes.uvs[set] {
            let (footprints, [_, to_second, to_third]) =
                (&mut hits.footprints[set], triangle.uvs[set]);
            store!(footprints.uv, triangle.uvs[set]);
            for axis in 0..2 {
                footprints.ddx[axis].store(index, b_x * to_second[axis] + c_x * to_third[axis]);
                footprints.ddy[axis].store(index, b_y * to_second[axis] + c_y * to_third[axis]);
            }
        }
    }
}
