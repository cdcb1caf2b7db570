//! Glazed tiles: one cushion of geometry, many patterns, and hundreds of instances.

use std::sync::Arc;

use glam::{Affine3A, Vec2, Vec3};

use super::surfaces::{AQUA, COBALT, IVORY, NAVY, SAFFRON, TEAL, star};
use super::{at, rotation_y, scaled};
use crate::model::geometry::{Geometry, lengths, resample};
use crate::model::texture::{color, hex, normal_map};
use crate::model::{Material, Object};
use crate::noise::{Random, fbm};

/// Which of a scheme's three colours lies at a point of the square from -1 to 1.
type Motif = fn(Vec2) -> usize;

const MOTIFS: [(&str, Motif); 6] = [
    ("star", |p| pick(star(p, 0.2) < 0.0, star(p, 0.54) < 0.0 || corner(p) < 0.3)),
    ("flower", |p| {
        let petals = 0.42 + 0.38 * (4.0 * p.to_angle()).cos().abs();
        pick(p.length() < 0.22 || corner(p) < 0.26, p.length() < petals && p.length() > 0.3)
    }),
    ("quatrefoil", |p| {
        let lobes = fold(p).distance(Vec2::new(0.44, 0.0));
        pick(p.abs().element_sum() < 0.34, (0.24..0.42).contains(&lobes) || corner(p) < 0.34)
    }),
    ("lozenge", |p| {
        let distance = p.abs().element_sum();
        pick(distance < 0.3, (0.55..0.9).contains(&distance) || distance > 1.55)
    }),
    ("petals", |p| {
        let q = p.abs();
        pick(p.length() < 0.2, q.distance(Vec2::X).max(q.distance(Vec2::Y)) < 0.95)
    }),
    ("rings", |p| pick(star(p, 0.16) < 0.0, (0.68..0.92).contains(&corner(p)) || corner(p) < 0.35)),
];

/// The colour schemes, each as ground, figure and accent.
const SCHEMES: [[u32; 3]; 3] =
    [[TEAL, IVORY, SAFFRON], [IVORY, COBALT, TEAL], [NAVY, AQUA, SAFFRON]];

fn pick(accent: bool, figure: bool) -> usize {
    if accent { 2 } else { usize::from(figure) }
}

/// The distance to the nearest corner.
fn corner(p: Vec2) -> f32 {
    p.abs().distance(Vec2::ONE)
}

/// Mirrors a point into the eighth of the square next to +x.
fn fold(p: Vec2) -> Vec2 {
    Vec2::new(p.abs().max_element(), p.abs().min_element())
}

/// The colours of a tile, in the order of `SCHEMES`.
#[derive(Clone, Copy)]
pub enum Glaze {
    Teal,
    Ivory,
    Navy,
}

/// Where tiles have been laid, by glaze and motif.
#[derive(Default)]
pub struct Tiling {
    laid: [[Vec<Affine3A>; MOTIFS.len()]; SCHEMES.len()],
    count: u64,
}

impl Tiling {
    /// Lays a tile of any motif, facing +Z of `transform`.
    pub fn lay(&mut self, glaze: Glaze, transform: Affine3A, size: f32) {
        self.count += 1;
        let motif = Random(self.count).index(MOTIFS.len());
        self.laid[glaze as usize][motif].push(transform * scaled(size));
    }

    /// Lays tiles of about this size around the outside of a level, closed path.
    pub fn band(&mut self, glazes: [Glaze; 2], path: &[Vec3], size: f32) {
        let pairs = (lengths(path)[path.len() - 1] / size / 2.0).round() as usize;
        for (index, &[from, to]) in resample(path, 2 * pairs).array_windows().enumerate() {
            let (middle, along) = (from.midpoint(to), to - from);
            let transform =
                at(middle.x, middle.y, middle.z) * rotation_y((-along.z).atan2(along.x));
            self.lay(glazes[index % 2], transform, along.length());
        }
    }

    pub fn objects(self) -> Vec<Object> {
        const EDGES: [f32; 6] = [-0.49, -0.475, -0.44, 0.44, 0.475, 0.49];
        let point = |x: f32, y: f32| {
            let rim = (x.abs().max(y.abs()) - 0.44) / 0.05;
            Vec3::new(x, -y, 0.07 * (1.0 - rim * rim))
        };
        let mut cushion = Geometry::grid(&EDGES.map(|y| EDGES.map(|x| point(x, y)).to_vec()));
        cushion.uvs = cushion.positions.iter().map(|p| Vec2::new(p.x, -p.y) + 0.5).collect();
        let cushion = Arc::new(cushion);
        let waves = normal_map("glaze", [64; 2], |uv| 0.03 * fbm(uv, 3.0, 2));

        let mut objects = Vec::new();
        for (index, (scheme, laid)) in SCHEMES.into_iter().zip(self.laid).enumerate() {
            for ((motif_name, motif), transforms) in MOTIFS.into_iter().zip(laid) {
                let name = format!("{motif_name} tile {index}");
                let paint =
                    |uv| hex(scheme[motif(uv * 2.0 - 1.0)]) * (0.94 + 0.1 * fbm(uv, 3.0, 2));
                let glazed = Material::textured(color(&name, [96; 2], paint), 0.18)
                    .with_normal_map(waves.clone());
                objects.push(Object::new(&name, cushion.clone(), &glazed).at(transforms));
            }
        }
        objects
    }
}
