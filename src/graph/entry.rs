//! The Vulkan objects and descriptors behind a graph's resources.

use std::cell::RefCell;

use ash::vk;

use super::model::State;
use crate::gpu;
use crate::gpu::{Buffer, Image, ImageShape, Slot};
use crate::shared::{AccelIndex, BufferIndex, StorageIndex};

/// The Vulkan object behind a graph resource, or what is needed to create it.
pub(super) enum Backing<'a> {
    TransientImage(ImageShape),
    TransientBuffer(u64),
    Image(&'a gpu::Image),
    Buffer(&'a gpu::Buffer),
    Accel(&'a gpu::Accel),
    /// A buffer that the host writes before the frame.
    Upload(Vec<u8>),
    /// A buffer of this many bytes that the host reads after the frame.
    Readback(u64),
    /// Several objects that are tracked as one resource, such as a set of BLASes. The graph writes
    /// no descriptors for them.
    Group,
}

/// A resource's slots in the bindless set. A slot is reserved when a pass first asks for an index,
/// and its descriptor is written once the resource exists.
#[derive(Default)]
pub(super) struct Descriptors {
    pub image: Option<Slot<StorageIndex>>,
    pub buffer: Option<Slot<BufferIndex>>,
    pub accel: Option<Slot<AccelIndex>>,
}

pub(super) struct Entry<'a> {
    pub backing: Backing<'a>,
    pub descriptors: Descriptors,
    pub buffer_usage: vk::BufferUsageFlags,
    pub image_usage: vk::ImageUsageFlags,
    /// For a Hi-Z pyramid, the corners of each level.
    pub levels: Vec<[glam::UVec2; 2]>,
    /// Where to store a persistent resource's state at the end of the frame.
    pub persistent_state: Option<&'a RefCell<State>>,
}

pub enum Object {
    Image(Image),
    Buffer(Buffer),
}
