//! Normals for OBJ's smoothing groups.

use glam::{DVec3, Vec3};

use super::{Corner, Vertices};

/// Gives each vertex that has a smoothing group and no normal the angle-weighted normal of the
/// group's faces at its point. That weighting does not depend on how faces were triangulated.
pub(super) fn fill_in_normals<'a>(
    vertices: &mut Vertices,
    points: &[DVec3],
    triangles: impl Iterator<Item = &'a [u32; 3]>,
) {
    let needs_normal = |corner: &Corner| corner.smoothing_group != 0 && corner.normal == Vec3::ZERO;
    let corners = &vertices.corners;
    if !corners.iter().any(needs_normal) {
        return;
    }
    let mut sums = vec![Vec3::ZERO; corners.len()];
    for triangle in triangles {
        let positions = triangle.map(|vertex| points[corners[vertex as usize].point as usize]);
        let Some(face_normal) =
            (positions[1] - positions[0]).cross(positions[2] - positions[0]).try_normalize()
        else {
            continue;
        };
        for (n, &vertex) in triangle.iter().enumerate() {
            let angle = (positions[(n + 1) % 3] - positions[n])
                .angle_between(positions[(n + 2) % 3] - positions[n]);
            sums[vertex as usize] += (face_normal * angle).as_vec3();
        }
    }
    let mut copies = Vec::new();
    for point in 0..vertices.newest.len() {
        let with_group =
            |vertex: u32| (vertices.corners[vertex as usize].smoothing_group, vertex as usize);
        copies.clear();
        copies.extend(vertices.of_point(point).map(with_group));
        copies.sort_unstable();
        for group in copies.chunk_by(|a, b| a.0 == b.0) {
            let normal = group.iter().map(|&(_, vertex)| sums[vertex]).sum();
            for &(_, vertex) in group {
                if needs_normal(&vertices.corners[vertex]) {
                    vertices.corners[vertex].normal = normal;
                }
            }
        }
    }
}
