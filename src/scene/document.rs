//! The state of the editable scene, and its flattening for backends.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use glam::DAffine3;
use triptych_base::error::Result;
use triptych_scene::{FlatLight, FlatScene, MaterialIndex, Revision, Revisions, TextureIndex};

use super::arena::Arena;
use super::handles::not_in_scene;
use super::{LightId, Material, MaterialId, ObjectId, Texture, TextureId};

/// An editable scene: objects, with their materials, textures and lights. The default is empty.
///
/// Every part has a typed handle, through which it is edited. A [`Renderer`](crate::Renderer) redoes
/// only what has changed since its last picture: moving an object uploads its transforms and
/// updates the TLAS, and nothing else.
///
/// ```
/// use triptych::{Light, Mesh, Scene};
///
/// let mut scene = Scene::default();
/// let triangle = scene.add_mesh(Mesh::new([[-1., 0., 0.], [1., 0., 0.], [0., 1., 0.]], [[0, 1, 2]]))?;
/// // A matrix is a list of columns, so the last holds the translation.
/// scene.set_transform(triangle, [[1., 0., 0., 0.], [0., 1., 0., 0.], [0., 0., 1., 0.], [5., 0., 0., 1.]])?;
/// assert_eq!(scene.bounds(), [[4., 0., 0.], [6., 1., 0.]]);
///
/// let paint = scene.object_materials(triangle)?[0];
/// let mut red = scene.material(paint)?.clone();
/// red.base_color = [1., 0., 0., 1.];
/// scene.set_material(paint, red)?;
/// scene.add_light(Light::point([5., 1., 2.], [10.; 3]))?;
/// # triptych::Result::<()>::Ok(())
/// ```
///
/// A clone shares all geometry and texels, and its edits leave the original alone. An edit that
/// fails changes nothing.
#[derive(Clone, Default)]
pub struct Scene {
    /// The objects in the order that they were added, which is that of their handles.
    pub(super) objects: Vec<Object>,
    pub(super) materials: Arena<MaterialId, Material>,
    pub(super) textures: Arena<TextureId, Texture>,
    /// The materials that the program has added and not removed. Each entry holds a reference.
    pub(super) added_materials: BTreeSet<MaterialId>,
    /// The textures that the program has added and not removed. Each entry holds a reference.
    pub(super) added_textures: BTreeSet<TextureId>,
    pub(super) lights: BTreeMap<LightId, LightSource>,
    pub(super) revisions: Revisions,
    /// The cached flattened scene, which `set_transform` patches and any other edit discards.
    pub(super) flat: OnceLock<FlatScene>,
}

#[derive(Clone)]
pub(super) struct Object {
    pub id: ObjectId,
    pub model: Arc<triptych_scene::Model>,
    pub transform: DAffine3,
    pub transform_revision: Revision,
    pub is_visible: bool,
    /// The material in each of the model's slots.
    pub materials: Vec<MaterialId>,
    /// The handles of the lights that came with the model.
    pub lights: Vec<LightId>,
}

#[derive(Clone)]
pub(super) enum LightSource {
    /// A light in world space.
    Free(triptych_scene::Light),
    /// A light of an object's model, by its index there. It follows the object and its pose.
    Attached(ObjectId, usize),
}

/// A part of the scene that an edit changes, other than a transform.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Instances,
    Materials,
    Lights,
}

impl Scene {
    /// The scene as backends draw it.
    pub(crate) fn flat(&self) -> &FlatScene {
        self.flat.get_or_init(|| self.flatten())
    }

    /// Gives the edited `parts` new revisions, and discards the cached flattened scene.
    pub(super) fn touch(&mut self, parts: &[Part]) {
        self.flat.take();
        for part in parts {
            *match part {
                Part::Instances => &mut self.revisions.instances,
                Part::Materials => &mut self.revisions.materials,
                Part::Lights => &mut self.revisions.lights,
            } = Revision::next();
        }
    }

    /// An object's index in `objects`, which is also its index in the flattened scene.
    pub(super) fn index_of(&self, id: ObjectId) -> Result<usize> {
        self.objects
            .binary_search_by_key(&id, |object| object.id)
            .map_err(|_| not_in_scene("object"))
    }

    pub(super) fn flatten_light(&self, source: &LightSource) -> FlatLight {
        match *source {
            LightSource::Free(ref light) => FlatLight { light: light.clone(), object: None },
            LightSource::Attached(id, light) => {
                let index = self.objects.partition_point(|object| object.id < id);
                FlatLight {
                    light: self.objects[index].model.lights[light].clone(),
                    object: Some(index),
                }
            }
        }
    }

    /// Flattens the scene. Materials and textures that no object uses are left out, and the others
    /// are numbered in the order of their first use.
    fn flatten(&self) -> FlatScene {
        let (mut textures, mut texture_indices) = (Vec::new(), HashMap::new());
        let mut texture_index = |id: TextureId| {
            *texture_indices.entry(id).or_insert_with(|| {
                textures.push(self.textures[id].0.clone());
                TextureIndex(textures.len() - 1)
            })
        };
        let (mut materials, mut material_indices) = (Vec::new(), HashMap::new());
        let mut material_index = |&id: &MaterialId| {
            *material_indices.entry(id).or_insert_with(|| {
                materials.push(self.materials[id].flatten(&mut texture_index));
                MaterialIndex(materials.len() - 1)
            })
        };
        let objects = self.objects.iter().map(|object| triptych_scene::Object {
            id: object.id.0,
            model: object.model.clone(),
            transform: object.transform,
            transform_revision: object.transform_revision,
            is_visible: object.is_visible,
            materials: object.materials.iter().map(&mut material_index).collect(),
        });
        let objects = objects.collect();
        let lights = self.lights.values().map(|source| self.flatten_light(source)).collect();
        FlatScene::new(objects, materials, textures, lights, self.revisions)
    }
}

impl std::fmt::Debug for Scene {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (objects, lights) = (self.objects.len(), self.lights.len());
        f.debug_struct("Scene")
            .field("objects", &objects)
            .field("lights", &lights)
            .finish_non_exhaustive()
    }
}
