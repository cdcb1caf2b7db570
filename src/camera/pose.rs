//! A fully resolved camera.

use glam::{DQuat, DVec2, DVec3};
use triptych_scene::Lens;

/// The position, orientation and lens of a camera.
#[derive(Clone, Copy, Debug)]
pub struct Pose {
    pub eye: DVec3,
    /// The view direction. It and `up` are orthonormal.
    pub forward: DVec3,
    pub up: DVec3,
    pub lens: Lens,
    pub film: Film,
}

/// The film gate: what a calibrated camera adds to a lens. The default has square pixels, and is centred.
#[derive(Clone, Copy, Debug, Default)]
pub struct Film {
    /// The frustum's width over its height, if that is not the picture's.
    pub aspect: Option<f64>,
    /// The principal point's offset right of and below the picture's centre, in sizes of the picture.
    pub shift: DVec2,
}

impl Pose {
    pub fn new(eye: DVec3, forward: DVec3, up: DVec3, lens: Lens) -> Self {
        Self { eye, forward, up, lens, film: Film::default() }
    }

    /// The width and height of a pixel of a picture of `size`, in world units: at unit depth, or at any
    /// depth when orthographic.
    pub fn pixel_size(&self, size: DVec2) -> DVec2 {
        let half_height = match self.lens {
            Lens::Perspective { fov } => (fov / 2.0).tan(),
            Lens::Orthographic { half_height } => half_height,
        };
        let height = 2.0 * half_height / size.y;
        DVec2::new(
            self.film.aspect.map_or(height, |aspect| 2.0 * half_height * aspect / size.x),
            height,
        )
    }

    /// Where the view axis meets a picture of `size`, in pixels from its top left corner.
    pub fn principal_point(&self, size: DVec2) -> DVec2 {
        size / 2.0 + self.film.shift * size
    }

    /// Rotates the camera to the left about its own up axis.
    pub fn yawed(self, degrees: f64) -> Self {
        Self {
            forward: DQuat::from_axis_angle(self.up, degrees.to_radians()) * self.forward,
            ..self
        }
    }
}
