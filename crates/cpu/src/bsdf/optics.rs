//! The BSDF's building blocks: `shaders/lib/optics.glsl`.

use std::f32::consts::{PI, TAU};

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};
use fearless_simd_macros::simd;
use glam::{Mat3, Vec3};
use triptych_scene::shared::{MIN_ALPHA, MIN_COSINE};

use crate::lanes::Vec3x8;
use crate::math::{clamp, exp, mix, pow, sin_cos_turns};

/// An orthonormal basis: a tangent, a bitangent and a normal.
#[derive(Clone, Copy)]
pub struct Frame<S: Simd>(pub [Vec3x8<S>; 3]);

impl<S: Simd> Frame<S> {
    /// A basis around a unit normal (Duff et al. 2017).
    #[inline(always)]
    pub fn orthonormal_basis(normal: Vec3x8<S>) -> Self {
        let ([x, y, z], one) = (normal.0, f32x8::splat(normal.0[0].simd, 1.0));
        let z_sign = z.simd_lt(0.0).select(-one, one);
        let scale = -1.0 / (z_sign + z);
        let xy = x * y * scale;
        Self([
            Vec3x8([1.0 + z_sign * x * x * scale, z_sign * xy, -z_sign * x]),
            Vec3x8([xy, z_sign + y * y * scale, -y]),
            normal,
        ])
    }

    #[inline(always)]
    pub fn local(&self, v: Vec3x8<S>) -> Vec3x8<S> {
        Vec3x8([v.dot(self.0[0]), v.dot(self.0[1]), v.dot(self.0[2])])
    }

    #[inline(always)]
    pub fn world(&self, Vec3x8([x, y, z]): Vec3x8<S>) -> Vec3x8<S> {
        self.0[0] * x + self.0[1] * y + self.0[2] * z
    }
}

/// The mirror image of `wo` about a unit normal. Both it and the result point away from the surface.
#[inline(always)]
pub fn reflect<S: Simd>(wo: Vec3x8<S>, normal: Vec3x8<S>) -> Vec3x8<S> {
    normal * (normal.dot(wo) * 2.0) - wo
}

/// The GGX microfacet distribution with height-correlated Smith masking-shadowing, for one `wo`.
#[derive(Clone, Copy)]
pub struct Ggx<S: Simd> {
    pub frame: Frame<S>,
    /// The outgoing direction in `frame`, above the horizon.
    pub wo: Vec3x8<S>,
    pub alpha: [f32x8<S>; 2],
    pub is_mirror: mask32x8<S>,
}

#[inline(always)]
pub fn make_ggx<S: Simd>(frame: Frame<S>, alpha: [f32x8<S>; 2], wo: Vec3x8<S>) -> Ggx<S> {
    let [x, y, z] = frame.local(wo).0;
    // Only the tangential part's direction counts for a `wo` that is lifted to the horizon.
    let scale = (x * x + y * y).max(1e-30).sqrt().recip();
    let is_below = z.simd_lt(MIN_COSINE);
    let wo = [is_below.select(x * scale, x), is_below.select(y * scale, y), z.max(MIN_COSINE)];
    Ggx {
        frame,
        wo: Vec3x8(wo),
        alpha: [alpha[0].max(MIN_ALPHA), alpha[1].max(MIN_ALPHA)],
        is_mirror: alpha[0].max(alpha[1]).simd_lt(MIN_ALPHA),
    }
}

impl<S: Simd> Ggx<S> {
    /// Evaluates reflection about the microfacet normal `wm` towards `wi`, both in the lobe's frame.
    /// Returns D V cos, without Fresnel, and the pdf of `wi` under VNDF sampling.
    #[inline(always)]
    pub fn eval_ggx(&self, wm: Vec3x8<S>, wi: Vec3x8<S>) -> [f32x8<S>; 2] {
        let ([alpha_x, alpha_y], [x, y, z]) = (self.alpha, wm.0);
        let slope = Vec3x8([x / alpha_x, y / alpha_y, z]);
        let slope_squared = slope.dot(slope);
        let half_distribution = (0.5 / PI) / (alpha_x * alpha_y * slope_squared * slope_squared);
        let (wo_length, n_dot_v, n_dot_l) =
            (self.stretch(self.wo).length(), self.wo.0[2], wi.0[2].abs());
        let smith = n_dot_l * wo_length + n_dot_v * self.stretch(wi).length();
        [half_distribution * n_dot_l / smith, half_distribution / (n_dot_v + wo_length)]
    }

