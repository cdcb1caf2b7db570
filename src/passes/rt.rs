//! The `rt` pipeline: ray generation, miss, closest-hit and any-hit shaders.

use super::accel::RayScene;
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::Program;
use crate::gpu::shaders::{RT_CAMERA, RT_EMPTY, RT_IDS, RT_MASK};
use crate::graph::Graph;

pub fn visibility<'a>(
    graph: &mut Graph<'a>,
    context: &ViewContext,
    rays: &'a RayScene,
    target: &mut VisibilityBuffer,
) {
    let rays = rays.import(graph);
    let mut pass = graph.ray_tracing("trace camera rays");
    let push = rays.declare(&mut pass, context, target);
    pass.trace_rays(
        Program::of([&RT_CAMERA, &RT_EMPTY, &RT_IDS, &RT_MASK]),
        context.scissor_size(),
        push,
    );
}
