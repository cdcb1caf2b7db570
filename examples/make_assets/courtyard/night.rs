//! The courtyard at night: strings of coloured bulbs over it, and lamps that drift through it.

use std::f32::consts::TAU;

use glam::{Affine3A, Vec3};

use super::scaled;
use crate::model::geometry::{Geometry, steps};
use crate::model::{LOOP_KEYS, Material, Object};
use crate::noise::Random;

const BULBS_PER_STRING: usize = 26;
const DRIFTING_LAMPS: usize = 36;

/// The colours of the lamps. Warm white comes round most often.
const COLORS: [Vec3; 6] = [
    Vec3::new(1.0, 0.62, 0.28),
    Vec3::new(1.0, 0.16, 0.1),
    Vec3::new(1.0, 0.62, 0.28),
    Vec3::new(0.12, 0.4, 1.0),
    Vec3::new(1.0, 0.62, 0.28),
    Vec3::new(0.2, 0.9, 0.3),
];

/// The lamps, with the wires and the poles that hold them.
pub fn objects() -> Vec<Object> {
    let poles = [-1.0, 1.0].map(|side| Vec3::new(side * 3.55, 2.75, 1.35));
    let hooks = [
        [-3.9, 2.95, -0.4],
        [-1.7, 3.6, -1.2],
        [0.0, 3.6, -1.2],
        [1.7, 3.6, -1.2],
        [3.9, 2.95, -0.4],
    ];
    let strings =
        Vec::from_iter(poles.iter().flat_map(|&pole| hooks.map(|hook| (pole, Vec3::from(hook)))));
    let along = |(from, to): (Vec3, Vec3), t: f32| {
        from.lerp(to, t) - Vec3::Y * 0.3 * from.distance(to) * t * (1.0 - t)
    };

    let iron = Material::dielectric(Vec3::splat(0.03), 0.5);
    let wires =
        strings.iter().map(|&string| rod(steps(12).map(|t| along(string, t)).collect(), 0.004));
    let posts = poles.map(|top| rod(vec![top.with_y(0.0), top], 0.018));
    let frame =
        wires.chain(posts).fold(Geometry::default(), |all, rod| all.join(&rod, Affine3A::IDENTITY));
    let mut objects = vec![Object::new("poles and wires", frame, &iron)];

    let bulbs = strings.iter().flat_map(|&string| {
        (1..=BULBS_PER_STRING).map(move |bulb| {
            along(string, bulb as f32 / (BULBS_PER_STRING + 1) as f32) - Vec3::Y * 0.03
        })
    });
    let (bulbs, ball) = (Vec::from_iter(bulbs), std::sync::Arc::new(Geometry::sphere(8)));
    for (index, color) in COLORS.into_iter().enumerate() {
        let glowing =
            |strength| Material::dielectric(Vec3::splat(0.1), 0.4).with_emission(color, strength);
        let own = bulbs.iter().skip(index).step_by(COLORS.len());
        let placed = own.map(|&bulb| Affine3A::from_translation(bulb) * scaled(0.026));
        objects.push(Object::new("bulb", ball.clone(), &glowing(14.0)).at(placed));
        let paths = (index..DRIFTING_LAMPS).step_by(COLORS.len()).map(drift);
        objects
            .push(Object::new("drifting lamp", ball.clone(), &glowing(30.0)).along(paths, 0.035));
    }
    objects
}

/// A rod of square section through these points.
fn rod(points: Vec<Vec3>, radius: f32) -> Geometry {
    let direction = (points[points.len() - 1] - points[0]).normalize();
    let across = direction.any_orthonormal_vector() * radius;
    let ring = |&centre: &Vec3| {
        steps(4)
            .map(|t| centre + across * (TAU * t).cos() + across.cross(direction) * (TAU * t).sin())
            .collect()
    };
    Geometry::grid(&Vec::from_iter(points.iter().map(ring)))
}

/// The keys of one lamp's loop: a wavy circle round the pool, or a small one of its own near the front.
fn drift(lamp: usize) -> Vec<Vec3> {
    let mut random = Random(lamp as u64 + 16);
    let (centre, radius) = match lamp % 3 {
        0 => (Vec3::new(0.0, random.between(0.55, 0.9), 0.2), random.between(0.9, 1.2)),
        _ => (
            Vec3::new(random.between(-3.0, 3.0), random.between(0.45, 1.1), 1.4),
            random.between(0.2, 0.4),
        ),
    };
    let phase = random.unit();
    let key = |t: f32| {
        let (sin, cos) = (TAU * (t + phase)).sin_cos();
        centre + Vec3::new(radius * cos, 0.24 * sin * cos, radius * sin)
    };
    steps(LOOP_KEYS).map(key).collect()
}
