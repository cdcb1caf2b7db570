//! The prefiltered sky and the table of the specular lobe, laid out for lookups in SIMD.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8};
use glam::Vec2;

use super::lanes::{Vec3x8, gather_pairs};
use super::math::{mix, one_minus, turns};
use crate::scene::{FloatImage, PrefilteredEnvironment};

pub struct Sky {
    /// The sky itself, and then the glossy levels.
    levels: Vec<Planes>,
    diffuse: Planes,
    table: Planes,
}

impl Sky {
    /// `table` is the specular lobe's directional albedo, a square.
    pub fn new(light: PrefilteredEnvironment, table: &[Vec2]) -> Self {
        let PrefilteredEnvironment { radiance, glossy, diffuse } = light;
        let side = table.len().isqrt();
        Self {
            levels: [radiance].into_iter().chain(glossy).map(Planes::of_image).collect(),
            diffuse: Planes::of_image(diffuse),
            table: Planes::new([side; 2], 2, |texel, channel| table[texel][channel]),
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

    /// Blends the two levels that each lane's roughness lies between.
    #[inline(always)]
    pub fn glossy<S: Simd>(&self, uv: [f32x8<S>; 2], roughness: f32x8<S>) -> Vec3x8<S> {
        let blur = roughness.sqrt() * (self.levels.len() - 1) as f32;
        let mut sum = Vec3x8([f32x8::splat(blur.simd, 0.0); 3]);
        let (first, last) = (blur.floor().reduce_min() as usize, blur.ceil().reduce_max() as usize);
        for level in first..self.levels.len().min(last.saturating_add(1)) {
            let share = one_minus((blur - level as f32).abs()).max(0.0);
            sum = sum + self.levels[level].color(uv) * share;
        }
        sum
    }

    /// `split_albedo` of the shaders.
    #[inline(always)]
    pub fn split_albedo<S: Simd>(&self, n_dot_v: f32x8<S>, roughness: f32x8<S>) -> [f32x8<S>; 2] {
        let last = self.table.size.x - 1.0;
        let spot = self.table.spot(n_dot_v.sqrt() * last + 1.0, roughness * last + 1.0);
        [self.table.fetch(0, &spot), self.table.fetch(1, &spot)]
    }
}

/// `sky_uv` of the shaders. The direction may have any length.
#[inline(always)]
pub fn sky_uv<S: Simd>(direction: Vec3x8<S>, z_up: bool) -> [f32x8<S>; 2] {
    let [x, y, z] = direction.0;
    let (y, z) = if z_up { (z, -y) } else { (y, z) };
    [turns(z, x) + 0.5, turns((x * x + z * z).sqrt(), y) * 2.0]
}

/// An image with each channel on its own, and a border of one texel that repeats in u and clamps
/// in v, so that a lookup need not. A grey image, as the built-in sky is, has one channel.
struct Planes {
    size: Vec2,
    stride: usize,
    /// The bits of floats.
    channels: Vec<Vec<u32>>,
}

/// The upper left of four texels, and how much the right and the lower ones count.
struct Spot<S: Simd> {
    first: [u32; 8],
    shares: [f32x8<S>; 2],
}

impl Planes {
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

    /// Texel centres are at whole coordinates, which count the border.
    #[inline(always)]
    fn spot<S: Simd>(&self, x: f32x8<S>, y: f32x8<S>) -> Spot<S> {
        let (column, row): (i32x8<S>, i32x8<S>) = (x.to_int(), y.to_int());
        Spot {
            first: *(row * self.stride as i32 + column).cast_unsigned(),
            shares: [x - column.to_float::<f32x8<S>>(), y - row.to_float::<f32x8<S>>()],
        }
    }

    #[inline(always)]
    fn fetch<S: Simd>(&self, channel: usize, spot: &Spot<S>) -> f32x8<S> {
        let (plane, [right, lower]) = (&self.channels[channel], spot.shares);
        let [a, b] = gather_pairs(right.simd, plane, &spot.first);
        let [c, d] = gather_pairs(right.simd, &plane[self.stride..], &spot.first);
        mix(mix(a.bitcast(), b.bitcast(), right), mix(c.bitcast(), d.bitcast(), right), lower)
    }

    #[inline(always)]
    fn color<S: Simd>(&self, [u, v]: [f32x8<S>; 2]) -> Vec3x8<S> {
        let spot = self.spot(u * self.size.x + 0.5, v * self.size.y + 0.5);
        let red = self.fetch(0, &spot);
        if self.channels.len() == 1 {
            return Vec3x8([red; 3]);
        }
        Vec3x8([red, self.fetch(1, &spot), self.fetch(2, &spot)])
    }
}
