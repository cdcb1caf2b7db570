//! Compute, raster and ray-tracing pipelines, made at first use and kept.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use anyhow::{Context, Result};
use ash::vk;

use super::owned::Owned;
use super::{Buffer, Device, Format, Location};

/// A compiled shader. They are all statics, in [`super::shaders`].
pub struct Shader {
    pub name: &'static str,
    pub stage: vk::ShaderStageFlags,
    pub spirv: &'static [u8],
}

impl PartialEq for Shader {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Shader {}

impl Hash for Shader {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// The shaders of one pipeline, and the values of their specialization constants.
///
/// A ray-tracing program has miss shaders, in the order of their indices, and one shader of each
/// other stage. The hit shaders form one group.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Program {
    pub shaders: Vec<&'static Shader>,
    /// By `constant_id`.
    pub constants: Vec<u32>,
}

impl Program {
    pub fn of(shaders: impl IntoIterator<Item = &'static Shader>) -> Self {
        Self { shaders: shaders.into_iter().collect(), constants: Vec::new() }
    }
}

impl From<&'static Shader> for Program {
    fn from(shader: &'static Shader) -> Self {
        Self::of([shader])
    }
}

impl Shader {
    pub fn with(&'static self, constants: impl Into<Vec<u32>>) -> Program {
        Program { shaders: vec![self], constants: constants.into() }
    }

    pub fn words(&self) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(self.spirv)
    }
}

/// The fixed-function state that varies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RasterState {
    pub color: Format,
    pub style: RasterStyle,
}

/// The first two test depth: it is reversed, and the first of equals wins.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RasterStyle {
    OneSided,
    TwoSided,
    /// With premultiplied alpha, and no depth attachment.
    Blended,
}

pub struct Pipeline {
    pub(super) handle: Owned<vk::Pipeline>,
    pub(super) bind_point: vk::PipelineBindPoint,
    pub(super) table: Option<BindingTable>,
}

/// The shader binding table: the regions of the ray generation, miss and hit groups.
pub(super) struct BindingTable {
    pub regions: [vk::StridedDeviceAddressRegionKHR; 3],
    _buffer: Buffer,
}

pub struct Pipelines {
    device: Arc<Device>,
    made: HashMap<(Program, Option<RasterState>), Pipeline>,
    replaced: Replaced,
}

/// SPIR-V that stands in for a shader's own, by the shader's name.
type Replaced = HashMap<&'static str, Vec<u32>>;

impl Pipelines {
    pub fn new(device: &Arc<Device>) -> Self {
        Self { device: device.clone(), made: HashMap::new(), replaced: Replaced::new() }
    }

    /// `raster` is for programs that draw, and only for those.
    pub fn get(&mut self, program: Program, raster: Option<RasterState>) -> Result<&Pipeline> {
        match self.made.entry((program, raster)) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(entry) => {
                let pipeline = compile(&self.device, entry.key(), &self.replaced)?;
                Ok(entry.insert(pipeline))
            }
        }
    }
}

/// New code for a shader, which has to pass the audit and keep the layouts that the host shares.
#[cfg(any(test, feature = "hot-reload"))]
pub struct Replacement {
    pub name: &'static str,
    pub words: Vec<u32>,
}

#[cfg(any(test, feature = "hot-reload"))]
impl Pipelines {
    pub fn shaders_in_use(&self) -> std::collections::BTreeSet<&'static str> {
        self.made.keys().flat_map(|(program, _)| &program.shaders).map(|it| it.name).collect()
    }

    /// If the driver refuses any of them, nothing changes.
    pub fn replace(&mut self, shaders: Vec<Replacement>) -> Result<()> {
        let mut replaced = self.replaced.clone();
        replaced.extend(shaders.into_iter().map(|new| (new.name, new.words)));
        let is_new = |it: &&Shader| replaced.get(it.name) != self.replaced.get(it.name);
        let stale = self.made.keys().filter(|(program, _)| program.shaders.iter().any(is_new));
        let remade = stale.map(|key| Ok((key.clone(), compile(&self.device, key, &replaced)?)));
        let remade = remade.collect::<Result<Vec<_>>>()?;
        self.made.extend(remade);
        self.replaced = replaced;
        Ok(())
    }
}

fn compile(
    device: &Arc<Device>,
    (program, raster): &(Program, Option<RasterState>),
    replaced: &Replaced,
) -> Result<Pipeline> {
    let name = program.shaders.iter().map(|shader| shader.name).collect::<Vec<_>>().join(" + ");
    create(device, &name, program, *raster, replaced)
        .with_context(|| format!("{} cannot compile {name}", device.adapter.name))
}

type Stages<'a> = [vk::PipelineShaderStageCreateInfo<'a>];

