//! Compute, graphics and ray-tracing pipelines, created at first use and cached.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;

use anyhow::{Context, Result};
use ash::vk;
use triptych_spirv::glsl::Stage;

use super::owned::Owned;
use super::ray_pipeline::{ShaderBindingTable, Stages, create_ray_tracing_pipeline, create_sbt};
use super::{Device, Format, Shader};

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

/// The fixed-function state that varies between graphics pipelines.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RasterState {
    pub color: Format,
    pub style: RasterStyle,
}

/// A pipeline's face culling, depth test and blending. `OneSided` and `TwoSided` test reversed-Z
/// depth with `GREATER`, so the first of equal fragments wins.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RasterStyle {
    OneSided,
    TwoSided,
    /// Blends with premultiplied alpha, and has no depth attachment.
    Blended,
}

pub struct Pipeline {
    pub(super) handle: Owned<vk::Pipeline>,
    pub(super) bind_point: vk::PipelineBindPoint,
    pub(super) sbt: Option<ShaderBindingTable>,
}

pub struct Pipelines {
    device: Arc<Device>,
    cache: HashMap<(Program, Option<RasterState>), Pipeline>,
}

impl Pipelines {
    pub fn new(device: &Arc<Device>) -> Self {
        Self { device: device.clone(), cache: HashMap::new() }
    }

    /// Returns a program's pipeline, creating it if need be. `raster` must be `Some` for a graphics
    /// program, and `None` for a compute or ray-tracing one.
    pub fn get(&mut self, program: Program, raster: Option<RasterState>) -> Result<&Pipeline> {
        match self.cache.entry((program, raster)) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(entry) => {
                let pipeline = compile(&self.device, entry.key())?;
                Ok(entry.insert(pipeline))
            }
        }
    }
}

#[cfg(any(test, feature = "hot-reload"))]
impl Pipelines {
    pub fn shaders_in_use(&self) -> std::collections::BTreeSet<String> {
        let shaders = self.cache.keys().flat_map(|(program, _)| &program.shaders);
        shaders.map(|shader| shader.name.clone()).collect()
    }

    /// Rebuilds each cached pipeline that uses a shader named like one of `shaders`, with the new
    /// shader in its place. If any fails to compile, nothing changes.
    pub fn replace(&mut self, shaders: &[Arc<Shader>]) -> Result<()> {
        let replacement = |old: &Arc<Shader>| shaders.iter().find(|new| new.name == old.name);
        let is_stale =
            |program: &Program| program.shaders.iter().any(|old| replacement(old).is_some());
        let rebuilt =
            self.cache.keys().filter(|(program, _)| is_stale(program)).map(|(program, raster)| {
                let shaders = program.shaders.iter().map(|old| replacement(old).unwrap_or(old));
                let key = (
                    Program { constants: program.constants.clone(), ..Program::of(shaders) },
                    *raster,
                );
                compile(&self.device, &key).map(|pipeline| (key, pipeline))
            });
        let rebuilt = rebuilt.collect::<Result<Vec<_>>>()?;
        self.cache.retain(|(program, _), _| !is_stale(program));
        self.cache.extend(rebuilt);
        Ok(())
    }
}

fn compile(
    device: &Arc<Device>,
    (program, raster): &(Program, Option<RasterState>),
) -> Result<Pipeline> {
    let name = program.shaders.iter().map(|shader| &*shader.name).collect::<Vec<_>>().join(" + ");
    create(device, &name, program, *raster)
        .with_context(|| format!("{} cannot compile {name}", device.adapter.name))
}

fn create(
    device: &Arc<Device>,
    name: &str,
    program: &Program,
    raster: Option<RasterState>,
) -> Result<Pipeline> {
    let entries: Vec<_> = (0..program.constants.len() as u32)
        .map(|id| vk::SpecializationMapEntry { constant_id: id, offset: id * 4, size: 4 })
        .collect();
    let constants = vk::SpecializationInfo::default()
        .map_entries(&entries)
        .data(bytemuck::cast_slice(&program.constants));
    let modules = program.shaders.iter().map(|shader| create_shader_module(device, shader));
    let modules = modules.collect::<Result<Vec<_>>>()?;
    let stages: Vec<_> = (program.shaders.iter().zip(&modules))
        .map(|(shader, module)| {
            let stage =
                vk::PipelineShaderStageCreateInfo::default().stage(stage_flag(shader.stage));
            stage.module(module.raw).name(c"main").specialization_info(&constants)
        })
        .collect();

    let (bind_point, raw) = match (raster, stages.as_slice()) {
        (Some(state), _) => {
            (vk::PipelineBindPoint::GRAPHICS, create_graphics_pipeline(device, &stages, state)?)
        }
        (None, &[only]) => (vk::PipelineBindPoint::COMPUTE, create_compute_pipeline(device, only)?),
        (None, _) => {
            (vk::PipelineBindPoint::RAY_TRACING_KHR, create_ray_tracing_pipeline(device, &stages)?)
        }
    };
    let handle = Owned::new(device, name, raw);
    let is_ray_tracing = bind_point == vk::PipelineBindPoint::RAY_TRACING_KHR;
    let sbt = is_ray_tracing.then(|| create_sbt(device, raw, &stages)).transpose()?;
    Ok(Pipeline { handle, bind_point, sbt })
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

fn create_shader_module(device: &Arc<Device>, shader: &Shader) -> Result<Owned<vk::ShaderModule>> {
    let words = shader.words();
    let info = vk::ShaderModuleCreateInfo::default().code(&words);
    // SAFETY: glslang made the SPIR-V, and passes use a shader only on devices with its features.
    Ok(Owned::new(device, &shader.name, unsafe { device.raw.create_shader_module(&info, None) }?))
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

fn create_graphics_pipeline(
    device: &Device,
    stages: &Stages,
    state: RasterState,
) -> Result<vk::Pipeline> {
    let no_vertex_buffers = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
    let raster = vk::PipelineRasterizationStateCreateInfo::default()
        .cull_mode(if state.style == RasterStyle::OneSided {
            vk::CullModeFlags::BACK
        } else {
            vk::CullModeFlags::NONE
        })
        .front_face(vk::FrontFace::COUNTER_CLOCKWISE)
        .line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let blends = state.style == RasterStyle::Blended;
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(!blends)
        .depth_write_enable(!blends)
        .depth_compare_op(vk::CompareOp::GREATER);
    let blend_attachments = [vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(blends)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .src_alpha_blend_factor(vk::BlendFactor::ONE)
        .dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blend_attachments);
    let colors = [state.color.raw()];
    let mut formats = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&colors)
        .depth_attachment_format(if blends { vk::Format::UNDEFINED } else { Format::Depth.raw() });
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(stages)
        .vertex_input_state(&no_vertex_buffers)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .dynamic_state(&dynamic)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(device.bindless.pipeline_layout)
        .push_next(&mut formats);
    // SAFETY: all that `info` points at outlives the call.
    let result =
        unsafe { device.raw.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
    Ok(result.map_err(|(_, error)| error)?[0])
}
