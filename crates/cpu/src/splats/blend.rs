//! Blends one tile's splats from front to back, eight pixels at a time, as `shaders/splats/blend.comp` does.

use std::f32::consts::LOG2_E;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::{IVec2, UVec2, Vec3};
use triptych_scene::shared::{
    MAX_SPLAT_ALPHA, MIN_SPLAT_ALPHA, MIN_SPLAT_TRANSMITTANCE, NO_SURFACE,
};

use super::composite::{Film, Layer};
use super::project::Projected;
use crate::lanes::{LANES, lane_indices};
use crate::math::{clamp, exp2, or_zero};

pub const TILE: UVec2 = UVec2::new(32, 16);
/// A row has room for a packet that starts at its last pixel, so packets need no alignment.
const STRIDE: usize = TILE.x as usize + LANES;
/// How many splats are blended between two tests of whether the whole tile is opaque.
const SPLATS_PER_TEST: usize = 64;

type Plane = [f32; STRIDE * TILE.y as usize];

/// One tile's pixels, as planes.
pub struct TileBlender {
    corner: UVec2,
    extent: UVec2,
    picture_width: usize,
    color: [Plane; 3],
    transmittance: Plane,
    /// The place in the tile's list of the last splat that met a transmittance of a half or more, as a float's bits.
    median: Plane,
    /// Whether any pixel has a surface. Without one, the planes below are not used.
    has_surfaces: bool,
    /// The transmittance of the splats in front of `limit`.
    in_front: Plane,
    surface: Plane,
    /// The depth behind which splats count only by `uncovered`.
    limit: Plane,
    uncovered: Plane,
}

impl Default for TileBlender {
    fn default() -> Self {
        let (corner, extent, picture_width, has_surfaces) = Default::default();
        let [transmittance, median, in_front, surface, limit, uncovered] = [[0.0; _]; 6];
        let color = [[0.0; _]; 3];
        Self {
            corner,
            extent,
            picture_width,
            color,
            transmittance,
            median,
            has_surfaces,
            in_front,
            surface,
            limit,
            uncovered,
        }
    }
}

impl TileBlender {
    /// Starts a tile. `depths` are those of the picture's surfaces, and `film` is the tile's band.
    pub fn begin(&mut self, corner: UVec2, size: UVec2, depths: &[f32], film: Option<&Film>) {
        (self.corner, self.extent, self.picture_width) =
            (corner, (size - corner).min(TILE), size.x as usize);
        // What lies outside the tile counts as opaque from the start.
        (self.color, self.transmittance, self.has_surfaces) = ([[0.0; _]; 3], [0.0; _], false);
        for row in self.transmittance.chunks_mut(STRIDE).take(self.extent.y as usize) {
            row[..self.extent.x as usize].fill(1.0);
        }
        if depths.is_empty() {
            return;
        }
        self.in_front = self.transmittance;
        let depth_at = |pixel: UVec2| depths[(pixel.y * size.x + pixel.x) as usize];
        for (index, in_band, pixel) in self.pixels() {
            let (surface, uncovered) =
                (depth_at(pixel), 1.0 - film.map_or(0.0, |film| film.coverage(in_band)));
            // A pixel on a surface's antialiased edge may have coverage and no depth, and then takes its nearest neighbour's.
            let neighbour = |step: i32| {
                pixel.saturating_add_signed(IVec2::new(step % 3, step / 3) - 1).min(size - 1)
            };
            let nearest = || (0..9).map(neighbour).map(depth_at).fold(NO_SURFACE, f32::min);
            let limit = if surface == NO_SURFACE && uncovered < 1.0 { nearest() } else { surface };
            (self.surface[index], self.limit[index], self.uncovered[index]) =
                (surface, limit, uncovered);
            self.has_surfaces |= limit != NO_SURFACE;
        }
    }

