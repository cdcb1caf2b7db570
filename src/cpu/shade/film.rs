//! A tile's samples go into the mean and through the tone curve while they are still in the cache.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Lighting;
use super::hits::{Hits, camera_rays};
use super::lanes::{Column, LANES, Vec3x8, lane_numbers, packets};
use super::sky::sky_uv;
use super::tile::{TILE_HEIGHT, TILE_PIXELS, TILE_WIDTH, Tile};
use super::tonemap::{Tone, Tonemap};
use crate::scene::Backdrop;
use crate::shared::View;

/// Where a sample goes. Each image has a pixel for each of the visibility image's.
pub struct Film<'a> {
    /// Radiance, and coverage in alpha. A picture of one sample can do without.
    pub accumulation: Option<&'a mut [[f32; 4]]>,
    /// How many samples `accumulation` holds already.
    pub sample_index: u32,
    /// The mean with this sample in it, as sRGB with straight alpha.
    pub display: Option<(&'a mut [[u8; 4]], Tone)>,
}

/// The part of a film that one task has to itself.
pub struct Band<'a> {
    width: usize,
    accumulation: Option<&'a mut [[f32; 4]]>,
    sample_index: u32,
    display: Option<(&'a mut [[u8; 4]], Tonemap)>,
}

impl<'a> Film<'a> {
    pub(super) fn into_bands(self, size: glam::UVec2, backdrop: Backdrop) -> Vec<Band<'a>> {
        let (width, sample_index) = (size.x as usize, self.sample_index);
        let mut means =
            self.accumulation.map(|accumulation| accumulation.chunks_mut(width * TILE_HEIGHT));
        let mut displays = self.display.map(|(display, tone)| {
            let tonemap = Tonemap::new(tone, backdrop);
            display.chunks_mut(width * TILE_HEIGHT).map(move |band| (band, tonemap))
        });
        let band = |_| Band {
            width,
            accumulation: means.as_mut().and_then(Iterator::next),
            sample_index,
            display: displays.as_mut().and_then(Iterator::next),
        };
        (0..size.y.div_ceil(TILE_HEIGHT as u32)).map(band).collect()
    }
}

/// One sample of each pixel of a tile, by place: radiance and coverage.
#[derive(Default)]
pub struct Samples([Column; 4]);

impl Samples {
    pub fn cover(&mut self, hits: &Hits, radiance: &[Column; 3]) {
        let [red, green, blue, coverage] = &mut self.0;
        if hits.count == TILE_PIXELS {
            [red, green, blue].into_iter().zip(radiance).for_each(|(to, from)| to.clone_from(from));
            return coverage.0.fill(1.0);
        }
        for (hit, &place) in hits.places.0[..hits.count].iter().enumerate() {
            let place = place as usize % TILE_PIXELS;
            [red.0[place], green.0[place], blue.0[place], coverage.0[place]] =
                [radiance[0].0[hit], radiance[1].0[hit], radiance[2].0[hit], 1.0];
        }
    }

    /// Lays the hits over the samples, each by the alpha at its place.
    pub fn blend_over(&mut self, hits: &Hits, radiance: &[Column; 3], alphas: &Column) {
        for (hit, &place) in hits.places.0[..hits.count].iter().enumerate() {
            let (place, over) =
                (place as usize, [radiance[0].0[hit], radiance[1].0[hit], radiance[2].0[hit], 1.0]);
            for (column, over) in self.0.iter_mut().zip(over) {
                column.0[place] += (over - column.0[place]) * alphas.0[place];
            }
        }
    }
}

/// Makes every sample one that meets no surface.
#[simd]
pub fn clear<S: Simd>(
    simd: S,
    view: &View,
    lighting: &Lighting,
    tile: Tile,
    samples: &mut Samples,
) {
    for at in packets(TILE_PIXELS) {
        let radiance = if lighting.backdrop == Backdrop::Sky {
            let rays = camera_rays(view, tile.corner, lane_numbers(simd) + at as i32);
            lighting.sky.radiance(sky_uv(rays, lighting.z_up))
        } else {
            Vec3x8::splat(simd, lighting.backdrop.rgba().truncate())
        };
        radiance.store(&mut samples.0, at);
        samples.0[3].store(at, f32x8::splat(simd, 0.0));
    }
}

