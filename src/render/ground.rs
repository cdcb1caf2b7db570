//! The shadow catcher. Its shadow is baked on the CPU for both backends, once for each scene and light.

use anyhow::Result;
use glam::Vec3;
use triptych_cpu::CpuScene;
use triptych_cpu::ground::{GroundLighting, bake};
use triptych_scene::sampling::GroundLight;
use triptych_scene::shared::Sun;
use triptych_scene::{FlatScene, GroundShadow, Revisions, SkyPlacement};

use super::{RenderPlan, Sky};

/// All that the ground's shadow depends on.
#[derive(Clone, PartialEq)]
pub struct GroundKey {
    revisions: Revisions,
    sky: Sky,
    placement: SkyPlacement,
    sun: (Vec3, f32),
    height: f64,
}

impl GroundKey {
    /// The key of a plan's ground, if it has one.
    pub fn of(scene: &FlatScene, plan: &RenderPlan) -> Option<Self> {
        plan.ground_height.map(|height| Self {
            revisions: scene.revisions(),
            sky: plan.sky.clone(),
            placement: plan.sky_placement,
            sun: (plan.sun.direction, plan.sun.irradiance),
            height,
        })
    }

    pub fn bake(
        &self,
        cpu_scene: &mut CpuScene,
        scene: &FlatScene,
        sky: &GroundLight,
    ) -> Result<GroundShadow> {
        let Self { placement, sun: (direction, irradiance), height, .. } = *self;
        cpu_scene.sync_rays(scene)?;
        let lighting =
            GroundLighting { sky, placement, sun: Sun { direction, irradiance }, height };
        Ok(bake(&cpu_scene.context(scene), cpu_scene.rays(), &lighting))
    }
}
