//! The first half of texture sampling: which texels each pixel reads, and with what weights.
//!
//! It follows the Vulkan spec's "Image Operations". Taps depend on a texture's size and not on its
//! texels, so a material's maps can share them.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, mask32x8};
use fearless_simd_macros::simd;
use glam::Vec2;
use triptych_scene::shared::Map;
use triptych_scene::{Filter, Sampler, Texture, Wrap};

use super::hits::Footprints;
use crate::lanes::{Column, LANES, packets, prefetch};
use crate::math::{clamp, log2, one_minus};

/// One bilinear tap for each of eight pixels: two adjacent texels in each of two rows.
#[repr(C, align(32))]
pub struct Tap {
    /// The texel indices at which the upper pair and the lower pair start.
    pub rows: [[u32; LANES]; 2],
    /// The weights of the upper left, upper right, lower left and lower right texels.
    pub weights: [[f32; LANES]; 4],
    /// The index among the hits of the first of the eight pixels.
    pub index: usize,
}

impl Tap {
    /// Prefetches texels. Neighbouring pixels mostly share cache lines, so three of the eight stand for all.
    #[inline(always)]
    pub fn prefetch<S: Simd>(&self, simd: S, texels: &[u32]) {
        for row in &self.rows {
            for lane in [0, 4, 7] {
                prefetch(simd, texels.as_ptr().wrapping_add(row[lane] as usize).cast());
            }
        }
    }
}

/// One mip level for each lane.
#[derive(Clone, Copy)]
pub struct MipLevels<S: Simd> {
    pub start: i32x8<S>,
    pub size: [i32x8<S>; 2],
}

impl<S: Simd> MipLevels<S> {
    #[inline(always)]
    pub fn first(simd: S, texture: &Texture) -> Self {
        let size = [texture.width as i32, texture.height as i32];
        let size = [i32x8::splat(simd, size[0]), i32x8::splat(simd, size[1])];
        Self { start: i32x8::splat(simd, 0), size }
    }

    #[inline(always)]
    fn at_level(level: i32x8<S>, texture: &Texture, starts: &[i32; 16]) -> Self {
        let (mut start, [width, height]) = ([0; LANES], Self::first(level.simd, texture).size);
        if level.simd_eq(level[0]).all_true() {
            start = [starts[level[0] as usize % 16]; LANES];
        } else {
            for lane in 0..LANES {
                start[lane] = starts[level[lane] as usize % 16];
            }
        }
        let size = [(width >> level).max(1), (height >> level).max(1)];
        Self { start: start.simd_into(level.simd), size }
    }

    /// Steps to the next coarser level in the lanes where `mask` is set.
    #[inline(always)]
    fn next(self, mask: mask32x8<S>) -> Self {
        let Self { start, size: [width, height] } = self;
        Self {
            start: mask.select(start + width * height, start),
            size: [
                mask.select((width >> 1).max(1), width),
                mask.select((height >> 1).max(1), height),
            ],
        }
    }
}

/// The two texels that a lookup falls between along one axis.
pub struct AxisTexels<S: Simd> {
    pub first: i32x8<S>,
    pub second: i32x8<S>,
    /// The weight of the second texel.
    pub weight: f32x8<S>,
}

/// Applies the wrap mode. The result is between 0 and 1, whatever the coordinate was.
#[inline(always)]
pub fn wrapped<S: Simd>(coordinate: f32x8<S>, wrap: Wrap) -> f32x8<S> {
    let folded = match wrap {
        Wrap::Repeat => coordinate - coordinate.floor(),
        Wrap::Mirror => (coordinate - (coordinate * 0.5).round_ties_even() * 2.0).abs(),
        Wrap::Clamp => coordinate,
    };
    clamp(folded, 0.0, 1.0)
}

/// Finds the texels around a wrapped coordinate. The lanes of `nearest` read one texel only.
#[inline(always)]
pub fn axis_texels<S: Simd>(
    coordinate: f32x8<S>,
    size: i32x8<S>,
    wrap: Wrap,
    nearest: Option<mask32x8<S>>,
) -> AxisTexels<S> {
    let (texels, last): (f32x8<S>, _) = (size.to_float(), size - 1);
    let mut position = coordinate * texels - 0.5;
    if let Some(nearest) = nearest {
        position = nearest.select((coordinate * texels).floor().min(texels - 1.0), position);
    }
    if wrap != Wrap::Repeat {
        position = position.max(0.0).min(texels - 1.0);
    }
    let floor = position.floor();
    let before: i32x8<S> = floor.to_int();
    AxisTexels {
        first: before.simd_lt(0).select(last, before),
        second: before.simd_lt(last).select(before + 1, i32x8::splat(size.simd, 0)),
        weight: position - floor,
    }
}

