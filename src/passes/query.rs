//! The `query` pipeline: ray queries in a compute shader.

use super::accel::RayScene;
use super::{Shot, Visibility};
use crate::gpu::shaders;
use crate::graph::Graph;

pub fn visibility<'a>(
    graph: &mut Graph<'a>,
    shot: &Shot,
    rays: &'a RayScene,
    target: &mut Visibility,
) {
    let rays = rays.import(graph);
    let mut pass = graph.compute("query camera rays");
    let push = rays.declare(&mut pass, shot, target);
    pass.dispatch_pixels(&shaders::QUERY, shot.scissor_size(), push);
}
