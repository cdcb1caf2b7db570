//! The [`Renderer`]: it keeps a device and a scene ready, and runs the frames of a picture.
//!
//! `frame` lists the passes of one frame.

mod agreement;
mod assets;
mod bench;
mod camera;
mod capture;
mod frame;
mod job;
pub(crate) mod live;
mod outputs;
mod pipeline;
mod probe;
mod settings;
mod triptych;
mod view;
mod vulkan;

pub(crate) use agreement::{Agreement, Rendering};
use anyhow::Result;
pub(crate) use assets::Prepared;
pub(crate) use bench::Timing;
pub use camera::Camera;
pub(crate) use camera::Pose;
use glam::DVec2;
pub use pipeline::Pipeline;
pub(crate) use probe::Hit;
pub use settings::{Background, DeviceOptions, Settings, Sky, Tonemap};
pub(crate) use triptych::{Panel, Triptych};
pub(crate) use vulkan::Vulkan;

pub use crate::gpu::Feature;
use crate::graph::Description;
use crate::picture::{Aov, Picture};
use crate::scene::Scene;

/// Renders scenes on one device.
///
/// It keeps the last scene and sky that it drew on the device, so a second picture of them is quick.
pub struct Renderer {
    vulkan: Vulkan,
}

impl Renderer {
    /// Starts a device.
    ///
    /// # Errors
    ///
    /// When there is no Vulkan 1.2 driver with descriptor indexing, or none that `options` allows.
    pub fn new(options: &DeviceOptions) -> Result<Self> {
        Ok(Self { vulkan: Vulkan::new(options)? })
    }

    /// What the driver calls the device.
    pub fn device_name(&self) -> &str {
        &self.vulkan.device.adapter.name
    }

    /// The pipelines that the device offers.
    pub fn pipelines(&self) -> Vec<Pipeline> {
        Pipeline::ALL.into_iter().filter(|&pipeline| self.obstacle(pipeline).is_none()).collect()
    }

    /// Renders the scene in colour.
    ///
    /// # Errors
    ///
    /// When a setting is out of range, the pipeline is not available, the sky cannot be read, or the
    /// device runs out of room. When validating, also on any message.
    pub fn render(&mut self, scene: &Scene, settings: &Settings) -> Result<Picture> {
        Ok(self.render_aovs(scene, settings, &[Aov::Color])?.remove(0))
    }

    /// Renders one picture for each of `aovs`, in that order.
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`].
    pub fn render_aovs(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        aovs: &[Aov],
    ) -> Result<Vec<Picture>> {
        self.vulkan.job(scene, settings)?.pictures(aovs, DVec2::ZERO)
    }

    /// Shuts the device down, as dropping the renderer does, and reports what that brings to light.
    ///
    /// # Errors
    ///
    /// When an allocation has outlived the device; when validating, also on any message.
    pub fn close(self) -> Result<()> {
        self.vulkan.close()
    }

    /// Why the device does not offer a pipeline, if it does not.
    pub(crate) fn obstacle(&self, pipeline: Pipeline) -> Option<String> {
        self.vulkan.obstacle(pipeline)
    }

    /// The pipeline that would draw, or why the one that was named cannot.
    pub(crate) fn resolve(&self, pipeline: Pipeline) -> Result<Pipeline> {
        self.vulkan.resolve(pipeline)
    }

    /// The graph of a frame that takes one sample and gives these outputs.
    pub(crate) fn describe(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        aovs: &[Aov],
    ) -> Result<Description> {
        self.vulkan.describe(scene, settings, aovs)
    }
}

impl std::fmt::Debug for Renderer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Renderer").field("device", &self.device_name()).finish_non_exhaustive()
    }
}
