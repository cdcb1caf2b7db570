//! The public punctual light.

use std::f32::consts::FRAC_PI_2;

use anyhow::{Context, Result, ensure};
use glam::{DVec3, Vec3};
use triptych_scene::LightKind;

/// A punctual light in world space, in the units of glTF's `KHR_lights_punctual`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Light {
    /// The light's name, which need not be unique.
    pub name: String,
    /// Whether the light is a directional, a point or a spot light.
    pub kind: LightKind,
    /// The position of a point or spot light.
    pub position: [f64; 3],
    /// The direction in which a directional or spot light shines. Its length does not matter.
    pub direction: [f32; 3],
    /// The light's linear colour times its intensity: in candela, or lux for a directional light.
    pub intensity: [f32; 3],
    /// The distance at which a point or spot light has faded to nothing. `None` sets no limit.
    pub range: Option<f32>,
}

impl Light {
    /// A point light, whose intensity is in candela. To make it a spot light, set
    /// [`kind`](Self::kind) and [`direction`](Self::direction).
    pub fn point(position: [f64; 3], intensity: [f32; 3]) -> Self {
        let (name, kind, direction) = (String::new(), LightKind::Point, [0.0, -1.0, 0.0]);
        Self { name, kind, position, direction, intensity, range: None }
    }

    /// A directional light, such as the sun, whose illuminance is in lux.
    pub fn directional(direction: [f32; 3], illuminance: [f32; 3]) -> Self {
        Self { kind: LightKind::Directional, direction, ..Self::point([0.0; 3], illuminance) }
    }

    pub(super) fn of(light: triptych_scene::Light) -> Self {
        let triptych_scene::Light { name, kind, position, direction, intensity, range, .. } = light;
        Self {
            name,
            kind,
            position: position.into(),
            direction: direction.into(),
            intensity: intensity.into(),
            range,
        }
    }

    /// Checks the light, and converts it to the form that backends read.
    pub(super) fn flatten(self) -> Result<triptych_scene::Light> {
        let Self { name, kind, range, .. } = self;
        let (position, intensity) = (DVec3::from(self.position), Vec3::from(self.intensity));
        ensure!(position.as_vec3().is_finite(), "`Light::position` must be finite");
        let direction = Vec3::from(self.direction).as_dvec3().try_normalize();
        let direction =
            direction.context("`Light::direction` must be finite, and not zero")?.as_vec3();
        ensure!(
            intensity.is_finite() && intensity.min_element() >= 0.0,
            "`Light::intensity` must be finite, and not negative"
        );
        ensure!(range.is_none_or(|range| range > 0.0), "`Light::range` must be more than 0");
        if let LightKind::Spot { inner, outer } = kind {
            ensure!(
                (0.0..=outer).contains(&inner) && outer <= FRAC_PI_2,
                "`Light::kind`: a spot light's angles must be 0 ≤ inner ≤ outer ≤ π/2, in radians"
            );
        }
        Ok(triptych_scene::Light { name, kind, position, direction, intensity, range, node: None })
    }
}