/// The mip level and the axis of anisotropy that follow from a pixel's footprint in a texture.
pub struct MipSelection<S: Simd> {
    /// The level of detail before clamping: `texture_lod` in the shaders.
    pub level: f32x8<S>,
    /// The squared length of the footprint's major axis, in texels.
    major_squared: f32x8<S>,
    x_is_major: mask32x8<S>,
    /// The squared size of the level's texels, in texels of mip 0.
    texel_squared: f32x8<S>,
}

impl<S: Simd> MipSelection<S> {
    #[inline(always)]
    pub fn new(
        simd: S,
        footprints: &Footprints,
        index: usize,
        size: Vec2,
        anisotropy: f32,
    ) -> Self {
        let Footprints { ddx, ddy, .. } = footprints;
        let (a, b) = (ddx[0].load(simd, index) * size.x, ddx[1].load(simd, index) * size.y);
        let (c, d) = (ddy[0].load(simd, index) * size.x, ddy[1].load(simd, index) * size.y);
        let (x, y) = (a * a + b * b, c * c + d * d);
        let major_squared = x.max(y);
        let texel_squared =
            clamp((major_squared * (anisotropy * anisotropy).recip()).max(x.min(y)), 1e-8, 1e30);
        Self {
            level: log2(texel_squared) * 0.5,
            major_squared,
            x_is_major: x.simd_gt(y),
            texel_squared,
        }
    }
}

/// A map, with the texture and sampler state that it is read with.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub map: &'a Map,
    pub texture: &'a Texture,
    pub sampler: Sampler,
    pub anisotropy: f32,
}

/// Lists the taps of `count` pixels.
#[simd]
pub fn build_taps<S: Simd>(
    simd: S,
    lookup: Lookup,
    footprints: &Footprints,
    count: usize,
    taps: &mut Vec<Tap>,
) {
    let Lookup { map, texture, sampler, .. } = lookup;
    let anisotropy = if sampler.is_smooth() { lookup.anisotropy } else { 1.0 };
    let mut starts = [0; 16];
    starts
        .iter_mut()
        .zip(texture.level_ranges())
        .for_each(|(start, level)| *start = level.start as i32);
    taps.clear();
    if anisotropy == 1.0 && sampler == Sampler::default() {
        return build_trilinear_taps(simd, lookup, &starts, footprints, count, taps);
    }
    for index in packets(count) {
        let selection = MipSelection::new(simd, footprints, index, map.size, anisotropy);
        let minified = selection.level.simd_gt(0.0);
        let nearest = match (sampler.min_filter, sampler.mag_filter) {
            (Filter::Linear, Filter::Linear) => None,
            (Filter::Nearest, Filter::Linear) => Some(minified),
            (Filter::Linear, Filter::Nearest) => Some(!minified),
            (Filter::Nearest, Filter::Nearest) => Some(mask32x8::splat(simd, true)),
        };
        let mut level = selection.level.max(0.0).min(map.last_level);
        if sampler.mip != Some(Filter::Linear) {
            level = (level + 0.5).ceil() - 1.0;
        }
        let (finer, coarser_weight) = (level.floor(), level - level.floor());
        let finer = MipLevels::at_level(finer.to_int(), texture, &starts);
        let builder = TapBuilder { index, finer, coarser_weight, wrap: sampler.wrap, nearest };

        let (u, v) = (footprints.uv[0].load(simd, index), footprints.uv[1].load(simd, index));
        if anisotropy == 1.0 {
            builder.trilinear(u, v, f32x8::splat(simd, 1.0), taps);
            continue;
        }
        // Anisotropic filtering spaces its probes evenly along the major axis, at most a texel of
        // the level apart.
        let Footprints { ddx, ddy, .. } = footprints;
        let du = selection.x_is_major.select(ddx[0].load(simd, index), ddy[0].load(simd, index));
        let dv = selection.x_is_major.select(ddx[1].load(simd, index), ddy[1].load(simd, index));
        let probe_count = clamp(
            (selection.major_squared / selection.texel_squared.max(1.0)).sqrt().ceil(),
            1.0,
            anisotropy,
        );
        let weight = probe_count.recip();
        for probe in 0..probe_count.reduce_max() as u32 {
            let offset = weight * (probe as f32 + 0.5) - 0.5;
            let weight = probe_count.simd_gt(probe as f32).select(weight, f32x8::splat(simd, 0.0));
            builder.trilinear(u + du * offset, v + dv * offset, weight, taps);
        }
    }
}