/// The short way for a tile that shows only a plain backdrop. Returns whether it could be taken.
#[simd]
pub fn expose_empty<S: Simd>(simd: S, backdrop: Backdrop, tile: Tile, band: &mut Band) -> bool {
    let (color, stride) = (backdrop.rgba().truncate(), band.width);
    let rows = (0..tile.height).map(|y| y * stride + tile.corner.x as usize);
    let rows = rows.map(|first| first..first + tile.width);
    if backdrop == Backdrop::Sky {
        return false;
    }
    if let Some(accumulation) = &mut band.accumulation {
        let empty = color.extend(0.0).to_array();
        if band.sample_index == 0 {
            rows.clone().for_each(|row| accumulation[row].fill(empty));
        } else if rows.clone().any(|row| accumulation[row].iter().any(|pixel| pixel[3] != 0.0)) {
            return false;
        }
    }
    if let Some((display, tonemap)) = &mut band.display {
        let [pixel, ..] = tonemap.apply(Vec3x8::splat(simd, color), f32x8::splat(simd, 0.0));
        rows.for_each(|row| display[row].fill(pixel));
    }
    true
}

#[simd]
pub fn expose<S: Simd>(simd: S, samples: &Samples, tile: Tile, band: &mut Band) {
    for at in packets(tile.height * TILE_WIDTH) {
        let (x, y) = (at % TILE_WIDTH, at / TILE_WIDTH);
        if x >= tile.width {
            continue;
        }
        let first = y * band.width + tile.corner.x as usize + x;
        let pixels = first..first + LANES.min(tile.width - x);
        let [red, green, blue] = Vec3x8::load(simd, &samples.0, at).0;
        let mut value = [red, green, blue, samples.0[3].load(simd, at)];
        if let Some(accumulation) = &mut band.accumulation {
            let accumulation = &mut accumulation[pixels.clone()];
            if band.sample_index > 0 {
                let mut earlier = [[0.0; 4]; LANES];
                copy(accumulation, &mut earlier);
                for (value, earlier) in value.iter_mut().zip(to_planes(simd, &earlier)) {
                    *value = earlier + (*value - earlier) / (band.sample_index + 1) as f32;
                }
            }
            copy(&to_pixels(value), accumulation);
        }
        if let Some((display, tonemap)) = &mut band.display {
            let [red, green, blue, coverage] = value;
            copy(&tonemap.apply(Vec3x8([red, green, blue]), coverage), &mut display[pixels]);
        }
    }
}

/// As much as both have, which is all of a vector but at the picture's right edge.
#[inline(always)]
fn copy<T: Copy>(from: &[T], to: &mut [T]) {
    match (from.first_chunk::<LANES>(), to.first_chunk_mut()) {
        (Some(from), Some(to)) => *to = *from,
        _ => to.iter_mut().zip(from).for_each(|(to, from)| *to = *from),
    }
}

#[inline(always)]
fn to_planes<S: Simd>(simd: S, pixels: &[[f32; 4]; LANES]) -> [f32x8<S>; 4] {
    let [a, b, c, d]: &[[f32; LANES]; 4] = bytemuck::cast_ref(pixels);
    let (red_blue, green_alpha) = f32x8::load_array(simd, *a).deinterleave(*b);
    let (more_red_blue, more_green_alpha) = f32x8::load_array(simd, *c).deinterleave(*d);
    let (red, blue) = red_blue.deinterleave(more_red_blue);
    let (green, alpha) = green_alpha.deinterleave(more_green_alpha);
    [red, green, blue, alpha]
}

#[inline(always)]
fn to_pixels<S: Simd>([red, green, blue, alpha]: [f32x8<S>; 4]) -> [[f32; 4]; LANES] {
    let (red_blue, green_alpha) = (red.interleave(blue), green.interleave(alpha));
    let ((a, b), (c, d)) =
        (red_blue.0.interleave(green_alpha.0), red_blue.1.interleave(green_alpha.1));
    bytemuck::cast([*a, *b, *c, *d])
}
