//! Image-based lighting (IBL) and punctual lights: `shaders/lib/lights.glsl`.
//!
//! The work is cut into short loops. One long one would be a single chain of dependent steps, too
//! long for the processor to start on the next pixels while it waits.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use triptych_scene::shared::{Light, Material};

use super::brdf::{Albedo, Brdf, clamped_n_dot_v};
use super::lanes::{Column, Vec3x8, packets};
use super::math::{clamp, one_minus};
use super::sky::sky_uv;
use super::surface::MaterialGroup;
use super::{Lighting, ViewContext};

/// The radiance of a material group's pixels, and the intermediate results of lighting them.
#[derive(Default)]
pub struct LightingBuffers {
    pub radiance: [Column; 3],
    wo: [Column; 3],
    /// The specular lobe's dominant direction, in which the prefiltered environment map is sampled.
    dominant_direction: [Column; 3],
    split_sum: [Column; 2],
    /// `glossy` and `diffuse` hold environment map coordinates first, and then the samples there.
    glossy: [Column; 3],
    diffuse: [Column; 3],
}

/// Computes each hit's outgoing radiance, with the split-sum approximation for IBL (Karis 2013).
#[simd]
pub fn shade_group<S: Simd>(
    simd: S,
    context: &ViewContext,
    lighting: &Lighting,
    material: &Material,
    group: &MaterialGroup,
    lit: &mut LightingBuffers,
) {
    let (sky, count) = (lighting.sky, group.hits.count);
    for index in packets(count) {
        let normal = Vec3x8::load(simd, &group.shading_normal, index);
        let wo = group.hits.wo(simd, context.view, index);
        let [roughness, _] = group.roughness_metallic(simd, material, index);
        let smoothness = one_minus(roughness * roughness);
        let mirror_weight = smoothness * (smoothness.sqrt() + one_minus(smoothness));
        let reflection = normal * (normal.dot(wo) * 2.0) - wo;
        (normal + (reflection - normal) * mirror_weight).store(&mut lit.dominant_direction, index);
        wo.store(&mut lit.wo, index);
    }
    for (directions, uvs) in
        [(&lit.dominant_direction, &mut lit.glossy), (&group.shading_normal, &mut lit.diffuse)]
    {
        for index in packets(count) {
            let [u, v] = sky_uv(Vec3x8::load(simd, directions, index), lighting.z_up);
            uvs[0].store(index, u);
            uvs[1].store(index, v);
        }
    }
    for index in packets(count) {
        let uv = [lit.glossy[0].load(simd, index), lit.glossy[1].load(simd, index)];
        sky.glossy(uv, group.roughness_metallic(simd, material, index)[0])
            .store(&mut lit.glossy, index);
    }
    for index in packets(count) {
        let uv = [lit.diffuse[0].load(simd, index), lit.diffuse[1].load(simd, index)];
        sky.diffuse(uv).store(&mut lit.diffuse, index);
    }
    for index in packets(count) {
        let n_dot_v = clamped_n_dot_v(
            Vec3x8::load(simd, &group.shading_normal, index),
            Vec3x8::load(simd, &lit.wo, index),
        );
        let [scale, bias] =
            sky.split_sum(n_dot_v, group.roughness_metallic(simd, material, index)[0]);
        lit.split_sum[0].store(index, scale);
        lit.split_sum[1].store(index, bias);
    }

    for index in packets(count) {
        let [roughness, metallic] = group.roughness_metallic(simd, material, index);
        let split_sum = [lit.split_sum[0].load(simd, index), lit.split_sum[1].load(simd, index)];
        let albedo = Albedo::new(group.base_color(simd, material, index), metallic, split_sum);
        let ibl = albedo.specular * Vec3x8::load(simd, &lit.glossy, index)
            + albedo.diffuse * Vec3x8::load(simd, &lit.diffuse, index);
        let mut radiance =
            group.emissive(simd, material, index) + ibl * group.occlusion(simd, material, index);
        if !context.tables.lights.is_empty() {
            let normal = Vec3x8::load(simd, &group.shading_normal, index);
            let brdf = Brdf { normal, wo: Vec3x8::load(simd, &lit.wo, index), roughness, albedo };
            let position = Vec3x8::splat(simd, context.view.eye)
                + Vec3x8::load(simd, &group.hits.position, index);
            for light in &context.tables.lights {
                radiance = radiance + punctual_light(simd, light, &brdf, position);
            }
        }
        radiance.store(&mut lit.radiance, index);
    }
}

#[inline(always)]
fn punctual_light<S: Simd>(
    simd: S,
    light: &Light,
    brdf: &Brdf<S>,
    position: Vec3x8<S>,
) -> Vec3x8<S> {
    let offset = Vec3x8::splat(simd, light.position) - position * light.is_local;
    let distance_squared: f32x8<S> = offset.dot(offset).max(1e-14);
    let wi = offset * distance_squared.sqrt().recip();
    let range_ratio_squared = distance_squared * light.inverse_range * light.inverse_range;
    let cone = Vec3x8::splat(simd, light.cone_axis).dot(wi) + light.cone_offset;
    let cone = clamp(cone, 0.0, 1.0);
    let falloff = one_minus(range_ratio_squared * range_ratio_squared).max(0.0) * cone * cone
        / distance_squared;
    Vec3x8::splat(simd, light.intensity) * falloff * brdf.eval(wi)
}
