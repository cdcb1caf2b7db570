//! Adding and changing a scene's materials and textures.
//!
//! An object holds a reference to each material and texture of its model, and to each material in
//! its slots. A material holds one to each of its textures. A program holds one to what it has added.

use triptych_base::error::{Classify, Error, ErrorKind, Result, error};
use triptych_scene::{ColorSpace, Model, Revision};

use super::document::{Object, Part};
use super::handles::not_in_scene;
use super::{Material, MaterialId, ObjectId, Scene, Texture, TextureId};

impl Scene {
    /// Every material with its handle. Those of one model are in the order of its slots.
    pub fn materials(&self) -> impl Iterator<Item = (MaterialId, &Material)> {
        self.materials.iter()
    }

    /// The material that a handle names.
    ///
    /// # Errors
    ///
    /// If the material is not in this scene.
    pub fn material(&self, id: MaterialId) -> Result<&Material> {
        self.materials.get(id).ok_or_else(|| not_in_scene("material"))
    }

    /// Adds a material, for [`set_object_material`](Self::set_object_material) to use.
    ///
    /// # Errors
    ///
    /// If a factor is out of range, or a texture is not in this scene or should be linear.
    pub fn add_material(&mut self, material: Material) -> Result<MaterialId> {
        self.check_material(&material)?;
        let id = MaterialId(Revision::next(), 0);
        self.retain_textures_of(&material);
        self.materials.insert(id, material);
        self.added_materials.insert(id);
        Ok(id)
    }

    /// Removes an [added](Self::add_material) material, as soon as no object uses it.
    ///
    /// # Errors
    ///
    /// If the material came with a model, or is not in this scene.
    pub fn remove_material(&mut self, id: MaterialId) -> Result<()> {
        let id = self.added_materials.take(&id).ok_or_else(|| not_added("material"))?;
        self.release_material(id);
        Ok(())
    }

    /// Replaces a material, in every object that uses it.
    ///
    /// # Errors
    ///
    /// As for [`add_material`](Self::add_material), if the material is not in this scene, and if it
    /// would put a normal map on geometry that has no tangents.
    pub fn set_material(&mut self, id: MaterialId, material: Material) -> Result<()> {
        let old = self.material(id)?.clone();
        self.check_material(&material)?;
        if material.needs_tangents() && !old.needs_tangents() {
            for object in &self.objects {
                check_tangents(&object.model, |slot| object.materials[slot] == id)?;
            }
        }
        let keeps_class = material.class() == old.class();
        self.touch(if keeps_class {
            &[Part::Materials]
        } else {
            &[Part::Materials, Part::Instances]
        });
        self.retain_textures_of(&material);
        self.release_textures_of(&old);
        self.materials.get_mut(id).into_iter().for_each(|stored| stored.clone_from(&material));
        Ok(())
    }

    /// The material in each of an object's slots. It has a slot for each material of its model.
    ///
    /// # Errors
    ///
    /// If the object is not in this scene.
    pub fn object_materials(&self, object: ObjectId) -> Result<&[MaterialId]> {
        Ok(&self.objects[self.index_of(object)?].materials)
    }

    /// Puts a material into one of an object's [slots](Self::object_materials). Other objects of
    /// the same model keep theirs.
    ///
    /// # Errors
    ///
    /// If the object, the slot or the material is not in this scene, or the material has a normal
    /// map and the slot's geometry no tangents.
    pub fn set_object_material(
        &mut self,
        object: ObjectId,
        slot: usize,
        material: MaterialId,
    ) -> Result<()> {
        let index = self.index_of(object)?;
        let count = self.objects[index].materials.len();
        if slot >= count {
            return Err(error(
                ErrorKind::InvalidInput,
                format_args!("there is no material slot {slot}: the object has {count}"),
            ));
        }
        if self.material(material)?.needs_tangents() {
            check_tangents(&self.objects[index].model, |other| other == slot)?;
        }
        self.materials.retain(material);
        let old = std::mem::replace(&mut self.objects[index].materials[slot], material);
        self.release_material(old);
        self.touch(&[Part::Materials, Part::Instances]);
        Ok(())
    }

    /// Every texture with its handle.
    pub fn textures(&self) -> impl Iterator<Item = (TextureId, &Texture)> {
        self.textures.iter()
    }

    /// The texture that a handle names.
    ///
    /// # Errors
    ///
    /// If the texture is not in this scene.
    pub fn texture(&self, id: TextureId) -> Result<&Texture> {
        self.textures.get(id).ok_or_else(|| not_in_scene("texture"))
    }

