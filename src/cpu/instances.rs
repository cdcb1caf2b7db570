//! A scene's instances, and the way from a pixel of the visibility image to vertices.

use glam::{DMat3, Mat4, Vec3, Vec4};

use crate::scene::{Primitive, PrimitiveIndex, Scene, tables};
use crate::shared::{Instance, View};

pub struct Instances {
    /// The table that the shaders read.
    pub table: Vec<Instance>,
    /// `stretch_of` in `shaders/cull/instances.comp`, for each.
    pub stretches: Vec<f32>,
    /// Each with its sphere in scene space.
    pub draw_order: Vec<(u32, Vec4)>,
    /// What each instance places.
    pub primitives: Vec<PrimitiveIndex>,
}

impl Instances {
    pub fn new(scene: &Scene, with_lods: bool) -> Self {
        let primitives = scene.instances().map(|instance| instance.index).collect();
        let table = tables::instance_table(scene, with_lods);
        let stretch = |instance: &Instance| {
            let [x, y, z] = instance.rows.map(|row| row.truncate().as_dvec3());
            let rows = DMat3::from_cols(x, y, z);
            let squared = (rows * rows.transpose()).abs();
            (squared.x_axis + squared.y_axis + squared.z_axis).max_element().sqrt() as f32
        };
        let stretches: Vec<_> = table.iter().map(stretch).collect();
        let placed = |index: u32| {
            let Instance { rows, sphere, .. } = table[index as usize];
            let centre = Vec3::from(rows.map(|row| row.dot(sphere.with_w(1.0))));
            // A centre far from its own origin is placed only so exactly.
            let rounding = 1e-6 * sphere.abs().element_sum();
            (index, centre.extend((sphere.w + rounding) * stretches[index as usize]))
        };
        let draw_order = tables::draw_order(&table).into_iter().map(placed).collect();
        Self { table, stretches, draw_order, primitives }
    }

    /// The primitive that a pixel sees, and the triangle's vertices in it, in the file's order.
    #[inline(always)]
    pub fn corners<'a>(
        &self,
        scene: &'a Scene,
        [instance, triangle]: [u32; 2],
    ) -> (&'a Primitive, [u32; 3]) {
        let primitive = self.primitives[instance as usize].0;
        (&scene.primitives[primitive], scene.geometry(primitive, true).corners(triangle))
    }
}

/// Subtracting the eye first keeps precision where it shows: near the camera.
pub fn eye_from_object(instance: &Instance, view: &View) -> Mat4 {
    let [x, y, z] = instance.rows;
    let mut matrix = Mat4::from_cols(x, y, z, Vec4::W).transpose();
    matrix.w_axis -= view.eye.extend(0.0);
    matrix
}
