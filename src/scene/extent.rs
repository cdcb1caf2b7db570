//! The box around a scene's placed triangles.

use glam::DMat3;
use rayon::prelude::*;

use super::{Bounds, Instance, Scene};

/// How many vertices may be transformed beyond one pass over all that the scene stores.
const SPARE_VERTICES: usize = 1 << 22;

/// Exact, unless that means transforming millions of repeated vertices. Then a turned instance
/// counts as its own box, turned, which still contains it.
///
/// Every vertex has to belong to a triangle. What is scaled to nothing does not count.
pub(super) fn of_placements(scene: &Scene) -> Bounds {
    let boxes: Vec<_> = (scene.primitives.par_iter())
        .map(|primitive| Bounds::of(primitive.positions.iter().map(|point| point.as_dvec3())))
        .collect();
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
