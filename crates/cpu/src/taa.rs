//! Temporal anti-aliasing (TAA): `shaders/taa/`, which gives the reasons.

use glam::{IVec2, UVec2, Vec2, Vec4};
use rayon::prelude::*;
use triptych_scene::shared::{
    TAA_CHANGING_FRAMES, TAA_CLIP_SIGMAS, TAA_MOVING_FRAMES, TAA_STILL_FRAMES,
};

use crate::motion::Motion;

/// The memory of two frames' texels, and of finding one's motion.
pub const BYTES_PER_PIXEL: usize = 2 * size_of::<Texel>() + 2 * size_of::<Motion>();

/// What a frame leaves of one pixel for the next.
#[derive(Clone, Copy, Default)]
pub struct Texel {
    pub color: Vec4,
    /// How many frames the colour is worth.
    frames: f32,
    motion: Vec2,
}

/// An earlier frame, which may have another size than this one.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub size: UVec2,
    pub texels: &'a [Texel],
}

/// `ResolveTaa` of the shaders.
pub struct Inputs<'a> {
    pub size: UVec2,
    pub radiance: &'a [[f32; 4]],
    pub motion: &'a [Motion],
    pub history: Option<History<'a>>,
    pub first_frames: f32,
    pub is_changing: bool,
}

/// What this frame has in the 3×3 pixels around one.
struct Neighbourhood {
    mean: Vec4,
    deviation: Vec4,
    motion: Vec2,
}

/// Blends a frame with its history, into `to`.
pub fn resolve(inputs: &Inputs, to: &mut Vec<Texel>) {
    to.resize(inputs.radiance.len(), Texel::default());
    to.par_chunks_mut(inputs.size.x as usize).enumerate().for_each(|(y, row)| {
        for (x, texel) in (0..).zip(row) {
            *texel = inputs.resolve(IVec2::new(x, y as i32));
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
        let position = history.position(pixel.as_vec2() + 0.5, size);
        let (corner, within) = (position.floor().as_ivec2(), position.fract_gl());
        let row = |y| {
            history
                .at(corner + IVec2::new(0, y))
                .color
                .lerp(history.at(corner + IVec2::new(1, y)).color, within.x)
        };
        let color = row(0).lerp(row(1), within.y);
        match weight(pixel.y) {
            0.0 => color.into(),
            weight => color.lerp(accumulated.into(), weight).into(),
        }
    };
    accumulation.par_iter().enumerate().with_min_len(1 << 12).map(faded).collect()
}

impl Inputs<'_> {
    fn resolve(&self, pixel: IVec2) -> Texel {
        let (color, near) =
            (Vec4::from(self.radiance[index_of(pixel, self.size)]), self.neighbourhood_of(pixel));
        let reprojected = self.history.map(|history| {
            (history, history.position(pixel.as_vec2() + 0.5 + near.motion, self.size))
        });
        let Some((history, position)) =
            reprojected.filter(|(history, position)| history.covers(*position))
        else {
            return Texel { color, frames: self.first_frames, motion: near.motion };
        };
        let ((mut earlier, mean), state) =
            (history.sample(position), history.at((position + 0.5).floor().as_ivec2()));
        let speed = near.motion.length() + f32::from(self.size != history.size);
        let moving = (8.0 * speed).min(1.0);
        let max_frames = ((1.0 - moving) / TAA_STILL_FRAMES + moving / TAA_MOVING_FRAMES).recip();
        let acceleration_squared = near.motion.distance_squared(state.motion);
        let mut frames =
            state.frames.min(max_frames).min(1.0 + 8.0 / (acceleration_squared + 1e-3));
        if self.is_changing {
            let change = brightness((mean - near.mean).abs())
                / brightness(near.deviation + 0.02 * near.mean + 1e-20);
            frames = frames.min(TAA_CHANGING_FRAMES / (1.0 + 16.0 * change.powi(4)));
        }
        if self.is_changing || speed > 1e-3 {
            let reach = TAA_CLIP_SIGMAS * near.deviation;
            earlier = earlier.max(near.mean - reach).min(near.mean + reach);
        }
        let color = earlier.lerp(color, (frames + 1.0).recip());
        Texel { color: color.with_w(color.w.min(1.0)), frames: frames + 1.0, motion: near.motion }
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
    fn at(&self, texel: IVec2) -> &Texel {
        &self.texels[index_of(texel, self.size)]
    }

    /// `history_position` of the shaders.
    fn position(&self, position: Vec2, size: UVec2) -> Vec2 {
        let scaled = (position - 0.5 * size.as_vec2()) * (self.size.y as f32 / size.y as f32);
        (scaled + 0.5 * self.size.as_vec2() - 0.5).clamp(Vec2::splat(-4.0), Vec2::splat(1e6))
    }

    fn covers(&self, position: Vec2) -> bool {
        position.min_element() > -0.5 && position.cmplt(self.size.as_vec2() - 0.5).all()
    }

    /// The colour at a position, by the Catmull-Rom spline, and its mean over 3×3 pixels there.
    fn sample(&self, position: Vec2) -> (Vec4, Vec4) {
        let (corner, within) = (position.floor().as_ivec2() - 1, position.fract_gl());
        let [across, down] = within.to_array().map(catmull_rom);
        let [box_across, box_down] = within.to_array().map(|t| [1.0 - t, 1.0, 1.0, t]);
        let (mut color, mut mean, mut least) = (Vec4::ZERO, Vec4::ZERO, Vec4::INFINITY);
        for y in 0..4 {
            for x in 0..4 {
                let texel = self.at(corner + IVec2::new(x as i32, y as i32)).color;
                color += across[x] * down[y] * texel;
                mean += box_across[x] * box_down[y] / 9.0 * texel;
                least = least.min(texel);
            }
        }
        (color.max(least), mean)
    }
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
