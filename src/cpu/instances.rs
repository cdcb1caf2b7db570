//! A scene's instances, and the way from a pixel of the visibility image to vertices.

use glam::{Mat4, Vec4};

use crate::scene::{Primitive, PrimitiveIndex, Scene, tables};
use crate::shared::{CHUNK_BITS, CHUNK_TRIANGLES, Instance, View};

pub struct Instances {
    /// The table that the shaders read.
    pub table: Vec<Instance>,
    /// What each instance places.
    pub primitives: Vec<PrimitiveIndex>,
}

impl Instances {
    pub fn new(scene: &Scene) -> Self {
        let primitives = scene.instances().map(|instance| instance.index).collect();
        Self { table: tables::instance_table(scene), primitives }
    }

    /// The primitive that a pixel sees, and the triangle's vertices in it, in the file's order.
    #[inline]
    pub fn corners<'a>(
        &self,
        scene: &'a Scene,
        [instance, triangle]: [u32; 2],
    ) -> (&'a Primitive, [u32; 3]) {
        let primitive = self.primitives[instance as usize].0;
        let chunk = &scene.clustered()[primitive].chunks[(triangle >> CHUNK_BITS) as usize];
        let corners = chunk.triangles[(triangle % CHUNK_TRIANGLES) as usize];
        (&scene.primitives[primitive], corners.map(|corner| chunk.vertices[corner as usize]))
    }
}

/// Subtracting the eye first keeps precision where it shows: near the camera.
pub fn eye_from_object(instance: &Instance, view: &View) -> Mat4 {
    let [x, y, z] = instance.rows;
    let mut matrix = Mat4::from_cols(x, y, z, Vec4::W).transpose();
    matrix.w_axis -= view.eye.extend(0.0);
    matrix
}
