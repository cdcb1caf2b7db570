//! The support points of a scene: its farthest vertices in given directions. They give its exact
//! bounds and its silhouette.

use std::collections::HashMap;

use glam::DVec3;
use rayon::prelude::*;

use super::{Bounds, FlatInstance, FlatScene};

impl FlatScene {
    /// The world-space bounding box of the visible objects.
    pub fn bounds(&self) -> Bounds {
        if !self.has_transforms() {
            return self.loose_bounds();
        }
        // The search runs outside the lock: a rayon thread may steal work that calls this again.
        self.tight_bounds.get().copied().unwrap_or_else(|| {
            let directions = DVec3::AXES.map(|axis| [axis, -axis]);
            let bounds = Bounds::of(self.support_points(directions.as_flattened())).or_unit_cube();
            *self.tight_bounds.get_or_init(|| bounds)
        })
    }

    /// For each direction, the support point: the world-space vertex that lies farthest along it.
    pub fn support_points(&self, directions: &[DVec3]) -> Vec<DVec3> {
        directions.par_iter().filter_map(|&direction| self.support_point(direction)).collect()
    }

    /// The object-space bounding box of an instance's primitive.
    pub fn box_of(&self, instance: &FlatInstance) -> Bounds {
        let (model, index) = self.locate(instance.primitive_index);
        model.primitive_bounds[index]
    }

    /// Finds the world-space vertex farthest along `direction`; `None` if no instance is shown. By
    /// branch and bound, an instance is searched only if its box reaches past the best so far.
    fn support_point(&self, direction: DVec3) -> Option<DVec3> {
        let local = |instance: &FlatInstance| instance.transform.matrix3.transpose() * direction;
        let upper_bound = |instance: &FlatInstance| {
            let (Bounds { min, max }, local) = (self.box_of(instance), local(instance));
            (min * local).max(max * local).element_sum()
                + instance.transform.translation.dot(direction)
        };
        // A pose hides a placement by shrinking it into a corner of its model's bounds.
        let is_shown = |instance: &FlatInstance| {
            let Bounds { min, max } = self.box_of(instance);
            let size = || (instance.placement.transform.matrix3.abs() * (max - min)).length();
            instance.placement.anchor.is_none()
                || size() > 1e-7 * self.locate(instance.primitive_index).0.bounds.radius()
        };
        // Instances that differ only by a translation share one search.
        let mut searched = HashMap::new();
        let mut search = |instance: &FlatInstance| {
            let local = local(instance);
            let key = (instance.primitive_index, local.to_array().map(f64::to_bits));
            let vertex = *searched.entry(key).or_insert_with(|| {
                let vertices = instance.primitive.bounded_positions();
                vertices.reduce(
                    |best, next| if next.dot(local) > best.dot(local) { next } else { best },
                )
            });
            instance.transform.transform_point3(vertex.unwrap_or_default())
        };
        let shown =
            || self.instances().filter(is_shown).map(|instance| (upper_bound(&instance), instance));
        let mut best = search(&shown().max_by(|a, b| a.0.total_cmp(&b.0))?.1);
        for (upper_bound, instance) in shown() {
            if upper_bound > best.dot(direction) {
                let point = search(&instance);
                best = if point.dot(direction) > best.dot(direction) { point } else { best };
            }
        }
        Some(best)
    }
}
