//! Tangents for normal maps: the file's, or MikkTSpace's (Mikkelsen 2008) as glTF asks.

use std::collections::HashMap;

use bytemuck::cast_slice;
use glam::{Mat2, Vec3, Vec4};
use meshopt::{TangentOptions, VertexDataAdapter};

use super::repair::unit_or_zero;
use super::vertices;
use crate::scene::Primitive;

/// The most bytes for each triangle that generating tangents takes beside its result, as measured.
pub(super) const SCRATCH_PER_TRIANGLE: u64 = 260;

/// Gives every vertex a unit tangent with a `w` of ±1, for a normal map that reads `uv_set`
/// through `uv_transform`.
pub(super) fn provide(primitive: &mut Primitive, uv_set: u8, uv_transform: Mat2) {
    let is_usable = |tangent: &Vec4| unit_or_zero(tangent.truncate()) != Vec3::ZERO;
    // glTF ignores tangents that come without normals.
    if primitive.normals.is_empty() || !primitive.tangents.iter().any(is_usable) {
        primitive.tangents.clear();
        fill_in_flat_normals(primitive);
        let corners = corner_tangents(primitive, uv_set, uv_transform);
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
fn corner_tangents(primitive: &Primitive, uv_set: u8, uv_transform: Mat2) -> Vec<Vec4> {
    let Primitive { triangles, positions, normals, .. } = primitive;
    let uvs =
        Vec::from_iter(primitive.uvs[usize::from(uv_set)].iter().map(|&uv| uv_transform * uv));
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
    let mut open: Vec<_> = triangles.iter().copied().filter(is_open).collect();
    let (mut positions, mut normals, mut uvs) = (positions.clone(), normals.clone(), uvs);
    for (hub, sector) in split_hubs(&mut open, &positions) {
        // The generator welds vertices that are equal, and does not mind a normal's length.
        normals.push(normals[hub] * (1.0 + sector as f32 * f32::EPSILON * 2.0));
        positions.push(positions[hub]);
        uvs.push(uvs[hub]);
    }
    let generated = meshopt::generate_tangents(
        Some(open.as_flattened()),
        cast_slice(&positions),
        cast_slice(&normals),
        cast_slice(&uvs),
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

/// Cuts the fans of over a thousand triangles into sectors, each around a vertex of its own.
/// Returns, for each vertex that this adds, the one that it copies and the number of its sector.
fn split_hubs(triangles: &mut [[u32; 3]], positions: &[Vec3]) -> Vec<(usize, u32)> {
    const SECTOR: u32 = 1024;
    let (mut added, mut newest) = (Vec::new(), HashMap::new());
    if triangles.len() <= SECTOR as usize {
        return added;
    }
    let points = VertexDataAdapter::new(cast_slice(positions), size_of::<Vec3>(), 0);
    let point_of = meshopt::generate_position_remap(&points.expect("positions are tightly packed"));
    let mut corners_at = vec![0; positions.len()];
    for vertex in triangles.as_flattened_mut() {
        let count = &mut corners_at[point_of[*vertex as usize] as usize];
        let sector = *count / SECTOR;
        *count += 1;
        if sector > 0 {
            *vertex = *newest.entry((*vertex, sector)).or_insert_with(|| {
                added.push((*vertex as usize, sector));
                (positions.len() + added.len() - 1) as u32
            });
        }
    }
    added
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
        provide(&mut primitive, 1, Mat2::IDENTITY);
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
            provide(&mut primitive, 1, Mat2::IDENTITY);
            assert_eq!(primitive.tangents.len(), primitive.positions.len());
            for tangent in primitive.tangents {
                assert!(tangent.truncate().is_normalized() && tangent.x == 0.0, "{tangent}");
            }
        }
    }

    #[test]
    fn tangents_follow_the_texture_transform() {
        let mut primitive = strip([0.0, 1.0, 2.0]);
        provide(&mut primitive, 1, Mat2::from_diagonal(vec2(-3.0, 1.0)));
        assert_eq!(primitive.tangents, [Vec3::NEG_X.extend(-1.0); 6]);
    }

    /// Whole, this fan would take the generator minutes.
    #[test]
    fn a_huge_fan_gets_its_tangents() {
        const SIDES: u32 = 200_000;
        let rim = (0..=SIDES).map(|n| Vec2::from_angle(n as f32).extend(0.0));
        let positions = Vec::from_iter(rim.chain([Vec3::ZERO]));
        let mut fan = Primitive {
            triangles: (0..SIDES).map(|n| [SIDES + 1, n, n + 1]).collect(),
            uvs: [positions.iter().map(|it| vec2(it.x, -it.y)).collect(), Vec::new()],
            positions,
            ..Primitive::default()
        };
        provide(&mut fan, 0, Mat2::IDENTITY);
        assert!(fan.tangents.iter().all(|it| it.abs_diff_eq(Vec3::X.extend(1.0), 1e-3)));
    }

    #[test]
    fn supplied_tangents_are_kept_only_with_normals() {
        let tangents = vec![Vec4::new(0.0, 2.0, 0.0, -1.0); 6];
        let mut without = Primitive { tangents, ..strip([0.0, 1.0, 2.0]) };
        let mut with = Primitive { normals: vec![Vec3::Z; 6], ..without.clone() };
        provide(&mut with, 1, Mat2::IDENTITY);
        provide(&mut without, 1, Mat2::IDENTITY);
        assert_eq!(with.tangents, [Vec3::Y.extend(-1.0); 6]);
        assert_eq!(without.tangents, [Vec3::X.extend(1.0); 6]);
    }
}
