//! A scene as backends draw it: lists that refer to each other by index.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use glam::DAffine3;
use rayon::prelude::*;
use triptych_base::memory::OutOfMemory;

use super::{
    Bounds, FileCamera, Geometry, Light, Material, MaterialIndex, Model, Placement, Primitive,
    PrimitiveIndex, Revision, SceneSpace, Texture, Topology,
};

/// Placed models, with the materials, textures and lights that they use.
///
/// Only a transform can be changed in place. After any other edit the scene is flattened again,
/// which copies no geometry and no texel.
#[derive(Clone)]
pub struct FlatScene {
    pub materials: Vec<Material>,
    pub textures: Vec<Arc<Texture>>,
    lights: Vec<FlatLight>,
    objects: Vec<Object>,
    revisions: Revisions,
    /// The models whose geometry differs. Objects that share one are instances of it.
    models: Vec<Arc<Model>>,
    /// The primitives of all `models` in one list, each as its model and its index there.
    primitives: Vec<[u32; 2]>,
    layouts: Vec<ObjectLayout>,
    /// Each object's transformed bounding box, which is empty if the object is hidden.
    boxes: Vec<Bounds>,
    /// The number of visible objects whose transform is not the identity.
    transformed_objects: usize,
    loose_bounds: OnceLock<Bounds>,
    pub(super) tight_bounds: OnceLock<Bounds>,
}

/// A model with a place in the scene.
#[derive(Clone)]
pub struct Object {
    /// The object's identity, which it keeps through every edit.
    pub id: Revision,
    pub model: Arc<Model>,
    /// The model-to-world transform, which is finite and invertible.
    pub transform: DAffine3,
    pub transform_revision: Revision,
    pub is_visible: bool,
    /// For each of the model's materials, the scene's that takes its place.
    pub materials: Vec<MaterialIndex>,
}

/// Where an object's parts lie in the scene's lists.
#[derive(Clone)]
pub struct ObjectLayout {
    /// The index of the object's geometry in [`FlatScene::models`].
    pub model: usize,
    pub first_primitive: usize,
    /// The object's range of [`FlatScene::instances`], which is empty if it is hidden.
    pub instances: Range<usize>,
    /// The first of the object's values in the `instance` AOV. A hidden object keeps its own.
    first_number: u32,
}

/// A light in the space of an object, given by its index, or else in world space.
#[derive(Clone)]
pub struct FlatLight {
    pub light: Light,
    pub object: Option<usize>,
}

/// The revisions of the parts of a scene that a backend updates separately.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Revisions {
    /// The revision of the instances' order, materials, classes and poses.
    pub instances: Revision,
    /// The revision of the objects' transforms.
    pub transforms: Revision,
    /// The revision of the materials and their textures.
    pub materials: Revision,
    pub lights: Revision,
}

/// One primitive of one placement of one object.
#[derive(Clone, Copy)]
pub struct FlatInstance<'a> {
    /// The primitive's object-to-world transform.
    pub transform: DAffine3,
    pub placement: &'a Placement,
    pub primitive_index: PrimitiveIndex,
    pub primitive: &'a Primitive,
    pub material_index: MaterialIndex,
    pub material: &'a Material,
}

impl Object {
    /// The object-to-world transform of one of the model's placements.
    pub fn place(&self, placement: &Placement) -> DAffine3 {
        self.transform * placement.transform
    }

    fn is_transformed(&self) -> bool {
        self.is_visible && self.transform != DAffine3::IDENTITY
    }

    /// The transformed box of `bounds`, which are in the model's space. It is empty if the object
    /// draws nothing.
    pub fn world_box(&self, bounds: &Bounds) -> Bounds {
        let is_drawn = self.is_visible && !self.model.placements.is_empty();
        if is_drawn { bounds.transformed(&self.transform) } else { Bounds::default() }
    }
}