    /// Samples a microfacet normal from the distribution of visible normals (VNDF), by spherical caps
    /// (Dupuy and Benyoub 2023).
    #[inline(always)]
    pub fn sample_ggx_vndf(&self, [u, v]: [f32x8<S>; 2]) -> Vec3x8<S> {
        let up = Vec3x8::splat(u.simd, Vec3::Z);
        let stretched = self.stretch(self.wo);
        let stretched = stretched * stretched.length().recip();
        let z = (1.0 - v) * (1.0 + stretched.0[2]) - stretched.0[2];
        let ([sine, cosine], radius) = (sin_cos_turns(u), (1.0 - z * z).max(0.0).sqrt());
        self.stretch(Vec3x8([cosine * radius, sine * radius, z]) + stretched).normalize_or(up)
    }

    #[inline(always)]
    pub fn select(mask: mask32x8<S>, a: &Self, b: &Self) -> Self {
        let mut chosen = *b;
        for axis in 0..3 {
            chosen.frame.0[axis] = Vec3x8::select(mask, a.frame.0[axis], b.frame.0[axis]);
        }
        chosen.wo = Vec3x8::select(mask, a.wo, b.wo);
        chosen.alpha = [mask.select(a.alpha[0], b.alpha[0]), mask.select(a.alpha[1], b.alpha[1])];
        chosen.is_mirror = (mask & a.is_mirror) | (!mask & b.is_mirror);
        chosen
    }

    #[inline(always)]
    fn stretch(&self, Vec3x8([x, y, z]): Vec3x8<S>) -> Vec3x8<S> {
        Vec3x8([x * self.alpha[0], y * self.alpha[1], z])
    }
}

/// The weight in Schlick's Fresnel approximation: F = mix(f0, f90, weight).
#[inline(always)]
pub fn schlick_weight<S: Simd>(cosine: f32x8<S>) -> f32x8<S> {
    let x = 1.0 - clamp(cosine, 0.0, 1.0);
    (x * x) * (x * x) * x
}

/// Schlick's Fresnel approximation, with an F90 of 1.
#[inline(always)]
pub fn fresnel_schlick<S: Simd>(f0: f32x8<S>, cosine: f32x8<S>) -> f32x8<S> {
    f0 + (1.0 - f0) * schlick_weight(cosine)
}

/// The Fresnel reflectance at normal incidence, for the relative index of refraction `eta`.
#[inline(always)]
pub fn fresnel_f0<S: Simd>(eta: f32x8<S>) -> f32x8<S> {
    (eta - 1.0) * (eta - 1.0) / ((eta + 1.0) * (eta + 1.0))
}

/// The exact Fresnel term of a dielectric, for unpolarised light; 1 under total internal reflection.
#[inline(always)]
pub fn fresnel_dielectric<S: Simd>(cos_theta_i: f32x8<S>, eta: f32x8<S>) -> f32x8<S> {
    let cos2_theta_t = 1.0 - (1.0 - cos_theta_i * cos_theta_i) / (eta * eta);
    let cos_theta_t = cos2_theta_t.max(0.0).sqrt();
    let s = (cos_theta_i - eta * cos_theta_t) / (cos_theta_i + eta * cos_theta_t);
    let p = (eta * cos_theta_i - cos_theta_t) / (eta * cos_theta_i + cos_theta_t);
    cos2_theta_t.simd_gt(0.0).select((s * s + p * p) * 0.5, f32x8::splat(eta.simd, 1.0))
}

/// The Smith lambda of sheen, as fitted by Estevez and Kulla (2017).
#[inline(always)]
fn sheen_lambda<S: Simd>(cosine: f32x8<S>, alpha: f32x8<S>) -> f32x8<S> {
    const SMOOTH: [f32; 5] = [25.3245, 3.32435, 0.16801, -1.27393, -4.85967];
    const ROUGH: [f32; 5] = [21.5473, 3.82987, 0.19823, -1.97760, -4.32054];
    let mut fit = [1.0 - (1.0 - alpha) * (1.0 - alpha); 5];
    for term in 0..5 {
        fit[term] = fit[term] * (ROUGH[term] - SMOOTH[term]) + SMOOTH[term];
    }
    let mut curve = [cosine.min(1.0 - cosine).max(1e-9), f32x8::splat(alpha.simd, 0.5)];
    for x in &mut curve {
        *x = fit[0] / (1.0 + fit[1] * pow(*x, fit[2])) + fit[3] * *x + fit[4];
    }
    exp(cosine.simd_lt(0.5).select(curve[0], curve[1] * 2.0 - curve[0]))
}

