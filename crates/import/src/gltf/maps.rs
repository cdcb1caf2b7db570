//! A material's references to textures, with their samplers, UV sets and transforms.

use ::gltf::json::texture::{self, MagFilter, MinFilter, WrappingMode};

use glam::{Affine2, Vec2};
use serde::Deserialize;
use serde_json::Value;
use triptych_scene::ColorSpace::{Linear, Srgb};
use triptych_scene::shared;
use triptych_scene::{ColorSpace, Filter, Map, Sampler, Wrap};

use super::Source;
use super::document::known;
use super::material_json::MaterialJson;
use crate::textures::{TextureSource, Textures};

/// The number of the core material's maps, which come before those of its layers.
const CORE_MAP_COUNT: usize = 5;
pub(super) const METALLIC_ROUGHNESS: &str = "pbrMetallicRoughness/metallicRoughnessTexture";

/// Each map's index in [`triptych_scene::Material::maps_mut`], its path in a material, and its
/// colour space.
#[rustfmt::skip]
pub(super) const MAPS: [(usize, &str, ColorSpace); layer(shared::LAYER_MAP_COUNT)] = [
    (4, "emissiveTexture", Srgb),
    (0, "pbrMetallicRoughness/baseColorTexture", Srgb),
    (1, METALLIC_ROUGHNESS, Linear),
    (2, "normalTexture", Linear),
    (3, "occlusionTexture", Linear),
    (layer(shared::LAYER_MAP_SPECULAR), "@specular/specularTexture", Linear),
    (layer(shared::LAYER_MAP_SPECULAR_COLOR), "@specular/specularColorTexture", Srgb),
    (layer(shared::LAYER_MAP_TRANSMISSION), "@transmission/transmissionTexture", Linear),
    (layer(shared::LAYER_MAP_THICKNESS), "@volume/thicknessTexture", Linear),
    (layer(shared::LAYER_MAP_COAT), "@clearcoat/clearcoatTexture", Linear),
    (layer(shared::LAYER_MAP_COAT_ROUGHNESS), "@clearcoat/clearcoatRoughnessTexture", Linear),
    (layer(shared::LAYER_MAP_COAT_NORMAL), "@clearcoat/clearcoatNormalTexture", Linear),
    (layer(shared::LAYER_MAP_SHEEN_COLOR), "@sheen/sheenColorTexture", Srgb),
    (layer(shared::LAYER_MAP_SHEEN_ROUGHNESS), "@sheen/sheenRoughnessTexture", Linear),
    (layer(shared::LAYER_MAP_ANISOTROPY), "@anisotropy/anisotropyTexture", Linear),
    (layer(shared::LAYER_MAP_IRIDESCENCE), "@iridescence/iridescenceTexture", Linear),
    (layer(shared::LAYER_MAP_FILM_THICKNESS), "@iridescence/iridescenceThicknessTexture", Linear),
    (layer(shared::LAYER_MAP_DIFFUSE_TRANSMISSION), "@diffuse_transmission/diffuseTransmissionTexture", Linear),
    (layer(shared::LAYER_MAP_DIFFUSE_TRANSMISSION_COLOR), "@diffuse_transmission/diffuseTransmissionColorTexture", Srgb),
];

/// The index of a `LAYER_MAP_` role among a material's maps.
const fn layer(role: u32) -> usize {
    CORE_MAP_COUNT + role as usize
}

/// Reads the texture references of one material.
pub(super) struct Maps<'a> {
    source: &'a Source<'a>,
    textures: &'a mut Textures,
    material: MaterialJson<'a>,
    /// The `TEXCOORD_n` sets that are loaded into the primitives' two UV slots.
    pub uv_sets: [u32; 2],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextureInfo {
    index: usize,
    #[serde(default)]
    tex_coord: u32,
    #[serde(default)]
    extensions: InfoExtensions,
}

