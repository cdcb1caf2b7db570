//! How far a scene's placed triangles reach: their box, and their extreme points.

use std::collections::HashMap;

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::{Bounds, Instance, Scene};

/// How many vertices may be transformed beyond one pass over all that the scene stores.
const SPARE_VERTICES: usize = 1 << 22;

/// Exact, unless that means transforming millions of repeated vertices. Then a turned instance
/// counts as its own box, turned, which still contains it.
///
/// Every vertex has to belong to a triangle. What is scaled to nothing does not count.
pub(super) fn of_placements(scene: &Scene) -> Bounds {
    let boxes = scene.primitive_bounds();
    let by_box = |instance: &Instance| {
        let corners = boxes[instance.index.0].corners();
        Bounds::of(corners.map(|corner| instance.placement.transform.transform_point3(corner)))
    };
    let by_vertices = |instance: &Instance| {
        let points = instance.primitive.positions.iter().map(|point| point.as_dvec3());
        Bounds::of(points.map(|point| instance.placement.transform.transform_point3(point)))
    };

    let seen = scene.instances().filter(|it| it.placement.transform.matrix3 != DMat3::ZERO);
    let (aligned, turned): (Vec<_>, Vec<_>) =
        seen.partition(|instance| keeps_axes(instance.placement.transform.matrix3));
    let stored: usize = scene.primitives.iter().map(|primitive| primitive.positions.len()).sum();
    let work: usize = turned.iter().map(|instance| instance.primitive.positions.len()).sum();
    let affordable = work <= stored + SPARE_VERTICES;
    let turned = turned.par_iter().map(|it| if affordable { by_vertices(it) } else { by_box(it) });
    aligned.par_iter().map(by_box).chain(turned).reduce(Bounds::default, Bounds::union)
}

impl Scene {
    /// The box around each primitive, in its own space.
    pub(crate) fn primitive_bounds(&self) -> Vec<Bounds> {
        (self.primitives.par_iter())
            .map(|primitive| Bounds::of(primitive.positions.iter().map(|point| point.as_dvec3())))
            .collect()
    }

    /// For each direction, the placed vertex that lies farthest along it: its support point.
    pub(crate) fn support_points(&self, directions: &[DVec3]) -> Vec<DVec3> {
        let boxes = self.primitive_bounds();
        let support = |&direction: &DVec3| self.support_point(direction, &boxes);
        directions.par_iter().filter_map(support).collect()
    }

    /// Branch and bound: an instance is searched only if its box reaches past the best vertex so far.
    fn support_point(&self, direction: DVec3, boxes: &[Bounds]) -> Option<DVec3> {
        let local = |it: &Instance| it.placement.transform.matrix3.transpose() * direction;
        let upper_bound = |it: &Instance| {
            let (Bounds { min, max }, local) = (boxes[it.index.0], local(it));
            (min * local).max(max * local).element_sum()
                + it.placement.transform.translation.dot(direction)
        };
        // What a pose hides waits as a speck in a corner of the bounds.
        let is_shown = |it: &Instance| {
            let Bounds { min, max } = boxes[it.index.0];
            let size = (it.placement.transform.matrix3.abs() * (max - min)).length();
            it.placement.anchor.is_none() || size > 1e-7 * self.bounds.radius()
        };
        // Instances that differ only by a translation share one search.
        let mut searched = HashMap::new();
        let mut search = |it: &Instance| {
            let local = local(it);
            let key = (it.index, local.to_array().map(f64::to_bits));
            let vertex = *searched.entry(key).or_insert_with(|| {
                let vertices = it.primitive.positions.iter().map(|vertex| vertex.as_dvec3());
                vertices.reduce(
                    |best, next| if next.dot(local) > best.dot(local) { next } else { best },
                )
            });
            it.placement.transform.transform_point3(vertex.unwrap_or_default())
        };
        let shown = || self.instances().filter(is_shown);
        let mut best = search(&shown().max_by(|a, b| upper_bound(a).total_cmp(&upper_bound(b)))?);
        for instance in shown() {
            if upper_bound(&instance) > best.dot(direction) {
                let point = search(&instance);
                best = if point.dot(direction) > best.dot(direction) { point } else { best };
            }
        }
        Some(best)
    }
}

/// Whether each world axis depends on one object axis, so that a tight box stays tight.
fn keeps_axes(matrix: DMat3) -> bool {
    (0..3).all(|row| matrix.row(row).to_array().iter().filter(|&&value| value != 0.0).count() <= 1)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_4, SQRT_2};

    use glam::{DAffine3, DVec3, dvec3};

    use super::*;
    use crate::import::tests::placed_triangle;

    #[test]
    fn a_turned_mesh_far_away_is_bounded_exactly() {
        let far = DVec3::X * 10_000_000.4;
        let transform = DAffine3::from_translation(far) * DAffine3::from_rotation_z(FRAC_PI_4);
        let bounds = of_placements(&placed_triangle(&[transform]));
        assert!((bounds.min - far).abs_diff_eq(dvec3(-FRAC_1_SQRT_2, 0.0, 0.0), 1e-8));
        assert!((bounds.max - far).abs_diff_eq(dvec3(FRAC_1_SQRT_2, FRAC_1_SQRT_2, 0.0), 1e-8));
    }

    #[test]
    fn thousands_of_turned_instances_of_a_large_mesh_are_bounded_by_their_boxes() {
        let mut scene = placed_triangle(&vec![DAffine3::from_rotation_z(FRAC_PI_4); 4000]);
        scene.primitives[0].positions = scene.primitives[0].positions.repeat(50_000);
        assert!(of_placements(&scene).max.abs_diff_eq(dvec3(FRAC_1_SQRT_2, SQRT_2, 0.0), 1e-12));
    }
}
