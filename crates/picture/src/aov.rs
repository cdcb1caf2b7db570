//! Arbitrary output variables (AOVs): the quantities that a picture can hold.

use strum::{Display, EnumMessage, EnumString, VariantArray};
use triptych_base::error::{Error, unknown_name};

/// An arbitrary output variable (AOV): the quantity that a picture's pixels hold.
///
/// All but [`Aov::Color`] are sampled once, at the pixel's centre, on the nearest surface.
/// Their empty pixels are 0, or -1 for an index.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumMessage, EnumString, VariantArray,
)]
#[strum(serialize_all = "kebab-case", parse_err_ty = Error, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Aov {
    /// Linear radiance and coverage
    Color,
    /// Distance along the view axis, in the model's units
    Depth,
    /// Linear base colour: factor × texture × vertex colour
    BaseColor,
    /// The shading normal, in world space
    Normal,
    /// The first set of texture coordinates
    Uv,
    /// The barycentric coordinates within the triangle
    Barycentric,
    /// The mip level at which base colour is sampled
    Mip,
    /// The index of the instance: one placement of a primitive
    Instance,
    /// The index of the triangle within its primitive, in the file's order
    Triangle,
    /// The index, within its primitive, of the cluster (meshlet) that holds the triangle
    Cluster,
    /// The level of detail (LOD): how many times the triangle's surface has been simplified
    Level,
    /// The motion vector: pixels, right and down, to where the point was in the frame before
    Motion,
    /// The index of the object: one model or mesh, in the order that they were added to the scene
    Object,
    /// The position, in world space
    Position,
    /// The shading normal, in camera space: +X is right, +Y up, and +Z towards the camera
    CameraNormal,
}

impl Aov {
    /// The number of values in a pixel.
    pub fn channels(self) -> usize {
        match self {
            Self::Color => 4,
            Self::BaseColor
            | Self::Normal
            | Self::Barycentric
            | Self::Position
            | Self::CameraNormal => 3,
            Self::Uv | Self::Motion => 2,
            Self::Depth
            | Self::Mip
            | Self::Instance
            | Self::Triangle
            | Self::Cluster
            | Self::Level
            | Self::Object => 1,
        }
    }

    /// Whether the pixels are indices, which [`Picture::ids`](crate::Picture::ids) gives.
    pub fn is_index(self) -> bool {
        matches!(self, Self::Instance | Self::Triangle | Self::Cluster | Self::Level | Self::Object)
    }
}
