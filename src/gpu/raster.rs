//! Graphics pipelines, from the state that a fragment shader's block declares.

use anyhow::Result;
use ash::vk;
use triptych_pass::{Blend, Cull, DepthTest, RasterState, Topology};

use super::format::raw_format;
use super::ray_pipeline::Stages;
use super::{Device, Format};

/// What a draw adds to its program's state.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RasterTarget {
    pub color: Format,
    /// Whether face culling is off, whatever the block says.
    pub is_double_sided: bool,
}

pub(super) fn create_graphics_pipeline(
    device: &Device,
    stages: &Stages,
    state: RasterState,
    target: RasterTarget,
) -> Result<vk::Pipeline> {
    let no_vertex_buffers = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly =
        vk::PipelineInputAssemblyStateCreateInfo::default().topology(match state.topology {
            Topology::Triangles => vk::PrimitiveTopology::TRIANGLE_LIST,
            Topology::Lines => vk::PrimitiveTopology::LINE_LIST,
            Topology::Points => vk::PrimitiveTopology::POINT_LIST,
        });
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
    let raster = vk::PipelineRasterizationStateCreateInfo::default()
        .cull_mode(match state.cull {
            Cull::Back if !target.is_double_sided => vk::CullModeFlags::BACK,
            Cull::Front if !target.is_double_sided => vk::CullModeFlags::FRONT,
            _ => vk::CullModeFlags::NONE,
        })
        .front_face(vk::FrontFace::COUNTER_CLOCKWISE)
        .depth_bias_enable(state.depth_bias != Default::default())
        .depth_bias_constant_factor(state.depth_bias.constant)
        .depth_bias_slope_factor(state.depth_bias.slope)
        .line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let has_depth = state.depth_test != DepthTest::None;
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(has_depth)
        .depth_write_enable(state.depth_write)
        .depth_compare_op(compare_op(state.depth_test));
    let blend_attachments = [blend_state(state.blend)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blend_attachments);
    let colors = [raw_format(target.color)];
    let mut formats = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&colors)
        .depth_attachment_format(if has_depth {
            raw_format(Format::Depth)
        } else {
            vk::Format::UNDEFINED
        });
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

fn compare_op(test: DepthTest) -> vk::CompareOp {
    match test {
        DepthTest::Greater => vk::CompareOp::GREATER,
        DepthTest::GreaterOrEqual => vk::CompareOp::GREATER_OR_EQUAL,
        DepthTest::Less => vk::CompareOp::LESS,
        DepthTest::LessOrEqual => vk::CompareOp::LESS_OR_EQUAL,
        DepthTest::Equal => vk::CompareOp::EQUAL,
        DepthTest::NotEqual => vk::CompareOp::NOT_EQUAL,
        DepthTest::None | DepthTest::Always => vk::CompareOp::ALWAYS,
    }
}

fn blend_state(blend: Blend) -> vk::PipelineColorBlendAttachmentState {
    use vk::{BlendFactor as Factor, BlendOp as Op};
    // The factors are those of the source's colour, of its alpha, and of the destination.
    let (color, alpha, destination, op) = match blend {
        Blend::Alpha => (Factor::SRC_ALPHA, Factor::ONE, Factor::ONE_MINUS_SRC_ALPHA, Op::ADD),
        Blend::Premultiplied => (Factor::ONE, Factor::ONE, Factor::ONE_MINUS_SRC_ALPHA, Op::ADD),
        Blend::None | Blend::Add => (Factor::ONE, Factor::ONE, Factor::ONE, Op::ADD),
        Blend::Multiply => (Factor::DST_COLOR, Factor::DST_ALPHA, Factor::ZERO, Op::ADD),
        Blend::Min => (Factor::ONE, Factor::ONE, Factor::ONE, Op::MIN),
        Blend::Max => (Factor::ONE, Factor::ONE, Factor::ONE, Op::MAX),
    };
    vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(blend != Blend::None)
        .src_color_blend_factor(color)
        .dst_color_blend_factor(destination)
        .color_blend_op(op)
        .src_alpha_blend_factor(alpha)
        .dst_alpha_blend_factor(destination)
        .alpha_blend_op(op)
        .color_write_mask(vk::ColorComponentFlags::RGBA)
}
