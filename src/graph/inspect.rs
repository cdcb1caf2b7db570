//! Finding a frame's images by name, to look at them.

use glam::UVec2;

use super::entry::Backing;
use super::model::{Lifetime, ResourceId};
use super::{Graph, Image};

/// An image of a frame that has contents.
pub struct NamedImage {
    pub name: String,
    pub image: Image,
    /// For a Hi-Z pyramid, the corners of each level. Its words are then the bits of floats.
    pub levels: Vec<[UVec2; 2]>,
}

impl Graph<'_> {
    /// Notes that an image holds a Hi-Z pyramid, with these levels.
    pub fn mark_pyramid(&mut self, image: &Image, levels: Vec<[UVec2; 2]>) {
        self.entries[image.id.0].levels = levels;
    }

    /// The images that a pass declared so far writes, or that an earlier frame has left, in the order of their declaration.
    pub fn images(&self) -> impl Iterator<Item = NamedImage> {
        let resources = self.declared.resources.iter().zip(&self.entries).enumerate();
        resources.filter_map(|(index, (resource, entry))| {
            let shape = match entry.backing {
                Backing::TransientImage(shape) => shape,
                Backing::Image(image) => image.shape,
                _ => return None,
            };
            let mut accesses = self.declared.passes.iter().flat_map(|pass| &pass.accesses);
            let is_written = accesses.any(|access| access.resource.0 == index && !access.writes.is_empty());
            let is_left = matches!(&resource.lifetime, Lifetime::Persistent { state, .. } if !state.write.stages.is_empty());
            let image = Image { id: ResourceId(index), size: shape.size, format: shape.format };
            (is_written || is_left).then(|| NamedImage { name: resource.name.clone(), image, levels: entry.levels.clone() })
        })
    }
}
