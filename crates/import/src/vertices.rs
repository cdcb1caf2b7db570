//! Reindexing a primitive's vertices. The order of triangles, and of their corners, is kept.

use glam::Vec3;
use triptych_scene::Primitive;

/// The most copies of a vertex that welding compares a corner with. It bounds the search at the
/// centre of a large triangle fan, where every corner may differ.
pub(super) const MAX_COPIES_SEARCHED: usize = 8;

/// Renumbers `triangles`, whose indices are below `count`, to skip the vertices that none of them
/// uses. Returns the old index of each vertex that is left, in ascending order.
pub(super) fn compact(triangles: &mut [[u32; 3]], count: usize) -> Vec<u32> {
    let corners = triangles.as_flattened_mut();
    if count > corners.len() {
        // Many small primitives may share one large vertex buffer; none should pay for all of it.
        let mut used = corners.to_vec();
        used.sort_unstable();
        used.dedup();
        for corner in corners {
            *corner = used.partition_point(|vertex| vertex < corner) as u32;
        }
        return used;
    }
    let mut is_used = vec![false; count];
    for &corner in &*corners {
        is_used[corner as usize] = true;
    }
    let used: Vec<_> = (0..count as u32).filter(|&vertex| is_used[vertex as usize]).collect();
    if used.len() < count {
        let mut remap = vec![0; count];
        for (new, &old) in (0..).zip(&used) {
            remap[old as usize] = new;
        }
        for corner in corners {
            *corner = remap[*corner as usize];
        }
    }
    used
}

/// Gathers every attribute, so that vertex `n` becomes a copy of what was vertex `sources[n]`.
pub(super) fn gather(primitive: &mut Primitive, sources: &[u32]) {
    fn gather_attribute<T: Copy>(values: &mut Vec<T>, sources: &[u32]) {
        if !values.is_empty() {
            *values = sources.iter().map(|&source| values[source as usize]).collect();
        }
    }
    let Primitive { positions, normals, tangents, uvs, colors, origins, .. } = primitive;
    gather_attribute(positions, sources);
    gather_attribute(normals, sources);
    gather_attribute(tangents, sources);
    uvs.iter_mut().for_each(|set| gather_attribute(set, sources));
    gather_attribute(colors, sources);
    gather_attribute(origins, sources);
}

/// Turns an attribute with a value per triangle corner into one per vertex, by duplicating the
/// vertices whose corners differ.
pub(super) fn split<T: Copy + PartialEq>(primitive: &mut Primitive, corners: &[T]) -> Vec<T> {
    let (mut sources, mut values) = (Vec::new(), Vec::new());
    // The copies of one vertex form a linked list, newest first.
    let mut newest = vec![None; primitive.positions.len()];
    let mut older: Vec<Option<u32>> = Vec::new();
    for (vertex, &value) in primitive.triangles.as_flattened_mut().iter_mut().zip(corners) {
        let head = &mut newest[*vertex as usize];
        let copies = std::iter::successors(*head, |&copy| older[copy as usize]);
        let same = copies.take(MAX_COPIES_SEARCHED).find(|&copy| values[copy as usize] == value);
        *vertex = same.unwrap_or_else(|| {
            let copy = sources.len() as u32;
            older.push(head.replace(copy));
            sources.push(*vertex);
            values.push(value);
            copy
        });
    }
    gather(primitive, &sources);
    values
}

/// Normalises in `f64`, where the square of no `f32` overflows or loses precision.
pub(super) fn unit_or_zero(vector: Vec3) -> Vec3 {
    vector.as_dvec3().normalize_or_zero().as_vec3()
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;

    #[test]
    fn unused_vertices_are_skipped_whether_few_or_many() {
        for count in [6, 4_000_000_000] {
            let mut triangles = [[5, 0, 2], [2, 3, 5]];
            assert_eq!(compact(&mut triangles, count), [0, 2, 3, 5]);
            assert_eq!(triangles, [[3, 0, 1], [1, 2, 3]]);
        }
    }

    #[test]
    fn only_vertices_whose_corners_differ_are_split() {
        let mut quad = Primitive {
            triangles: vec![[0, 1, 2], [0, 2, 3]],
            positions: vec![Vec3::ZERO, Vec3::X, Vec3::ONE, Vec3::Y],
            ..Primitive::default()
        };
        assert_eq!(split(&mut quad, b"abcaxd"), b"abcxd");
        assert_eq!(quad.triangles, [[0, 1, 2], [0, 3, 4]]);
        assert_eq!(quad.positions, [Vec3::ZERO, Vec3::X, Vec3::ONE, Vec3::ONE, Vec3::Y]);
    }
}
