//! A scene as plain data: what the importers make and every pipeline draws.
//!
//! Space is glTF's: right-handed, +Y up, in the model's own units. Transforms stay in `f64` here;
//! a renderer makes them relative to [`Bounds::centre`] before it rounds them.

mod bounds;
mod camera;
mod cluster;
mod extent;
mod footprint;
mod layers;
mod levels;
mod light;
mod material;
mod mesh;
pub(crate) mod rig;
pub(crate) mod shading;
mod sky;
mod spatial_split;
pub(crate) mod srgb;
pub(crate) mod tables;
pub(crate) mod transform;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use rayon::prelude::*;

pub(crate) use bounds::Bounds;
pub(crate) use camera::{FileCamera, Lens};
pub(crate) use cluster::{Chunk, Clustered};
pub(crate) use footprint::MemoryFootprint;
pub(crate) use layers::Layers;
pub(crate) use levels::{Geometry, LodHierarchy};
pub(crate) use light::{Light, LightKind};
pub(crate) use material::{
    AlphaMode, ColorSpace, Filter, Map, Material, MaterialIndex, Sampler, Texture, TextureIndex,
    Wrap,
};
pub(crate) use mesh::{Half, Instance, Mesh, MeshIndex, Placement, Primitive, PrimitiveIndex};
pub(crate) use shading::Backdrop;
pub(crate) use sky::{FloatImage, PrefilteredEnvironment};

/// A model that is ready to render: its meshes, materials, lights and cameras.
///
/// Make one with [`Scene::load`], [`Scene::from_meshes`] or [`Scene::built_in`].
#[derive(Clone)]
pub struct Scene {
    /// The file's name without its extension.
    pub(crate) name: String,
    /// The file's path as the user gave it; empty for a scene that has none.
    pub(crate) path: String,
    /// The other files that the model refers to.
    pub(crate) sources: Vec<PathBuf>,
    pub(crate) primitives: Vec<Primitive>,
    pub(crate) meshes: Vec<Mesh>,
    pub(crate) placements: Vec<Placement>,
    pub(crate) materials: Vec<Material>,
    pub(crate) textures: Vec<Texture>,
    pub(crate) lights: Vec<Light>,
    pub(crate) cameras: Vec<FileCamera>,
    /// The names of the model's `KHR_materials_variants`.
    pub(crate) variants: Vec<String>,
    /// The world-space bounds of all instances.
    pub(crate) bounds: Bounds,
    /// The default camera. Without one, the default view frames the bounds.
    pub(crate) default_camera: Option<usize>,
    /// The rig, or `None` if nothing is animated, skinned or morphed.
    pub(crate) rig: Option<Arc<rig::Rig>>,
    /// Each primitive's clusters. They are built on first use, after which only a pose may change
    /// the geometry.
    pub(crate) clustered: Arc<OnceLock<Vec<Clustered>>>,
    /// Each primitive's LODs, built on demand. No pose changes them.
    pub(crate) levels: Arc<OnceLock<Vec<LodHierarchy>>>,
}

/// A cache key for a scene. Only its clones have an equal key, until one is posed or LODs are
/// built.
#[derive(Clone)]
pub(crate) struct Identity(Weak<OnceLock<Vec<Clustered>>>, Option<Weak<rig::Rig>>, bool);

impl Identity {
    /// Whether the scene had LODs when this key was made. Caches use this rather than ask the
    /// scene, since another thread may finish the LODs at any time.
    pub fn has_lods(&self) -> bool {
        self.2
    }

    /// Whether both keys belong to one animated model, in any pose.
    pub fn is_same_model(&self, other: &Self) -> bool {
        self.2 == other.2
            && self.1.as_ref().zip(other.1.as_ref()).is_some_and(|(rig, other)| rig.ptr_eq(other))
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0) && self.2 == other.2
    }
}

impl std::fmt::Debug for Scene {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Scene");
        fields
            .field("name", &self.name)
            .field("triangles", &self.triangle_count())
            .finish_non_exhaustive()
    }
}

impl Scene {
    /// An empty scene, for an importer to fill and finish.
    pub(crate) fn empty() -> Self {
        Self {
            name: String::new(),
            path: String::new(),
            sources: Vec::new(),
            primitives: Vec::new(),
            meshes: Vec::new(),
            placements: Vec::new(),
            materials: Vec::new(),
            textures: Vec::new(),
            lights: Vec::new(),
            cameras: Vec::new(),
            variants: Vec::new(),
            bounds: Bounds::default(),
            default_camera: None,
            rig: None,
            clustered: Arc::default(),
            levels: Arc::default(),
        }
    }

    /// The scene's name in error messages: its path, or else its name.
    pub(crate) fn label(&self) -> &str {
        if self.path.is_empty() { &self.name } else { &self.path }
    }

    pub(crate) fn identity(&self) -> Identity {
        Identity(
            Arc::downgrade(&self.clustered),
            self.rig.as_ref().map(Arc::downgrade),
            self.has_lods(),
        )
    }

    /// Each primitive's clusters (meshlets), built on first use.
    pub(crate) fn clustered(&self) -> &[Clustered] {
        // Build outside the lock: a rayon thread may steal work that calls this again.
        self.clustered.get().unwrap_or_else(|| {
            let built = self.primitives.par_iter().map(Clustered::new).collect();
            self.clustered.get_or_init(|| built)
        })
    }

    pub(crate) fn has_lods(&self) -> bool {
        self.levels.get().is_some()
    }

    pub(crate) fn build_lods(&self) {
        if !self.has_lods() {
            let primitives = self.primitives.par_iter().zip(self.clustered());
            // Another thread may have stored an identical result first.
            _ = self.levels.set(
                primitives.map(|(primitive, exact)| LodHierarchy::new(primitive, exact)).collect(),
            );
        }
    }

    /// A primitive's clusters, with its LODs if those are requested and have been built.
    #[inline]
    pub(crate) fn geometry(&self, primitive: usize, with_lods: bool) -> Geometry<'_> {
        let levels = self.levels.get().filter(|_| with_lods);
        let levels = levels.map_or(LodHierarchy::NONE, |levels| &levels[primitive]);
        Geometry { exact: &self.clustered()[primitive], levels }
    }

    pub(crate) fn geometries(&self, with_lods: bool) -> impl Iterator<Item = Geometry<'_>> {
        (0..self.primitives.len()).map(move |primitive| self.geometry(primitive, with_lods))
    }

    /// Every instance, in the order of the visibility buffer's instance indices.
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

    pub(crate) fn instance_count(&self) -> usize {
        self.placements.iter().map(|placement| self.meshes[placement.mesh.0].primitives.len()).sum()
    }

    /// For each of [`Self::instances`], its number in the `instance` AOV and in `info`.
    pub(crate) fn instance_numbers(&self) -> impl Iterator<Item = u32> {
        self.instances().scan(0, |listed, instance| {
            *listed += u32::from(instance.primitive.has_instance_number());
            Some(*listed - 1)
        })
    }

    /// The number of triangles drawn, instances included.
    pub(crate) fn triangle_count(&self) -> u64 {
        self.instances().map(|instance| instance.primitive.triangles.len() as u64).sum()
    }
}
