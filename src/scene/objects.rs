//! Making a scene, and adding, removing, moving and hiding its objects.

use std::path::Path;

use glam::{DAffine3, DMat4};
use triptych_base::error::{ErrorKind, Result, error};
use triptych_scene::Revision;

use super::document::{LightSource, Object, Part};
use super::transform::affine_of;
use super::{LightId, Mesh, Model, ObjectId, Scene};

impl From<Model> for Scene {
    /// Makes a scene whose only object is this model.
    fn from(model: Model) -> Self {
        let mut scene = Self::default();
        scene.add(&model);
        scene
    }
}

impl Scene {
    /// The scene that comes with Triptych: a courtyard with tiles, foliage and metals.
    pub fn built_in() -> Scene {
        Model::built_in().into()
    }

    /// Makes a scene of one glTF 2.0, FBX, COLLADA, OBJ, PLY, STL, 3MF, OFF, XYZ, SPZ or `.splat` model.
    ///
    /// # Errors
    ///
    /// As for [`Model::load`].
    pub fn load(path: impl AsRef<Path>) -> Result<Scene> {
        Model::load(path).map(Self::from)
    }

    /// Makes a scene with an object for each mesh.
    ///
    /// # Errors
    ///
    /// As for [`Model::from_mesh`], and if there is no mesh.
    pub fn from_meshes(meshes: impl IntoIterator<Item = Mesh>) -> Result<Scene> {
        let mut scene = Self::default();
        for (index, mesh) in meshes.into_iter().enumerate() {
            scene.add(&Model::from_labelled_mesh(mesh, &format!("mesh {index}"))?);
        }
        if scene.objects.is_empty() {
            Err(error(ErrorKind::InvalidInput, "a scene needs a mesh"))
        } else {
            Ok(scene)
        }
    }

    /// Adds a model as a new object, at the origin, with its materials, textures, lights and
    /// cameras. Objects of one model are instances: they share its geometry and its materials.
    pub fn add(&mut self, model: &Model) -> ObjectId {
        let (id, model) = (ObjectId(Revision::next()), model.0.clone());
        let materials = self.retain_materials_of(&model);
        let lights: Vec<_> = model.lights.iter().map(|_| LightId(Revision::next())).collect();
        let sources = (0..).map(|index| LightSource::Attached(id, index));
        self.lights.extend(lights.iter().copied().zip(sources));
        let (transform, transform_revision) = (DAffine3::IDENTITY, Revision::next());
        self.objects.push(Object {
            id,
            model,
            transform,
            transform_revision,
            is_visible: true,
            materials,
            lights,
        });
        self.touch(&[Part::Instances, Part::Materials, Part::Lights]);
        id
    }

    /// Adds a mesh as a new object, at the origin.
    ///
    /// # Errors
    ///
    /// As for [`Model::from_mesh`].
    pub fn add_mesh(&mut self, mesh: Mesh) -> Result<ObjectId> {
        Ok(self.add(&Model::from_mesh(mesh)?))
    }

    /// Removes an object with its lights. Its model's materials and textures go too, once nothing
    /// else uses them. The instances of later objects get lower numbers.
    ///
    /// # Errors
    ///
    /// If the object is not in this scene.
    pub fn remove(&mut self, object: ObjectId) -> Result<()> {
        let object = self.objects.remove(self.index_of(object)?);
        for light in &object.lights {
            if let Some(LightSource::Attached(..)) = self.lights.get(light) {
                self.lights.remove(light);
            }
        }
        self.release_materials_of(&object);
        self.touch(&[Part::Instances, Part::Materials, Part::Lights]);
        Ok(())
    }

    /// The handles of all objects, in the order that they were added.
    pub fn objects(&self) -> impl Iterator<Item = ObjectId> {
        self.objects.iter().map(|object| object.id)
    }

    /// An object's model-to-world matrix, as a list of columns.
    ///
    /// # Errors
    ///
    /// If the object is not in this scene.
    pub fn transform(&self, object: ObjectId) -> Result<[[f64; 4]; 4]> {
        Ok(DMat4::from(self.objects[self.index_of(object)?].transform).to_cols_array_2d())
    }

    /// Moves an object, with its lights and cameras, as a parent node would in glTF.
    ///
    /// `columns` is the model-to-world matrix in column-major order, as glam's `to_cols_array_2d`
    /// gives it: `columns[3]` is the translation. It may scale, shear and mirror.
    ///
    /// # Errors
    ///
    /// If the object is not in this scene, or the matrix is not finite, affine and invertible.
    pub fn set_transform(&mut self, object: ObjectId, columns: [[f64; 4]; 4]) -> Result<()> {
        let (index, transform) = (self.index_of(object)?, affine_of(columns)?);
        let object = &mut self.objects[index];
        if object.transform == transform {
            return Ok(());
        }
        self.revisions.transforms = Revision::next();
        (object.transform, object.transform_revision) = (transform, self.revisions.transforms);
        if !object.lights.is_empty() {
            self.revisions.lights = Revision::next();
        }
        if let Some(flat) = self.flat.get_mut() {
            flat.set_transform(index, transform, self.revisions);
        }
        Ok(())
    }

    /// Whether an object is drawn.
    ///
    /// # Errors
    ///
    /// If the object is not in this scene.
    pub fn is_visible(&self, object: ObjectId) -> Result<bool> {
        Ok(self.objects[self.index_of(object)?].is_visible)
    }

    /// Shows or hides an object. A hidden one casts no shadow, its lights are off, and it is left
    /// out of the bounds. It keeps its instance numbers, and its geometry stays on the device.
    ///
    /// # Errors
    ///
    /// If the object is not in this scene.
    pub fn set_visible(&mut self, object: ObjectId, is_visible: bool) -> Result<()> {
        let index = self.index_of(object)?;
        if std::mem::replace(&mut self.objects[index].is_visible, is_visible) != is_visible {
            self.touch(&[Part::Instances, Part::Lights]);
        }
        Ok(())
    }
}
