//! Small glTF files, built in the test that reads them.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytemuck::cast_slice;
use glam::Vec3;
use image::{ImageFormat, Rgb, RgbImage};
use serde_json::{Value, json};
use triptych_scene::Model;

use super::{assert_refused, encode_image, import, scene_of};

/// A glTF model for a test to modify. It starts as one node with one mesh of one primitive.
#[derive(Clone)]
pub(crate) struct GltfBuilder {
    pub json: Value,
    pub buffer: Vec<u8>,
}

impl GltfBuilder {
    pub fn triangle() -> Self {
        Self::with_positions(&[Vec3::ZERO, Vec3::X, Vec3::Y])
    }

    pub fn with_positions(positions: &[Vec3]) -> Self {
        let json = json!({
            "asset": {"version": "2.0"},
            "scene": 0,
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{}]}],
            "buffers": [{}],
        });
        let mut model = Self { json, buffer: Vec::new() };
        model.attribute::<3>("POSITION", cast_slice(positions));
        model
    }

    pub fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    /// Appends to a top-level list, and returns the new index.
    pub fn push(&mut self, list: &str, value: Value) -> usize {
        let mut items = self.json[list].as_array().cloned().unwrap_or_default();
        items.push(value);
        self.json[list] = json!(items);
        items.len() - 1
    }

    /// Replaces the nodes with these, all of them roots of the scene.
    pub fn roots(&mut self, nodes: Value) {
        self.json["scenes"][0]["nodes"] = (0..nodes.as_array().unwrap().len()).collect();
        self.json["nodes"] = nodes;
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len()});
        self.buffer.extend(bytes);
        self.json["buffers"][0]["byteLength"] = json!(self.buffer.len());
        self.push("bufferViews", view)
    }

    pub fn accessor(&mut self, component: u32, shape: &str, count: usize, bytes: &[u8]) -> usize {
        let view = self.view(bytes);
        let accessor =
            json!({"bufferView": view, "componentType": component, "type": shape, "count": count});
        self.push("accessors", accessor)
    }

    pub fn make_sparse(&mut self, accessor: usize, indices: &[u8], values: &[u8]) {
        self.json["accessors"][accessor]["sparse"] = json!({
            "count": indices.len(),
            "indices": {"bufferView": self.view(indices), "componentType": 5121},
            "values": {"bufferView": self.view(values)},
        });
    }

    pub fn attribute<const N: usize>(&mut self, name: &str, values: &[[f32; N]]) {
        let bytes = cast_slice(values.as_flattened());
        let accessor = self.accessor(5126, &format!("VEC{N}"), values.len(), bytes);
        self.primitive()["attributes"][name] = json!(accessor);
    }

    pub fn indices(&mut self, indices: &[u16]) -> usize {
        let accessor = self.accessor(5123, "SCALAR", indices.len(), cast_slice(indices));
        self.primitive()["indices"] = json!(accessor);
        accessor
    }

    /// Adds a material, and gives it to the primitive.
    pub fn material(&mut self, material: Value) {
        self.primitive()["material"] = json!(self.push("materials", material));
    }

    pub fn texture(&mut self, image: &[u8]) -> usize {
        let view = self.view(image);
        let image = self.push("images", json!({"bufferView": view, "mimeType": "image/png"}));
        self.push("textures", json!({"source": image}))
    }

    /// Adds a PNG texture of one colour.
    pub fn png(&mut self, color: [u8; 3]) -> usize {
        self.texture(&encode_image(RgbImage::from_pixel(3, 2, Rgb(color)).into(), ImageFormat::Png))
    }

    pub fn glb(&self) -> Vec<u8> {
        glb(&[(b"JSON", self.json.to_string().as_bytes()), (b"BIN\0", &self.buffer)])
    }

    /// Serialises the model as a `.gltf` file with its buffer in a data URI.
    pub fn text(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        let data = BASE64_STANDARD.encode(&self.buffer);
        json["buffers"][0]["uri"] = json!(format!("data:application/octet-stream;base64,{data}"));
        json.to_string().into_bytes()
    }

    /// Imports the model, which has to load without a warning.
    #[track_caller]
    pub fn scene(&self) -> Model {
        scene_of(&self.glb())
    }

    /// Imports the model, which has to load with this one warning.
    #[track_caller]
    pub fn scene_with_warning(&self, warning: &str) -> Model {
        let (scene, warnings) = import(&self.glb()).unwrap();
        assert!(matches!(&warnings[..], [only] if only.contains(warning)), "{warnings:?}");
        scene
    }

    #[track_caller]
    pub fn assert_refused(&self, cause: &str) {
        assert_refused(&self.glb(), cause);
    }
}

pub(crate) fn glb(chunks: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
    let word = |value: usize| (value as u32).to_le_bytes();
    let framed = |&(kind, data): &(&[u8; 4], &[u8])| [&word(data.len()), kind, data].concat();
    let body: Vec<u8> = chunks.iter().flat_map(framed).collect();
    [b"glTF", &word(2), &word(12 + body.len()), &body[..]].concat()
}
