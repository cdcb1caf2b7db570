//! The denoiser of `shaders/denoise/`: an edge-avoiding à-trous filter (Dammertz et al. 2010), steered
//! by each pixel's variance as in SVGF (Schied et al. 2017). The shaders explain its terms.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x8};
use fearless_simd_macros::simd;
use glam::{IVec2, UVec2, Vec3, Vec4};
use rayon::prelude::*;
use triptych_scene::shared::{
    DENOISE_ITERATIONS, EDGE_TOLERANCE, SIGMA_ALBEDO, SIGMA_COLOR, SIGMA_DEPTH, SIGMA_NORMAL,
    SYMMETRY,
};

use crate::lanes::{LANES, Vec3x8};
use crate::math::{exp, mix, or_zero};
use crate::path::Guides;

/// The pixels beside each row: as many as the widest taps reach past a packet. Their depth is 0, which
/// gives them no weight.
const MARGIN: usize = (1 << DENOISE_ITERATIONS) + LANES;

/// The host memory that denoising takes for each pixel.
pub const BYTES_PER_PIXEL: usize = 4 * size_of::<Vec4>() + size_of::<[f32; 2]>();

/// An image of four channels. A row holds each channel's run of pixels, with margins.
struct Planes {
    values: Vec<f32>,
    stride: usize,
}

impl Planes {
    fn from_fn(size: UVec2, pixel: impl Fn(IVec2) -> Vec4 + Sync) -> Self {
        let stride = size.x as usize + 2 * MARGIN;
        let mut values = vec![0.0; 4 * stride * size.y as usize];
        values.par_chunks_mut(4 * stride).enumerate().for_each(|(y, row)| {
            for x in 0..size.x as usize {
                let value = pixel(IVec2::new(x as i32, y as i32));
                (0..4).for_each(|channel| row[channel * stride + MARGIN + x] = value[channel]);
            }
        });
        Self { values, stride }
    }

    fn pixel(&self, x: usize, y: usize) -> Vec4 {
        Vec4::from(
            [0, 1, 2, 3].map(|channel| self.values[(4 * y + channel) * self.stride + MARGIN + x]),
        )
    }

    /// The eight pixels from `first`, whose row must be in the image.
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, first: IVec2) -> (Vec3x8<S>, f32x8<S>) {
        let start = 4 * first.y as usize * self.stride + (MARGIN as i32 + first.x) as usize;
        let mut channels = [f32x8::splat(simd, 0.0); 4];
        for (index, channel) in channels.iter_mut().enumerate() {
            *channel =
                f32x8::from_slice(simd, &self.values[start + index * self.stride..][..LANES]);
        }
        let [red, green, blue, alpha] = channels;
        (Vec3x8([red, green, blue]), alpha)
    }
}

/// The albedo, biased away from zero so that it can be divided by.
fn albedo_of(guides: &Guides) -> Vec3 {
    guides.albedo.truncate() + 0.01
}

/// Denoises the guides, which hold the means of `samples` samples, into `radiance`.
pub fn denoise(size: UVec2, guides: &[Guides], samples: u32, radiance: &mut [[f32; 4]]) {
    let (level, at) =
        (Level::new(), |pixel: IVec2| &guides[(pixel.y * size.x as i32 + pixel.x) as usize]);
    let normal_depth = Planes::from_fn(size, |pixel| at(pixel).normal_depth);
    let albedo = Planes::from_fn(size, |pixel| albedo_of(at(pixel)).extend(at(pixel).albedo.w));
    radiance.iter_mut().zip(guides).for_each(|(sum, guides)| *sum = guides.emission.into());
    for noisy in [|guides: &Guides| guides.direct, |guides: &Guides| guides.indirect] {
        let moments = Vec::from_par_iter(guides.par_iter().map(|guides| {
            let (light, scale) = (noisy(guides), 3.0 / albedo_of(guides).element_sum());
            [light.truncate().element_sum() / 3.0 * scale, light.w * scale * scale]
        }));
        let mut light = Planes::from_fn(size, |pixel| {
            let demodulated = noisy(at(pixel)).truncate() / albedo_of(at(pixel));
            demodulated.extend(variance_at(&moments, size.as_ivec2(), pixel, samples))
        });
        let mut filtered = vec![0.0; light.values.len()];
        for iteration in 0..DENOISE_ITERATIONS {
            let filter = Filter {
                light: &light,
                albedo: &albedo,
                normal_depth: &normal_depth,
                size,
                stride: 1 << iteration,
            };
            filtered.par_chunks_mut(4 * light.stride).enumerate().for_each(|(y, row)| {
                dispatch!(level, simd => filter_row(simd, &filter, y as i32, row));
            });
            std::mem::swap(&mut light.values, &mut filtered);
        }
        radiance.par_chunks_mut(size.x as usize).enumerate().for_each(|(y, row)| {
            for (x, sum) in row.iter_mut().enumerate() {
                *sum = (Vec4::from(*sum) + (light.pixel(x, y) * albedo.pixel(x, y)).with_w(0.0))
                    .into();
            }
        });
    }
}

