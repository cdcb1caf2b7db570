//! Cuts a polygon into triangles that cover it and face as it does.

use earcut::Earcut;
use glam::DVec3;

/// Keeps its memory from one polygon to the next.
#[derive(Default)]
pub(super) struct Triangulator {
    outline: Vec<DVec3>,
    corners: Vec<u32>,
    earcut: Earcut<f64>,
}

impl Triangulator {
    /// Triangles of places in `outline`, which has three points or more. A convex polygon becomes a
    /// fan from its first corner, as in other programs.
    pub fn cut(&mut self, outline: impl Iterator<Item = DVec3>) -> &[[u32; 3]] {
        let Self { outline: points, corners, earcut } = self;
        points.clear();
        points.extend(outline);
        let (first, count) = (points[0], points.len());
        points.iter_mut().for_each(|point| *point -= first);
        let area: DVec3 = points.windows(2).map(|pair| pair[0].cross(pair[1])).sum();
        // A fan covers the polygon exactly when none of its triangles faces backwards.
        let folds = points.windows(2).any(|pair| pair[0].cross(pair[1]).dot(area) < 0.0);

        corners.clear();
        if folds && let Some(normal) = area.try_normalize() {
            let (x, y) = normal.any_orthonormal_pair();
            earcut.earcut(points.iter().map(|point| [point.dot(x), point.dot(y)]), &[], corners);
            for triangle in corners.as_chunks_mut::<3>().0 {
                let [a, b, c] = triangle.map(|at| points[at as usize]);
                if (b - a).cross(c - a).dot(normal) < 0.0 {
                    triangle.swap(1, 2);
                }
            }
        }
        if corners.is_empty() {
            corners.extend((2..count as u32).flat_map(|last| [0, last - 1, last]));
        }
        corners.as_chunks().0
    }
}

#[cfg(test)]
mod tests {
    use glam::{DQuat, dvec3};

    use super::*;

    #[test]
    fn a_concave_polygon_is_covered_exactly_from_whichever_corner_it_starts() {
        let u = [[0, 0], [3, 0], [3, 2], [2, 2], [2, 1], [1, 1], [1, 2], [0, 2]];
        let dart = [[0, 0], [2, 1], [4, 0], [2, 3]];
        let turn = DQuat::from_axis_angle(dvec3(1.0, 2.0, 3.0).normalize(), 2.0);
        let place = |&[x, y]: &[i32; 2]| turn * dvec3(x.into(), y.into(), 0.0) + 6e6;
        for (shape, area) in [(&u[..], 5.0), (&dart, 4.0)] {
            let mut outline: Vec<_> = shape.iter().map(place).collect();
            for _ in shape {
                outline.rotate_left(1);
                let mut covered = 0.0;
                for triangle in Triangulator::default().cut(outline.iter().copied()) {
                    let [a, b, c] = triangle.map(|at| outline[at as usize]);
                    let part = (b - a).cross(c - a).dot(turn * DVec3::Z) / 2.0;
                    assert!(part > -1e-6);
                    covered += part;
                }
                assert!((covered - area).abs() < 1e-6, "{covered}");
            }
        }
    }
}
