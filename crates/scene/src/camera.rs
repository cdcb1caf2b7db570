//! The cameras that a model file defines.

use glam::{DAffine3, DVec3, UVec2, Vec3A};

use crate::shared::View;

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

impl FileCamera {
    /// The camera under a parent's transform. It frames a uniformly scaled model as it did before.
    pub fn transformed(&self, transform: &DAffine3) -> Self {
        if *transform == DAffine3::IDENTITY {
            return self.clone();
        }
        let forward = (transform.matrix3 * self.forward).normalize();
        let up = (transform.matrix3 * self.up).reject_from_normalized(forward);
        let lens = match self.lens {
            Lens::Orthographic { half_height } => {
                Lens::Orthographic { half_height: half_height * up.length() }
            }
            perspective => perspective,
        };
        Self {
            eye: transform.transform_point3(self.eye),
            forward,
            up: up.normalize(),
            lens,
            ..self.clone()
        }
    }
}

impl Lens {
    /// The lens that sees a view `factor` times less high.
    pub fn narrowed(self, factor: f64) -> Self {
        match self {
            Self::Perspective { fov } => {
                Self::Perspective { fov: 2.0 * ((fov / 2.0).tan() / factor).atan() }
            }
            Self::Orthographic { half_height } => {
                Self::Orthographic { half_height: half_height / factor }
            }
        }
    }
}

impl View {
    /// The origin and the direction of a pixel's ray in scene space. The direction has unit depth.
    #[inline]
    pub fn camera_ray(&self, pixel: UVec2) -> (Vec3A, Vec3A) {
        let steps = pixel.as_vec2() + 0.5 - self.axis_pixel;
        let offset =
            Vec3A::from(self.pixel_right) * steps.x + Vec3A::from(self.pixel_down) * steps.y;
        let (eye, forward) = (Vec3A::from(self.eye), Vec3A::from(self.forward));
        if self.orthographic != 0 { (eye + offset, forward) } else { (eye, forward + offset) }
    }
}

/// The up axis of a model that is kept in its file's coordinates.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Up {
    #[default]
    Y,
    /// Y points down in COLMAP's cameras, and so in most files of splats.
    NegativeY,
    /// Z is the height in georeferenced point clouds.
    Z,
}
