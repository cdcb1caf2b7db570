//! The cameras that a file brings.

use glam::DVec3;

/// A camera placed in the scene. `forward` and `up` are of unit length and perpendicular.
#[derive(Clone, Debug)]
pub struct FileCamera {
    pub name: String,
    pub eye: DVec3,
    pub forward: DVec3,
    pub up: DVec3,
    pub lens: Lens,
    /// The node of the rig that moves it.
    pub node: Option<usize>,
}

/// How much a camera sees from top to bottom. The picture's shape decides the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lens {
    /// The vertical field of view, in radians, between 0 and π.
    Perspective { fov: f64 },
    /// Half the view's height, in the model's units.
    Orthographic { half_height: f64 },
}
