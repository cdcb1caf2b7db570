//! glTF's metallic-roughness BRDF. `shaders/lib/bsdf.glsl` gives the reasons.

use std::f32::consts::{FRAC_1_PI, PI};

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use triptych_scene::shared::{DIELECTRIC_F0, MIN_ALPHA, MIN_COSINE};

use super::lanes::Vec3x8;
use super::math::{clamp, one_minus};

#[inline(always)]
pub fn clamped_n_dot_v<S: Simd>(normal: Vec3x8<S>, wo: Vec3x8<S>) -> f32x8<S> {
    clamp(normal.dot(wo), MIN_COSINE, 1.0)
}

/// The material's F0, and its lobes' directional albedos for one view direction.
pub struct Albedo<S: Simd> {
    pub f0: Vec3x8<S>,
    pub specular: Vec3x8<S>,
    pub diffuse: Vec3x8<S>,
}

impl<S: Simd> Albedo<S> {
    /// `scale` and `bias` are the split-sum terms: the specular albedo is `scale * f0 + bias`.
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
    pub wo: Vec3x8<S>,
    pub roughness: f32x8<S>,
    pub albedo: Albedo<S>,
}

impl<S: Simd> Brdf<S> {
    /// The BRDF times the cosine: Lambert, plus GGX with height-correlated Smith masking and
    /// Schlick's Fresnel.
    #[inline(always)]
    pub fn eval(&self, wi: Vec3x8<S>) -> Vec3x8<S> {
        let Self { normal, wo, roughness, ref albedo } = *self;
        let (n_dot_l, n_dot_v) = (normal.dot(wi).max(0.0), clamped_n_dot_v(normal, wo));
        let half_vector = (wi + wo).normalize_or(normal);
        let alpha = (roughness * roughness).max(MIN_ALPHA);
        let a2 = alpha * alpha;

        let (n_cross_h, n_dot_h) = (normal.cross(half_vector), normal.dot(half_vector));
        let ndf_term = n_cross_h.dot(n_cross_h) + a2 * n_dot_h * n_dot_h;
        let smith_term = n_dot_l * (n_dot_v * n_dot_v * one_minus(a2) + a2).sqrt()
            + n_dot_v * (n_dot_l * n_dot_l * one_minus(a2) + a2).sqrt();
        let specular = a2 / (ndf_term * ndf_term * smith_term * (2.0 * PI));
        let one_minus_cos = one_minus(clamp(half_vector.dot(wo), 0.0, 1.0));
        let schlick_weight =
            (one_minus_cos * one_minus_cos) * (one_minus_cos * one_minus_cos) * one_minus_cos;
        let fresnel = albedo.f0 * one_minus(schlick_weight) + schlick_weight;
        (albedo.diffuse * FRAC_1_PI + fresnel * specular) * n_dot_l
    }
}
