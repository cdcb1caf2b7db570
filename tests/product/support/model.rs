//! Builds glTF files.

use std::io::Cursor;
use std::path::Path;

use serde_json::{Value, json};
use triptych::Scene;

#[derive(Clone, Default)]
pub struct Geometry {
    pub positions: Vec<[f32; 3]>,
    pub triangles: Vec<[u32; 3]>,
    /// Vertex attributes by glTF semantic, each as a flat array of components.
    pub attributes: Vec<(&'static str, Vec<f32>)>,
}

impl Geometry {
    /// A quad whose corners run counter-clockwise from the bottom left, with upright UVs.
    pub fn quad(corners: [[f32; 3]; 4]) -> Self {
        let uvs = vec![0.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0];
        Self {
            positions: corners.into(),
            triangles: vec![[0, 1, 2], [0, 2, 3]],
            attributes: vec![("TEXCOORD_0", uvs)],
        }
    }

    /// A rectangle between these pixel coordinates, facing the camera of `pixel_grid`.
    pub fn rectangle([left, top]: [f32; 2], [right, bottom]: [f32; 2]) -> Self {
        Self::quad([
            [left, -bottom, 0.0],
            [right, -bottom, 0.0],
            [right, -top, 0.0],
            [left, -top, 0.0],
        ])
    }

    /// A square that faces +Y, from -`half` to `half`, with u along x and v along z.
    pub fn floor(half: f32) -> Self {
        Self::quad([[-half, 0.0, half], [half, 0.0, half], [half, 0.0, -half], [-half, 0.0, -half]])
    }

    /// A cube that faces outwards, or inwards if `half` is negative.
    pub fn cube(half: f32) -> Self {
        let positions =
            (0..8).map(|i| [1, 2, 4].map(|bit| if i & bit == 0 { -half } else { half }));
        let faces =
            [[1, 3, 7, 5], [0, 4, 6, 2], [2, 6, 7, 3], [0, 1, 5, 4], [4, 5, 7, 6], [0, 2, 3, 1]];
        let triangles = faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
        Self {
            positions: positions.collect(),
            triangles: triangles.collect(),
            attributes: Vec::new(),
        }
    }

    /// A unit UV sphere with smooth normals.
    pub fn sphere() -> Self {
        let sphere = Self::grid([48, 24], |column, row| {
            let [azimuth, polar] =
                [column, row].map(|step| step as f32 * std::f32::consts::PI / 24.0);
            [polar.sin() * azimuth.sin(), polar.cos(), polar.sin() * azimuth.cos()]
        });
        let normals = sphere.positions.as_flattened().to_vec();
        let uvs = (0..49 * 25).flat_map(|i| [(i % 49) as f32 / 48.0, (i / 49) as f32 / 24.0]);
        sphere.with("NORMAL", normals).with("TEXCOORD_0", uvs.collect())
    }

    pub fn transformed(mut self, transform: impl Fn([f32; 3]) -> [f32; 3]) -> Self {
        self.positions.iter_mut().for_each(|position| *position = transform(*position));
        self
    }

    /// A grid of two-triangle cells. They face +Z if `point` makes x grow with the column and y
    /// fall with the row.
    pub fn grid([columns, rows]: [u32; 2], point: impl Fn(u32, u32) -> [f32; 3]) -> Self {
        let stride = columns + 1;
        let cells = (0..stride * rows).filter(|i| i % stride != columns);
        Self {
            positions: (0..stride * (rows + 1)).map(|i| point(i % stride, i / stride)).collect(),
            triangles: cells
                .flat_map(|i| [[i, i + stride, i + 1], [i + 1, i + stride, i + stride + 1]])
                .collect(),
            attributes: Vec::new(),
        }
    }

    pub fn with(mut self, name: &'static str, values: Vec<f32>) -> Self {
        self.attributes.retain(|(known, _)| *known != name);
        self.attributes.push((name, values));
        self
    }
}

pub struct Model {
    pub document: Value,
    binary: Vec<u8>,
}

impl Model {
    pub fn new() -> Self {
        Self { document: json!({ "asset": { "version": "2.0" } }), binary: Vec::new() }
    }

    /// A model of one mesh, at the origin.
    pub fn of(geometry: &Geometry, material: Value) -> Self {
        let mut model = Self::new();
        model.place(geometry, material);
        model
    }

