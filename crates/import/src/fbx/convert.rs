//! ufbx's vectors, matrices and nodes in our terms.

use glam::{DAffine3, DVec3, DVec4};

pub(super) fn vec3(ufbx::Vec3 { x, y, z }: ufbx::Vec3) -> DVec3 {
    DVec3::new(x, y, z)
}

pub(super) fn vec4(ufbx::Vec4 { x, y, z, w }: ufbx::Vec4) -> DVec4 {
    DVec4::new(x, y, z, w)
}

pub(super) fn quat(ufbx::Quat { x, y, z, w }: ufbx::Quat) -> DVec4 {
    DVec4::new(x, y, z, w)
}

pub(super) fn affine(m: &ufbx::Matrix) -> DAffine3 {
    DAffine3::from_cols_array_2d(&[
        [m.m00, m.m10, m.m20],
        [m.m01, m.m11, m.m21],
        [m.m02, m.m12, m.m22],
        [m.m03, m.m13, m.m23],
    ])
}

/// The scene graph's index of ufbx's node `typed_id`. The graph has a root of its own before them.
pub(super) fn node_index(typed_id: u32) -> usize {
    typed_id as usize + 1
}
