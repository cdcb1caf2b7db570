//! The path tracer's pass. Paths start at the visibility buffer, whichever pipeline drew it.

use std::sync::Arc;

use bytemuck::Pod;
use triptych_cpu::path::PathSettings;

use super::accel::SceneAccel;
use super::denoise::Guides;
use super::shade::Lighting;
use super::upload::LightSampler;
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::{Program, Shader, Shaders};
use crate::graph::{Graph, Image, Pass};
use crate::shared::{self, AO_RADIUS, MATERIAL_UNLIT, TracePaths, Tracing};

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
    pub lights: &'a LightSampler,
}

/// All that the paths of one frame read.
#[derive(Clone, Copy)]
pub struct PathInputs<'a, 'b> {
    pub context: &'b ViewContext<'b>,
    pub vis_buffer: &'b VisibilityBuffer,
    pub lighting: &'b Lighting<'b>,
    pub paths: &'b Paths<'a>,
}

/// A loop over a path's vertices, as a shader for each way to trace rays.
pub(super) struct Integrator<'s> {
    pub raygen: &'s Arc<Shader>,
    pub queries: &'s Arc<Shader>,
    /// The pixels of a column that one thread takes.
    pub rows: u32,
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
    pub fn trace<'a>(&self, graph: &mut Graph<'a>, inputs: PathInputs<'a, '_>, film: Film) {
        let rows = if graph.device.limits().is_software { SOFTWARE_ROWS } else { 1 };
        let integrator = Integrator { raygen: &self.raygen, queries: &self.queries, rows };
        self.launch(graph, "paths", inputs, integrator, film.sample_index, |pass| shared::Film {
            accumulation: pass.read_write(film.accumulation),
            guides: film.guides.map(|guides| guides.read_write(pass)).unwrap_or_default(),
        });
    }

    /// Runs an integrator with the path tracer's hit and miss shaders. `outputs` declares what it writes.
    pub(super) fn launch<'a, T: Pod>(
        &self,
        graph: &mut Graph<'a>,
        name: &str,
        PathInputs { context, vis_buffer, lighting, paths }: PathInputs<'a, '_>,
        Integrator { raygen, queries, rows }: Integrator,
        sample_index: u32,
        outputs: impl FnOnce(&mut Pass) -> T,
    ) {
        let (scene, (light_bvh, emitters)) = (context.scene, paths.lights.indices());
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
            has_emission: emitters.bvh.light_count | scene.materials.flags & MATERIAL_UNLIT,
        };
        let (sky, tracing) =
            (graph.import_static("environment map", ()), graph.upload("tracing", &tracing));
        let lights = graph.import_static("lights", (scene.lights.index(), light_bvh, emitters));
        let rays = paths.rays.import(graph);

        let mut pass = match paths.tracer {
            Tracer::Pipeline => graph.ray_tracing(&format!("trace {name}")),
            Tracer::Queries => graph.compute(&format!("query {name}")),
        };
        let ((), (lights, light_bvh, emitters)) = (pass.read(&sky), pass.read(&lights));
        let outputs = outputs(&mut pass);
        let push = TracePaths {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            tracing: pass.read(&tracing),
            rays: rays.read(&mut pass),
            lights,
            light_bvh,
            emitters,
            visibility: pass.read(&vis_buffer.image),
            fragments: vis_buffer.read_fragments(&mut pass),
            outputs: pass.upload("path outputs", &outputs),
        };
        let constants =
            vec![scene.materials.has_layers.into(), paths.settings.is_hybrid.into(), rows];
        let threads = context.scissor_size().with_y(context.scissor_size().y.div_ceil(rows));
        match paths.tracer {
            Tracer::Pipeline => {
                let shaders =
                    [raygen, &self.miss, &self.shadow_miss, &self.closest_hit, &self.any_hit];
                pass.trace_rays(Program { constants, ..Program::of(shaders) }, threads, push);
            }
            Tracer::Queries => pass.dispatch_pixels(queries.specialized(constants), threads, push),
        }
    }
}