/// The lesser of two estimates of a pixel's variance, from its neighbours' brightness and mean square.
fn variance_at(moments: &[[f32; 2]], size: IVec2, pixel: IVec2, samples: u32) -> f32 {
    let mirrored = |axis: usize| {
        let last = size[axis] - 1;
        [-2, -1, 0, 1, 2].map(|step| (last - (last - (pixel[axis] + step).abs()).abs()).max(0))
    };
    let columns = mirrored(0);
    let around = mirrored(1).map(|y| columns.map(|x| moments[(y * size.x + x) as usize]));
    let (mut sample_variance, mut spatial_variance) = (0.0, 0.0);
    for (row, row_weight) in around[1..].iter().zip([1.0, 2.0, 1.0]) {
        for (&[mean, square], weight) in row[1..].iter().zip([1.0, 2.0, 1.0]) {
            sample_variance += (square - mean * mean) * (row_weight * weight / 16.0);
        }
    }
    for (above, below) in around.iter().zip(&around[1..]) {
        let steps: [f32; 5] = std::array::from_fn(|x| below[x][0] - above[x][0]);
        spatial_variance += (0..4).map(|x| (steps[x + 1] - steps[x]).powi(2) / 64.0).sum::<f32>();
    }
    let limit = if samples < 4 { f32::MAX } else { sample_variance / samples as f32 };
    limit.min(2.0 * spatial_variance).clamp(0.0, 1e30)
}

/// One iteration of the filter: 5×5 taps, `stride` pixels apart.
struct Filter<'a> {
    light: &'a Planes,
    albedo: &'a Planes,
    normal_depth: &'a Planes,
    size: UVec2,
    stride: i32,
}

/// Eight pixels that are being filtered.
struct Centre<S: Simd> {
    first: IVec2,
    light: Vec3x8<S>,
    variance: f32x8<S>,
    normal: Vec3x8<S>,
    depth: f32x8<S>,
    albedo: Vec3x8<S>,
    slopes: [f32x8<S>; 2],
    /// One over the squared difference in normal at which a neighbour's weight falls to 1/e.
    normal_falloff: f32x8<S>,
    depth_tolerance: f32x8<S>,
    symmetry: f32x8<S>,
}

#[simd]
fn filter_row<S: Simd>(simd: S, filter: &Filter, y: i32, row: &mut [f32]) {
    for x in (0..filter.size.x as i32).step_by(LANES) {
        let centre = filter.centre(simd, IVec2::new(x, y));
        let (mut sum, mut variance, mut total) =
            (centre.light, centre.variance, f32x8::splat(simd, 1.0));
        for index in 0..if centre.depth.simd_gt(0.0).any_true() { 12 } else { 0 } {
            let tap = IVec2::new(index % 5, index / 5) - 2;
            let near = filter.edge_stopping_weight(simd, &centre, tap * filter.stride);
            let far = filter.edge_stopping_weight(simd, &centre, -tap * filter.stride);
            // The B3 spline: 1, 4, 6, 4, 1.
            let spline = tap
                .to_array()
                .map(|step| [1.0, 4.0 / 6.0, 1.0 / 6.0][step.unsigned_abs() as usize]);
            for (weight, light, its_variance) in [near, far] {
                let weight =
                    mix(weight, near.0.min(far.0), centre.symmetry) * (spline[0] * spline[1]);
                sum = sum + light * weight;
                variance += its_variance * weight * weight;
                total += weight;
            }
        }
        let [red, green, blue] = (sum * total.recip()).0;
        for (channel, value) in
            [red, green, blue, variance / (total * total)].into_iter().enumerate()
        {
            value.store_slice(
                &mut row[channel * filter.light.stride + MARGIN + x as usize..][..LANES],
            );
        }
    }
}

