//! Punctual lights, in the units of `KHR_lights_punctual`.

use glam::{DVec3, Vec3};

#[derive(Clone, Debug)]
pub struct Light {
    pub name: String,
    pub kind: LightKind,
    pub position: DVec3,
    /// The unit direction in which the light travels.
    pub direction: Vec3,
    /// Colour times intensity: candela, or lux for a directional light.
    pub intensity: Vec3,
    /// The distance at which the light has faded to nothing.
    pub range: Option<f32>,
    /// The rig node that animates the light, if any.
    pub node: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LightKind {
    Directional,
    Point,
    /// A spot light: full intensity within `inner` radians of the axis, and none beyond `outer`.
    Spot {
        inner: f32,
        outer: f32,
    },
}
