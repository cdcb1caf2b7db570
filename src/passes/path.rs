//! The path tracer's pass. Paths start at the visibility buffer, whichever pipeline drew it.

use triptych_scene::Backdrop;

use super::accel::RayScene;
use super::denoise::Guides;
use super::shade::Lighting;
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::Program;
use crate::gpu::shaders::{PATH_ALPHA, PATH_HIT, PATH_QUERIES, PATH_RAYS, PATH_SHADOW, PATH_SKY};
use crate::graph::{Graph, Image};
use crate::shared::{MATERIAL_UNLIT, TracePaths, Tracing};

/// The pixels that one thread takes on a software device; see `shaders/path/integrator.glsl`.
const SOFTWARE_ROWS: u32 = 32;

/// How rays are traced: with a ray-tracing pipeline, or with ray queries.
#[derive(Clone, Copy, PartialEq)]
pub enum Tracer {
    Pipeline,
    Queries,
}

/// The path tracer's settings.
pub struct Paths<'a> {
    pub rays: &'a RayScene,
    pub tracer: Tracer,
    /// Whether diffuse interreflection is left out.
    pub is_hybrid: bool,
    pub seed: u32,
    pub bounces: Option<u32>,
    /// The firefly clamp: the most radiance that one indirect contribution may add.
    pub clamp: Option<f32>,
}

/// The images that accumulate the samples.
pub struct Film<'f> {
    /// The mean of the `sample_index` samples so far.
    pub accumulation: &'f mut Image,
    pub guides: Option<&'f mut Guides>,
    pub sample_index: u32,
}

/// Adds one path to each pixel of the view's scissor.
pub fn trace<'a>(
    graph: &mut Graph<'a>,
    context: &ViewContext,
    vis_buffer: &VisibilityBuffer,
    lighting: &Lighting,
    paths: &Paths<'a>,
    Film { accumulation, guides, sample_index }: Film,
) {
    let (scene, emitters) = (context.scene, paths.rays.emitters.indices());
    let tracing = Tracing {
        background: lighting.backdrop.rgba().truncate(),
        shows_sky: matches!(lighting.backdrop, Backdrop::Sky).into(),
        sky: lighting.sky.indices(lighting.z_up),
        sky_distribution: lighting.sky.distribution.indices(),
        sample_index,
        seed: paths.seed,
        bounces: paths.bounces.unwrap_or(u32::MAX),
        max_radiance: paths.clamp.unwrap_or(1e18),
        anisotropy: scene.materials.anisotropy,
        scene_radius: scene.radius,
        has_emission: emitters.instance_count | scene.materials.flags & MATERIAL_UNLIT,
    };
    let (sky, tracing) = (graph.import_static("sky", ()), graph.upload("tracing", &tracing));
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
    let constants = vec![scene.materials.has_layers.into(), paths.is_hybrid.into(), rows];
    let threads = context.scissor_size().with_y(context.scissor_size().y.div_ceil(rows));
    match paths.tracer {
        Tracer::Pipeline => {
            let shaders = vec![&PATH_RAYS, &PATH_SKY, &PATH_SHADOW, &PATH_HIT, &PATH_ALPHA];
            pass.trace_rays(Program { shaders, constants }, threads, push);
        }
        Tracer::Queries => pass.dispatch_pixels(PATH_QUERIES.with(constants), threads, push),
    }
}
