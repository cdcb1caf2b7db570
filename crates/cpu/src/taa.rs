//! Temporal anti-aliasing (TAA): `shaders/taa/`, which explains the method.

use glam::{IVec2, UVec2, Vec2, Vec4};
use rayon::prelude::*;
use triptych_scene::shared::{
    TAA_CHANGING_FRAMES, TAA_CLIP_SIGMAS, TAA_MOTION_TOLERANCE, TAA_MOVING_FRAMES,
    TAA_STILL_FRAMES, TAA_TRUSTED_MOTION, TAA_TRUSTED_SIGMAS,
};

use crate::motion::Motion;

/// The memory of two frames' history, and of finding one's motion.
pub const BYTES_PER_PIXEL: usize = 2 * size_of::<Pixel>() + 2 * size_of::<Motion>();

/// What a frame leaves of one pixel for the next.
#[derive(Clone, Copy, Default)]
pub struct Pixel {
    /// The anti-aliased colour.
    pub resolved: Vec4,
    /// The history's 2×2 texels, row by row, and how many samples each is worth.
    colors: [Vec4; 4],
    samples: [f32; 4],
    motion: Vec2,
}

/// An earlier frame, which may have another size than this one.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub size: UVec2,
    pub pixels: &'a [Pixel],
}

/// A frame and its history: `ResolveTaa` of the shaders.
pub struct Inputs<'a> {
    pub size: UVec2,
    pub radiance: &'a [[f32; 4]],
    pub motion: &'a [Motion],
    pub history: Option<History<'a>>,
    pub sample_weights: Vec4,
    pub is_changing: bool,
}

/// What this frame has in the 3×3 pixels around one.
struct Neighbourhood {
    mean: Vec4,
    deviation: Vec4,
    floor: Vec4,
    motion: Vec2,
}

/// What the history has for one pixel's texels.
struct Reprojected {
    colors: [Vec4; 4],
    samples: Vec4,
    /// The samples that a texel makes up to by borrowing that of another.
    min_samples: f32,
}

/// Blends a frame with its history, into `to`.
pub fn resolve(inputs: &Inputs, to: &mut Vec<Pixel>) {
    to.resize(inputs.radiance.len(), Pixel::default());
    to.par_chunks_mut(inputs.size.x as usize).enumerate().for_each(|(y, row)| {
        for (x, pixel) in (0..).zip(row) {
            *pixel = inputs.resolve(IVec2::new(x, y as i32));
        }
    });
}

/// Fades from an earlier frame to `accumulation`, which `weight` gives a weight in each row.
pub fn fade(
    history: History,
    size: UVec2,
    accumulation: &[[f32; 4]],
    weight: impl Fn(u32) -> f32 + Sync,
) -> Vec<[f32; 4]> {
    let faded = |(index, &accumulated): (usize, &[f32; 4])| {
        let pixel = UVec2::new(index as u32 % size.x, index as u32 / size.x);
        let position = history_position(pixel.as_vec2() + 0.5, size, history.size);
        let (corner, within) = (floor(position), position - floor(position).as_vec2());
        let at = |x, y| history.pixels[index_of(corner + IVec2::new(x, y), history.size)].resolved;
        let color =
            at(0, 0).lerp(at(1, 0), within.x).lerp(at(0, 1).lerp(at(1, 1), within.x), within.y);
        match weight(pixel.y) {
            0.0 => color.into(),
            weight => color.lerp(accumulated.into(), weight).into(),
        }
    };
    accumulation.par_iter().enumerate().with_min_len(1 << 12).map(faded).collect()
}

