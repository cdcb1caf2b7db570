//! Compute, graphics and ray-tracing pipelines.

use std::sync::Arc;

use anyhow::Result;
use ash::vk;
use triptych_spirv::glsl::Stage;

use super::owned::Owned;
use super::raster::{RasterTarget, create_graphics_pipeline};
use super::ray_pipeline::{ShaderBindingTable, create_ray_tracing_pipeline, create_sbt};
use super::{Device, Shader};
use crate::shared::{BINDING_BUFFERS, MAX_BUFFER_INDEX_ID};

/// The shaders of one pipeline, and the values of their specialization constants.
///
/// A ray-tracing program has miss shaders, in the order of their indices, and one shader of each
/// other stage. The hit shaders form one group.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Program {
    pub shaders: Vec<Arc<Shader>>,
    /// The specialization constants' values, indexed by `constant_id`.
    pub constants: Vec<u32>,
}

impl Program {
    pub fn of<'a>(shaders: impl IntoIterator<Item = &'a Arc<Shader>>) -> Self {
        Self { shaders: shaders.into_iter().cloned().collect(), constants: Vec::new() }
    }
}

impl From<&Arc<Shader>> for Program {
    fn from(shader: &Arc<Shader>) -> Self {
        Self::of([shader])
    }
}

impl Shader {
    /// Returns a program of this shader alone, with these specialization constants.
    pub fn specialized(self: &Arc<Self>, constants: impl Into<Vec<u32>>) -> Program {
        Program { shaders: vec![self.clone()], constants: constants.into() }
    }
}

pub struct Pipeline {
    pub(super) handle: Owned<vk::Pipeline>,
    pub(super) bind_point: vk::PipelineBindPoint,
    pub(super) sbt: Option<ShaderBindingTable>,
}

impl Pipeline {
    /// Adds the shader binding table that a ray-tracing program needs to run.
    pub(super) fn with_sbt(self, program: &Program) -> Result<Self> {
        let misses = program.shaders.iter().filter(|shader| shader.stage == Stage::Miss).count();
        let is_ray_tracing = self.bind_point == vk::PipelineBindPoint::RAY_TRACING_KHR;
        let sbt = is_ray_tracing
            .then(|| create_sbt(&self.handle.device, self.handle.raw, misses))
            .transpose()?;
        Ok(Self { sbt, ..self })
    }
}

pub(super) fn create(
    device: &Arc<Device>,
    name: &str,
    program: &Program,
    modules: &[Owned<vk::ShaderModule>],
    raster: Option<RasterTarget>,
) -> Result<Pipeline> {
    let limit = device
        .limits()
        .reads_inactive_descriptors
        .then(|| (MAX_BUFFER_INDEX_ID, device.bindless.capacities[BINDING_BUFFERS as usize] - 1));
    let (ids, values): (Vec<u32>, Vec<u32>) =
        (0..).zip(program.constants.iter().copied()).chain(limit).unzip();
    let entry = |(index, constant_id): (u32, u32)| vk::SpecializationMapEntry {
        constant_id,
        offset: index * 4,
        size: 4,
    };
    let entries = Vec::from_iter((0..).zip(ids).map(entry));
    let constants =
        vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(&values));
    let stages: Vec<_> = (program.shaders.iter().zip(modules))
        .map(|(shader, module)| {
            let stage =
                vk::PipelineShaderStageCreateInfo::default().stage(stage_flag(shader.stage));
            stage.module(module.raw).name(&shader.entry_point).specialization_info(&constants)
        })
        .collect();

    let (bind_point, raw) = match (raster, stages.as_slice()) {
        (Some(target), _) => {
            let state = program.shaders.last().map(|fragment| fragment.state).unwrap_or_default();
            (
                vk::PipelineBindPoint::GRAPHICS,
                create_graphics_pipeline(device, &stages, state, target)?,
            )
        }
        (None, &[only]) => (vk::PipelineBindPoint::COMPUTE, create_compute_pipeline(device, only)?),
        (None, _) => {
            (vk::PipelineBindPoint::RAY_TRACING_KHR, create_ray_tracing_pipeline(device, &stages)?)
        }
    };
    Ok(Pipeline { handle: Owned::new(device, name, raw), bind_point, sbt: None })
}

impl Device {
    /// The `VkSubgroupFeatureFlags` that a shader of this stage may use.
    pub fn subgroup_operations(&self, stage: Stage) -> u32 {
        let limits = self.limits();
        let is_supported = limits.subgroup_stages.contains(stage_flag(stage));
        if is_supported { limits.subgroup_operations } else { 0 }
    }
}

fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    match stage {
        Stage::Compute => vk::ShaderStageFlags::COMPUTE,
        Stage::Vertex => vk::ShaderStageFlags::VERTEX,
        Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
        Stage::Task => vk::ShaderStageFlags::TASK_EXT,
        Stage::Mesh => vk::ShaderStageFlags::MESH_EXT,
        Stage::RayGeneration => vk::ShaderStageFlags::RAYGEN_KHR,
        Stage::Miss => vk::ShaderStageFlags::MISS_KHR,
        Stage::ClosestHit => vk::ShaderStageFlags::CLOSEST_HIT_KHR,
        Stage::AnyHit => vk::ShaderStageFlags::ANY_HIT_KHR,
    }
}

pub(super) fn create_shader_module(
    device: &Arc<Device>,
    name: &str,
    words: &[u32],
) -> Result<Owned<vk::ShaderModule>> {
    let info = vk::ShaderModuleCreateInfo::default().code(words);
    // SAFETY: a compiler made the SPIR-V or it has been checked, and passes use a shader only on devices with its
    // features.
    Ok(Owned::new(device, name, unsafe { device.raw.create_shader_module(&info, None) }?))
}

fn create_compute_pipeline(
    device: &Device,
    stage: vk::PipelineShaderStageCreateInfo,
) -> Result<vk::Pipeline> {
    let info = vk::ComputePipelineCreateInfo::default()
        .stage(stage)
        .layout(device.bindless.pipeline_layout);
    // SAFETY: all that `info` points at outlives the call.
    let result =
        unsafe { device.raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
    Ok(result.map_err(|(_, error)| error)?[0])
}
