//! The camera of a picture once framing has chosen all that was left open, with its matrices.

use anyhow::ensure;
use glam::{DMat4, DVec2, DVec4, UVec2};
use triptych_base::error::{Classify, ErrorKind, Result};
use triptych_scene::{Lens, SceneSpace};

use super::{Camera, Intrinsics, Pose, view_from_pose};
use crate::scene::Scene;

/// The camera that a picture is taken with.
///
/// Matrices are lists of columns, and follow OpenGL and glTF: in camera space +X is right, +Y is up
/// and the camera looks along -Z.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResolvedCamera {
    /// The camera's position in world space.
    pub eye: [f64; 3],
    /// The unit direction in which the camera looks.
    pub forward: [f64; 3],
    /// The unit direction that is up in the picture.
    pub up: [f64; 3],
    /// The vertical field of view in degrees, or `None` for an orthographic projection.
    pub fov: Option<f64>,
    /// The distance of the near clipping plane along `forward`.
    pub near: f64,
    /// A distance along `forward` beyond which the scene has no surface.
    pub far: f64,
    /// The camera's pose: the matrix from camera space to world space.
    pub camera_to_world: [[f64; 4]; 4],
    /// The view matrix, from world space to camera space.
    pub world_to_camera: [[f64; 4]; 4],
    /// The projection matrix, from camera space to clip space. After the division by w, the picture's
    /// top left corner is at (-1, 1), and z runs from -1 at `near` to 1 at `far`.
    pub projection: [[f64; 4]; 4],
    /// The focal lengths and the principal point, in pixels.
    pub intrinsics: Intrinsics,
}

impl ResolvedCamera {
    pub(crate) fn new(pose: &Pose, space: &SceneSpace, size: [u32; 2]) -> Self {
        let Pose { eye, forward, up, lens, film } = *pose;
        let view = view_from_pose(pose, space, UVec2::from(size), DVec2::ZERO);
        let [near, far] = [view.near, view.far].map(|depth| f64::from(depth) * space.radius);
        let depth = far - near;
        let (fov, half_height, z_axis, w_axis) = match lens {
            Lens::Perspective { fov } => (
                Some(fov.to_degrees()),
                (fov / 2.0).tan(),
                DVec4::new(0.0, 0.0, -(far + near) / depth, -1.0),
                DVec4::Z * (-2.0 * far * near / depth),
            ),
            Lens::Orthographic { half_height } => (
                None,
                half_height,
                DVec4::Z * (-2.0 / depth),
                DVec4::new(0.0, 0.0, -(far + near) / depth, 1.0),
            ),
        };
        let half_width =
            half_height * film.aspect.unwrap_or(f64::from(size[0]) / f64::from(size[1]));
        let projection = DMat4::from_translation((film.shift * DVec2::new(2.0, -2.0)).extend(0.0))
            * DMat4::from_cols(DVec4::X / half_width, DVec4::Y / half_height, z_axis, w_axis);
        let [x, y, z] = [forward.cross(up), up, -forward].map(|axis| axis.extend(0.0));
        let camera_to_world = DMat4::from_cols(x, y, z, eye.extend(1.0));
        Self {
            eye: eye.into(),
            forward: forward.into(),
            up: up.into(),
            fov,
            near,
            far,
            camera_to_world: camera_to_world.to_cols_array_2d(),
            world_to_camera: camera_to_world.inverse().to_cols_array_2d(),
            projection: projection.to_cols_array_2d(),
            intrinsics: Intrinsics::of(pose, size),
        }
    }
}

impl From<ResolvedCamera> for Camera {
    /// Makes the camera that takes the same picture, whatever the scene's bounds become.
    fn from(resolved: ResolvedCamera) -> Self {
        let camera = Self::pinhole(resolved.intrinsics, resolved.camera_to_world);
        Self { ortho: resolved.fov.is_none(), ..camera }
    }
}

impl Camera {
    /// Resolves the camera for a picture of this scene and size, without rendering it.
    ///
    /// # Errors
    ///
    /// If a field is out of range or contradicts another, or names a camera that the scene lacks.
    pub fn resolve(&self, scene: &Scene, size: [u32; 2]) -> Result<ResolvedCamera> {
        let [width, height] = size;
        let resolve = || {
            ensure!(!size.contains(&0), "a picture of {width}x{height} has no pixels");
            self.check()?;
            let pose = self.pose(scene.flat(), f64::from(width) / f64::from(height))?;
            Ok(ResolvedCamera::new(&pose, &scene.flat().space(), size))
        };
        resolve().or_kind(ErrorKind::InvalidInput)
    }
}
