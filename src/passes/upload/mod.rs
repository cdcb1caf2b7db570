//! A scene and a sky on the device, in the form that `shaders/lib/scene.glsl` describes.

mod draw_order;
mod geometry;
mod lights;
mod materials;
mod sky;

use std::sync::Arc;

use anyhow::Result;
use draw_order::DrawOrder;
use geometry::Geometry;
use glam::Vec4;
use materials::Materials;
pub use sky::GpuSky;

use crate::gpu::{Device, StaticBuffer, Uploader};
use crate::scene::{AlphaMode, Bounds, Material, Placement, Scene};
use crate::shared::{CLASS_DOUBLE_SIDED, CLASS_MASKED, FLAG_MIRRORED, Instance, SceneTables};

pub struct GpuScene {
    pub draw_order: DrawOrder,
    pub materials: Materials,
    pub(super) geometry: Geometry,
    pub(super) lights: StaticBuffer,
    pub(super) light_count: u32,
    /// The model's units in one of scene space.
    pub(super) radius: f32,
    instances: StaticBuffer,
}

impl GpuScene {
    pub fn new(device: &Arc<Device>, scene: &Scene, anisotropy: f32) -> Result<Self> {
        let uploader = &mut Uploader::new(device);
        let (clustered, materials) =
            rayon::join(|| scene.clustered(), || Materials::new(uploader, scene, anisotropy));
        let geometry = Geometry::new(uploader, scene)?;
        let instances: Vec<_> = (scene.instances())
            .map(|instance| {
                let (first_chunk, clusters) = geometry.place_of(instance.index);
                let mirrored = instance.placement.transform.matrix3.determinant() < 0.0;
                Instance {
                    rows: rows_of(instance.placement, &scene.bounds),
                    sphere: clustered[instance.index.0].sphere,
                    first_chunk,
                    first_cluster: clusters.start,
                    cluster_count: clusters.len() as u32,
                    material: instance.primitive.material.0 as u32,
                    flags: class_of(instance.material) | if mirrored { FLAG_MIRRORED } else { 0 },
                    ..Default::default()
                }
            })
            .collect();
        let lights: Vec<_> =
            scene.lights.iter().map(|light| lights::in_scene_space(light, &scene.bounds)).collect();
        Ok(Self {
            instances: uploader.table("instances", &instances)?,
            draw_order: DrawOrder::new(uploader, &instances)?,
            lights: uploader.table("lights", &lights)?,
            light_count: lights.len() as u32,
            radius: scene.bounds.radius() as f32,
            materials: materials?,
            geometry,
        })
    }

    pub(super) fn tables(&self) -> SceneTables {
        SceneTables {
            instances: self.instances.index(),
            chunks: self.geometry.chunks.index(),
            clusters: self.geometry.clusters.index(),
            materials: self.materials.table.index(),
        }
    }
}

/// Blended materials are drawn opaque.
pub(super) fn class_of(material: &Material) -> u32 {
    let masked = if matches!(material.alpha, AlphaMode::Mask { .. }) { CLASS_MASKED } else { 0 };
    masked | if material.double_sided { CLASS_DOUBLE_SIDED } else { 0 }
}

/// The transform to scene space, made relative to the scene before it is rounded.
pub(super) fn rows_of(placement: &Placement, bounds: &Bounds) -> [Vec4; 3] {
    let (basis, origin) =
        (placement.transform.matrix3, placement.transform.translation - bounds.centre());
    std::array::from_fn(|row| (basis.row(row).extend(origin[row]) / bounds.radius()).as_vec4())
}
