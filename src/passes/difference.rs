//! Draws a picture of where three pipelines' visibility buffers differ.

use super::ViewContext;
use crate::gpu::shaders;
use crate::graph::{Graph, Image};
use crate::shared::ShowDifference;

/// Writes the differences to `target` in opaque colours, which need no tone curve.
pub fn difference(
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
    pass.dispatch_pixels(&shaders::DIFFERENCE, target.size, push);
}
