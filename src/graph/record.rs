//! What a pass sees while it records its commands, and the time that they take.

use ash::vk;

use super::entry::{Backing, Entry, Object};
use super::model::{Barrier, ResourceId};
use crate::gpu::{Buffer, Commands, Dependency, Image, Pipelines};

/// What a pass needs to record its commands.
pub(super) struct RecordContext<'r, 'c> {
    pub commands: &'r mut Commands<'c>,
    pub pipelines: &'r mut Pipelines,
    pub resources: &'r Resources<'r>,
}

/// The Vulkan object behind each resource of a frame.
pub(super) struct Resources<'r> {
    pub entries: &'r [Entry<'r>],
    pub transients: &'r [Option<Object>],
    pub host_buffers: &'r [Option<Buffer>],
}

#[derive(Clone, Debug)]
pub struct PassTime {
    pub group: String,
    pub name: String,
    /// The pass's time in milliseconds. On the device it runs from the end of the previous pass,
    /// and so includes this pass's barriers.
    pub milliseconds: f64,
}

impl Resources<'_> {
    pub fn image(&self, id: ResourceId) -> &Image {
        self.find_image(id).expect("a pass uses only the images that it declared")
    }

    pub fn buffer(&self, id: ResourceId) -> &Buffer {
        self.find_buffer(id).expect("a pass uses only the buffers that it declared")
    }

    fn transient(&self, id: ResourceId) -> Option<&Object> {
        self.transients.get(id.0)?.as_ref()
    }

    fn find_image(&self, id: ResourceId) -> Option<&Image> {
        match (&self.entries[id.0].backing, self.transient(id)) {
            (&Backing::Image(image), _) | (_, Some(Object::Image(image))) => Some(image),
            _ => None,
        }
    }

    fn find_buffer(&self, id: ResourceId) -> Option<&Buffer> {
        match (&self.entries[id.0].backing, self.transient(id)) {
            (&Backing::Buffer(buffer), _) | (_, Some(Object::Buffer(buffer))) => Some(buffer),
            _ => self.host_buffers[id.0].as_ref(),
        }
    }

    /// Writes each reserved descriptor. Resources of culled passes have no objects, and their slots
    /// stay empty.
    pub fn write_descriptors(&self) {
        for (id, Entry { descriptors, backing, .. }) in self.entries.iter().enumerate() {
            if let (Some(slot), Some(image)) = (&descriptors.image, self.find_image(ResourceId(id)))
            {
                slot.write_descriptor(image);
            }
            if let (Some(slot), Some(buffer)) =
                (&descriptors.buffer, self.find_buffer(ResourceId(id)))
            {
                slot.write_descriptor(buffer);
            }
            if let (Some(slot), Backing::Accel(accel)) = (&descriptors.accel, backing) {
                slot.write_descriptor(accel);
            }
        }
    }

    pub fn dependency(&self, barriers: &[Barrier]) -> Dependency {
        let mut dependency = Dependency::default();
        for &Barrier { resource, from, to, layouts } in barriers {
            if let Some(layouts) = layouts {
                dependency.transition(self.image(resource), from, to, layouts);
            }
            // An image barrier covers only its own image, not the earlier aliases of its memory.
            if layouts
                .is_none_or(|[old, _]| old == vk::ImageLayout::UNDEFINED && !from.stages.is_empty())
            {
                dependency.memory(from, to);
            }
        }
        dependency
    }
}
