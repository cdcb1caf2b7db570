//! The film: accumulates and tone-maps a tile's samples while they are still in the cache.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use triptych_scene::Backdrop;
use triptych_scene::shared::View;

use super::environment::Environment;
use super::hits::{Hits, camera_rays};
use super::sky::Sky;
use super::tile::Tile;
use super::tonemap::{Tonemap, TonemapSettings};
use crate::lanes::{
    Column, LANES, TILE_HEIGHT, TILE_PIXELS, TILE_WIDTH, Vec3x8, lane_indices, packets,
};

/// The images that a sample is added to. Each is the size of the visibility buffer.
pub struct Film<'a> {
    /// The mean radiance, with coverage in alpha. A picture of one sample can do without it.
    pub accumulation: Option<&'a mut [[f32; 4]]>,
    /// How many samples `accumulation` holds already.
    pub sample_index: u32,
    /// The tone-mapped mean, this sample included, as sRGB with straight alpha.
    pub display: Option<(&'a mut [[u8; 4]], TonemapSettings)>,
}

/// The rows of a film that one task has to itself.
pub struct Band<'a> {
    width: usize,
    accumulation: Option<&'a mut [[f32; 4]]>,
    sample_index: u32,
    display: Option<(&'a mut [[u8; 4]], Tonemap)>,
}

impl<'a> Film<'a> {
    pub(super) fn into_bands(self, size: glam::UVec2, backdrop: Backdrop) -> Vec<Band<'a>> {
        let (width, sample_index) = (size.x as usize, self.sample_index);
        let mut accumulations =
            self.accumulation.map(|accumulation| accumulation.chunks_mut(width * TILE_HEIGHT));
        let mut displays = self.display.map(|(display, tone)| {
            let tonemap = Tonemap::new(tone, backdrop);
            display.chunks_mut(width * TILE_HEIGHT).map(move |band| (band, tonemap))
        });
        let band = |_| Band {
            width,
            accumulation: accumulations.as_mut().and_then(Iterator::next),
            sample_index,
            display: displays.as_mut().and_then(Iterator::next),
        };
        (0..size.y.div_ceil(TILE_HEIGHT as u32)).map(band).collect()
    }
}

/// One sample of each pixel of a tile, by pixel index: radiance and coverage.
#[derive(Default)]
pub struct Samples(pub [Column; 4]);

impl Samples {
    pub fn write_opaque(&mut self, hits: &Hits, radiance: &[Column; 3]) {
        let [red, green, blue, coverage] = &mut self.0;
        if hits.count == TILE_PIXELS {
            [red, green, blue].into_iter().zip(radiance).for_each(|(to, from)| to.clone_from(from));
            return coverage.0.fill(1.0);
        }
        for (hit, &pixel_index) in hits.pixel_indices.0[..hits.count].iter().enumerate() {
            let pixel_index = pixel_index as usize % TILE_PIXELS;
            [
                red.0[pixel_index],
                green.0[pixel_index],
                blue.0[pixel_index],
                coverage.0[pixel_index],
            ] = [radiance[0].0[hit], radiance[1].0[hit], radiance[2].0[hit], 1.0];
        }
    }

    /// Composites the hits over the samples, each with the alpha at its pixel. `throughput` is how much
    /// of the backdrop shows in each pixel so far.
    pub fn blend_over(
        &mut self,
        hits: &Hits,
        (radiance, transmittance): (&[Column; 3], Option<&[Column; 3]>),
        alphas: &Column,
        throughput: &mut [Column; 3],
    ) {
        for (hit, &pixel_index) in hits.pixel_indices.0[..hits.count].iter().enumerate() {
            let pixel = pixel_index as usize % TILE_PIXELS;
            let (alpha, mut min_shown) = (alphas.0[pixel], 1.0);
            for channel in 0..3 {
                let through = transmittance.map_or(0.0, |columns| columns[channel].0[hit]);
                let (behind, shown) = (self.0[channel].0[pixel], &mut throughput[channel].0[pixel]);
                self.0[channel].0[pixel] +=
                    (radiance[channel].0[hit] + through * behind - behind) * alpha;
                *shown += (through * *shown - *shown) * alpha;
                min_shown = shown.min(min_shown);
            }
            self.0[3].0[pixel] = 1.0 - min_shown;
        }
    }

