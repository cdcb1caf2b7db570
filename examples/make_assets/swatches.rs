//! One globe for each material extension, on a grey floor.

use std::sync::Arc;

use glam::{Affine3A, Quat, Vec3};
use serde_json::json;

use crate::model::geometry::Geometry;
use crate::model::{Camera, Material, Object};

/// The camera, framed for 16:9.
pub const CAMERA: Camera =
    Camera { eye: Vec3::new(0.0, 7.0, 12.0), target: Vec3::new(0.0, 0.7, 0.2), fov: 25.0 };

pub fn objects() -> Vec<Object> {
    let film = json!({"iridescenceFactor": 1, "iridescenceThicknessMaximum": 380});
    let sheen = json!({"sheenColorFactor": [0.9, 0.6, 0.9], "sheenRoughnessFactor": 0.45});
    let materials = [
        ("coated paint", Material::metal(Vec3::new(0.55, 0.02, 0.02), 0.45).with_clearcoat()),
        ("velvet", Material::dielectric(Vec3::new(0.1, 0.01, 0.16), 0.9).with("sheen", sheen)),
        (
            "brushed metal",
            Material::metal(Vec3::splat(0.9), 0.2)
                .with("anisotropy", json!({"anisotropyStrength": 0.7})),
        ),
        ("thin film", Material::metal(Vec3::splat(0.3), 0.15).with("iridescence", film)),
        ("glass", Material::glass(Vec3::ONE, 0.0)),
        ("frosted glass", Material::glass(Vec3::ONE, 0.3)),
        ("tinted glass", Material::glass(Vec3::new(0.3, 0.75, 0.6), 0.0)),
        (
            "lamp",
            Material::dielectric(Vec3::ZERO, 0.3).with_emission(Vec3::new(1.0, 0.55, 0.2), 2.5),
        ),
    ];
    let globe = Arc::new(Geometry::sphere(64));
    let globes = (0_u8..).zip(materials).map(|(index, (name, material))| {
        let (column, row) = (f32::from(index % 4) - 1.5, f32::from(index / 4) - 0.5);
        let place = Affine3A::from_translation(Vec3::new(column * 2.3, 1.0, row * 3.4));
        Object::new(name, globe.clone(), &material)
            .at([place * Affine3A::from_scale(Vec3::splat(0.999))])
    });
    let level = Quat::from_rotation_arc(Vec3::Z, Vec3::Y);
    let floor =
        Object::new("floor", Geometry::square(), &Material::dielectric(Vec3::splat(0.35), 0.7))
            .at([Affine3A::from_scale_rotation_translation(Vec3::splat(14.0), level, Vec3::ZERO)]);
    globes.chain([floor]).collect()
}