    /// Appends to one of the document's arrays, and returns the index.
    pub fn add(&mut self, array: &str, item: Value) -> usize {
        let items = self
            .document
            .as_object_mut()
            .unwrap()
            .entry(array)
            .or_insert(json!([]))
            .as_array_mut()
            .unwrap();
        items.push(item);
        items.len() - 1
    }

    pub fn place(&mut self, geometry: &Geometry, material: Value) {
        let mesh = self.mesh(geometry, material);
        self.add("nodes", json!({ "mesh": mesh }));
    }

    pub fn mesh(&mut self, geometry: &Geometry, material: Value) -> usize {
        let count = geometry.positions.len();
        let mut attributes =
            json!({ "POSITION": self.floats(geometry.positions.as_flattened(), count) });
        for (name, values) in &geometry.attributes {
            attributes[name] = json!(self.floats(values, count));
        }
        let view = self.view(bytemuck::cast_slice(&geometry.triangles));
        let indices = json!({ "bufferView": view, "componentType": 5125, "type": "SCALAR", "count": geometry.triangles.len() * 3 });
        let (indices, material) = (self.add("accessors", indices), self.add("materials", material));
        self.add("meshes", json!({ "primitives": [{ "attributes": attributes, "indices": indices, "material": material }] }))
    }

    /// Adds a texture, and returns a glTF `textureInfo` for it. `sampler` is a glTF sampler.
    pub fn texture(
        &mut self,
        [width, height]: [u32; 2],
        sampler: Value,
        texel: impl Fn(u32, u32) -> [u8; 4],
    ) -> Value {
        let mut png = Cursor::new(Vec::new());
        let image = image::RgbaImage::from_fn(width, height, |x, y| texel(x, y).into());
        image.write_to(&mut png, image::ImageFormat::Png).unwrap();
        let view = self.view(png.get_ref());
        let source = self.add("images", json!({ "bufferView": view, "mimeType": "image/png" }));
        let sampler = self.add("samplers", sampler);
        json!({ "index": self.add("textures", json!({ "source": source, "sampler": sampler })) })
    }

    /// Sets the model's only material variant, in which the first primitive has `material`.
    pub fn add_variant(&mut self, name: &str, material: usize) {
        const EXTENSION: &str = "KHR_materials_variants";
        self.document["extensions"][EXTENSION] = json!({ "variants": [{ "name": name }] });
        self.document["meshes"][0]["primitives"][0]["extensions"][EXTENSION] =
            json!({ "mappings": [{ "material": material, "variants": [0] }] });
    }

    /// Sets the model's only punctual light, which `node` places.
    pub fn light(&mut self, light: Value, mut node: Value) {
        self.document["extensionsUsed"] = json!(["KHR_lights_punctual"]);
        self.document["extensions"] = json!({ "KHR_lights_punctual": { "lights": [light] } });
        node["extensions"] = json!({ "KHR_lights_punctual": { "light": 0 } });
        self.add("nodes", node);
    }

    pub fn save(&self, path: &Path) {
        let mut document = self.document.clone();
        document["buffers"] = json!([{ "byteLength": self.binary.len() }]);
        let mut text = document.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |value: usize| (value as u32).to_le_bytes();
        let (total, lengths) = (
            word(28 + text.len() + self.binary.len()),
            [&text, &self.binary].map(|chunk| word(chunk.len())),
        );
        let parts: [&[u8]; 9] = [
            b"glTF",
            &word(2),
            &total,
            &lengths[0],
            b"JSON",
            &text,
            &lengths[1],
            b"BIN\0",
            &self.binary,
        ];
        std::fs::write(path, parts.concat()).unwrap();
    }

    pub fn scene(&self) -> Scene {
        let file = tempfile::NamedTempFile::new().unwrap();
        self.save(file.path());
        Scene::load(file.path()).unwrap()
    }

    /// `component` and `kind` are glTF's `componentType` and `type`.
    pub fn accessor(&mut self, component: u32, kind: &str, count: usize, bytes: &[u8]) -> usize {
        let view = self.view(bytes);
        self.add(
            "accessors",
            json!({ "bufferView": view, "componentType": component, "type": kind, "count": count }),
        )
    }

    fn floats(&mut self, values: &[f32], count: usize) -> usize {
        let kind = format!("VEC{}", values.len() / count);
        self.accessor(5126, &kind, count, bytemuck::cast_slice(values))
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let view =
            json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() });
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.add("bufferViews", view)
    }
}
