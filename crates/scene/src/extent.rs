//! The bounding box of a model's instances.

use glam::DMat3;
use rayon::prelude::*;

use super::{Bounds, Instance, Model};

/// How many vertices may be transformed to get exact bounds, beyond the number that a model stores.
const EXTRA_VERTEX_BUDGET: usize = 1 << 22;

/// Computes the model's bounds. They are exact, unless that means transforming millions of
/// instanced vertices. A rotated instance then contributes its transformed box, which is
/// conservative.
///
/// Every vertex must belong to a triangle. Instances with zero scale are ignored.
pub(super) fn of_placements(model: &Model) -> Bounds {
    let boxes = &model.primitive_bounds;
    let by_box =
        |instance: &Instance| boxes[instance.index.0].transformed(&instance.placement.transform);
    let by_vertices = |instance: &Instance| {
        let points = instance.primitive.bounded_positions();
        Bounds::of(points.map(|point| instance.placement.transform.transform_point3(point)))
    };

    let visible =
        model.instances().filter(|instance| instance.placement.transform.matrix3 != DMat3::ZERO);
    let (aligned, rotated): (Vec<_>, Vec<_>) =
        visible.partition(|instance| is_axis_aligned(instance.placement.transform.matrix3));
    let stored: usize = model.primitives.iter().map(|primitive| primitive.positions.len()).sum();
    let work: usize = rotated.iter().map(|instance| instance.primitive.positions.len()).sum();
    let affordable = work <= stored + EXTRA_VERTEX_BUDGET;
    let rotated = rotated
        .par_iter()
        .map(|instance| if affordable { by_vertices(instance) } else { by_box(instance) });
    aligned.par_iter().map(by_box).chain(rotated).reduce(Bounds::default, Bounds::union)
}

/// The object-space bounding box of each primitive.
pub(super) fn of_primitives(model: &Model) -> Vec<Bounds> {
    (model.primitives.par_iter())
        .map(|primitive| Bounds::of(primitive.bounded_positions()))
        .collect()
}

/// Whether each world axis depends on one object axis, so that a tight box stays tight.
fn is_axis_aligned(matrix: DMat3) -> bool {
    (0..3).all(|row| matrix.row(row).to_array().iter().filter(|&&value| value != 0.0).count() <= 1)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_4, SQRT_2};

    use glam::{DAffine3, DVec3, dvec3};

    use super::*;
    use crate::{Material, Placement, Primitive};

    /// The triangle from the origin to +X and +Y, at each of `transforms`.
    fn placed_triangle(transforms: &[DAffine3]) -> Model {
        let positions = vec![glam::Vec3::ZERO, glam::Vec3::X, glam::Vec3::Y];
        let triangle = Primitive { triangles: vec![[0, 1, 2]], positions, ..Primitive::default() };
        let mut model = Model::of_primitive("", triangle, Material::default());
        let placement = model.placements.remove(0);
        model.placements.extend(
            transforms.iter().map(|&transform| Placement { transform, ..placement.clone() }),
        );
        model.primitive_bounds = of_primitives(&model);
        model
    }

    #[test]
    fn a_rotated_mesh_far_away_is_bounded_exactly() {
        let far = DVec3::X * 10_000_000.4;
        let transform = DAffine3::from_translation(far) * DAffine3::from_rotation_z(FRAC_PI_4);
        let bounds = of_placements(&placed_triangle(&[transform]));
        assert!((bounds.min - far).abs_diff_eq(dvec3(-FRAC_1_SQRT_2, 0.0, 0.0), 1e-8));
        assert!((bounds.max - far).abs_diff_eq(dvec3(FRAC_1_SQRT_2, FRAC_1_SQRT_2, 0.0), 1e-8));
    }

    #[test]
    fn thousands_of_rotated_instances_of_a_large_mesh_are_bounded_by_their_boxes() {
        let mut model = placed_triangle(&vec![DAffine3::from_rotation_z(FRAC_PI_4); 4000]);
        model.primitives[0].positions = model.primitives[0].positions.repeat(50_000);
        assert!(of_placements(&model).max.abs_diff_eq(dvec3(FRAC_1_SQRT_2, SQRT_2, 0.0), 1e-12));
    }
}
