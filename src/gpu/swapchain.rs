//! The images that a window shows in turn.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use ash::{khr, vk};
use glam::UVec2;

use super::owned::Owned;
use super::{Device, Format, Image, ImageShape, Surface};

/// A hidden window may never hand an image back, and the viewer must still answer its events.
const PATIENCE: Duration = Duration::from_millis(100);

pub struct Swapchain {
    device: Arc<Device>,
    functions: khr::swapchain::Device,
    raw: vk::SwapchainKHR,
    /// Each with the semaphore that presenting it waits for. Only getting the image back shows
    /// that the wait is over, so the semaphore goes with the image and not with a frame.
    images: Vec<(Image, Owned<vk::Semaphore>)>,
    /// The window's size when the images were made; `None` once they no longer suit it.
    made_for: Option<UVec2>,
    /// Such a display calls every upright image suboptimal, so new ones would not help.
    is_turned: bool,
    surface: Surface,
}

/// An image to draw a frame into, and then to present.
pub struct Backbuffer {
    index: u32,
    /// Signalled when the window has let go of it.
    acquired: Owned<vk::Semaphore>,
}

/// The semaphores that tie a submission to a window's image.
#[derive(Clone, Copy)]
pub struct Handover {
    pub(super) wait: vk::Semaphore,
    pub(super) signal: vk::Semaphore,
}

impl Handover {
    /// The stage that waits for the image. Earlier ones run while the window still shows it.
    pub const STAGE: vk::PipelineStageFlags2 = vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT;
}

impl Swapchain {
    /// The device's adapter must have been found for this surface.
    pub fn new(device: &Arc<Device>, surface: Surface) -> Self {
        let functions = khr::swapchain::Device::new(&device.instance.raw, &device.raw);
        let (raw, images, made_for) = Default::default();
        Self { device: device.clone(), functions, raw, images, made_for, is_turned: false, surface }
    }

    /// `None` when there is no image just now: the window has no area, is hidden, or is changing.
    pub fn acquire(&mut self, window_size: UVec2) -> Result<Option<Backbuffer>> {
        if self.made_for != Some(window_size) && !self.remake(window_size)? {
            return Ok(None);
        }
        let acquired = semaphore(&self.device, "window's image acquired")?;
        let (patience, no_fence) = (PATIENCE.as_nanos() as u64, vk::Fence::null());
        // SAFETY: the semaphore is new, and `&mut self` guards the swapchain.
        let next = unsafe {
            self.functions.acquire_next_image(self.raw, patience, acquired.raw, no_fence)
        };
        let (index, is_stale) =
            judge(next.map(|(index, is_suboptimal)| (index, is_suboptimal && !self.is_turned)))
                .context("cannot get an image of the window")?;
        self.made_for.take_if(|_| is_stale);
        Ok(index.map(|index| Backbuffer { index, acquired }))
    }

    pub fn image(&self, buffer: &Backbuffer) -> (&Image, Handover) {
        let (image, drawn) = &self.images[buffer.index as usize];
        (image, Handover { wait: buffer.acquired.raw, signal: drawn.raw })
    }

    /// Shows an image that has been submitted with its [`Handover`]. Returns whether the images
    /// still suit the window; if not, the frame should be drawn again.
    pub fn present(&mut self, buffer: Backbuffer) -> Result<bool> {
        let (drawn, chains, indices) = ([self.image(&buffer).1.signal], [self.raw], [buffer.index]);
        let info = vk::PresentInfoKHR::default().wait_semaphores(&drawn);
        let info = info.swapchains(&chains).image_indices(&indices);
        // SAFETY: the queue is locked, and the submission that signals `drawn` has been made.
        let shown =
            self.device.with_queue(|queue| unsafe { self.functions.queue_present(queue, &info) });
        let shown = shown.map(|is_suboptimal| (buffer.index, is_suboptimal && !self.is_turned));
        let (_, is_stale) = judge(shown).context("cannot show the frame")?;
        self.made_for.take_if(|_| is_stale);
        Ok(self.made_for.is_some())
    }

