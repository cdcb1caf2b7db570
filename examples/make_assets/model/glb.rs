//! Writes objects as binary glTF 2.0. What they share is stored once.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use glam::{Affine3A, Mat3, Quat, Vec3};
use serde_json::{Map, Value, json};

use super::geometry::{Geometry, steps};
use super::texture::{NamedImage, Texture};
use super::{Camera, LOOP_KEYS, LOOP_SECONDS, Object};

const FLOAT: u32 = 5126;
const UNSIGNED_SHORT: u32 = 5123;
const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;
const LINEAR: u32 = 9729;
const LINEAR_MIPMAP_LINEAR: u32 = 9987;
const REPEAT: u32 = 10497;
const CLAMP_TO_EDGE: u32 = 33071;

/// A wrap mode. The variants are in the order of the file's samplers.
#[derive(Clone, Copy)]
enum Wrap {
    Repeat,
    Clamp,
}

/// Encodes a scene as a GLB file.
pub fn glb(name: &str, objects: &[Object], camera: &Camera) -> Result<Vec<u8>> {
    let mut file = Writer::default();
    file.document.insert("asset".into(), json!({"version": "2.0", "generator": "Triptych"}));
    for wrap in [REPEAT, CLAMP_TO_EDGE] {
        let (mag_filter, min_filter) = (LINEAR, LINEAR_MIPMAP_LINEAR);
        let sampler =
            json!({"magFilter": mag_filter, "minFilter": min_filter, "wrapS": wrap, "wrapT": wrap});
        file.push("samplers", sampler);
    }
    let (mut nodes, mut tracks) = (vec![file.camera(camera)], Vec::new());
    for object in objects {
        let mut primitive = file.geometry(&object.geometry);
        primitive["material"] = file.material(object)?.into();
        let mesh = file.push("meshes", json!({"name": object.name, "primitives": [primitive]}));
        nodes.extend(object.transforms.iter().map(|at| file.node(json!({"mesh": mesh}), at)));
        tracks.extend(nodes[nodes.len() - object.paths.len()..].iter().copied().zip(&object.paths));
    }
    if !tracks.is_empty() {
        file.animation(&tracks);
    }
    let scene = file.push("scenes", json!({"name": name, "nodes": nodes}));
    file.document.insert("scene".into(), scene.into());
    let used: BTreeSet<_> =
        objects.iter().flat_map(|object| object.material.extensions.keys()).collect();
    file.document.insert("extensionsUsed".into(), json!(used));
    file.finish()
}

#[derive(Default)]
struct Writer {
    document: Map<String, Value>,
    buffer: Vec<u8>,
    primitives: HashMap<*const Geometry, Value>,
    textures: HashMap<*const NamedImage, usize>,
}

