//! The core materials that the scene's primitives use, and the textures that those ask for.

use std::collections::HashMap;

use ::gltf::json::texture::{self, MagFilter, MinFilter, WrappingMode};
use ::gltf::json::{self, Index};
use anyhow::{Context, Result};
use glam::Vec3;

use super::Source;
use super::document::{known, lookup};
use super::images::Request;
use crate::scene::{
    AlphaMode, ColorSpace, Filter, Map, Material, MaterialIndex, Sampler, Texture, TextureIndex,
    Wrap,
};

/// Until [`Self::finish`], each map's texture is a place in `requests`.
#[derive(Default)]
pub(super) struct Materials {
    list: Vec<Material>,
    /// By the index in the file; `None` is the default material.
    by_file_index: HashMap<Option<usize>, MaterialIndex>,
    requests: Vec<Request>,
    by_request: HashMap<Request, TextureIndex>,
}

impl Materials {
    /// Reads the material on its first use.
    pub fn get(&mut self, source: &Source, index: Option<usize>) -> Result<MaterialIndex> {
        if let Some(&found) = self.by_file_index.get(&index) {
            return Ok(found);
        }
        let material = match index {
            Some(index) => {
                let json = lookup(&source.document.materials, index, "material")?;
                self.read(source, json).with_context(|| format!("material {index}"))?
            }
            None => Material::default(),
        };
        let added = MaterialIndex(self.list.len());
        self.list.push(material);
        self.by_file_index.insert(index, added);
        Ok(added)
    }

    pub fn normal_uv_set(&self, material: MaterialIndex) -> Option<u8> {
        self.list[material.0].normal_map.map(|map| map.uv_set)
    }

    pub fn wanted_textures(&self) -> &[Request] {
        &self.requests
    }

    /// Takes what became of each wanted texture, and removes the maps of those that failed.
    pub fn finish(mut self, loaded: Vec<Option<Texture>>) -> (Vec<Material>, Vec<Texture>) {
        let mut textures = Vec::new();
        let keep = |texture: Option<Texture>| {
            textures.push(texture?);
            Some(TextureIndex(textures.len() - 1))
        };
        let indices: Vec<_> = loaded.into_iter().map(keep).collect();
        for material in &mut self.list {
            if material.emissive_map.is_some_and(|map| indices[map.texture.0].is_none()) {
                material.emissive = Vec3::ZERO;
            }
            for slot in [
                &mut material.base_color_map,
                &mut material.metallic_roughness_map,
                &mut material.normal_map,
                &mut material.occlusion_map,
                &mut material.emissive_map,
            ] {
                *slot = slot.and_then(|map| Some(Map { texture: indices[map.texture.0]?, ..map }));
            }
        }
        (self.list, textures)
    }

    fn read(&mut self, source: &Source, json: &json::Material) -> Result<Material> {
        use ColorSpace::{Linear, Srgb};
        let pbr = &json.pbr_metallic_roughness;
        let (normal, occlusion) = (json.normal_texture.as_ref(), json.occlusion_texture.as_ref());
        let info = |info: &Option<texture::Info>| info.as_ref().map(|it| (it.index, it.tex_coord));
        let mut map = |reference: Option<_>, space| {
            reference.map_or(Ok(None), |(texture, uv_set)| self.map(source, texture, uv_set, space))
        };
        // A number too large for `f32` is infinite by now, so every factor needs both ends.
        let unit = |factor: f32| factor.clamp(0.0, 1.0);
        let positive = |factor: f32| factor.clamp(0.0, f32::MAX);
        let emissive_map = map(info(&json.emissive_texture), Srgb)?;
        // An emissive map is mostly black, so without it the factor would light the whole surface.
        let lost_its_glow = json.emissive_texture.is_some() && emissive_map.is_none();
        Ok(Material {
            name: json.name.clone().unwrap_or_default(),
            base_color: pbr.base_color_factor.0.map(unit).into(),
            base_color_map: map(info(&pbr.base_color_texture), Srgb)?,
            metallic: unit(pbr.metallic_factor.0),
            roughness: unit(pbr.roughness_factor.0),
            metallic_roughness_map: map(info(&pbr.metallic_roughness_texture), Linear)?,
            normal_scale: normal.map_or(1.0, |it| it.scale.clamp(f32::MIN, f32::MAX)),
            normal_map: map(normal.map(|it| (it.index, it.tex_coord)), Linear)?,
            occlusion_strength: occlusion.map_or(1.0, |it| unit(it.strength.0)),
            occlusion_map: map(occlusion.map(|it| (it.index, it.tex_coord)), Linear)?,
            emissive: match lost_its_glow {
                true => Vec3::ZERO,
                false => json.emissive_factor.0.map(positive).into(),
            },
            emissive_map,
            alpha: match known(json.alpha_mode).context("its alphaMode is unknown")? {
                json::material::AlphaMode::Opaque => AlphaMode::Opaque,
                json::material::AlphaMode::Blend => AlphaMode::Blend,
                json::material::AlphaMode::Mask => {
                    AlphaMode::Mask { cutoff: positive(json.alpha_cutoff.unwrap_or_default().0) }
                }
            },
            double_sided: json.double_sided,
        })
    }

