//! A renderer for a window, whose scenes and environment maps are prepared on another thread.

use std::sync::{Arc, OnceLock, Weak};

use anyhow::{Context, Result};
use triptych_base::error::{Classify, ErrorKind};
use triptych_cpu::CpuScene;

use super::method::BackendKind;
use super::vulkan::{self, Screen, Vulkan};
use super::{DeviceInfo, DeviceOptions, Renderer, Settings, Sky, cpu};
use crate::gpu::{Device, Window};
use crate::passes::upload::{GpuEnvironment, GpuScene};
use crate::scene::Scene;

/// Prepares scenes and environment maps for one backend, on any thread.
pub enum Preloader {
    Cpu,
    /// The reference is weak, so that quitting need not wait for a large file to be read.
    Vulkan(Weak<Device>),
}

/// What a [`Preloader`] has prepared, for [`Renderer::adopt`].
pub enum Preloaded {
    CpuScene(Box<CpuScene>),
    CpuEnvironment(Sky, Box<triptych_cpu::shade::SkyImages>),
    GpuScene(Box<GpuScene>),
    GpuEnvironment(Sky, Box<GpuEnvironment>),
}

impl Renderer {
    /// Makes a renderer on the best device that can present to the window, and that device's screen.
    /// If there is none, the renderer has only the CPU, and the screen is the reason.
    pub(crate) fn for_window(
        options: &DeviceOptions,
        window: Arc<dyn Window>,
    ) -> (Self, crate::Result<Screen>) {
        let (vulkan, screen) =
            match Vulkan::for_window(options, window).or_kind(ErrorKind::Unsupported) {
                Ok((vulkan, screen)) => (Ok(vulkan), Ok(screen)),
                Err(why) => (Err(triptych_base::error::error(why.kind(), &why)), Err(why)),
            };
        (Self::with(options.clone(), OnceLock::from(vulkan)), screen)
    }

    /// The Vulkan device, if there is one.
    pub(crate) fn device(&self) -> Option<&Arc<Device>> {
        self.vulkan().ok().map(|vulkan| &vulkan.device)
    }

    pub(crate) fn device_info(&self) -> Option<&DeviceInfo> {
        self.vulkan().ok().map(|vulkan| &vulkan.info)
    }

    /// The preloader of the backend that would render with these settings.
    pub(crate) fn preloader(&self, settings: &Settings) -> Preloader {
        let settings = Settings { size: [1, 1], ..settings.clone() };
        let is_on_vulkan =
            self.method(&settings).is_ok_and(|method| method.backend == BackendKind::Vulkan);
        self.device()
            .filter(|_| is_on_vulkan)
            .map_or(Preloader::Cpu, |device| Preloader::Vulkan(Arc::downgrade(device)))
    }

    /// Takes over what another thread has prepared.
    pub(crate) fn adopt(&mut self, preloaded: Preloaded) -> Result<()> {
        match preloaded {
            Preloaded::CpuScene(scene) => self.cpu.scene = *scene,
            Preloaded::CpuEnvironment(sky, loaded) => self.cpu.environment.set(sky, *loaded),
            Preloaded::GpuScene(scene) => self.vulkan_mut()?.resources.adopt_scene(*scene),
            Preloaded::GpuEnvironment(sky, loaded) => {
                self.vulkan_mut()?.resources.environment.set(sky, *loaded)
            }
        }
        Ok(())
    }
}

impl Preloader {
    pub fn scene(&self, scene: &Scene) -> Result<Preloaded> {
        Ok(match self {
            Self::Cpu => {
                let mut prepared = Box::<CpuScene>::default();
                prepared.sync(scene.flat())?;
                Preloaded::CpuScene(prepared)
            }
            Self::Vulkan(device) => Preloaded::GpuScene(
                vulkan::upload_scene(None, &upgrade(device)?, scene.flat())?.into(),
            ),
        })
    }

    pub fn environment(&self, sky: &Sky) -> Result<Preloaded> {
        Ok(match self {
            Self::Cpu => Preloaded::CpuEnvironment(sky.clone(), cpu::load_environment(sky)?.into()),
            Self::Vulkan(device) => Preloaded::GpuEnvironment(
                sky.clone(),
                vulkan::upload_environment(&upgrade(device)?, sky)?.into(),
            ),
        })
    }
}

fn upgrade(device: &Weak<Device>) -> Result<Arc<Device>> {
    device.upgrade().context("the viewer has closed")
}
