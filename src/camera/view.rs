//! Builds the shaders' `View` from a camera pose, with a reversed-Z projection.

use glam::{DMat4, DVec2, DVec3, UVec2};
use triptych_scene::{Lens, SceneSpace};

use super::pose::Pose;
use crate::shared::View;

/// The distance of the near plane in scene space, where the scene's radius is 1.
const NEAR: f64 = 1e-5;
/// How far from the scene's centre a surface can be, in scene radii, with room for rounding.
const MAX_SURFACE_RADIUS: f64 = 1.01;

/// Builds the view whose samples lie `jitter` pixels right of and below the pixels' centres.
pub fn view_from_pose(pose: &Pose, space: &SceneSpace, size: UVec2, jitter: DVec2) -> View {
    let eye = space.point(pose.eye);
    let (forward, right, down) = (pose.forward, pose.forward.cross(pose.up), -pose.up);
    let centre_depth = -eye.dot(forward);
    let far = (centre_depth + MAX_SURFACE_RADIUS).max(2.0 * NEAR);

    // `z` and `w` are the rows of the projection matrix that give clip z and w.
    let (unit, near, z, w) = match pose.lens {
        Lens::Perspective { .. } => (1.0, NEAR, DVec3::ZERO.extend(NEAR), forward.extend(0.0)),
        Lens::Orthographic { .. } => {
            let near = (centre_depth - MAX_SURFACE_RADIUS).max(NEAR);
            (space.radius, near, (-forward).extend(far) / (far - near), DVec3::ZERO.extend(1.0))
        }
    };
    let half_size = size.as_dvec2() / 2.0;
    let pixel = pose.pixel_size(size.as_dvec2()) / unit;
    let jitter = jitter - pose.film.shift * size.as_dvec2();
    let x = ((right / pixel.x).extend(0.0) - w * jitter.x) / half_size.x;
    let y = ((down / pixel.y).extend(0.0) - w * jitter.y) / half_size.y;
    View {
        clip_from_eye: DMat4::from_cols(x, y, z, w).transpose().as_mat4(),
        eye: eye.as_vec3(),
        near: near as f32,
        far: (far * (1.0 + 1e-5)) as f32,
        forward: forward.as_vec3(),
        orthographic: matches!(pose.lens, Lens::Orthographic { .. }).into(),
        pixel_right: (right * pixel.x).as_vec3(),
        pixel_down: (down * pixel.y).as_vec3(),
        axis_pixel: (half_size - jitter).as_vec2(),
        size,
        scissor_min: UVec2::ZERO,
        scissor_end: size,
        ..Default::default()
    }
}
