//! glTF's metallic-roughness material. `shaders/lib/brdf.glsl` gives the reasons.

use std::f32::consts::{FRAC_1_PI, PI};

use fearless_simd::f32x8;
use fearless_simd::prelude::*;

use super::lanes::Vec3x8;
use super::math::{clamp, one_minus};
use crate::shared::{DIELECTRIC_F0, MIN_ALPHA, MIN_COSINE};

#[inline(always)]
pub fn facing<S: Simd>(normal: Vec3x8<S>, to_eye: Vec3x8<S>) -> f32x8<S> {
    clamp(normal.dot(to_eye), MIN_COSINE, 1.0)
}

/// The colours of the material as seen from one direction.
pub struct Albedo<S: Simd> {
    pub f0: Vec3x8<S>,
    pub specular: Vec3x8<S>,
    pub diffuse: Vec3x8<S>,
}

impl<S: Simd> Albedo<S> {
    /// The lobe's directional albedo is `scale * f0 + bias`.
    #[inline(always)]
    pub fn new(base_color: Vec3x8<S>, metallic: f32x8<S>, [scale, bias]: [f32x8<S>; 2]) -> Self {
        let dielectric = one_minus(metallic);
        let f0 = base_color * metallic + dielectric * DIELECTRIC_F0;
        let transmitted = dielectric * one_minus(scale * DIELECTRIC_F0 + bias);
        Self { f0, specular: f0 * scale + bias, diffuse: base_color * transmitted }
    }
}

pub struct Brdf<S: Simd> {
    pub normal: Vec3x8<S>,
    pub to_eye: Vec3x8<S>,
    pub roughness: f32x8<S>,
    pub albedo: Albedo<S>,
}

impl<S: Simd> Brdf<S> {
    /// The BRDF times the cosine.
    #[inline(always)]
    pub fn reflected(&self, to_light: Vec3x8<S>) -> Vec3x8<S> {
        let Self { normal, to_eye, roughness, ref albedo } = *self;
        let (n_dot_l, n_dot_v) = (normal.dot(to_light).max(0.0), facing(normal, to_eye));
        let halfway = (to_light + to_eye).unit_or(normal);
        let alpha = (roughness * roughness).max(MIN_ALPHA);
        let a2 = alpha * alpha;

        let (sine, cosine) = (normal.cross(halfway), normal.dot(halfway));
        let spread = sine.dot(sine) + a2 * cosine * cosine;
        let masking = n_dot_l * (n_dot_v * n_dot_v * one_minus(a2) + a2).sqrt()
            + n_dot_v * (n_dot_l * n_dot_l * one_minus(a2) + a2).sqrt();
        let lobe = a2 / (spread * spread * masking * (2.0 * PI));
        let grazing = one_minus(clamp(halfway.dot(to_eye), 0.0, 1.0));
        let fifth = (grazing * grazing) * (grazing * grazing) * grazing;
        let fresnel = albedo.f0 * one_minus(fifth) + fifth;
        (albedo.diffuse * FRAC_1_PI + fresnel * lobe) * n_dot_l
    }
}
