//! Punctual lights, in the one form that the shader evaluates all three kinds in.

use crate::scene::{self, Bounds, LightKind};
use crate::shared::Light;

pub fn in_scene_space(light: &scene::Light, bounds: &Bounds) -> Light {
    let everywhere = Light { cone_offset: 1.0, ..Default::default() };
    if light.kind == LightKind::Directional {
        return Light { position: -light.direction, intensity: light.intensity, ..everywhere };
    }
    let radius = bounds.radius();
    let point = Light {
        position: ((light.position - bounds.centre()) / radius).as_vec3(),
        is_local: 1.0,
        // Distances shrink by the radius, so this keeps I/r² as it was.
        intensity: (light.intensity.as_dvec3() / (radius * radius)).as_vec3(),
        inverse_range: light.range.map_or(0.0, |range| (radius / f64::from(range)).min(1e9) as f32),
        ..everywhere
    };
    let LightKind::Spot { inner, outer } = light.kind else { return point };
    // The falloff that KHR_lights_punctual recommends: linear in the cosine, and then squared.
    let scale = 1.0 / (inner.cos() - outer.cos()).max(0.001);
    Light { cone_axis: -light.direction * scale, cone_offset: -outer.cos() * scale, ..point }
}
