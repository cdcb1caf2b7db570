//! Picking: finds the surface under one pixel.

use anyhow::Result;
use glam::{DVec3, UVec2};
use triptych_picture::Aov;
use triptych_scene::Lens;

use crate::camera::Pose;
use crate::render::Session;
use crate::scene::Scene;

/// The AOVs of a session that picks.
pub const AOVS: [Aov; 3] = [Aov::Instance, Aov::Triangle, Aov::Depth];

/// The surface point under a picked pixel.
#[derive(Clone, Debug)]
pub struct Hit {
    /// The instance's index. It and `triangle` are numbered as in the instance and triangle AOVs.
    pub instance: u32,
    pub triangle: u32,
    /// The name of the instance's node. `material` is the name of its material.
    pub node: String,
    pub material: String,
    pub position: DVec3,
}

/// Finds the surface under `pixel`, or `None` over the background. `pixel` is in an image of
/// `size`, which has the session's view but may differ in resolution.
pub fn pick(
    session: &mut Session,
    scene: &Scene,
    size: UVec2,
    pixel: UVec2,
) -> Result<Option<Hit>> {
    // The offset of the pixel's centre from the picture's, in heights of the picture.
    let offset = (pixel.as_dvec2() + 0.5 - size.as_dvec2() / 2.0) / f64::from(size.y);
    let pictures = session.render_pixel(size, pixel)?;
    let id = |aov: usize| u32::try_from(pictures.get(aov)?.ids()?[0]).ok();
    let hit = || {
        let (instance, triangle, depth) = (id(0)?, id(1)?, f64::from(pictures[2].floats()?[0]));
        let found = scene.instances().nth(instance as usize)?;
        let Pose { eye, forward, up, lens, .. } = session.plan().pose;
        let half_height = match lens {
            Lens::Perspective { fov } => depth * (fov / 2.0).tan(),
            Lens::Orthographic { half_height } => half_height,
        };
        let lateral = 2.0 * half_height * (forward.cross(up) * offset.x - up * offset.y);
        let material = super::selection::material_name(scene, found.material);
        Some(Hit {
            instance,
            triangle,
            node: found.node.into(),
            material,
            position: eye + forward * depth + lateral,
        })
    };
    Ok(hit())
}
