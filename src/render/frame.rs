//! One frame, as a list of passes.

use glam::Vec3;

use super::assets::Assets;
use super::{Background, Pipeline, Settings};
use crate::gpu::Format;
use crate::graph::{Graph, Image};
use crate::passes::shade::{Backdrop, Lighting, shade};
use crate::passes::tonemap::tonemap;
use crate::passes::{Budget, Shot, compute, mesh, query, rt, vertex};
use crate::picture::srgb_to_linear;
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

pub fn frame<'a>(
    graph: &mut Graph<'a>,
    assets: &Assets<'a>,
    budget: &mut Budget,
    settings: &Settings,
    sample: Sample,
) -> Frame<'a> {
    let shot = Shot::new(graph, assets.scene, sample.view, settings.cull);

    graph.begin_group(VISIBILITY);
    let mut visibility = graph.image("visibility", sample.view.size, Format::Rg32Uint);
    match (assets.pipeline, assets.rays) {
        (Pipeline::Compute, _) => compute::visibility(graph, &shot, budget, &mut visibility),
        (Pipeline::Mesh, _) => mesh::visibility(graph, &shot, &mut visibility),
        (Pipeline::Rt, Some(rays)) => rt::visibility(graph, &shot, rays, &mut visibility),
        (Pipeline::Query, Some(rays)) => query::visibility(graph, &shot, rays, &mut visibility),
        (Pipeline::Vertex, _) => vertex::visibility(graph, &shot, budget, &mut visibility),
        (Pipeline::Auto | Pipeline::Rt | Pipeline::Query, _) => {
            unreachable!("assets suit their pipeline")
        }
    }

    graph.begin_group("shading");
    let lighting = Lighting {
        sky: assets.sky,
        z_up: settings.camera.z_up,
        backdrop: backdrop(settings.background),
    };
    let mut radiance = graph.import_image(assets.radiance);
    if let Some(earlier) = sample.earlier {
        shade(graph, &shot, &visibility, &lighting, &mut radiance, earlier);
    }
    let output =
        tonemap(graph, &radiance, lighting.backdrop, settings.tonemap.curve(), settings.exposure);

    graph.begin_group("output");
    Frame { shot, visibility, radiance, output }
}

fn backdrop(background: Background) -> Backdrop {
    match background {
        Background::Color(srgb) => Backdrop::Color(Vec3::from(srgb.map(srgb_to_linear))),
        Background::Sky => Backdrop::Sky,
        Background::Transparent => Backdrop::Transparent,
    }
}
