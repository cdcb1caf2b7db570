//! AOVs (arbitrary output variables), which describe the surface instead of lighting it: depth,
//! normals and the like.

use std::sync::Arc;

use super::ViewContext;
use super::history::Previous;
use crate::gpu::{Format, Shader, Shaders};
use crate::graph::{Graph, Image};
use crate::shared::WriteAov;

/// The effect that writes an AOV, such as depth or normals, from the visibility buffer.
pub struct AovWriter {
    shader: Arc<Shader>,
}

impl AovWriter {
    pub fn new(shaders: &Shaders) -> Self {
        Self { shader: shaders.aov.clone() }
    }

    /// Writes the AOV `which`, one of the `AOV_` constants, to the first channels of a new image.
    /// Motion vectors need the `previous` frame.
    pub fn write(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        visibility: &Image,
        name: &str,
        which: u32,
        previous: Option<&Previous>,
    ) -> Image {
        let previous = previous.map(|previous| previous.upload(graph));
        let mut values = graph.image(name, visibility.size, Format::Rgba32Float);
        let mut pass = graph.compute(&format!("write {name}"));
        let push = WriteAov {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            anisotropy: context.anisotropy,
            scene_radius: context.scene.radius,
            previous: previous.map(|previous| previous.read(&mut pass)).unwrap_or_default(),
            visibility: pass.read(visibility),
            values: pass.write(&mut values),
        };
        pass.dispatch_pixels(self.shader.specialized([which]), visibility.size, push);
        values
    }
}