/// Estevez and Kulla's sheen BRDF (the "Charlie" distribution), times the cosine.
#[simd]
pub fn sheen_brdf<S: Simd>(
    simd: S,
    alpha: f32x8<S>,
    [n_dot_v, n_dot_l, n_dot_h]: [f32x8<S>; 3],
) -> f32x8<S> {
    let sin2_theta_h = (f32x8::splat(simd, 1.0) - n_dot_h * n_dot_h).max(1e-9);
    let distribution = (2.0 + 1.0 / alpha) * pow(sin2_theta_h, 0.5 / alpha) / TAU;
    let masking = 1.0 + sheen_lambda(n_dot_v, alpha) + sheen_lambda(n_dot_l, alpha);
    distribution / (masking * 4.0 * n_dot_v)
}

/// The colour of cos(2π opd / λ + shift) over the spectrum, from Gaussian fits of the colour-matching
/// functions. `opd` is the optical path difference in nanometres, and `shift` is in turns.
#[inline(always)]
fn eval_sensitivity<S: Simd>(opd: f32x8<S>, shift: Vec3x8<S>) -> Vec3x8<S> {
    const HEIGHT: [f32; 4] = [5.4856e-13, 4.4201e-13, 5.2481e-13, 9.7470e-14];
    const CENTRE: [f32; 4] = [1.6810e6, 1.7953e6, 2.2084e6, 2.2399e6];
    const VARIANCE: [f32; 4] = [4.3278e9, 9.3046e9, 6.6121e9, 4.5282e9];
    const RGB_FROM_XYZ: Mat3 = Mat3::from_cols(
        Vec3::new(3.240_454_2, -0.969_266, 0.055_643_4),
        Vec3::new(-1.537_138_5, 1.876_010_8, -0.204_025_9),
        Vec3::new(-0.498_531_4, 0.041_556, 1.057_225_2),
    );
    let (phase, mut xyz) = (opd * (1e-9 * TAU), Vec3x8::zero(opd.simd));
    for lobe in 0..4 {
        let [_, cosine] = sin_cos_turns(opd * (1e-9 * CENTRE[lobe]) + shift.0[lobe % 3]);
        let height = HEIGHT[lobe] / 1.0685e-7 * (TAU * VARIANCE[lobe]).sqrt();
        xyz.0[lobe % 3] += cosine * height * exp(phase * phase * -VARIANCE[lobe]);
    }
    xyz.transformed(&RGB_FROM_XYZ)
}

/// The Fresnel term of a thin film over a base: two orders of the Airy summation (Belcour and Barla
/// 2017).
#[simd]
pub fn fresnel_iridescence<S: Simd>(
    simd: S,
    cos_theta_i: f32x8<S>,
    film_ior: f32,
    thickness: f32x8<S>,
    base_f0: Vec3x8<S>,
) -> Vec3x8<S> {
    let (one, film_ior) = (f32x8::splat(simd, 1.0), f32x8::splat(simd, film_ior));
    let sin2_theta_t = (1.0 - cos_theta_i * cos_theta_i) / (film_ior * film_ior);
    let cos_theta_t = (1.0 - sin2_theta_t).max(0.0).sqrt();
    let r12 = fresnel_schlick(fresnel_f0(film_ior), cos_theta_i);
    let [mut reflectance, mut amplitude, mut decay, mut shift] = [base_f0; 4];
    for channel in 0..3 {
        let root = clamp(base_f0.0[channel], 0.0, 0.9999).sqrt();
        let base_ior = (1.0 + root) / (1.0 - root);
        let contrast = (base_ior - film_ior) / (base_ior + film_ior);
        let r23 = mix(contrast * contrast, one, schlick_weight(cos_theta_t));
        let r123 = clamp(r12 * r23, 1e-5, 0.9999);
        let returned = (1.0 - r12) * (1.0 - r12) * r23 / (1.0 - r123);
        reflectance.0[channel] = r12 + returned;
        amplitude.0[channel] = returned - (1.0 - r12);
        decay.0[channel] = r123.sqrt();
        shift.0[channel] = base_ior.simd_lt(film_ior).select(one, one * 0.5);
    }
    for order in [1.0, 2.0] {
        amplitude = amplitude * decay;
        let opd = film_ior * thickness * cos_theta_t * (2.0 * order);
        reflectance = reflectance + amplitude * eval_sensitivity(opd, shift * order) * 2.0;
    }
    let [red, green, blue] = reflectance.0;
    Vec3x8([clamp(red, 0.0, 1.0), clamp(green, 0.0, 1.0), clamp(blue, 0.0, 1.0)])
}
