//! The swapchain: acquiring, presenting and recreating a window's images.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use ash::{khr, vk};
use glam::UVec2;

use super::format::raw_format;
use super::owned::Owned;
use super::queue::SwapchainSemaphores;
use super::{Device, Format, Image, ImageShape, Surface};

/// The timeout for acquiring an image. A hidden window may never release one, and the viewer must
/// still answer its events.
const ACQUIRE_TIMEOUT: Duration = Duration::from_millis(100);

pub struct Swapchain {
    device: Arc<Device>,
    functions: khr::swapchain::Device,
    raw: vk::SwapchainKHR,
    /// Each image, with the semaphore that presenting it waits on. Only reacquiring the image shows
    /// that the wait is over, so the semaphore goes with the image and not with a frame.
    images: Vec<(Image, Owned<vk::Semaphore>)>,
    /// The window's size when the swapchain was created; `None` once it must be recreated.
    created_for: Option<UVec2>,
    /// Whether the surface's transform differs from the swapchain's, as on a rotated display. Every
    /// image is then suboptimal, so recreating the swapchain would not help.
    is_rotated: bool,
    surface: Surface,
}

/// An acquired swapchain image, to draw a frame into and then to present.
pub struct Backbuffer {
    index: u32,
    /// The semaphore that is signalled when the presentation engine has released the image.
    acquired: Owned<vk::Semaphore>,
}

impl Swapchain {
    /// Makes a swapchain whose images are created at the first acquire. The device's adapter must
    /// come from [`super::Adapter::all_for`] with this surface.
    pub fn new(device: &Arc<Device>, surface: Surface) -> Self {
        let functions = khr::swapchain::Device::new(&device.instance.raw, &device.raw);
        let (raw, images, created_for) = Default::default();
        Self {
            device: device.clone(),
            functions,
            raw,
            images,
            created_for,
            is_rotated: false,
            surface,
        }
    }

    /// Acquires the next image; `None` if the window has no area, the acquire times out, or the
    /// swapchain is out of date.
    pub fn acquire(&mut self, window_size: UVec2) -> Result<Option<Backbuffer>> {
        if self.created_for != Some(window_size) && !self.recreate(window_size)? {
            return Ok(None);
        }
        let acquired = create_semaphore(&self.device, "window's image acquired")?;
        let (timeout, no_fence) = (ACQUIRE_TIMEOUT.as_nanos() as u64, vk::Fence::null());
        // SAFETY: the semaphore is new, and `&mut self` guards the swapchain.
        let next =
            unsafe { self.functions.acquire_next_image(self.raw, timeout, acquired.raw, no_fence) };
        let (index, is_stale) = classify_result(
            next.map(|(index, is_suboptimal)| (index, is_suboptimal && !self.is_rotated)),
        )
        .context("cannot get an image of the window")?;
        self.created_for.take_if(|_| is_stale);
        Ok(index.map(|index| Backbuffer { index, acquired }))
    }

    pub fn image(&self, backbuffer: &Backbuffer) -> (&Image, SwapchainSemaphores) {
        let (image, render_finished) = &self.images[backbuffer.index as usize];
        (image, SwapchainSemaphores { wait: backbuffer.acquired.raw, signal: render_finished.raw })
    }

    /// Presents an image that has been submitted with its [`SwapchainSemaphores`]. Returns whether the
    /// swapchain still matches the window; if not, the frame should be drawn again.
    pub fn present(&mut self, backbuffer: Backbuffer) -> Result<bool> {
        let (render_finished, swapchains, indices) =
            ([self.image(&backbuffer).1.signal], [self.raw], [backbuffer.index]);
        let info = vk::PresentInfoKHR::default().wait_semaphores(&render_finished);
        let info = info.swapchains(&swapchains).image_indices(&indices);
        // SAFETY: the queue is locked, and the submission that signals `render_finished` has been
        // made.
        let result =
            self.device.with_queue(|queue| unsafe { self.functions.queue_present(queue, &info) });
        let result =
            result.map(|is_suboptimal| (backbuffer.index, is_suboptimal && !self.is_rotated));
        let (_, is_stale) = classify_result(result).context("cannot show the frame")?;
        self.created_for.take_if(|_| is_stale);
        Ok(self.created_for.is_some())
    }

