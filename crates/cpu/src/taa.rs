//! Temporal anti-aliasing (TAA): `shaders/taa/`, which gives the reasons.

use glam::{IVec2, UVec2, Vec2, Vec4};
use rayon::prelude::*;
use triptych_scene::shared::{
    TAA_CHANGING_FRAMES, TAA_CLIP_SIGMAS, TAA_MOTION_TOLERANCE, TAA_MOVING_FRAMES, TAA_STILL_FRAMES,
};

use crate::motion::Motion;

/// The memory of two frames' history, and of finding one's motion.
pub const BYTES_PER_PIXEL: usize = 2 * size_of::<Pixel>() + 2 * size_of::<Motion>();

/// What a frame leaves of one pixel for the next: 2×2 texels, row by row.
#[derive(Clone, Copy, Default)]
pub struct Pixel {
    colors: [Vec4; 4],
    /// How many samples each colour is worth.
    samples: [f32; 4],
    motion: Vec2,
}

/// An earlier frame, which may have another size than this one.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub size: UVec2,
    pub pixels: &'a [Pixel],
}

/// `ResolveTaa` of the shaders.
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
    motion: Vec2,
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
    let resolved: Vec<_> = history.pixels.par_iter().map(Pixel::resolved).collect();
    let faded = |(index, &accumulated): (usize, &[f32; 4])| {
        let pixel = UVec2::new(index as u32 % size.x, index as u32 / size.x);
        let position = history_position(pixel.as_vec2() + 0.5, size, history.size);
        let (corner, within) = (position.floor().as_ivec2(), position.fract_gl());
        let at = |x, y| resolved[index_of(corner + IVec2::new(x, y), history.size)];
        let color =
            at(0, 0).lerp(at(1, 0), within.x).lerp(at(0, 1).lerp(at(1, 1), within.x), within.y);
        match weight(pixel.y) {
            0.0 => color.into(),
            weight => color.lerp(accumulated.into(), weight).into(),
        }
    };
    accumulation.par_iter().enumerate().with_min_len(1 << 12).map(faded).collect()
}

impl Pixel {
    /// The anti-aliased colour.
    pub fn resolved(&self) -> Vec4 {
        let mean = self.colors.iter().sum::<Vec4>() / 4.0;
        mean.with_w(mean.w.min(1.0))
    }
}

impl Inputs<'_> {
    fn resolve(&self, pixel: IVec2) -> Pixel {
        let (color, near) =
            (Vec4::from(self.radiance[index_of(pixel, self.size)]), self.neighbourhood_of(pixel));
        let reprojected = self.history.and_then(|history| self.reproject(history, pixel, &near));
        let (mut colors, earlier) = reprojected.unwrap_or(([color; 4], Vec4::ZERO));
        let weights = self.sample_weights.max(0.1 - earlier);
        let samples = earlier + weights;
        for (texel, share) in colors.iter_mut().zip((weights / samples).to_array()) {
            *texel = texel.lerp(color, share);
        }
        Pixel { colors, samples: samples.into(), motion: near.motion }
    }

    /// The history of a pixel's texels, and how many samples each is still worth.
    fn reproject(
        &self,
        history: History,
        pixel: IVec2,
        near: &Neighbourhood,
    ) -> Option<([Vec4; 4], Vec4)> {
        let texels = 2 * history.size;
        let centre =
            history_position(2.0 * (pixel.as_vec2() + 0.5 + near.motion), 2 * self.size, texels);
        if !(centre.min_element() > -0.5 && centre.cmplt(texels.as_vec2() - 0.5).all()) {
            return None;
        }
        let (mut colors, mean) = history.sample(centre - 0.5);
        let (mut samples, mut acceleration) = (Vec4::ZERO, 0.0);
        for texel in 0..4 {
            let (earlier, quarter) =
                history.at(centre.floor().as_ivec2() + IVec2::new(texel & 1, texel >> 1));
            samples[texel as usize] = earlier.samples[quarter];
            acceleration += near.motion.distance(earlier.motion) / 4.0;
        }
        let speed = near.motion.length() + f32::from(self.size != history.size);
        let moving = (8.0 * speed).min(1.0);
        let mut frames = ((1.0 - moving) / TAA_STILL_FRAMES + moving / TAA_MOVING_FRAMES).recip();
        frames = frames.min(1.0 + TAA_MOTION_TOLERANCE / (acceleration * acceleration + 1e-3));
        if self.is_changing {
            let change = brightness((mean - near.mean).abs())
                / brightness(near.deviation + 0.02 * near.mean + 1e-20);
            frames = frames.min(TAA_CHANGING_FRAMES / (1.0 + 16.0 * change.powi(4)));
        }
        if self.is_changing || speed > 1e-3 {
            let reach = TAA_CLIP_SIGMAS * near.deviation;
            colors = colors.map(|color| color.max(near.mean - reach).min(near.mean + reach));
        }
        Some((colors, samples.min(Vec4::splat(frames / 4.0))))
    }

    fn neighbourhood_of(&self, pixel: IVec2) -> Neighbourhood {
        let (mut sum, mut squares, mut nearest) =
            (Vec4::ZERO, Vec4::ZERO, self.motion[index_of(pixel, self.size)]);
        for tap in 0..9 {
            let index = index_of(pixel + IVec2::new(tap % 3, tap / 3) - 1, self.size);
            let color = Vec4::from(self.radiance[index]).min(Vec4::splat(1e18));
            (sum, squares) = (sum + color, squares + color * color);
            if self.motion[index].depth < 0.98 * nearest.depth {
                nearest = self.motion[index];
            }
        }
        let variance = (squares / 9.0 - sum * sum / 81.0).max(Vec4::ZERO);
        Neighbourhood {
            mean: sum / 9.0,
            deviation: variance.map(f32::sqrt),
            motion: nearest.vector,
        }
    }
}

