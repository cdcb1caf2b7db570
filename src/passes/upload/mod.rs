//! A scene and an environment map on the device, in the form that `shaders/lib/scene.glsl`
//! describes.

mod draw_order;
mod geometry;
mod importance;
mod materials;
mod sky;

use std::sync::Arc;

use anyhow::Result;
use draw_order::DrawOrder;
use geometry::Geometry;
pub use importance::Emitters;
use materials::Materials;
pub use sky::GpuEnvironment;
use triptych_scene::Scene;
use triptych_scene::shading::light_table;
use triptych_scene::tables::instance_table;

use crate::gpu::{Device, StaticBuffer, Uploader};
use crate::shared::SceneTables;

pub struct GpuScene {
    pub draw_order: DrawOrder,
    pub materials: Materials,
    pub(super) geometry: Geometry,
    pub(super) lights: StaticBuffer,
    pub(super) light_count: u32,
    /// The scene's bounding radius: the model's units in one unit of scene space.
    pub(super) radius: f32,
    instances: StaticBuffer,
}

impl GpuScene {
    pub fn new(device: &Arc<Device>, scene: &Scene, with_lods: bool) -> Result<Self> {
        let uploader = &mut Uploader::new(device);
        let (_, materials) = rayon::join(|| scene.clustered(), || Materials::new(uploader, scene));
        let geometry = Geometry::new(uploader, scene, with_lods)?;
        Self::place(uploader, scene, geometry, materials?)
    }

    /// Updates the scene to another pose of the same model. Textures, triangles and rigid meshes
    /// stay where they are.
    pub fn follow(self, device: &Arc<Device>, scene: &Scene) -> Result<Self> {
        let uploader = &mut Uploader::new(device);
        self.geometry.follow(uploader, scene)?;
        Self::place(uploader, scene, self.geometry, self.materials)
    }

    /// Uploads all that depends on the pose: instances, draw order and lights.
    fn place(
        uploader: &mut Uploader,
        scene: &Scene,
        geometry: Geometry,
        materials: Materials,
    ) -> Result<Self> {
        let (instances, lights) = (instance_table(scene, geometry.with_lods), light_table(scene));
        Ok(Self {
            instances: uploader.table("instances", &instances)?,
            draw_order: DrawOrder::new(uploader, &instances)?,
            lights: uploader.table("lights", &lights)?,
            light_count: lights.len() as u32,
            radius: scene.bounds.radius() as f32,
            materials,
            geometry,
        })
    }

    pub(super) fn tables(&self) -> SceneTables {
        SceneTables {
            instances: self.instances.index(),
            chunks: self.geometry.chunks.index(),
            clusters: self.geometry.clusters.index(),
            materials: self.materials.core.index(),
            layers: self.materials.layers.index(),
        }
    }
}