impl Inputs<'_> {
    fn resolve(&self, pixel: IVec2) -> Pixel {
        let (color, near) =
            (self.color_at(index_of(pixel, self.size)), self.neighbourhood_of(pixel));
        let fresh = Reprojected { colors: [color; 4], samples: Vec4::ZERO, min_samples: 0.1 };
        let Reprojected { mut colors, samples, min_samples } =
            self.history.and_then(|history| self.reproject(history, pixel, &near)).unwrap_or(fresh);
        let weights = self.sample_weights.max(min_samples - samples);
        let samples = samples + weights;
        for (texel, share) in colors.iter_mut().zip((weights / samples).to_array()) {
            *texel = texel.lerp(color, share);
        }
        let resolved = (colors.iter().sum::<Vec4>() / 4.0).max(near.floor);
        Pixel {
            resolved: resolved.with_w(resolved.w.min(1.0)),
            colors,
            samples: samples.into(),
            motion: near.motion,
        }
    }

    fn reproject(
        &self,
        history: History,
        pixel: IVec2,
        near: &Neighbourhood,
    ) -> Option<Reprojected> {
        let texels = 2 * history.size;
        let centre =
            history_position(2.0 * (pixel.as_vec2() + 0.5 + near.motion), 2 * self.size, texels);
        if !(centre.min_element() > -0.5 && centre.cmplt(texels.as_vec2() - 0.5).all()) {
            return None;
        }
        let (mut samples, mut motion_change, mut min_samples) = ([0.0; 4], 0.0, 0.1);
        let mut is_flat = near.deviation.cmple(1e-3 * near.mean).all();
        let (columns, rows) = history.offsets::<2>(floor(centre));
        for (texel, samples) in samples.iter_mut().enumerate() {
            let index = rows[texel >> 1] + columns[texel & 1];
            *samples = history.pixels[index / 4].samples[index % 4];
            motion_change += near.motion.distance(history.pixels[index / 4].motion) / 4.0;
            is_flat &=
                history.pixels[index / 4].resolved.abs_diff_eq(near.mean, 1e-3 * near.mean.x);
        }
        // A plain background, which is much of most pictures, is not worth interpolating.
        let (mut colors, mean, deviation) = if is_flat {
            ([near.mean; 4], near.mean, Vec4::ZERO)
        } else {
            history.sample(centre - 0.5)
        };
        let speed = near.motion.length() + f32::from(self.size != history.size);
        let moving = (8.0 * speed).min(1.0);
        let mut frames = ((1.0 - moving) / TAA_STILL_FRAMES + moving / TAA_MOVING_FRAMES).recip();
        frames = frames.min(1.0 + TAA_MOTION_TOLERANCE / (motion_change * motion_change + 1e-3));
        let mut trusted = (deviation - 0.1 * mean).max(Vec4::ZERO)
            * (TAA_TRUSTED_SIGMAS / (1.0 + motion_change * motion_change / TAA_TRUSTED_MOTION));
        if self.is_changing {
            let change = brightness((mean - near.mean).abs())
                / brightness(near.deviation + 0.02 * near.mean + 1e-20);
            frames = frames.min(TAA_CHANGING_FRAMES / (1.0 + 16.0 * change.powi(4)));
            (min_samples, trusted) = (min_samples + (change * change).min(1.0), Vec4::ZERO);
        }
        if self.is_changing || speed > 1e-3 {
            let reach = TAA_CLIP_SIGMAS * near.deviation;
            let low = near.mean
                - reach
                - trusted * (1.0 - deviation / (near.mean + 1e-20)).max(Vec4::ZERO);
            colors = colors.map(|color| color.max(low).min(near.mean + reach + trusted));
        }
        Some(Reprojected {
            colors,
            samples: Vec4::from(samples).min(Vec4::splat(frames / 4.0)),
            min_samples,
        })
    }

    fn neighbourhood_of(&self, pixel: IVec2) -> Neighbourhood {
        let (mut sum, mut squares, mut nearest) =
            (Vec4::ZERO, Vec4::ZERO, self.motion[index_of(pixel, self.size)]);
        let (mut min, mut max) = (Vec4::INFINITY, Vec4::splat(1e-20));
        for y in -1..=1 {
            for x in -1..=1 {
                let index = index_of(pixel + IVec2::new(x, y), self.size);
                let color = self.color_at(index);
                (sum, squares) = (sum + color, squares + color * color);
                (min, max) = (min.min(color), max.max(color));
                if self.motion[index].depth < 0.98 * nearest.depth {
                    nearest = self.motion[index];
                }
            }
        }
        let (mean, deviation) = moments(sum, squares, 9.0);
        Neighbourhood { mean, deviation, floor: min * (1.0 - min / max), motion: nearest.vector }
    }

    fn color_at(&self, index: usize) -> Vec4 {
        Vec4::from(self.radiance[index]).min(Vec4::splat(1e18))
    }
}

