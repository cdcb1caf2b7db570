//! The cameras attached to the scene's nodes. Each looks down its node's −Z, with +Y up.

use std::f64::consts::PI;

use triptych_scene::{FileCamera, Lens};

use super::Source;
use super::document::Camera;
use super::nodes::PlacedNode;

/// Reads the cameras, in the order of the file's `cameras` array.
pub(super) fn read_all(source: &Source, nodes: &[PlacedNode]) -> Vec<FileCamera> {
    let mut camera_nodes: Vec<_> =
        nodes.iter().filter_map(|node| Some((node.json.camera?, node))).collect();
    camera_nodes.sort_by_key(|&(index, _)| index);
    let mut cameras = Vec::new();
    for (index, node) in camera_nodes {
        let json = match source.document.cameras.lookup(index, "camera") {
            Ok(json) => json,
            Err(error) => {
                source.warnings.add(format!("the camera of {} is left out: {error}", node.label()));
                continue;
            }
        };
        let eye = node.transform.translation;
        match lens(json).filter(|_| eye.as_vec3().is_finite()) {
            Some(lens) => cameras.push(FileCamera {
                name: node.name_or(json.name.as_deref()),
                eye,
                forward: -node.axes.z_axis,
                up: node.axes.y_axis,
                lens,
                node: Some(node.index),
            }),
            None => {
                source.warnings.add(format!("camera {index} is left out: its view is impossible"));
            }
        }
    }
    cameras
}

fn lens(camera: &Camera) -> Option<Lens> {
    if camera.kind.as_deref() == Some("orthographic") {
        let half_height = camera.orthographic.as_ref()?.ymag?.abs();
        (half_height > 0.0).then_some(Lens::Orthographic { half_height })
    } else {
        let fov = camera.perspective.as_ref()?.yfov?;
        (0.0 < fov && fov < PI).then_some(Lens::Perspective { fov })
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, dvec3};
    use serde_json::json;

    use super::*;
    use crate::tests::GltfBuilder;

    #[test]
    fn both_lenses_are_read_and_an_impossible_one_is_left_out() {
        let mut model = GltfBuilder::triangle();
        model.json["cameras"] = json!([
            {"type": "perspective", "perspective": {"yfov": 0.7}, "name": "wide"},
            {"type": "orthographic", "orthographic": {"ymag": -2}, "name": "data"},
            {"type": "perspective", "perspective": {"yfov": 45}},
        ]);
        model
            .roots(json!([{"camera": 1, "name": "plan"}, {"camera": 2}, {"camera": 0, "mesh": 0}]));
        let cameras = model.scene_with_warning("camera 2 is left out").cameras;
        let expected = [
            ("wide", Lens::Perspective { fov: 0.7 }),
            ("plan", Lens::Orthographic { half_height: 2.0 }),
        ];
        assert_eq!(
            cameras.iter().map(|camera| (&*camera.name, camera.lens)).collect::<Vec<_>>(),
            expected
        );
    }

    #[test]
    fn scale_moves_a_camera_but_does_not_turn_it() {
        // The same scale, as properties and as a matrix, above a pitch of 45° upwards.
        let (sin, cos) = (PI / 8.0).sin_cos();
        let matrix = [1, 0, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1];
        for mut parent in [json!({"scale": [1, 9, 0]}), json!({"matrix": matrix})] {
            let mut model = GltfBuilder::triangle();
            model.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1}}]);
            (parent["children"], parent["mesh"]) = (json!([1]), json!(0));
            let child =
                json!({"camera": 0, "translation": [0, 1, 0], "rotation": [sin, 0, 0, cos]});
            model.json["nodes"] = json!([parent, child]);
            let camera = &model.scene().cameras[0];
            assert_eq!(camera.eye, DVec3::Y * 9.0);
            assert!(camera.forward.abs_diff_eq(dvec3(0.0, 1.0, -1.0).normalize(), 1e-12));
            assert!(camera.up.abs_diff_eq(dvec3(0.0, 1.0, 1.0).normalize(), 1e-12));
        }
    }
}
