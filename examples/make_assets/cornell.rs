//! A Cornell box: two blocks under a ceiling lamp, between a red wall and a green one.
//!
//! The room is two metres each way, and open to the camera. Every surface is matte.

use glam::{Affine3A, Quat, Vec3};
use serde_json::json;

use crate::model::geometry::Geometry;
use crate::model::{Camera, Material, Object};

/// The camera, framed for a square image.
pub const CAMERA: Camera =
    Camera { eye: Vec3::new(0.0, 1.0, 3.8), target: Vec3::new(0.0, 1.0, 0.0), fov: 39.0 };

pub fn objects() -> Vec<Object> {
    let matte =
        |color| Material::dielectric(color, 1.0).with("specular", json!({"specularFactor": 0}));
    let white = matte(Vec3::splat(0.75));
    let wall = |name, inward: Vec3, material: &Material| {
        Object::new(name, Geometry::square(), material).at([side(Vec3::Y - inward, inward)])
    };
    let block = |name, centre: Vec3, half: Vec3, turn: f32| {
        let sides = [Vec3::X, -Vec3::X, Vec3::Y, Vec3::Z, -Vec3::Z].into_iter();
        let cube = sides
            .fold(Geometry::default(), |cube, out| cube.join(&Geometry::square(), side(out, out)));
        let place =
            Affine3A::from_scale_rotation_translation(half, Quat::from_rotation_y(turn), centre);
        Object::new(name, cube, &white).at([place])
    };
    let lamp = side(Vec3::new(0.0, 1.995, 0.0), -Vec3::Y) * Affine3A::from_scale(Vec3::splat(0.25));
    vec![
        wall("floor", Vec3::Y, &white),
        wall("ceiling", -Vec3::Y, &white),
        wall("back wall", Vec3::Z, &white),
        wall("red wall", Vec3::X, &matte(Vec3::new(0.62, 0.06, 0.05))),
        wall("green wall", -Vec3::X, &matte(Vec3::new(0.13, 0.46, 0.1))),
        block("tall block", Vec3::new(-0.34, 0.6, -0.3), Vec3::new(0.3, 0.6, 0.3), 0.32),
        block("short block", Vec3::new(0.35, 0.3, 0.35), Vec3::splat(0.3), -0.3),
        Object::new(
            "lamp",
            Geometry::square(),
            &matte(Vec3::ZERO).with_emission(Vec3::new(1.0, 0.8, 0.55), 15.0),
        )
        .at([lamp]),
    ]
}

/// Places the square at `centre`, facing along `normal`.
fn side(centre: Vec3, normal: Vec3) -> Affine3A {
    let turn = match normal.y == 0.0 {
        true => Quat::from_rotation_y(normal.x.atan2(normal.z)),
        false => Quat::from_rotation_arc(Vec3::Z, normal),
    };
    Affine3A::from_rotation_translation(turn, centre)
}
