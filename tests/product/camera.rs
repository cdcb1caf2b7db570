//! Framing, and the file's cameras.

use serde_json::json;
use triptych::{Aov, Scene};

use crate::support::{Geometry, Model, each_backend, each_shading_backend, look_at, settings};

/// The bounds of the covered pixels: the first and last column, then the first and last row.
fn extent(instances: &[i32], width: u32) -> [[u32; 2]; 2] {
    let covered = || {
        (0..)
            .zip(instances)
            .filter(|(_, instance)| **instance >= 0)
            .map(|(pixel, _): (u32, _)| pixel)
    };
    let span = |coordinate: &dyn Fn(u32) -> u32| {
        [covered().map(coordinate).min().unwrap(), covered().map(coordinate).max().unwrap()]
    };
    [span(&|pixel| pixel % width), span(&|pixel| pixel / width)]
}

/// A double-sided rectangle from (-3, -1) to (3, 1), scaled and then translated.
fn banner(scale: f64, offset: f64) -> Model {
    let mut model = Model::new();
    let mesh =
        model.mesh(&Geometry::rectangle([-3.0, -1.0], [3.0, 1.0]), json!({ "doubleSided": true }));
    model.add(
        "nodes",
        json!({ "mesh": mesh, "scale": [scale, scale, scale], "translation": [offset, 0, offset] }),
    );
    model
}

#[test]
fn auto_framing_fits_the_model_with_a_small_margin() {
    let scene = banner(1.0, 5.0).scene();
    let views = [
        ([160, 90], 30.0, 20.0),
        ([50, 200], -140.0, -35.0),
        ([300, 40], 0.0, 0.0),
        ([90, 90], 10.0, 60.0),
    ];
    each_shading_backend(|backend| {
        for ((size, azimuth, elevation), ortho) in
            views.into_iter().flat_map(|view| [(view, false), (view, true)])
        {
            let mut settings = settings(size);
            (settings.camera.azimuth, settings.camera.elevation, settings.camera.ortho) =
                (Some(azimuth), Some(elevation), ortho);
            let spans = extent(&backend.ids(&scene, &settings, Aov::Instance), size[0]);
            let margins = [0, 1].map(|axis| {
                spans[axis][0].min(size[axis] - 1 - spans[axis][1]) as f32 / size[axis] as f32
            });
            assert!(
                (0.02..0.07).contains(&margins[0].min(margins[1])),
                "{settings:?}: margins of {margins:?}"
            );
        }
    });
}

#[test]
fn depth_is_invariant_to_scale_and_distance_from_the_origin() {
    let scenes = [(1.0, 0.0), (1e-7, 0.0), (1e7, 0.0), (1.0, 6_371_000.3)]
        .map(|(scale, offset)| (scale, banner(scale, offset).scene()));
    each_backend(|backend| {
        let mut depths = |(scale, scene): &(f64, Scene)| -> Vec<f64> {
            backend
                .floats(scene, &settings([61, 47]), Aov::Depth)
                .into_iter()
                .map(|depth| f64::from(depth) / scale)
                .collect()
        };
        let reference = depths(&scenes[0]);
        assert!(reference.iter().filter(|&&depth| depth > 0.0).count() > 300);
        for other in &scenes[1..] {
            assert!(
                depths(other).iter().zip(&reference).all(|(a, b)| (a - b).abs() < 1e-4),
                "at a scale of {}",
                other.0
            );
        }
    });
}

#[test]
fn gltf_cameras_are_selected_by_name_or_index() {
    let mut model = banner(1.0, 0.0);
    model.add("cameras", json!({ "name": "wide", "type": "perspective", "perspective": { "yfov": 0.5_f64.atan() * 2.0, "znear": 1 } }));
    model.add("cameras", json!({ "type": "orthographic", "orthographic": { "xmag": 8, "ymag": 4, "znear": 1, "zfar": 99 } }));
    model.add("nodes", json!({ "camera": 0, "translation": [1, 0, 10] }));
    model.add("nodes", json!({ "camera": 1, "translation": [0, 1, 10] }));
    let scene = model.scene();
    each_shading_backend(|backend| {
        // The first camera gives 4 pixels to the unit, and the second 5.
        for (name, expected) in [
            ("wide", [[24, 47], [16, 23]]),
            ("0", [[24, 47], [16, 23]]),
            ("1", [[25, 54], [20, 29]]),
        ] {
            let mut settings = settings([80, 40]);
            settings.camera.from_file = Some(name.into());
            let [instances, depths] =
                backend.render(&scene, &settings, [Aov::Instance, Aov::Depth]);
            assert_eq!(extent(instances.ids().unwrap(), 80), expected, "camera {name}");
            assert!(
                depths
                    .floats()
                    .unwrap()
                    .iter()
                    .all(|&depth| depth == 0.0 || (depth - 10.0).abs() < 1e-4)
            );
        }
    });
}

#[test]
fn top_down_view_is_upright_with_y_up_and_z_up() {
    let floor = Model::of(&Geometry::floor(1.0), json!({})).scene();
    let wall = Model::of(&Geometry::rectangle([-1.0; 2], [1.0; 2]), json!({})).scene();
    let mut from_above = settings([8, 8]);
    (from_above.camera.azimuth, from_above.camera.elevation) = (Some(0.0), Some(90.0));
    let mut z_up = from_above.clone();
    z_up.camera.z_up = true;
    each_shading_backend(|backend| {
        for (scene, settings) in [
            (&floor, look_at([8, 8], [0.0, 1.0, 0.0], [0.0; 3], 90.0)),
            (&floor, from_above.clone()),
            (&wall, z_up.clone()),
        ] {
            // The texture is upright: u grows to the right, and v downwards.
            let uvs = backend.floats(scene, &settings, Aov::Uv);
            let top_right = &uvs[(8 + 6) * 2..][..2];
            assert!(
                top_right[0] > 0.8 && top_right[1] < 0.2,
                "{:?}: {top_right:?}",
                settings.camera
            );
        }
    });
}
