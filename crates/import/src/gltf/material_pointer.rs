//! The members of a material that `KHR_animation_pointer` can animate.

use std::ops::Range;

use triptych_scene::Material;
use triptych_scene::rig::{MaterialProperty, Parameters};

use super::factors::{FACTORS, Factor};
use super::maps::MAPS;
use super::material_json::{MaterialJson, Member, expand};
use super::specular_glossiness;

const TRANSFORM: &str = "/extensions/KHR_texture_transform/";
const TRANSFORM_MEMBERS: &[Member] =
    &[("offset", &[0.0; 2]), ("rotation", &[0.0]), ("scale", &[1.0; 2])];

/// The property that a path within a material is a part of.
pub(super) struct Found {
    /// The path of the property's first member, which identifies it.
    pub name: String,
    pub property: MaterialProperty,
    /// The property's parameters as the file has them, and which of them the path names.
    pub rest: Parameters,
    pub members: Range<usize>,
}

/// Looks up a path in the `json` of `material`. Returns `None` if it cannot be animated.
pub(super) fn find(json: MaterialJson, material: &Material, path: &str) -> Option<Found> {
    // These materials do not keep their factors as the file has them.
    let is_converted = json.value["extensions"].get(specular_glossiness::NAME).is_some();
    let is_lost = material.unlit && !path.starts_with("pbr") && path != "alphaCutoff"
        || path.contains("emissive")
            && json.has("emissiveTexture")
            && material.emissive_map.is_none();
    // Anisotropy needs tangents, which are made only for a material that starts out needing them.
    let lacks_tangents = path.ends_with("anisotropyStrength") && material.tangent_map().is_none();
    if is_converted && (path.starts_with("pbr") || path.starts_with("extensions"))
        || is_lost
        || lacks_tangents
    {
        return None;
    }
    let (prefix, members, property) = match path.split_once(TRANSFORM) {
        Some((map, _)) => {
            let &(slot, ..) = MAPS.iter().find(|(_, own, _)| expand(own) == map)?;
            (format!("{map}{TRANSFORM}"), TRANSFORM_MEMBERS, MaterialProperty::MapTransform(slot))
        }
        None => {
            let has_path =
                |(members, _): &&Factor| members.iter().any(|(own, _)| expand(own) == path);
            let &(members, set) = FACTORS.iter().find(has_path)?;
            (String::new(), members, MaterialProperty::Factor(set))
        }
    };
    let named = members.iter().position(|(own, _)| prefix.clone() + &expand(own) == path)?;
    let count = |members: &[Member]| members.iter().map(|(_, default)| default.len()).sum();
    let (rest, range) =
        (json.parameters(&prefix, members), count(&members[..named])..count(&members[..=named]));
    Some(Found { name: prefix + members[0].0, property, rest, members: range })
}