impl FlatScene {
    pub fn new(
        objects: Vec<Object>,
        materials: Vec<Material>,
        textures: Vec<Arc<Texture>>,
        lights: Vec<FlatLight>,
        revisions: Revisions,
    ) -> Self {
        let (mut models, mut primitives, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        let (mut next_instance, mut next_number) = (0, 0_u32);
        let lay_out = |Object { model, is_visible, .. }: &Object| {
            let &mut (index, first_primitive, instances, numbers) =
                known.entry((model.id, model.shape)).or_insert_with(|| {
                    let (index, first) = (models.len(), primitives.len());
                    models.push(model.clone());
                    primitives
                        .extend((0..model.primitives.len() as u32).map(|own| [index as u32, own]));
                    let numbered = model
                        .instances()
                        .filter(|instance| instance.primitive.has_instance_number());
                    (index, first, model.instance_count(), numbered.count() as u32)
                });
            let (first, first_number) = (next_instance, next_number);
            next_instance += if *is_visible { instances } else { 0 };
            next_number = next_number.saturating_add(numbers);
            ObjectLayout {
                model: index,
                first_primitive,
                instances: first..next_instance,
                first_number,
            }
        };
        Self {
            layouts: objects.iter().map(lay_out).collect(),
            boxes: objects.iter().map(|object| object.world_box(&object.model.bounds)).collect(),
            transformed_objects: objects.iter().filter(|object| object.is_transformed()).count(),
            materials,
            textures,
            lights,
            objects,
            revisions,
            models,
            primitives,
            loose_bounds: OnceLock::new(),
            tight_bounds: OnceLock::new(),
        }
    }

    /// Moves an object. `revisions` are the scene's after the move.
    pub fn set_transform(&mut self, index: usize, transform: DAffine3, revisions: Revisions) {
        let object = &mut self.objects[index];
        self.transformed_objects -= usize::from(object.is_transformed());
        (object.transform, object.transform_revision) = (transform, revisions.transforms);
        self.transformed_objects += usize::from(object.is_transformed());
        self.boxes[index] = object.world_box(&object.model.bounds);
        (self.revisions, self.loose_bounds, self.tight_bounds) =
            (revisions, OnceLock::new(), OnceLock::new());
    }

    pub fn revisions(&self) -> Revisions {
        self.revisions
    }

    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// Each object's place in the scene's lists.
    pub fn layouts(&self) -> &[ObjectLayout] {
        &self.layouts
    }

    /// The models whose geometry differs, those of hidden objects too.
    pub fn models(&self) -> &[Arc<Model>] {
        &self.models
    }

    /// The scene's name in messages.
    pub fn label(&self) -> &str {
        if let [only] = &self.objects[..] { only.model.label() } else { "the scene" }
    }

    /// Whether any visible object has a transform other than the identity.
    pub(super) fn has_transforms(&self) -> bool {
        self.transformed_objects > 0
    }

    /// The union of the objects' transformed boxes: conservative, and quick to find after a move.
    pub fn loose_bounds(&self) -> Bounds {
        let union = || self.boxes.iter().copied().fold(Bounds::default(), Bounds::union);
        *self.loose_bounds.get_or_init(|| union().or_unit_cube())
    }

    /// The space that the scene is drawn in. It depends only on the scene as it is now, so an
    /// edited scene gives the picture of one built afresh. Once objects have transforms it is
    /// snapped, so that moving one seldom changes the matrices of the others.
    pub fn space(&self) -> SceneSpace {
        match self.has_transforms() {
            true => SceneSpace::snapped_around(&self.loose_bounds()),
            false => SceneSpace::around(&self.loose_bounds()),
        }
    }

    pub fn primitive_count(&self) -> usize {
        self.primitives.len()
    }

    /// The model that holds one of the scene's primitives, and the primitive's index there.
    #[inline]
    pub fn locate(&self, primitive: PrimitiveIndex) -> (&Model, usize) {
        let [model, index] = self.primitives[primitive.0];
        (&self.models[model as usize], index as usize)
    }

    /// A primitive with its clusters, and with its LODs if those have been built.
    #[inline]
    pub fn geometry(&self, primitive: PrimitiveIndex) -> (&Primitive, Geometry<'_>) {
        let (model, index) = self.locate(primitive);
        (&model.primitives[index], model.geometry(index, true))
    }

    /// Builds the clusters of all models that lack them, in parallel.
    pub fn build_clusters(&self) {
        self.models.par_iter().for_each(|model| _ = model.clustered());
    }

    /// Builds the LODs of all models that lack them.
    pub fn build_lods(&self) -> Result<(), OutOfMemory> {
        let missing = self.models.iter().filter(|model| !model.has_lods());
        let _reservations =
            missing.clone().map(|model| model.reserve_for_lods()).collect::<Result<Vec<_>, _>>()?;
        Vec::from_iter(missing).into_par_iter().for_each(|model| model.build_lods());
        Ok(())
    }

    /// Every visible instance, in the order of the visibility buffer's instance indices.
    pub fn instances(&self) -> impl Iterator<Item = FlatInstance<'_>> {
        let visible = (0..self.objects.len()).filter(|&index| self.objects[index].is_visible);
        visible.flat_map(|index| self.instances_of(index))
    }

