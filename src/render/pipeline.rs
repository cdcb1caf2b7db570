//! The pipelines, and the triptych of three.

use strum::{Display, EnumMessage, EnumString, VariantArray};
use triptych_base::error::{Error, unknown_name};

/// A way to fill the visibility buffer: the triangle that each pixel sees. All give the same
/// picture.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumMessage, EnumString, VariantArray,
)]
#[strum(serialize_all = "kebab-case", parse_err_ty = Error, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Pipeline {
    /// The fastest pipeline that supports the settings
    #[default]
    Auto,
    /// A software rasterizer in compute shaders
    Compute,
    /// Task and mesh shaders
    Mesh,
    /// The ray-tracing pipeline
    Rt,
    /// Ray queries in a compute shader
    Query,
    /// Vertex shaders, with indirect indexed draws
    Vertex,
    /// A SIMD software rasterizer and shading on all CPU cores; needs no Vulkan
    Cpu,
}

impl Pipeline {
    /// Every pipeline but [`Pipeline::Auto`].
    pub const ALL: &[Self] =
        &[Self::Compute, Self::Mesh, Self::Rt, Self::Query, Self::Vertex, Self::Cpu];

    pub(crate) fn traces_rays(self) -> bool {
        matches!(self, Self::Rt | Self::Query)
    }
}

/// Three pipelines in one picture. It needs Vulkan. With the `viewer` feature, each panel of the
/// display image is labelled with its pipeline and its time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Triptych {
    /// The panels' pipelines, from left to right. `Auto` is the next one that the device offers.
    pub pipelines: [Pipeline; 3],
    /// Whether each pipeline draws the whole view, and the picture shows where they disagree.
    pub shows_difference: bool,
}