fn create(
    device: &Arc<Device>,
    name: &str,
    program: &Program,
    raster: Option<RasterState>,
    replaced: &Replaced,
) -> Result<Pipeline> {
    let entries: Vec<_> = (0..program.constants.len() as u32)
        .map(|id| vk::SpecializationMapEntry { constant_id: id, offset: id * 4, size: 4 })
        .collect();
    let constants = vk::SpecializationInfo::default()
        .map_entries(&entries)
        .data(bytemuck::cast_slice(&program.constants));
    let modules = program.shaders.iter().map(|shader| module(device, shader, replaced));
    let modules = modules.collect::<Result<Vec<_>>>()?;
    let stages: Vec<_> = (program.shaders.iter().zip(&modules))
        .map(|(shader, module)| {
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(shader.stage);
            stage.module(module.raw).name(c"main").specialization_info(&constants)
        })
        .collect();

    let (bind_point, raw) = match (raster, stages.as_slice()) {
        (Some(state), _) => (vk::PipelineBindPoint::GRAPHICS, graphics(device, &stages, state)?),
        (None, &[only]) => (vk::PipelineBindPoint::COMPUTE, compute(device, only)?),
        (None, _) => (vk::PipelineBindPoint::RAY_TRACING_KHR, ray_tracing(device, &stages)?),
    };
    let handle = Owned::new(device, name, raw);
    let traces = bind_point == vk::PipelineBindPoint::RAY_TRACING_KHR;
    let table = traces.then(|| binding_table(device, raw, misses(&stages).count())).transpose()?;
    Ok(Pipeline { handle, bind_point, table })
}

fn module(
    device: &Arc<Device>,
    shader: &Shader,
    replaced: &Replaced,
) -> Result<Owned<vk::ShaderModule>> {
    let words = replaced.get(shader.name).cloned().unwrap_or_else(|| shader.words());
    let info = vk::ShaderModuleCreateInfo::default().code(&words);
    // SAFETY: glslang made the SPIR-V, and passes use a shader only on devices with its features.
    Ok(Owned::new(device, shader.name, unsafe { device.raw.create_shader_module(&info, None) }?))
}

fn compute(device: &Device, stage: vk::PipelineShaderStageCreateInfo) -> Result<vk::Pipeline> {
    let info = vk::ComputePipelineCreateInfo::default()
        .stage(stage)
        .layout(device.bindless.pipeline_layout);
    // SAFETY: all that `info` points at outlives the call.
    let made =
        unsafe { device.raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
    Ok(made.map_err(|(_, error)| error)?[0])
}

fn graphics(device: &Device, stages: &Stages, state: RasterState) -> Result<vk::Pipeline> {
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
    let writes = [vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(blends)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .src_alpha_blend_factor(vk::BlendFactor::ONE)
        .dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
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
    let made =
        unsafe { device.raw.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
    Ok(made.map_err(|(_, error)| error)?[0])
}

fn ray_tracing(device: &Device, stages: &Stages) -> Result<vk::Pipeline> {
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
    let general = std::iter::once(find(Stage::RAYGEN_KHR)).chain(misses(stages));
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
    let (now, no_cache) = (vk::DeferredOperationKHR::null(), vk::PipelineCache::null());
    // SAFETY: all that `info` points at outlives the call, and every device allows a depth of 1.
    let made = unsafe { device.rt.create_ray_tracing_pipelines(now, no_cache, &[info], None) };
    Ok(made.map_err(|(_, error)| error)?[0])
}

/// Their places among the stages.
fn misses(stages: &Stages) -> impl Iterator<Item = u32> + use<> {
    let places = (0..).zip(stages).filter(|(_, it)| it.stage == vk::ShaderStageFlags::MISS_KHR);
    places.map(|(place, _)| place).collect::<Vec<_>>().into_iter()
}

fn binding_table(
    device: &Arc<Device>,
    pipeline: vk::Pipeline,
    misses: usize,
) -> Result<BindingTable> {
    let (limits, groups) = (device.limits(), misses + 2);
    let handle_size = limits.group_handle_size as usize;
    // SAFETY: `ray_tracing` made this many groups.
    let handles = unsafe {
        device.rt.get_ray_tracing_shader_group_handles(
            pipeline,
            0,
            groups as u32,
            groups * handle_size,
        )
    }?;
    let mut handles = handles.chunks(handle_size);
    let stride = limits.group_handle_size.next_multiple_of(limits.group_handle_alignment);
    let spacing = (stride * misses as u64).next_multiple_of(limits.group_base_alignment);

    // A buffer's own alignment may be less than a region's, so it has room to slide.
    let usage = vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR
        | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
    let mut buffer =
        Buffer::new(device, "shader binding table", 4 * spacing, usage, Location::CpuToGpu)?;
    let address = buffer.address();
    let first = address.next_multiple_of(limits.group_base_alignment);
    let regions = [(0, 1), (1, misses as u64), (2, 1)].map(|(region, records)| {
        let device_address = first + region * spacing;
        for (record, handle) in (0..records).zip(&mut handles) {
            let offset = (device_address + record * stride - address) as usize;
            buffer.bytes_mut()[offset..][..handle_size].copy_from_slice(handle);
        }
        vk::StridedDeviceAddressRegionKHR { device_address, stride, size: records * stride }
    });
    Ok(BindingTable { regions, _buffer: buffer })
}
