//! Adding, changing and removing a scene's punctual lights.

use triptych_base::error::{Classify, ErrorKind, Result};
use triptych_scene::{FlatLight, Revision};

use super::document::{LightSource, Part};
use super::handles::not_in_scene;
use super::{Light, LightId, Scene};

impl Scene {
    /// Every punctual light with its handle, those of the objects' models too.
    pub fn lights(&self) -> impl Iterator<Item = (LightId, Light)> {
        self.lights.iter().map(|(&id, source)| (id, self.in_world_space(source)))
    }

    /// The light that a handle names.
    ///
    /// # Errors
    ///
    /// If the light is not in this scene.
    pub fn light(&self, id: LightId) -> Result<Light> {
        Ok(self.in_world_space(self.lights.get(&id).ok_or_else(|| not_in_scene("light"))?))
    }

    /// Adds a punctual light.
    ///
    /// # Errors
    ///
    /// If one of its values is out of range.
    pub fn add_light(&mut self, light: Light) -> Result<LightId> {
        let id = LightId(Revision::next());
        self.store_light(id, light).map(|()| id)
    }

    /// Replaces a light. A light that came with a model is thereby detached from its object: it no
    /// longer moves, hides or is removed with it.
    ///
    /// # Errors
    ///
    /// If the light is not in this scene, or one of the new values is out of range.
    pub fn set_light(&mut self, id: LightId, light: Light) -> Result<()> {
        self.light(id)?;
        self.store_light(id, light)
    }

    /// Removes a light, whether it was added or came with a model.
    ///
    /// # Errors
    ///
    /// If the light is not in this scene.
    pub fn remove_light(&mut self, id: LightId) -> Result<()> {
        self.lights.remove(&id).ok_or_else(|| not_in_scene("light"))?;
        self.touch(&[Part::Lights]);
        Ok(())
    }

    fn store_light(&mut self, id: LightId, light: Light) -> Result<()> {
        self.lights
            .insert(id, LightSource::Free(light.flatten().or_kind(ErrorKind::InvalidInput)?));
        self.touch(&[Part::Lights]);
        Ok(())
    }

    fn in_world_space(&self, source: &LightSource) -> Light {
        Light::of(match self.flatten_light(source) {
            FlatLight { light, object: Some(index) } => {
                light.transformed(&self.objects[index].transform)
            }
            FlatLight { light, object: None } => light,
        })
    }
}
