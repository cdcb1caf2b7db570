//! BSDF importance sampling: `shaders/path/bounce.glsl`.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};
use fearless_simd_macros::simd;
use glam::Vec3;
use triptych_scene::shared::GLASS_CANDIDATES;

use super::lobes::{Bsdf, eval_traced_bsdf};
use super::optics::{Frame, Ggx, reflect};
use crate::lanes::Vec3x8;
use crate::math::{or_zero, sin_cos_turns};

pub struct BsdfSample<S: Simd> {
    pub direction: Vec3x8<S>,
    /// The BSDF times the cosine, over the pdf. Black ends the path.
    pub weight: Vec3x8<S>,
    /// The pdf, which is 0 for a mirror (delta) lobe.
    pub pdf: f32x8<S>,
    /// The GGX alpha of the sampled lobe; 1 for diffuse.
    pub alpha: f32x8<S>,
    pub is_diffuse: mask32x8<S>,
    pub transmits: mask32x8<S>,
}

impl<S: Simd> BsdfSample<S> {
    #[inline(always)]
    fn select(mask: mask32x8<S>, a: &Self, b: &Self) -> Self {
        Self {
            direction: Vec3x8::select(mask, a.direction, b.direction),
            weight: Vec3x8::select(mask, a.weight, b.weight),
            pdf: mask.select(a.pdf, b.pdf),
            alpha: mask.select(a.alpha, b.alpha),
            is_diffuse: (mask & a.is_diffuse) | (!mask & b.is_diffuse),
            transmits: (mask & a.transmits) | (!mask & b.transmits),
        }
    }
}

/// Samples the BSDF of a volume's boundary. Inside rough glass, the multiple-scattering compensation
/// of many bounces multiplies up to fireflies. So there, resampled importance sampling (Talbot et al.
/// 2005) picks one of several stratified candidates by `selector`, which brings the weight close to 1.
#[simd]
pub fn resample_bsdf<S: Simd>(
    simd: S,
    bsdf: &Bsdf<S>,
    eta: f32x8<S>,
    [choice, u, v]: [f32x8<S>; 3],
    mut selector: f32x8<S>,
) -> BsdfSample<S> {
    let (is_rough, one) = (!bsdf.base.is_mirror, f32x8::splat(simd, 1.0));
    let (mut chosen, mut sum) = (None, f32x8::splat(simd, 0.0));
    let mut chosen_target = one;
    for index in 0..if is_rough.any_true() { GLASS_CANDIDATES } else { 1 } {
        let shift = index as f32 / GLASS_CANDIDATES as f32;
        let random = [(u + 3.0 * shift).fract(), (v + shift).fract()];
        let candidate = sample_bsdf(bsdf, (choice + 5.0 * shift).fract(), random);
        let refracts = candidate.transmits & !candidate.is_diffuse;
        let target =
            (candidate.weight.max_component() * refracts.select(eta * eta, one)).max(1e-20);
        sum += target;
        let p_replace = target / sum;
        let replaces = mask32x8::splat(simd, index == 0) | (is_rough & selector.simd_lt(p_replace));
        chosen =
            Some(BsdfSample::select(replaces, &candidate, chosen.as_ref().unwrap_or(&candidate)));
        chosen_target = replaces.select(target, chosen_target);
        let rest = (selector - p_replace) / (1.0 - p_replace).max(1e-20);
        selector = replaces.select(selector / p_replace, rest);
    }
    let chosen = chosen.expect("there is a candidate");
    let scale = is_rough.select(sum / (chosen_target * GLASS_CANDIDATES as f32), one);
    BsdfSample { weight: chosen.weight * scale, ..chosen }
}

