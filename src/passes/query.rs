//! The `query` pipeline: ray queries in a compute shader.

use super::accel::RayScene;
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::shaders;
use crate::graph::Graph;

pub fn visibility<'a>(
    graph: &mut Graph<'a>,
    context: &ViewContext,
    rays: &'a RayScene,
    target: &mut VisibilityBuffer,
) {
    let rays = rays.import(graph);
    let mut pass = graph.compute("query camera rays");
    let push = rays.declare(&mut pass, context, target);
    pass.dispatch_pixels(&shaders::QUERY, context.scissor_size(), push);
}
