//! The calibrated pinhole camera of computer vision: intrinsics, and a rigid pose.

use anyhow::{Result, bail, ensure};
use glam::{DMat3, DMat4, DVec2, DVec3, DVec4, UVec2};
use triptych_scene::Lens;

use super::pose::{Film, Pose};

/// How far the axes of a pose may be from orthonormal. A matrix printed with three decimals passes.
const RIGID_TOLERANCE: f64 = 5e-3;
/// How far the principal point may lie from the picture's centre, in sizes of the picture.
const MAX_SHIFT: f64 = 100.0;

/// A pinhole camera's intrinsics, in pixels of a picture of `size`. A picture of another size shows
/// the same view, resized.
///
/// Pixel centres lie at halves, as in `transforms.json` and COLMAP. OpenCV has them at whole numbers,
/// so its `cx` and `cy` are 0.5 less.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Intrinsics {
    /// The horizontal focal length. Under an orthographic projection, the pixels in a unit of length.
    pub fx: f64,
    /// The vertical focal length, likewise.
    pub fy: f64,
    /// The principal point's distance from the picture's left edge.
    pub cx: f64,
    /// The principal point's distance from the picture's top edge.
    pub cy: f64,
    /// The width and height of the picture that the other fields are measured in.
    pub size: [u32; 2],
}

impl Intrinsics {
    /// Makes intrinsics from `fx`, `fy`, `cx` and `cy`.
    pub fn new([fx, fy, cx, cy]: [f64; 4], size: [u32; 2]) -> Self {
        Self { fx, fy, cx, cy, size }
    }

    /// The intrinsics of the same view in a picture of another size.
    #[must_use]
    pub fn resized(self, size: [u32; 2]) -> Self {
        let DVec2 { x, y } = UVec2::from(size).as_dvec2() / self.extent();
        Self::new([self.fx * x, self.fy * y, self.cx * x, self.cy * y], size)
    }

    pub(super) fn of(pose: &Pose, size: [u32; 2]) -> Self {
        let extent = UVec2::from(size).as_dvec2();
        let (focal, centre) = (pose.pixel_size(extent).recip(), pose.principal_point(extent));
        Self::new([focal.x, focal.y, centre.x, centre.y], size)
    }

    pub(super) fn check(&self, is_orthographic: bool) -> Result<()> {
        let Self { fx, fy, cx, cy, size: [width, height] } = *self;
        ensure!(width.min(height) > 0, "a picture of {width}x{height} has no pixels");
        ensure!(
            [fx, fy].iter().all(|focal| focal.is_normal() && *focal > 0.0),
            "the focal lengths are {fx} and {fy}, and must be more than 0"
        );
        let fovs = (self.half_extent().to_array()).map(|half| 2.0 * half.atan().to_degrees());
        ensure!(
            is_orthographic || fovs.iter().all(|fov| (1e-4..=179.9).contains(fov)),
            "focal lengths of {fx} and {fy} pixels give a picture of {width}x{height} a field of view outside 0.0001 to 179.9 degrees"
        );
        ensure!(
            self.film().shift.abs().cmple(DVec2::splat(MAX_SHIFT)).all(),
            "the principal point ({cx}, {cy}) must lie within {MAX_SHIFT} sizes of the picture"
        );
        Ok(())
    }

    pub(super) fn lens(&self, is_orthographic: bool) -> Lens {
        let half_height = self.half_extent().y;
        match is_orthographic {
            true => Lens::Orthographic { half_height },
            false => Lens::Perspective { fov: 2.0 * half_height.atan() },
        }
    }

    pub(super) fn film(&self) -> Film {
        let (half, centre) = (self.half_extent(), DVec2::new(self.cx, self.cy));
        Film { aspect: Some(half.x / half.y), shift: centre / self.extent() - 0.5 }
    }

    /// The half width and half height, at unit depth, of the largest symmetric frustum within the view.
    pub(super) fn symmetric_half_extent(&self) -> DVec2 {
        self.half_extent() * (1.0 - 2.0 * self.film().shift.abs())
    }

    fn half_extent(&self) -> DVec2 {
        self.extent() / 2.0 / DVec2::new(self.fx, self.fy)
    }

    fn extent(&self) -> DVec2 {
        UVec2::from(self.size).as_dvec2()
    }
}

/// The eye, the view direction and the up vector of a camera-to-world matrix in OpenGL's axes. A uniform scale,
/// which normalised datasets leave in it, is ignored.
pub(super) fn decompose(columns: &[[f64; 4]; 4]) -> Result<[DVec3; 3]> {
    let matrix = DMat4::from_cols_array_2d(columns);
    ensure!(matrix.is_finite(), "the matrix is not finite");
    ensure!(
        matrix.row(3).abs_diff_eq(DVec4::W, RIGID_TOLERANCE),
        "the matrix's last row is not 0, 0, 0, 1; it may be transposed"
    );
    let axes = DMat3::from_mat4(matrix);
    let axes = axes * axes.z_axis.length().recip();
    if !(axes.transpose() * axes).abs_diff_eq(DMat3::IDENTITY, RIGID_TOLERANCE) {
        bail!("the matrix is not rigid: its axes are not perpendicular, or differ in length");
    }
    ensure!(axes.determinant() > 0.0, "the matrix mirrors: its axes are left-handed");
    let up = axes.y_axis.reject_from_normalized(axes.z_axis).normalize();
    Ok([matrix.w_axis.truncate(), -axes.z_axis, up])
}
