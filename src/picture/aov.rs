//! The quantities that a picture can hold.

/// What a picture's pixels mean.
///
/// All but [`Aov::Color`] are sampled once, at the pixel's centre, on the nearest surface. Their
/// empty pixels are 0, or -1 for an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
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
    /// The weights of the triangle's three corners
    Barycentric,
    /// The level at which base colour is sampled
    Mip,
    /// The index of the placed primitive
    Instance,
    /// The index of the triangle within its primitive, in the file's order
    Triangle,
    /// The index, within its primitive, of the cluster that holds the triangle
    Cluster,
    /// The level of detail: how many times the triangle's surface has been simplified
    Level,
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

    /// The name that `--aov` takes.
    pub(crate) fn name(self) -> String {
        let value = clap::ValueEnum::to_possible_value(&self).expect("no variant is skipped");
        value.get_name().to_owned()
    }

    /// Whether the pixels are indices, not floats.
    pub(crate) fn is_index(self) -> bool {
        matches!(self, Self::Instance | Self::Triangle | Self::Cluster | Self::Level)
    }
}
