//! Converts `KHR_materials_pbrSpecularGlossiness` to the extensions that replaced it.
//!
//! The conversion is lossless: an IOR of 0 makes `KHR_materials_specular`'s colour the reflectance
//! at normal incidence (F0), and a metal is a dielectric whose diffuse colour is black.

use serde_json::{Value, json};

pub(super) const NAME: &str = "KHR_materials_pbrSpecularGlossiness";

pub(super) struct Converted {
    /// The material converted to metallic-roughness. Its `metallicRoughnessTexture` still holds
    /// glossiness, in alpha.
    pub material: Value,
    pub glossiness: f32,
}

/// Converts a `KHR_materials_pbrSpecularGlossiness` material to metallic-roughness. Returns `None`
/// if it does not use that extension.
pub(super) fn convert(material: &Value) -> Option<Converted> {
    let old = material["extensions"].get(NAME)?;
    let glossiness = old["glossinessFactor"].as_f64().unwrap_or(1.0).clamp(0.0, 1.0);
    let packed = &old["specularGlossinessTexture"];
    let mut material = material.clone();
    material["pbrMetallicRoughness"] = json!({
        "baseColorFactor": old["diffuseFactor"],
        "baseColorTexture": old["diffuseTexture"],
        "metallicFactor": 0,
        "roughnessFactor": if packed.is_null() { 1.0 - glossiness } else { 1.0 },
        "metallicRoughnessTexture": packed,
    });
    material["extensions"]["KHR_materials_ior"] = json!({"ior": 0});
    material["extensions"]["KHR_materials_specular"] = json!({
        "specularColorFactor": old["specularFactor"],
        "specularColorTexture": packed,
    });
    Some(Converted { material, glossiness: glossiness as f32 })
}

#[cfg(test)]
mod tests {
    use glam::{vec3, vec4};
    use image::{ImageFormat, Rgba, RgbaImage};

    use super::*;
    use crate::tests::{GltfBuilder, encode_image};

    #[test]
    fn glossiness_becomes_roughness_and_the_fallback_is_not_read() {
        let mut model = GltfBuilder::triangle();
        let mut old = json!({"diffuseFactor": [0.1, 0.2, 0.3], "glossinessFactor": 0.75});
        old["specularFactor"] = json!([0.5, 0.25, 0]);
        let fallback = json!({"baseColorFactor": [1, 0, 0, 1]});
        model.material(json!({"pbrMetallicRoughness": fallback, "extensions": {NAME: old}}));
        let new = &model.scene().materials[0];
        assert_eq!(
            (new.base_color, new.metallic, new.roughness),
            (vec4(0.1, 0.2, 0.3, 1.0), 0.0, 0.25)
        );
        let layers = &new.layers.factors;
        assert!(layers.specular_color == vec3(0.5, 0.25, 0.0) && layers.ior > 1e5);

        let packed = RgbaImage::from_pixel(1, 1, Rgba([9, 9, 9, 200]));
        let packed = model.texture(&encode_image(packed.into(), ImageFormat::Png));
        old["specularGlossinessTexture"] = json!({"index": packed});
        model.material(json!({"extensions": {NAME: old}}));
        let scene = model.scene();
        let map = scene.materials[0].metallic_roughness_map.unwrap();
        assert_eq!(scene.materials[0].roughness, 1.0);
        assert_eq!(scene.textures[map.texture.0].first_level()[0][1], 255 - 150);
    }
}
