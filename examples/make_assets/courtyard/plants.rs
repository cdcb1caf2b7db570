//! The lemon tree, the palm, the ferns and the jasmine: instances of a few bent cards.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::{Affine3A, Mat3, Quat, Vec2, Vec3};

use super::arches::{WING, wing};
use super::surfaces::{COBALT, Surfaces};
use super::{at, leaves, rotation_y, scaled};
use crate::model::geometry::{Geometry, rounded, steps};
use crate::model::texture::{color, hex, normal_map};
use crate::model::{Material, Object};
use crate::noise::{Random, fbm, fibonacci_sphere, smoothstep, worley};

const TREE: Vec3 = Vec3::new(-3.12, 0.0, 0.55);

pub fn objects(surfaces: &Surfaces) -> Vec<Object> {
    let sprig = Arc::new(card(1.0, 0.6, 3));
    let mut objects = lemon_tree(&sprig);
    objects.extend(jasmine(&sprig));

    let glazed = Material::dielectric(hex(COBALT), 0.15);
    let pots = [
        (Affine3A::from_translation(TREE) * scaled(0.72), &glazed),
        (at(3.72, 0.0, 0.28) * scaled(0.5), &surfaces.terracotta),
        (at(-3.6, 0.0, 1.36) * scaled(0.32), &surfaces.terracotta),
        (at(-1.85, 0.0, -0.35) * scaled(0.4), &surfaces.terracotta),
    ];
    let pot = Arc::new(pot());
    objects.extend(pots.map(|(at, clay)| {
        Object::new("pot", pot.clone(), clay).at([at]).bake_occlusion_map(64, 48)
    }));
    let soil = Geometry::lathe(&[Vec2::new(0.0, 0.92), Vec2::new(0.58, 0.88)], 16);
    let earth = Material::dielectric(hex(0x4a382a), 1.0);
    objects.push(Object::new("soil", soil, &earth).at(pots.map(|(at, _)| at)));

    let palm = leaves::frond("palm", 17, 0.075, [0x2f6b3a, 0x7fae4a]);
    let fronds = rosette(pots[1].0, 17, 3.1, 0.42);
    objects.push(Object::new("palm", card(0.3, 0.95, 10), &palm).at(fronds));
    let fern = leaves::frond("fern", 14, 0.13, [0x3f8038, 0x9cc455]);
    let fronds = pots[2..].iter().flat_map(|(at, _)| rosette(*at, 24, 2.2, 0.85));
    objects.push(Object::new("fern", card(0.33, 1.5, 8), &fern).at(fronds));
    objects
}

/// A strip of length 1 that starts up +Y facing +Z, and arches over towards -Z by `bend` radians.
fn card(width: f32, bend: f32, segments: usize) -> Geometry {
    Geometry::surface(2, segments, |u, v| {
        let (sin, cos) = (bend * (1.0 - v)).sin_cos();
        let x = (u - 0.5) * width;
        Vec3::new(x, sin / bend, (cos - 1.0) / bend) + Vec3::new(0.0, sin, cos) * 0.25 * x.abs()
    })
}

/// Places a card at a point, growing one way and facing another as nearly as it can.
fn sprout(point: Vec3, growth: Vec3, facing: Vec3, size: f32) -> Affine3A {
    let y = growth.normalize();
    let x = y.cross(facing).normalize();
    Affine3A::from_mat3_translation(Mat3::from_cols(x, y, x.cross(y)) * size, point)
}

/// Fronds from the middle of a pot, the outer ones leaning by up to `spread` radians.
fn rosette(pot: Affine3A, count: usize, size: f32, spread: f32) -> impl Iterator<Item = Affine3A> {
    (0..count).map(move |index| {
        let age = index as f32 / count as f32;
        let length = size * Random(index as u64).between(0.85, 1.05) * (1.0 - 0.25 * age);
        let lean = Affine3A::from_rotation_x(0.15 - (spread + 0.15) * age);
        pot * at(0.0, 0.88, 0.0)
            * rotation_y(2.4 * index as f32)
            * at(0.0, 0.0, -0.1)
            * lean
            * scaled(length)
    })
}

/// A pot of height 1, with a gadrooned belly.
fn pot() -> Geometry {
    let profile = [
        [0.55, 0.84],
        [0.56, 1.0],
        [0.7, 1.01],
        [0.7, 0.9],
        [0.58, 0.87],
        [0.68, 0.6],
        [0.56, 0.22],
        [0.36, 0.08],
        [0.44, 0.04],
        [0.43, 0.0],
    ];
    Geometry::carved(&rounded(&profile, f32::INFINITY, 3), 64, |angle, y| {
        1.0 + 0.03 * smoothstep(0.8, 0.65, y) * smoothstep(0.1, 0.2, y) * (16.0 * angle).cos()
    })
}

