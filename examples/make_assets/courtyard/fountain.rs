//! The centrepiece: a trefoil laid up from strands of three metals, over a round pool.

use std::f32::consts::TAU;
use std::sync::Arc;

use glam::{Affine3A, Vec2, Vec3, Vec3Swizzles};

use super::surfaces::{COPPER, GOLD, SILVER, Surfaces};
use super::tiles::{Glaze, Tiling};
use super::{at, leaves, rotation_y, scaled};
use crate::model::geometry::{Geometry, around, rounded, steps};
use crate::model::texture::{color, hex, normal_map};
use crate::model::{Material, Object};
use crate::noise::{fbm, smoothstep};

const CENTRE: Vec3 = Vec3::new(0.0, 0.0, 0.45);
const RADIUS: f32 = 1.2;
const WATER_LEVEL: f32 = 0.21;

pub fn objects(surfaces: &Surfaces, tiling: &mut Tiling) -> Vec<Object> {
    let centre = Affine3A::from_translation(CENTRE);
    let wall = [[-0.14, 0.18], [-0.14, 0.29], [0.05, 0.29], [0.05, 0.22], [0.0, 0.22], [0.0, 0.0]];
    let wall = Geometry::lathe(&rounded(&wall.map(|[x, y]| [RADIUS + x, y]), 0.025, 2), 72);
    let ring = steps(72).map(|t| CENTRE + around(t * TAU) * (RADIUS + 0.004) + Vec3::Y * 0.11);
    tiling.band([Glaze::Ivory, Glaze::Teal], &ring.collect::<Vec<_>>(), 0.21);

    let stem = [
        [0.0, 0.8],
        [0.3, 0.8],
        [0.33, 0.77],
        [0.3, 0.66],
        [0.08, 0.58],
        [0.1, 0.4],
        [0.24, 0.3],
        [0.27, 0.18],
    ];
    let pedestal = Geometry::carved(&rounded(&stem, f32::INFINITY, 4), 64, |angle, y| {
        1.0 + 0.05 * smoothstep(0.78, 0.72, y) * (16.0 * angle).cos()
    });
    let socket = [[0.02, 1.18], [0.022, 0.85], [0.13, 0.83], [0.13, 0.79]];
    let socket = Geometry::lathe(&rounded(&socket, 0.04, 3), 20);

    let pad = Geometry::surface(1, 1, |u, v| Vec3::new(u - 0.5, 0.0, v - 0.5));
    let pads = [
        (-0.9, 0.72, 0.34),
        (-0.45, 0.82, 0.24),
        (-1.4, 0.8, 0.26),
        (0.75, 0.66, 0.3),
        (1.2, 0.85, 0.22),
        (2.4, 0.7, 0.3),
    ];
    let float = |(angle, distance, size): (f32, f32, f32)| {
        let p = CENTRE + around(angle) * distance;
        at(p.x, WATER_LEVEL + 0.03 * size, p.z) * rotation_y(7.0 * angle) * scaled(size)
    };

    let mut objects = vec![
        Object::new("pool", wall.repeat(5.0, 0.4), &surfaces.marble)
            .at([centre])
            .bake_occlusion_map(192, 24),
        water().at([centre]).bake_occlusion_map(128, 128),
        Object::new("pedestal", pedestal, &surfaces.marble).at([centre]).bake_occlusion_map(96, 64),
        Object::new("socket", socket, &surfaces.brass).at([centre]),
        Object::new("lily pad", pad, &leaves::lily_pad()).at(pads.map(float)),
    ];
    objects.extend(knot(centre * at(0.0, 1.87, 0.0)));
    objects
}

fn water() -> Object {
    let disc =
        Geometry::lathe(&[Vec2::new(0.0, WATER_LEVEL), Vec2::new(RADIUS - 0.1, WATER_LEVEL)], 48);
    let mut disc = disc.project(|p| p.xz(), 1.0);
    disc.uvs = std::mem::take(&mut disc.lightmap_uvs);
    let wave = |uv: Vec2| (70.0 * uv.distance(Vec2::splat(0.5)) + 3.0 * fbm(uv, 4.0, 2)).sin();
    let depth = |uv: Vec2| {
        let shallows = smoothstep(0.1, 0.55, uv.distance(Vec2::splat(0.5)));
        hex(0x0b6570).lerp(hex(0x2aa5a0), shallows) * (1.0 + 0.12 * wave(uv))
    };
    let ripples = normal_map("ripples", [192; 2], |uv| 0.0016 * wave(uv));
    Object::new(
        "water",
        disc,
        &Material::textured(color("water", [128; 2], depth), 0.06).with_normal_map(ripples),
    )
}

/// The trefoil knot. Its strands instance one mesh: a third of a turn maps the trefoil to itself,
/// and since the number of twists is no multiple of three, it maps each strand to another.
fn knot(transform: Affine3A) -> Vec<Object> {
    const TWISTS: f32 = 5.0;
    let trefoil = |t: f32| {
        let circle = |turns: f32| Vec2::from_angle(TAU * (turns * t - 0.25));
        (0.47 * circle(2.0) + 0.225 * circle(-1.0)).extend(0.17 * (3.0 * TAU * t).sin())
    };
    let strand = |t: f32| {
        let tangent = (trefoil(t + 1e-2) - trefoil(t - 1e-2)).normalize();
        let side = Vec3::Z.cross(tangent).normalize();
        let (sin, cos) = (TWISTS * TAU * t).sin_cos();
        trefoil(t) + (side * cos + tangent.cross(side) * sin) * 0.056
    };
    let strand = Arc::new(Geometry::tube([20, 420], |t| strand(t.rem_euclid(1.0)), |_| 0.052));
    let metals = [("gold", GOLD, 0.16), ("silver", SILVER, 0.26), ("copper", COPPER, 0.34)];
    let object = |(index, (name, metal, roughness)): (usize, (&str, Vec3, f32))| {
        Object::new(&format!("{name} strand"), strand.clone(), &Material::metal(metal, roughness))
            .at([transform * Affine3A::from_rotation_z(index as f32 * TAU / 3.0)])
            .bake_occlusion_map(24, 384)
    };
    metals.into_iter().enumerate().map(object).collect()
}
