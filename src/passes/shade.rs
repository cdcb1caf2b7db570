//! Direct lighting: from the visibility image to radiance, whichever pipeline drew it.

use super::upload::GpuSky;
use super::{Shot, Visibility};
use crate::gpu::shaders;
use crate::graph::{Graph, Image};
use crate::scene::Backdrop;
use crate::shared::Shade;

pub struct Lighting<'a> {
    pub sky: &'a GpuSky,
    /// Whether the top of the sky is +Z, not +Y.
    pub z_up: bool,
    pub backdrop: Backdrop,
}

/// Adds one sample to `mean`, which holds the mean of `earlier_samples` before it.
pub fn shade(
    graph: &mut Graph,
    shot: &Shot,
    seen: &Visibility,
    lighting: &Lighting,
    mean: &mut Image,
    earlier_samples: u32,
) {
    let sky = graph.import_static("sky", lighting.sky.indices(lighting.z_up));
    let lights = graph.import_static("lights", shot.scene.lights.index());
    let mut pass = graph.compute("shade");
    let push = Shade {
        background: lighting.backdrop.rgba().truncate(),
        shows_sky: matches!(lighting.backdrop, Backdrop::Sky).into(),
        scene: pass.read(&shot.tables),
        sky: pass.read(&sky),
        view: pass.read(&shot.view_buffer),
        lights: pass.read(&lights),
        light_count: shot.scene.light_count,
        anisotropy: shot.scene.materials.anisotropy,
        scene_radius: shot.scene.radius,
        visibility: pass.read(&seen.image),
        fragments: seen.read_fragments(&mut pass),
        mean: pass.read_write(mean),
        earlier_samples,
    };
    let constants = [shot.scene.materials.has_layers, seen.fragments.is_some()].map(u32::from);
    pass.dispatch_pixels(shaders::SHADE.with(constants), shot.scissor_size(), push);
}
