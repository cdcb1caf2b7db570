//! A camera with nothing left to choose.

use glam::{DQuat, DVec3};

use crate::scene::Lens;

/// The position, orientation and lens of a camera.
#[derive(Clone, Copy, Debug)]
pub struct Pose {
    pub eye: DVec3,
    /// Of unit length, and perpendicular.
    pub forward: DVec3,
    pub up: DVec3,
    pub lens: Lens,
}

impl Pose {
    /// Turned on the spot, to the left.
    pub(super) fn turned(self, degrees: f64) -> Self {
        Self {
            forward: DQuat::from_axis_angle(self.up, degrees.to_radians()) * self.forward,
            ..self
        }
    }
}
