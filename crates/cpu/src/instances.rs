//! A scene's instances, and the lookup from a visibility buffer pixel to its vertices.

use glam::{DMat3, Mat4, Vec3, Vec4};
use triptych_scene::shared::{Instance, View};
use triptych_scene::{Primitive, PrimitiveIndex, Scene, tables};

pub struct Instances {
    /// The same instance table that the shaders read.
    pub table: Vec<Instance>,
    /// A bound on each instance's scale: `max_scale_of` in `shaders/cull/instances.comp`.
    pub max_scales: Vec<f32>,
    /// Instance indices in draw order, each with its bounding sphere in scene space.
    pub draw_order: Vec<(u32, Vec4)>,
    /// The primitive of each instance.
    pub primitives: Vec<PrimitiveIndex>,
}

impl Instances {
    pub fn new(scene: &Scene, with_lods: bool) -> Self {
        let primitives = scene.instances().map(|instance| instance.index).collect();
        let table = tables::instance_table(scene, with_lods);
        let max_scale = |instance: &Instance| {
            let [x, y, z] = instance.rows.map(|row| row.truncate().as_dvec3());
            let rows = DMat3::from_cols(x, y, z);
            let squared = (rows * rows.transpose()).abs();
            (squared.x_axis + squared.y_axis + squared.z_axis).max_element().sqrt() as f32
        };
        let max_scales: Vec<_> = table.iter().map(max_scale).collect();
        let with_sphere = |index: u32| {
            let Instance { rows, sphere, .. } = table[index as usize];
            let centre = Vec3::from(rows.map(|row| row.dot(sphere.with_w(1.0))));
            // Transforming a centre far from its own origin loses precision, so pad the radius.
            let rounding = 1e-6 * sphere.abs().element_sum();
            (index, centre.extend((sphere.w + rounding) * max_scales[index as usize]))
        };
        let draw_order = tables::draw_order(&table).into_iter().map(with_sphere).collect();
        Self { table, max_scales, draw_order, primitives }
    }

    /// The primitive that a pixel's IDs name, and the triangle's vertex indices in the file's
    /// order.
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

/// The camera-relative model matrix. Subtracting the eye first keeps precision near the camera.
pub fn eye_from_object(instance: &Instance, view: &View) -> Mat4 {
    let [x, y, z] = instance.rows;
    let mut matrix = Mat4::from_cols(x, y, z, Vec4::W).transpose();
    matrix.w_axis -= view.eye.extend(0.0);
    matrix
}