/// [`build_taps`] for the usual sampler, which is trilinear and repeats. Levels are chosen in a loop of their own, as one
/// long chain of dependent steps would keep the processor from starting on the next pixels.
#[inline(always)]
fn build_trilinear_taps<S: Simd>(
    simd: S,
    Lookup { map, texture, .. }: Lookup,
    starts: &[i32; 16],
    footprints: &Footprints,
    count: usize,
    taps: &mut Vec<Tap>,
) {
    let mut levels = Column::default();
    for index in packets(count) {
        let selection = MipSelection::new(simd, footprints, index, map.size, 1.0);
        levels.store(index, selection.level.max(0.0).min(map.last_level));
    }
    for index in packets(count) {
        let level = levels.load(simd, index);
        let builder = TapBuilder {
            index,
            finer: MipLevels::at_level(level.floor().to_int(), texture, starts),
            coarser_weight: level - level.floor(),
            wrap: [Wrap::Repeat; 2],
            nearest: None,
        };
        let (u, v) = (footprints.uv[0].load(simd, index), footprints.uv[1].load(simd, index));
        builder.trilinear(u, v, f32x8::splat(simd, 1.0), taps);
    }
}

/// Eight pixels whose levels and filters have been chosen.
struct TapBuilder<S: Simd> {
    index: usize,
    finer: MipLevels<S>,
    coarser_weight: f32x8<S>,
    wrap: [Wrap; 2],
    nearest: Option<mask32x8<S>>,
}

impl<S: Simd> TapBuilder<S> {
    #[inline(always)]
    fn trilinear(&self, u: f32x8<S>, v: f32x8<S>, weight: f32x8<S>, taps: &mut Vec<Tap>) {
        let uv = [wrapped(u, self.wrap[0]), wrapped(v, self.wrap[1])];
        self.bilinear(self.finer, uv, weight * one_minus(self.coarser_weight), taps);
        let has_coarser = self.coarser_weight.simd_gt(0.0);
        if has_coarser.any_true() {
            self.bilinear(self.finer.next(has_coarser), uv, weight * self.coarser_weight, taps);
        }
    }

    #[inline(always)]
    fn bilinear(
        &self,
        level: MipLevels<S>,
        uv: [f32x8<S>; 2],
        weight: f32x8<S>,
        taps: &mut Vec<Tap>,
    ) {
        let x = axis_texels(uv[0], level.size[0], self.wrap[0], self.nearest);
        let y = axis_texels(uv[1], level.size[1], self.wrap[1], self.nearest);
        let rows = [level.start + y.first * level.size[0], level.start + y.second * level.size[0]];
        let row_weights = [weight * one_minus(y.weight), weight * y.weight];
        // Where the texture repeats between two texels, the second is not beside the first.
        let zero = f32x8::splat(weight.simd, 0.0);
        let beyond_seam = x.second.simd_eq(x.first + 1).select(zero, x.weight);
        self.push(rows, row_weights, x.first, [one_minus(x.weight), x.weight - beyond_seam], taps);
        if beyond_seam.simd_gt(0.0).any_true() {
            self.push(rows, row_weights, x.second, [beyond_seam, zero], taps);
        }
    }

    #[inline(always)]
    fn push(
        &self,
        rows: [i32x8<S>; 2],
        [upper, lower]: [f32x8<S>; 2],
        column: i32x8<S>,
        [left, right]: [f32x8<S>; 2],
        taps: &mut Vec<Tap>,
    ) {
        taps.push(Tap {
            rows: [*(rows[0] + column).cast_unsigned(), *(rows[1] + column).cast_unsigned()],
            weights: [*(upper * left), *(upper * right), *(lower * left), *(lower * right)],
            index: self.index,
        });
    }
}
