//! A scene's instances, and the lookup from a visibility buffer pixel to its vertices.

use anyhow::{Context, Result};
use glam::{DMat3, Mat4, Vec3, Vec4};
use triptych_scene::shared::{CLASS_COUNT, Instance, PointRun, View};
use triptych_scene::{FlatScene, GeometryKey, Primitive, PrimitiveIndex, Topology, tables};

#[derive(Default)]
pub struct Instances {
    /// The instance table, laid out as the GPU's shaders read it.
    pub table: Vec<Instance>,
    /// A bound on each instance's scale: `max_scale_of` in `shaders/cull/instances.comp`.
    pub max_scales: Vec<f32>,
    /// Instance indices in draw order, each with its bounding sphere in scene space.
    pub draw_order: Vec<(u32, Vec4)>,
    /// The primitive of each instance.
    pub primitives: Vec<PrimitiveIndex>,
    /// The instances of points and lines.
    pub point_runs: Vec<PointRun>,
    templates: tables::InstanceTemplates,
}

impl Instances {
    pub fn new(scene: &FlatScene, keys: &[GeometryKey]) -> Result<Self> {
        let primitives = scene.instances().map(|instance| instance.primitive_index).collect();
        let templates = tables::InstanceTemplates::new(scene, keys);
        let table = templates.table(scene);
        let max_scales: Vec<_> = table.iter().map(max_scale).collect();
        let with_sphere = |index: u32| {
            (index, bounding_sphere(&table[index as usize], max_scales[index as usize]))
        };
        let draw_order = tables::draw_order(&table).into_iter().map(with_sphere).collect();
        let (point_runs, _) = tables::point_runs(scene).context(tables::TOO_MANY_POINTS)?;
        Ok(Self { table, max_scales, draw_order, primitives, point_runs, templates })
    }

    /// Updates the instance transforms and bounding spheres of the scene objects at these indices.
    pub fn move_objects(&mut self, scene: &FlatScene, objects: &[usize]) {
        let Self { table, max_scales, draw_order, templates, .. } = self;
        for &object in objects {
            let entries = templates.entries(scene, scene.instances_of(object));
            for (index, entry) in scene.layouts()[object].instances.clone().zip(entries) {
                (table[index], max_scales[index]) = (entry, max_scale(&entry));
                let sort_key = |index: usize| (table[index].flags % CLASS_COUNT, index);
                let place = draw_order
                    .partition_point(|&(other, _)| sort_key(other as usize) < sort_key(index));
                draw_order[place].1 = bounding_sphere(&entry, max_scales[index]);
            }
        }
    }

    /// Looks up a visibility buffer pixel's IDs: returns the primitive, and the triangle's vertex
    /// indices in the model file's corner order.
    #[inline(always)]
    pub fn corners<'a>(
        &self,
        scene: &'a FlatScene,
        [instance, triangle]: [u32; 2],
    ) -> (&'a Primitive, [u32; 3]) {
        let (primitive, geometry) = scene.geometry(self.primitives[instance as usize]);
        // A point's number in the clustered order is its vertex's, which spares two cache misses.
        (
            primitive,
            if primitive.topology == Topology::Points {
                [triangle; 3]
            } else {
                geometry.corners(triangle)
            },
        )
    }
}

/// A bound on how much an instance's transform enlarges a length, by Gershgorin's circle theorem.
fn max_scale(instance: &Instance) -> f32 {
    let [x, y, z] = instance.rows.map(|row| row.truncate().as_dvec3());
    let rows = DMat3::from_cols(x, y, z);
    let squared = (rows * rows.transpose()).abs();
    (squared.x_axis + squared.y_axis + squared.z_axis).max_element().sqrt() as f32
}

/// An instance's bounding sphere in scene space.
fn bounding_sphere(&Instance { rows, sphere, .. }: &Instance, max_scale: f32) -> Vec4 {
    let centre = Vec3::from(rows.map(|row| row.dot(sphere.with_w(1.0))));
    // Transforming a centre far from its own origin loses precision, so pad the radius.
    let rounding = 1e-6 * sphere.abs().element_sum();
    centre.extend((sphere.w + rounding) * max_scale)
}

/// The camera-relative model matrix. Subtracting the eye first keeps precision near the camera.
pub fn eye_from_object(instance: &Instance, view: &View) -> Mat4 {
    let [x, y, z] = instance.rows;
    let mut matrix = Mat4::from_cols(x, y, z, Vec4::W).transpose();
    matrix.w_axis -= view.eye.extend(0.0);
    matrix
}
