//! Repairs the values that a file stored, to establish the invariants of [`Primitive`].

use glam::{Vec2, Vec4};
use triptych_scene::{Map, Primitive, Topology};

use super::vertices::unit_or_zero;
use super::{Warnings, points, tangents, vertices};

/// Repairs a primitive, and gives it tangents if it has a normal map. Returns `None` if no triangle
/// is finite. `place` names the primitive in warnings.
pub(super) fn finish(
    mut primitive: Primitive,
    normal_map: Option<Map>,
    place: &str,
    warnings: &Warnings,
) -> Option<Primitive> {
    let total = primitive.triangles.len();
    let lost = collapse_non_finite(&mut primitive);
    if lost > 0 {
        let what = match primitive.topology {
            Topology::Triangles => "triangles with a NaN or infinite corner",
            Topology::Lines => "lines with a NaN or infinite end",
            Topology::Points | Topology::Splats => "NaN or infinite points",
        };
        warnings.add(format!("{place}: {what} are left out, {lost} of {total}"));
    }
    if primitive.triangles.is_empty() {
        return None;
    }
    clean_attributes(&mut primitive);
    match (primitive.topology, normal_map) {
        (Topology::Triangles, Some(map)) => {
            tangents::ensure_tangents(&mut primitive, map.uv_set, map.transform.matrix2)
        }
        (Topology::Points, _) => points::finish(&mut primitive),
        _ => {}
    }
    Some(primitive)
}

/// Collapses each triangle that has a non-finite corner to a vertex of a finite one, so that the
/// others keep their indices and the bounds stay tight. With no finite triangle, none is left.
///
/// Returns the number of triangles lost.
fn collapse_non_finite(primitive: &mut Primitive) -> usize {
    let Primitive { triangles, positions, .. } = primitive;
    if positions.iter().all(|position| position.is_finite()) {
        return 0;
    }
    let is_finite =
        |triangle: &[u32; 3]| triangle.iter().all(|&v| positions[v as usize].is_finite());
    let lost = triangles.iter().filter(|triangle| !is_finite(triangle)).count();
    match triangles.iter().copied().find(is_finite) {
        Some([point, ..]) => {
            triangles
                .iter_mut()
                .filter(|triangle| !is_finite(triangle))
                .for_each(|t| t.fill(point));
        }
        None => triangles.clear(),
    }
    let used = vertices::compact(triangles, positions.len());
    vertices::gather(primitive, &used);
    lost
}

/// Normalises normals, and replaces non-finite attributes with neutral values.
fn clean_attributes(primitive: &mut Primitive) {
    for normal in &mut primitive.normals {
        *normal = unit_or_zero(*normal);
    }
    for uv in primitive.uvs.iter_mut().flatten().filter(|uv| !uv.is_finite()) {
        *uv = Vec2::ZERO;
    }
    for color in &mut primitive.colors {
        *color = if color.is_finite() { color.clamp(Vec4::ZERO, Vec4::ONE) } else { Vec4::ONE };
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;

    #[test]
    fn attributes_come_out_finite_and_normals_of_unit_length_or_zero() {
        let mut primitive = Primitive {
            normals: vec![Vec3::X * 1e30, Vec3::Y * 1e-30, Vec3::NAN, Vec3::INFINITY, Vec3::ZERO],
            uvs: [vec![Vec2::splat(7.0)], vec![Vec2::NAN]],
            colors: vec![Vec4::NAN, Vec4::new(-1.0, 0.5, 2.0, 1.0)],
            ..Primitive::default()
        };
        clean_attributes(&mut primitive);
        assert_eq!(primitive.normals, [Vec3::X, Vec3::Y, Vec3::ZERO, Vec3::ZERO, Vec3::ZERO]);
        assert_eq!(primitive.uvs, [[Vec2::splat(7.0)], [Vec2::ZERO]]);
        assert_eq!(primitive.colors, [Vec4::ONE, Vec4::new(0.0, 0.5, 1.0, 1.0)]);
    }
}
