//! The supported glTF extensions, and the warnings and errors for the others.

use anyhow::{Result, ensure};

use crate::Warnings;

const SUPPORTED: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_gaussian_splatting",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_dispersion",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
];

/// Extensions, or prefixes of their names, that do not affect rendering, even where a file requires
/// them: metadata, editor hints, sound, physics and interaction. `CESIUM_RTC` only says where on
/// Earth the model's origin lies.
const NON_VISUAL: &[&str] = &[
    "AGI_",
    "CESIUM_RTC",
    "EXT_feature_metadata",
    "EXT_instance_features",
    "EXT_mesh_features",
    "EXT_mesh_manifold",
    "EXT_structural_metadata",
    "FB_geometry_metadata",
    "FB_ngon_encoding",
    "KHR_audio",
    "KHR_collision_shapes",
    "KHR_implicit_shapes",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_physics_",
    "KHR_xmp",
    "MSFT_audio_emitter",
    "MSFT_collision_primitives",
    "MSFT_physics",
    "MSFT_rigid_bodies",
    "OMI_collider",
    "OMI_physics_",
];

pub(super) fn check(required: &[String], used: &[String], warnings: &Warnings) -> Result<()> {
    let is_unsupported = |name: &&String| {
        !SUPPORTED.contains(&name.as_str())
            && !NON_VISUAL.iter().any(|prefix| name.starts_with(prefix))
    };
    let printable = |name: &String| name.escape_debug().to_string();
    let unsupported: Vec<_> = required.iter().filter(is_unsupported).map(printable).collect();
    let verb = if unsupported.len() == 1 { "is" } else { "are" };
    ensure!(
        unsupported.is_empty(),
        "it requires {}, which {verb} not supported",
        unsupported.join(", ")
    );
    for name in used.iter().filter(is_unsupported) {
        if let Some(effect) = effect_of_ignoring(name) {
            warnings.add(format!("{} is not supported: {effect}", printable(name)));
        }
    }
    Ok(())
}

/// Describes what is lost by ignoring an extension, or returns `None` if the image is the same.
fn effect_of_ignoring(name: &str) -> Option<&'static str> {
    Some(match name {
        // When these are optional, the file holds a fallback that needs no extension.
        "EXT_texture_avif" | "MSFT_texture_dds" | "MSFT_lod" => return None,
        _ if name.starts_with("MSFT_packing_") => return None,
        // This does not affect the rest pose.
        "KHR_interactivity" => return None,
        _ if name.starts_with("KHR_materials_") => "what it adds to the core material is left out",
        _ => "whatever it adds is left out",
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::tests::GltfBuilder;

    #[test]
    fn every_unsupported_required_extension_is_named() {
        let mut model = GltfBuilder::triangle();
        model.json["extensionsRequired"] = json!(["A_one", "KHR_mesh_quantization", "B_two"]);
        model.assert_refused("requires A_one, B_two, which are not supported");
    }

    #[test]
    fn an_optional_extension_warns_once_if_the_picture_may_change() {
        let mut model = GltfBuilder::triangle();
        let unsupported = "KHR_materials_subsurface";
        model.json["extensionsUsed"] =
            json!([unsupported, "KHR_xmp", "KHR_lights_punctual", unsupported]);
        model.scene_with_warning("KHR_materials_subsurface is not supported");
    }
}
