//! The split-sum table that `src/import/sky/brdf.rs` describes and reads.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};
use rayon::prelude::*;

const SIZE: u32 = 32;
/// Consecutive Fibonacci numbers, which make an even lattice on the unit square.
const SAMPLES: u64 = 46368;
const STRIDE: u64 = 28657;

/// The table's bytes.
pub fn table() -> Vec<u8> {
    let squared = |index: u32| (f64::from(index) / f64::from(SIZE - 1)).powi(2);
    let entry = |index| albedo(squared(index / SIZE).max(1e-7), squared(index % SIZE).max(1e-4));
    let entries: Vec<DVec2> = (0..SIZE * SIZE).into_par_iter().map(entry).collect();
    entries.iter().flat_map(|entry| entry.as_vec2().to_array()).flat_map(f32::to_le_bytes).collect()
}

/// The factors of f0 and f90. Visible normals are drawn from a spherical cap (Dupuy and Benyoub
/// 2023), so each sample weighs G2 / G1.
fn albedo(alpha: f64, n_v: f64) -> DVec2 {
    let view = DVec3::new((1.0 - n_v * n_v).sqrt(), 0.0, n_v);
    let stretch = DVec3::new(alpha, alpha, 1.0);
    let stretched = (view * stretch).normalize();
    let lambda = |cos: f64| 0.5 * ((1.0 + alpha * alpha * (1.0 / (cos * cos) - 1.0)).sqrt() - 1.0);
    let sample = |index: u64| {
        let [u, v] = [index, index * STRIDE % SAMPLES].map(|i| (i as f64 + 0.5) / SAMPLES as f64);
        let z = u * (1.0 + stretched.z) - stretched.z;
        let on_cap = (DVec2::from_angle(v * TAU) * (1.0 - z * z).sqrt()).extend(z);
        let half = ((on_cap + stretched) * stretch).normalize();
        let v_h = view.dot(half);
        let n_l = 2.0 * v_h * half.z - n_v;
        if n_l <= 0.0 {
            return DVec2::ZERO;
        }
        let fresnel = (1.0 - v_h).max(0.0).powi(5);
        DVec2::new(1.0 - fresnel, fresnel) * (1.0 + lambda(n_v)) / (1.0 + lambda(n_v) + lambda(n_l))
    };
    (0..SAMPLES).map(sample).sum::<DVec2>() / SAMPLES as f64
}
