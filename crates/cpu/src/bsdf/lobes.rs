//! Setting up and evaluating the layered BSDF: `shaders/lib/bsdf.glsl`.
//!
//! `TRACED` says whether the BSDF serves the path tracer, which can sample mirror lobes and
//! transmission.

use std::f32::consts::FRAC_1_PI;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};
use fearless_simd_macros::simd;
use glam::Vec3;
use triptych_scene::shared::{DIELECTRIC_F0, MIN_COSINE, MIN_SHEEN_ROUGHNESS};

use super::albedos::Albedos;
use super::layers::{Hit, Layers, Surface};
use super::optics::{
    Frame, Ggx, fresnel_dielectric, fresnel_f0, fresnel_iridescence, fresnel_schlick, make_ggx,
    reflect, schlick_weight, sheen_brdf,
};
use crate::lanes::Vec3x8;
use crate::math::{clamp, or_zero};

/// The BSDF at eight points, each for one `wo`. Every weight includes what the layers above let
/// through.
pub struct Bsdf<S: Simd> {
    pub wo: Vec3x8<S>,
    pub geometric_normal: Vec3x8<S>,
    pub normal: Vec3x8<S>,
    pub diffuse: Vec3x8<S>,
    pub diffuse_transmitted: Option<Vec3x8<S>>,
    pub base: Ggx<S>,
    f0: Vec3x8<S>,
    f90: Vec3x8<S>,
    pub base_albedo: Vec3x8<S>,
    pub transmission: Option<Transmission<S>>,
    pub sheen: Option<Sheen<S>>,
    pub coat: Option<Coat<S>>,
    /// The probabilities of sampling each of: diffuse and sheen, the base GGX, the coat, diffuse
    /// transmission.
    pub lobe_probabilities: [f32x8<S>; 4],
}

/// The transmitting side of the base GGX lobe.
pub struct Transmission<S: Simd> {
    transmitted: Vec3x8<S>,
    pub albedo: Vec3x8<S>,
    /// The multiple-scattering compensation of `transmitted` and `volume`.
    multiscatter: f32x8<S>,
    /// The boundary of a volume, or `None` for a thin wall.
    pub volume: Option<Glass<S>>,
}

/// A volume's boundary, which uses the exact Fresnel term.
pub struct Glass<S: Simd> {
    weight: f32x8<S>,
    f0: Vec3x8<S>,
    f90: Vec3x8<S>,
    pub eta: f32x8<S>,
}

pub struct Sheen<S: Simd> {
    color: Vec3x8<S>,
    alpha: f32x8<S>,
    pub albedo: Vec3x8<S>,
}

pub struct Coat<S: Simd> {
    pub ggx: Ggx<S>,
    weight: f32x8<S>,
    pub albedo: f32x8<S>,
}

/// How a microfacet divides light between reflection and transmission.
#[derive(Clone, Copy)]
pub struct Fresnel<S: Simd> {
    pub reflected: Vec3x8<S>,
    pub transmitted: Vec3x8<S>,
}

/// The BSDF times the cosine, and the pdf with which `sample_bsdf` picks that direction.
#[derive(Clone, Copy)]
pub struct BsdfEval<S: Simd> {
    pub value: Vec3x8<S>,
    pub pdf: f32x8<S>,
}

impl<S: Simd> Transmission<S> {
    #[inline(always)]
    fn glass_fresnel(&self, cosine: f32x8<S>) -> Fresnel<S> {
        let (simd, transmitted) = (cosine.simd, self.transmitted);
        let Some(glass) = &self.volume else {
            return Fresnel { reflected: Vec3x8::zero(simd), transmitted };
        };
        // The exact Fresnel curve, remapped to run from the material's own F0 to its F90.
        let (exact, f0) = (fresnel_dielectric(cosine, glass.eta), fresnel_f0(glass.eta));
        let remapped =
            glass.f0.mix(glass.f90, clamp((exact - f0) / (1.0 - f0).max(1e-6), 0.0, 1.0));
        let reflectance =
            Vec3x8::select(exact.simd_ge(1.0), Vec3x8::splat(simd, Vec3::ONE), remapped);
        Fresnel {
            reflected: reflectance * glass.weight,
            transmitted: transmitted * (1.0 - reflectance.max_component()),
        }
    }
}

