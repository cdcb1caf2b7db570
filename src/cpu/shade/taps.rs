//! The first half of a sampler: which texels each pixel reads, and how much each counts.
//!
//! It follows the Vulkan spec's "Image Operations". Taps depend on a texture's size and not on its
//! texels, so a material's maps can share them.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, mask32x8};
use fearless_simd_macros::simd;
use glam::Vec2;

use super::hits::Footprints;
use super::lanes::{LANES, packets};
use super::math::{clamp, log2, one_minus};
use crate::scene::{Filter, Sampler, Texture, Wrap};
use crate::shared::Map;

/// For each of eight pixels, two texels side by side in each of two rows.
#[repr(C, align(32))]
pub struct Tap {
    /// Where the upper pair starts in the texture, and the lower.
    pub rows: [[u32; LANES]; 2],
    /// Upper left, upper right, lower left, lower right.
    pub weights: [[f32; LANES]; 4],
    /// The first of the pixels.
    pub at: usize,
}

/// One mip level for each lane.
#[derive(Clone, Copy)]
pub struct Levels<S: Simd> {
    pub start: i32x8<S>,
    pub size: [i32x8<S>; 2],
}

impl<S: Simd> Levels<S> {
    #[inline(always)]
    pub fn first(simd: S, texture: &Texture) -> Self {
        let size = [texture.width as i32, texture.height as i32];
        let size = [i32x8::splat(simd, size[0]), i32x8::splat(simd, size[1])];
        Self { start: i32x8::splat(simd, 0), size }
    }

    #[inline(always)]
    fn numbered(number: i32x8<S>, texture: &Texture, starts: &[i32; 16]) -> Self {
        let (mut start, [width, height]) = ([0; LANES], Self::first(number.simd, texture).size);
        for lane in 0..LANES {
            start[lane] = starts[number[lane] as usize % 16];
        }
        let size = [(width >> number).max(1), (height >> number).max(1)];
        Self { start: start.simd_into(number.simd), size }
    }

    /// The next level where `mask` is set.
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

/// Where a lookup falls along one axis.
pub struct Between<S: Simd> {
    pub first: i32x8<S>,
    pub second: i32x8<S>,
    /// How much the second counts.
    pub share: f32x8<S>,
}

/// Brings a coordinate to between 0 and 1, whatever it was.
#[inline(always)]
pub fn wrapped<S: Simd>(coordinate: f32x8<S>, wrap: Wrap) -> f32x8<S> {
    let folded = match wrap {
        Wrap::Repeat => coordinate - coordinate.floor(),
        Wrap::Mirror => (coordinate - (coordinate * 0.5).round_ties_even() * 2.0).abs(),
        Wrap::Clamp => coordinate,
    };
    clamp(folded, 0.0, 1.0)
}

/// `coordinate` has been wrapped. The lanes of `nearest` read one texel only.
#[inline(always)]
pub fn between<S: Simd>(
    coordinate: f32x8<S>,
    size: i32x8<S>,
    wrap: Wrap,
    nearest: Option<mask32x8<S>>,
) -> Between<S> {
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
    Between {
        first: before.simd_lt(0).select(last, before),
        second: before.simd_lt(last).select(before + 1, i32x8::splat(size.simd, 0)),
        share: position - floor,
    }
}

/// A pixel's footprint in a texture.
pub struct Stretch<S: Simd> {
    /// `level_of` in the shaders.
    pub level: f32x8<S>,
    /// The square of the longer axis, in texels.
    longer: f32x8<S>,
    x_is_longer: mask32x8<S>,
    /// The square of the size of the level's texels.
    texel: f32x8<S>,
}

impl<S: Simd> Stretch<S> {
    #[inline(always)]
    pub fn new(simd: S, footprints: &Footprints, at: usize, size: Vec2, anisotropy: f32) -> Self {
        let Footprints { along_x, along_y, .. } = footprints;
        let (a, b) = (along_x[0].load(simd, at) * size.x, along_x[1].load(simd, at) * size.y);
        let (c, d) = (along_y[0].load(simd, at) * size.x, along_y[1].load(simd, at) * size.y);
        let (x, y) = (a * a + b * b, c * c + d * d);
        let longer = x.max(y);
        let texel = clamp((longer * (anisotropy * anisotropy).recip()).max(x.min(y)), 1e-8, 1e30);
        Self { level: log2(texel) * 0.5, longer, x_is_longer: x.simd_gt(y), texel }
    }
}

/// How one map is read.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub map: &'a Map,
    pub texture: &'a Texture,
    pub sampler: Sampler,
    pub anisotropy: f32,
}