    /// Sets each channel of `throughput` to what the samples leave uncovered.
    pub fn begin_blending(&self, throughput: &mut [Column; 3]) {
        for column in throughput {
            column
                .0
                .iter_mut()
                .zip(&self.0[3].0)
                .for_each(|(shown, coverage)| *shown = 1.0 - coverage);
        }
    }
}

/// Fills the samples with the backdrop. Only the ground's shadow has any coverage.
#[simd]
pub fn clear<S: Simd>(
    simd: S,
    view: &View,
    environment: &Environment,
    tile: Tile,
    samples: &mut Samples,
) {
    for index in packets(TILE_PIXELS) {
        let (mut radiance, mut shadow) =
            (Vec3x8::splat(simd, environment.backdrop.rgba().truncate()), f32x8::splat(simd, 0.0));
        if !environment.is_plain() {
            let (origin, direction) =
                camera_rays(view, tile.corner, lane_indices(simd) + index as i32);
            (radiance, shadow) = environment.backdrop_along(simd, origin, direction);
        }
        radiance.store(&mut samples.0, index);
        samples.0[3].store(index, shadow);
    }
}

/// Adds the environment as tinted glass shows it over a transparent background. Alpha has no colour,
/// so it can stand only for the least of the three channels of `throughput`.
#[simd]
pub fn add_tint<S: Simd>(
    simd: S,
    (view, sky): (&View, &Sky),
    tile: Tile,
    throughput: &[Column; 3],
    samples: &mut Samples,
) {
    for index in packets(TILE_PIXELS) {
        let shown = Vec3x8::load(simd, throughput, index);
        let tint = shown - Vec3x8([shown.min_component(); 3]);
        if tint.max_component().simd_gt(0.0).any_true() {
            let (_, direction) = camera_rays(view, tile.corner, lane_indices(simd) + index as i32);
            let radiance = Vec3x8::load(simd, &samples.0, index);
            (radiance + tint * sky.radiance(sky.uv(direction))).store(&mut samples.0, index);
        }
    }
}

/// The fast path for a tile that shows only a plain backdrop. Returns whether it could be taken.
#[simd]
pub fn try_add_backdrop<S: Simd>(simd: S, backdrop: Backdrop, tile: Tile, band: &mut Band) -> bool {
    let (color, stride) = (backdrop.rgba().truncate(), band.width);
    let rows = (0..tile.height).map(|y| y * stride + tile.corner.x as usize);
    let rows = rows.map(|first| first..first + tile.width);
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
pub fn add_samples<S: Simd>(simd: S, samples: &Samples, tile: Tile, band: &mut Band) {
    for index in packets(tile.height * TILE_WIDTH) {
        let (x, y) = (index % TILE_WIDTH, index / TILE_WIDTH);
        if x >= tile.width {
            continue;
        }
        let first = y * band.width + tile.corner.x as usize + x;
        let pixels = first..first + LANES.min(tile.width - x);
        let [red, green, blue] = Vec3x8::load(simd, &samples.0, index).0;
        let mut value = [red, green, blue, samples.0[3].load(simd, index)];
        if let Some(accumulation) = &mut band.accumulation {
            let accumulation = &mut accumulation[pixels.clone()];
            if band.sample_index > 0 {
                let mut previous = [[0.0; 4]; LANES];
                copy(accumulation, &mut previous);
                for (value, previous) in value.iter_mut().zip(to_planes(simd, &previous)) {
                    *value = previous + (*value - previous) / (band.sample_index + 1) as f32;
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

/// Copies as much as both slices have: a whole vector, except at the picture's right edge.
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