impl<S: Simd> Coat<S> {
    #[inline(always)]
    pub fn fresnel(&self, cosine: f32x8<S>) -> f32x8<S> {
        self.weight * fresnel_schlick(f32x8::splat(cosine.simd, DIELECTRIC_F0), cosine)
    }
}

impl<S: Simd> Fresnel<S> {
    #[inline(always)]
    pub fn reflection_probability(&self) -> f32x8<S> {
        let (reflected, transmitted) =
            (self.reflected.max_component(), self.transmitted.max_component());
        let one = f32x8::splat(reflected.simd, 1.0);
        transmitted.simd_gt(0.0).select(reflected / (reflected + transmitted), one)
    }
}

/// Adjusts a shading normal that would reflect `wo` into the surface, where the ray would be lost.
#[inline(always)]
fn ensure_valid_reflection<S: Simd, const TRACED: bool>(
    normal: Vec3x8<S>,
    &Hit { wo, geometric_normal, .. }: &Hit<S>,
) -> Vec3x8<S> {
    if !TRACED {
        return normal;
    }
    let mirrored = reflect(wo, normal);
    let deficit = (geometric_normal.dot(wo) * 0.5).min(0.01) - mirrored.dot(geometric_normal);
    let is_valid = deficit.simd_le(0.0) & normal.dot(wo).simd_gt(0.0);
    let lifted = (mirrored + geometric_normal * deficit.max(0.0)).normalize_or(geometric_normal);
    Vec3x8::select(is_valid, normal, (wo + lifted).normalize_or(geometric_normal))
}

/// `add_top_layers` of the shaders: the coat, the sheen, and the fraction of light that reaches the base.
#[inline(always)]
fn top_layers<S: Simd, const TRACED: bool>(
    hit: &Hit<S>,
    normal: Vec3x8<S>,
    layers: &Layers<S>,
    table: &Albedos,
) -> (Option<Coat<S>>, Option<Sheen<S>>, f32x8<S>) {
    let (mut coat, mut sheen, mut remaining) = (None, None, f32x8::splat(layers.ior.simd, 1.0));
    if layers.factors.coat > 0.0 {
        let (weight, roughness) = (layers.coat, layers.coat_roughness);
        let coat_normal = ensure_valid_reflection::<S, TRACED>(layers.coat_normal, hit);
        let ggx =
            make_ggx(Frame::orthonormal_basis(coat_normal), [roughness * roughness; 2], hit.wo);
        let [scale, bias] = table.ggx_at(ggx.wo.0[2], roughness);
        let albedo = weight * (scale * DIELECTRIC_F0 + bias);
        (coat, remaining) = (Some(Coat { ggx, weight, albedo }), remaining - albedo);
    }
    if layers.factors.sheen_color != Vec3::ZERO {
        let roughness = layers.sheen_roughness.max(MIN_SHEEN_ROUGHNESS);
        let white_albedo = table.sheen_at(normal.dot(hit.wo), roughness);
        let color = layers.sheen_color * (remaining / white_albedo.max(1.0));
        let albedo = color * white_albedo;
        remaining -= albedo.max_component();
        sheen = Some(Sheen { color, alpha: roughness * roughness, albedo });
    }
    (coat, sheen, remaining)
}

/// F0 and F90 with a thin film over them.
#[inline(always)]
fn with_film<S: Simd>(
    [f0, f90]: [Vec3x8<S>; 2],
    layers: &Layers<S>,
    n_dot_v: f32x8<S>,
) -> [Vec3x8<S>; 2] {
    let (film_ior, thickness) = (layers.factors.film_ior, layers.film_thickness);
    let weight = or_zero(thickness.simd_gt(0.0), layers.iridescence);
    let film = fresnel_iridescence(n_dot_v.simd, n_dot_v, film_ior, thickness, f0);
    [f0.mix(film, weight), f90.mix(film, weight)]
}

