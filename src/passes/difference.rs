//! Draws a picture of where three pipelines' visibility buffers differ.

use std::sync::Arc;

use super::ViewContext;
use crate::gpu::{Shader, Shaders};
use crate::graph::{Graph, Image};
use crate::shared::ShowDifference;

/// The effect that marks where three visibility buffers differ.
pub struct Differ {
    shader: Arc<Shader>,
}

impl Differ {
    pub fn new(shaders: &Shaders) -> Self {
        Self { shader: shaders.difference.clone() }
    }

    /// Draws where three visibility buffers differ, in opaque colours that need no tone mapping.
    pub fn draw(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        visibility: [&Image; 3],
        target: &mut Image,
    ) {
        let mut pass = graph.compute("show difference");
        let push = ShowDifference {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            visibility: visibility.map(|image| pass.read(image)),
            to: pass.write(target),
        };
        pass.dispatch_pixels(&self.shader, target.size, push);
    }
}
