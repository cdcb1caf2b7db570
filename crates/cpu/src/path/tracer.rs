//! What all paths of one sample share: `Tracing` of `shaders/path/shared.glsl`.

use triptych_base::memory::OutOfMemory;
use triptych_scene::FlatScene;
use triptych_scene::sampling::{Emitters, LightBvh};
use triptych_scene::shared::{AO_RADIUS, Instance, Light, MATERIAL_UNLIT};

use super::film::Film;
use crate::bvh::{Tlas, Traverser};
use crate::shade::{Environment, SceneContext, SkySampler, ViewContext};

/// The form of a scene that rays need.
#[derive(Default)]
pub struct RayScene {
    tlas: Tlas,
    pub(super) emitters: Emitters,
    pub(super) punctual_bvh: LightBvh,
    /// The lights that `punctual_bvh` was built for.
    punctual: Vec<Light>,
}

impl RayScene {
    pub(crate) fn sync(
        &mut self,
        scene: &FlatScene,
        instances: &[Instance],
        lights: &[Light],
    ) -> Result<(), OutOfMemory> {
        self.tlas.sync(scene, instances)?;
        if bytemuck::cast_slice::<_, u8>(&self.punctual) != bytemuck::cast_slice::<_, u8>(lights) {
            (self.punctual_bvh, self.punctual) = (LightBvh::of_punctual(lights), lights.into());
        }
        self.emitters.sync(scene).map(drop)
    }

    /// Makes one thread's state for tracing rays.
    pub fn traverser<'a>(&'a self, context: &SceneContext<'a>) -> Traverser<'a> {
        Traverser::new(&self.tlas, &context.instances.table, context.level)
    }
}

/// The path tracer's settings, on either backend.
#[derive(Clone, Copy, Debug)]
pub struct PathSettings {
    /// Whether diffuse bounces end at the next surface, and shadow rays pass through all glass.
    pub is_hybrid: bool,
    pub seed: u32,
    /// The most bounces of a path.
    pub bounces: u32,
    /// The firefly clamp: the most radiance that one indirect contribution may add.
    pub max_radiance: f32,
}

pub struct Tracer<'a> {
    pub context: &'a ViewContext<'a>,
    pub rays: &'a RayScene,
    pub environment: &'a Environment<'a>,
    pub settings: PathSettings,
    /// The distribution for NEE of the environment map, unless that is uniform.
    pub sky_sampler: Option<&'a SkySampler>,
    pub sample_index: u32,
    pub has_guides: bool,
    /// Whether any surface emits. Unlit materials count, though NEE does not sample them.
    pub has_emission: bool,
    /// The distance within which a surface occludes, in hybrid lighting.
    pub ao_radius: f32,
}

impl<'a> Tracer<'a> {
    pub fn new(
        context: &'a ViewContext<'a>,
        rays: &'a RayScene,
        environment: &'a Environment<'a>,
        &settings: &PathSettings,
        film: &Film,
    ) -> Self {
        let scene = context.scene;
        Self {
            context,
            rays,
            environment,
            settings,
            sky_sampler: environment.sky.images.sampler(),
            sample_index: film.sample_index,
            has_guides: film.guides.is_some(),
            has_emission: !rays.emitters.table.is_empty()
                || scene.material_flags() & MATERIAL_UNLIT != 0,
            ao_radius: AO_RADIUS * (scene.loose_bounds().radius() / scene.space().radius) as f32,
        }
    }
}