impl Writer {
    /// Adds an item to a top-level list, and returns its index.
    fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.document.entry(list).or_insert(json!([]));
        let list = list.as_array_mut().expect("the key names a list");
        list.push(item);
        list.len() - 1
    }

    fn view(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        let (offset, length) = (self.buffer.len(), bytes.len());
        let mut view = json!({"buffer": 0, "byteOffset": offset, "byteLength": length});
        if let Some(target) = target {
            view["target"] = target.into();
        }
        self.buffer.extend(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    fn attribute(&mut self, values: &[f32], components: usize, mut accessor: Value) -> usize {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        accessor["bufferView"] = self.view(&bytes, Some(ARRAY_BUFFER)).into();
        accessor["componentType"] = FLOAT.into();
        accessor["type"] = format!("VEC{components}").into();
        accessor["count"] = (values.len() / components).into();
        self.push("accessors", accessor)
    }

    /// Writes one looping animation, with a track of translations for each of these nodes.
    fn animation(&mut self, tracks: &[(usize, &Vec<Vec3>)]) {
        let mut keys = |values: &[f32], mut accessor: Value, count: usize| {
            accessor["bufferView"] = self.view(bytemuck::cast_slice(values), None).into();
            (accessor["componentType"], accessor["count"]) = (FLOAT.into(), count.into());
            self.push("accessors", accessor)
        };
        let times = Vec::from_iter(steps(LOOP_KEYS).map(|t| t * LOOP_SECONDS));
        let input =
            keys(&times, json!({"type": "SCALAR", "min": [0], "max": [LOOP_SECONDS]}), times.len());
        let (mut samplers, mut channels) = (Vec::new(), Vec::new());
        for (node, path) in tracks {
            let output = keys(bytemuck::cast_slice(path), json!({"type": "VEC3"}), path.len());
            channels.push(
                json!({"sampler": samplers.len(), "target": {"node": node, "path": "translation"}}),
            );
            samplers.push(json!({"input": input, "output": output}));
        }
        self.push(
            "animations",
            json!({"name": "drift", "samplers": samplers, "channels": channels}),
        );
    }

    /// Writes a geometry once, and returns a glTF primitive for it that has no material.
    fn geometry(&mut self, geometry: &Arc<Geometry>) -> Value {
        if let Some(primitive) = self.primitives.get(&Arc::as_ptr(geometry)) {
            return primitive.clone();
        }
        let Geometry { positions, normals, uvs, lightmap_uvs, triangles } = &**geometry;
        let min = positions.iter().fold(Vec3::MAX, |min, &p| min.min(p));
        let max = positions.iter().fold(Vec3::MIN, |max, &p| max.max(p));
        let bounds = json!({"min": min.to_array(), "max": max.to_array()});
        let mut attributes = json!({
            "POSITION": self.attribute(bytemuck::cast_slice(positions), 3, bounds),
            "NORMAL": self.attribute(bytemuck::cast_slice(normals), 3, json!({})),
            "TEXCOORD_0": self.attribute(bytemuck::cast_slice(uvs), 2, json!({})),
        });
        if !lightmap_uvs.is_empty() {
            attributes["TEXCOORD_1"] =
                self.attribute(bytemuck::cast_slice(lightmap_uvs), 2, json!({})).into();
        }
        let bytes: Vec<u8> = triangles.iter().flatten().flat_map(|i| i.to_le_bytes()).collect();
        let indices = json!({
            "bufferView": self.view(&bytes, Some(ELEMENT_ARRAY_BUFFER)),
            "componentType": UNSIGNED_SHORT,
            "type": "SCALAR",
            "count": 3 * triangles.len(),
        });
        let primitive =
            json!({"attributes": attributes, "indices": self.push("accessors", indices)});
        self.primitives.insert(Arc::as_ptr(geometry), primitive.clone());
        primitive
    }

    /// Writes a texture once, and returns a glTF `textureInfo` for it.
    fn texture(&mut self, texture: &Texture, wrap: Wrap) -> Result<Value> {
        if !self.textures.contains_key(&Arc::as_ptr(texture)) {
            let (media_type, bytes) = texture.encode()?;
            let view = self.view(&bytes, None);
            let image = json!({"name": texture.name, "mimeType": media_type, "bufferView": view});
            let source = self.push("images", image);
            let index = self.push("textures", json!({"source": source, "sampler": wrap as u32}));
            self.textures.insert(Arc::as_ptr(texture), index);
        }
        Ok(json!({"index": self.textures[&Arc::as_ptr(texture)]}))
    }

    fn material(&mut self, Object { name, material, geometry, .. }: &Object) -> Result<usize> {
        let mut pbr = json!({
            "baseColorFactor": material.color.extend(1.0).to_array().map(round_for_json),
            "metallicFactor": round_for_json(material.metallic),
            "roughnessFactor": round_for_json(material.roughness),
        });
        let mut entry = json!({"name": name});
        if let Some(map) = &material.color_map {
            pbr["baseColorTexture"] = self.texture(map, Wrap::Repeat)?;
        }
        if let Some(map) = &material.metallic_roughness_map {
            pbr["metallicRoughnessTexture"] = self.texture(map, Wrap::Repeat)?;
        }
        entry["pbrMetallicRoughness"] = pbr;
        if let Some(map) = &material.normal_map {
            entry["normalTexture"] = self.texture(map, Wrap::Repeat)?;
        }
        if let Some(map) = &material.emissive_map {
            entry["emissiveTexture"] = self.texture(map, Wrap::Repeat)?;
            entry["emissiveFactor"] = json!([1, 1, 1]);
        }
        if material.emissive != Vec3::ZERO {
            entry["emissiveFactor"] = json!(material.emissive.to_array().map(round_for_json));
        }
        if !material.extensions.is_empty() {
            entry["extensions"] = material.extensions.clone().into();
        }
        if let Some((map, strength)) = &material.occlusion {
            let mut occlusion = self.texture(map, Wrap::Clamp)?;
            occlusion["texCoord"] = u32::from(!geometry.lightmap_uvs.is_empty()).into();
            occlusion["strength"] = round_for_json(*strength).into();
            entry["occlusionTexture"] = occlusion;
        }
        if material.cutout().is_some() {
            entry["alphaMode"] = "MASK".into();
            entry["doubleSided"] = true.into();
        }
        Ok(self.push("materials", entry))
    }

    fn node(&mut self, mut node: Value, transform: &Affine3A) -> usize {
        let (scale, rotation, translation) = transform.to_scale_rotation_translation();
        node["translation"] = json!(translation.to_array().map(round_for_json));
        if !rotation.abs_diff_eq(Quat::IDENTITY, 1e-5) {
            node["rotation"] = json!(rotation.normalize().to_array().map(round_for_json));
        }
        if !scale.abs_diff_eq(Vec3::ONE, 1e-5) {
            node["scale"] = json!(scale.to_array().map(round_for_json));
        }
        self.push("nodes", node)
    }

    fn camera(&mut self, camera: &Camera) -> usize {
        let perspective =
            json!({"yfov": round_for_json(camera.fov.to_radians()), "znear": 0.1, "zfar": 100});
        let entry = json!({"name": "front", "type": "perspective", "perspective": perspective});
        let index = self.push("cameras", entry);
        let back = (camera.eye - camera.target).normalize();
        let right = Vec3::Y.cross(back).normalize();
        let rotation = Mat3::from_cols(right, back.cross(right), back);
        self.node(json!({"camera": index}), &Affine3A::from_mat3_translation(rotation, camera.eye))
    }

    fn finish(mut self) -> Result<Vec<u8>> {
        self.push("buffers", json!({"byteLength": self.buffer.len()}));
        let mut text = serde_json::to_vec(&self.document)?;
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |value: usize| (value as u32).to_le_bytes();
        let header = [*b"glTF", word(2), word(28 + text.len() + self.buffer.len())];
        let (json, binary) = ([word(text.len()), *b"JSON"], [word(self.buffer.len()), *b"BIN\0"]);
        let parts = [header.as_flattened(), json.as_flattened(), &text, binary.as_flattened()];
        Ok([parts.concat(), self.buffer].concat())
    }
}

/// Rounds to five decimals, which halves the size of the JSON.
fn round_for_json(value: f32) -> f64 {
    (f64::from(value) * 1e5).round() / 1e5
}
