//! Normals for OBJ's smoothing groups.

use glam::{DVec3, Vec3};

use super::{Corner, Vertices};

/// Gives each vertex that has a group and no normal the mean of the faces that meet at its point in
/// that group. Each face is weighted by its angle there, so that how it was cut does not matter.
pub(super) fn fill_in_normals<'a>(
    vertices: &mut Vertices,
    points: &[DVec3],
    triangles: impl Iterator<Item = &'a [u32; 3]>,
) {
    let is_wanted = |corner: &Corner| corner.smoothing_group != 0 && corner.normal == Vec3::ZERO;
    let corners = &vertices.corners;
    if !corners.iter().any(is_wanted) {
        return;
    }
    let mut sums = vec![Vec3::ZERO; corners.len()];
    for triangle in triangles {
        let at = triangle.map(|vertex| points[corners[vertex as usize].point as usize]);
        let Some(face) = (at[1] - at[0]).cross(at[2] - at[0]).try_normalize() else { continue };
        for (n, &vertex) in triangle.iter().enumerate() {
            let angle = (at[(n + 1) % 3] - at[n]).angle_between(at[(n + 2) % 3] - at[n]);
            sums[vertex as usize] += (face * angle).as_vec3();
        }
    }
    let mut copies = Vec::new();
    for point in 0..vertices.newest.len() {
        let with_group = |it: u32| (vertices.corners[it as usize].smoothing_group, it as usize);
        copies.clear();
        copies.extend(vertices.of_point(point).map(with_group));
        copies.sort_unstable();
        for group in copies.chunk_by(|a, b| a.0 == b.0) {
            let normal = group.iter().map(|&(_, vertex)| sums[vertex]).sum();
            for &(_, vertex) in group {
                if is_wanted(&vertices.corners[vertex]) {
                    vertices.corners[vertex].normal = normal;
                }
            }
        }
    }
}
