//! A window's `VkSurfaceKHR`.

use std::sync::Arc;

use anyhow::{Context, Result};
use ash::{khr, vk};
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};

use super::Instance;

/// A window of any toolkit.
pub trait Window: HasDisplayHandle + HasWindowHandle + Send + Sync {}

impl<T: HasDisplayHandle + HasWindowHandle + Send + Sync> Window for T {}

pub struct Surface {
    pub(super) raw: vk::SurfaceKHR,
    pub(super) functions: khr::surface::Instance,
    _instance: Arc<Instance>,
    _window: Arc<dyn Window>,
}

impl Surface {
    /// Creates a window's surface. The instance must have been created for that window's display.
    #[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only a window has one"))]
    pub fn new(instance: &Arc<Instance>, window: Arc<dyn Window>) -> Result<Self> {
        let (display, handle) = (window.display_handle()?, window.window_handle()?);
        let Instance { entry, raw: vulkan, .. } = &**instance;
        // SAFETY: the surface keeps both the window and the instance alive.
        let raw = unsafe {
            ash_window::create_surface(entry, vulkan, display.as_raw(), handle.as_raw(), None)
        };
        Ok(Self {
            raw: raw.context("Vulkan cannot draw to the window")?,
            functions: khr::surface::Instance::new(entry, vulkan),
            _instance: instance.clone(),
            _window: window,
        })
    }

    pub(super) fn accepts(&self, physical_device: vk::PhysicalDevice, family: u32) -> bool {
        // SAFETY: the physical device is of the same instance, and has this family.
        let supported = unsafe {
            self.functions.get_physical_device_surface_support(physical_device, family, self.raw)
        };
        supported == Ok(true)
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: a swapchain owns its surface, and is destroyed first.
        unsafe { self.functions.destroy_surface(self.raw, None) };
    }
}