    /// Adds a texture, for a [`Material`] to use.
    pub fn add_texture(&mut self, texture: Texture) -> TextureId {
        let id = TextureId(Revision::next(), 0);
        self.textures.insert(id, texture);
        self.added_textures.insert(id);
        id
    }

    /// Removes an [added](Self::add_texture) texture, as soon as no material uses it.
    ///
    /// # Errors
    ///
    /// If the texture came with a model, or is not in this scene.
    pub fn remove_texture(&mut self, id: TextureId) -> Result<()> {
        self.textures.release(self.added_textures.take(&id).ok_or_else(|| not_added("texture"))?);
        Ok(())
    }

    /// Replaces a texture, in every material that uses it. The size may differ.
    ///
    /// # Errors
    ///
    /// If the texture is not in this scene, or the new one is in another colour space.
    pub fn set_texture(&mut self, id: TextureId, texture: Texture) -> Result<()> {
        let stored = self.textures.get_mut(id).ok_or_else(|| not_in_scene("texture"))?;
        let (old, new) = (stored.color_space(), texture.color_space());
        if old != new {
            return Err(error(
                ErrorKind::InvalidInput,
                format_args!(
                    "a texture in `ColorSpace::{new:?}` cannot replace one in `ColorSpace::{old:?}`"
                ),
            ));
        }
        *stored = texture;
        self.touch(&[Part::Materials]);
        Ok(())
    }

    fn check_material(&self, material: &Material) -> Result<()> {
        material.check().or_kind(ErrorKind::InvalidInput)?;
        material.textures().try_for_each(|id| self.texture(id).map(drop))?;
        for (field, texture) in material.data_textures() {
            if texture.is_some_and(|id| self.textures[id].color_space() != ColorSpace::Linear) {
                return Err(error(
                    ErrorKind::InvalidInput,
                    format_args!("`Material::{field}` must be in `ColorSpace::Linear`"),
                ));
            }
        }
        Ok(())
    }

    /// Retains a model's materials and textures for a new object, and returns the material in each
    /// of its slots. They are added to the scene, unless an earlier object has brought them.
    pub(super) fn retain_materials_of(&mut self, model: &Model) -> Vec<MaterialId> {
        for (index, texture) in model.textures.iter().enumerate() {
            if !self.textures.retain(TextureId(model.id, index)) {
                self.textures.insert(TextureId(model.id, index), Texture(texture.clone()));
            }
        }
        let slots = model.materials.iter().enumerate().map(|(index, imported)| {
            let id = MaterialId(model.id, index);
            if !self.materials.retain(id) {
                let material =
                    Material::of(imported, |texture| Some(TextureId(model.id, texture.0)));
                self.retain_textures_of(&material);
                self.materials.insert(id, material);
            }
            self.materials.retain(id);
            id
        });
        slots.collect()
    }

    /// Releases a removed object's references to its materials and textures.
    pub(super) fn release_materials_of(&mut self, Object { model, materials, .. }: &Object) {
        let own = (0..model.materials.len()).map(|index| MaterialId(model.id, index));
        own.chain(materials.iter().copied()).for_each(|id| self.release_material(id));
        (0..model.textures.len())
            .for_each(|index| _ = self.textures.release(TextureId(model.id, index)));
    }

    fn release_material(&mut self, id: MaterialId) {
        if let Some(material) = self.materials.release(id) {
            self.release_textures_of(&material);
        }
    }

    fn retain_textures_of(&mut self, material: &Material) {
        material.textures().for_each(|id| _ = self.textures.retain(id));
    }

    fn release_textures_of(&mut self, material: &Material) {
        material.textures().for_each(|id| _ = self.textures.release(id));
    }
}

fn not_added(part: &str) -> Error {
    error(
        ErrorKind::InvalidInput,
        format_args!("the {part} was not added to this scene, or has been removed already"),
    )
}

/// Fails if a primitive has no tangents, and `is_affected` accepts its material slot.
fn check_tangents(model: &Model, is_affected: impl Fn(usize) -> bool) -> Result<()> {
    let mut primitives =
        model.primitives.iter().filter(|primitive| is_affected(primitive.material.0));
    if primitives.all(|primitive| !primitive.tangents.is_empty()) {
        return Ok(());
    }
    Err(error(
        ErrorKind::InvalidInput,
        format_args!(
            "the material needs tangents, and {} has none: only geometry that came with a normal map has, as with `Mesh::normal_texture`",
            model.label()
        ),
    ))
}
