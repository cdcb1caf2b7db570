//! The fixed-function state of a graphics pipeline, as a block declares it.

use std::hash::{Hash, Hasher};

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RasterState {
    pub topology: Topology,
    pub cull: Cull,
    pub depth_test: DepthTest,
    pub depth_write: bool,
    pub depth_bias: DepthBias,
    pub blend: Blend,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topology {
    #[default]
    Triangles,
    Lines,
    Points,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cull {
    #[default]
    None,
    Back,
    Front,
}

/// The depth test's compare operation. Depth is reversed, so the greater is the nearer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DepthTest {
    /// No depth attachment.
    #[default]
    None,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    Always,
}

/// Vulkan's constant and slope factors. Positive ones move a triangle towards the eye.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table such as { constant = 1.0, slope = 1.0 }"
)]
pub struct DepthBias {
    pub constant: f32,
    pub slope: f32,
}

// The parser refuses a bias that is not finite.
impl Eq for DepthBias {}

impl Hash for DepthBias {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Adding 0 turns -0 into 0, which it equals.
        [self.constant, self.slope].map(|factor| (factor + 0.0).to_bits()).hash(state);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Blend {
    #[default]
    None,
    /// The over operator, for straight alpha.
    Alpha,
    /// The over operator, for premultiplied alpha.
    Premultiplied,
    Add,
    Multiply,
    Min,
    Max,
}
