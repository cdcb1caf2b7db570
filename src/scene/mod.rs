//! A scene as plain data: what the importers make and every pipeline draws.
//!
//! Space is glTF's: right-handed, +Y up, in the model's own units. Transforms stay in `f64` here;
//! a renderer makes them relative to [`Bounds::centre`] before it rounds them.

mod bounds;
mod camera;
mod light;
mod material;
mod mesh;
mod sky;

pub(crate) use bounds::Bounds;
pub(crate) use camera::{FileCamera, Lens};
pub(crate) use light::{Light, LightKind};
pub(crate) use material::{
    AlphaMode, ColorSpace, Filter, Map, Material, MaterialIndex, Sampler, Texture, TextureIndex,
    Wrap,
};
pub(crate) use mesh::{Instance, Mesh, MeshIndex, Placement, Primitive, PrimitiveIndex};
pub(crate) use sky::{FloatImage, SkyLight};

/// A model that is ready to render: its meshes, materials, lights and cameras.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// The file's name without its extension.
    pub(crate) name: String,
    pub(crate) primitives: Vec<Primitive>,
    pub(crate) meshes: Vec<Mesh>,
    pub(crate) placements: Vec<Placement>,
    pub(crate) materials: Vec<Material>,
    pub(crate) textures: Vec<Texture>,
    pub(crate) lights: Vec<Light>,
    pub(crate) cameras: Vec<FileCamera>,
    /// Of every placed triangle.
    pub(crate) bounds: Bounds,
}

impl Scene {
    /// Every placed primitive, in the order that the `instance` output counts them.
    pub(crate) fn instances(&self) -> impl Iterator<Item = Instance<'_>> {
        self.placements.iter().flat_map(move |placement| {
            let primitives = self.meshes[placement.mesh.0].primitives.iter();
            primitives.map(move |&index| {
                let primitive = &self.primitives[index.0];
                let material = &self.materials[primitive.material.0];
                Instance { placement, index, primitive, material }
            })
        })
    }

    /// The number of triangles drawn, instances included.
    pub(crate) fn triangle_count(&self) -> u64 {
        self.instances().map(|instance| instance.primitive.triangles.len() as u64).sum()
    }
}
