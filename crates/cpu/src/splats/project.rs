//! Projects Gaussians and evaluates their colours, as `shaders/splats/project.comp` does. The projection is
//! the affine approximation of EWA splatting (Zwicker et al. 2001).

use glam::{Mat3A, U16Vec2, Vec2, Vec3, Vec3A};
use triptych_scene::shared::{
    Gaussian, Instance, MIN_SPLAT_ALPHA, SPLAT_GUARD_BAND, SPLAT_LOW_PASS, View,
};
use triptych_scene::{Gaussians, Primitive};

use crate::eye_from_object;

/// A splat in the picture. The default covers no pixel.
#[derive(Clone, Copy, Default)]
pub struct Projected {
    pub centre: Vec2,
    /// The inverse of its covariance: xx, xy and yy.
    pub conic: Vec3,
    pub opacity: f32,
    pub color: Vec3,
    pub depth: f32,
    /// The first pixel that it may cover, and the one after the last.
    pub first: U16Vec2,
    pub end: U16Vec2,
    pub ids: [u32; 2],
}

/// Projects the splats of one instance.
pub struct Projector<'a> {
    view: &'a View,
    instance: u32,
    positions: &'a [Vec3],
    gaussians: &'a Gaussians,
    coefficients: usize,
    basis: Mat3A,
    origin: Vec3A,
    /// The matrix that takes a direction from eye space to object space.
    to_object: Mat3A,
    /// The gradients in eye space of the pixel coordinates at unit depth, and of depth.
    gradients: [Vec3A; 3],
}

impl<'a> Projector<'a> {
    pub fn new(view: &'a View, index: u32, instance: &Instance, primitive: &'a Primitive) -> Self {
        let gaussians =
            primitive.gaussians.as_deref().expect("a primitive of splats has Gaussians");
        let matrix = eye_from_object(instance, view);
        let (basis, gradient) =
            (Mat3A::from_mat4(matrix), |step: Vec3| step / step.length_squared());
        Self {
            view,
            instance: index,
            positions: &primitive.positions,
            gaussians,
            coefficients: gaussians.coefficients(),
            basis,
            origin: Vec3A::from_vec4(matrix.w_axis),
            to_object: (basis / basis.x_axis.length()).inverse(),
            gradients: [gradient(view.pixel_right), gradient(view.pixel_down), view.forward]
                .map(Vec3A::from),
        }
    }

    #[inline]
    pub fn project(&self, element: usize) -> Option<Projected> {
        let (&Self { view, basis, gradients: [right, down, forward], .. }, local) =
            (self, self.positions[element]);
        let point =
            basis.x_axis * local.x + basis.y_axis * local.y + basis.z_axis * local.z + self.origin;
        let depth = point.x * forward.x + point.y * forward.y + point.z * forward.z;
        (depth > view.splat_near).then_some(())?;

        let (size, is_parallel) = (view.size.as_vec2(), view.orthographic != 0);
        let inverse_w = if is_parallel { 1.0 } else { depth.recip() };
        let centre = view.axis_pixel + Vec2::new(point.dot(right), point.dot(down)) * inverse_w;
        let offset = centre.clamp(-SPLAT_GUARD_BAND * size, (1.0 + SPLAT_GUARD_BAND) * size)
            - view.axis_pixel;
        let offset = if is_parallel { Vec2::ZERO } else { offset };
        let [jx, jy] = [right - forward * offset.x, down - forward * offset.y]
            .map(|row| basis.transpose_mul_vec3a(row) * inverse_w);
        let Gaussian { color, mut opacity, covariance: [xx, xy, xz, yy, yz, zz] } =
            self.gaussians.splats[element];
        let covariance = Mat3A::from_cols_array(&[xx, xy, xz, xy, yy, yz, xz, yz, zz]);
        let (sharp_x, mixed, sharp_y) =
            (jx.dot(covariance * jx), jy.dot(covariance * jx), jy.dot(covariance * jy));
        let variances = Vec2::new(sharp_x, sharp_y) + SPLAT_LOW_PASS;
        let det = variances.element_product() - mixed * mixed;
        if self.gaussians.is_antialiased {
            opacity *= ((sharp_x * sharp_y - mixed * mixed) / det).max(0.0).sqrt();
        }
        (det > 0.0 && det < 1e36 && opacity >= MIN_SPLAT_ALPHA).then_some(())?;

        let extent = (2.0 * (opacity / MIN_SPLAT_ALPHA).ln() * variances).map(f32::sqrt);
        // Above zero, truncation is `floor`. A pixel whose centre lies on the bound may be left out.
        let [first, end] = [centre - extent, centre + extent]
            .map(|at| (at + 0.5).clamp(Vec2::ZERO, size).as_u16vec2());
        first.cmplt(end).all().then_some(())?;

        let mut color = Vec3::from(color);
        if self.coefficients > 0 {
            let direction =
                (self.to_object * if is_parallel { forward } else { point }).normalize();
            let harmonics =
                &self.gaussians.harmonics[element * self.coefficients..][..self.coefficients];
            color += harmonics
                .iter()
                .zip(harmonic_basis(direction))
                .map(|(&rgb, weight)| rgb * weight)
                .sum::<Vec3>();
        }
        Some(Projected {
            centre,
            conic: Vec3::new(variances.y, -mixed, variances.x) / det,
            opacity,
            color: color.clamp(Vec3::ZERO, Vec3::splat(65504.0)),
            depth,
            first,
            end,
            ids: [self.instance, element as u32],
        })
    }
}

/// The real spherical harmonics above the constant one, in the order and with the signs of 3D Gaussian Splatting
/// (Kerbl et al. 2023).
#[inline]
fn harmonic_basis(direction: Vec3A) -> [f32; 15] {
    let ([x, y, z], [xx, yy, zz]) = (direction.to_array(), (direction * direction).to_array());
    [
        -0.488_602_5 * y,
        0.488_602_5 * z,
        -0.488_602_5 * x,
        1.092_548_5 * x * y,
        -1.092_548_5 * y * z,
        0.315_391_57 * (2.0 * zz - xx - yy),
        -1.092_548_5 * x * z,
        0.546_274_24 * (xx - yy),
        -0.590_043_6 * y * (3.0 * xx - yy),
        2.890_611_4 * x * y * z,
        -0.457_045_8 * y * (4.0 * zz - xx - yy),
        0.373_176_34 * z * (2.0 * zz - 3.0 * xx - 3.0 * yy),
        -0.457_045_8 * x * (4.0 * zz - xx - yy),
        1.445_305_7 * z * (xx - yy),
        -0.590_043_6 * x * (xx - 3.0 * yy),
    ]
}
