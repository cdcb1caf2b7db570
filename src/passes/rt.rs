//! The `rt` pipeline: ray generation, miss, closest-hit and any-hit shaders.

use std::sync::Arc;

use super::accel::SceneAccel;
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::{Program, Shader, Shaders};
use crate::graph::Graph;

/// The effect that fills the visibility buffer with a ray-tracing pipeline.
pub struct RayPipeline {
    raygen: Arc<Shader>,
    miss: Arc<Shader>,
    closest_hit: Arc<Shader>,
    any_hit: Arc<Shader>,
}

impl RayPipeline {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            raygen: shaders.rt_camera.clone(),
            miss: shaders.rt_empty.clone(),
            closest_hit: shaders.rt_ids.clone(),
            any_hit: shaders.rt_mask.clone(),
        }
    }

    pub fn visibility<'a>(
        &self,
        graph: &mut Graph<'a>,
        context: &ViewContext,
        rays: &'a SceneAccel,
        target: &mut VisibilityBuffer,
    ) {
        let rays = rays.import(graph);
        let mut pass = graph.ray_tracing("trace camera rays");
        let push = rays.declare(&mut pass, context, target);
        pass.trace_rays(
            Program::of([&self.raygen, &self.miss, &self.closest_hit, &self.any_hit]),
            context.scissor_size(),
            push,
        );
    }
}
