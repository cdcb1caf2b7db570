//! The palette, and the materials that several parts of the courtyard share.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};

use crate::model::Material;
use crate::model::texture::{color, hex, metallic_roughness_map, normal_map};
use crate::noise::{fbm, smoothstep, worley};

pub const IVORY: u32 = 0xf1e8d6;
pub const TEAL: u32 = 0x12807f;
pub const AQUA: u32 = 0x6dbdb2;
pub const COBALT: u32 = 0x1c3f8f;
pub const NAVY: u32 = 0x16304f;
pub const SAFFRON: u32 = 0xe5a634;
pub const CLAY: u32 = 0xb9603c;

/// The F0 of metals, in linear RGB.
pub const GOLD: Vec3 = Vec3::new(1.0, 0.69, 0.25);
pub const SILVER: Vec3 = Vec3::new(0.95, 0.94, 0.92);
pub const COPPER: Vec3 = Vec3::new(0.95, 0.5, 0.33);

pub struct Surfaces {
    pub plaster: Material,
    pub marble: Material,
    pub terracotta: Material,
    pub brass: Material,
}

impl Surfaces {
    pub fn new() -> Self {
        let wash = |uv| hex(0xcf7a5c).lerp(hex(0xe39c7c), 0.5 + 0.55 * fbm(uv, 3.0, 6));
        let trowel = normal_map("plaster relief", [128; 2], |uv| 0.003 * fbm(uv, 12.0, 3));
        let veins = |uv: Vec2| {
            let wave = ((uv.x + 2.0 * uv.y + 0.8 * fbm(uv, 3.0, 5)) * TAU).sin();
            hex(0xf3ecdf).lerp(hex(0xb8ab9a), 0.3 * smoothstep(0.3, 0.0, wave.abs()))
        };
        let fired = |uv| hex(CLAY).lerp(hex(0xdba27c), smoothstep(-0.6, 1.2, fbm(uv, 4.0, 5)));
        let tarnish = metallic_roughness_map("brass finish", [64; 2], |uv| {
            (1.0, 0.3 + 0.1 * fbm(uv, 4.0, 3))
        });
        Self {
            plaster: Material::textured(color("plaster", [256; 2], wash), 0.85)
                .with_normal_map(trowel),
            marble: Material::textured(color("marble", [256; 2], veins), 0.4),
            terracotta: Material::textured(color("terracotta", [128; 2], fired), 0.75),
            brass: Material::metal(Vec3::new(0.91, 0.68, 0.32), 1.0)
                .with_metallic_roughness_map(tarnish),
        }
    }
}

pub fn hammered(metal: Vec3, roughness: f32) -> Material {
    let blows = normal_map("hammer marks", [128; 2], |uv| 0.011 * worley(uv, 8.0).powi(2));
    Material::metal(metal, roughness).with_normal_map(blows)
}

/// The signed distance, roughly, to an eight-pointed star: two squares of this half-width.
pub fn star(p: Vec2, size: f32) -> f32 {
    p.abs().max_element().min(p.abs().element_sum() * 0.5f32.sqrt()) - size
}
