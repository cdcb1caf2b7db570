//! Tangents for normal maps: the file's, or MikkTSpace's (Mikkelsen 2008) as glTF asks.

use bytemuck::cast_slice;
use glam::{Vec3, Vec4};
use meshopt::TangentOptions;

use super::repair::unit_or_zero;
use super::vertices;
use crate::scene::Primitive;

/// Gives every vertex a unit tangent with a `w` of ±1, for a normal map that reads `uv_set`.
pub(super) fn provide(primitive: &mut Primitive, uv_set: u8) {
    let is_usable = |tangent: &Vec4| unit_or_zero(tangent.truncate()) != Vec3::ZERO;
    // glTF ignores tangents that come without normals.
    if primitive.normals.is_empty() || !primitive.tangents.iter().any(is_usable) {
        primitive.tangents.clear();
        fill_in_flat_normals(primitive);
        let corners = corner_tangents(primitive, uv_set);
        primitive.tangents = vertices::split(primitive, &corners);
    }
    for (tangent, &normal) in primitive.tangents.iter_mut().zip(&primitive.normals) {
        *tangent = unit_tangent(*tangent, normal);
    }
}

/// `tangent` at unit length; if it has no direction, any that is perpendicular to `normal`.
pub(super) fn unit_tangent(tangent: Vec4, normal: Vec3) -> Vec4 {
    let direction = match unit_or_zero(tangent.truncate()) {
        Vec3::ZERO => normal.normalize_or(Vec3::Z).any_orthonormal_vector(),
        direction => direction,
    };
    direction.extend(if tangent.w < 0.0 { -1.0 } else { 1.0 })
}

/// Gives the face's normal to each corner that has none.
fn fill_in_flat_normals(primitive: &mut Primitive) {
    let Primitive { triangles, positions, normals, .. } = &*primitive;
    if !normals.is_empty() && !normals.contains(&Vec3::ZERO) {
        return;
    }
    let given = |vertex: u32| normals.get(vertex as usize).copied().filter(|&n| n != Vec3::ZERO);
    let corner_normals = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| positions[vertex as usize].as_dvec3());
        let flat = (b - a).cross(c - a).normalize_or_zero().as_vec3();
        triangle.map(|vertex| given(vertex).unwrap_or(flat))
    };
    let corners: Vec<_> = triangles.iter().flat_map(corner_normals).collect();
    primitive.normals = vertices::split(primitive, &corners);
}

/// A tangent for each corner of each triangle; zero where the UVs do not define one.
fn corner_tangents(primitive: &Primitive, uv_set: u8) -> Vec<Vec4> {
    let Primitive { triangles, positions, normals, .. } = primitive;
    let uvs = &primitive.uvs[usize::from(uv_set)];
    let mut corners = vec![[Vec4::ZERO; 3]; triangles.len()];
    if uvs.is_empty() {
        return corners.into_flattened();
    }
    // The generator's time is quadratic in the corners that meet at a point, and collapsed
    // triangles, which nobody sees, may all meet at one.
    let is_open = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| positions[vertex as usize]);
        a != b && b != c && c != a
    };
    let open: Vec<_> = triangles.iter().copied().filter(is_open).collect();
    let generated = meshopt::generate_tangents(
        Some(open.as_flattened()),
        cast_slice(positions),
        cast_slice(normals),
        cast_slice(uvs),
        TangentOptions::Compatible | TangentOptions::ZeroFallback,
    );
    let slots = corners.iter_mut().zip(triangles).filter(|(_, triangle)| is_open(triangle));
    for ((slot, _), tangents) in slots.zip(generated.as_chunks::<3>().0) {
        // MikkTSpace's bitangent follows +v. A normal map's green points up the image, and glTF's
        // v runs down it.
        *slot = tangents.map(|[x, y, z, w]| Vec4::new(x, y, z, -w));
    }
    corners.into_flattened()
}

#[cfg(test)]
mod tests {
    use glam::{Vec2, vec2, vec3};

    use super::*;

    /// Two unit squares side by side, facing +Z, with v running down and the given u at each x.
    fn strip(u: [f32; 3]) -> Primitive {
        let grid = || (0..6).map(|vertex| (vertex / 2, (vertex % 2) as f32));
        Primitive {
            triangles: vec![[0, 2, 3], [0, 3, 1], [2, 4, 5], [2, 5, 3]],
            positions: grid().map(|(x, y)| vec3(x as f32, y, 0.0)).collect(),
            uvs: [Vec::new(), grid().map(|(x, y)| vec2(u[x], 1.0 - y)).collect()],
            ..Primitive::default()
        }
    }

    #[test]
    fn the_bitangent_points_up_the_image_on_both_sides_of_a_mirror_seam() {
        let mut primitive = strip([0.0, 1.0, 0.0]);
        provide(&mut primitive, 1);
        assert_eq!(primitive.normals, [Vec3::Z; 8]);
        let wanted = [Vec3::X.extend(1.0), Vec3::NEG_X.extend(-1.0)];
        for (corner, &vertex) in primitive.triangles.as_flattened().iter().enumerate() {
            assert_eq!(primitive.tangents[vertex as usize], wanted[corner / 6]);
        }
    }

    #[test]
    fn missing_or_collapsed_uvs_still_give_a_frame() {
        for uvs in [Vec::new(), vec![Vec2::ONE; 6], strip([-3e38, 3e38, 0.0]).uvs[1].clone()] {
            let mut primitive = Primitive { normals: vec![Vec3::X; 6], ..strip([0.0; 3]) };
            primitive.uvs[1] = uvs;
            provide(&mut primitive, 1);
            assert_eq!(primitive.tangents.len(), primitive.positions.len());
            for tangent in primitive.tangents {
                assert!(tangent.truncate().is_normalized() && tangent.x == 0.0, "{tangent}");
            }
        }
    }

    #[test]
    fn supplied_tangents_are_kept_only_with_normals() {
        let tangents = vec![Vec4::new(0.0, 2.0, 0.0, -1.0); 6];
        let mut without = Primitive { tangents, ..strip([0.0, 1.0, 2.0]) };
        let mut with = Primitive { normals: vec![Vec3::Z; 6], ..without.clone() };
        provide(&mut with, 1);
        provide(&mut without, 1);
        assert_eq!(with.tangents, [Vec3::Y.extend(-1.0); 6]);
        assert_eq!(without.tangents, [Vec3::X.extend(1.0); 6]);
    }
}
