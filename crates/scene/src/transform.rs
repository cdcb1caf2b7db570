//! The linear part of a placement's transform: its cofactors, and whether it can be inverted.

use glam::DMat3;

/// Whether the matrix still has a useful inverse once it is rounded to `f32`.
pub fn is_invertible(matrix: DMat3) -> bool {
    // With singular values a ≥ b ≥ c, these are about a, ab and abc.
    let (length, area, volume) =
        (max_abs_element(matrix), max_abs_element(cofactors(matrix)), matrix.determinant());
    let epsilon = f64::from(f32::EPSILON);
    (volume as f32).is_normal()
        && area > epsilon * length * length
        && volume.abs() > epsilon * length * area
}

/// The cofactor matrix, which maps `a × b` to `Ma × Mb` whether or not `M` has an inverse.
pub fn cofactors(DMat3 { x_axis: x, y_axis: y, z_axis: z }: DMat3) -> DMat3 {
    DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y))
}

/// The largest magnitude among a matrix's elements.
pub fn max_abs_element(matrix: DMat3) -> f64 {
    matrix.abs().to_cols_array().into_iter().fold(0.0, f64::max)
}
