//! The pipelines, and which of them a device offers.

use anyhow::{Result, bail};
use strum::{Display, EnumMessage, EnumString, VariantArray};
use triptych_base::error::{Error, unknown_name};

use crate::gpu::{Adapter, Feature, Features};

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
    pub(crate) const ALL: [Self; 6] =
        [Self::Compute, Self::Mesh, Self::Rt, Self::Query, Self::Vertex, Self::Cpu];

    pub(crate) fn traces_rays(self) -> bool {
        matches!(self, Self::Rt | Self::Query)
    }

    /// Why a device does not offer this pipeline, if it does not.
    pub(crate) fn unsupported_reason(
        self,
        adapter: &Adapter,
        disabled: Features,
    ) -> Option<String> {
        if let Some(why) = adapter.unusable.as_ref().filter(|_| self != Self::Cpu) {
            return Some(format!("the device {why}"));
        }
        let feature = match self {
            Self::Auto | Self::Compute | Self::Vertex | Self::Cpu => return None,
            Self::Mesh => Feature::Mesh,
            Self::Rt => Feature::Rt,
            Self::Query => Feature::Query,
        };
        let lacked = adapter.lacks(feature).map(|what| format!("the device lacks {what}"));
        lacked.or_else(|| {
            disabled.has(feature).then(|| format!("it is turned off by --disable {self}"))
        })
    }

    /// Resolves `Auto`. A pipeline that was named is never replaced: it is an error if unsupported.
    pub(super) fn resolve(self, adapter: &Adapter, disabled: Features) -> Result<Self> {
        match (self, self.unsupported_reason(adapter, disabled)) {
            (_, Some(why)) => {
                bail!("the {self} pipeline is not available on {}: {why}", adapter.name)
            }
            // `Compute` is the fastest on every device measured; see docs/performance.md.
            (Self::Auto, None) => Ok(Self::Compute),
            (named, None) => Ok(named),
        }
    }
}
