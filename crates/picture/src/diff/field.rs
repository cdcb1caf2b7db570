//! Per-pixel comparison of two pictures: which pixels differ, and which of those are pinholes,
//! which no moved edge explains.
//!
//! Quantities are measured in *levels*. A level is a step of 8-bit sRGB, and each AOV is scaled so
//! that an error of a level matters about as much, which lets one set of thresholds serve all.

use rayon::prelude::*;
use triptych_base::srgb;

use crate::{Aov, Picture, display};

/// Two pixels differ if a channel does by more than this many levels (8-bit sRGB steps, or an AOV's
/// equivalent). Rounding in filters and tone mapping reaches 2.
const VISIBLE_LEVELS: f32 = 4.0;

/// How many levels (8-bit steps) a pixel must lie outside the range of its 3×3 neighbourhood in the
/// other picture to be a pinhole. One that merely changed sides at an edge lies inside that range,
/// texture detail apart.
const PINHOLE_CONTRAST: f32 = 16.0;

/// The minimum `slack` of the pinhole test for normals, texture coordinates and barycentrics. They
/// jump from triangle to triangle, so at an edge they seldom lie within their neighbours' range.
const ATTRIBUTE_SLACK: f32 = 2.0;

/// Levels (8-bit steps) per unit of log depth or of UV, so that an error beyond 0.001 is a
/// difference. That is the depth tolerance against the reference ray caster, and about a texel.
const GEOMETRY_LEVELS: f32 = VISIBLE_LEVELS / 1e-3;

/// The level that stands for an empty pixel's depth: beyond that of any real depth, as `f32::MAX`
/// maps to 355,000.
const EMPTY_DEPTH: f32 = 400_000.0;

/// Comparison levels (8-bit steps) per mip level, so that mip levels differ beyond 1/16, the
/// precision that Vulkan asks of a sampler.
const MIP_LEVELS: f32 = VISIBLE_LEVELS * 16.0;

/// The mean to which darker pictures are exposed for comparison, as radiance has no natural scale.
const MIDDLE_GREY: f64 = 0.18;

pub(super) trait Field: Sync {
    /// Whether pixel `a` of the first picture differs from pixel `b` of the second.
    fn differs(&self, a: usize, b: usize) -> bool;

    /// Whether either picture has a value at `pixel` that the other has nowhere in its 3×3
    /// `neighbourhood`, even when the range of values there is widened by `slack` times itself.
    fn is_pinhole(&self, pixel: usize, neighbourhood: &[usize; 9], slack: f32) -> bool;

    /// The second picture minus the first at `pixel`, for each channel, in levels (8-bit steps).
    fn offset(&self, pixel: usize) -> [f32; 4];
}

/// Two pictures of a continuous AOV, in levels: steps of 8-bit sRGB, or for other AOVs than colour
/// a unit scaled to matter about as much.
pub(super) struct Levels {
    /// The pixels of both pictures, in levels (8-bit steps). Unused channels are 0.
    pictures: [Vec<[f32; 4]>; 2],
    min_slack: f32,
}

impl Levels {
    /// Converts two 8-bit sRGB images for comparison. They are premultiplied, because the colour of
    /// a transparent pixel means nothing.
    pub fn of_display_images(display_images: [&[[u8; 4]]; 2]) -> Self {
        let premultiplied = |pixel: &[u8; 4]| {
            let [r, g, b, a] = pixel.map(f32::from);
            [r * (a / 255.0), g * (a / 255.0), b * (a / 255.0), a]
        };
        let pictures = display_images.map(|image| image.par_iter().map(premultiplied).collect());
        Self { pictures, min_slack: 0.0 }
    }

    pub fn of_floats(aov: Aov, floats: [&[f32]; 2]) -> Self {
        let is_color = matches!(aov, Aov::Color | Aov::BaseColor);
        let exposure = if is_color { exposure(aov, floats) } else { 1.0 };
        let extent = if aov == Aov::Position { display::extent_of(&floats).1 } else { 1.0 };
        let level = |channel: usize, value: f32| match aov {
            // These are counted apart, by `non_finite_mismatches`.
            _ if !value.is_finite() => 0.0,
            _ if is_color && channel < 3 => color_level(value * exposure),
            Aov::Depth => depth_level(value),
            Aov::Position => value / extent * GEOMETRY_LEVELS,
            Aov::Uv => value * GEOMETRY_LEVELS,
            Aov::Mip | Aov::Motion => value * MIP_LEVELS,
            _ => value * 255.0,
        };
        // The clamp keeps differences of levels finite.
        let levels = |pixel: &[f32]| {
            std::array::from_fn(|c| pixel.get(c).map_or(0.0, |&x| level(c, x).clamp(-1e37, 1e37)))
        };
        let pictures = floats.map(|all| all.par_chunks_exact(aov.channels()).map(levels).collect());
        let is_attribute = matches!(
            aov,
            Aov::Normal | Aov::CameraNormal | Aov::Uv | Aov::Barycentric | Aov::Motion
        );
        Self { pictures, min_slack: if is_attribute { ATTRIBUTE_SLACK } else { 0.0 } }
    }
}