impl History<'_> {
    /// The pixel that holds a texel, or the nearest one inside the picture, and its place there.
    fn at(&self, texel: IVec2) -> (&Pixel, usize) {
        let IVec2 { x, y } = texel.clamp(IVec2::ZERO, 2 * self.size.as_ivec2() - 1);
        (
            &self.pixels[(y >> 1) as usize * self.size.x as usize + (x >> 1) as usize],
            (2 * (y & 1) + (x & 1)) as usize,
        )
    }

    /// `sample_history` of the shaders.
    fn sample(&self, position: Vec2) -> ([Vec4; 4], Vec4) {
        let corner = position.floor().as_ivec2() - 1;
        let [across, down] = position.fract_gl().to_array().map(catmull_rom);
        let spline = |weights: [f32; 4], values: &[Vec4]| {
            weights[0] * values[0]
                + weights[1] * values[1]
                + weights[2] * values[2]
                + weights[3] * values[3]
        };
        let (mut sum, mut least) = (Vec4::ZERO, Vec4::INFINITY);
        let (mut left, mut right) = ([Vec4::ZERO; 5], [Vec4::ZERO; 5]);
        for y in 0..5 {
            let mut row = [Vec4::ZERO; 5];
            for (x, texel) in (0..).zip(&mut row) {
                let (pixel, quarter) = self.at(corner + IVec2::new(x, y as i32));
                *texel = pixel.colors[quarter];
                (sum, least) = (sum + *texel, least.min(*texel));
            }
            (left[y], right[y]) = (spline(across, &row), spline(across, &row[1..]));
        }
        let columns = [&left[..], &right, &left[1..], &right[1..]];
        (columns.map(|column| spline(down, column).max(least)), sum / 25.0)
    }
}

/// `history_position` of the shaders.
fn history_position(position: Vec2, size: UVec2, history_size: UVec2) -> Vec2 {
    let scaled = (position - 0.5 * size.as_vec2()) * (history_size.y as f32 / size.y as f32);
    (scaled + 0.5 * history_size.as_vec2() - 0.5).clamp(Vec2::splat(-4.0), Vec2::splat(1e6))
}

/// The index of the nearest pixel that is inside the picture.
fn index_of(pixel: IVec2, size: UVec2) -> usize {
    let inside = pixel.clamp(IVec2::ZERO, size.as_ivec2() - 1);
    inside.y as usize * size.x as usize + inside.x as usize
}

fn catmull_rom(t: f32) -> [f32; 4] {
    [
        ((-0.5 * t + 1.0) * t - 0.5) * t,
        (1.5 * t - 2.5) * t * t + 1.0,
        ((-1.5 * t + 2.0) * t + 0.5) * t,
        (0.5 * t - 0.5) * t * t,
    ]
}

fn brightness(color: Vec4) -> f32 {
    color.truncate().element_sum() / 3.0
}