    /// Returns whether the window has any area to make images for.
    fn remake(&mut self, window_size: UVec2) -> Result<bool> {
        let (adapter, Surface { raw: surface, functions, .. }) =
            (self.device.adapter.raw, &self.surface);
        // SAFETY: the adapter can present to the surface.
        let (can, formats) = unsafe {
            (
                functions.get_physical_device_surface_capabilities(adapter, *surface)?,
                functions.get_physical_device_surface_formats(adapter, *surface)?,
            )
        };
        let Some(size) = extent(&can, window_size) else { return Ok(false) };
        // Shaders encode sRGB themselves, and the interface is blended in it.
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        let offered = |format: &Format| {
            formats.contains(&vk::SurfaceFormatKHR { format: format.raw(), color_space })
        };
        let Some(format) = [Format::Bgra8, Format::Rgba8].into_iter().find(offered) else {
            bail!("the window offers no 8-bit colour format");
        };
        let most_images = if can.max_image_count == 0 { u32::MAX } else { can.max_image_count };
        // The lowest bit is OPAQUE, where that is offered. What we draw is opaque under any.
        let alpha = 1 << can.supported_composite_alpha.as_raw().trailing_zeros();
        // We never turn the picture, so a turned display's compositor has to.
        let upright = vk::SurfaceTransformFlagsKHR::IDENTITY;
        let transform = if can.supported_transforms.contains(upright) {
            upright
        } else {
            can.current_transform
        };
        self.is_turned = transform != can.current_transform;
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(*surface)
            .min_image_count((can.min_image_count + 1).min(most_images))
            .image_format(format.raw())
            .image_color_space(color_space)
            .image_extent(vk::Extent2D { width: size.x, height: size.y })
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT)
            .pre_transform(transform)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(alpha))
            .present_mode(vk::PresentModeKHR::FIFO)
            .clipped(true)
            .old_swapchain(self.raw);
        // SAFETY: every value is one that the surface offers, or that Vulkan requires of all.
        let made = unsafe { self.functions.create_swapchain(&info, None) };
        self.destroy();
        self.raw = match made {
            // The window changed again since it was asked.
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => return Ok(false),
            made => made.context("cannot make the window's images")?,
        };
        self.device.name(self.raw, "swapchain");
        // SAFETY: the swapchain is alive.
        for raw in unsafe { self.functions.get_swapchain_images(self.raw) }? {
            let name = format!("window {}", self.images.len());
            let image = Image::lent(&self.device, &name, ImageShape::flat(size, format), raw)?;
            self.images.push((image, semaphore(&self.device, &format!("{name} drawn"))?));
        }
        self.made_for = Some(window_size);
        Ok(true)
    }

    /// The timeline does not cover presenting, so this, and only this, waits for the whole queue.
    fn destroy(&mut self) {
        let device = &self.device;
        // SAFETY: the queue is locked. A lost device counts as idle.
        let _ = device.with_queue(|queue| unsafe { device.raw.queue_wait_idle(queue) });
        self.images.clear();
        self.made_for = None;
        let _ = device.collect();
        // SAFETY: nothing uses its images any more, and a null handle is allowed.
        unsafe { self.functions.destroy_swapchain(std::mem::take(&mut self.raw), None) };
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        self.destroy();
    }
}

fn semaphore(device: &Arc<Device>, name: &str) -> Result<Owned<vk::Semaphore>> {
    // SAFETY: the default is a binary semaphore.
    Ok(Owned::new(device, name, unsafe { device.raw.create_semaphore(&Default::default(), None) }?))
}

/// What acquiring or presenting came to: the image if there is one, and whether to make new ones.
fn judge(result: Result<(u32, bool), vk::Result>) -> Result<(Option<u32>, bool), vk::Result> {
    match result {
        Ok((index, is_suboptimal)) => Ok((Some(index), is_suboptimal)),
        Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => Ok((None, false)),
        Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => Ok((None, true)),
        Err(error) => Err(error),
    }
}

/// The size that the images must have; `None` while the window has no area.
fn extent(can: &vk::SurfaceCapabilitiesKHR, window_size: UVec2) -> Option<UVec2> {
    let [current, least, most] = [can.current_extent, can.min_image_extent, can.max_image_extent]
        .map(|extent| UVec2::new(extent.width, extent.height));
    // On Wayland the images decide the window's size, not the other way round.
    let size = if current == UVec2::MAX { window_size.max(least).min(most) } else { current };
    (size.min(window_size).min_element() > 0).then_some(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_or_outdated_image_skips_the_frame_and_only_a_lost_window_is_an_error() {
        assert_eq!(judge(Ok((2, false))), Ok((Some(2), false)));
        assert_eq!(judge(Ok((2, true))), Ok((Some(2), true)));
        assert_eq!(judge(Err(vk::Result::TIMEOUT)), Ok((None, false)));
        assert_eq!(judge(Err(vk::Result::ERROR_OUT_OF_DATE_KHR)), Ok((None, true)));
        assert!(judge(Err(vk::Result::ERROR_SURFACE_LOST_KHR)).is_err());
    }

    #[test]
    fn images_take_the_size_that_the_surface_demands_and_a_minimised_window_gets_none() {
        let square = |side| vk::Extent2D { width: side, height: side };
        let size = |current, window| {
            let can = vk::SurfaceCapabilitiesKHR::default().current_extent(square(current));
            let can = can.min_image_extent(square(1)).max_image_extent(square(4096));
            extent(&can, UVec2::splat(window)).map(|size| size.x)
        };
        assert_eq!(size(300, 200), Some(300));
        assert_eq!([size(u32::MAX, 200), size(u32::MAX, 9000)], [Some(200), Some(4096)]);
        assert_eq!([size(0, 200), size(300, 0), size(u32::MAX, 0)], [None; 3]);
    }
}