/// Samples one lobe, and weights the direction by the pdf of them all: one-sample MIS with the
/// balance heuristic (Veach 1997). Diffuse is cosine-weighted, and GGX uses VNDF sampling.
#[inline(always)]
pub fn sample_bsdf<S: Simd>(
    bsdf: &Bsdf<S>,
    choice: f32x8<S>,
    random: [f32x8<S>; 2],
) -> BsdfSample<S> {
    let simd = choice.simd;
    let [p_diffuse, _, _, p_translucent] = bsdf.lobe_probabilities;
    let is_translucent = p_translucent.simd_gt(0.0) & choice.simd_ge(1.0 - p_translucent);
    let is_diffuse = is_translucent | choice.simd_lt(p_diffuse);
    let ([sine, cosine], radius, z) =
        (sin_cos_turns(random[0]), random[1].sqrt(), (1.0 - random[1]).sqrt());
    let local = Vec3x8([cosine * radius, sine * radius, is_translucent.select(-z, z)]);
    let diffuse = Frame::orthonormal_basis(bsdf.normal).world(local);

    let (microfacet, is_mirror, is_lost) = sample_microfacet(bsdf, choice, random);
    let direction = Vec3x8::select(is_diffuse, diffuse, microfacet.direction);
    let transmits = is_translucent | (!is_diffuse & microfacet.transmits);
    let is_valid =
        (is_diffuse | !is_lost) & (bsdf.geometric_normal.dot(direction).simd_gt(0.0) ^ transmits);
    let is_mirror = is_mirror & !is_diffuse;

    let evaluated = eval_traced_bsdf(simd, bsdf, direction);
    let weight = (evaluated.value * evaluated.pdf.recip()).or_zero(evaluated.pdf.simd_gt(1e-30));
    BsdfSample {
        direction,
        weight: Vec3x8::select(is_mirror, microfacet.weight, weight).or_zero(is_valid),
        pdf: or_zero(is_valid & !is_mirror, evaluated.pdf),
        alpha: is_diffuse.select(f32x8::splat(simd, 1.0), microfacet.alpha),
        is_diffuse,
        transmits,
    }
}

/// Samples the base's GGX lobe or the coat's, with the weight that a mirror would have. Also returns
/// where the lobe is a mirror, and where the direction is on the wrong side of it.
#[inline(always)]
fn sample_microfacet<S: Simd>(
    bsdf: &Bsdf<S>,
    choice: f32x8<S>,
    random: [f32x8<S>; 2],
) -> (BsdfSample<S>, mask32x8<S>, mask32x8<S>) {
    let (simd, [p_diffuse, p_base, p_coat, _]) = (choice.simd, bsdf.lobe_probabilities);
    let is_coat = p_coat.simd_gt(0.0) & choice.simd_ge(p_diffuse + p_base);
    let ggx = match &bsdf.coat {
        Some(coat) => &Ggx::select(is_coat, &coat.ggx, &bsdf.base),
        None => &bsdf.base,
    };
    let up = Vec3x8::splat(simd, Vec3::Z);
    let wm = Vec3x8::select(ggx.is_mirror, up, ggx.sample_ggx_vndf(random));
    let (cosine, p_lobe) = (ggx.wo.dot(wm), is_coat.select(p_coat, p_base).max(1e-20));
    let mut fresnel = bsdf.base_fresnel(cosine);
    if let Some(coat) = &bsdf.coat {
        let reflected = Vec3x8([coat.fresnel(cosine); 3]);
        fresnel.reflected = Vec3x8::select(is_coat, reflected, fresnel.reflected);
        fresnel.transmitted = fresnel.transmitted.or_zero(!is_coat);
    }

    let (mut wi, mut weight) = (reflect(ggx.wo, wm), fresnel.reflected);
    let mut transmits = mask32x8::splat(simd, false);
    if bsdf.transmission.is_some() {
        // The rest of `choice` decides between reflection and transmission.
        let p_reflect = fresnel.reflection_probability();
        transmits = p_reflect.simd_lt(1.0) & ((choice - p_diffuse) / p_lobe).simd_ge(p_reflect);
        let mut through = Vec3x8([wi.0[0], wi.0[1], -wi.0[2]]);
        let mut through_weight = fresnel.transmitted * (1.0 - p_reflect).recip();
        if let Some(glass) = bsdf.glass() {
            let ratio = glass.eta.recip();
            let cos2_theta_t = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
            through = wm * (ratio * cosine - cos2_theta_t.max(0.0).sqrt()) - ggx.wo * ratio;
            through_weight = through_weight * (ratio * ratio);
        }
        wi = Vec3x8::select(transmits, through, wi);
        weight = Vec3x8::select(transmits, through_weight, weight * p_reflect.max(1e-20).recip());
    }
    let is_lost = (transmits & wi.0[2].simd_ge(0.0)) | (!transmits & wi.0[2].simd_le(0.0));
    let sample = BsdfSample {
        direction: ggx.frame.world(wi).normalize_or(bsdf.geometric_normal),
        weight: weight * p_lobe.recip(),
        pdf: f32x8::splat(simd, 0.0),
        alpha: or_zero(!ggx.is_mirror, ggx.alpha[1]),
        is_diffuse: mask32x8::splat(simd, false),
        transmits,
    };
    (sample, ggx.is_mirror, is_lost)
}