    /// Recreates the swapchain. Returns false if the window has no area, or has changed meanwhile.
    fn recreate(&mut self, window_size: UVec2) -> Result<bool> {
        let (adapter, Surface { raw: surface, functions, .. }) =
            (self.device.adapter.raw, &self.surface);
        // SAFETY: the adapter can present to the surface.
        let (capabilities, formats) = unsafe {
            (
                functions.get_physical_device_surface_capabilities(adapter, *surface)?,
                functions.get_physical_device_surface_formats(adapter, *surface)?,
            )
        };
        let Some(size) = choose_extent(&capabilities, window_size) else { return Ok(false) };
        // The format is UNORM: shaders encode sRGB themselves, and the UI is blended in sRGB.
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        let is_supported = |format: &Format| {
            formats.contains(&vk::SurfaceFormatKHR { format: raw_format(*format), color_space })
        };
        let candidates = [Format::Bgra8, Format::Rgba8, Format::Bgr10A2, Format::Rgb10A2];
        let Some(format) = candidates.into_iter().find(is_supported) else {
            bail!("the window offers no colour format of 8 or 10 bits");
        };
        let max_images =
            if capabilities.max_image_count == 0 { u32::MAX } else { capabilities.max_image_count };
        // The lowest bit is OPAQUE, where that is offered. What we draw is opaque under any.
        let alpha = 1 << capabilities.supported_composite_alpha.as_raw().trailing_zeros();
        // Frames are never pre-rotated, so a rotated display's compositor has to rotate them.
        let identity = vk::SurfaceTransformFlagsKHR::IDENTITY;
        let transform = if capabilities.supported_transforms.contains(identity) {
            identity
        } else {
            capabilities.current_transform
        };
        self.is_rotated = transform != capabilities.current_transform;
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(*surface)
            .min_image_count((capabilities.min_image_count + 1).min(max_images))
            .image_format(raw_format(format))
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
        let result = unsafe { self.functions.create_swapchain(&info, None) };
        self.destroy();
        self.raw = match result {
            // The window changed again since its capabilities were queried.
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => return Ok(false),
            result => result.context("cannot make the window's images")?,
        };
        self.device.name(self.raw, "swapchain");
        // SAFETY: the swapchain is alive.
        for raw in unsafe { self.functions.get_swapchain_images(self.raw) }? {
            let name = format!("window {}", self.images.len());
            let image =
                Image::from_swapchain(&self.device, &name, ImageShape::flat(size, format), raw)?;
            self.images.push((image, create_semaphore(&self.device, &format!("{name} drawn"))?));
        }
        self.created_for = Some(window_size);
        Ok(true)
    }

    /// Destroys the swapchain. The timeline semaphore does not cover presentation, so this, and
    /// only this, waits for the queue to be idle.
    fn destroy(&mut self) {
        let device = &self.device;
        // SAFETY: the queue is locked. A lost device counts as idle.
        let _ = device.with_queue(|queue| unsafe { device.raw.queue_wait_idle(queue) });
        self.images.clear();
        self.created_for = None;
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

fn create_semaphore(device: &Arc<Device>, name: &str) -> Result<Owned<vk::Semaphore>> {
    // SAFETY: the default is a binary semaphore.
    Ok(Owned::new(device, name, unsafe { device.raw.create_semaphore(&Default::default(), None) }?))
}

/// Maps the result of an acquire or a present to the image's index, if there is one, and whether to
/// recreate the swapchain.
fn classify_result(
    result: Result<(u32, bool), vk::Result>,
) -> Result<(Option<u32>, bool), vk::Result> {
    match result {
        Ok((index, is_suboptimal)) => Ok((Some(index), is_suboptimal)),
        Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => Ok((None, false)),
        Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => Ok((None, true)),
        Err(error) => Err(error),
    }
}

/// The extent that the swapchain must have; `None` while the window has no area.
fn choose_extent(capabilities: &vk::SurfaceCapabilitiesKHR, window_size: UVec2) -> Option<UVec2> {
    let [current, min, max] =
        [capabilities.current_extent, capabilities.min_image_extent, capabilities.max_image_extent]
            .map(|extent| UVec2::new(extent.width, extent.height));
    // On Wayland the images decide the window's size, not the other way round.
    let size = if current == UVec2::MAX { window_size.max(min).min(max) } else { current };
    (size.min(window_size).min_element() > 0).then_some(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_or_outdated_image_skips_the_frame_and_only_a_lost_window_is_an_error() {
        assert_eq!(classify_result(Ok((2, false))), Ok((Some(2), false)));
        assert_eq!(classify_result(Ok((2, true))), Ok((Some(2), true)));
        assert_eq!(classify_result(Err(vk::Result::TIMEOUT)), Ok((None, false)));
        assert_eq!(classify_result(Err(vk::Result::ERROR_OUT_OF_DATE_KHR)), Ok((None, true)));
        assert!(classify_result(Err(vk::Result::ERROR_SURFACE_LOST_KHR)).is_err());
    }

    #[test]
    fn images_take_the_size_that_the_surface_demands_and_a_minimised_window_gets_none() {
        let square = |side| vk::Extent2D { width: side, height: side };
        let size = |current, window| {
            let capabilities =
                vk::SurfaceCapabilitiesKHR::default().current_extent(square(current));
            let capabilities =
                capabilities.min_image_extent(square(1)).max_image_extent(square(4096));
            choose_extent(&capabilities, UVec2::splat(window)).map(|size| size.x)
        };
        assert_eq!(size(300, 200), Some(300));
        assert_eq!([size(u32::MAX, 200), size(u32::MAX, 9000)], [Some(200), Some(4096)]);
        assert_eq!([size(0, 200), size(300, 0), size(u32::MAX, 0)], [None; 3]);
    }
}
