//! Pipeline selection: resolves `auto`, and checks that a named pipeline is available.

use anyhow::{Result, bail};
use triptych_scene::Scene;

use super::{DeviceOptions, Pipeline, Settings, Vulkan};
use crate::gpu::may_have_gpu;

pub struct Choice {
    /// The chosen pipeline, which is never `Auto`.
    pub pipeline: Pipeline,
    /// Why `auto` has chosen the CPU, if it has.
    pub cpu_fallback_reason: Option<String>,
}

impl Choice {
    /// Chooses a pipeline. `vulkan` is called only if the answer depends on the device, which it
    /// may have to open. Without a scene, materials are taken to have no layers.
    pub fn new<'a>(
        options: &DeviceOptions,
        settings: &Settings,
        scene: Option<&Scene>,
        vulkan: impl FnOnce() -> Result<&'a Vulkan>,
    ) -> Result<Self> {
        let cpu = |cpu_fallback_reason| Ok(Self { pipeline: Pipeline::Cpu, cpu_fallback_reason });
        if settings.is_on_cpu() {
            return cpu(None);
        }
        let may_take_cpu = !options.requires_vulkan() && !settings.needs_vulkan();
        // The CPU leaves out the materials' layers, so for those any device is better.
        let would_take_cpu = may_take_cpu && !scene.is_some_and(Scene::has_layers);
        if would_take_cpu && !may_have_gpu() {
            return cpu(Some("there is no GPU for Vulkan to use".into()));
        }
        match (vulkan(), settings.pipeline) {
            (Ok(Vulkan { device, .. }), _) if would_take_cpu && device.limits().is_software => {
                cpu(Some(format!("Vulkan offers only {}, which is slower", device.adapter.name)))
            }
            (Ok(vulkan), wanted) => {
                Ok(Self { pipeline: vulkan.resolve(wanted)?, cpu_fallback_reason: None })
            }
            (Err(why), _) if may_take_cpu => cpu(Some(why.to_string())),
            (Err(why), Pipeline::Auto | Pipeline::Cpu) => Err(why),
            (Err(why), named) => bail!("the {named} pipeline is not available: {why}"),
        }
    }
}
