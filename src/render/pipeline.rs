//! The pipelines, and which of them a device offers.

use anyhow::{Result, bail};

use crate::gpu::{Adapter, Feature, Features};
use crate::named::named;

named! {
    /// A way to find the triangle that each pixel sees. They all give the same picture.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    pub enum Pipeline {
        /// The fastest that can do what is asked
        #[default]
        Auto = "auto",
        /// Our own rasterizer, in compute shaders
        Compute = "compute",
        /// Task and mesh shaders
        Mesh = "mesh",
        /// The ray-tracing pipeline
        Rt = "rt",
        /// Ray queries in a compute shader
        Query = "query",
        /// The classic indirect indexed draw
        Vertex = "vertex",
        /// Our own rasterizer and shading, in SIMD on all cores; it needs no Vulkan
        Cpu = "cpu",
    }
}

impl Pipeline {
    /// All but [`Pipeline::Auto`].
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

    /// The pipeline to draw with. One that was named is never replaced by another.
    pub(super) fn resolve(self, adapter: &Adapter, disabled: Features) -> Result<Self> {
        match (self, self.unsupported_reason(adapter, disabled)) {
            (_, Some(why)) => {
                bail!("the {self} pipeline is not available on {}: {why}", adapter.name)
            }
            // The fastest on every device that has been measured; see docs/performance.md.
            (Self::Auto, None) => Ok(Self::Compute),
            (named, None) => Ok(named),
        }
    }
}
