//! One frame, as a list of passes.

use super::assets::Assets;
use super::{Pipeline, Settings, Tonemap, Triptych, cpu};
use crate::gpu::Format;
use crate::graph::{Graph, Image};
use crate::passes::difference::difference;
use crate::passes::shade::{Lighting, shade};
use crate::passes::tonemap::tonemap;
use crate::passes::{Budget, Shot, compute, mesh, query, rt, vertex};
use crate::shared::View;

/// The group of the passes from the first cull to the finished visibility image.
pub const VISIBILITY: &str = "visibility";

/// Which sample a frame takes.
#[derive(Clone, Copy)]
pub struct Sample {
    pub view: View,
    /// How many the picture has already. `None` leaves the picture as it is.
    pub earlier: Option<u32>,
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
    sample: Sample,
) -> Frame<'a> {
    let shot = Shot::new(graph, assets.scene, sample.view, settings.cull);
    let mut visibility = graph.image("visibility", sample.view.size, Format::Rg32Uint);
    let mut radiance = graph.import_image(assets.radiance);

    let mut others = None;
    match settings.triptych {
        None => {
            graph.begin_group(VISIBILITY);
            draw(graph, assets, budget, settings.pipeline, &shot, &mut visibility);
        }
        Some(it) => others = triptych(graph, assets, budget, it, &shot, &mut visibility),
    }

    graph.begin_group("shading");
    match (sample.earlier, others) {
        (None, _) => {}
        (Some(earlier), None) => {
            let (z_up, backdrop) = (settings.camera.z_up, settings.background.backdrop());
            let lighting = Lighting { sky: assets.sky, z_up, backdrop };
            shade(graph, &shot, &visibility, &lighting, &mut radiance, earlier);
        }
        (Some(_), Some([second, third])) => {
            difference(graph, &shot, [&visibility, &second, &third], &mut radiance);
        }
    }
    let output = output(graph, &radiance, settings);

    graph.begin_group("output");
    Frame { shot, visibility, radiance, output }
}

/// Fills the shot's scissor of a visibility image.
pub fn draw<'a>(
    graph: &mut Graph<'a>,
    assets: &Assets<'a>,
    budget: &mut Budget,
    pipeline: Pipeline,
    shot: &Shot,
    visibility: &mut Image,
) {
    match (pipeline, assets.rays) {
        (Pipeline::Compute, _) => compute::visibility(graph, shot, budget, visibility),
        (Pipeline::Mesh, _) => mesh::visibility(graph, shot, visibility),
        (Pipeline::Rt, Some(rays)) => rt::visibility(graph, shot, rays, visibility),
        (Pipeline::Query, Some(rays)) => query::visibility(graph, shot, rays, visibility),
        (Pipeline::Vertex, _) => vertex::visibility(graph, shot, budget, visibility),
        (Pipeline::Cpu, _) => cpu::visibility(graph, assets, shot, visibility),
        (Pipeline::Auto | Pipeline::Rt | Pipeline::Query, _) => {
            unreachable!("assets suit their pipeline")
        }
    }
}

/// Three pipelines fill a third of `visibility` each. To show their difference, the first fills it
/// all instead, and the images of the other two are returned.
fn triptych<'a>(
    graph: &mut Graph<'a>,
    assets: &Assets<'a>,
    budget: &mut Budget,
    triptych: Triptych,
    shot: &Shot,
    visibility: &mut Image,
) -> Option<[Image; 2]> {
    let mut others = triptych.shows_difference.then(|| {
        ["second visibility", "third visibility"]
            .map(|name| graph.image(name, visibility.size, visibility.format))
    });
    for (panel, pipeline) in triptych.pipelines.into_iter().enumerate() {
        graph.begin_group(&triptych.group(panel));
        let columns = Triptych::columns(panel, visibility.size.x);
        match &mut others {
            Some(_) if panel == 0 => draw(graph, assets, budget, pipeline, shot, visibility),
            Some(others) => draw(graph, assets, budget, pipeline, shot, &mut others[panel - 1]),
            None if columns.is_empty() => {}
            None => {
                let shot = shot.cropped(graph, columns);
                draw(graph, assets, budget, pipeline, &shot, visibility);
            }
        }
    }
    others
}

/// The 8-bit picture of the samples so far.
pub fn output(graph: &mut Graph, radiance: &Image, settings: &Settings) -> Image {
    let (curve, exposure) = match settings.shows_difference() {
        true => (Tonemap::None, 0.0),
        false => (settings.tonemap, settings.exposure),
    };
    tonemap(graph, radiance, settings.background.backdrop(), curve.curve(), exposure)
}