    fn map(
        &mut self,
        source: &Source,
        index: Index<json::Texture>,
        uv_set: u32,
        color_space: ColorSpace,
    ) -> Result<Option<Map>> {
        /// What the `gltf` crate puts for a texture's absent source.
        const NO_IMAGE: usize = u32::MAX as usize;

        let document = source.document;
        let json = lookup(&document.textures, index.value(), "texture")?;
        let leave_out = |why: String| {
            source.warnings.add(format!("texture {index} is left out: {why}"));
            Ok(None)
        };
        let image = json.source.value();
        if image == NO_IMAGE {
            return leave_out("it has no PNG or JPEG image".to_owned());
        }
        let Ok(uv_set @ (0 | 1)) = u8::try_from(uv_set) else {
            return leave_out(format!("it reads UV set {uv_set}, and only 0 and 1 are supported"));
        };
        let place = || format!("texture {index}");
        lookup(&document.images, image, "image").with_context(place)?;
        let sampler = json.sampler.map(|it| lookup(&document.samplers, it.value(), "sampler"));
        let sampler =
            sampler.transpose().with_context(place)?.map(read_sampler).unwrap_or_default();
        let request = Request { image, color_space };
        let texture = *self.by_request.entry(request).or_insert_with(|| {
            self.requests.push(request);
            TextureIndex(self.requests.len() - 1)
        });
        Ok(Some(Map { texture, sampler, uv_set }))
    }
}

/// What is absent or unknown is trilinear and repeats.
fn read_sampler(json: &texture::Sampler) -> Sampler {
    use Filter::{Linear, Nearest};
    let magnify = match json.mag_filter.and_then(known) {
        Some(MagFilter::Nearest) => Nearest,
        Some(MagFilter::Linear) | None => Linear,
    };
    let (minify, mip) = match json.min_filter.and_then(known) {
        Some(MinFilter::Nearest) => (Nearest, None),
        Some(MinFilter::Linear) => (Linear, None),
        Some(MinFilter::NearestMipmapNearest) => (Nearest, Some(Nearest)),
        Some(MinFilter::LinearMipmapNearest) => (Linear, Some(Nearest)),
        Some(MinFilter::NearestMipmapLinear) => (Nearest, Some(Linear)),
        Some(MinFilter::LinearMipmapLinear) | None => (Linear, Some(Linear)),
    };
    let wrap = [json.wrap_s, json.wrap_t].map(|mode| match known(mode) {
        Some(WrappingMode::ClampToEdge) => Wrap::Clamp,
        Some(WrappingMode::MirroredRepeat) => Wrap::Mirror,
        Some(WrappingMode::Repeat) | None => Wrap::Repeat,
    });
    Sampler { magnify, minify, mip, wrap }
}

#[cfg(test)]
mod tests {
    use glam::{vec3, vec4};
    use serde_json::json;

    use super::*;
    use crate::import::tests::Model;

    #[test]
    fn an_empty_material_and_none_at_all_are_both_the_default() {
        let mut model = Model::triangle();
        let default = format!("{:?}", [Material::default()]);
        assert_eq!(format!("{:?}", model.scene().materials), default);
        model.material(json!({}));
        assert_eq!(format!("{:?}", model.scene().materials), default);
    }

    #[test]
    fn every_core_property_is_read() {
        let mut model = Model::triangle();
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
        let seen = |map: Option<Map>| {
            let texture = &scene.textures[map.unwrap().texture.0];
            (texture.texels[0].to_ne_bytes()[0], texture.color_space, map.unwrap().uv_set)
        };
        assert_eq!(seen(m.base_color_map), (1, ColorSpace::Srgb, 0));
        assert_eq!(seen(m.metallic_roughness_map), (2, ColorSpace::Linear, 0));
        assert_eq!(seen(m.normal_map), (3, ColorSpace::Linear, 0));
        assert_eq!(seen(m.occlusion_map), (4, ColorSpace::Linear, 1));
        assert_eq!(seen(m.emissive_map), (5, ColorSpace::Srgb, 0));
    }

    #[test]
    fn samplers_keep_their_filters_and_wraps() {
        use Filter::{Linear, Nearest};
        let mut model = Model::triangle();
        let texture = model.png([0; 3]);
        model.material(json!({"emissiveTexture": {"index": texture}}));
        model.json["textures"][texture]["sampler"] = json!(0);
        for (code, minify, mip) in [
            (9728, Nearest, None),
            (9729, Linear, None),
            (9984, Nearest, Some(Nearest)),
            (9985, Linear, Some(Nearest)),
            (9986, Nearest, Some(Linear)),
            (9987, Linear, Some(Linear)),
        ] {
            model.json["samplers"] =
                json!([{"magFilter": 9728, "minFilter": code, "wrapS": 33071, "wrapT": 33648}]);
            let wanted =
                Sampler { magnify: Nearest, minify, mip, wrap: [Wrap::Clamp, Wrap::Mirror] };
            assert_eq!(model.scene().materials[0].emissive_map.unwrap().sampler, wanted);
        }
    }

    #[test]
    fn a_third_uv_set_costs_the_map_and_a_bad_index_the_model() {
        let mut model = Model::triangle();
        let texture = model.png([0; 3]);
        model.material(json!({"occlusionTexture": {"index": texture, "texCoord": 2}}));
        assert_eq!(model.scene_with_warning("UV set 2").materials[0].occlusion_map, None);
        model.material(json!({"occlusionTexture": {"index": 4}}));
        model.assert_refused("material 1: texture index 4 is out of range");
    }
}