impl<S: Simd> Bsdf<S> {
    /// `make_bsdf` of the shaders. A material without layers has `None` for them.
    #[inline(always)]
    pub fn new<const TRACED: bool>(
        hit: &Hit<S>,
        &Surface { base_color, normal, metallic, roughness }: &Surface<S>,
        layers: Option<&Layers<S>>,
        table: &Albedos,
    ) -> Self {
        let simd = metallic.simd;
        let (zero, one) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
        let mut frame = Frame::orthonormal_basis(ensure_valid_reflection::<S, TRACED>(normal, hit));
        let mut alpha = [roughness * roughness; 2];
        if let Some(layers) = layers.filter(|layers| layers.factors.anisotropy > 0.0) {
            let [_, bitangent, up] = frame.0;
            let bitangent = up.cross(layers.anisotropy_direction).normalize_or(bitangent);
            frame = Frame([bitangent.cross(up), bitangent, up]);
            alpha[0] += (1.0 - alpha[0]) * layers.anisotropy * layers.anisotropy;
        }
        let base = make_ggx(frame, alpha, hit.wo);
        let n_dot_v = base.wo.0[2];
        let [scale, bias] = table.ggx_at(n_dot_v, roughness);

        let white = Vec3x8([one; 3]);
        let (mut coat, mut sheen, mut remaining) = (None, None, one);
        let ([mut f0, mut f90], [mut metal_f0, mut metal_f90]) =
            ([white * DIELECTRIC_F0, white], [base_color, white]);
        if let Some(layers) = layers {
            (coat, sheen, remaining) = top_layers::<S, TRACED>(hit, normal, layers, table);
            f0 = (layers.specular_color * fresnel_f0(layers.ior)).min(1.0) * layers.specular;
            f90 = white * layers.specular;
            if layers.factors.iridescence > 0.0 {
                [f0, f90] = with_film([f0, f90], layers, n_dot_v);
                [metal_f0, metal_f90] = with_film([metal_f0, metal_f90], layers, n_dot_v);
            }
        }
        let metal = remaining * metallic;
        let mut dielectric = remaining - metal;
        let mut scattered = dielectric * (1.0 - (f0 * scale + f90 * bias).max_component());

        let is_delta = if TRACED { base.is_mirror } else { mask32x8::splat(simd, false) };
        let multiscatter = is_delta.select(one, (scale + bias).recip());
        let metal_weight = (metal_f0 * (multiscatter - 1.0) + 1.0) * metal;

        let (mut transmission, mut glass_albedo) = (None, Vec3x8::zero(simd));
        if let Some(layers) = layers.filter(|layers| layers.factors.transmission > 0.0) {
            let transmitted = base_color * (scattered * layers.transmission);
            let mut lobe = Transmission { transmitted, albedo: white, multiscatter, volume: None };
            if layers.bounds_volume() {
                // Refraction by an index of exactly 1 has no half vector.
                let ior = (layers.ior - 1.0).abs().simd_lt(0.001).select(one * 1.001, layers.ior);
                let (eta, weight) =
                    (hit.is_back_face.select(ior.recip(), ior), dielectric * layers.transmission);
                let albedo = table.glass_albedo_at(n_dot_v, roughness, eta);
                lobe.multiscatter = is_delta.select(one, albedo.recip());
                (lobe.transmitted, lobe.volume) =
                    (base_color * weight, Some(Glass { weight, f0, f90, eta }));
                dielectric -= weight;
            }
            Fresnel { reflected: glass_albedo, transmitted: lobe.albedo } =
                lobe.glass_fresnel(n_dot_v);
            scattered *= 1.0 - layers.transmission;
            transmission = Some(lobe);
        }
        let mut diffuse_transmitted = None;
        if let Some(layers) = layers.filter(|layers| layers.factors.diffuse_transmission > 0.0) {
            let weight = scattered * layers.diffuse_transmission;
            diffuse_transmitted = Some(layers.diffuse_transmission_color * weight);
            scattered -= weight;
        }

        let f0 = metal_weight * metal_f0 + f0 * dielectric;
        let f90 = metal_weight * metal_f90 + f90 * dielectric;
        let mut bsdf = Self {
            wo: hit.wo,
            geometric_normal: hit.geometric_normal,
            normal,
            diffuse: base_color * scattered,
            diffuse_transmitted,
            base,
            f0,
            f90,
            base_albedo: f0 * scale + f90 * bias + glass_albedo,
            transmission,
            sheen,
            coat,
            lobe_probabilities: [zero; 4],
        };
        if TRACED {
            bsdf.set_lobe_probabilities();
        }
        bsdf
    }