    #[inline(always)]
    pub fn blend<S: Simd>(&mut self, simd: S, splats: &[&Projected]) {
        for (place, splat) in splats.iter().enumerate() {
            if place % SPLATS_PER_TEST == SPLATS_PER_TEST - 1 && self.is_opaque(simd) {
                return;
            }
            let [first, end] = [splat.first, splat.end]
                .map(|at| at.as_uvec2().saturating_sub(self.corner).min(self.extent));
            let (offset, conic) =
                (self.corner.as_vec2() + 0.5 - splat.centre, splat.conic * -LOG2_E);
            let place = f32x8::splat(simd, f32::from_bits(place as u32));
            for x in (first.x as usize..end.x as usize).step_by(LANES) {
                let dx = (lane_indices(simd) + x as i32).to_float::<f32x8<S>>() + offset.x;
                let (square, mixed) = (dx * dx * (0.5 * conic.x), dx * conic.y);
                for y in first.y..end.y {
                    let dy = y as f32 + offset.y;
                    let power = square + (mixed + 0.5 * conic.z * dy) * dy;
                    self.blend_packet(y as usize * STRIDE + x, splat, power, place);
                }
            }
        }
    }

    /// Blends a splat into eight pixels, where its Gaussian is two to this power.
    #[inline(always)]
    fn blend_packet<S: Simd>(
        &mut self,
        index: usize,
        splat: &Projected,
        power: f32x8<S>,
        place: f32x8<S>,
    ) {
        let (simd, lanes) = (power.simd, index..index + LANES);
        macro_rules! load {
            ($plane:expr) => {
                f32x8::from_slice(simd, &$plane[lanes.clone()])
            };
        }
        let before = load!(self.transmittance);
        let is_open = before.simd_ge(MIN_SPLAT_TRANSMITTANCE);
        if is_open.all_false() {
            return;
        }
        let alpha = (exp2(clamp(power, -16.0, 0.0)) * splat.opacity).min(MAX_SPLAT_ALPHA);
        let mut weight = or_zero(is_open & alpha.simd_ge(MIN_SPLAT_ALPHA), alpha * before);
        let after = before - weight;
        after.store_slice(&mut self.transmittance[lanes.clone()]);
        before
            .simd_ge(0.5)
            .select(place, load!(self.median))
            .store_slice(&mut self.median[lanes.clone()]);
        if self.has_surfaces {
            let is_in_front = load!(self.limit).simd_gt(splat.depth);
            is_in_front
                .select(after, load!(self.in_front))
                .store_slice(&mut self.in_front[lanes.clone()]);
            weight = is_in_front.select(weight, weight * load!(self.uncovered));
        }
        for (plane, level) in self.color.iter_mut().zip(splat.color.to_array()) {
            (load!(plane) + weight * level).store_slice(&mut plane[lanes.clone()]);
        }
    }

    #[inline(always)]
    fn is_opaque<S: Simd>(&self, simd: S) -> bool {
        for packet in self.transmittance.as_chunks().0 {
            if f32x8::load_array(simd, *packet).simd_ge(MIN_SPLAT_TRANSMITTANCE).any_true() {
                return false;
            }
        }
        true
    }

    /// Writes the tile into its band of the visibility buffer and of the film.
    pub fn finish(&self, splats: &[&Projected], ids: &mut [[u32; 2]], mut film: Option<&mut Film>) {
        for (index, in_band, _) in
            self.pixels().filter(|&(index, ..)| self.transmittance[index] < 1.0)
        {
            let (transmittance, color) = (
                self.transmittance[index],
                Vec3::from(self.color.each_ref().map(|plane| plane[index])),
            );
            let (surface, in_front, uncovered) = match self.has_surfaces {
                true => (self.surface[index], self.in_front[index], self.uncovered[index]),
                false => (NO_SURFACE, transmittance, 1.0),
            };
            let median =
                (transmittance < 0.5).then(|| splats[self.median[index].to_bits() as usize]);
            if let Some(median) = median.filter(|median| median.depth < surface) {
                ids[in_band] = median.ids;
            }
            if let Some(film) = &mut film {
                film.composite(
                    in_band,
                    Layer { color, in_front, behind: (in_front - transmittance) * uncovered },
                );
            }
        }
    }

    /// Each pixel's index in the planes, its index in the band, and its place in the picture.
    fn pixels(&self) -> impl Iterator<Item = (usize, usize, UVec2)> + use<> {
        let (corner, extent, width) = (self.corner, self.extent, self.picture_width);
        (0..extent.y).flat_map(move |y| {
            let (first, first_in_band) =
                (y as usize * STRIDE, y as usize * width + corner.x as usize);
            (0..extent.x).map(move |x| {
                (first + x as usize, first_in_band + x as usize, corner + UVec2::new(x, y))
            })
        })
    }
}
