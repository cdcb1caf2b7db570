//! The CDFs of the emissive triangles, on the device.

use std::sync::Arc;

use anyhow::Result;
use triptych_scene::{FlatScene, sampling};

use crate::gpu::{Device, StaticBuffer, Uploader};
use crate::shared;

/// The distribution for sampling emissive triangles.
pub struct Emitters {
    on_host: sampling::Emitters,
    by_instance: StaticBuffer,
    cdfs: StaticBuffer,
}

impl Emitters {
    /// Keeps the buffers of `previous` if no edit since has touched an emitter.
    pub fn sync(previous: Option<Self>, device: &Arc<Device>, scene: &FlatScene) -> Result<Self> {
        let (mut on_host, buffers) = match previous {
            Some(Self { on_host, by_instance, cdfs }) => (on_host, Some((by_instance, cdfs))),
            None => Default::default(),
        };
        let (by_instance, cdfs) = match (on_host.sync(scene)?, buffers) {
            (false, Some(buffers)) => buffers,
            _ => {
                let mut uploader = Uploader::new(device);
                (
                    uploader.table("emitters", &on_host.by_instance)?,
                    uploader.table("emissive triangles", &on_host.cdfs)?,
                )
            }
        };
        Ok(Self { on_host, by_instance, cdfs })
    }

    pub fn indices(&self) -> shared::Emitters {
        let (by_instance, cdfs) = (self.by_instance.index(), self.cdfs.index());
        shared::Emitters { by_instance, cdfs, instance_count: self.on_host.instance_count }
    }
}
