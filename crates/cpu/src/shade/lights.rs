//! Image-based lighting (IBL) and punctual lights: `shaders/lib/lights.glsl`, and `shade` of
//! `shaders/shade/shade.comp`.
//!
//! The work is cut into short loops. One long one would be a single chain of dependent steps, too
//! long for the processor to start on the next pixels while it waits.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};
use fearless_simd_macros::simd;
use triptych_scene::shared::{LayerTable, Light, MIN_ALPHA, Material};

use super::context::ViewContext;
use super::environment::Environment;
use super::sky::Sky;
use super::surface::MaterialGroup;
use crate::bsdf::{Bsdf, Ggx, Hit, Layers, reflect};
use crate::lanes::{Column, Vec3x8, packets};
use crate::math::{clamp, one_minus, or_zero};

/// The radiance of a material group's pixels, and the intermediate results of lighting them.
#[derive(Default)]
pub struct LightingBuffers {
    pub radiance: [Column; 3],
    /// What a transmissive material shows of what is behind it.
    pub transmittance: [Column; 3],
    wo: [Column; 3],
    /// The specular lobe's dominant direction, in which the prefiltered environment map is sampled.
    dominant_direction: [Column; 3],
    /// `glossy` and `diffuse` hold environment map coordinates first, and then the samples there.
    glossy: [Column; 3],
    diffuse: [Column; 3],
}

/// A punctual light's irradiance at eight points, on surfaces that face it.
pub struct IncidentLight<S: Simd> {
    /// The unit vector towards the light.
    pub direction: Vec3x8<S>,
    /// The distance to a light that has a position.
    pub distance: f32x8<S>,
    pub irradiance: Vec3x8<S>,
}

/// Computes each hit's outgoing radiance, with the split-sum approximation for IBL (Karis 2013).
#[inline(always)]
pub fn shade_group<S: Simd>(
    simd: S,
    context: &ViewContext,
    environment: &Environment,
    material_index: u32,
    group: &MaterialGroup,
    lit: &mut LightingBuffers,
) {
    let material = context.material(material_index);
    sample_environment(simd, context, &environment.sky, material, group, lit);
    let shader = Shader { context, environment, material, group };
    match context.layers(material_index) {
        None => shade_core(simd, &shader, lit),
        Some(table) => shade_layered(simd, &shader, table, lit),
    }
}

/// Samples the environment map for the base's specular and diffuse lobes.
#[simd]
fn sample_environment<S: Simd>(
    simd: S,
    context: &ViewContext,
    sky: &Sky,
    material: &Material,
    group: &MaterialGroup,
    lit: &mut LightingBuffers,
) {
    let count = group.hits.count;
    for index in packets(count) {
        let normal = Vec3x8::load(simd, &group.shading_normal, index);
        let wo = group.hits.wo(simd, context.view, index);
        let [roughness, _] = group.roughness_metallic(simd, material, index);
        dominant_direction(normal, wo, roughness).store(&mut lit.dominant_direction, index);
        wo.store(&mut lit.wo, index);
    }
    for (directions, uvs) in
        [(&lit.dominant_direction, &mut lit.glossy), (&group.shading_normal, &mut lit.diffuse)]
    {
        for index in packets(count) {
            let [u, v] = sky.uv(Vec3x8::load(simd, directions, index));
            uvs[0].store(index, u);
            uvs[1].store(index, v);
        }
    }
    for index in packets(count) {
        let uv = [lit.glossy[0].load(simd, index), lit.glossy[1].load(simd, index)];
        sky.prefiltered(uv, group.roughness_metallic(simd, material, index)[0])
            .store(&mut lit.glossy, index);
    }
    for index in packets(count) {
        let uv = [lit.diffuse[0].load(simd, index), lit.diffuse[1].load(simd, index)];
        sky.irradiance(uv).store(&mut lit.diffuse, index);
    }
}

/// The dominant direction of a rough lobe leans from the mirror direction towards the normal (Lagarde
/// and de Rousiers 2014).
#[inline(always)]
fn dominant_direction<S: Simd>(normal: Vec3x8<S>, wo: Vec3x8<S>, roughness: f32x8<S>) -> Vec3x8<S> {
    let smoothness = one_minus(roughness * roughness);
    normal.mix(reflect(wo, normal), smoothness * (smoothness.sqrt() + one_minus(smoothness)))
}

/// What the shading of one material group reads.
struct Shader<'a> {
    context: &'a ViewContext<'a>,
    environment: &'a Environment<'a>,
    material: &'a Material,
    group: &'a MaterialGroup,
}

#[simd]
fn shade_core<S: Simd>(simd: S, shader: &Shader, lit: &mut LightingBuffers) {
    // With the test outside the loop, a scene without lights computes no more of the BSDF than its
    // albedos.
    if shader.context.tables.lights.is_empty() && shader.environment.sun.irradiance == 0.0 {
        for index in packets(shader.group.hits.count) {
            shader.shade::<S, false>(simd, None, lit, index);
        }
    } else {
        for index in packets(shader.group.hits.count) {
            shader.shade::<S, true>(simd, None, lit, index);
        }
    }
}

#[simd]
fn shade_layered<S: Simd>(simd: S, shader: &Shader, table: &LayerTable, lit: &mut LightingBuffers) {
    for index in packets(shader.group.hits.count) {
        let layers = shader.group.layers(simd, table, index);
        shader.shade::<S, true>(simd, Some(&layers), lit, index);
    }
}

