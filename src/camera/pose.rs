//! A fully resolved camera.

use glam::{DQuat, DVec3};
use triptych_scene::Lens;

/// The position, orientation and lens of a camera.
#[derive(Clone, Copy, Debug)]
pub struct Pose {
    pub eye: DVec3,
    /// The view direction. It and `up` are orthonormal.
    pub forward: DVec3,
    pub up: DVec3,
    pub lens: Lens,
}

impl Pose {
    /// Rotates the camera to the left about its own up axis.
    pub fn yawed(self, degrees: f64) -> Self {
        Self {
            forward: DQuat::from_axis_angle(self.up, degrees.to_radians()) * self.forward,
            ..self
        }
    }
}