    #[inline(always)]
    fn set_lobe_probabilities(&mut self) {
        let [mut diffuse, mut base] = [self.diffuse, self.base_albedo];
        let [_, _, mut coat, mut translucent] = self.lobe_probabilities;
        if let Some(sheen) = &self.sheen {
            diffuse = diffuse + sheen.albedo;
        }
        if let Some(transmission) = &self.transmission {
            base = base + transmission.albedo;
        }
        if let Some(lobe) = &self.coat {
            coat = lobe.albedo;
        }
        if let Some(transmitted) = self.diffuse_transmitted {
            translucent = transmitted.max_component();
        }
        let (diffuse, base) = (diffuse.max_component(), base.max_component());
        let scale = (diffuse + base + coat + translucent).max(1e-20).recip();
        self.lobe_probabilities =
            [diffuse * scale, base * scale, coat * scale, translucent * scale];
    }

    /// The sum of all lobes' directional albedos.
    #[inline(always)]
    pub fn total_albedo(&self) -> Vec3x8<S> {
        let mut albedo = self.diffuse + self.base_albedo;
        let lobes = [
            self.diffuse_transmitted,
            self.transmission.as_ref().map(|lobe| lobe.albedo),
            self.sheen.as_ref().map(|lobe| lobe.albedo),
            self.coat.as_ref().map(|lobe| Vec3x8([lobe.albedo; 3])),
        ];
        for lobe in lobes.into_iter().flatten() {
            albedo = albedo + lobe;
        }
        albedo
    }

    /// The volume that the surface bounds, if it does.
    #[inline(always)]
    pub fn glass(&self) -> Option<&Glass<S>> {
        self.transmission.as_ref()?.volume.as_ref()
    }

    /// Whether any light goes through the surface.
    pub fn transmits(&self) -> bool {
        self.transmission.is_some() || self.diffuse_transmitted.is_some()
    }

    /// The Fresnel term of the base layer, for light that meets a microfacet at this cosine.
    #[inline(always)]
    pub fn base_fresnel(&self, cosine: f32x8<S>) -> Fresnel<S> {
        let reflected = self.f0.mix(self.f90, schlick_weight(cosine));
        let Some(transmission) = &self.transmission else {
            return Fresnel { reflected, transmitted: Vec3x8::zero(cosine.simd) };
        };
        let glass = transmission.glass_fresnel(cosine);
        Fresnel {
            reflected: reflected + glass.reflected * transmission.multiscatter,
            transmitted: glass.transmitted * transmission.multiscatter,
        }
    }