/// Lists the taps of `count` pixels.
#[simd]
pub fn plan<S: Simd>(
    simd: S,
    lookup: Lookup,
    footprints: &Footprints,
    count: usize,
    taps: &mut Vec<Tap>,
) {
    let Lookup { map, texture, sampler, .. } = lookup;
    let anisotropy = if sampler.is_smooth() { lookup.anisotropy } else { 1.0 };
    let mut starts = [0; 16];
    starts.iter_mut().zip(texture.level_ranges()).for_each(|(at, level)| *at = level.start as i32);
    taps.clear();
    for at in packets(count) {
        let stretch = Stretch::new(simd, footprints, at, map.size, anisotropy);
        let minified = stretch.level.simd_gt(0.0);
        let nearest = match (sampler.minify, sampler.magnify) {
            (Filter::Linear, Filter::Linear) => None,
            (Filter::Nearest, Filter::Linear) => Some(minified),
            (Filter::Linear, Filter::Nearest) => Some(!minified),
            (Filter::Nearest, Filter::Nearest) => Some(mask32x8::splat(simd, true)),
        };
        let mut level = stretch.level.max(0.0).min(map.last_level);
        if sampler.mip != Some(Filter::Linear) {
            level = (level + 0.5).ceil() - 1.0;
        }
        let (finer, coarser_share) = (level.floor(), level - level.floor());
        let finer = Levels::numbered(finer.to_int(), texture, &starts);
        let pixels = Pixels { at, finer, coarser_share, wrap: sampler.wrap, nearest };

        let (u, v) = (footprints.uv[0].load(simd, at), footprints.uv[1].load(simd, at));
        if anisotropy == 1.0 {
            pixels.trilinear(u, v, f32x8::splat(simd, 1.0), taps);
            continue;
        }
        // Evenly along the longer axis, a texel of the level apart or less.
        let Footprints { along_x, along_y, .. } = footprints;
        let du = stretch.x_is_longer.select(along_x[0].load(simd, at), along_y[0].load(simd, at));
        let dv = stretch.x_is_longer.select(along_x[1].load(simd, at), along_y[1].load(simd, at));
        let probes =
            clamp((stretch.longer / stretch.texel.max(1.0)).sqrt().ceil(), 1.0, anisotropy);
        let share = probes.recip();
        for probe in 0..probes.reduce_max() as u32 {
            let offset = share * (probe as f32 + 0.5) - 0.5;
            let share = probes.simd_gt(probe as f32).select(share, f32x8::splat(simd, 0.0));
            pixels.trilinear(u + du * offset, v + dv * offset, share, taps);
        }
    }
}

/// Eight pixels whose levels and filters have been chosen.
struct Pixels<S: Simd> {
    at: usize,
    finer: Levels<S>,
    coarser_share: f32x8<S>,
    wrap: [Wrap; 2],
    nearest: Option<mask32x8<S>>,
}

impl<S: Simd> Pixels<S> {
    #[inline(always)]
    fn trilinear(&self, u: f32x8<S>, v: f32x8<S>, share: f32x8<S>, taps: &mut Vec<Tap>) {
        let uv = [wrapped(u, self.wrap[0]), wrapped(v, self.wrap[1])];
        self.bilinear(self.finer, uv, share * one_minus(self.coarser_share), taps);
        let has_coarser = self.coarser_share.simd_gt(0.0);
        if has_coarser.any_true() {
            self.bilinear(self.finer.next(has_coarser), uv, share * self.coarser_share, taps);
        }
    }

    #[inline(always)]
    fn bilinear(&self, level: Levels<S>, uv: [f32x8<S>; 2], share: f32x8<S>, taps: &mut Vec<Tap>) {
        let x = between(uv[0], level.size[0], self.wrap[0], self.nearest);
        let y = between(uv[1], level.size[1], self.wrap[1], self.nearest);
        let rows = [level.start + y.first * level.size[0], level.start + y.second * level.size[0]];
        let shares = [share * one_minus(y.share), share * y.share];
        // Where the texture repeats between two texels, the second is not beside the first.
        let zero = f32x8::splat(share.simd, 0.0);
        let beyond_seam = x.second.simd_eq(x.first + 1).select(zero, x.share);
        self.push(rows, shares, x.first, [one_minus(x.share), x.share - beyond_seam], taps);
        if beyond_seam.simd_gt(0.0).any_true() {
            self.push(rows, shares, x.second, [beyond_seam, zero], taps);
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
            at: self.at,
        });
    }
}
