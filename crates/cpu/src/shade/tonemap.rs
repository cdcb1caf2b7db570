//! Tone mapping to 8-bit sRGB, as in `shaders/tonemap/`, which also names each curve's source.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8};
use glam::{Mat3, Vec4};
use triptych_scene::Backdrop;
use triptych_scene::shared::{
    ACES_DENOMINATOR, ACES_INPUT, ACES_NUMERATOR, ACES_OUTPUT, AGX_BRIGHTEST, AGX_CONTRAST,
    AGX_DARKEST, AGX_GAMMA, AGX_INSET, CURVE_ACES, CURVE_AGX, CURVE_NEUTRAL, NEUTRAL_DESATURATION,
    NEUTRAL_FRESNEL, NEUTRAL_KNEE,
};

use crate::lanes::Vec3x8;
use crate::math::{clamp, encode_srgb, exp2, log2, one_minus, polynomial};

/// Applies a function to each component. One that was passed as a value would be called through a
/// shim, which is not compiled for the instruction set.
macro_rules! each {
    ($function:ident, $color:expr) => {{
        let [red, green, blue] = $color.0;
        Vec3x8([$function(red), $function(green), $function(blue)])
    }};
}

#[derive(Clone, Copy)]
pub struct TonemapSettings {
    /// One of the `CURVE_` constants.
    pub curve: u32,
    /// The exposure, in stops.
    pub exposure: f32,
}

/// The tone mapper's constants, derived from a [`TonemapSettings`] and a backdrop.
#[derive(Clone, Copy)]
pub struct Tonemap {
    curve: u32,
    gain: f32,
    background: Vec4,
    shows_sky: bool,
    agx_outset: Mat3,
}

impl Tonemap {
    pub fn new(TonemapSettings { curve, exposure }: TonemapSettings, backdrop: Backdrop) -> Self {
        let (background, shows_sky) = (backdrop.rgba(), backdrop == Backdrop::Sky);
        Self {
            curve,
            gain: exposure.exp2(),
            background,
            shows_sky,
            agx_outset: AGX_INSET.inverse(),
        }
    }

    /// Tone-maps eight pixels to RGBA8 with straight alpha.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, mean: Vec3x8<S>, coverage: f32x8<S>) -> [[u8; 4]; 8] {
        let simd = coverage.simd;
        let background = Vec3x8::splat(simd, self.background.truncate()) * one_minus(coverage);
        let has_edge = !self.shows_sky && coverage.simd_ne(1.0).any_true();
        let radiance =
            if has_edge { (mean - background) * coverage.max(1e-6).recip() } else { mean };
        let exposed = clamp_each(radiance * self.gain, 1e12);
        let curved = match self.curve {
            CURVE_NEUTRAL => pbr_neutral(exposed),
            CURVE_ACES => aces(exposed),
            CURVE_AGX => agx(exposed, &self.agx_outset),
            _ => exposed,
        };
        let (mut color, mut alpha) = (clamp_each(curved, 1.0), f32x8::splat(simd, 1.0));
        if has_edge {
            alpha = one_minus(coverage) * self.background.w + coverage;
            color = (background + color * coverage) * alpha.max(1e-6).recip();
        }
        let [red, green, blue] = each!(encode_srgb, color).0;
        let bytes = round_to_byte(red)
            | round_to_byte(green) << 8
            | round_to_byte(blue) << 16
            | round_to_byte(alpha * 255.0) << 24;
        bytemuck::cast(bytes.to_array().map(i32::to_le))
    }
}

#[inline(always)]
fn round_to_byte<S: Simd>(code: f32x8<S>) -> i32x8<S> {
    (code + 0.5).to_int()
}

#[inline(always)]
fn clamp_each<S: Simd>(color: Vec3x8<S>, max: f32) -> Vec3x8<S> {
    let [red, green, blue] = color.0;
    Vec3x8([clamp(red, 0.0, max), clamp(green, 0.0, max), clamp(blue, 0.0, max)])
}

#[inline(always)]
fn pbr_neutral<S: Simd>(color: Vec3x8<S>) -> Vec3x8<S> {
    let [red, green, blue] = color.0;
    let min_component = red.min(green).min(blue).min(2.0 * NEUTRAL_FRESNEL);
    let offset = min_component - min_component * min_component * (0.25 / NEUTRAL_FRESNEL);
    let (color, peak) = (color - offset, red.max(green).max(blue) - offset);
    let is_bright = peak.simd_gt(NEUTRAL_KNEE);
    if !is_bright.any_true() {
        return color;
    }
    let headroom = 1.0 - NEUTRAL_KNEE;
    let compressed = one_minus((peak + (headroom - NEUTRAL_KNEE)).recip() * (headroom * headroom));
    let saturation = ((peak - compressed) * NEUTRAL_DESATURATION + 1.0).recip();
    let desaturated = color * (compressed / peak * saturation) + compressed * one_minus(saturation);
    Vec3x8::select(is_bright, desaturated, color)
}

#[inline(always)]
fn aces<S: Simd>(color: Vec3x8<S>) -> Vec3x8<S> {
    #[inline(always)]
    fn fit<S: Simd>(x: f32x8<S>) -> f32x8<S> {
        polynomial(x, ACES_NUMERATOR) / polynomial(x, ACES_DENOMINATOR)
    }
    each!(fit, color.transformed(&ACES_INPUT.transpose())).transformed(&ACES_OUTPUT.transpose())
}

#[inline(always)]
fn agx<S: Simd>(color: Vec3x8<S>, outset: &Mat3) -> Vec3x8<S> {
    #[inline(always)]
    fn contrast<S: Simd>(x: f32x8<S>) -> f32x8<S> {
        let x = (log2(x.max(1e-10)) - AGX_DARKEST) * (AGX_BRIGHTEST - AGX_DARKEST).recip();
        polynomial(clamp(x, 0.0, 1.0), AGX_CONTRAST)
    }
    #[inline(always)]
    fn to_linear<S: Simd>(x: f32x8<S>) -> f32x8<S> {
        exp2(log2(x.max(1e-10)) * AGX_GAMMA)
    }
    each!(to_linear, each!(contrast, color.transformed(&AGX_INSET)).transformed(outset))
}
