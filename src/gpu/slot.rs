//! The slots of the bindless arrays, and the descriptors that are written to them.

use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::{Context, Result};
use ash::vk;
use triptych_spirv::guard::layout::tag;

use super::bindless::ARRAYS;
use super::lock::lock;
use super::{Accel, Buffer, Device, Image};
use crate::shared;
use crate::shared::{
    AccelIndex, BufferIndex, DescriptorIndex, SampledIndex, SamplerIndex, StorageIndex,
};

/// A descriptor index type, with the binding of the bindless array that it indexes.
pub trait Binding: DescriptorIndex {
    const BINDING: u32;
}

macro_rules! bindings {
    ($($index:ident: $binding:ident),*) => {$(
        impl Binding for $index {
            const BINDING: u32 = shared::$binding;
        }
    )*};
}

bindings! {
    SampledIndex: BINDING_SAMPLED,
    SamplerIndex: BINDING_SAMPLERS,
    StorageIndex: BINDING_STORAGE,
    BufferIndex: BINDING_BUFFERS,
    AccelIndex: BINDING_ACCELS
}

/// An element of one of the bindless arrays. Its descriptor is written once, before the first
/// submission that reads it, and the slot is reused only when the device has finished with it.
pub struct Slot<I: Binding> {
    slot: u32,
    device: Arc<Device>,
    index: PhantomData<I>,
}

impl<I: Binding> Slot<I> {
    pub fn reserve(device: &Arc<Device>) -> Result<Self> {
        let binding = I::BINDING as usize;
        // Frames in flight may hold all the slots.
        let slot = loop {
            let slot = lock(&device.bindless.free)[binding].pop();
            if slot.is_some() || !device.wait_for_retired()? {
                break slot;
            }
        };
        let (capacity, label) = (device.bindless.capacities[binding], ARRAYS[binding].1);
        let slot =
            slot.with_context(|| format!("the limit of {capacity} {label} has been reached"))?;
        Ok(Self { slot, device: device.clone(), index: PhantomData })
    }

    pub fn index(&self) -> I {
        I::of_slot(self.slot)
    }

    fn set_tag(&self, tag: u32) {
        lock(&self.device.bindless.tags)[I::BINDING as usize][self.slot as usize] = tag;
    }

    fn write(&self, write: vk::WriteDescriptorSet) {
        let write = write
            .dst_set(self.device.bindless.set)
            .dst_binding(I::BINDING)
            .dst_array_element(self.slot)
            .descriptor_type(ARRAYS[I::BINDING as usize].0)
            .descriptor_count(1);
        let _guard = lock(&self.device.bindless.free);
        // SAFETY: the lock guards the set, and no pending submission reads a freshly reserved slot.
        unsafe { self.device.raw.update_descriptor_sets(&[write], &[]) };
        self.set_tag(tag(0));
    }

    fn write_image(&self, info: vk::DescriptorImageInfo) {
        self.write(vk::WriteDescriptorSet::default().image_info(&[info]));
    }
}

impl Slot<SampledIndex> {
    pub fn write_descriptor(&self, image: &Image) {
        let layout = vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL;
        self.write_image(
            vk::DescriptorImageInfo::default().image_view(image.view()).image_layout(layout),
        );
    }
}

impl Slot<StorageIndex> {
    pub fn write_descriptor(&self, image: &Image) {
        let layout = vk::ImageLayout::GENERAL;
        self.write_image(
            vk::DescriptorImageInfo::default().image_view(image.view()).image_layout(layout),
        );
        self.set_tag(tag(image.shape.format.spirv()));
    }
}

impl Slot<SamplerIndex> {
    pub(super) fn write_descriptor(&self, sampler: vk::Sampler) {
        self.write_image(vk::DescriptorImageInfo::default().sampler(sampler));
    }
}

impl Slot<BufferIndex> {
    /// Writes the descriptor of a buffer, which must be no larger than `Limits::buffer_range`.
    pub fn write_descriptor(&self, buffer: &Buffer) {
        let info =
            [vk::DescriptorBufferInfo { buffer: buffer.handle.raw, offset: 0, range: buffer.size }];
        self.write(vk::WriteDescriptorSet::default().buffer_info(&info));
    }
}

impl Slot<AccelIndex> {
    pub fn write_descriptor(&self, accel: &Accel) {
        let handles = [accel.handle.raw];
        let mut info = vk::WriteDescriptorSetAccelerationStructureKHR::default()
            .acceleration_structures(&handles);
        self.write(vk::WriteDescriptorSet::default().push_next(&mut info));
    }
}

impl<I: Binding> Drop for Slot<I> {
    fn drop(&mut self) {
        self.set_tag(0);
        let (binding, slot) = (I::BINDING as usize, self.slot);
        self.device.retire(move |device| lock(&device.bindless.free)[binding].push(slot));
    }
}
