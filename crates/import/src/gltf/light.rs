//! The `KHR_lights_punctual` lights attached to the scene's nodes. Each shines down its node's −Z.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};

use ::gltf::json::extensions::scene::khr_lights_punctual::{self as punctual, Type};
use anyhow::{Context, Result, ensure};
use glam::Vec3;
use triptych_scene::rig::Parameters;
use triptych_scene::{Light, LightKind};

use super::Source;
use super::document::known;
use super::nodes::PlacedNode;

pub(super) fn read_all(source: &Source, nodes: &[PlacedNode]) -> Vec<Light> {
    let definitions = &source.document.extensions.punctual.lights;
    let mut lights = Vec::new();
    for node in nodes {
        let Some(index) = node.light() else { continue };
        match definitions.lookup(index, "light").and_then(|json| read(json, node)) {
            Ok(light) => lights.push(light),
            Err(error) => source.warnings.add(format!("light {index} is left out: {error}")),
        }
    }
    lights
}

fn read(json: &punctual::Light, node: &PlacedNode) -> Result<Light> {
    let kind = match known(json.type_).context("its type is unknown")? {
        Type::Directional => LightKind::Directional,
        Type::Point => LightKind::Point,
        Type::Spot => LightKind::Spot { inner: 0.0, outer: 0.0 },
    };
    let position = node.transform.translation;
    let is_finite =
        (Vec3::from(json.color) * json.intensity).is_finite() && position.as_vec3().is_finite();
    ensure!(is_finite, "its values overflow");
    let mut light = Light {
        name: node.name_or(json.name.as_deref()),
        kind,
        position,
        direction: -node.transform.matrix3.z_axis.normalize_or(node.axes.z_axis).as_vec3(),
        intensity: Vec3::ZERO,
        range: None,
        node: Some(node.index),
    };
    properties(json).into_iter().for_each(|(set, parameters)| set(&mut light, parameters));
    Ok(light)
}

/// Sets one of a light's properties from the file's numbers, or from an animation's.
type Setter = fn(&mut Light, Parameters);

/// The setters of a light's intensity, range and cone, each with its parameters as the file has them.
pub(super) fn properties(json: &punctual::Light) -> [(Setter, Parameters); 3] {
    let [red, green, blue] = json.color;
    let angles = |spot: &punctual::Spot| (spot.inner_cone_angle, spot.outer_cone_angle);
    let (inner, outer) = json.spot.as_ref().map_or((0.0, FRAC_PI_4), angles);
    [
        (set_intensity, [red, green, blue, json.intensity, 0.0]),
        (set_range, [json.range.unwrap_or(0.0), 0.0, 0.0, 0.0, 0.0]),
        (set_cone, [inner, outer, 0.0, 0.0, 0.0]),
    ]
}

fn set_intensity(light: &mut Light, [red, green, blue, intensity, _]: Parameters) {
    light.intensity = (Vec3::new(red, green, blue) * intensity).clamp(Vec3::ZERO, Vec3::MAX);
}

fn set_range(light: &mut Light, [range, ..]: Parameters) {
    let has_range = light.kind != LightKind::Directional && range.is_normal() && range > 0.0;
    light.range = has_range.then_some(range);
}

fn set_cone(light: &mut Light, [inner, outer, ..]: Parameters) {
    if let LightKind::Spot { .. } = light.kind {
        let outer = outer.clamp(0.0, FRAC_PI_2);
        light.kind = LightKind::Spot { inner: inner.clamp(0.0, outer), outer };
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, vec3};
    use serde_json::json;

    use super::*;
    use crate::tests::GltfBuilder;

    #[test]
    fn lights_keep_their_units_whatever_the_nodes_scale() {
        let mut model = GltfBuilder::triangle();
        model.json["extensions"]["KHR_lights_punctual"]["lights"] = json!([
            {"type": "point", "color": [1, 0.5, 0], "intensity": 8, "range": 3},
            {"type": "spot", "spot": {"innerConeAngle": 0.25}, "range": 0},
            {"type": "directional", "range": 3},
        ]);
        let on = |light| json!({"KHR_lights_punctual": {"light": light}});
        model.roots(json!([
            {"extensions": on(0), "translation": [0, 2, 0], "scale": [5, 5, 5], "mesh": 0},
            {"extensions": on(1), "rotation": [-1, 0, 0, 1], "scale": [0, 0, 0]},
            {"extensions": on(2), "scale": [1, 1, -7]},
        ]));
        let [point, spot, sun] = &model.scene().lights[..] else { panic!("not three lights") };
        assert_eq!((point.kind, point.position), (LightKind::Point, DVec3::Y * 2.0));
        assert_eq!((point.intensity, point.range), (vec3(8.0, 4.0, 0.0), Some(3.0)));
        assert_eq!(
            (spot.kind, spot.range),
            (LightKind::Spot { inner: 0.25, outer: FRAC_PI_4 }, None)
        );
        assert!(spot.direction.abs_diff_eq(Vec3::NEG_Y, 1e-7));
        assert_eq!((sun.direction, sun.intensity, sun.range), (Vec3::Z, Vec3::ONE, None));
    }
}
