//! The materials that the scene's primitives use, and the textures that they reference.

use std::collections::HashMap;

use anyhow::Result;
use glam::Vec3;
use serde_json::Value;
use triptych_scene::{AlphaMode, Map, Material, MaterialIndex};

use super::factors::FACTORS;
use super::maps::{MAPS, METALLIC_ROUGHNESS, Maps};
use super::material_json::MaterialJson;
use super::{Source, specular_glossiness};
use crate::textures::{TextureSource, Textures};

#[derive(Default)]
pub(super) struct Materials {
    pub list: Vec<Material>,
    pub textures: Textures,
    /// For each material, the `TEXCOORD_n` sets to load into its primitives' two UV slots.
    uv_sets: Vec<[u32; 2]>,
    /// Maps a material's index in the file to its index in `list`. The key `None` stands for glTF's
    /// default material.
    pub by_file_index: HashMap<Option<usize>, MaterialIndex>,
}

impl Materials {
    /// Returns the model's index for the file's material `index`, which is read on first use.
    /// `None` asks for glTF's default material.
    pub fn get(&mut self, source: &Source, index: Option<usize>) -> Result<MaterialIndex> {
        if let Some(&found) = self.by_file_index.get(&index) {
            return Ok(found);
        }
        let (mut material, uv_sets) = match index {
            Some(index) => {
                let value = source.document.materials.lookup(index, "material")?;
                let converted = specular_glossiness::convert(value);
                let glossiness = converted.as_ref().map(|converted| converted.glossiness);
                let value = converted.as_ref().map_or(value, |converted| &converted.material);
                let json = MaterialJson { index, value, warnings: source.warnings };
                let mut maps = Maps::new(source, &mut self.textures, json);
                (read(json, glossiness, &mut maps), maps.uv_sets)
            }
            None => (Material::default(), [0, 1]),
        };
        source.load_options.remove_unneeded_maps(&mut material);
        let added = MaterialIndex(self.list.len());
        self.list.push(material);
        self.uv_sets.push(uv_sets);
        self.by_file_index.insert(index, added);
        Ok(added)
    }

    pub fn tangent_map(&self, material: MaterialIndex) -> Option<Map> {
        self.list[material.0].tangent_map()
    }

    pub fn uv_sets(&self, material: MaterialIndex) -> [u32; 2] {
        self.uv_sets[material.0]
    }
}

/// Reads a material. `glossiness` is its `glossinessFactor` if [`specular_glossiness`] has
/// converted it, and `None` if it was metallic-roughness all along.
fn read(json: MaterialJson, glossiness: Option<f32>, maps: &mut Maps) -> Material {
    // Below anything but an object, every member would seem absent.
    json.get::<serde_json::Map<String, Value>>("pbrMetallicRoughness");
    let mut material = Material {
        name: json.get("name").unwrap_or_default(),
        alpha: alpha_mode(json),
        double_sided: json.get("doubleSided").unwrap_or(false),
        unlit: json.has("@unlit"),
        ..Material::default()
    };
    for (members, set) in FACTORS {
        set(&mut material, json.parameters("", members));
    }
    let mut slots = Vec::from_iter(material.maps_mut());
    for (slot, path, space) in MAPS {
        *slots[slot] =
            maps.read(path, |image| match glossiness.filter(|_| path == METALLIC_ROUGHNESS) {
                Some(factor) => TextureSource::Glossiness { image, factor: factor.to_bits() },
                None => TextureSource::Plain(image, space),
            });
    }
    // An emissive map is mostly black, so without it the factor would light the whole surface.
    if material.unlit || json.has("emissiveTexture") && material.emissive_map.is_none() {
        material.emissive = Vec3::ZERO;
    }
    if material.unlit {
        material.layers = Default::default();
    }
    // KHR_materials_volume: `doubleSided` has no effect on a volume's boundary.
    let factors = material.layers.factors;
    material.double_sided &= !(factors.transmission > 0.0 && factors.thickness > 0.0);
    material
}

