//! The JSON of a glTF file.
//!
//! Most objects are the `gltf` crate's, unvalidated. The root, scenes, nodes and cameras are
//! declared here, because the crate rounds them to `f32` and refuses a scene without nodes.

use ::gltf::json::extensions::scene::khr_lights_punctual::Light;
use ::gltf::json::validation::Checked;
use ::gltf::json::{self, Accessor, Buffer, Image, Texture};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::{DeserializeOwned, Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};
use triptych_base::memory;

use super::list::{self, List};
use super::schema::{AnimationJson, GAUSSIAN_SPLATTING, Instancing, SkinJson, Variants};
use super::{extensions, lenient};
use crate::{Warnings, limits, text};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Document {
    pub scene: Option<usize>,
    pub scenes: Vec<SceneRoots>,
    pub nodes: Vec<Node>,
    pub cameras: List<Camera>,
    pub skins: List<SkinJson>,
    pub animations: List<AnimationJson>,
    pub meshes: List<Mesh>,
    pub accessors: List<Accessor>,
    pub buffer_views: List<json::buffer::View>,
    pub buffers: List<Buffer>,
    pub materials: List<Value>,
    pub textures: List<Texture>,
    pub samplers: List<json::texture::Sampler>,
    pub images: List<Image>,
    pub extensions: RootExtensions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct RootExtensions {
    #[serde(rename = "KHR_lights_punctual")]
    pub punctual: Lights,
    #[serde(rename = "KHR_materials_variants")]
    pub variants: Variants,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Lights {
    pub lights: List<Light>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SceneRoots {
    pub nodes: Vec<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    pub name: Option<String>,
    pub children: Vec<usize>,
    pub matrix: Option<[f64; 16]>,
    pub translation: [f64; 3],
    pub rotation: Option<[f64; 4]>,
    pub scale: Option<[f64; 3]>,
    pub mesh: Option<usize>,
    pub camera: Option<usize>,
    pub skin: Option<usize>,
    pub weights: Option<Vec<f32>>,
    pub extensions: NodeExtensions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct NodeExtensions {
    #[serde(rename = "KHR_lights_punctual")]
    pub punctual: Option<NodeLight>,
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<Instancing>,
    #[serde(rename = "KHR_node_visibility")]
    pub visibility: Visibility,
}

#[derive(Default, Deserialize)]
pub(super) struct Visibility {
    pub visible: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct NodeLight {
    pub light: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Mesh {
    pub name: Option<String>,
    #[serde(deserialize_with = "primitives")]
    pub primitives: Vec<json::mesh::Primitive>,
    pub weights: Option<Vec<f32>>,
}

/// Deserializes a mesh's primitives. One without `attributes` gets an empty set, so that it is
/// skipped rather than refused.
fn primitives<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<json::mesh::Primitive>, D::Error> {
    let read = |mut members: Map<String, Value>| {
        members.entry("attributes").or_insert(json!({}));
        let mut primitive = Value::from(members);
        // The `gltf` crate drops attributes whose names it does not know, so splats get a copy.
        if primitive["extensions"][GAUSSIAN_SPLATTING].is_object() {
            primitive["extensions"][GAUSSIAN_SPLATTING]["attributes"] =
                primitive["attributes"].clone();
        }
        serde_json::from_value(primitive).map_err(D::Error::custom)
    };
    Vec::deserialize(deserializer)?.into_iter().map(read).collect()
}

#[derive(Deserialize)]
pub(super) struct Camera {
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub perspective: Option<Perspective>,
    pub orthographic: Option<Orthographic>,
}

#[derive(Deserialize)]
pub(super) struct Perspective {
    pub yfov: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct Orthographic {
    pub ymag: Option<f64>,
}

/// A file's `asset` and extension lists, in a form that parses for every version of glTF.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preamble {
    asset: Value,
    extensions_used: Vec<String>,
    extensions_required: Vec<String>,
}

/// A glTF document parsed only to count its nodes, without allocating them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeCount {
    nodes: Vec<IgnoredAny>,
}

impl Document {
    pub fn parse(json: &[u8], warnings: &Warnings) -> Result<Self> {
        let count = |wanted: u8| json.iter().filter(|&&byte| byte == wanted).count() as u64;
        let reserve = |bytes| memory::reserve(bytes, "parsing its JSON");
        let _copies = reserve(3 * json.len() as u64)?;
        let text = text::string(json);
        // A node can take as little as three bytes of JSON, but takes hundreds in memory.
        if text.len() / 3 > limits::NODES {
            let count = from_text::<NodeCount>(&text).unwrap_or_default().nodes.len();
            let limit = limits::NODES;
            ensure!(count <= limit, "it has {count} nodes, over the limit of {limit}");
        }
        // Vectors grow by doubling, and a node is the largest object.
        let _objects = reserve(count(b'{') * 2 * size_of::<Node>() as u64)?;
        let tree = || -> Result<Value> {
            let _values =
                reserve((count(b',') + count(b'{') + count(b'[')) * 4 * size_of::<Value>() as u64)?;
            from_text(&text)
        };
        // Only a file that needs repair pays for a `Value`, whose errors have no line numbers.
        let (repaired, preamble) = match serde_json::from_str::<Preamble>(&text) {
            Ok(preamble) if !text.contains("null") => (None, preamble),
            _ => {
                let root = lenient::without_nulls(tree()?, warnings);
                let preamble = Preamble::deserialize(&root).context("the JSON is invalid")?;
                (Some(root), preamble)
            }
        };
        let version = match &preamble.asset["version"] {
            Value::String(version) => version.escape_debug().to_string(),
            Value::Number(version) => version.to_string(),
            _ => bail!("the JSON is not glTF 2.0: it has no asset.version"),
        };
        ensure!(
            version.split('.').next() == Some("2"),
            "the file is glTF {version}, and only version 2.0 is supported"
        );
        if let Some(min_version) = preamble.asset["minVersion"].as_str() {
            ensure!(
                min_version == "2.0",
                "asset.minVersion is {min_version:?}, and only 2.0 is supported"
            );
        }
        extensions::check(&preamble.extensions_required, &preamble.extensions_used, warnings)?;
        let from_tree = |mut root: Value| {
            list::normalize(&mut root);
            lenient::drop_malformed_members::<Node>(&mut root, warnings);
            serde_json::from_value(root).context("the JSON is invalid")
        };
        let mut document: Self = match repaired {
            Some(root) => from_tree(root),
            None => from_text(&text).or_else(|error| from_tree(tree()?).or(Err(error))),
        }?;
        let count = document.scenes.len();
        if let Some(index) = document.scene.take_if(|index| *index >= count) {
            warnings.add(format!("scene index {index} is ignored: there are {count}"));
        }
        Ok(document)
    }

    /// Warns of each malformed object. One that the scene needs has already failed the import.
    pub fn warn_of_malformed(&self, warnings: &Warnings) {
        self.accessors.warn_of_malformed("accessor", warnings);
        self.animations.warn_of_malformed("animation", warnings);
        self.buffer_views.warn_of_malformed("buffer view", warnings);
        self.buffers.warn_of_malformed("buffer", warnings);
        self.cameras.warn_of_malformed("camera", warnings);
        self.extensions.punctual.lights.warn_of_malformed("light", warnings);
        self.images.warn_of_malformed("image", warnings);
        self.meshes.warn_of_malformed("mesh", warnings);
        self.samplers.warn_of_malformed("sampler", warnings);
        self.skins.warn_of_malformed("skin", warnings);
        self.textures.warn_of_malformed("texture", warnings);
    }
}

pub(super) fn from_text<T: DeserializeOwned>(text: &str) -> Result<T> {
    let normalized = |_| serde_json::from_str(&lenient::normalize_numbers(text));
    serde_json::from_str(text).or_else(normalized).map_err(|error| {
        let fault = if error.is_eof() { "truncated" } else { "invalid" };
        anyhow!("the JSON is {fault}: {error}")
    })
}

/// Deserializes the extension `name` from an object's `extensions`, if it is there.
pub(super) fn extension<T: DeserializeOwned>(
    extensions: Option<&Map<String, Value>>,
    name: &'static str,
) -> Result<Option<T>> {
    extensions.and_then(|all| all.get(name)).map(T::deserialize).transpose().context(name)
}

/// The value of an enumerated property, or `None` if glTF does not define that value.
pub(super) fn known<T>(value: Checked<T>) -> Option<T> {
    match value {
        Checked::Valid(value) => Some(value),
        Checked::Invalid => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::tests::{GltfBuilder, assert_refused};

    #[test]
    fn other_versions_are_named() {
        assert_refused(br#"{"nodes": {"a": {}}, "asset": {"version": "1.0"}}"#, "glTF 1.0");
        assert_refused(br#"{"asset": {"version": "2.1", "minVersion": "2.1"}}"#, "minVersion");
        assert_refused(br#"{"name": "a package"}"#, "no asset.version");
    }

    #[test]
    fn a_malformed_object_refuses_the_model_only_if_the_picture_needs_it() {
        for list in ["accessors", "animations", "bufferViews", "cameras", "images", "meshes"] {
            let mut model = GltfBuilder::triangle();
            model.push(list, json!(7));
            assert_eq!(model.scene_with_warning("is malformed").triangle_count(), 1, "{list}");
        }
        let mut model = GltfBuilder::triangle();
        model.json["accessors"][0]["count"] = json!(-1);
        model.assert_refused("accessor 0 is malformed: invalid value: integer `-1`");
    }

    #[test]
    fn a_mesh_with_nothing_to_draw_is_left_out() {
        for mesh in [json!({}), json!({"primitives": []}), json!({"primitives": [{}]})] {
            let mut model = GltfBuilder::triangle();
            model.push("meshes", mesh);
            model.roots(json!([{"mesh": 0}, {"mesh": 1}]));
            assert_eq!(model.scene_with_warning("mesh 1").triangle_count(), 1);
        }
    }

    #[test]
    fn extras_may_be_any_value() {
        let mut model = GltfBuilder::triangle();
        model.json["accessors"][0]["extras"] = json!("text");
        model.primitive()["extras"] = json!(7);
        assert_eq!(model.scene().triangle_count(), 1);
    }
}
