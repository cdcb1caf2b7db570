//! Presentation through a Vulkan swapchain or in software, and the pipelines that each allows.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::screen::Screen;
use super::soft::SoftScreen;
use crate::gpu::Window;
use crate::render::{DeviceOptions, Pipeline, Settings, Triptych, Vulkan};

pub enum Presenter {
    Vulkan(Box<Screen>),
    /// Software presentation, with the reason why Vulkan is not available.
    Soft(Box<SoftScreen>, String),
}

impl Presenter {
    /// Opens a Vulkan presenter, or falls back to software if nothing requires Vulkan.
    pub fn new(
        options: &DeviceOptions,
        settings: &Settings,
        window: Arc<dyn Window>,
    ) -> Result<Self> {
        match Screen::new(options, window.clone()) {
            Ok(screen) => Ok(Self::Vulkan(screen.into())),
            Err(error) if options.requires_vulkan() || settings.needs_vulkan() => Err(error),
            Err(error) => {
                log::warn!("drawing on the CPU, with no panel: {error:#}");
                Ok(Self::Soft(SoftScreen::new(window)?.into(), format!("{error:#}")))
            }
        }
    }

    pub fn screen(&mut self) -> Result<&mut Screen> {
        match self {
            Self::Vulkan(screen) => Ok(screen),
            Self::Soft(_, why) => bail!("{why}"),
        }
    }

    pub fn vulkan(&self) -> Result<&Vulkan> {
        match self {
            Self::Vulkan(screen) => Ok(&screen.vulkan),
            Self::Soft(_, why) => bail!("{why}"),
        }
    }

    /// Why a pipeline cannot draw, if it cannot.
    pub fn unsupported_reason(&self, pipeline: Pipeline) -> Option<String> {
        match self {
            Self::Vulkan(screen) => screen.vulkan.unsupported_reason(pipeline),
            Self::Soft(_, why) => (pipeline != Pipeline::Cpu).then(|| why.clone()),
        }
    }

    /// Resolves each `Auto` panel. A triptych needs Vulkan.
    pub fn resolve_triptych(&self, triptych: Triptych) -> Result<Triptych> {
        match self {
            Self::Vulkan(screen) => screen.vulkan.resolve_triptych(triptych),
            Self::Soft(_, why) => bail!("the triptych is not available: {why}"),
        }
    }
}
