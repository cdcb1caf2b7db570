//! Picking: finds the surface under one pixel, or the instance under each.

use anyhow::Result;
use glam::{DVec3, UVec2};
use triptych_picture::{Aov, Picture};
use triptych_scene::Lens;

use super::selection::material_name;
use super::viewport::{Content, Viewport};
use crate::camera::Pose;
use crate::render::{Destination, Session};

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

/// Finds the surface under a pixel of the viewport, or `None` over the background.
pub fn pick(viewport: &mut Viewport, content: Content, pixel: UVec2) -> Result<Option<Hit>> {
    let (scene, size) = (content.scene, UVec2::from(content.settings.size));
    let mut session = start(viewport, content, &[Aov::Instance, Aov::Triangle, Aov::Depth])?;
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
        let material = material_name(scene, found.material);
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

/// Renders the `instance` AOV, at the size that the picture is being drawn at.
pub fn instances(viewport: &mut Viewport, content: Content) -> Result<Picture> {
    Ok(start(viewport, content, &[Aov::Instance])?.run()?.remove(0))
}

/// Starts a session for AOVs beside the picture. At the size that is being drawn, it needs no images of its own.
fn start<'a>(
    viewport: &'a mut Viewport,
    content: Content<'a>,
    aovs: &[Aov],
) -> Result<Session<'a>> {
    let plan = viewport.renderer.plan(content.scene, content.settings)?;
    let plan = plan.for_picking(viewport.frame_size(content));
    Ok(viewport.renderer.start(content.scene, plan, Destination::Pictures(aovs.into()), None)?)
}
