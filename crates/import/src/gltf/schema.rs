//! The JSON of animations, skins, instancing and material variants.

use std::collections::BTreeMap;

use ::gltf::json;
use ::gltf::json::Index;
use serde::Deserialize;

pub(super) const GAUSSIAN_SPLATTING: &str = "KHR_gaussian_splatting";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct AnimationJson {
    pub name: Option<String>,
    pub channels: Vec<Channel>,
    pub samplers: Vec<Sampler>,
}

#[derive(Deserialize)]
pub struct Channel {
    pub sampler: usize,
    pub target: Target,
}

#[derive(Deserialize)]
pub struct Target {
    pub node: Option<usize>,
    pub path: String,
    #[serde(default)]
    pub extensions: serde_json::Value,
}

#[derive(Deserialize)]
pub struct Sampler {
    pub input: u32,
    pub output: u32,
    pub interpolation: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Instancing {
    pub attributes: BTreeMap<String, Index<json::Accessor>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SkinJson {
    pub joints: Vec<usize>,
    pub inverse_bind_matrices: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Variants {
    pub variants: Vec<Variant>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variant {
    pub name: String,
}