    /// The instances of one object, whether or not it is visible.
    pub fn instances_of(&self, index: usize) -> impl Iterator<Item = FlatInstance<'_>> {
        let (object, first_primitive) = (&self.objects[index], self.layouts[index].first_primitive);
        let is_identity = object.transform == DAffine3::IDENTITY;
        object.model.instances().map(move |instance| {
            let (placement, primitive) = (instance.placement, instance.primitive);
            let material_index = object.materials[primitive.material.0];
            FlatInstance {
                transform: if is_identity { placement.transform } else { object.place(placement) },
                placement,
                primitive_index: PrimitiveIndex(first_primitive + instance.index.0),
                primitive,
                material_index,
                material: &self.materials[material_index.0],
            }
        })
    }

    pub fn instance_count(&self) -> usize {
        self.layouts.last().map_or(0, |last| last.instances.end)
    }

    /// For each of [`Self::instances`], its value in the `instance` AOV.
    pub fn instance_numbers(&self) -> impl Iterator<Item = u32> {
        let visible =
            self.objects.iter().zip(&self.layouts).filter(|(object, _)| object.is_visible);
        visible.flat_map(|(object, layout)| {
            object.model.instance_numbers().map(|number| layout.first_number.saturating_add(number))
        })
    }

    /// The index of each drawn instance's object, among the hidden objects too.
    pub fn instance_objects(&self) -> impl Iterator<Item = u32> {
        let visible = (0..).zip(&self.objects).filter(|(_, object)| object.is_visible);
        visible.flat_map(|(index, object)| object.model.instance_numbers().map(move |_| index))
    }

    /// The lights that shine, in world space. Those of a hidden object do not.
    pub fn lights(&self) -> impl Iterator<Item = Light> {
        self.lights.iter().filter_map(|FlatLight { light, object }| {
            match object.map(|index| &self.objects[index]) {
                Some(object) => object.is_visible.then(|| light.transformed(&object.transform)),
                None => Some(light.clone()),
            }
        })
    }

    /// The cameras of every object's model, in world space.
    pub fn cameras(&self) -> impl Iterator<Item = FileCamera> {
        self.objects.iter().flat_map(|object| {
            object.model.cameras.iter().map(|camera| camera.transformed(&object.transform))
        })
    }

    /// The camera that the scene opens with. A model's frames only that model, so a scene of
    /// several objects has none.
    pub fn default_camera(&self) -> Option<FileCamera> {
        let [only] = &self.objects[..] else { return None };
        self.cameras().nth(only.model.default_camera?)
    }

    /// The up axis of the scene's only model, unless that has been turned.
    pub fn up(&self) -> crate::Up {
        match &self.objects[..] {
            [only] if only.transform.matrix3 == glam::DMat3::IDENTITY => only.model.up,
            _ => crate::Up::Y,
        }
    }

    /// Whether a visible object has a primitive of a topology that `is_wanted`.
    pub fn has_topology(&self, is_wanted: impl Fn(Topology) -> bool) -> bool {
        let mut is_visible = vec![false; self.models.len()];
        self.layouts
            .iter()
            .for_each(|layout| is_visible[layout.model] |= !layout.instances.is_empty());
        let models = self.models.iter().zip(is_visible).filter(|(_, is_visible)| *is_visible);
        models
            .flat_map(|(model, _)| &model.primitives)
            .any(|primitive| is_wanted(primitive.topology))
    }

    pub fn has_splats(&self) -> bool {
        self.has_topology(|topology| topology == Topology::Splats)
    }

    /// Whether a visible object has triangles, lines or points, which the visibility buffer holds.
    pub fn has_surfaces(&self) -> bool {
        self.has_topology(|topology| topology != Topology::Splats)
    }

    pub fn has_layers(&self) -> bool {
        self.materials.iter().any(|material| material.layers.has_effect())
    }

    /// Every `MATERIAL_` flag that any material has.
    pub fn material_flags(&self) -> u32 {
        self.materials.iter().fold(0, |all, material| all | material.flags())
    }
}

impl From<Model> for FlatScene {
    /// Makes a scene of one model, with the materials and lights that it came with.
    fn from(model: Model) -> Self {
        let lights =
            model.lights.iter().map(|light| FlatLight { light: light.clone(), object: Some(0) });
        let (materials, textures, lights) =
            (model.materials.clone(), model.textures.clone(), lights.collect());
        let now = Revision::next();
        let object = Object {
            id: now,
            model: Arc::new(model),
            transform: DAffine3::IDENTITY,
            transform_revision: now,
            is_visible: true,
            materials: (0..materials.len()).map(MaterialIndex).collect(),
        };
        let revisions = Revisions { instances: now, transforms: now, materials: now, lights: now };
        Self::new(vec![object], materials, textures, lights, revisions)
    }
}
