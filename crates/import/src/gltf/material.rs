//! The core materials that the scene's primitives use, and the textures that they reference.

use std::collections::HashMap;

use ::gltf::json;
use anyhow::{Context, Result};
use glam::Vec3;
use serde::Deserialize;
use serde_json::Value;
use triptych_scene::{AlphaMode, ColorSpace, Map, Material, MaterialIndex};

use super::document::known;
use super::layers::{self, Extension};
use super::maps::Maps;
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
                let json = source.document.materials.lookup(index, "material")?;
                let json = &super::lenient::sanitize_material(
                    json,
                    &format!("material {index}"),
                    source.warnings,
                );
                let converted = specular_glossiness::convert(json);
                let glossiness = converted.as_ref().map(|converted| converted.glossiness);
                let json = converted.as_ref().map_or(json, |converted| &converted.material);
                let mut maps = Maps::new(source, &mut self.textures, json);
                let material = read(json, glossiness, &mut maps);
                (material.with_context(|| format!("material {index}"))?, maps.uv_sets)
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
fn read(json: &Value, glossiness: Option<f32>, maps: &mut Maps) -> Result<Material> {
    use ColorSpace::{Linear, Srgb};
    let core = json::Material::deserialize(json)?;
    let (pbr, pbr_json) = (&core.pbr_metallic_roughness, &json["pbrMetallicRoughness"]);
    // A number too large for `f32` is infinite by now, so every factor is clamped at both ends.
    let saturate = |factor: f32| factor.clamp(0.0, 1.0);
    let non_negative = |factor: f32| factor.clamp(0.0, f32::MAX);
    let roughness_source = |image| match glossiness {
        Some(factor) => TextureSource::Glossiness { image, factor: factor.to_bits() },
        None => TextureSource::Plain(image, Linear),
    };
    let emissive_map = maps.read(&json["emissiveTexture"], Srgb)?;
    // An emissive map is mostly black, so without it the factor would light the whole surface.
    let lost_emissive_map = core.emissive_texture.is_some() && emissive_map.is_none();
    let strength =
        Extension::of(json, "emissive_strength").factor("emissiveStrength", 1.0, 1e12)?;
    let unlit = Extension::of(json, "unlit").is_present();
    let material = Material {
        name: core.name.unwrap_or_default(),
        base_color: pbr.base_color_factor.0.map(saturate).into(),
        base_color_map: maps.read(&pbr_json["baseColorTexture"], Srgb)?,
        metallic: saturate(pbr.metallic_factor.0),
        roughness: saturate(pbr.roughness_factor.0),
        metallic_roughness_map: maps
            .read_with(&pbr_json["metallicRoughnessTexture"], roughness_source)?,
        normal_scale: core.normal_texture.map_or(1.0, |info| info.scale.clamp(f32::MIN, f32::MAX)),
        normal_map: maps.read(&json["normalTexture"], Linear)?,
        occlusion_strength: core.occlusion_texture.map_or(1.0, |info| saturate(info.strength.0)),
        occlusion_map: maps.read(&json["occlusionTexture"], Linear)?,
        emissive: match lost_emissive_map || unlit {
            true => Vec3::ZERO,
            false => core
                .emissive_factor
                .0
                .map(|channel| (channel * strength).min(1e12))
                .map(non_negative)
                .into(),
        },
        emissive_map,
        alpha: match known(core.alpha_mode).context("its alphaMode is unknown")? {
            json::material::AlphaMode::Opaque => AlphaMode::Opaque,
            json::material::AlphaMode::Blend => AlphaMode::Blend,
            json::material::AlphaMode::Mask => {
                AlphaMode::Mask { cutoff: non_negative(core.alpha_cutoff.unwrap_or_default().0) }
            }
        },
        double_sided: core.double_sided,
        unlit,
        layers: if unlit { Default::default() } else { layers::read(json, maps)? },
    };
    // KHR_materials_volume: `doubleSided` has no effect on a volume's boundary.
    let factors = material.layers.factors;
    let bounds_volume = factors.transmission > 0.0 && factors.thickness > 0.0;
    Ok(Material { double_sided: material.double_sided && !bounds_volume, ..material })
}

#[cfg(test)]
mod tests {
    use glam::{vec3, vec4};
    use serde_json::json;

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
}
