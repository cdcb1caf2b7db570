//! The tables of directional albedo that `src/import/sky/brdf.rs` describes and reads.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};
use rayon::prelude::*;

const SIZE: u32 = 32;
/// Consecutive Fibonacci numbers, which make an even lattice on the unit square.
const SAMPLES: u64 = 46368;
const STRIDE: u64 = 28657;

/// The table's bytes.
pub fn table() -> Vec<u8> {
    let entry = |index| albedo(squared(index / SIZE).max(1e-7), squared(index % SIZE).max(1e-4));
    let entries: Vec<DVec2> = (0..SIZE * SIZE).into_par_iter().map(entry).collect();
    entries.iter().flat_map(|entry| entry.as_vec2().to_array()).flat_map(f32::to_le_bytes).collect()
}

pub fn sheen_table() -> Vec<u8> {
    // The shaders' `MIN_SHEEN_ROUGHNESS`, squared.
    let entry = |index| sheen(squared(index / SIZE).max(0.0049), squared(index % SIZE).max(1e-4));
    let entries: Vec<f64> = (0..SIZE * SIZE).into_par_iter().map(entry).collect();
    entries.into_iter().flat_map(|entry| (entry as f32).to_le_bytes()).collect()
}

fn squared(index: u32) -> f64 {
    (f64::from(index) / f64::from(SIZE - 1)).powi(2)
}

/// The integral of `fibre_lobe` in `shaders/lib/optics.glsl`.
fn sheen(alpha: f64, n_v: f64) -> f64 {
    const STEPS: u32 = 96;
    let fit = |smooth: f64, rough: f64| rough + (smooth - rough) * (1.0 - alpha).powi(2);
    let curve = |x: f64| {
        let fall = 1.0 + fit(3.32435, 3.82987) * x.powf(fit(0.16801, 0.19823));
        fit(25.3245, 21.5473) / fall + fit(-1.27393, -1.97760) * x + fit(-4.85967, -4.32054)
    };
    let masking =
        |cos: f64| (if cos < 0.5 { curve(cos) } else { 2.0 * curve(0.5) - curve(1.0 - cos) }).exp();
    let middles = || (0..STEPS).map(|step| (f64::from(step) + 0.5) / f64::from(STEPS));
    // n·l is the square of `root`, which spends the steps near the horizon.
    let ring = |root: f64| {
        let n_l = root * root;
        let across = ((1.0 - n_v * n_v) * (1.0 - n_l * n_l)).sqrt();
        let fibres = middles().map(|turn| {
            let v_l = across * (turn * TAU / 2.0).cos() + n_v * n_l;
            (1.0 - (n_v + n_l).powi(2) / (2.0 + 2.0 * v_l)).max(0.0).powf(0.5 / alpha)
        });
        2.0 * root * fibres.sum::<f64>() / (1.0 + masking(n_v) + masking(n_l))
    };
    middles().map(ring).sum::<f64>() * (2.0 + 1.0 / alpha) / (4.0 * n_v * f64::from(STEPS * STEPS))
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
