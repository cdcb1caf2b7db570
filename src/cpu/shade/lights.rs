//! Light from the sky and from punctual lights: `shaders/lib/lights.glsl`.
//!
//! The work is cut into short loops. One long one would be a single chain of dependent steps, too
//! long for the processor to start on the next pixels while it waits.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::brdf::{Albedo, Brdf, facing};
use super::lanes::{Column, Vec3x8, packets};
use super::math::{clamp, one_minus};
use super::sky::sky_uv;
use super::surface::Group;
use super::{Lighting, ViewContext};
use crate::shared::{Light, Material};

/// What lighting a group leaves behind.
#[derive(Default)]
pub struct Lit {
    pub radiance: [Column; 3],
    to_eye: [Column; 3],
    /// The direction that the glossy sky is looked up in.
    lobe: [Column; 3],
    split: [Column; 2],
    /// Where the lobe and the normal meet the sky, and then what the sky holds there.
    glossy: [Column; 3],
    diffuse: [Column; 3],
}

/// `radiance_of` of the shaders.
#[simd]
pub fn light<S: Simd>(
    simd: S,
    context: &ViewContext,
    lighting: &Lighting,
    material: &Material,
    group: &Group,
    lit: &mut Lit,
) {
    let (sky, count) = (lighting.sky, group.hits.count);
    for at in packets(count) {
        let normal = Vec3x8::load(simd, &group.normal, at);
        let to_eye = group.hits.to_eye(simd, context.view, at);
        let [roughness, _] = group.finish(simd, material, at);
        let smoothness = one_minus(roughness * roughness);
        let mirror_share = smoothness * (smoothness.sqrt() + one_minus(smoothness));
        let mirrored = normal * (normal.dot(to_eye) * 2.0) - to_eye;
        (normal + (mirrored - normal) * mirror_share).store(&mut lit.lobe, at);
        to_eye.store(&mut lit.to_eye, at);
    }
    for (directions, uvs) in [(&lit.lobe, &mut lit.glossy), (&group.normal, &mut lit.diffuse)] {
        for at in packets(count) {
            let [u, v] = sky_uv(Vec3x8::load(simd, directions, at), lighting.z_up);
            uvs[0].store(at, u);
            uvs[1].store(at, v);
        }
    }
    for at in packets(count) {
        let uv = [lit.glossy[0].load(simd, at), lit.glossy[1].load(simd, at)];
        sky.glossy(uv, group.finish(simd, material, at)[0]).store(&mut lit.glossy, at);
    }
    for at in packets(count) {
        let uv = [lit.diffuse[0].load(simd, at), lit.diffuse[1].load(simd, at)];
        sky.diffuse(uv).store(&mut lit.diffuse, at);
    }
    for at in packets(count) {
        let n_dot_v =
            facing(Vec3x8::load(simd, &group.normal, at), Vec3x8::load(simd, &lit.to_eye, at));
        let [scale, bias] = sky.split_albedo(n_dot_v, group.finish(simd, material, at)[0]);
        lit.split[0].store(at, scale);
        lit.split[1].store(at, bias);
    }

    for at in packets(count) {
        let [roughness, metallic] = group.finish(simd, material, at);
        let split = [lit.split[0].load(simd, at), lit.split[1].load(simd, at)];
        let albedo = Albedo::new(group.base_color(simd, material, at), metallic, split);
        let from_sky = albedo.specular * Vec3x8::load(simd, &lit.glossy, at)
            + albedo.diffuse * Vec3x8::load(simd, &lit.diffuse, at);
        let mut radiance =
            group.emissive(simd, material, at) + from_sky * group.occlusion(simd, material, at);
        if !context.surfaces.lights.is_empty() {
            let normal = Vec3x8::load(simd, &group.normal, at);
            let brdf =
                Brdf { normal, to_eye: Vec3x8::load(simd, &lit.to_eye, at), roughness, albedo };
            let position = Vec3x8::splat(simd, context.view.eye)
                + Vec3x8::load(simd, &group.hits.position, at);
            for light in &context.surfaces.lights {
                radiance = radiance + light_from(simd, light, &brdf, position);
            }
        }
        radiance.store(&mut lit.radiance, at);
    }
}

#[inline(always)]
fn light_from<S: Simd>(simd: S, light: &Light, brdf: &Brdf<S>, position: Vec3x8<S>) -> Vec3x8<S> {
    let offset = Vec3x8::splat(simd, light.position) - position * light.is_local;
    let squared: f32x8<S> = offset.dot(offset).max(1e-14);
    let to_light = offset * squared.sqrt().recip();
    let reach = squared * light.inverse_range * light.inverse_range;
    let cone = Vec3x8::splat(simd, light.cone_axis).dot(to_light) + light.cone_offset;
    let cone = clamp(cone, 0.0, 1.0);
    let falloff = one_minus(reach * reach).max(0.0) * cone * cone / squared;
    Vec3x8::splat(simd, light.intensity) * falloff * brdf.reflected(to_light)
}
