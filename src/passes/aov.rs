//! AOVs (arbitrary output variables), which describe the surface instead of lighting it: depth,
//! normals and the like.

use super::ViewContext;
use crate::gpu::{Format, shaders};
use crate::graph::{Graph, Image};
use crate::shared::WriteAov;

/// Writes the AOV `which`, one of the `AOV_` constants, to the first channels of a new image.
pub fn aov(
    graph: &mut Graph,
    context: &ViewContext,
    visibility: &Image,
    name: &str,
    which: u32,
) -> Image {
    let mut values = graph.image(name, visibility.size, Format::Rgba32Float);
    let mut pass = graph.compute(&format!("write {name}"));
    let push = WriteAov {
        scene: pass.read(&context.tables),
        view: pass.read(&context.view_buffer),
        anisotropy: context.scene.materials.anisotropy,
        scene_radius: context.scene.radius,
        visibility: pass.read(visibility),
        values: pass.write(&mut values),
    };
    pass.dispatch_pixels(shaders::AOV.with([which]), visibility.size, push);
    values
}
