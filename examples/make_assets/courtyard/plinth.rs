//! The plinth that everything stands on, and its floor of stars and crosses.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::surfaces::{NAVY, Surfaces, star};
use super::tiles::{Glaze, Tiling};
use crate::model::geometry::{Geometry, outline, resample, rounded};
use crate::model::texture::{color, hex, metallic_roughness_map, normal_map};
use crate::model::{Material, Object};
use crate::noise::{Random, fbm, smoothstep};

const HALF_SIZE: Vec2 = Vec2::new(4.42, 2.1);
/// The number of stars across the floor's textures.
const STARS: f32 = 4.0;

pub fn objects(surfaces: &Surfaces, tiling: &mut Tiling) -> Vec<Object> {
    let edge = resample(&outline(HALF_SIZE, 1.5, 24), 112);
    let inset =
        |scale: f32, y: f32| edge.iter().map(|&p| p * scale + Vec3::Y * y).collect::<Vec<_>>();
    let floor = Geometry::grid(&[inset(0.0, 0.0), inset(1.0, 0.0)]).project(|p| p.xz(), 2.0);
    let mut underside = Geometry::grid(&[inset(1.0, -0.4), inset(0.0, -0.4)]);
    underside.normals.fill(Vec3::NEG_Y);

    let kerb = [[-0.1, -0.01], [-0.1, 0.02], [0.06, 0.02], [0.06, -0.07], [0.0, -0.07]];
    let kerb = Geometry::sweep(&rounded(&kerb, 0.025, 2), &edge).repeat(12.0, 0.25);
    let foot = [[0.0, -0.07], [0.0, -0.31], [0.09, -0.31], [0.09, -0.4], [0.0, -0.4]];
    let foot = Geometry::sweep(&rounded(&foot, 0.015, 1), &edge);
    tiling.band([Glaze::Navy, Glaze::Teal], &inset(1.0, -0.19), 0.23);
    let slate = Material::dielectric(hex(NAVY), 0.45);
    vec![
        Object::new("floor", floor, &paving()).bake_occlusion_map(640, 320),
        Object::new("kerb", kerb, &surfaces.marble).bake_occlusion_map(512, 8),
        Object::new("plinth", foot, &slate).bake_occlusion_map(64, 16),
        Object::new("underside", underside, &slate),
    ]
}

/// The floor's material: stars that touch at their points, which leaves crosses between them.
fn paving() -> Material {
    let joint = |uv: Vec2| star((uv * STARS).fract_gl() - 0.5, 0.125f32.sqrt());
    let grout = |uv| smoothstep(0.022, 0.008, joint(uv).abs());
    let paint = |uv: Vec2| {
        let (cell, tones) = match joint(uv) < 0.0 {
            true => ((uv * STARS).floor(), [0xe9dcc4, 0xdfcdb0]),
            false => ((uv * STARS).round(), [0xcba583, 0xbf9370]),
        };
        let stone = hex(tones[0]).lerp(hex(tones[1]), Random::of_cell(cell, STARS).unit());
        (stone * (1.0 + 0.07 * fbm(uv, 16.0, 3))).lerp(hex(0xa8957e), grout(uv))
    };
    let wear = |uv| (0.0, 0.5 + 0.1 * fbm(uv, 6.0, 3) + 0.35 * grout(uv));
    Material::textured(color("paving", [512; 2], paint), 1.0)
        .with_normal_map(normal_map("paving relief", [256; 2], |uv| -0.0012 * grout(uv)))
        .with_metallic_roughness_map(metallic_roughness_map("paving finish", [128; 2], wear))
}
