//! The cameras that a model file defines.

use glam::DVec3;

/// A camera placed in the scene. `forward` and `up` are of unit length and perpendicular.
#[derive(Clone, Debug)]
pub struct FileCamera {
    pub name: String,
    pub eye: DVec3,
    pub forward: DVec3,
    pub up: DVec3,
    pub lens: Lens,
    /// The rig node that animates the camera, if any.
    pub node: Option<usize>,
}

/// A camera's projection and vertical extent. The image's aspect ratio gives the horizontal extent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lens {
    /// The vertical field of view, in radians, between 0 and π.
    Perspective { fov: f64 },
    /// Half the view's height, in the model's units.
    Orthographic { half_height: f64 },
}
