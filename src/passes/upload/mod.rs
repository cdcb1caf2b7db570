//! A scene and an environment map on the device, in the form that `shaders/lib/scene.glsl`
//! describes.

mod draw_order;
mod elements;
mod geometry;
mod light_sampler;
mod materials;
mod pages;
mod sky;

use std::sync::Arc;

use anyhow::Result;
use draw_order::DrawOrder;
use elements::Elements;
use geometry::Geometry;
pub use light_sampler::LightSampler;
use materials::Materials;
pub(super) use materials::upload_texture;
pub use sky::{GpuEnvironment, GpuGround};
use triptych_scene::shading::light_table;
use triptych_scene::tables::InstanceTemplates;
use triptych_scene::{FlatScene, InstanceChanges, MemoryFootprint, Snapshot};

use crate::gpu::{Device, StaticBuffer, Uploader};
use crate::shared::SceneTables;

pub struct GpuScene {
    pub draw_order: DrawOrder,
    pub materials: Materials,
    pub(super) geometry: Geometry,
    pub(super) elements: Elements,
    pub(super) lights: StaticBuffer,
    pub light_count: u32,
    /// The length in world space of one unit of scene space.
    pub(super) radius: f32,
    /// The origin of scene space, in world space.
    pub(super) centre: glam::Vec3,
    /// The radius of the scene's bounds, in scene space.
    pub(super) bounding_radius: f32,
    instances: StaticBuffer,
    templates: InstanceTemplates,
    snapshot: Snapshot,
}

/// The host memory of the tables that are staged for upload.
const UPLOAD_FOOTPRINT: MemoryFootprint =
    MemoryFootprint { primitive: 1000, triangle: 4, vertex: 0, instance: 150 };

impl GpuScene {
    /// Puts a scene on the device. Of `previous`, all that has not changed is kept.
    pub fn sync(previous: Option<Self>, device: &Arc<Device>, scene: &FlatScene) -> Result<Self> {
        let (mut snapshot, geometry, materials, instances, lights) = match previous {
            Some(previous) if previous.snapshot.is_current(scene) => return Ok(previous),
            Some(Self {
                snapshot,
                geometry,
                materials,
                instances,
                templates,
                draw_order,
                elements,
                lights,
                light_count,
                ..
            }) => (
                snapshot,
                Some(geometry),
                Some(materials),
                Some((instances, templates, draw_order, elements)),
                Some((lights, light_count)),
            ),
            None => Default::default(),
        };
        let changes = snapshot.advance(scene);
        let _reservation = scene.reserve(&changes, UPLOAD_FOOTPRINT, "uploading")?;
        let (uploader, keys) = (&mut Uploader::new(device), &snapshot.geometry);

        let materials = match materials {
            Some(materials) if !changes.materials => materials,
            previous => {
                rayon::join(|| scene.build_clusters(), || Materials::new(uploader, scene, previous))
                    .1?
            }
        };
        let geometry = Geometry::sync(geometry, uploader, scene, keys, &changes.geometry)?;
        let (instances, templates, draw_order, elements) = match (instances, &changes.instances) {
            (
                Some((instances, templates, draw_order, elements)),
                InstanceChanges::Moved(objects),
            ) => {
                let runs = objects.iter().map(|&object| {
                    let entries = templates.entries(scene, scene.instances_of(object));
                    (scene.layouts()[object].instances.start, Vec::from_iter(entries))
                });
                uploader.patch_items(&instances, runs)?;
                (instances, templates, draw_order, elements)
            }
            _ => {
                let templates = InstanceTemplates::new(scene, keys);
                let table = templates.table(scene);
                (
                    uploader.table("instances", &table)?,
                    templates,
                    DrawOrder::new(uploader, &table)?,
                    Elements::new(uploader, scene, &geometry)?,
                )
            }
        };
        let (lights, light_count) = match lights.filter(|_| !changes.lights) {
            Some(lights) => lights,
            None => {
                let table = light_table(scene);
                (uploader.table("lights", &table)?, table.len() as u32)
            }
        };
        let radius = scene.space().radius;
        Ok(Self {
            radius: radius as f32,
            centre: scene.space().centre.as_vec3(),
            bounding_radius: (scene.loose_bounds().radius() / radius) as f32,
            draw_order,
            materials,
            geometry,
            elements,
            lights,
            light_count,
            instances,
            templates,
            snapshot,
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
