//! Polygon triangulation, keeping the winding: by a fan, ear clipping or a plane sweep.

use anyhow::{Result, ensure};
use earcut::Earcut;
use glam::{DVec2, DVec3};

use super::sweep;
use crate::limits;

/// The largest polygon for which ear clipping is the first choice. It makes better triangles than
/// the plane sweep and accepts any outline, but its time is quadratic.
const MAX_EAR_CLIPPED_CORNERS: usize = 1000;

/// Triangulates polygons, reusing its buffers from one to the next.
#[derive(Default)]
pub struct Triangulator {
    /// The polygon's points, measured from the first.
    points: Vec<DVec3>,
    corners: Vec<u32>,
    earcut: Earcut<f64>,
}

impl Triangulator {
    /// Returns triangles of indices into `outline`, which has three points or more. A convex
    /// polygon becomes a fan from its first corner, as in other programs.
    pub fn triangulate(&mut self, outline: impl Iterator<Item = DVec3>) -> Result<&[[u32; 3]]> {
        self.start(outline);
        let Self { points, corners, .. } = self;
        let (area, count) = (vector_area(points), points.len());
        // A fan covers the polygon exactly when none of its triangles faces backwards.
        let fan_overlaps = points.windows(2).any(|pair| pair[0].cross(pair[1]).dot(area) < 0.0);
        if fan_overlaps && count > MAX_EAR_CLIPPED_CORNERS {
            // Dropping an axis is exact, so corners that are collinear stay so.
            let axis = area.abs().max_position();
            let flatten = |point: &DVec3| {
                DVec2::new(point[(axis + 1) % 3], point[(axis + 2) % 3] * area[axis].signum())
            };
            let triangles = sweep::triangulate(&Vec::from_iter(points.iter().map(flatten)));
            let limit = limits::SELF_INTERSECTING_CORNERS;
            ensure!(
                triangles.is_some() || count <= limit,
                "the polygon crosses itself and has {count} corners, over the limit of {limit} for \
                 such polygons"
            );
            corners.extend(triangles.into_iter().flatten().flatten());
        }
        if fan_overlaps && corners.is_empty() {
            self.clip_ears(area, &[]);
        }
        Ok(self.triangles_or_fan(count))
    }

    /// Returns triangles of indices into `points`, which has the outline first. Each hole starts at one of `hole_starts`.
    pub fn triangulate_with_holes(
        &mut self,
        points: impl ExactSizeIterator<Item = DVec3>,
        hole_starts: &[u32],
    ) -> Result<&[[u32; 3]]> {
        let (count, limit) = (points.len(), limits::SELF_INTERSECTING_CORNERS);
        ensure!(
            count <= limit,
            "a polygon with holes has {count} corners, over the limit of {limit}"
        );
        self.start(points);
        let outline = hole_starts.first().map_or(count, |&start| start as usize);
        // A polygon that is not finite has no plane to cut holes from.
        if self.points.iter().all(|point| point.as_vec3().is_finite()) {
            self.clip_ears(vector_area(&self.points[..outline]), hole_starts);
        }
        Ok(self.triangles_or_fan(outline))
    }

    fn start(&mut self, points: impl Iterator<Item = DVec3>) {
        let mut first = None;
        self.points.clear();
        self.points.extend(points.map(|point| point - *first.get_or_insert(point)));
        self.corners.clear();
    }

    /// Triangulates by ear clipping in the plane of the outline's vector `area`, unless that is zero.
    fn clip_ears(&mut self, area: DVec3, hole_starts: &[u32]) {
        let Self { points, corners, earcut } = self;
        let Some(normal) = area.try_normalize() else { return };
        let (x, y) = normal.any_orthonormal_pair();
        earcut.earcut(
            points.iter().map(|point| [point.dot(x), point.dot(y)]),
            hole_starts,
            corners,
        );
        for triangle in corners.as_chunks_mut::<3>().0 {
            let [a, b, c] = triangle.map(|index| points[index as usize]);
            if (b - a).cross(c - a).dot(normal) < 0.0 {
                triangle.swap(1, 2);
            }
        }
    }

    /// The triangles so far, or if there are none, a fan over the first `count` points.
    fn triangles_or_fan(&mut self, count: usize) -> &[[u32; 3]] {
        if self.corners.is_empty() {
            self.corners.extend((2..count as u32).flat_map(|last| [0, last - 1, last]));
        }
        self.corners.as_chunks().0
    }
}

/// Twice the vector area of an outline that starts at the origin.
fn vector_area(outline: &[DVec3]) -> DVec3 {
    outline.windows(2).map(|pair| pair[0].cross(pair[1])).sum()
}

#[cfg(test)]
mod tests {
    use glam::{DQuat, dvec3};

    use super::*;

    #[test]
    fn a_concave_polygon_is_covered_exactly_from_whichever_corner_it_starts() {
        let u = [[0, 0], [3, 0], [3, 2], [2, 2], [2, 1], [1, 1], [1, 2], [0, 2]];
        let dart = [[0, 0], [2, 1], [4, 0], [2, 3]];
        let rotation = DQuat::from_axis_angle(dvec3(1.0, 2.0, 3.0).normalize(), 2.0);
        let place = |&[x, y]: &[i32; 2]| rotation * dvec3(x.into(), y.into(), 0.0) + 6e6;
        for (shape, area) in [(&u[..], 5.0), (&dart, 4.0)] {
            let mut outline: Vec<_> = shape.iter().map(place).collect();
            for _ in shape {
                outline.rotate_left(1);
                let mut covered = 0.0;
                for triangle in
                    Triangulator::default().triangulate(outline.iter().copied()).unwrap()
                {
                    let [a, b, c] = triangle.map(|index| outline[index as usize]);
                    let part = (b - a).cross(c - a).dot(rotation * DVec3::Z) / 2.0;
                    assert!(part > -1e-6);
                    covered += part;
                }
                assert!((covered - area).abs() < 1e-6, "{covered}");
            }
        }
    }

    /// A comb whose back runs along the x axis, in a tilted plane.
    fn comb(teeth: u32) -> Vec<DVec3> {
        let tooth = |x: f64| [(x + 1.0, 9.0), (x + 0.5, 9.0), (x + 0.5, 1.0), (x, 1.0)];
        let top = (0..teeth).rev().flat_map(|x| tooth(x.into()));
        let outline = [(0.0, 0.0), (teeth.into(), 0.0)].into_iter().chain(top);
        outline.map(|(x, y)| dvec3(x, -0.8 * y, 0.6 * y)).collect()
    }

    #[test]
    fn a_huge_concave_polygon_is_covered_exactly() {
        let outline = comb(75_000);
        let mut triangulator = Triangulator::default();
        let triangles = triangulator.triangulate(outline.iter().copied()).unwrap();
        let areas = triangles.iter().map(|triangle| {
            let [a, b, c] = triangle.map(|index| outline[index as usize]);
            (b - a).cross(c - a).dot(dvec3(0.0, -0.6, -0.8)) / 2.0
        });
        assert!(areas.clone().all(|area| area > 0.0));
        assert!((areas.sum::<f64>() / (75_000.0 * 5.0) - 1.0).abs() < 1e-9);
    }

    #[test]
    fn a_polygon_that_crosses_itself_is_refused_only_when_it_is_huge() {
        for (teeth, is_accepted) in [(500, true), (5000, false)] {
            let mut outline = comb(teeth);
            outline[100] *= dvec3(1.0, -3.0, -3.0);
            assert_eq!(
                Triangulator::default().triangulate(outline.into_iter()).is_ok(),
                is_accepted
            );
        }
    }
}
