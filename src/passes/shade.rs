//! Direct lighting: shades the visibility buffer with IBL and punctual lights, whichever pipeline
//! drew it.

use std::sync::Arc;

use triptych_scene::{Backdrop, SkyPlacement};

use super::upload::{GpuEnvironment, GpuGround};
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::{Shader, Shaders};
use crate::graph::{Graph, Image};
use crate::shared::{Environment, Shade, Sun};

/// What surrounds the scene: the environment map, the background, the sun and the ground.
pub struct Lighting<'a> {
    pub sky: &'a GpuEnvironment,
    pub placement: SkyPlacement,
    pub backdrop: Backdrop,
    pub sun: Sun,
    pub ground: Option<&'a GpuGround>,
}

impl Lighting<'_> {
    pub(super) fn environment(&self) -> Environment {
        let (ground, ground_shadow) =
            self.ground.map(|ground| (ground.plane, ground.shadow.index())).unwrap_or_default();
        Environment {
            background: self.backdrop.rgba().truncate(),
            shows_sky: (self.backdrop == Backdrop::Sky).into(),
            is_transparent: (self.backdrop == Backdrop::Transparent).into(),
            sun: self.sun,
            ground,
            ground_shadow,
            padding: [0; 2],
        }
    }
}

/// The effect that shades a visibility buffer without rays.
pub struct DirectLighting {
    shader: Arc<Shader>,
}

impl DirectLighting {
    pub fn new(shaders: &Shaders) -> Self {
        Self { shader: shaders.shade.clone() }
    }

    /// Shades one sample into `accumulation`, which holds the mean of the `sample_index` before it.
    pub fn shade(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        vis_buffer: &VisibilityBuffer,
        lighting: &Lighting,
        accumulation: &mut Image,
        sample_index: u32,
    ) {
        let sky = graph.import_static("environment map", lighting.sky.indices(lighting.placement));
        let environment = graph.upload("environment", &lighting.environment());
        let lights = graph.import_static("lights", context.scene.lights.index());
        let mut pass = graph.compute("shade");
        let push = Shade {
            environment: pass.read(&environment),
            scene: pass.read(&context.tables),
            sky: pass.read(&sky),
            view: pass.read(&context.view_buffer),
            lights: pass.read(&lights),
            light_count: context.scene.light_count,
            anisotropy: context.anisotropy,
            scene_radius: context.scene.radius,
            visibility: pass.read(&vis_buffer.image),
            fragments: vis_buffer.read_fragments(&mut pass),
            accumulation: pass.read_write(accumulation),
            sample_index,
        };
        let constants =
            [context.scene.materials.has_layers, vis_buffer.fragments.is_some()].map(u32::from);
        pass.dispatch_pixels(self.shader.specialized(constants), context.scissor_size(), push);
    }
}
