//! The world-space bounding box and support points of a scene's instances.

use std::collections::HashMap;

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::{Bounds, Instance, Scene};

/// The budget of vertices to transform, beyond one pass over all that the scene stores.
const EXTRA_VERTEX_BUDGET: usize = 1 << 22;

/// Computes the scene's bounds. They are exact, unless that means transforming millions of
/// instanced vertices. A rotated instance then contributes its transformed box, which is
/// conservative.
///
/// Every vertex must belong to a triangle. Instances with zero scale are ignored.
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

    let visible =
        scene.instances().filter(|instance| instance.placement.transform.matrix3 != DMat3::ZERO);
    let (aligned, rotated): (Vec<_>, Vec<_>) =
        visible.partition(|instance| is_axis_aligned(instance.placement.transform.matrix3));
    let stored: usize = scene.primitives.iter().map(|primitive| primitive.positions.len()).sum();
    let work: usize = rotated.iter().map(|instance| instance.primitive.positions.len()).sum();
    let affordable = work <= stored + EXTRA_VERTEX_BUDGET;
    let rotated = rotated
        .par_iter()
        .map(|instance| if affordable { by_vertices(instance) } else { by_box(instance) });
    aligned.par_iter().map(by_box).chain(rotated).reduce(Bounds::default, Bounds::union)
}

impl Scene {
    /// The object-space bounding box of each primitive.
    pub fn primitive_bounds(&self) -> Vec<Bounds> {
        (self.primitives.par_iter())
            .map(|primitive| Bounds::of(primitive.positions.iter().map(|point| point.as_dvec3())))
            .collect()
    }

    /// For each direction, the support point: the world-space vertex that lies farthest along it.
    pub fn support_points(&self, directions: &[DVec3]) -> Vec<DVec3> {
        let boxes = self.primitive_bounds();
        let support = |&direction: &DVec3| self.support_point(direction, &boxes);
        directions.par_iter().filter_map(support).collect()
    }

    /// Finds one support point by branch and bound: an instance is searched only if its box reaches
    /// past the best vertex so far.
    fn support_point(&self, direction: DVec3, boxes: &[Bounds]) -> Option<DVec3> {
        let local =
            |instance: &Instance| instance.placement.transform.matrix3.transpose() * direction;
        let upper_bound = |instance: &Instance| {
            let (Bounds { min, max }, local) = (boxes[instance.index.0], local(instance));
            (min * local).max(max * local).element_sum()
                + instance.placement.transform.translation.dot(direction)
        };
        // A pose hides a placement by shrinking it into a corner of the bounds; ignore those.
        let is_visible = |instance: &Instance| {
            let Bounds { min, max } = boxes[instance.index.0];
            let size = (instance.placement.transform.matrix3.abs() * (max - min)).length();
            instance.placement.anchor.is_none() || size > 1e-7 * self.bounds.radius()
        };
        // Instances that differ only by a translation share one search.
        let mut searched = HashMap::new();
        let mut search = |instance: &Instance| {
            let local = local(instance);
            let key = (instance.index, local.to_array().map(f64::to_bits));
            let vertex = *searched.entry(key).or_insert_with(|| {
                let vertices = instance.primitive.positions.iter().map(|vertex| vertex.as_dvec3());
                vertices.reduce(
                    |best, next| if next.dot(local) > best.dot(local) { next } else { best },
                )
            });
            instance.placement.transform.transform_point3(vertex.unwrap_or_default())
        };
        let visible = || self.instances().filter(is_visible);
        let mut best = search(&visible().max_by(|a, b| upper_bound(a).total_cmp(&upper_bound(b)))?);
        for instance in visible() {
            if upper_bound(&instance) > best.dot(direction) {
                let point = search(&instance);
                best = if point.dot(direction) > best.dot(direction) { point } else { best };
            }
        }
        Some(best)
    }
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
    fn placed_triangle(transforms: &[DAffine3]) -> Scene {
        let positions = vec![glam::Vec3::ZERO, glam::Vec3::X, glam::Vec3::Y];
        let triangle = Primitive { triangles: vec![[0, 1, 2]], positions, ..Primitive::default() };
        let mut scene = Scene::of_primitive("", triangle, Material::default());
        let placement = scene.placements.remove(0);
        scene.placements.extend(
            transforms.iter().map(|&transform| Placement { transform, ..placement.clone() }),
        );
        scene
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
        let mut scene = placed_triangle(&vec![DAffine3::from_rotation_z(FRAC_PI_4); 4000]);
        scene.primitives[0].positions = scene.primitives[0].positions.repeat(50_000);
        assert!(of_placements(&scene).max.abs_diff_eq(dvec3(FRAC_1_SQRT_2, SQRT_2, 0.0), 1e-12));
    }
}
