//! The `query` pipeline: ray queries in a compute shader.

use std::sync::Arc;

use super::accel::SceneAccel;
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::{Shader, Shaders};
use crate::graph::Graph;

/// The effect that fills the visibility buffer with ray queries.
pub struct RayQueries {
    shader: Arc<Shader>,
}

impl RayQueries {
    pub fn new(shaders: &Shaders) -> Self {
        Self { shader: shaders.query.clone() }
    }

    pub fn visibility<'a>(
        &self,
        graph: &mut Graph<'a>,
        context: &ViewContext,
        rays: &'a SceneAccel,
        target: &mut VisibilityBuffer,
    ) {
        let rays = rays.import(graph);
        let mut pass = graph.compute("query camera rays");
        let push = rays.declare(&mut pass, context, target);
        pass.dispatch_pixels(&self.shader, context.scissor_size(), push);
    }
}
