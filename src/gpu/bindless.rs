//! The bindless descriptor set, with a runtime array for each kind of resource, and the one
//! pipeline layout. `shaders/lib/bindless.glsl` is the shaders' side of it.

use std::sync::Mutex;

use anyhow::Result;
use ash::vk;

use super::lock::lock;
use super::{Features, Limits};
use crate::shared;

/// The size of the push constants: the minimum `maxPushConstantsSize` that Vulkan guarantees.
pub(super) const PUSH_CONSTANT_BYTES: usize = 128;

/// The maximum number of textures that one scene may have on a device.
pub const MAX_SCENE_TEXTURES: u32 = 1 << 14;

/// The bindless slots for sampled images other than the scene's textures: the environment map,
/// lookup tables and the viewer's fonts.
const MAX_INTERNAL_TEXTURES: u32 = 64;

/// Each bindless array's descriptor type, name in messages, and preferred capacity, by binding.
/// Drivers spend memory on every slot, used or not.
pub(super) const ARRAYS: [(vk::DescriptorType, &str, u32); 5] = [
    (vk::DescriptorType::SAMPLED_IMAGE, "textures", MAX_SCENE_TEXTURES + MAX_INTERNAL_TEXTURES),
    (vk::DescriptorType::SAMPLER, "samplers", 1 << 10),
    (vk::DescriptorType::STORAGE_IMAGE, "storage images", 1 << 10),
    (vk::DescriptorType::STORAGE_BUFFER, "buffers", 1 << 12),
    (vk::DescriptorType::ACCELERATION_STRUCTURE_KHR, "acceleration structures", 1 << 6),
];

/// The capacities that the heaviest frame needs with a scene of few textures, for the arrays that every device has.
const MIN_CAPACITIES: [u32; 4] = [128, 16, 64, 256];

/// Each array's capacity on a device.
fn capacities(limits: &Limits) -> [u32; 5] {
    std::array::from_fn(|i| {
        ARRAYS[i].2.min(limits.descriptors[i]).min(limits.descriptors_in_all / 5)
    })
}

/// Says which of a device's descriptor limits is too small for a frame, if one is.
pub(super) fn shortfall(limits: &Limits) -> Option<String> {
    let mut arrays = ARRAYS.iter().zip(capacities(limits)).zip(MIN_CAPACITIES);
    let (((_, name, _), capacity), min) = arrays.find(|((_, capacity), min)| capacity < min)?;
    Some(format!("room for {min} {name} in a descriptor set: it has {capacity}"))
}

#[derive(Default)]
pub(super) struct Bindless {
    pub set: vk::DescriptorSet,
    pub pipeline_layout: vk::PipelineLayout,
    pub set_layout: vk::DescriptorSetLayout,
    pub pool: vk::DescriptorPool,
    pub capacities: [u32; 5],
    /// Each binding's free list, with the lowest slot last. The lock also guards updates of the
    /// set.
    pub free: Mutex<[Vec<u32>; 5]>,
    /// For each slot of each binding, the guard's tag of its descriptor, or 0 if it has none that is live.
    pub tags: Mutex<[Vec<u32>; 5]>,
}

impl Bindless {
    pub fn init(
        &mut self,
        device: &ash::Device,
        limits: &Limits,
        features: Features,
    ) -> Result<()> {
        self.capacities = capacities(limits);
        let count =
            if features.traces_rays() { ARRAYS.len() } else { shared::BINDING_ACCELS as usize };
        *lock(&self.free) = self.capacities.map(|capacity| (0..capacity).rev().collect());
        *lock(&self.tags) = self.capacities.map(|capacity| vec![0; capacity as usize]);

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

    #[cfg(feature = "viewer")]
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
