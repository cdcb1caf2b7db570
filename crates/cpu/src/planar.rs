//! Images of floats, laid out for bilinear lookups in SIMD.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8};
use glam::{UVec2, Vec2, Vec3, Vec4};
use triptych_scene::FloatImage;

use crate::lanes::{Vec3x8, gather_pairs, transposed};
use crate::math::mix;

/// The most texels of an image that is also kept as quads, which take four times the cache.
const MAX_QUAD_TEXELS: usize = 128 * 128;

/// An image with a plane for each channel, and a border of one texel that repeats in u and clamps
/// in v, so that a lookup need not. A grey image, such as the built-in sky, has one channel.
pub struct PlanarImage {
    size: Vec2,
    stride: usize,
    /// Each channel's texels, as the bits of floats.
    channels: Vec<Vec<u32>>,
    /// For a small image, each texel again with the three that a tap there also reads, so that one load has all four.
    quads: Vec<Vec<Vec4>>,
}

/// The index of the upper left of four texels, and the weights of the right and the lower ones.
pub struct BilinearTap<S: Simd> {
    first: [u32; 8],
    weights: [f32x8<S>; 2],
}

impl PlanarImage {
    pub fn new(
        [width, height]: [usize; 2],
        count: usize,
        value: impl Fn(usize, usize) -> f32,
    ) -> Self {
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
        let (stride, channels) = (width + 2, Vec::from_iter((0..count).map(plane)));
        let quads_of = |plane: &Vec<u32>| {
            let quad =
                |at: &[u32]| Vec4::from([0, 1, stride, stride + 1].map(|i| f32::from_bits(at[i])));
            plane.windows(stride + 2).map(quad).collect()
        };
        let quads =
            channels.iter().filter(|_| width * height <= MAX_QUAD_TEXELS).map(quads_of).collect();
        Self { size, stride, channels, quads }
    }

    pub fn of_image(&FloatImage { width, height, ref texels }: &FloatImage) -> Self {
        let is_grey = texels.iter().all(|texel| texel.x == texel.y && texel.y == texel.z);
        let size = [width as usize, height as usize];
        Self::new(size, if is_grey { 1 } else { 3 }, |texel, channel| texels[texel][channel])
    }

    pub fn size(&self) -> UVec2 {
        self.size.as_uvec2()
    }

    pub fn texel(&self, x: usize, y: usize) -> Vec3 {
        let (index, count) = ((y + 1) * self.stride + x + 1, self.channels.len());
        Vec3::from([0, 1, 2].map(|channel| f32::from_bits(self.channels[channel % count][index])))
    }

    /// The tap at `x` and `y`, which count the border and are whole at texel centres.
    #[inline(always)]
    pub fn tap<S: Simd>(&self, x: f32x8<S>, y: f32x8<S>) -> BilinearTap<S> {
        let (column, row): (i32x8<S>, i32x8<S>) = (x.to_int(), y.to_int());
        BilinearTap {
            first: *(row * self.stride as i32 + column).cast_unsigned(),
            weights: [x - column.to_float::<f32x8<S>>(), y - row.to_float::<f32x8<S>>()],
        }
    }

    #[inline(always)]
    pub fn fetch<S: Simd>(&self, channel: usize, tap: &BilinearTap<S>) -> f32x8<S> {
        let (plane, [right, lower]) = (&self.channels[channel], tap.weights);
        if let Some(quads) = self.quads.get(channel) {
            let (last, mut lanes) =
                (quads.len().checked_sub(1).expect("an image has a texel"), [Vec4::ZERO; 8]);
            for (quad, &first) in lanes.iter_mut().zip(&tap.first) {
                *quad = quads[(first as usize).min(last)];
            }
            let [a, b, c, d] = transposed(right.simd, &lanes);
            return mix(mix(a, b, right), mix(c, d, right), lower);
        }
        // Slices of one length share their bounds checks.
        let (upper, lower_rows) = (&plane[..plane.len() - self.stride], &plane[self.stride..]);
        let [a, b] = gather_pairs(right.simd, upper, &tap.first);
        let [c, d] = gather_pairs(right.simd, lower_rows, &tap.first);
        mix(mix(a.bitcast(), b.bitcast(), right), mix(c.bitcast(), d.bitcast(), right), lower)
    }

    /// The tap at texture coordinates from 0 to 1.
    #[inline(always)]
    pub fn tap_at<S: Simd>(&self, [u, v]: [f32x8<S>; 2]) -> BilinearTap<S> {
        self.tap(u * self.size.x + 0.5, v * self.size.y + 0.5)
    }

    #[inline(always)]
    pub fn color<S: Simd>(&self, uv: [f32x8<S>; 2]) -> Vec3x8<S> {
        let tap = self.tap_at(uv);
        let red = self.fetch(0, &tap);
        if self.channels.len() == 1 {
            return Vec3x8([red; 3]);
        }
        Vec3x8([red, self.fetch(1, &tap), self.fetch(2, &tap)])
    }
}
