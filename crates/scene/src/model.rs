//! A loaded model.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::Revision;
use super::bounds::Bounds;
use super::camera::{FileCamera, Up};
use super::cluster::Clustered;
use super::deformer::JointMatrices;
use super::levels::{Geometry, LodHierarchy};
use super::light::Light;
use super::material::{Material, MaterialIndex};
use super::mesh::{Instance, Mesh, MeshIndex, Placement, Primitive, PrimitiveIndex, Topology};
use super::rig::{AnimationTime, Rig};
use super::texture::Texture;

/// A model that is ready to render: its meshes, materials, lights and cameras.
#[derive(Clone)]
pub struct Model {
    /// The model's identity, which its clones keep in every pose.
    pub id: Revision,
    /// The revision of the vertices, which a pose that deforms them changes.
    pub shape: Revision,
    /// The animation time that the model is posed at; `None` is the rest pose.
    pub time: Option<AnimationTime>,
    /// Messages about what the importer left out or changed.
    pub warnings: Vec<String>,
    /// The object-space bounds of each primitive.
    pub primitive_bounds: Vec<Bounds>,
    /// The file's name without its extension.
    pub name: String,
    /// The file's path as the user gave it; empty for a model that has none.
    pub path: String,
    /// The other files that the model's file refers to, such as buffers and textures.
    pub sources: Vec<PathBuf>,
    pub primitives: Vec<Primitive>,
    pub meshes: Vec<Mesh>,
    pub placements: Vec<Placement>,
    pub materials: Vec<Material>,
    pub textures: Vec<Arc<Texture>>,
    pub lights: Vec<Light>,
    pub cameras: Vec<FileCamera>,
    /// The names of the model's `KHR_materials_variants`.
    pub variants: Vec<String>,
    /// The world-space bounds of all instances.
    pub bounds: Bounds,
    /// The index in `cameras` of the default camera. With `None`, the default view frames the
    /// bounds.
    pub default_camera: Option<usize>,
    /// The axis that automatic framing takes for up.
    pub up: Up,
    /// The rig, or `None` if nothing is animated, skinned or morphed.
    pub rig: Option<Arc<Rig>>,
    /// Each primitive's skinning matrices in this pose, if it has a skin. It is empty without a rig.
    pub joints: Vec<Option<Arc<JointMatrices>>>,
    /// Each primitive's clusters. They are built on first use, after which only a pose may change
    /// the geometry.
    pub clustered: Arc<OnceLock<Vec<Clustered>>>,
    /// Each primitive's LODs, built on demand. No pose changes them.
    pub levels: Arc<OnceLock<Vec<LodHierarchy>>>,
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Model {
    /// An empty model, for an importer to fill and finish.
    pub fn empty() -> Self {
        Self {
            id: Revision::next(),
            shape: Revision::next(),
            time: None,
            warnings: Vec::new(),
            primitive_bounds: Vec::new(),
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
            up: Up::Y,
            rig: None,
            joints: Vec::new(),
            clustered: Arc::default(),
            levels: Arc::default(),
        }
    }

    /// A model of one primitive at the origin. Its bounds are not yet computed.
    pub fn of_primitive(name: &str, primitive: Primitive, material: Material) -> Self {
        let mut model = Self { name: name.into(), ..Self::empty() };
        model.place(primitive, material, &[glam::DAffine3::IDENTITY]);
        model
    }

    /// Adds a mesh of one finished primitive, once for each transform. The bounds are not updated.
    pub fn place(
        &mut self,
        primitive: Primitive,
        material: Material,
        transforms: &[glam::DAffine3],
    ) {
        let (name, mesh) = (&self.name, MeshIndex(self.meshes.len()));
        let place = |&transform| Placement { name: name.clone(), mesh, transform, anchor: None };
        self.placements.extend(transforms.iter().map(place));
        let primitives = vec![PrimitiveIndex(self.primitives.len())];
        self.meshes.push(Mesh { name: name.clone(), primitives });
        self.primitives
            .push(Primitive { material: MaterialIndex(self.materials.len()), ..primitive });
        self.materials.push(material);
    }

    /// The model's name in error messages: its path, or else its name.
    pub fn label(&self) -> &str {
        if self.path.is_empty() { &self.name } else { &self.path }
    }

    /// Each primitive's clusters (meshlets), built on first use.
    #[inline]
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

    /// Every primitive of every placement.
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

    /// The number of triangles that the model draws, instances included.
    pub fn triangle_count(&self) -> u64 {
        self.count(Topology::Triangles)
    }

    /// The number of triangles, lines, points or splats that the model draws, instances included.
    pub fn count(&self, topology: Topology) -> u64 {
        self.instances().map(|instance| instance.primitive.count(topology) as u64).sum()
    }

    /// For each of [`Self::instances`], its number in the `instance` AOV and in `info`.
    pub fn instance_numbers(&self) -> impl Iterator<Item = u32> {
        self.instances().scan(0, |listed, instance| {
            *listed += u32::from(instance.primitive.has_instance_number());
            Some(*listed - 1)
        })
    }
}
