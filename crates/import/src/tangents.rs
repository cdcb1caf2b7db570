//! Tangents for normal maps: the file's, or MikkTSpace's (Mikkelsen 2008) as glTF asks.

use std::collections::HashMap;

use bytemuck::cast_slice;
use glam::{Mat2, Vec3, Vec4};
use meshopt::{TangentOptions, VertexDataAdapter};
use triptych_scene::Primitive;

use super::vertices;
use super::vertices::unit_or_zero;

/// The measured peak of tangent generation's scratch memory, in bytes per triangle.
pub(super) const SCRATCH_PER_TRIANGLE: u64 = 260;

/// Gives every vertex a unit tangent with a `w` of ±1, for a normal map that reads `uv_set`
/// through `uv_transform`.
pub(super) fn ensure_tangents(primitive: &mut Primitive, uv_set: u8, uv_transform: Mat2) {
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

/// Normalises `tangent`. If it has no direction, returns any that is perpendicular to `normal`.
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
    // The generator's time is quadratic in the corners that meet at a point, and degenerate
    // triangles, which are invisible, may all meet at one.
    let has_distinct_corners = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| positions[vertex as usize]);
        a != b && b != c && c != a
    };
    let mut nondegenerate: Vec<_> =
        triangles.iter().copied().filter(has_distinct_corners).collect();
    let (mut positions, mut normals, mut uvs) = (positions.clone(), normals.clone(), uvs);
    for (hub, sector) in split_large_fans(&mut nondegenerate, &positions) {
        // The generator welds equal vertices. Scaling the normal prevents that, and changes no
        // tangent.
        normals.push(normals[hub] * (1.0 + sector as f32 * f32::EPSILON * 2.0));
        positions.push(positions[hub]);
        uvs.push(uvs[hub]);
    }
    let generated = meshopt::generate_tangents(
        Some(nondegenerate.as_flattened()),
        cast_slice(&positions),
        cast_slice(&normals),
        cast_slice(&uvs),
        TangentOptions::Compatible | TangentOptions::ZeroFallback,
    );
    let slots =
        corners.iter_mut().zip(triangles).filter(|(_, triangle)| has_distinct_corners(triangle));
    for ((slot, _), tangents) in slots.zip(generated.as_chunks::<3>().0) {
        // MikkTSpace's bitangent follows +v. A normal map's green points up the image, and glTF's
        // v runs down it.
        *slot = tangents.map(|[x, y, z, w]| Vec4::new(x, y, z, -w));
    }
    corners.into_flattened()
}

/// Cuts triangle fans of over 1,024 triangles into sectors, each with its own copy of the centre
/// vertex, since tangent generation is quadratic in a vertex's valence. Returns, for each added
/// vertex, the vertex that it copies and its sector's index.
fn split_large_fans(triangles: &mut [[u32; 3]], positions: &[Vec3]) -> Vec<(usize, u32)> {
    const SECTOR_TRIANGLES: u32 = 1024;
    let (mut added, mut copies) = (Vec::new(), HashMap::new());
    if triangles.len() <= SECTOR_TRIANGLES as usize {
        return added;
    }
    let points = VertexDataAdapter::new(cast_slice(positions), size_of::<Vec3>(), 0);
    let position_remap =
        meshopt::generate_position_remap(&points.expect("positions are tightly packed"));
    let mut valence = vec![0; positions.len()];
    for vertex in triangles.as_flattened_mut() {
        let count = &mut valence[position_remap[*vertex as usize] as usize];
        let sector = *count / SECTOR_TRIANGLES;
        *count += 1;
        if sector > 0 {
            *vertex = *copies.entry((*vertex, sector)).or_insert_with(|| {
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
        ensure_tangents(&mut primitive, 1, Mat2::IDENTITY);
        assert_eq!(primitive.normals, [Vec3::Z; 8]);
        let expected = [Vec3::X.extend(1.0), Vec3::NEG_X.extend(-1.0)];
        for (corner, &vertex) in primitive.triangles.as_flattened().iter().enumerate() {
            assert_eq!(primitive.tangents[vertex as usize], expected[corner / 6]);
        }
    }

    #[test]
    fn missing_or_collapsed_uvs_still_give_a_frame() {
        for uvs in [Vec::new(), vec![Vec2::ONE; 6], strip([-3e38, 3e38, 0.0]).uvs[1].clone()] {
            let mut primitive = Primitive { normals: vec![Vec3::X; 6], ..strip([0.0; 3]) };
            primitive.uvs[1] = uvs;
            ensure_tangents(&mut primitive, 1, Mat2::IDENTITY);
            assert_eq!(primitive.tangents.len(), primitive.positions.len());
            for tangent in primitive.tangents {
                assert!(tangent.truncate().is_normalized() && tangent.x == 0.0, "{tangent}");
            }
        }
    }

    #[test]
    fn tangents_follow_the_texture_transform() {
        let mut primitive = strip([0.0, 1.0, 2.0]);
        ensure_tangents(&mut primitive, 1, Mat2::from_diagonal(vec2(-3.0, 1.0)));
        assert_eq!(primitive.tangents, [Vec3::NEG_X.extend(-1.0); 6]);
    }

    /// Unsplit, this fan would take the generator minutes.
    #[test]
    fn a_huge_fan_gets_its_tangents() {
        const SIDES: u32 = 200_000;
        let rim = (0..=SIDES).map(|n| Vec2::from_angle(n as f32).extend(0.0));
        let positions = Vec::from_iter(rim.chain([Vec3::ZERO]));
        let mut fan = Primitive {
            triangles: (0..SIDES).map(|n| [SIDES + 1, n, n + 1]).collect(),
            uvs: [
                positions.iter().map(|position| vec2(position.x, -position.y)).collect(),
                Vec::new(),
            ],
            positions,
            ..Primitive::default()
        };
        ensure_tangents(&mut fan, 0, Mat2::IDENTITY);
        assert!(fan.tangents.iter().all(|tangent| tangent.abs_diff_eq(Vec3::X.extend(1.0), 1e-3)));
    }

    #[test]
    fn supplied_tangents_are_kept_only_with_normals() {
        let tangents = vec![Vec4::new(0.0, 2.0, 0.0, -1.0); 6];
        let mut without = Primitive { tangents, ..strip([0.0, 1.0, 2.0]) };
        let mut with = Primitive { normals: vec![Vec3::Z; 6], ..without.clone() };
        ensure_tangents(&mut with, 1, Mat2::IDENTITY);
        ensure_tangents(&mut without, 1, Mat2::IDENTITY);
        assert_eq!(with.tangents, [Vec3::Y.extend(-1.0); 6]);
        assert_eq!(without.tangents, [Vec3::X.extend(1.0); 6]);
    }
}
