//! Ray-tracing pipelines, and their shader binding tables.

use std::sync::Arc;

use anyhow::Result;
use ash::vk;

use super::{Buffer, Device, Location};

/// A shader binding table (SBT): the regions of the ray generation, miss and hit groups.
pub(super) struct ShaderBindingTable {
    pub regions: [vk::StridedDeviceAddressRegionKHR; 3],
    _buffer: Buffer,
}

pub(super) fn create_ray_tracing_pipeline(
    device: &Device,
    stages: &Stages,
) -> Result<vk::Pipeline> {
    use vk::{RayTracingShaderGroupTypeKHR as Type, ShaderStageFlags as Stage};
    let find = |wanted| {
        let index = stages.iter().position(|stage| stage.stage == wanted);
        index.map_or(vk::SHADER_UNUSED_KHR, |index| index as u32)
    };
    let empty = vk::RayTracingShaderGroupCreateInfoKHR::default()
        .general_shader(vk::SHADER_UNUSED_KHR)
        .closest_hit_shader(vk::SHADER_UNUSED_KHR)
        .any_hit_shader(vk::SHADER_UNUSED_KHR)
        .intersection_shader(vk::SHADER_UNUSED_KHR);
    let misses = (0..stages.len() as u32).filter(|&i| stages[i as usize].stage == Stage::MISS_KHR);
    let general = std::iter::once(find(Stage::RAYGEN_KHR)).chain(misses);
    let hit = (empty.ty(Type::TRIANGLES_HIT_GROUP))
        .closest_hit_shader(find(Stage::CLOSEST_HIT_KHR))
        .any_hit_shader(find(Stage::ANY_HIT_KHR));
    let groups: Vec<_> =
        general.map(|shader| empty.ty(Type::GENERAL).general_shader(shader)).chain([hit]).collect();
    let info = vk::RayTracingPipelineCreateInfoKHR::default()
        .stages(stages)
        .groups(&groups)
        .max_pipeline_ray_recursion_depth(1)
        .layout(device.bindless.pipeline_layout);
    let (not_deferred, no_cache) = (vk::DeferredOperationKHR::null(), vk::PipelineCache::null());
    // SAFETY: all that `info` points at outlives the call, and every device allows a depth of 1.
    let result =
        unsafe { device.rt.create_ray_tracing_pipelines(not_deferred, no_cache, &[info], None) };
    Ok(result.map_err(|(_, error)| error)?[0])
}

pub(super) fn create_sbt(
    device: &Arc<Device>,
    pipeline: vk::Pipeline,
    miss_count: usize,
) -> Result<ShaderBindingTable> {
    let (limits, group_count) = (device.limits(), miss_count + 2);
    let handle_size = limits.group_handle_size as usize;
    // SAFETY: `create_ray_tracing_pipeline` made this many groups.
    let handles = unsafe {
        device.rt.get_ray_tracing_shader_group_handles(
            pipeline,
            0,
            group_count as u32,
            group_count * handle_size,
        )
    }?;
    let mut handles = handles.chunks(handle_size);
    let stride = limits.group_handle_size.next_multiple_of(limits.group_handle_alignment);
    let region_stride = (stride * miss_count as u64).next_multiple_of(limits.group_base_alignment);

    // The buffer may be less aligned than `shaderGroupBaseAlignment`, so it has room for padding.
    let usage = vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR
        | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
    let mut buffer =
        Buffer::new(device, "shader binding table", 4 * region_stride, usage, Location::CpuToGpu)?;
    let address = buffer.address();
    let base = address.next_multiple_of(limits.group_base_alignment);
    let regions = [(0, 1), (1, miss_count as u64), (2, 1)].map(|(region, records)| {
        let device_address = base + region * region_stride;
        for (record, handle) in (0..records).zip(&mut handles) {
            let offset = (device_address + record * stride - address) as usize;
            buffer.bytes_mut()[offset..][..handle_size].copy_from_slice(handle);
        }
        vk::StridedDeviceAddressRegionKHR { device_address, stride, size: records * stride }
    });
    Ok(ShaderBindingTable { regions, _buffer: buffer })
}

pub(super) type Stages<'a> = [vk::PipelineShaderStageCreateInfo<'a>];
