//! The bindless descriptor set, with a runtime array for each kind of resource, and the one
//! pipeline layout. `shaders/lib/bindless.glsl` is the shaders' side of it.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use ash::vk;

use super::device::lock;
use super::{Accel, Buffer, Device, Features, Image, Limits};
use crate::shared::{
    self, AccelIndex, BufferIndex, DescriptorIndex, SampledIndex, SamplerIndex, StorageIndex,
};

/// The size of the push constants: the minimum `maxPushConstantsSize` that Vulkan guarantees.
pub(super) const PUSH_CONSTANT_BYTES: usize = 128;

/// The maximum number of textures that one scene may have on a device.
pub const MAX_SCENE_TEXTURES: u32 = 1 << 14;

/// Sampled images beside the scene's: the environment map, lookup tables and the viewer's fonts.
const MAX_INTERNAL_TEXTURES: u32 = 64;

/// Each binding's descriptor type, name in messages, and preferred capacity. Drivers spend memory
/// on every slot, used or not.
const ARRAYS: [(vk::DescriptorType, &str, u32); 5] = [
    (vk::DescriptorType::SAMPLED_IMAGE, "textures", MAX_SCENE_TEXTURES + MAX_INTERNAL_TEXTURES),
    (vk::DescriptorType::SAMPLER, "samplers", 1 << 10),
    (vk::DescriptorType::STORAGE_IMAGE, "storage images", 1 << 8),
    (vk::DescriptorType::STORAGE_BUFFER, "buffers", 1 << 12),
    (vk::DescriptorType::ACCELERATION_STRUCTURE_KHR, "acceleration structures", 1 << 4),
];

#[derive(Default)]
pub(super) struct Bindless {
    pub set: vk::DescriptorSet,
    pub pipeline_layout: vk::PipelineLayout,
    set_layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
    capacities: [u32; 5],
    /// Each binding's free list, with the lowest slot last. The lock also guards updates of the
    /// set.
    free: Mutex<[Vec<u32>; 5]>,
}

impl Bindless {
    pub fn init(
        &mut self,
        device: &ash::Device,
        limits: &Limits,
        features: Features,
    ) -> Result<()> {
        // Samplers and acceleration structures do not count towards the per-stage resource limit.
        let max_per_array = limits.descriptors_per_stage / 4;
        self.capacities =
            std::array::from_fn(|i| ARRAYS[i].2.min(limits.descriptors[i]).min(max_per_array));
        let count =
            if features.traces_rays() { ARRAYS.len() } else { shared::BINDING_ACCELS as usize };
        *lock(&self.free) = self.capacities.map(|capacity| (0..capacity).rev().collect());

        let sizes: Vec<_> = (0..count)
            .map(|i| vk::DescriptorPoolSize {
                ty: ARRAYS[i].0,
                descriptor_count: self.capacities[i],
            })
            .collect();
        let bindings: Vec<_> = (0..)
            .zip(&sizes)
            .map(|(binding, size)| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding)
                    .descriptor_type(size.ty)
                    .descriptor_count(size.descriptor_count)
                    .stage_flags(vk::ShaderStageFlags::ALL)
            })
            .collect();
        let flags = vk::DescriptorBindingFlags::PARTIALLY_BOUND
            | vk::DescriptorBindingFlags::UPDATE_AFTER_BIND
            | vk::DescriptorBindingFlags::UPDATE_UNUSED_WHILE_PENDING;
        let flags = vec![flags; count];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let layout = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&bindings)
            .push_next(&mut flags);
        let pool = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)
            .max_sets(1)
            .pool_sizes(&sizes);
        let push = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::ALL)
            .size(PUSH_CONSTANT_BYTES as u32)];

        // SAFETY: the counts are within the device's limits, and the baseline has these flags.
        unsafe {
            self.set_layout = device.create_descriptor_set_layout(&layout, None)?;
            self.pool = device.create_descriptor_pool(&pool, None)?;
            let layouts = [self.set_layout];
            let set = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.pool);
            self.set = device.allocate_descriptor_sets(&set.set_layouts(&layouts))?[0];
            let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            self.pipeline_layout =
                device.create_pipeline_layout(&layout.push_constant_ranges(&push), None)?;
        }
        Ok(())
    }

    pub fn set_debug_names(&self, device: &Device) {
        device.name(self.set, "bindless set");
        device.name(self.set_layout, "bindless set layout");
        device.name(self.pool, "bindless pool");
        device.name(self.pipeline_layout, "pipeline layout");
    }

    pub fn slots_in_use(&self) -> usize {
        let free = lock(&self.free);
        self.capacities
            .iter()
            .zip(&*free)
            .map(|(&capacity, free)| capacity as usize - free.len())
            .sum()
    }

    /// # Safety
    /// The device must be idle, and the set not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: as the caller promises.
        unsafe {
            device.destroy_pipeline_layout(self.pipeline_layout, None);
            device.destroy_descriptor_pool(self.pool, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

/// An index into one of the set's arrays.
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
        let pop_free = || lock(&device.bindless.free)[binding].pop();
        let slot = pop_free().or_else(|| device.collect().ok().and_then(|_| pop_free()));
        let (capacity, label) = (device.bindless.capacities[binding], ARRAYS[binding].1);
        let slot =
            slot.with_context(|| format!("the limit of {capacity} {label} has been reached"))?;
        Ok(Self { slot, device: device.clone(), index: PhantomData })
    }

    pub fn index(&self) -> I {
        I::of_slot(self.slot)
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
        let (binding, slot) = (I::BINDING as usize, self.slot);
        self.device.retire(move |device| lock(&device.bindless.free)[binding].push(slot));
    }
}
