//! Vases of porcelain, celadon and copper, and globes of metal, glass, coated paint and light.

use std::f32::consts::TAU;
use std::sync::Arc;

use glam::{Vec2, Vec3};

use super::surfaces::{COBALT, COPPER, GOLD, SILVER, Surfaces, hammered};
use super::{at, scaled};
use crate::model::geometry::{Geometry, rounded};
use crate::model::texture::{color, hex, metallic_roughness_map};
use crate::model::{Material, Object};
use crate::noise::{fbm, smoothstep};

pub fn objects(surfaces: &Surfaces) -> Vec<Object> {
    let smooth = |points: &[[f32; 2]]| rounded(points, f32::INFINITY, 4);
    let tall = smooth(&[
        [0.0, 1.2],
        [0.1, 1.25],
        [0.13, 1.42],
        [0.21, 1.47],
        [0.21, 1.42],
        [0.11, 1.33],
        [0.13, 1.14],
        [0.42, 1.02],
        [0.42, 0.62],
        [0.2, 0.14],
        [0.22, 0.03],
        [0.22, 0.0],
    ]);
    let gourd = smooth(&[
        [0.0, 0.6],
        [0.05, 0.64],
        [0.07, 0.76],
        [0.11, 0.77],
        [0.05, 0.66],
        [0.08, 0.5],
        [0.35, 0.4],
        [0.34, 0.12],
        [0.16, 0.03],
        [0.16, 0.0],
    ]);
    let gourd = Geometry::carved(&gourd, 72, |angle, y| {
        1.0 + 0.04 * smoothstep(0.6, 0.45, y) * (12.0 * angle + 9.0 * y).cos()
    });
    let jar = smooth(&[
        [0.0, 0.5],
        [0.13, 0.6],
        [0.15, 0.8],
        [0.22, 0.84],
        [0.21, 0.79],
        [0.13, 0.74],
        [0.2, 0.62],
        [0.37, 0.5],
        [0.31, 0.16],
        [0.17, 0.03],
        [0.19, 0.0],
    ]);
    let celadon = |uv| hex(0x3c9c92).lerp(hex(0x9fd3bf), 0.45 + 0.5 * fbm(uv, 5.0, 4));
    let celadon = Material::textured(color("celadon", [128; 2], celadon), 0.14);
    let mut objects = vec![
        Object::new("porcelain vase", Geometry::lathe(&tall, 40).repeat(6.0, 1.0), &porcelain())
            .at([at(2.42, 0.0, 0.3)])
            .bake_occlusion_map(64, 96),
        Object::new("celadon vase", gourd, &celadon)
            .at([at(1.9, 0.0, 1.1)])
            .bake_occlusion_map(96, 64),
        Object::new(
            "copper jar",
            Geometry::lathe(&jar, 36).repeat(4.0, 3.0),
            &hammered(COPPER, 0.24),
        )
        .at([at(3.12, 0.0, 1.0)])
        .bake_occlusion_map(64, 64),
    ];

    let globe = Arc::new(Geometry::sphere(40));
    let lamp =
        Material::dielectric(Vec3::splat(0.3), 0.3).with_emission(Vec3::new(1.0, 0.6, 0.25), 6.0);
    let globes = [
        ("mirror", Material::metal(SILVER, 0.04), Vec3::new(-1.72, 0.27, 1.3)),
        ("satin gold", Material::metal(GOLD, 0.42), Vec3::new(-1.27, 0.15, 1.7)),
        ("brass", surfaces.brass.clone(), Vec3::new(2.6, 0.16, 1.56)),
        ("matte steel", Material::metal(SILVER * 0.7, 0.6), Vec3::new(2.28, 0.1, 1.76)),
        ("glass", Material::glass(Vec3::new(0.4, 0.9, 0.8), 0.0), Vec3::new(-2.4, 0.24, 1.62)),
        (
            "lacquer",
            Material::metal(hex(0xb01820), 0.45).with_clearcoat(),
            Vec3::new(1.32, 0.19, 1.68),
        ),
        ("lamp", lamp, Vec3::new(-0.86, 0.11, 1.84)),
    ];
    objects.extend(globes.map(|(name, material, p)| {
        let globe = Object::new(&format!("{name} globe"), globe.clone(), &material);
        globe.at([at(p.x, p.y, p.z) * scaled(p.y)]).bake_occlusion_map(32, 32)
    }));
    objects
}

/// Blue and white porcelain with gilded bands. The maps hold one of the repeats around the vase.
fn porcelain() -> Material {
    let gilded = |v: f32| [0.2, 0.36, 0.475, 0.83].iter().any(|band| (v - band).abs() < 0.006);
    let is_blue = |uv: Vec2| {
        let scallop = (uv.x * TAU).cos().abs();
        match uv.y {
            ..0.2 => false,
            ..0.36 => uv.y < 0.25 + 0.08 * scallop,
            ..0.475 => uv.y > 0.44 - 0.05 * scallop,
            ..0.83 => {
                // Rows of flowers, each shifted by half, in a lattice of stems.
                let p = Vec2::new(uv.x, (uv.y - 0.475) / 0.355 * 2.0);
                let [a, b] = [p, p + 0.5].map(|p| p.fract() - 0.5);
                let p = if a.length() < b.length() { a } else { b };
                let petals = 0.15 + 0.12 * (4.0 * p.to_angle()).cos().abs();
                (0.06..petals).contains(&p.length()) || p.abs().element_sum() > 0.47
            }
            _ => uv.y > 0.85 + 0.07 * (1.0 - (uv.x * TAU).sin().abs()),
        }
    };
    let paint = |uv: Vec2| match (gilded(uv.y), is_blue(uv)) {
        (true, _) => GOLD,
        (_, true) => hex(COBALT) * (1.0 + 0.5 * fbm(uv, 8.0, 2)),
        _ => hex(0xf2f1ea),
    };
    let metallic_roughness = |uv: Vec2| if gilded(uv.y) { (1.0, 0.3) } else { (0.0, 0.12) };
    Material::textured(color("porcelain", [96, 512], paint), 1.0).with_metallic_roughness_map(
        metallic_roughness_map("porcelain finish", [2, 512], metallic_roughness),
    )
}
