//! The path tracer's pass. Paths start at the visibility buffer, whichever pipeline drew it.

use std::sync::Arc;

use triptych_cpu::path::PathSettings;

use super::accel::SceneAccel;
use super::denoise::Guides;
use super::shade::Lighting;
use super::upload::Emitters;
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::{Program, Shader, Shaders};
use crate::graph::{Graph, Image};
use crate::shared::{AO_RADIUS, MATERIAL_UNLIT, TracePaths, Tracing};

/// The pixels that one thread takes on a software device; see `shaders/path/integrator.glsl`.
const SOFTWARE_ROWS: u32 = 32;

/// How rays are traced: with a ray-tracing pipeline, or with ray queries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tracer {
    Pipeline,
    Queries,
}

/// The path tracer's settings, and what it traces through.
pub struct Paths<'a> {
    pub settings: PathSettings,
    pub tracer: Tracer,
    pub rays: &'a SceneAccel,
    pub emitters: &'a Emitters,
}

/// The images that accumulate the samples.
pub struct Film<'f> {
    /// The mean of the `sample_index` samples so far.
    pub accumulation: &'f mut Image,
    pub guides: Option<&'f mut Guides>,
    pub sample_index: u32,
}

/// The effect that traces paths, with a ray-tracing pipeline or with ray queries.
pub struct PathTracer {
    raygen: Arc<Shader>,
    miss: Arc<Shader>,
    shadow_miss: Arc<Shader>,
    closest_hit: Arc<Shader>,
    any_hit: Arc<Shader>,
    queries: Arc<Shader>,
}

impl PathTracer {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            raygen: shaders.path_rays.clone(),
            miss: shaders.path_sky.clone(),
            shadow_miss: shaders.path_shadow.clone(),
            closest_hit: shaders.path_hit.clone(),
            any_hit: shaders.path_alpha.clone(),
            queries: shaders.path_queries.clone(),
        }
    }

    /// Adds one path to each pixel of the view's scissor.
    pub fn trace<'a>(
        &self,
        graph: &mut Graph<'a>,
        context: &ViewContext,
        vis_buffer: &VisibilityBuffer,
        lighting: &Lighting,
        paths: &Paths<'a>,
        Film { accumulation, guides, sample_index }: Film,
    ) {
        let (scene, emitters) = (context.scene, paths.emitters.indices());
        let tracing = Tracing {
            environment: lighting.environment(),
            sky: lighting.sky.indices(lighting.placement),
            sky_distribution: lighting.sky.distribution(),
            sample_index,
            seed: paths.settings.seed,
            bounces: paths.settings.bounces,
            max_radiance: paths.settings.max_radiance,
            anisotropy: context.anisotropy,
            ao_radius: AO_RADIUS * scene.bounding_radius,
            padding: 0,
            scene_radius: scene.radius,
            has_emission: emitters.instance_count | scene.materials.flags & MATERIAL_UNLIT,
        };
        let (sky, tracing) =
            (graph.import_static("environment map", ()), graph.upload("tracing", &tracing));
        let lights = graph.import_static("lights", (scene.lights.index(), emitters));
        let rays = paths.rays.import(graph);
        let rows = if graph.device.limits().is_software { SOFTWARE_ROWS } else { 1 };

        let mut pass = match paths.tracer {
            Tracer::Pipeline => graph.ray_tracing("trace paths"),
            Tracer::Queries => graph.compute("query paths"),
        };
        let ((), (lights, emitters)) = (pass.read(&sky), pass.read(&lights));
        let push = TracePaths {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            tracing: pass.read(&tracing),
            rays: rays.read(&mut pass),
            lights,
            light_count: scene.light_count,
            emitters,
            visibility: pass.read(&vis_buffer.image),
            fragments: vis_buffer.read_fragments(&mut pass),
            accumulation: pass.read_write(accumulation),
            guides: guides.map(|guides| guides.read_write(&mut pass)).unwrap_or_default(),
        };
        let constants =
            vec![scene.materials.has_layers.into(), paths.settings.is_hybrid.into(), rows];
        let threads = context.scissor_size().with_y(context.scissor_size().y.div_ceil(rows));
        match paths.tracer {
            Tracer::Pipeline => {
                let shaders =
                    [&self.raygen, &self.miss, &self.shadow_miss, &self.closest_hit, &self.any_hit];
                pass.trace_rays(Program { constants, ..Program::of(shaders) }, threads, push);
            }
            Tracer::Queries => {
                pass.dispatch_pixels(self.queries.specialized(constants), threads, push)
            }
        }
    }
}
