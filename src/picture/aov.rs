//! Arbitrary output variables (AOVs): the quantities that a picture can hold.

use crate::named::named;

named! {
    /// An arbitrary output variable (AOV): the quantity that a picture's pixels hold.
    ///
    /// All but [`Aov::Color`] are sampled once, at the pixel's centre, on the nearest surface.
    /// Their empty pixels are 0, or -1 for an index.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    pub enum Aov {
        /// Linear radiance and coverage
        Color = "color",
        /// Distance along the view axis, in the model's units
        Depth = "depth",
        /// Linear base colour: factor × texture × vertex colour
        BaseColor = "base-color",
        /// The shading normal, in world space
        Normal = "normal",
        /// The first set of texture coordinates
        Uv = "uv",
        /// The barycentric coordinates within the triangle
        Barycentric = "barycentric",
        /// The mip level at which base colour is sampled
        Mip = "mip",
        /// The index of the instance: one placement of a primitive
        Instance = "instance",
        /// The index of the triangle within its primitive, in the file's order
        Triangle = "triangle",
        /// The index, within its primitive, of the cluster (meshlet) that holds the triangle
        Cluster = "cluster",
        /// The level of detail (LOD): how many times the triangle's surface has been simplified
        Level = "level",
    }
}

impl Aov {
    /// The number of values in a pixel.
    pub fn channels(self) -> usize {
        match self {
            Self::Color => 4,
            Self::BaseColor | Self::Normal | Self::Barycentric => 3,
            Self::Uv => 2,
            Self::Depth
            | Self::Mip
            | Self::Instance
            | Self::Triangle
            | Self::Cluster
            | Self::Level => 1,
        }
    }

    /// Whether the pixels are indices, not floats.
    pub(crate) fn is_index(self) -> bool {
        matches!(self, Self::Instance | Self::Triangle | Self::Cluster | Self::Level)
    }
}
