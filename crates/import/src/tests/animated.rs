//! Tests of skins, morph targets and animation tracks that need no rendering.

use bytemuck::cast_slice;
use glam::{DVec3, Mat4, Vec3};
use serde_json::json;
use triptych_scene::Model;
use triptych_scene::rig::{AnimationTime, Clip};

use super::mutation::pointers;
use super::{GltfBuilder, import};

/// One mesh, skinned at one node and morphed at another, with a track of each kind.
fn animated() -> GltfBuilder {
    let mut model = GltfBuilder::triangle();
    model.attribute("NORMAL", &[[0.0, 0.0, 1.0]; 3]);
    model.attribute("JOINTS_0", &[[0.0, 1.0, 0.0, 0.0]; 3]);
    model.attribute("WEIGHTS_0", &[[0.5, 0.5, 0.0, 0.0]; 3]);
    model.primitive()["targets"] = json!([{"POSITION": 1, "NORMAL": 0}]);
    let times = model.accessor(5126, "SCALAR", 3, cast_slice(&[0.0_f32, 1.0, 2.0]));
    let instant = model.accessor(5126, "SCALAR", 1, &[0; 4]);
    let matrices = model.accessor(5126, "MAT4", 2, cast_slice(&[Mat4::IDENTITY; 2]));
    model.json["skins"] = json!([{"joints": [0, 1], "inverseBindMatrices": matrices}]);
    model.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1}}]);
    model.json["nodes"] = json!([
        {"children": [1, 2, 3], "scale": [1, 1, 1], "rotation": [0, 0, 0, 1], "translation": [0, 0, 0]},
        {"camera": 0, "matrix": Mat4::IDENTITY.to_cols_array()},
        {"mesh": 0, "skin": 0, "weights": [3]},
        {"mesh": 0, "translation": [1, 2, 3]},
    ]);
    let channel = |n, node, path| json!({"sampler": n, "target": {"node": node, "path": path}});
    model.json["animations"] = json!([{
        "samplers": [
            {"input": times, "output": 0, "interpolation": "STEP"},
            {"input": times, "output": 2},
            {"input": times, "output": times},
            {"input": instant, "output": 0, "interpolation": "CUBICSPLINE"},
        ],
        "channels": [
            channel(0, 3, "scale"), channel(1, 1, "rotation"),
            channel(2, 3, "weights"), channel(3, 0, "translation"),
        ],
    }]);
    model
}

fn corner(scene: &Model, instance: usize, vertex: usize) -> DVec3 {
    let instance = scene.instances().nth(instance).unwrap();
    instance.placement.transform.transform_point3(instance.primitive.positions[vertex].as_dvec3())
}

#[test]
fn nodes_that_share_a_mesh_each_shape_it_and_stay_exact_far_from_the_origin() {
    let (mut model, far) = (animated(), DVec3::X * 6_400_000.25);
    model.json["nodes"][0]["translation"] = json!(far.to_array());
    let scene = model.scene();
    assert_eq!(corner(&scene, 0, 2) - far, DVec3::new(0.0, 1.0, 3.0));
    assert_eq!(corner(&scene, 1, 2) - far, DVec3::new(1.0, 3.0, 3.0));
}

#[test]
fn a_mirrored_rig_keeps_the_front_of_its_skin() {
    let mut model = animated();
    model.json["nodes"][0]["scale"] = json!([1, 1, -1]);
    model.json["nodes"][2]["weights"] = json!([0]);
    let scene = model.scene();
    let skin = scene.instances().next().unwrap();
    let basis = skin.placement.transform.matrix3;
    assert!(basis.determinant() < 0.0, "the winding is turned over");
    assert_eq!(basis.as_mat3() * skin.primitive.normals[0], Vec3::NEG_Z);
}

#[test]
fn vertices_that_tangents_split_keep_their_morph() {
    let mut model = GltfBuilder::with_positions(&[Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z]);
    model.indices(&[3, 0, 2, 0, 1, 2]);
    let texture = model.png([128, 128, 255]);
    model.material(json!({"normalTexture": {"index": texture}}));
    model.primitive()["targets"] = json!([{"POSITION": 0}]);
    let plain = model.scene().primitives[0].positions.clone();
    model.json["meshes"][0]["weights"] = json!([1]);
    let doubled = Vec::from_iter(plain.iter().map(|position| position * 2.0));
    assert_eq!((plain.len(), &model.scene().primitives[0].positions), (6, &doubled));
}

#[test]
fn a_pose_parts_a_scene_from_its_clones_but_not_from_its_model() {
    let mut scene = animated().scene();
    let (clone, before) = (scene.clone(), scene.shape);
    scene.sweep([Some(AnimationTime { clip: Clip::One(0), seconds: 1.5 })]);
    let between = scene.shape;
    scene.sweep([Some(AnimationTime { clip: Clip::One(0), seconds: 0.5 })]);
    assert!(clone.shape == before && between != before && scene.shape != between);
    assert_eq!(clone.id, scene.id);
    assert_ne!(scene.id, animated().scene().id);
}

#[test]
fn no_changed_value_spoils_a_pose() {
    let (original, mut posed) = (animated(), 0);
    let values = json!([0, 1, 3, 6, -1, 1e-30, 1e30, 1e300, 5121, u32::MAX, null, []]);
    for pointer in pointers(&original.json, "") {
        for value in values.as_array().unwrap() {
            let mut model = original.clone();
            *model.json.pointer_mut(&pointer).unwrap() = value.clone();
            let Ok((mut scene, _)) = import(&model.glb()) else { continue };
            for seconds in [0.5, 1.5] {
                scene.sweep([Some(AnimationTime { clip: Clip::One(0), seconds })]);
                scene.assert_invariants();
            }
            posed += 1;
        }
    }
    assert!(posed > 300, "{posed}");
}