fn lemon_tree(sprig: &Arc<Geometry>) -> Vec<Object> {
    // The crown is a few balls of leaves, each on its own bough.
    let clumps = [
        (Vec3::new(-0.1, 2.72, -0.02), 0.48),
        (Vec3::new(-0.52, 2.15, 0.05), 0.4),
        (Vec3::new(0.5, 2.56, 0.05), 0.36),
        (Vec3::new(-0.04, 2.22, 0.4), 0.36),
        (Vec3::new(-0.1, 2.25, -0.36), 0.34),
    ];
    let trunk = |t: f32| Vec3::new(0.07 * (5.5 * t).sin(), 0.6 + 1.0 * t, 0.04 * (4.0 * t).sin());
    let mut wood = Geometry::tube([10, 14], trunk, |t| 0.055 + 0.04 * (1.0 - t).powi(3));
    let mut random = Random(11);
    let (mut sprigs, mut fruit) = ([Vec::new(), Vec::new()], Vec::new());
    for (centre, radius) in clumps {
        let (fork, elbow) = (trunk(0.85), trunk(1.0) + Vec3::Y * 0.15);
        let bough = |t: f32| fork.lerp(elbow, t).lerp(elbow.lerp(centre, t), t);
        wood = wood.join(&Geometry::tube([7, 8], bough, |t| 0.048 - 0.033 * t), Affine3A::IDENTITY);
        let count = (400.0 * radius * radius) as usize;
        for outwards in (0..count).map(|index| fibonacci_sphere(index, count)) {
            let point = TREE + centre + outwards * radius * random.between(0.4, 0.8);
            let growth = outwards * 0.8 + random.direction() * 0.7;
            let facing = outwards + Vec3::Y * 0.7 + random.direction() * 0.3;
            let young = random.unit() < 0.35 + 0.35 * outwards.y;
            sprigs[usize::from(young)].push(sprout(
                point,
                growth,
                facing,
                random.between(0.3, 0.4),
            ));
        }
        for index in 2..10 {
            let outwards = (fibonacci_sphere(index, 11) + 0.3 * random.direction()).normalize();
            let tilt = Quat::from_scaled_axis(0.4 * random.direction());
            fruit.push(Affine3A::from_rotation_translation(
                tilt,
                TREE + centre + outwards * (radius + 0.05),
            ));
        }
    }
    let fallen = [(-2.62, 1.5, 0.4), (-2.42, 1.62, 2.0), (-2.92, 1.72, 1.1)];
    fruit.extend(fallen.map(|(x, z, turn)| {
        at(x, 0.056, z) * rotation_y(turn) * Affine3A::from_rotation_z(PI / 2.0)
    }));

    let furrows = |uv| fbm(uv * Vec2::new(3.0, 1.0), 4.0, 3);
    let bark =
        color("bark", [64; 2], |uv| hex(0x54402e).lerp(hex(0x97806a), 0.5 + 0.6 * furrows(uv)));
    let outline = |t: f32| {
        let nipple = 0.012 * smoothstep(0.85, 1.0, t);
        Vec2::new(0.056 * (PI * t).sin(), 0.07 * (PI * t).cos() - nipple)
    };
    let lemon = Geometry::lathe(&steps(14).map(outline).collect::<Vec<_>>(), 16);
    let peel = Material::dielectric(hex(0xfbd02a), 0.38).with_normal_map(normal_map(
        "peel",
        [64; 2],
        |uv| 0.006 * worley(uv, 14.0),
    ));
    let [old, young] = sprigs;
    vec![
        Object::new("trunk", wood, &Material::textured(bark, 0.9))
            .at([Affine3A::from_translation(TREE)]),
        Object::new(
            "old leaves",
            sprig.clone(),
            &leaves::lemon("old leaves", [0x2c6234, 0x55903c]),
        )
        .at(old),
        Object::new(
            "young leaves",
            sprig.clone(),
            &leaves::lemon("young leaves", [0x4f8a38, 0x9abf4c]),
        )
        .at(young),
        Object::new("lemon", lemon, &peel).at(fruit),
    ]
}

/// Jasmine heaped along the top of the right wing, and trailing down both its faces.
fn jasmine(sprig: &Arc<Geometry>) -> Vec<Object> {
    let mut random = Random(5);
    let mut sprigs = [Vec::new(), Vec::new()];
    let mut grow = |point: Vec3, growth: Vec3, facing: Vec3, random: &mut Random| {
        let (growth, facing) =
            (growth + 0.7 * random.direction(), facing + 0.35 * random.direction());
        let transform = wing(1.0) * sprout(point, growth, facing, random.between(0.22, 0.32));
        sprigs[usize::from(random.unit() < 0.4)].push(transform);
    };
    for _ in 0..170 {
        let x = WING.half_width + 0.05 - 2.0 * random.unit().powf(1.5);
        let (sin, cos) = random.between(-1.7, 1.7).sin_cos();
        let outwards = Vec3::new(0.0, cos, sin);
        let point = Vec3::new(x, WING.height + 0.12, 0.0) + outwards * Vec3::new(0.0, 0.2, 0.3);
        grow(point, 0.4 * outwards + random.direction(), outwards, &mut random);
    }
    let trails = [
        (1.28, 1.35, 1.0),
        (1.1, 0.8, 1.0),
        (0.9, 1.05, 1.0),
        (0.66, 0.45, 1.0),
        (0.35, 0.3, 1.0),
        (-0.1, 0.15, 1.0),
        (1.2, 1.2, -1.0),
        (0.85, 0.7, -1.0),
        (0.3, 0.4, -1.0),
    ];
    for (x, length, side) in trails {
        for drop in steps((length / 0.065_f32) as usize).map(|t| t * length) {
            let z = side * (WING.half_depth + 0.12 + 0.08 * smoothstep(0.4, 0.0, drop));
            let point =
                Vec3::new(x + 0.03 * (7.0 * drop + 9.0 * x).sin(), WING.height + 0.1 - drop, z);
            grow(point, Vec3::NEG_Y * 0.8, Vec3::new(0.0, 0.3, side), &mut random);
        }
    }
    let object = |(flowers, sprigs)| {
        Object::new("jasmine", sprig.clone(), &leaves::jasmine(flowers)).at(sprigs)
    };
    [0, 3].into_iter().zip(sprigs).map(object).collect()
}
