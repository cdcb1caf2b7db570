//! Image formats.

use ash::vk;

/// An image format. Vulkan requires support for each in the way that it is used here, except for
/// `Depth` and the swapchain's format, which are queried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    #[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only a window has one"))]
    Bgra8,
    Rgba8,
    Rgba8Srgb,
    Rgba16Float,
    Rgba32Float,
    Rg32Uint,
    Rgba32Uint,
    Depth,
}

impl Format {
    pub(super) fn raw(self) -> vk::Format {
        match self {
            Self::Bgra8 => vk::Format::B8G8R8A8_UNORM,
            Self::Rgba8 => vk::Format::R8G8B8A8_UNORM,
            Self::Rgba8Srgb => vk::Format::R8G8B8A8_SRGB,
            Self::Rgba16Float => vk::Format::R16G16B16A16_SFLOAT,
            Self::Rgba32Float => vk::Format::R32G32B32A32_SFLOAT,
            Self::Rg32Uint => vk::Format::R32G32_UINT,
            Self::Rgba32Uint => vk::Format::R32G32B32A32_UINT,
            Self::Depth => vk::Format::D32_SFLOAT,
        }
    }

    pub fn bytes_per_texel(self) -> u64 {
        match self {
            Self::Bgra8 | Self::Rgba8 | Self::Rgba8Srgb | Self::Depth => 4,
            Self::Rgba16Float | Self::Rg32Uint => 8,
            Self::Rgba32Float | Self::Rgba32Uint => 16,
        }
    }

    pub(super) fn aspect(self) -> vk::ImageAspectFlags {
        if self == Self::Depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR }
    }
}
