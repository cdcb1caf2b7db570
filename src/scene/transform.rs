//! Checks the matrices that a program gives.

use glam::{DAffine3, DMat4, DVec4};
use triptych_base::error::{ErrorKind, Result, error};
use triptych_scene::transform::is_invertible;

/// How far a matrix's last row may be from (0, 0, 0, 1), as that of a computed inverse is.
const AFFINE_TOLERANCE: f64 = 1e-6;

pub fn affine_of(columns: [[f64; 4]; 4]) -> Result<DAffine3> {
    let matrix = DMat4::from_cols_array_2d(&columns);
    let transform = DAffine3::from_mat4(matrix);
    let fault = if !matrix.as_mat4().is_finite() {
        "is not finite"
    } else if !matrix.row(3).abs_diff_eq(DVec4::W, AFFINE_TOLERANCE) {
        "is not affine: its last row must be 0, 0, 0, 1. It is a list of columns, so transpose one of rows"
    } else if !is_invertible(transform.matrix3) {
        "is not invertible; `Scene::set_visible` hides an object"
    } else {
        return Ok(transform);
    };
    Err(error(ErrorKind::InvalidInput, format_args!("the transform {fault}")))
}