impl History<'_> {
    /// The offsets of N columns and N rows of texels, clamped to the picture. A column's and a row's add up
    /// to four times the pixel's index, plus the texel's place in it.
    fn offsets<const N: usize>(&self, corner: IVec2) -> ([usize; N], [usize; N]) {
        let (last, width) = (2 * self.size.as_ivec2() - 1, self.size.x as usize);
        let column = |step: usize| (corner.x + step as i32).min(last.x).max(0) as usize;
        let row = |step: usize| (corner.y + step as i32).min(last.y).max(0) as usize;
        (
            std::array::from_fn(|step| column(step) / 2 * 4 + column(step) % 2),
            std::array::from_fn(|step| row(step) / 2 * 4 * width + row(step) % 2 * 2),
        )
    }

    /// Interpolates 2×2 texels from `position`. Also returns the mean and the deviation of the 7×7 that it reads.
    fn sample(&self, position: Vec2) -> ([Vec4; 4], Vec4, Vec4) {
        let (corner, mut sum, mut squares) = (floor(position), Vec4::ZERO, Vec4::ZERO);
        let [across, down] = (position - corner.as_vec2()).to_array().map(quintic_weights);
        let (columns, rows) = self.offsets::<7>(corner - 2);
        let (mut left, mut right) = ([Vec4::ZERO; 7], [Vec4::ZERO; 7]);
        for y in 0..7 {
            let mut texels = [Vec4::ZERO; 7];
            for (texel, column) in texels.iter_mut().zip(columns) {
                *texel = self.pixels[(rows[y] + column) / 4].colors[(rows[y] + column) % 4];
                (sum, squares) = (sum + *texel, squares + *texel * *texel);
            }
            [left[y], right[y]] = interpolate(across, texels);
        }
        let ([top_left, bottom_left], [top_right, bottom_right]) =
            (interpolate(down, left), interpolate(down, right));
        let (mean, deviation) = moments(sum, squares, 49.0);
        ([top_left, top_right, bottom_left, bottom_right], mean, deviation)
    }
}

/// Weighs the first six of seven values, and the last six.
#[inline(always)]
fn interpolate(weights: [f32; 6], values: [Vec4; 7]) -> [Vec4; 2] {
    let mut sums = [Vec4::ZERO; 2];
    for (tap, weight) in weights.into_iter().enumerate() {
        sums = [sums[0] + weight * values[tap], sums[1] + weight * values[tap + 1]];
    }
    sums
}

/// The mean and the standard deviation of `count` values, from their sum and that of their squares.
fn moments(sum: Vec4, squares: Vec4, count: f32) -> (Vec4, Vec4) {
    let mean = sum * count.recip();
    (mean, (squares * count.recip() - mean * mean).max(Vec4::ZERO).map(f32::sqrt))
}

/// Rounds down a position of -8 or more, without the library call that SSE2 makes of `floor`.
fn floor(position: Vec2) -> IVec2 {
    (position + 8.0).as_ivec2() - 8
}

/// A position in the picture, as texel coordinates of a history that may have another size.
fn history_position(position: Vec2, size: UVec2, history_size: UVec2) -> Vec2 {
    let scaled = (position - 0.5 * size.as_vec2()) * (history_size.y as f32 / size.y as f32);
    (scaled + 0.5 * history_size.as_vec2() - 0.5).clamp(Vec2::splat(-4.0), Vec2::splat(1e6))
}

/// The index of the nearest pixel that is inside the picture.
fn index_of(pixel: IVec2, size: UVec2) -> usize {
    let inside = pixel.clamp(IVec2::ZERO, size.as_ivec2() - 1);
    inside.y as usize * size.x as usize + inside.x as usize
}

/// The weights of Lagrange interpolation through six texels, at `t` past the third.
#[inline(always)]
fn quintic_weights(t: f32) -> [f32; 6] {
    let (outer, middle, inner) = ((t + 2.0) * (t - 3.0), (t + 1.0) * (t - 2.0), t * (t - 1.0));
    [
        (t - 3.0) * middle * inner * (-1.0 / 120.0),
        (t - 2.0) * outer * inner * (1.0 / 24.0),
        (t - 1.0) * outer * middle * (-1.0 / 12.0),
        t * outer * middle * (1.0 / 12.0),
        (t + 1.0) * outer * inner * (-1.0 / 24.0),
        (t + 2.0) * middle * inner * (1.0 / 120.0),
    ]
}

fn brightness(color: Vec4) -> f32 {
    color.truncate().element_sum() / 3.0
}
