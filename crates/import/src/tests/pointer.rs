//! Tests of `KHR_animation_pointer`.

use bytemuck::cast_slice;
use glam::{Vec2, Vec3, Vec4};
use serde_json::json;
use triptych_scene::{AlphaMode, Lens, LightKind, shared};

use super::mutation::pointers;
use super::{GltfBuilder, import, posed};

/// A model with a material, a camera, a spot light at two nodes, and a channel for each pointer. It
/// runs for a second, between the two values that are given.
fn animated(channels: &[(&str, &[f32])]) -> GltfBuilder {
    let mut model = GltfBuilder::triangle();
    model.attribute("TEXCOORD_0", &[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]);
    let texture = json!({"index": model.png([9; 3]), "extensions": {"KHR_texture_transform": {"scale": [2, 3]}}});
    model.push("materials", json!({}));
    model.material(json!({
        "pbrMetallicRoughness": {"baseColorTexture": texture}, "emissiveFactor": [1, 0.5, 0], "alphaMode": "MASK",
        "extensions": {
            "KHR_materials_emissive_strength": {"emissiveStrength": 2},
            "KHR_materials_sheen": {"sheenColorTexture": texture},
            "KHR_materials_volume": {"attenuationDistance": 2},
        },
    }));
    model.json["extensionsRequired"] = json!(["KHR_animation_pointer"]);
    model.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1}}]);
    model.json["extensions"]["KHR_lights_punctual"]["lights"] =
        json!([{"type": "spot", "color": [1, 0, 0.5], "spot": {}}]);
    let light = json!({"KHR_lights_punctual": {"light": 0}});
    model.roots(json!([{"mesh": 0}, {"camera": 0, "extensions": light}, {"extensions": light}]));
    let times = model.accessor(5126, "SCALAR", 2, cast_slice(&[0.0_f32, 1.0]));
    let (mut samplers, mut targets) = (Vec::new(), Vec::new());
    for (sampler, (pointer, values)) in channels.iter().enumerate() {
        let shape = ["SCALAR", "VEC2", "VEC3", "VEC4"][values.len() / 2 - 1];
        samplers.push(
            json!({"input": times, "output": model.accessor(5126, shape, 2, cast_slice(values))}),
        );
        let extensions = json!({"KHR_animation_pointer": {"pointer": pointer}});
        targets.push(
            json!({"sampler": sampler, "target": {"path": "pointer", "extensions": extensions}}),
        );
    }
    model.json["animations"] = json!([{"samplers": samplers, "channels": targets}]);
    model
}

fn everything() -> GltfBuilder {
    animated(&[
        ("/nodes/0/translation", &[0.0, 0.0, 0.0, 0.0, 0.0, 8.0]),
        ("/materials/0/alphaCutoff", &[0.0, 1.0]),
        (
            "/materials/1/pbrMetallicRoughness/baseColorFactor",
            &[0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 4.0, 1.0],
        ),
        ("/materials/1/extensions/KHR_materials_emissive_strength/emissiveStrength", &[0.0, 8.0]),
        ("/materials/1/alphaCutoff", &[0.0, 0.5]),
        (
            "/materials/1/pbrMetallicRoughness/baseColorTexture/extensions/KHR_texture_transform/offset",
            &[0.0, 0.0, 1.0, 2.0],
        ),
        (
            "/materials/1/extensions/KHR_materials_sheen/sheenColorTexture/extensions/KHR_texture_transform/scale",
            &[0.0, 0.0, 8.0, 8.0],
        ),
        (
            "/materials/1/extensions/KHR_materials_volume/attenuationColor",
            &[1.0, 1.0, 1.0, 0.0, 1.0, 1.0],
        ),
        ("/extensions/KHR_lights_punctual/lights/0/intensity", &[0.0, 8.0]),
        ("/extensions/KHR_lights_punctual/lights/0/range", &[1.0, 3.0]),
        ("/extensions/KHR_lights_punctual/lights/0/spot/outerConeAngle", &[0.0, 1.0]),
        ("/cameras/0/perspective/yfov", &[1.0, 2.0]),
    ])
}

#[test]
fn pointers_animate_nodes_materials_lights_and_cameras() {
    let scene = posed(everything().scene(), 0.5);
    let material = &scene.materials[0];
    assert_eq!((scene.bounds.min.z, scene.cameras[0].lens), (4.0, Lens::Perspective { fov: 1.5 }));
    assert_eq!(
        (material.base_color, material.emissive),
        (Vec4::new(0.5, 0.0, 1.0, 1.0), Vec3::new(4.0, 2.0, 0.0))
    );
    assert_eq!(material.alpha, AlphaMode::Mask { cutoff: 0.25 });
    let maps = [material.base_color_map, material.layers.map(shared::LAYER_MAP_SHEEN_COLOR)];
    let corners = maps.map(|map| map.unwrap().transform.transform_point2(Vec2::ONE));
    assert_eq!(corners, [Vec2::new(2.5, 4.0), Vec2::splat(4.0)]);
    assert!(material.layers.factors.absorption.abs_diff_eq(Vec3::X * 2_f32.ln() / 2.0, 1e-6));
    assert_eq!(scene.lights.len(), 2);
    for light in &scene.lights {
        assert_eq!((light.intensity, light.range), (Vec3::new(4.0, 0.0, 2.0), Some(2.0)));
        assert_eq!(light.kind, LightKind::Spot { inner: 0.0, outer: 0.5 });
    }
}

#[test]
fn the_rest_pose_has_the_files_own_values() {
    let (mut scene, still) = (posed(everything().scene(), 0.5), animated(&[]).scene());
    scene.apply_pose(None);
    assert_eq!(
        (&scene.materials, scene.cameras[0].lens),
        (&still.materials, still.cameras[0].lens)
    );
    let [light, expected] = [&scene, &still].map(|scene| &scene.lights[0]);
    assert_eq!(
        (light.intensity, light.range, light.kind),
        (expected.intensity, expected.range, expected.kind)
    );
}

#[test]
fn a_pointer_that_cannot_be_followed_gets_a_warning() {
    for (pointer, cause) in [
        ("/cameras/0/perspective/znear", "znear\": animating it is not supported"),
        ("/nodes/0/extensions/KHR_node_visibility/visible", "not supported"),
        ("/materials/1/extensions/KHR_materials_anisotropy/anisotropyStrength", "not supported"),
        ("/materials/7/alphaCutoff", "material index 7 is out of range"),
        ("/materials/1/emissiveFactor", "output"),
    ] {
        let scene = animated(&[(pointer, &[0.0, 1.0])]).scene_with_warning(cause);
        assert!(scene.animations()[0].tracks.is_empty(), "{pointer}");
    }
}

#[test]
fn no_changed_value_spoils_an_animated_property() {
    let (original, mut count) = (everything(), 0);
    let is_property = |pointer: &String| {
        ["/materials", "/cameras", "/extensions/"].iter().any(|list| pointer.starts_with(list))
    };
    for pointer in pointers(&original.json, "").into_iter().filter(is_property) {
        for value in [json!(-1), json!(1e300), json!(null), json!([])] {
            let mut model = original.clone();
            *model.json.pointer_mut(&pointer).unwrap() = value;
            count += import(&model.glb()).map(|(scene, _)| posed(scene, 0.0)).iter().count();
        }
    }
    assert!(count > 100, "{count}");
}
