//! The factors of a material and of its `KHR_materials_` extensions, with their defaults and ranges.
//!
//! One table serves both to read a material and to animate it.

use glam::{DVec3, Vec2, Vec3, Vec4};
use triptych_scene::rig::Parameters;
use triptych_scene::{AlphaMode, Material};

use super::material_json::Member;

/// The members that make up one property, and the function that sets it from their numbers. In a
/// member's path, `@` stands for `extensions/KHR_materials_`.
pub(super) type Factor = (&'static [Member], fn(&mut Material, Parameters));

/// An upper limit beyond any real factor, whose square still fits an `f32`.
const MAX_FACTOR: f32 = 1e12;

/// Stands in for an infinite index of refraction, which a file writes as 0.
const INFINITE_IOR: f32 = 1e6;

const WHITE: &[f32] = &[1.0; 3];

#[rustfmt::skip]
pub(super) const FACTORS: &[Factor] = &[
    (&[("pbrMetallicRoughness/baseColorFactor", &[1.0; 4])], |to, p| to.base_color = Vec4::from_slice(&p).map(unit)),
    (&[("pbrMetallicRoughness/metallicFactor", &[1.0])], |to, p| to.metallic = unit(p[0])),
    (&[("pbrMetallicRoughness/roughnessFactor", &[1.0])], |to, p| to.roughness = unit(p[0])),
    (&[("emissiveFactor", &[0.0; 3]), ("@emissive_strength/emissiveStrength", &[1.0])], set_emissive),
    (&[("alphaCutoff", &[0.5])], set_cutoff),
    (&[("normalTexture/scale", &[1.0])], |to, p| to.normal_scale = p[0]),
    (&[("occlusionTexture/strength", &[1.0])], |to, p| to.occlusion_strength = unit(p[0])),
    (&[("@specular/specularFactor", &[1.0])], |to, p| to.layers.factors.specular = unit(p[0])),
    (&[("@specular/specularColorFactor", WHITE)], |to, p| to.layers.factors.specular_color = rgb(p, MAX_FACTOR)),
    (&[("@ior/ior", &[1.5])], |to, p| to.layers.factors.ior = if p[0] > 0.0 { ior(p[0]) } else { INFINITE_IOR }),
    (&[("@transmission/transmissionFactor", &[0.0])], |to, p| to.layers.factors.transmission = unit(p[0])),
    (&[("@volume/thicknessFactor", &[0.0])], |to, p| to.layers.factors.thickness = p[0].clamp(0.0, MAX_FACTOR)),
    (&[("@volume/attenuationColor", WHITE), ("@volume/attenuationDistance", &[0.0])], set_absorption),
    (&[("@clearcoat/clearcoatFactor", &[0.0])], |to, p| to.layers.factors.coat = unit(p[0])),
    (&[("@clearcoat/clearcoatRoughnessFactor", &[0.0])], |to, p| to.layers.factors.coat_roughness = unit(p[0])),
    (&[("@clearcoat/clearcoatNormalTexture/scale", &[1.0])], |to, p| to.layers.factors.coat_normal_scale = p[0].clamp(-MAX_FACTOR, MAX_FACTOR)),
    (&[("@sheen/sheenColorFactor", &[0.0; 3])], |to, p| to.layers.factors.sheen_color = rgb(p, 1.0)),
    (&[("@sheen/sheenRoughnessFactor", &[0.0])], |to, p| to.layers.factors.sheen_roughness = unit(p[0])),
    (&[("@anisotropy/anisotropyStrength", &[0.0])], |to, p| to.layers.factors.anisotropy = unit(p[0])),
    (&[("@anisotropy/anisotropyRotation", &[0.0])], |to, p| to.layers.factors.anisotropy_direction = Vec2::from_angle(p[0])),
    (&[("@iridescence/iridescenceFactor", &[0.0])], |to, p| to.layers.factors.iridescence = unit(p[0])),
    (&[("@iridescence/iridescenceIor", &[1.3])], |to, p| to.layers.factors.film_ior = ior(p[0])),
    (&[("@iridescence/iridescenceThicknessMinimum", &[100.0])], |to, p| to.layers.factors.film_min_thickness = p[0].clamp(0.0, 1e6)),
    (&[("@iridescence/iridescenceThicknessMaximum", &[400.0])], |to, p| to.layers.factors.film_thickness = p[0].clamp(0.0, 1e6)),
    (&[("@diffuse_transmission/diffuseTransmissionFactor", &[0.0])], |to, p| to.layers.factors.diffuse_transmission = unit(p[0])),
    (&[("@diffuse_transmission/diffuseTransmissionColorFactor", WHITE)], |to, p| to.layers.factors.diffuse_transmission_color = rgb(p, 1.0)),
    (&[("@dispersion/dispersion", &[0.0])], |to, p| to.layers.factors.dispersion = p[0].clamp(0.0, 1e3)),
];

fn unit(value: f32) -> f32 {
    value.clamp(0.0, 1.0)
}

fn ior(value: f32) -> f32 {
    value.clamp(1.0, INFINITE_IOR)
}

fn rgb(parameters: Parameters, max: f32) -> Vec3 {
    Vec3::from_slice(&parameters).clamp(Vec3::ZERO, Vec3::splat(max))
}

fn set_emissive(material: &mut Material, parameters: Parameters) {
    let radiance = rgb(parameters, MAX_FACTOR) * parameters[3].clamp(0.0, MAX_FACTOR);
    material.emissive = radiance.min(Vec3::splat(MAX_FACTOR));
}

fn set_cutoff(material: &mut Material, parameters: Parameters) {
    if let AlphaMode::Mask { cutoff } = &mut material.alpha {
        *cutoff = parameters[0].max(0.0);
    }
}

/// Sets the absorption coefficient, by the Beer–Lambert law from the attenuation colour and distance.
fn set_absorption(material: &mut Material, parameters: Parameters) {
    let (color, distance) = (rgb(parameters, 1.0).as_dvec3(), f64::from(parameters[3]));
    // Exporters write 0 where they mean an infinite distance.
    let absorption = match distance > 0.0 {
        true => color.map(|transmittance| -transmittance.ln()) / distance,
        false => DVec3::ZERO,
    };
    material.layers.factors.absorption =
        absorption.min(DVec3::splat(MAX_FACTOR.into())).as_vec3().abs();
}