    /// Evaluates the base layer's microfacet BRDF, or its BTDF where light is not reflected.
    #[inline(always)]
    fn eval_base_lobe<const TRACED: bool>(
        &self,
        wi: Vec3x8<S>,
        reflects: mask32x8<S>,
    ) -> BsdfEval<S> {
        let (wi, wo) = (self.base.frame.local(wi), self.base.frame.local(self.wo));
        let ([x, y, z], up) = (wi.0, Vec3x8::splat(wi.0[0].simd, Vec3::Z));
        let mut is_valid = (reflects & z.simd_gt(0.0)) | (!reflects & z.simd_lt(0.0));
        if TRACED {
            is_valid &= !self.base.is_mirror;
        }
        // A thin wall transmits the mirror image of what it reflects. A volume refracts (Walter et
        // al. 2007).
        let mut wm = wo + Vec3x8([x, y, z.abs()]);
        if let Some(glass) = self.glass() {
            let half = wo + wi * glass.eta;
            wm = Vec3x8::select(reflects, wm, Vec3x8::select(half.0[2].simd_lt(0.0), -half, half));
        }
        let wm = wm.normalize_or(up);
        let (cos_o, [mut value, mut pdf]) = (wo.dot(wm), self.base.eval_ggx(wm, wi));
        if let Some(&Glass { eta, .. }) = self.glass() {
            let cos_i = wi.dot(wm);
            let denominator = cos_i + cos_o / eta;
            let jacobian = cos_o * cos_i * -4.0 / (denominator * denominator).max(1e-12);
            is_valid &= reflects | (cos_o.simd_gt(0.0) & cos_i.simd_lt(0.0));
            value = reflects.select(value, value * jacobian / (eta * eta));
            pdf = reflects.select(pdf, pdf * jacobian);
        }
        let fresnel = self.base_fresnel(cos_o);
        let mut weight = fresnel.reflected;
        if self.transmission.is_some() {
            let p_reflect = fresnel.reflection_probability();
            pdf *= reflects.select(p_reflect, 1.0 - p_reflect);
            weight = Vec3x8::select(reflects, weight, fresnel.transmitted);
        } else {
            is_valid &= reflects;
        }
        BsdfEval {
            value: (weight * value).or_zero(is_valid),
            pdf: or_zero(is_valid, pdf * self.lobe_probabilities[1]),
        }
    }

    /// Evaluates the BSDF and its pdf. When `TRACED`, mirror (delta) lobes are left out: only
    /// sampling can find them.
    #[inline(always)]
    pub fn eval_bsdf<const TRACED: bool>(&self, wi: Vec3x8<S>) -> BsdfEval<S> {
        let n_dot_l = self.normal.dot(wi);
        let reflects = match self.glass() {
            _ if TRACED => self.geometric_normal.dot(wi).simd_gt(0.0),
            Some(glass) => n_dot_l.simd_gt(0.0) | glass.weight.simd_gt(0.0),
            None => n_dot_l.simd_gt(0.0),
        };
        let BsdfEval { mut value, mut pdf } = self.eval_base_lobe::<TRACED>(wi, reflects);
        let lambert = or_zero(reflects, n_dot_l.max(0.0) * FRAC_1_PI);
        value = value + self.diffuse * lambert;
        pdf += self.lobe_probabilities[0] * lambert;
        if let Some(transmitted) = self.diffuse_transmitted {
            let lambert = or_zero(!reflects, (-n_dot_l).max(0.0) * FRAC_1_PI);
            value = value + transmitted * lambert;
            pdf += self.lobe_probabilities[3] * lambert;
        }
        if self.sheen.is_none() && self.coat.is_none() {
            return BsdfEval { value, pdf };
        }

        let wm = (wi + self.wo).normalize_or(self.normal);
        if let Some(sheen) = &self.sheen {
            let n_dot_v = clamp(self.normal.dot(self.wo), MIN_COSINE, 1.0);
            let cosines = [n_dot_v, clamp(n_dot_l, 0.0, 1.0), self.normal.dot(wm)];
            let lobe = sheen_brdf(pdf.simd, sheen.alpha, cosines);
            value = value + sheen.color * or_zero(reflects & n_dot_l.simd_gt(0.0), lobe);
        }
        if let Some(coat) = &self.coat {
            let wi = coat.ggx.frame.local(wi);
            let mut is_valid = reflects & wi.0[2].simd_gt(0.0);
            if TRACED {
                is_valid &= !coat.ggx.is_mirror;
            }
            let [lobe, lobe_pdf] = coat.ggx.eval_ggx(coat.ggx.frame.local(wm), wi);
            value = value + or_zero(is_valid, coat.fresnel(wm.dot(self.wo)) * lobe);
            pdf += or_zero(is_valid, self.lobe_probabilities[2] * lobe_pdf);
        }
        BsdfEval { value, pdf }
    }
}

/// The path tracer's one copy of [`Bsdf::eval_bsdf`], which light sampling and BSDF sampling share.
#[simd]
#[inline(never)]
pub fn eval_traced_bsdf<S: Simd>(simd: S, bsdf: &Bsdf<S>, wi: Vec3x8<S>) -> BsdfEval<S> {
    bsdf.eval_bsdf::<true>(wi)
}
