//! Image formats, as Vulkan numbers them, and what a device can do with each.

use ash::vk;
pub use triptych_pass::Format;

use super::Device;

/// A use of a format that Vulkan does not require of every one.
#[derive(Clone, Copy, strum::Display)]
pub enum FormatUse {
    #[strum(serialize = "as a storage image")]
    Storage,
    #[strum(serialize = "as a colour attachment")]
    Attachment,
    #[strum(serialize = "for blending")]
    Blending,
    #[strum(serialize = "as the source of a blit")]
    BlitSource,
}

/// The program's own passes use formats only as Vulkan requires support for them, except for `Depth` and the
/// swapchain's format, which are queried.
pub(super) fn raw_format(format: Format) -> vk::Format {
    match format {
        Format::R8 => vk::Format::R8_UNORM,
        Format::Rg8 => vk::Format::R8G8_UNORM,
        Format::Rgba8 => vk::Format::R8G8B8A8_UNORM,
        Format::R16 => vk::Format::R16_UNORM,
        Format::Rg16 => vk::Format::R16G16_UNORM,
        Format::Rgba16 => vk::Format::R16G16B16A16_UNORM,
        Format::Rgb10A2 => vk::Format::A2B10G10R10_UNORM_PACK32,
        Format::R11G11B10Float => vk::Format::B10G11R11_UFLOAT_PACK32,
        Format::R16Float => vk::Format::R16_SFLOAT,
        Format::Rg16Float => vk::Format::R16G16_SFLOAT,
        Format::Rgba16Float => vk::Format::R16G16B16A16_SFLOAT,
        Format::R32Float => vk::Format::R32_SFLOAT,
        Format::Rg32Float => vk::Format::R32G32_SFLOAT,
        Format::Rgba32Float => vk::Format::R32G32B32A32_SFLOAT,
        Format::R32Uint => vk::Format::R32_UINT,
        Format::Rg32Uint => vk::Format::R32G32_UINT,
        Format::Rgba32Uint => vk::Format::R32G32B32A32_UINT,
        Format::R32Int => vk::Format::R32_SINT,
        Format::Rg32Int => vk::Format::R32G32_SINT,
        Format::Rgba32Int => vk::Format::R32G32B32A32_SINT,
        Format::Bgra8 => vk::Format::B8G8R8A8_UNORM,
        Format::Bgr10A2 => vk::Format::A2R10G10B10_UNORM_PACK32,
        Format::Rgba8Srgb => vk::Format::R8G8B8A8_SRGB,
        Format::Depth => vk::Format::D32_SFLOAT,
    }
}

pub(super) fn aspect_of(format: Format) -> vk::ImageAspectFlags {
    if format == Format::Depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR }
}

impl Device {
    pub fn supports(&self, format: Format, usage: FormatUse) -> bool {
        // SAFETY: the adapter came from this instance.
        let properties = unsafe {
            self.instance
                .raw
                .get_physical_device_format_properties(self.adapter.raw, raw_format(format))
        };
        properties.optimal_tiling_features.contains(match usage {
            FormatUse::Storage => vk::FormatFeatureFlags::STORAGE_IMAGE,
            FormatUse::Attachment => vk::FormatFeatureFlags::COLOR_ATTACHMENT,
            FormatUse::Blending => vk::FormatFeatureFlags::COLOR_ATTACHMENT_BLEND,
            FormatUse::BlitSource => vk::FormatFeatureFlags::BLIT_SRC,
        })
    }
}
