//! One frame, as a list of passes.

use super::assets::Assets;
use super::schedule::Step;
use super::{Lighting, Pipeline, Settings, Tonemap, cpu, triptych};
use crate::graph::{Graph, Image};
use crate::passes::blend::OitLists;
use crate::passes::denoise::{Guides, denoise};
use crate::passes::difference::difference;
use crate::passes::path::{
    Film, Paths, {self},
};
use crate::passes::shade::{
    shade, {self},
};
use crate::passes::tonemap::tonemap;
use crate::passes::{Budget, ViewContext, VisibilityBuffer, compute, mesh, query, rt, vertex};
use crate::shared::View;

/// The pass group that runs from the first cull to the finished visibility buffer.
pub const VISIBILITY: &str = "visibility";

/// The jittered view that a frame renders, and the step that it accumulates.
pub struct Sample {
    pub view: View,
    /// The step to accumulate. `None` leaves the accumulation image as it is.
    pub step: Option<Step>,
}

/// A frame's outputs. The graph culls the passes behind any that is not read.
pub struct Frame<'a> {
    pub context: ViewContext<'a>,
    pub visibility: Image,
    /// The accumulation image: the mean of the samples so far.
    pub radiance: Image,
    pub output: Image,
}

/// Declares the passes of one frame. No pipeline in `settings` may be `Auto`.
pub fn frame<'a>(
    graph: &mut Graph<'a>,
    assets: &Assets<'a>,
    budget: &mut Budget,
    settings: &Settings,
    Sample { view, step }: Sample,
) -> Frame<'a> {
    let context = assets.view_context(graph, view, settings);
    let mut vis_buffer = VisibilityBuffer::new(graph, "visibility", view.size);
    let mut radiance = graph.import_image(assets.radiance);

    graph.begin_group(VISIBILITY);
    if step.as_ref().is_some_and(|step| step.rows.is_some()) {
        vis_buffer.fragments =
            OitLists::new(graph, &context, budget, settings.oit_material_flags());
    }
    let mut others = None;
    match settings.triptych {
        None => draw(graph, assets, budget, settings.pipeline, &context, &mut vis_buffer),
        Some(triptych) => {
            others =
                triptych::visibility(graph, assets, budget, triptych, &context, &mut vis_buffer)
        }
    }

    graph.begin_group("shading");
    if let Some(fragments) = &mut vis_buffer.fragments {
        fragments.sort(graph, &context, budget, &vis_buffer.image);
    }
    match (step, others) {
        (None, _) => {}
        (Some(step), None) => {
            accumulate_sample(graph, assets, settings, &context, &vis_buffer, step, &mut radiance)
        }
        (Some(_), Some([second, third])) => {
            difference(
                graph,
                &context,
                [&vis_buffer.image, &second.image, &third.image],
                &mut radiance,
            );
        }
    }
    let output = output(graph, &radiance, settings);

    graph.begin_group("output");
    Frame { context, visibility: vis_buffer.image, radiance, output }
}

/// Fills the visibility buffer inside the view's scissor, with the given pipeline.
pub fn draw<'a>(
    graph: &mut Graph<'a>,
    assets: &Assets<'a>,
    budget: &mut Budget,
    pipeline: Pipeline,
    context: &ViewContext<'a>,
    vis_buffer: &mut VisibilityBuffer,
) {
    match (pipeline, assets.rays) {
        (Pipeline::Compute, _) => compute::visibility(graph, context, budget, vis_buffer),
        (Pipeline::Mesh, _) => mesh::visibility(graph, context, budget, vis_buffer),
        (Pipeline::Rt, Some(rays)) => rt::visibility(graph, context, rays, vis_buffer),
        (Pipeline::Query, Some(rays)) => query::visibility(graph, context, rays, vis_buffer),
        (Pipeline::Vertex, _) => vertex::visibility(graph, context, budget, vis_buffer),
        (Pipeline::Cpu, _) => cpu::visibility(graph, assets, context, vis_buffer),
        (Pipeline::Auto | Pipeline::Rt | Pipeline::Query, _) => {
            unreachable!("assets suit their pipeline")
        }
    }
}

/// Shades the visibility buffer, or traces paths from it, and accumulates the result as one sample.
fn accumulate_sample<'a>(
    graph: &mut Graph<'a>,
    assets: &Assets<'a>,
    settings: &Settings,
    context: &ViewContext,
    vis_buffer: &VisibilityBuffer,
    step: Step,
    accumulation: &mut Image,
) {
    let (z_up, backdrop) = (settings.camera.z_up, settings.background.backdrop());
    let lighting = shade::Lighting { sky: assets.sky, z_up, backdrop };
    let (Some(rays), Some(tracer), Some(_)) = (assets.rays, assets.tracer, step.rows) else {
        return shade(graph, context, vis_buffer, &lighting, accumulation, step.sample_index);
    };
    let Settings { seed, bounces, clamp, .. } = *settings;
    let is_hybrid = settings.lighting == Lighting::Hybrid;
    let paths = Paths { rays, tracer, is_hybrid, seed, bounces, clamp };
    let mut guides = assets
        .guides
        .map(|images| Guides::new(images.each_ref().map(|image| graph.import_image(image))));
    let film = Film { accumulation, guides: guides.as_mut(), sample_index: step.sample_index };
    path::trace(graph, context, vis_buffer, &lighting, &paths, film);
    if let Some(guides) = guides.filter(|_| step.is_presented) {
        denoise(graph, &guides, step.sample_index + 1, accumulation);
    }
}

/// Tone-maps the accumulated radiance to an 8-bit image.
pub fn output(graph: &mut Graph, radiance: &Image, settings: &Settings) -> Image {
    let (curve, exposure) = match settings.shows_difference() {
        true => (Tonemap::None, 0.0),
        false => (settings.tonemap, settings.exposure),
    };
    tonemap(graph, radiance, settings.background.backdrop(), curve.curve(), exposure)
}