impl Field for Levels {
    fn differs(&self, a: usize, b: usize) -> bool {
        self.pictures[0][a]
            .iter()
            .zip(self.pictures[1][b])
            .any(|(a, b)| (a - b).abs() > VISIBLE_LEVELS)
    }

    fn is_pinhole(&self, pixel: usize, neighbourhood: &[usize; 9], slack: f32) -> bool {
        let ([a, b], slack) = (&self.pictures, slack.max(self.min_slack));
        [(a, b), (b, a)].into_iter().any(|(one, other)| {
            (0..4).any(|c| {
                let near = neighbourhood.map(|i| other[i][c]);
                let low = near.into_iter().fold(f32::MAX, f32::min);
                let high = near.into_iter().fold(f32::MIN, f32::max);
                let outside = (low - one[pixel][c]).max(one[pixel][c] - high);
                outside > PINHOLE_CONTRAST + slack * (high - low)
            })
        })
    }

    fn offset(&self, pixel: usize) -> [f32; 4] {
        std::array::from_fn(|c| self.pictures[1][pixel][c] - self.pictures[0][pixel][c])
    }
}

/// Encodes a linear colour value in 8-bit sRGB steps, unclamped. Above 1 the curve continues as a
/// logarithm with the same slope, on which one step is a 0.9 % change in the value.
fn color_level(linear: f32) -> f32 {
    let encoded = match linear.abs() {
        bright @ 1.0.. => 1.0 + 1.055 / 2.4 * bright.ln(),
        dark => srgb::encode(dark),
    };
    (255.0 * encoded).copysign(linear)
}

/// Encodes depth as a logarithm, so that the tolerance is relative. Negative values get a range of
/// their own.
fn depth_level(depth: f32) -> f32 {
    let level = GEOMETRY_LEVELS * depth.abs().ln();
    match depth {
        0.0 => EMPTY_DEPTH,
        ..0.0 => -2.5 * EMPTY_DEPTH - level,
        _ => level,
    }
}

/// The exposure, at least 1, that brings the mean of both pictures' positive RGB values up to
/// middle grey. Values above 1 count as 1.
fn exposure(aov: Aov, floats: [&[f32]; 2]) -> f32 {
    let pixels = floats.into_iter().flat_map(|floats| floats.chunks_exact(aov.channels()));
    let (sum, count) = (pixels.flat_map(|pixel| &pixel[..3]).filter(|&&value| value > 0.0))
        .fold((0.0, 0.0), |(sum, count), value| (sum + f64::from(value.min(1.0)), count + 1.0));
    if sum > 0.0 { (MIDDLE_GREY * count / sum).clamp(1.0, 1e30) as f32 } else { 1.0 }
}

/// Two pictures of an index AOV, such as instance or triangle IDs, which are compared exactly.
pub(super) struct Ids<'a>(pub [&'a [i32]; 2]);

impl Field for Ids<'_> {
    fn differs(&self, a: usize, b: usize) -> bool {
        self.0[0][a] != self.0[1][b]
    }

    /// Whether either picture has an ID at `pixel` that the other lacks in the `neighbourhood`.
    /// Where triangles meet, it may be a sub-pixel triangle's, so only an empty pixel counts, or an
    /// ID amid a neighbourhood of one other ID.
    fn is_pinhole(&self, pixel: usize, neighbourhood: &[usize; 9], _: f32) -> bool {
        let [a, b] = self.0;
        [(a, b), (b, a)].into_iter().any(|(one, other)| {
            let near = neighbourhood.map(|i| other[i]);
            !near.contains(&one[pixel]) && (one[pixel] < 0 || near == [near[0]; 9])
        })
    }

    fn offset(&self, _: usize) -> [f32; 4] {
        [0.0; 4]
    }
}

/// The pixels at which one picture has a NaN or an infinity that the other lacks.
pub(super) fn non_finite_mismatches(a: &Picture, b: &Picture) -> Vec<usize> {
    let [in_a, in_b] = [a, b].map(|picture| {
        let pixels = picture.floats().unwrap_or_default().chunks_exact(picture.aov.channels());
        // NaNs come in many bit patterns, all of which mean the same.
        let kind = |x: &f32| (!x.is_finite()).then(|| (!x.is_nan()).then_some(*x > 0.0));
        let kinds = pixels.map(move |pixel| [0, 1, 2, 3].map(|c| pixel.get(c).and_then(kind)));
        kinds.chain(std::iter::repeat([None; 4])).take(picture.pixel_count())
    });
    in_a.zip(in_b).enumerate().filter(|(_, (a, b))| a != b).map(|(pixel, _)| pixel).collect()
}
