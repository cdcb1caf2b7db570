//! The members of a material that `KHR_animation_pointer` can animate.

use std::ops::Range;

use glam::{DVec3, Vec2, Vec3, Vec4};
use serde_json::Value;
use triptych_scene::rig::{MaterialProperty, Parameters};
use triptych_scene::{AlphaMode, Material};

use super::layers::{self, INFINITE_IOR, MAX_FACTOR};
use super::specular_glossiness;

/// A member of a material's JSON: its path, and its default. In a path, `@` stands for
/// `extensions/KHR_materials_`.
type Member = (&'static str, &'static [f32]);

/// The members that make up one property, and the function that sets it from their numbers.
type Factor = (&'static [Member], fn(&mut Material, Parameters));

const WHITE: &[f32] = &[1.0; 3];

#[rustfmt::skip]
const FACTORS: &[Factor] = &[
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

/// The core material's maps, in the order of [`Material::maps_mut`].
const CORE_MAPS: [&str; 5] = [
    "pbrMetallicRoughness/baseColorTexture",
    "pbrMetallicRoughness/metallicRoughnessTexture",
    "normalTexture",
    "occlusionTexture",
    "emissiveTexture",
];
const TRANSFORM: &str = "/extensions/KHR_texture_transform/";
const TRANSFORM_MEMBERS: &[Member] =
    &[("offset", &[0.0; 2]), ("rotation", &[0.0]), ("scale", &[1.0; 2])];

/// The property that a path within a material is a part of.
pub(super) struct Found {
    /// The path of the property's first member, which identifies it.
    pub name: String,
    pub property: MaterialProperty,
    /// The property's parameters as the file has them, and which of them the path names.
    pub rest: Vec<f32>,
    pub members: Range<usize>,
}

/// Looks up a path in the `json` of `material`. Returns `None` if it cannot be animated.
pub(super) fn find(json: &Value, material: &Material, path: &str) -> Option<Found> {
    // These materials do not keep their factors as the file has them.
    let is_converted = json["extensions"].get(specular_glossiness::NAME).is_some();
    let is_lost = material.unlit && !path.starts_with("pbr") && path != "alphaCutoff"
        || path.contains("emissive")
            && json.get("emissiveTexture").is_some()
            && material.emissive_map.is_none();
    // Anisotropy needs tangents, which are made only for a material that starts out needing them.
    let lacks_tangents = path.ends_with("anisotropyStrength") && material.tangent_map().is_none();
    if is_converted && (path.starts_with("pbr") || path.starts_with("extensions"))
        || is_lost
        || lacks_tangents
    {
        return None;
    }
    let expand = |path: &str| path.replace('@', "extensions/KHR_materials_");
    let (prefix, members, property) = match path.split_once(TRANSFORM) {
        Some((map, _)) => {
            let in_layers = layers::MAPS
                .iter()
                .find(|(_, extension, key, _)| expand(&format!("@{extension}/{key}")) == map);
            let in_layers = in_layers.map(|&(role, ..)| CORE_MAPS.len() + role as usize);
            let slot = CORE_MAPS.iter().position(|&core| core == map).or(in_layers)?;
            (format!("{map}{TRANSFORM}"), TRANSFORM_MEMBERS, MaterialProperty::MapTransform(slot))
        }
        None => {
            let has_path =
                |(members, _): &&Factor| members.iter().any(|(own, _)| expand(own) == path);
            let &(members, set) = FACTORS.iter().find(has_path)?;
            (String::new(), members, MaterialProperty::Factor(set))
        }
    };
    let (mut rest, mut named) = (Vec::new(), None);
    for (member, default) in members {
        let own = prefix.clone() + &expand(member);
        let value = json.pointer(&format!("/{own}")).unwrap_or(&Value::Null);
        let number = |n: usize| if default.len() == 1 { value.as_f64() } else { value[n].as_f64() };
        let given: Option<Vec<_>> = (0..default.len()).map(|n| Some(number(n)? as f32)).collect();
        named = named.or((own == path).then_some(rest.len()..rest.len() + default.len()));
        rest.extend(given.as_deref().unwrap_or(default));
    }
    Some(Found { name: prefix + members[0].0, property, rest, members: named? })
}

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

fn set_absorption(material: &mut Material, parameters: Parameters) {
    let color = DVec3::from(rgb(parameters, 1.0));
    material.layers.factors.absorption = layers::absorption(color, parameters[3].into());
}
