//! One frame, as a list of passes.

use super::assets::Assets;
use super::schedule::Step;
use super::{Lighting, Pipeline, Settings, Tonemap, cpu, triptych};
use crate::graph::{Graph, Image};
use crate::passes::blend::Fragments;
use crate::passes::denoise::{Guides, denoise};
use crate::passes::difference::difference;
use crate::passes::path::{self, Film, Paths};
use crate::passes::shade::{self, shade};
use crate::passes::tonemap::tonemap;
use crate::passes::{Budget, Shot, Visibility, compute, mesh, query, rt, vertex};
use crate::shared::View;

/// The group of the passes from the first cull to the finished visibility image.
pub const VISIBILITY: &str = "visibility";

/// What a frame looks at.
pub struct Sample {
    pub view: View,
    /// `None` leaves the picture's colour as it is.
    pub step: Option<Step>,
}

/// What a frame can give. The passes behind whatever is not read from it are culled.
pub struct Frame<'a> {
    pub shot: Shot<'a>,
    pub visibility: Image,
    /// The mean of the samples so far.
    pub radiance: Image,
    pub output: Image,
}

/// The settings must name their pipelines: none is `Auto`.
pub fn frame<'a>(
    graph: &mut Graph<'a>,
    assets: &Assets<'a>,
    budget: &mut Budget,
    settings: &Settings,
    Sample { view, step }: Sample,
) -> Frame<'a> {
    let shot = assets.shot(graph, view, settings);
    let mut seen = Visibility::new(graph, "visibility", view.size);
    let mut radiance = graph.import_image(assets.radiance);

    graph.begin_group(VISIBILITY);
    if step.as_ref().is_some_and(|step| step.rows.is_some()) {
        seen.fragments = Fragments::new(graph, &shot, budget, settings.gathered_materials());
    }
    let mut others = None;
    match settings.triptych {
        None => draw(graph, assets, budget, settings.pipeline, &shot, &mut seen),
        Some(it) => others = triptych::visibility(graph, assets, budget, it, &shot, &mut seen),
    }

    graph.begin_group("shading");
    if let Some(fragments) = &mut seen.fragments {
        fragments.sort(graph, &shot, budget, &seen.image);
    }
    match (step, others) {
        (None, _) => {}
        (Some(step), None) => light(graph, assets, settings, &shot, &seen, step, &mut radiance),
        (Some(_), Some([second, third])) => {
            difference(graph, &shot, [&seen.image, &second.image, &third.image], &mut radiance);
        }
    }
    let output = output(graph, &radiance, settings);

    graph.begin_group("output");
    Frame { shot, visibility: seen.image, radiance, output }
}

/// Fills the shot's scissor of a visibility image.
pub fn draw<'a>(
    graph: &mut Graph<'a>,
    assets: &Assets<'a>,
    budget: &mut Budget,
    pipeline: Pipeline,
    shot: &Shot<'a>,
    seen: &mut Visibility,
) {
    match (pipeline, assets.rays) {
        (Pipeline::Compute, _) => compute::visibility(graph, shot, budget, seen),
        (Pipeline::Mesh, _) => mesh::visibility(graph, shot, budget, seen),
        (Pipeline::Rt, Some(rays)) => rt::visibility(graph, shot, rays, seen),
        (Pipeline::Query, Some(rays)) => query::visibility(graph, shot, rays, seen),
        (Pipeline::Vertex, _) => vertex::visibility(graph, shot, budget, seen),
        (Pipeline::Cpu, _) => cpu::visibility(graph, assets, shot, seen),
        (Pipeline::Auto | Pipeline::Rt | Pipeline::Query, _) => {
            unreachable!("assets suit their pipeline")
        }
    }
}

/// Adds a sample of what is seen to the mean.
fn light<'a>(
    graph: &mut Graph<'a>,
    assets: &Assets<'a>,
    settings: &Settings,
    shot: &Shot,
    seen: &Visibility,
    step: Step,
    mean: &mut Image,
) {
    let (z_up, backdrop) = (settings.camera.z_up, settings.background.backdrop());
    let lighting = shade::Lighting { sky: assets.sky, z_up, backdrop };
    let (Some(rays), Some(tracer), Some(_)) = (assets.rays, assets.tracer, step.rows) else {
        return shade(graph, shot, seen, &lighting, mean, step.earlier);
    };
    let Settings { seed, bounces, clamp, .. } = *settings;
    let is_hybrid = settings.lighting == Lighting::Hybrid;
    let paths = Paths { rays, tracer, is_hybrid, seed, bounces, clamp };
    let mut guides =
        assets.guides.map(|images| Guides::new(images.each_ref().map(|it| graph.import_image(it))));
    let film = Film { mean, guides: guides.as_mut(), earlier_samples: step.earlier };
    path::trace(graph, shot, seen, &lighting, &paths, film);
    if let Some(guides) = guides.filter(|_| step.is_shown) {
        denoise(graph, &guides, step.earlier + 1, mean);
    }
}

/// The 8-bit picture of the samples so far.
pub fn output(graph: &mut Graph, radiance: &Image, settings: &Settings) -> Image {
    let (curve, exposure) = match settings.shows_difference() {
        true => (Tonemap::None, 0.0),
        false => (settings.tonemap, settings.exposure),
    };
    tonemap(graph, radiance, settings.background.backdrop(), curve.curve(), exposure)
}
