//! A scene as plain data: what the importers make and every pipeline draws.
//!
//! Space is glTF's: right-handed, +Y up, in the model's own units. Transforms stay in `f64` here;
//! a renderer makes them relative to [`Bounds::centre`] before it rounds them.

mod bounds;
mod camera;
mod cluster;
mod extent;
mod layers;
mod light;
mod material;
mod mesh;
pub(crate) mod rig;
pub(crate) mod shading;
mod sky;
pub(crate) mod tables;
pub(crate) mod transform;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use rayon::prelude::*;

pub(crate) use bounds::Bounds;
pub(crate) use camera::{FileCamera, Lens};
pub(crate) use cluster::{Chunk, Clustered};
pub(crate) use layers::Layers;
pub(crate) use light::{Light, LightKind};
pub(crate) use material::{
    AlphaMode, ColorSpace, Filter, Map, Material, MaterialIndex, Sampler, Texture, TextureIndex,
    Wrap,
};
pub(crate) use mesh::{Instance, Mesh, MeshIndex, Placement, Primitive, PrimitiveIndex};
pub(crate) use shading::Backdrop;
pub(crate) use sky::{FloatImage, SkyLight};

/// A model that is ready to render: its meshes, materials, lights and cameras.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// The file's name without its extension.
    pub(crate) name: String,
    /// The other files that the model refers to.
    pub(crate) sources: Vec<PathBuf>,
    pub(crate) primitives: Vec<Primitive>,
    pub(crate) meshes: Vec<Mesh>,
    pub(crate) placements: Vec<Placement>,
    pub(crate) materials: Vec<Material>,
    pub(crate) textures: Vec<Texture>,
    pub(crate) lights: Vec<Light>,
    pub(crate) cameras: Vec<FileCamera>,
    /// The names of the sets of materials that the model can be loaded in.
    pub(crate) variants: Vec<String>,
    /// Of every placed triangle.
    pub(crate) bounds: Bounds,
    /// The camera to use when the user says nothing of one, instead of framing the bounds.
    pub(crate) opening_camera: Option<usize>,
    /// Absent if nothing is animated, skinned or morphed.
    pub(crate) rig: Option<Arc<rig::Rig>>,
    /// By primitive. Made when first asked for, so only a pose may change the geometry after that.
    pub(crate) clustered: Arc<OnceLock<Vec<Clustered>>>,
}

/// Equal for a scene and its clones until one is posed, and for no others.
#[derive(Clone)]
pub(crate) struct Identity(Weak<OnceLock<Vec<Clustered>>>, Option<Weak<rig::Rig>>);

impl Identity {
    /// Whether the two are of one animated model, whatever its pose.
    pub fn is_same_model(&self, other: &Self) -> bool {
        self.1.as_ref().zip(other.1.as_ref()).is_some_and(|(own, other)| own.ptr_eq(other))
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl Scene {
    pub(crate) fn identity(&self) -> Identity {
        Identity(Arc::downgrade(&self.clustered), self.rig.as_ref().map(Arc::downgrade))
    }

    /// Each primitive, cut into clusters.
    pub(crate) fn clustered(&self) -> &[Clustered] {
        // Not inside the lock: a pool's thread may take up other work that asks again.
        self.clustered.get().unwrap_or_else(|| {
            let made = self.primitives.par_iter().map(Clustered::new).collect();
            self.clustered.get_or_init(|| made)
        })
    }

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
