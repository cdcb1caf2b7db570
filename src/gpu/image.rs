//! Two-dimensional images, each with one view of all its mip levels.

use std::sync::Arc;

use anyhow::{Context, Result};
use ash::vk;
use glam::UVec2;

use super::format::{Format, aspect_of, raw_format};
use super::owned::Owned;
use super::{Device, Location, Memory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    pub size: UVec2,
    pub format: Format,
    pub levels: u32,
}

impl ImageShape {
    /// The shape of an image with one mip level.
    pub fn flat(size: UVec2, format: Format) -> Self {
        Self { size, format, levels: 1 }
    }

    pub(super) fn subresource_range(&self) -> vk::ImageSubresourceRange {
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspect_of(self.format));
        range.level_count(self.levels).layer_count(1)
    }

    /// The region for a copy between one mip level and tightly packed texels at `offset` in a
    /// buffer.
    pub(super) fn copy_region(&self, level: u32, offset: u64) -> vk::BufferImageCopy {
        let UVec2 { x: width, y: height } = (self.size >> level).max(UVec2::ONE);
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(aspect_of(self.format));
        vk::BufferImageCopy::default()
            .buffer_offset(offset)
            .image_subresource(layers.mip_level(level).layer_count(1))
            .image_extent(vk::Extent3D { width, height, depth: 1 })
    }
}

pub struct Image {
    pub shape: ImageShape,
    /// The image's view; `None` until memory is bound.
    view: Option<Owned<vk::ImageView>>,
    pub(super) handle: Owned<vk::Image>,
    /// The image's own allocation; `None` when it is bound to a shared pool, or is a swapchain's.
    memory: Option<Memory>,
}

impl Image {
    pub fn new(
        device: &Arc<Device>,
        name: &str,
        shape: ImageShape,
        usage: vk::ImageUsageFlags,
    ) -> Result<Self> {
        let mut image = Self::unbound(device, name, shape, usage)?;
        let memory = Memory::new(device, name, image.requirements(), Location::GpuOnly, false)?;
        image.bind(name, &memory, 0)?;
        image.memory = Some(memory);
        Ok(image)
    }

    /// Creates an image without memory. Call [`Self::bind`] before any other use.
    pub fn unbound(
        device: &Arc<Device>,
        name: &str,
        shape: ImageShape,
        usage: vk::ImageUsageFlags,
    ) -> Result<Self> {
        let UVec2 { x: width, y: height } = shape.size;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(raw_format(shape.format))
            .extent(vk::Extent3D { width, height, depth: 1 })
            .mip_levels(shape.levels)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        // SAFETY: `info` is complete, and callers keep the size within `Limits::max_image_dimension`.
        let raw = unsafe { device.raw.create_image(&info, None) }
            .with_context(|| format!("{name:?} needs an image of {width}x{height}"))?;
        Ok(Self { shape, view: None, handle: Owned::new(device, name, raw), memory: None })
    }

    /// Wraps a swapchain image. It must be dropped before the swapchain is destroyed.
    #[cfg(feature = "viewer")]
    pub(super) fn from_swapchain(
        device: &Arc<Device>,
        name: &str,
        shape: ImageShape,
        raw: vk::Image,
    ) -> Result<Self> {
        let mut image =
            Self { shape, view: None, handle: Owned::new(device, name, raw), memory: None };
        image.handle.is_external = true;
        image.create_view(name)?;
        Ok(image)
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        // SAFETY: the image is alive.
        unsafe { self.handle.device.raw.get_image_memory_requirements(self.handle.raw) }
    }

    /// Binds memory, which at `offset` must meet [`Self::requirements`], and must last as long as
    /// the image.
    pub fn bind(&mut self, name: &str, memory: &Memory, offset: u64) -> Result<()> {
        let (memory, offset) = memory.at(offset);
        // SAFETY: as documented above.
        unsafe { self.handle.device.raw.bind_image_memory(self.handle.raw, memory, offset) }?;
        self.create_view(name)
    }

    fn create_view(&mut self, name: &str) -> Result<()> {
        let Owned { raw, device, .. } = &self.handle;
        let info = vk::ImageViewCreateInfo::default()
            .image(*raw)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(raw_format(self.shape.format))
            .subresource_range(self.shape.subresource_range());
        // SAFETY: the image has its memory.
        let view = unsafe { device.raw.create_image_view(&info, None) }?;
        self.view = Some(Owned::new(device, name, view));
        Ok(())
    }

    pub(super) fn view(&self) -> vk::ImageView {
        self.view.as_ref().expect("an image is bound before it is used").raw
    }
}
