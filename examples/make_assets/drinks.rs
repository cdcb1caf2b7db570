//! A product shot with no floor of its own: a drink on the rocks, a shaker and three cherries.

use std::sync::Arc;

use glam::{Affine3A, EulerRot, Quat, Vec3};
use serde_json::json;

use crate::model::geometry::{Geometry, rounded};
use crate::model::{Camera, Material, Object};

pub const CAMERA: Camera =
    Camera { eye: Vec3::new(0.6, 4.2, 11.0), target: Vec3::new(0.5, 1.35, 0.0), fov: 26.0 };

pub fn objects() -> Vec<Object> {
    let lathe = |profile: &[[f32; 2]], radius| Geometry::lathe(&rounded(profile, radius, 5), 64);
    let clear = |tint, ior: f32| Material::glass(tint, 0.0).with("ior", json!({"ior": ior}));
    let tumbler = [[0.0, 0.35], [0.88, 0.35], [1.0, 2.3], [1.1, 2.3], [1.0, 0.0], [0.0, 0.0]];
    // The drink reaches into the glass, so that no film of air is left between the two.
    let drink = [[0.0, 1.5], [0.99, 1.5], [0.92, 0.32], [0.0, 0.32]];
    let shaker =
        [[0.0, 4.3], [0.42, 4.3], [0.45, 3.7], [0.98, 3.2], [1.0, 2.8], [0.75, 0.0], [0.0, 0.0]];

    // A superellipsoid is a cube with round edges.
    let mut cube = Geometry::sphere(48);
    for (position, normal) in cube.positions.iter_mut().zip(&mut cube.normals) {
        *position /= position.powf(8.0).element_sum().powf(1.0 / 8.0);
        *normal = position.powf(7.0).normalize();
    }
    let place = |scale: f32, [x, y, z]: [f32; 3], position: [f32; 3]| {
        let rotation = Quat::from_euler(EulerRot::YXZ, y, x, z);
        Affine3A::from_scale_rotation_translation(Vec3::splat(scale), rotation, position.into())
    };
    let cherries = [[-1.7, 0.3, 1.0], [-2.3, 0.3, -1.6], [1.7, 0.3, 2.6]]
        .map(|position| place(0.3, [0.0; 3], position));
    let stalk = Geometry::tube([8, 12], |t| Vec3::new(t * t, 0.9 + 2.2 * t, 0.0), |_| 0.06);
    let steel = Material::metal(Vec3::splat(0.8), 0.25)
        .with("anisotropy", json!({"anisotropyStrength": 0.5}));
    vec![
        Object::new(
            "tumbler",
            lathe(&tumbler, 0.06),
            &clear(Vec3::ONE, 1.52).with("dispersion", json!({"dispersion": 0.35})),
        ),
        Object::new("drink", lathe(&drink, 0.02), &clear(Vec3::new(0.92, 0.45, 0.08), 1.36)),
        Object::new("ice", cube, &clear(Vec3::ONE, 1.31)).at([
            place(0.36, [0.3, 0.5, 0.2], [-0.36, 1.4, 0.15]),
            place(0.34, [-0.2, 1.2, 0.4], [0.44, 1.42, -0.2]),
        ]),
        Object::new("shaker", lathe(&shaker, 0.12), &steel).at([place(
            1.0,
            [0.0; 3],
            [2.9, 0.0, -3.6],
        )]),
        Object::new(
            "cherry",
            Arc::new(Geometry::sphere(32)),
            &Material::dielectric(Vec3::new(0.35, 0.0, 0.01), 0.4).with_clearcoat(),
        )
        .at(cherries),
        Object::new("stalk", stalk, &Material::dielectric(Vec3::new(0.15, 0.2, 0.03), 0.6))
            .at(cherries),
    ]
}
