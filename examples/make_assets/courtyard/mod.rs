//! The built-in scene: a courtyard on a plinth, before three arches that open like a triptych.
//!
//! A lemon tree stands on the left, a knot of three metals over a pool in the middle, and pottery
//! under a climbing jasmine on the right. Lengths are in metres, and the floor is at y = 0.

mod arches;
mod fountain;
mod leaves;
pub mod night;
mod plants;
mod plinth;
mod pottery;
mod surfaces;
mod tiles;

use glam::{Affine3A, Quat, Vec3};
use surfaces::Surfaces;
use tiles::Tiling;

use crate::model::{Camera, Object};

/// The camera, framed for 16:9.
pub const CAMERA: Camera =
    Camera { eye: Vec3::new(0.0, 3.8, 12.4), target: Vec3::new(0.0, 1.38, 0.0), fov: 24.8 };

/// Every object in the scene, before occlusion is baked.
pub fn objects() -> Vec<Object> {
    let surfaces = Surfaces::new();
    let mut tiling = Tiling::default();
    let mut objects = plinth::objects(&surfaces, &mut tiling);
    objects.extend(arches::objects(&surfaces, &mut tiling));
    objects.extend(fountain::objects(&surfaces, &mut tiling));
    objects.extend(pottery::objects(&surfaces));
    objects.extend(plants::objects(&surfaces));
    objects.extend(tiling.objects());
    objects
}

fn at(x: f32, y: f32, z: f32) -> Affine3A {
    Affine3A::from_translation(Vec3::new(x, y, z))
}

fn scaled(scale: f32) -> Affine3A {
    Affine3A::from_scale(Vec3::splat(scale))
}

fn rotation_y(angle: f32) -> Affine3A {
    Affine3A::from_quat(Quat::from_rotation_y(angle))
}
