//! Seeded randomness, and the few functions that every pattern is made of.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};

/// A random number generator: SplitMix64.
pub struct Random(pub u64);

impl Random {
    /// A uniform random number in [0, 1).
    pub fn unit(&mut self) -> f32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (z >> 40) as f32 / (1 << 24) as f32
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.unit()
    }

    pub fn index(&mut self, count: usize) -> usize {
        (self.unit() * count as f32) as usize
    }

    pub fn direction(&mut self) -> Vec3 {
        let y = self.between(-1.0, 1.0);
        let ring = Vec2::from_angle(self.unit() * TAU) * (1.0 - y * y).sqrt();
        Vec3::new(ring.x, y, ring.y)
    }

    /// The generator for one cell of a grid that repeats after `period` cells.
    pub fn of_cell(cell: Vec2, period: f32) -> Self {
        let cell = cell.rem_euclid(Vec2::splat(period));
        Self((period as u64) << 40 | (cell.y as u64) << 20 | cell.x as u64)
    }
}

/// The `index`th of `count` points of a spherical Fibonacci lattice, from +Y to -Y.
pub fn fibonacci_sphere(index: usize, count: usize) -> Vec3 {
    let y = 1.0 - (2 * index + 1) as f32 / count as f32;
    let ring = Vec2::from_angle(index as f32 * PI * (3.0 - 5f32.sqrt())) * (1.0 - y * y).sqrt();
    Vec3::new(ring.x, y, ring.y)
}

pub fn smoothstep(from: f32, to: f32, x: f32) -> f32 {
    let t = ((x - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// Fractal value noise (fBm), between about -1 and 1, that tiles with the unit square.
pub fn fbm(uv: Vec2, cells: f32, octaves: i32) -> f32 {
    let octave = |n: i32| {
        let period = cells * 2f32.powi(n);
        let (cell, t) = ((uv * period).floor(), (uv * period).fract_gl());
        let corner = |x, y| Random::of_cell(cell + Vec2::new(x, y), period).between(-1.0, 1.0);
        let t = t.map(|t| smoothstep(0.0, 1.0, t));
        let row = |y| corner(0.0, y) * (1.0 - t.x) + corner(1.0, y) * t.x;
        (row(0.0) * (1.0 - t.y) + row(1.0) * t.y) * 0.6f32.powi(n + 1)
    };
    (0..octaves).map(octave).sum()
}

/// Worley noise that tiles with the unit square: the distance, in cells, to the nearest point.
pub fn worley(uv: Vec2, cells: f32) -> f32 {
    let distance = |index: i32| {
        let cell = (uv * cells).floor() + Vec2::new((index % 3 - 1) as f32, (index / 3 - 1) as f32);
        let mut random = Random::of_cell(cell, cells);
        (cell + Vec2::new(random.unit(), random.unit())).distance(uv * cells)
    };
    (0..9).map(distance).fold(f32::MAX, f32::min)
}
