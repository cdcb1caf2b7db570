//! Punctual lights, in the units of `KHR_lights_punctual`.

use glam::{DAffine3, DVec3, Vec3};

#[derive(Clone, Debug)]
pub struct Light {
    pub name: String,
    pub kind: LightKind,
    pub position: DVec3,
    /// The unit direction in which the light travels.
    pub direction: Vec3,
    /// Colour times intensity: candela, or lux for a directional light.
    pub intensity: Vec3,
    /// The distance at which the light has faded to nothing; `None` for an unlimited range.
    pub range: Option<f32>,
    /// The rig node that animates the light, if any.
    pub node: Option<usize>,
}

/// The type of a punctual light, as in `KHR_lights_punctual`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum LightKind {
    /// A light at infinity, such as the sun.
    Directional,
    /// A light that shines from one point in all directions.
    Point,
    /// A point light that shines in a cone.
    Spot {
        /// The angle from the axis within which the light has its full intensity, in radians.
        inner: f32,
        /// The angle from the axis beyond which there is no light, in radians.
        outer: f32,
    },
}

impl std::fmt::Display for LightKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Directional => "directional",
            Self::Point => "point",
            Self::Spot { .. } => "spot",
        })
    }
}

impl Light {
    /// The light under a parent's transform. As in glTF, scale changes neither intensity nor range.
    pub fn transformed(&self, transform: &DAffine3) -> Self {
        if *transform == DAffine3::IDENTITY {
            return self.clone();
        }
        let direction = (transform.matrix3 * self.direction.as_dvec3()).normalize().as_vec3();
        Self { position: transform.transform_point3(self.position), direction, ..self.clone() }
    }
}
