//! Tone mapping: from radiance to an 8-bit sRGB picture.

use std::sync::Arc;

use triptych_scene::Backdrop;

use crate::gpu::{Shader, Shaders};
use crate::graph::{Graph, Image};
use crate::shared::Tonemap;

/// The effect that tone-maps radiance.
pub struct Tonemapper {
    shader: Arc<Shader>,
}

impl Tonemapper {
    pub fn new(shaders: &Shaders) -> Self {
        Self { shader: shaders.tonemap.clone() }
    }

    /// Tone-maps `radiance` into `output`. `curve` is one of the `CURVE_` constants, and `exposure`
    /// is in stops. If users' passes have made the radiance, it comes with what they started from.
    pub fn tonemap(
        &self,
        graph: &mut Graph,
        (radiance, before_passes): (&Image, Option<&Image>),
        backdrop: Backdrop,
        curve: u32,
        exposure: f32,
        output: &mut Image,
    ) {
        let mut pass = graph.compute("tonemap");
        let push = Tonemap {
            background: backdrop.rgba(),
            size: radiance.size,
            shows_sky: matches!(backdrop, Backdrop::Sky).into(),
            gain: exposure.exp2(),
            from: pass.read(radiance),
            before_passes: pass.read_optional(before_passes),
            to: pass.write(output),
            ..Default::default()
        };
        pass.dispatch_pixels(self.shader.specialized([curve]), radiance.size, push);
    }
}
