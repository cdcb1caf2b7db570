//! The JSON of a glTF file.
//!
//! Most objects are the `gltf` crate's, unvalidated. The root, scenes, nodes and cameras are
//! declared here, because the crate rounds them to `f32` and refuses a scene without nodes.

use std::fmt;
use std::marker::PhantomData;

use ::gltf::json::extensions::scene::khr_lights_punctual::Light;
use ::gltf::json::validation::Checked;
use ::gltf::json::{self, Accessor, Buffer, Image, Mesh, Texture};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::instancing::Instancing;
use super::variants::Variants;
use super::{extensions, lenient};
use crate::import::{Warnings, limits, text};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Document {
    pub scene: Option<usize>,
    pub scenes: Vec<SceneRoots>,
    pub nodes: Vec<Node>,
    pub cameras: Vec<Camera>,
    pub skins: Vec<super::rig::SkinJson>,
    pub animations: Vec<super::animation::AnimationJson>,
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

/// What says whether the rest can be understood, in a shape that every version of glTF fits.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preamble {
    asset: Value,
    extensions_used: Vec<String>,
    extensions_required: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Census {
    nodes: Vec<IgnoredAny>,
}

impl Document {
    pub fn parse(json: &[u8], warnings: &Warnings) -> Result<Self> {
        let text = text::string(json);
        let preamble: Preamble = from_text(&text)?;
        let version = match &preamble.asset["version"] {
            Value::String(version) => version.escape_debug().to_string(),
            Value::Number(version) => version.to_string(),
            _ => bail!("the JSON is not glTF 2.0: it has no asset.version"),
        };
        ensure!(
            version.split('.').next() == Some("2"),
            "the file is glTF {version}, and only version 2.0 is supported"
        );
        if let Some(least) = preamble.asset["minVersion"].as_str() {
            ensure!(least == "2.0", "asset.minVersion is {least:?}, and only 2.0 is supported");
        }
        extensions::check(&preamble.extensions_required, &preamble.extensions_used, warnings)?;
        // A node takes three bytes of JSON at least, and hundreds of memory.
        if text.len() / 3 > limits::NODES {
            let (count, limit) = (from_text::<Census>(&text)?.nodes.len(), limits::NODES);
            ensure!(count <= limit, "it has {count} nodes, over the limit of {limit}");
        }
        from_text(&text)
    }
}

pub(super) fn from_text<T: DeserializeOwned>(text: &str) -> Result<T> {
    let respelled = |_| serde_json::from_str(&lenient::respell(text));
    serde_json::from_str(text).or_else(respelled).map_err(|error| {
        let fault = if error.is_eof() { "truncated" } else { "invalid" };
        anyhow!("the JSON is {fault}: {error}")
    })
}

/// Follows an index into a list of `kind`s.
pub(super) fn lookup<'a, T>(list: &'a [T], index: usize, kind: &str) -> Result<&'a T> {
    list.get(index)
        .with_context(|| format!("{kind} index {index} is out of range: there are {}", list.len()))
}

/// What one of an object's `extensions` holds, if the object has it.
pub(super) fn extension<T: DeserializeOwned>(
    extensions: Option<&Map<String, Value>>,
    name: &'static str,
) -> Result<Option<T>> {
    extensions.and_then(|all| all.get(name)).map(T::deserialize).transpose().context(name)
}

/// The value of an enumerated property, if glTF defines it.
pub(super) fn known<T>(value: Checked<T>) -> Option<T> {
    match value {
        Checked::Valid(value) => Some(value),
        Checked::Invalid => None,
    }
}

/// A list of the `gltf` crate's objects, read without their `extras`. The specification allows any
/// value there, and the crate only an object.
pub(super) struct List<T>(Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = Vec::<Item<T>>::deserialize(deserializer)?;
        Ok(Self(items.into_iter().map(|Item(item)| item).collect()))
    }
}

/// Converted inside the parser's visit, so that an error gets the line where the object ends.
struct Item<T>(T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Item<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ItemVisitor(PhantomData))
    }
}

struct ItemVisitor<T>(PhantomData<T>);

impl<'de, T: DeserializeOwned> Visitor<'de> for ItemVisitor<T> {
    type Value = Item<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Item<T>, A::Error> {
        let mut value = Value::deserialize(MapAccessDeserializer::new(members))?;
        remove_extras(&mut value);
        serde_json::from_value(value).map(Item).map_err(A::Error::custom)
    }
}

fn remove_extras(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_extras),
        Value::Object(members) => {
            members.remove("extras");
            members.values_mut().for_each(remove_extras);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::import::tests::{Model, assert_refused};

    #[test]
    fn other_versions_are_named() {
        assert_refused(br#"{"nodes": {"a": {}}, "asset": {"version": "1.0"}}"#, "glTF 1.0");
        assert_refused(br#"{"asset": {"version": "2.1", "minVersion": "2.1"}}"#, "minVersion");
        assert_refused(br#"{"name": "a package"}"#, "no asset.version");
    }

    #[test]
    fn a_malformed_object_is_placed_by_its_line() {
        let text = b"{\"asset\": {\"version\": \"2.0\"}, \"accessors\": [\n{\"count\": -1},\n{}]}";
        assert_refused(text, "`-1`");
        assert_refused(text, "line 2");
    }

    #[test]
    fn extras_may_be_any_value() {
        let mut model = Model::triangle();
        model.json["accessors"][0]["extras"] = json!("text");
        model.primitive()["extras"] = json!(7);
        assert_eq!(model.scene().triangle_count(), 1);
    }
}