/// The alpha mode, in any letter case. A mask's cutoff is set later, from [`FACTORS`].
fn alpha_mode(json: MaterialJson) -> AlphaMode {
    match json.get("alphaMode").map(str::to_ascii_uppercase).as_deref() {
        None | Some("OPAQUE") => AlphaMode::Opaque,
        Some("BLEND") => AlphaMode::Blend,
        Some("MASK") => AlphaMode::Mask { cutoff: 0.0 },
        Some(_) => {
            json.warn("alphaMode", "it is not OPAQUE, MASK or BLEND");
            AlphaMode::Opaque
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{vec3, vec4};
    use serde_json::json;
    use triptych_scene::{ColorSpace, FlatScene};

    use super::*;
    use crate::tests::GltfBuilder;

    #[test]
    fn an_empty_material_and_none_at_all_are_both_the_default() {
        let mut model = GltfBuilder::triangle();
        let default = format!("{:?}", [Material::default()]);
        assert_eq!(format!("{:?}", model.scene().materials), default);
        model.material(json!({}));
        assert_eq!(format!("{:?}", model.scene().materials), default);
    }

    #[test]
    fn every_core_property_is_read() {
        let mut model = GltfBuilder::triangle();
        let [a, b, c, d, e] = [1, 2, 3, 4, 5].map(|red| model.png([red, 0, 0]));
        model.material(json!({
            "pbrMetallicRoughness": {
                "baseColorFactor": [0.1, 0.2, 0.3, 0.4], "baseColorTexture": {"index": a},
                "metallicFactor": 0.5, "roughnessFactor": 1e99,
                "metallicRoughnessTexture": {"index": b},
            },
            "normalTexture": {"index": c, "scale": -2},
            "occlusionTexture": {"index": d, "strength": 0.7, "texCoord": 1},
            "emissiveTexture": {"index": e}, "emissiveFactor": [1, 0.5, 0],
            "alphaMode": "MASK", "doubleSided": true,
        }));
        let scene = model.scene();
        let m = &scene.materials[0];
        assert_eq!((m.base_color, m.emissive), (vec4(0.1, 0.2, 0.3, 0.4), vec3(1.0, 0.5, 0.0)));
        assert_eq!(
            [m.metallic, m.roughness, m.normal_scale, m.occlusion_strength],
            [0.5, 1.0, -2.0, 0.7]
        );
        assert_eq!((m.alpha, m.double_sided), (AlphaMode::Mask { cutoff: 0.5 }, true));
        let describe = |map: Option<Map>| {
            let texture = &scene.textures[map.unwrap().texture.0];
            (texture.texels[0].to_ne_bytes()[0], texture.color_space, map.unwrap().uv_set)
        };
        assert_eq!(describe(m.base_color_map), (1, ColorSpace::Srgb, 0));
        assert_eq!(describe(m.metallic_roughness_map), (2, ColorSpace::Linear, 0));
        assert_eq!(describe(m.normal_map), (3, ColorSpace::Linear, 0));
        assert_eq!(describe(m.occlusion_map), (4, ColorSpace::Linear, 1));
        assert_eq!(describe(m.emissive_map), (5, ColorSpace::Srgb, 0));
    }

    #[test]
    fn a_material_loses_only_its_malformed_members() {
        let mut model = GltfBuilder::triangle();
        let pbr = json!({"baseColorFactor": [0, 1, 0], "roughnessFactor": "0.5"});
        model.material(json!({
            "pbrMetallicRoughness": pbr, "normalTexture": {"index": -1}, "alphaMode": "blend",
            "emissiveFactor": [1, 0, 0, 1], "extensions": [], "name": 7,
        }));
        let material = &model.scene_with_warning("its roughnessFactor is ignored").materials[0];
        assert_eq!(
            (material.base_color.to_array(), material.emissive.x),
            ([0.0, 1.0, 0.0, 1.0], 1.0)
        );
        assert_eq!(material.alpha, AlphaMode::Blend);
    }

    #[test]
    fn no_malformed_member_refuses_the_model() {
        let extended =
            |name: &str, members| json!({"extensions": {format!("KHR_materials_{name}"): members}});
        for (material, key) in [
            (json!({"alphaMode": "CUTOUT"}), "alphaMode"),
            (json!({"pbrMetallicRoughness": 1}), "pbrMetallicRoughness"),
            (json!({"emissiveFactor": [1, 1]}), "emissiveFactor"),
            (extended("sheen", json!({"sheenColorFactor": 1})), "sheenColorFactor"),
            (extended("clearcoat", json!({"clearcoatTexture": {}})), "clearcoatTexture"),
        ] {
            let mut model = GltfBuilder::triangle();
            model.material(material);
            let scene = model.scene_with_warning(&format!("material 0: its {key} is ignored"));
            assert_eq!(format!("{:?}", scene.materials[0]), format!("{:?}", Material::default()));
        }
    }

    #[test]
    fn an_extension_at_its_defaults_adds_no_layer() {
        let mut model = GltfBuilder::triangle();
        let empty = json!({"KHR_materials_specular": {}, "KHR_materials_ior": {"ior": 1.5}});
        model.material(json!({"extensions": empty}));
        assert!(!FlatScene::from(model.scene()).has_layers());
        model.material(json!({"extensions": {"KHR_materials_ior": {"ior": 0}}}));
        assert!(FlatScene::from(model.scene()).has_layers());
    }
}