impl Filter<'_> {
    #[inline(always)]
    fn centre<S: Simd>(&self, simd: S, first: IVec2) -> Centre<S> {
        let ((light, variance), (normal, depth)) =
            (self.light.load(simd, first), self.normal_depth.load(simd, first));
        let (albedo, depth_square) = self.albedo.load(simd, first);
        // The depth gradient comes from the side that changes less, since the other may lie across an
        // edge.
        let mut slopes = [depth; 2];
        for (slope, axis) in slopes.iter_mut().zip(IVec2::AXES) {
            let (ahead, behind) =
                (self.depth(simd, first + axis) - depth, depth - self.depth(simd, first - axis));
            *slope = ahead.abs().simd_lt(behind.abs()).select(ahead, behind);
        }
        let normal_variance = (1.0 - normal.dot(normal)).max(0.0);
        let depth_deviation = (depth_square - depth * depth).max(0.0).sqrt();
        let normal_falloff =
            (normal_variance * EDGE_TOLERANCE + SIGMA_NORMAL * SIGMA_NORMAL).recip();
        Centre {
            first,
            light,
            variance,
            normal,
            depth,
            albedo,
            slopes,
            normal_falloff,
            depth_tolerance: depth * SIGMA_DEPTH + depth_deviation * EDGE_TOLERANCE + 1e-9,
            symmetry: normal_falloff * (SYMMETRY * SIGMA_NORMAL * SIGMA_NORMAL),
        }
    }

    /// The depths of eight pixels, which are 0 outside the picture.
    #[inline(always)]
    fn depth<S: Simd>(&self, simd: S, first: IVec2) -> f32x8<S> {
        let is_inside = (first.y as u32) < self.size.y;
        if is_inside { self.normal_depth.load(simd, first).1 } else { f32x8::splat(simd, 0.0) }
    }

    /// The edge-stopping weights of the pixels at `offset`, with their light and its variance.
    #[inline(always)]
    fn edge_stopping_weight<S: Simd>(
        &self,
        simd: S,
        centre: &Centre<S>,
        offset: IVec2,
    ) -> (f32x8<S>, Vec3x8<S>, f32x8<S>) {
        let (other, zero) = (centre.first + offset, f32x8::splat(simd, 0.0));
        if other.y as u32 >= self.size.y {
            return (zero, Vec3x8([zero; 3]), zero);
        }
        let ((light, variance), (normal, depth)) =
            (self.light.load(simd, other), self.normal_depth.load(simd, other));
        let [color, normal, albedo] = [
            light - centre.light,
            normal - centre.normal,
            self.albedo.load(simd, other).0 - centre.albedo,
        ];
        let expected = centre.slopes[0] * offset.x as f32 + centre.slopes[1] * offset.y as f32;
        let distance = (color.dot(color) / 3.0).sqrt()
            / ((centre.variance + variance).sqrt() * SIGMA_COLOR + 1e-9)
            + normal.dot(normal) * centre.normal_falloff
            + albedo.dot(albedo) * (SIGMA_ALBEDO * SIGMA_ALBEDO).recip()
            + (depth - centre.depth - expected).abs() / (centre.depth_tolerance + expected.abs());
        // A weight so small would only make slow, denormal numbers.
        let counts = depth.simd_gt(0.0) & centre.depth.simd_gt(0.0) & distance.simd_lt(16.0);
        (or_zero(counts, exp(-distance)), light, variance)
    }
}
