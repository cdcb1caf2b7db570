//! What NEE picks lights with, on the device: the light BVHs, and the tables of emissive triangles.

use std::sync::Arc;

use anyhow::Result;
use triptych_scene::sampling::{Emitters, LightBvh};
use triptych_scene::shading::light_table;
use triptych_scene::{FlatScene, Snapshot};

use crate::gpu::{Device, StaticBuffer, Uploader};
use crate::shared;

/// The distributions for sampling punctual lights and emissive triangles.
pub struct LightSampler {
    snapshot: Snapshot,
    /// The nodes of the punctual lights' BVH, and the number of those lights.
    punctual: (StaticBuffer, u32),
    emitters: Emitters,
    /// The emitters' BVH, their table, their index by instance, and their CDFs.
    tables: [StaticBuffer; 4],
}

impl LightSampler {
    /// Keeps the buffers of `previous` that no edit since has touched.
    pub fn sync(previous: Option<Self>, device: &Arc<Device>, scene: &FlatScene) -> Result<Self> {
        let (mut snapshot, punctual, mut emitters, tables) = match previous {
            Some(previous) if previous.snapshot.is_current(scene) => return Ok(previous),
            Some(Self { snapshot, punctual, emitters, tables }) => {
                (snapshot, Some(punctual), emitters, Some(tables))
            }
            None => Default::default(),
        };
        let mut uploader = Uploader::new(device);
        let punctual = match (snapshot.advance(scene).lights, punctual) {
            (false, Some(punctual)) => punctual,
            _ => {
                let lights = light_table(scene);
                let nodes = LightBvh::of_punctual(&lights).nodes;
                (uploader.table("light BVH nodes", &nodes)?, lights.len() as u32)
            }
        };
        let tables = match (emitters.sync(scene)?, tables) {
            (false, Some(tables)) => tables,
            _ => [
                uploader.table("emitter BVH nodes", &emitters.bvh.nodes)?,
                uploader.table("emitters", &emitters.table)?,
                uploader.table("instances' emitters", &emitters.by_instance)?,
                uploader.table("emissive triangles", &emitters.cdfs)?,
            ],
        };
        Ok(Self { snapshot, punctual, emitters, tables })
    }

    /// The punctual lights' BVH, and the emitters.
    pub fn indices(&self) -> (shared::LightBvh, shared::Emitters) {
        let [nodes, table, by_instance, cdfs] = self.tables.each_ref().map(StaticBuffer::index);
        let bvh = shared::LightBvh { nodes, light_count: self.emitters.table.len() as u32 };
        (
            shared::LightBvh { nodes: self.punctual.0.index(), light_count: self.punctual.1 },
            shared::Emitters { bvh, table, by_instance, cdfs },
        )
    }
}
