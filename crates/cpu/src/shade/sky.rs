//! The prefiltered environment map and the split-sum BRDF table, laid out for SIMD lookups.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8};
use glam::Vec2;
use triptych_scene::{FloatImage, PrefilteredEnvironment};

use super::lanes::{Vec3x8, gather_pairs};
use super::math::{atan2_turns, mix, one_minus};

pub struct Sky {
    /// The unfiltered environment map, and then its prefiltered specular levels.
    levels: Vec<PlanarImage>,
    diffuse: PlanarImage,
    brdf_lut: PlanarImage,
}

impl Sky {
    /// `brdf_lut` is a square table of the specular lobe's directional albedo.
    pub fn new(environment: PrefilteredEnvironment, brdf_lut: &[Vec2]) -> Self {
        let PrefilteredEnvironment { radiance, glossy, diffuse } = environment;
        let side = brdf_lut.len().isqrt();
        Self {
            levels: [radiance].into_iter().chain(glossy).map(PlanarImage::of_image).collect(),
            diffuse: PlanarImage::of_image(diffuse),
            brdf_lut: PlanarImage::new([side; 2], 2, |texel, channel| brdf_lut[texel][channel]),
        }
    }

    #[inline(always)]
    pub fn radiance<S: Simd>(&self, uv: [f32x8<S>; 2]) -> Vec3x8<S> {
        self.levels[0].color(uv)
    }

    #[inline(always)]
    pub fn diffuse<S: Simd>(&self, uv: [f32x8<S>; 2]) -> Vec3x8<S> {
        self.diffuse.color(uv)
    }

    /// Samples the specular levels, blending the two that each lane's roughness lies between.
    #[inline(always)]
    pub fn glossy<S: Simd>(&self, uv: [f32x8<S>; 2], roughness: f32x8<S>) -> Vec3x8<S> {
        let lod = roughness.sqrt() * (self.levels.len() - 1) as f32;
        let mut sum = Vec3x8([f32x8::splat(lod.simd, 0.0); 3]);
        let (first, last) = (lod.floor().reduce_min() as usize, lod.ceil().reduce_max() as usize);
        for level in first..self.levels.len().min(last.saturating_add(1)) {
            let weight = one_minus((lod - level as f32).abs()).max(0.0);
            sum = sum + self.levels[level].color(uv) * weight;
        }
        sum
    }

    /// The split-sum scale and bias, from the table that `albedos_at` reads in the shaders.
    #[inline(always)]
    pub fn split_sum<S: Simd>(&self, n_dot_v: f32x8<S>, roughness: f32x8<S>) -> [f32x8<S>; 2] {
        let last = self.brdf_lut.size.x - 1.0;
        let tap = self.brdf_lut.tap(n_dot_v.sqrt() * last + 1.0, roughness * last + 1.0);
        [self.brdf_lut.fetch(0, &tap), self.brdf_lut.fetch(1, &tap)]
    }
}

/// A direction's equirectangular coordinates: `sky_uv` of the shaders. It may have any length.
#[inline(always)]
pub fn sky_uv<S: Simd>(direction: Vec3x8<S>, z_up: bool) -> [f32x8<S>; 2] {
    let [x, y, z] = direction.0;
    let (y, z) = if z_up { (z, -y) } else { (y, z) };
    [atan2_turns(z, x) + 0.5, atan2_turns((x * x + z * z).sqrt(), y) * 2.0]
}

/// An image with a plane for each channel, and a border of one texel that repeats in u and clamps
/// in v, so that a lookup need not. A grey image, such as the built-in sky, has one channel.
struct PlanarImage {
    size: Vec2,
    stride: usize,
    /// Each channel's texels, as the bits of floats.
    channels: Vec<Vec<u32>>,
}

/// The index of the upper left of four texels, and the weights of the right and the lower ones.
struct BilinearTap<S: Simd> {
    first: [u32; 8],
    weights: [f32x8<S>; 2],
}

impl PlanarImage {
    fn new([width, height]: [usize; 2], count: usize, value: impl Fn(usize, usize) -> f32) -> Self {
        let plane = |channel| {
            let mut plane = Vec::with_capacity((width + 2) * (height + 2));
            for y in [0].into_iter().chain(0..height).chain([height - 1]) {
                let bits = |x| value(y * width + x, channel).to_bits();
                plane.push(bits(width - 1));
                plane.extend((0..width).map(bits));
                plane.push(bits(0));
            }
            plane
        };
        let size = Vec2::new(width as f32, height as f32);
        Self { size, stride: width + 2, channels: (0..count).map(plane).collect() }
    }

    fn of_image(FloatImage { width, height, texels }: FloatImage) -> Self {
        let is_grey = texels.iter().all(|texel| texel.x == texel.y && texel.y == texel.z);
        let size = [width as usize, height as usize];
        Self::new(size, if is_grey { 1 } else { 3 }, |texel, channel| texels[texel][channel])
    }

    /// The tap at `x` and `y`, which count the border and are whole at texel centres.
    #[inline(always)]
    fn tap<S: Simd>(&self, x: f32x8<S>, y: f32x8<S>) -> BilinearTap<S> {
        let (column, row): (i32x8<S>, i32x8<S>) = (x.to_int(), y.to_int());
        BilinearTap {
            first: *(row * self.stride as i32 + column).cast_unsigned(),
            weights: [x - column.to_float::<f32x8<S>>(), y - row.to_float::<f32x8<S>>()],
        }
    }

    #[inline(always)]
    fn fetch<S: Simd>(&self, channel: usize, tap: &BilinearTap<S>) -> f32x8<S> {
        let (plane, [right, lower]) = (&self.channels[channel], tap.weights);
        let [a, b] = gather_pairs(right.simd, plane, &tap.first);
        let [c, d] = gather_pairs(right.simd, &plane[self.stride..], &tap.first);
        mix(mix(a.bitcast(), b.bitcast(), right), mix(c.bitcast(), d.bitcast(), right), lower)
    }

    #[inline(always)]
    fn color<S: Simd>(&self, [u, v]: [f32x8<S>; 2]) -> Vec3x8<S> {
        let tap = self.tap(u * self.size.x + 0.5, v * self.size.y + 0.5);
        let red = self.fetch(0, &tap);
        if self.channels.len() == 1 {
            return Vec3x8([red; 3]);
        }
        Vec3x8([red, self.fetch(1, &tap), self.fetch(2, &tap)])
    }
}