impl Shader<'_> {
    /// Shades the eight hits from `index`.
    #[inline(always)]
    fn shade<S: Simd, const HAS_LIGHTS: bool>(
        &self,
        simd: S,
        layers: Option<&Layers<S>>,
        lit: &mut LightingBuffers,
        index: usize,
    ) {
        let &Self { context, environment: Environment { sky, sun, .. }, material, group } = self;
        let (surface, wo) =
            (group.surface(simd, material, index), Vec3x8::load(simd, &lit.wo, index));
        let mut hit = Hit { wo, geometric_normal: wo, is_back_face: mask32x8::splat(simd, false) };
        if layers.is_some() {
            hit.is_back_face = group.hits.volume_scale.load(simd, index).simd_lt(0.0);
        }
        let bsdf = Bsdf::new::<false>(&hit, &surface, layers, &sky.images.albedos);

        let mut emissive = group.emissive(simd, material, index);
        let (mut glossy, irradiance) =
            (Vec3x8::load(simd, &lit.glossy, index), Vec3x8::load(simd, &lit.diffuse, index));
        let mut ibl = bsdf.diffuse * irradiance;
        if let Some(layers) = layers {
            if layers.factors.anisotropy > 0.0 {
                let swept = ibl_anisotropic(simd, sky, &bsdf.base, surface.roughness);
                glossy = Vec3x8::select(layers.anisotropy.simd_gt(0.0), swept, glossy);
            }
            if let Some(sheen) = &bsdf.sheen {
                ibl = ibl + sheen.albedo * irradiance;
            }
            if let Some(transmitted) = bsdf.diffuse_transmitted {
                ibl = ibl + transmitted * sky.irradiance(sky.uv(-bsdf.normal));
            }
            if let Some(coat) = &bsdf.coat {
                let direction = dominant_direction(layers.coat_normal, wo, layers.coat_roughness);
                ibl = ibl + prefiltered(simd, sky, direction, layers.coat_roughness) * coat.albedo;
                emissive = emissive * one_minus(coat.albedo);
            }
        }
        let mut radiance =
            emissive + (bsdf.base_albedo * glossy + ibl) * group.occlusion(simd, material, index);

        if HAS_LIGHTS {
            let position = Vec3x8::splat(simd, context.view.eye)
                + Vec3x8::load(simd, &group.hits.position, index);
            let sun = (sun.irradiance > 0.0).then(|| sun.as_light());
            for light in context.tables.lights.iter().chain(&sun) {
                let light = incident_light(simd, light, position);
                radiance =
                    radiance + light.irradiance * bsdf.eval_bsdf::<false>(light.direction).value;
            }
        }
        if let Some((layers, lobe)) = layers.zip(bsdf.transmission.as_ref()) {
            // Glass does not refract here. The smoother it is, the more it shows of what is straight
            // behind it, and the less of the prefiltered environment.
            let length = layers.thickness * group.hits.volume_scale.load(simd, index).max(0.0);
            let transmitted =
                lobe.albedo * (Vec3x8::splat(simd, -layers.factors.absorption) * length).exp();
            let clarity = one_minus(surface.roughness) * one_minus(surface.roughness);
            let blurred = prefiltered(simd, sky, -wo, surface.roughness);
            radiance = radiance + transmitted * one_minus(clarity) * blurred;
            (transmitted * clarity).store(&mut lit.transmittance, index);
        }
        radiance.store(&mut lit.radiance, index);
    }
}

/// The environment's radiance in these directions, prefiltered for this roughness.
#[simd]
#[inline(never)]
fn prefiltered<S: Simd>(
    simd: S,
    sky: &Sky,
    direction: Vec3x8<S>,
    roughness: f32x8<S>,
) -> Vec3x8<S> {
    sky.prefiltered(sky.uv(direction), roughness)
}

/// Anisotropic specular IBL: the isotropic lobe of the smoother axis, swept along the other.
#[simd]
fn ibl_anisotropic<S: Simd>(simd: S, sky: &Sky, ggx: &Ggx<S>, roughness: f32x8<S>) -> Vec3x8<S> {
    const TAPS: u32 = 16;
    let [along, across] = ggx.alpha;
    let alpha = [(along - across * across / along).max(MIN_ALPHA), f32x8::splat(simd, MIN_ALPHA)];
    let (sweep, blur) = (Ggx { alpha, ..*ggx }, roughness.max((alpha[0] / 4.0).sqrt()));
    let mut sum = Vec3x8::zero(simd);
    for tap in 0..TAPS {
        let [u, v] = [(tap as f32 * 0.618034).fract(), (tap as f32 + 0.5) / TAPS as f32];
        let wm = sweep.sample_ggx_vndf([f32x8::splat(simd, u), f32x8::splat(simd, v)]);
        let wi = reflect(sweep.wo, wm);
        let [value, pdf] = sweep.eval_ggx(wm, wi);
        let weight = or_zero(wi.0[2].simd_gt(0.0) & pdf.simd_gt(0.0), value / pdf);
        sum = sum + prefiltered(simd, sky, ggx.frame.world(wi), blur) * weight;
    }
    sum / TAPS as f32
}

#[inline(always)]
pub fn incident_light<S: Simd>(simd: S, light: &Light, position: Vec3x8<S>) -> IncidentLight<S> {
    let offset = Vec3x8::splat(simd, light.position) - position * light.is_local;
    let distance_squared: f32x8<S> = offset.dot(offset).max(1e-14);
    let distance = distance_squared.sqrt();
    let direction = offset * distance.recip();
    let range_ratio_squared = distance_squared * light.inverse_range * light.inverse_range;
    let cone = Vec3x8::splat(simd, light.cone_axis).dot(direction) + light.cone_offset;
    let cone = clamp(cone, 0.0, 1.0);
    let falloff = one_minus(range_ratio_squared * range_ratio_squared).max(0.0) * cone * cone
        / distance_squared;
    IncidentLight {
        direction,
        distance,
        irradiance: Vec3x8::splat(simd, light.intensity) * falloff,
    }
}
