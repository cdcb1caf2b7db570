//! A loaded model.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use rayon::prelude::*;

use super::bounds::Bounds;
use super::camera::FileCamera;
use super::cluster::Clustered;
use super::levels::{Geometry, LodHierarchy};
use super::light::Light;
use super::material::{Material, MaterialIndex};
use super::mesh::{Instance, Mesh, MeshIndex, Placement, Primitive, PrimitiveIndex};
use super::texture::Texture;
use crate::{Layers, rig};

/// A model that is ready to render: its meshes, materials, lights and cameras.
#[derive(Clone)]
pub struct Scene {
    /// The file's name without its extension.
    pub name: String,
    /// The file's path as the user gave it; empty for a scene that has none.
    pub path: String,
    /// The other files that the model refers to.
    pub sources: Vec<PathBuf>,
    pub primitives: Vec<Primitive>,
    pub meshes: Vec<Mesh>,
    pub placements: Vec<Placement>,
    pub materials: Vec<Material>,
    pub textures: Vec<Texture>,
    pub lights: Vec<Light>,
    pub cameras: Vec<FileCamera>,
    /// The names of the model's `KHR_materials_variants`.
    pub variants: Vec<String>,
    /// The world-space bounds of all instances.
    pub bounds: Bounds,
    /// The default camera. Without one, the default view frames the bounds.
    pub default_camera: Option<usize>,
    /// The rig, or `None` if nothing is animated, skinned or morphed.
    pub rig: Option<Arc<rig::Rig>>,
    /// Each primitive's clusters. They are built on first use, after which only a pose may change
    /// the geometry.
    pub clustered: Arc<OnceLock<Vec<Clustered>>>,
    /// Each primitive's LODs, built on demand. No pose changes them.
    pub levels: Arc<OnceLock<Vec<LodHierarchy>>>,
}

/// A cache key for a scene. Only its clones have an equal key, until one is posed or LODs are
/// built.
#[derive(Clone)]
pub struct Identity(Weak<OnceLock<Vec<Clustered>>>, Option<Weak<rig::Rig>>, bool);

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
    pub fn empty() -> Self {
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

    /// One primitive at the origin. Its bounds are not yet computed.
    pub fn of_primitive(name: &str, primitive: Primitive, material: Material) -> Self {
        let (mesh, transform) = (MeshIndex(0), glam::DAffine3::IDENTITY);
        Self {
            name: name.into(),
            primitives: vec![Primitive { material: MaterialIndex(0), ..primitive }],
            meshes: vec![Mesh { name: name.into(), primitives: vec![PrimitiveIndex(0)] }],
            placements: vec![Placement { name: name.into(), mesh, transform, anchor: None }],
            materials: vec![material],
            ..Self::empty()
        }
    }

    /// The scene's name in error messages: its path, or else its name.
    pub fn label(&self) -> &str {
        if self.path.is_empty() { &self.name } else { &self.path }
    }

    pub fn identity(&self) -> Identity {
        Identity(
            Arc::downgrade(&self.clustered),
            self.rig.as_ref().map(Arc::downgrade),
            self.has_lods(),
        )
    }

    /// Each primitive's clusters (meshlets), built on first use.
    pub fn clustered(&self) -> &[Clustered] {
        // Build outside the lock: a rayon thread may steal work that calls this again.
        self.clustered.get().unwrap_or_else(|| {
            let built = self.primitives.par_iter().map(Clustered::new).collect();
            self.clustered.get_or_init(|| built)
        })
    }

    pub fn has_lods(&self) -> bool {
        self.levels.get().is_some()
    }

    pub fn build_lods(&self) {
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
    pub fn geometry(&self, primitive: usize, with_lods: bool) -> Geometry<'_> {
        let levels = self.levels.get().filter(|_| with_lods);
        let levels = levels.map_or(LodHierarchy::NONE, |levels| &levels[primitive]);
        Geometry { exact: &self.clustered()[primitive], levels }
    }

    pub fn geometries(&self, with_lods: bool) -> impl Iterator<Item = Geometry<'_>> {
        (0..self.primitives.len()).map(move |primitive| self.geometry(primitive, with_lods))
    }

    /// Every instance, in the order of the visibility buffer's instance indices.
    pub fn instances(&self) -> impl Iterator<Item = Instance<'_>> {
        self.placements.iter().flat_map(move |placement| {
            let primitives = self.meshes[placement.mesh.0].primitives.iter();
            primitives.map(move |&index| {
                let primitive = &self.primitives[index.0];
                let material = &self.materials[primitive.material.0];
                Instance { placement, index, primitive, material }
            })
        })
    }

    pub fn instance_count(&self) -> usize {
        self.placements.iter().map(|placement| self.meshes[placement.mesh.0].primitives.len()).sum()
    }

    /// For each of [`Self::instances`], its number in the `instance` AOV and in `info`.
    pub fn instance_numbers(&self) -> impl Iterator<Item = u32> {
        self.instances().scan(0, |listed, instance| {
            *listed += u32::from(instance.primitive.has_instance_number());
            Some(*listed - 1)
        })
    }

    /// The number of triangles drawn, instances included.
    pub fn triangle_count(&self) -> u64 {
        self.instances().map(|instance| instance.primitive.triangles.len() as u64).sum()
    }
}

impl Scene {
    /// The names of the extensions that the materials' layers come from.
    pub fn layer_names(&self) -> Vec<String> {
        let mut effects = Layers::default().effects();
        for material in &self.materials {
            for (effect, (_, is_active)) in effects.iter_mut().zip(material.layers.effects()) {
                effect.1 |= is_active;
            }
        }
        let active = effects.into_iter().filter(|&(_, is_active)| is_active);
        active.map(|(name, _)| format!("KHR_materials_{name}")).collect()
    }

    pub fn has_layers(&self) -> bool {
        self.materials
            .iter()
            .flat_map(|material| material.layers.effects())
            .any(|(_, is_active)| is_active)
    }
}