#[derive(Default, Deserialize)]
struct InfoExtensions {
    #[serde(default, rename = "KHR_texture_transform")]
    transform: Transform,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Transform {
    offset: [f32; 2],
    rotation: f32,
    scale: Option<[f32; 2]>,
    tex_coord: Option<u32>,
}

impl TextureInfo {
    fn uv_set(&self) -> u32 {
        self.extensions.transform.tex_coord.unwrap_or(self.tex_coord)
    }
}

impl<'a> Maps<'a> {
    pub fn new(source: &'a Source, textures: &'a mut Textures, material: MaterialJson<'a>) -> Self {
        let mut used = Vec::new();
        find_uv_sets(material.value, &mut used);
        used.sort_unstable();
        used.dedup();
        // Sets 0 and 1 keep their slots, and a higher set takes a slot that they leave free.
        let mut higher = used.iter().copied().filter(|&set| set > 1);
        let [second, first] =
            [1, 0].map(|set| if used.contains(&set) { set } else { higher.next().unwrap_or(set) });
        Self { source, textures, material, uv_sets: [first, second] }
    }

    /// Reads the `textureInfo` at `path`. Returns `None` if there is none, or, with a warning, if the
    /// texture cannot be used.
    pub fn read(
        &mut self,
        path: &str,
        texture_source: impl FnOnce(usize) -> TextureSource,
    ) -> Option<Map> {
        let info: TextureInfo = self.material.get(path)?;
        let (document, index) = (self.source.document, info.index);
        let skip = |reason: &str| {
            self.source.warnings.add(format!("texture {index} is left out: {reason}"));
            None
        };
        let json = match document.textures.lookup(index, "texture") {
            Ok(json) => json,
            Err(error) => return skip(&error.to_string()),
        };
        let Some(image) = image_of(json) else {
            return skip("it has no PNG, JPEG, WebP or KTX2 image");
        };
        let Some(uv_set) = self.uv_sets.iter().position(|&set| set == info.uv_set()) else {
            return skip("its material reads more than two UV sets");
        };
        let sampler = json.sampler.and_then(|sampler_index| {
            let sampler = document.samplers.lookup(sampler_index.value(), "sampler");
            let warn = |error: &_| {
                self.source
                    .warnings
                    .add(format!("texture {index} gets the default sampler: {error}"))
            };
            sampler.inspect_err(warn).ok()
        });
        let sampler = sampler.map(read_sampler).unwrap_or_default();

        let Transform { offset, rotation, scale, .. } = info.extensions.transform;
        let scale = scale.map_or(Vec2::ONE, Vec2::from);
        // The angle is counter-clockwise on the image, where v runs down.
        let transform = Affine2::from_scale_angle_translation(scale, -rotation, offset.into());
        if !transform.is_finite() {
            return skip("its transform overflows");
        }
        let texture = self.textures.add(texture_source(image));
        Some(Map { texture, sampler, uv_set: uv_set as u8, transform })
    }
}

fn find_uv_sets(json: &Value, sets: &mut Vec<u32>) {
    for (name, member) in json.as_object().into_iter().flatten() {
        match name.ends_with("Texture") {
            true => sets.extend(TextureInfo::deserialize(member).map(|info| info.uv_set())),
            false => find_uv_sets(member, sets),
        }
    }
}

/// The index of the texture's image, or `None` if it names none. A WebP or Basis Universal source
/// overrides the core one, which is a fallback.
fn image_of(json: &texture::Texture) -> Option<usize> {
    /// The index that the `gltf` crate gives an absent `source`.
    const NO_IMAGE: usize = u32::MAX as usize;
    let source_of = |name: &str| json.extensions.as_ref()?.others.get(name)?["source"].as_u64();
    let extended = source_of("EXT_texture_webp")
        .or(source_of("KHR_texture_basisu"))
        .map(|image| image as usize);
    extended.or(Some(json.source.value()).filter(|&image| image != NO_IMAGE))
}

/// Converts a sampler. Absent or unknown modes default to trilinear filtering and repeat.
fn read_sampler(json: &texture::Sampler) -> Sampler {
    use Filter::{Linear, Nearest};
    let mag_filter = match json.mag_filter.and_then(known) {
        Some(MagFilter::Nearest) => Nearest,
        Some(MagFilter::Linear) | None => Linear,
    };
    let (min_filter, mip) = match json.min_filter.and_then(known) {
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
    Sampler { mag_filter, min_filter, mip, wrap }
}

#[cfg(test)]
mod tests {
    use glam::vec2;
    use serde_json::json;

    use super::*;
    use crate::tests::GltfBuilder;

    #[test]
    fn samplers_keep_their_filters_and_wraps() {
        use Filter::{Linear, Nearest};
        let mut model = GltfBuilder::triangle();
        let texture = model.png([0; 3]);
        model.material(json!({"emissiveTexture": {"index": texture}}));
        model.json["textures"][texture]["sampler"] = json!(0);
        for (code, min_filter, mip) in [
            (9728, Nearest, None),
            (9729, Linear, None),
            (9984, Nearest, Some(Nearest)),
            (9985, Linear, Some(Nearest)),
            (9986, Nearest, Some(Linear)),
            (9987, Linear, Some(Linear)),
        ] {
            model.json["samplers"] =
                json!([{"magFilter": 9728, "minFilter": code, "wrapS": 33071, "wrapT": 33648}]);
            let expected =
                Sampler { mag_filter: Nearest, min_filter, mip, wrap: [Wrap::Clamp, Wrap::Mirror] };
            assert_eq!(model.scene().materials[0].emissive_map.unwrap().sampler, expected);
        }
    }

    #[test]
    fn a_transform_scales_then_turns_then_moves_and_may_change_the_uv_set() {
        let mut model = GltfBuilder::triangle();
        let quarter = std::f32::consts::FRAC_PI_2;
        let transform =
            json!({"offset": [0, 1], "rotation": quarter, "scale": [2, 3], "texCoord": 1});
        let info =
            json!({"index": model.png([0; 3]), "extensions": {"KHR_texture_transform": transform}});
        model.material(json!({"occlusionTexture": info}));
        let map = model.scene().materials[0].occlusion_map.unwrap();
        assert!(map.transform.transform_point2(Vec2::ONE).abs_diff_eq(vec2(3.0, -1.0), 1e-6));
        assert_eq!(map.uv_set, 1);
    }

    #[test]
    fn a_material_may_read_any_two_uv_sets() {
        let mut model = GltfBuilder::triangle();
        for set in 0..5 {
            model.attribute(&format!("TEXCOORD_{set}"), &[[set as f32; 2]; 3]);
        }
        let texture = model.png([0; 3]);
        let info = |set: u32| json!({"index": texture, "texCoord": set});
        for sets in [[0, 2], [4, 1], [3, 4]] {
            model.material(
                json!({"occlusionTexture": info(sets[0]), "emissiveTexture": info(sets[1])}),
            );
            let scene = model.scene();
            let read =
                |map: Option<Map>| scene.primitives[0].uvs[map.unwrap().uv_set as usize][0].x;
            let material = &scene.materials[0];
            assert_eq!(
                [material.occlusion_map, material.emissive_map].map(|map| read(map) as u32),
                sets
            );
        }
        model.material(
            json!({"emissiveTexture": info(0), "normalTexture": info(1), "occlusionTexture": info(2)}),
        );
        assert_eq!(
            model.scene_with_warning("more than two UV sets").materials[0].occlusion_map,
            None
        );
    }

    #[test]
    fn a_bad_texture_index_costs_only_its_map() {
        let mut model = GltfBuilder::triangle();
        model.material(json!({"occlusionTexture": {"index": 4}}));
        model.scene_with_warning("texture index 4 is out of range");
    }
}
