//! The tables of directional albedo that `src/import/sky/brdf.rs` describes and reads.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};
use rayon::prelude::*;

const SIZE: u32 = 32;
/// Consecutive Fibonacci numbers, which make an even lattice on the unit square.
const SAMPLES: u64 = 46368;
const STRIDE: u64 = 28657;

/// The GGX directional albedo (the split-sum DFG table), as pairs of little-endian `f32`.
pub fn ggx_table() -> Vec<u8> {
    let entry =
        |index| ggx_albedo(squared(index / SIZE).max(1e-7), squared(index % SIZE).max(1e-4));
    let entries: Vec<DVec2> = (0..SIZE * SIZE).into_par_iter().map(entry).collect();
    entries.iter().flat_map(|entry| entry.as_vec2().to_array()).flat_map(f32::to_le_bytes).collect()
}

pub fn sheen_lut() -> Vec<u8> {
    // 0.0049 is the shaders' `MIN_SHEEN_ROUGHNESS`, squared.
    let entry =
        |index| sheen_albedo(squared(index / SIZE).max(0.0049), squared(index % SIZE).max(1e-4));
    let entries: Vec<f64> = (0..SIZE * SIZE).into_par_iter().map(entry).collect();
    entries.into_iter().flat_map(|entry| (entry as f32).to_le_bytes()).collect()
}

fn squared(index: u32) -> f64 {
    (f64::from(index) / f64::from(SIZE - 1)).powi(2)
}

/// The directional albedo of the Charlie sheen BRDF in `shaders/lib/optics.glsl`, by quadrature.
fn sheen_albedo(alpha: f64, n_v: f64) -> f64 {
    const STEPS: u32 = 96;
    let fit = |smooth: f64, rough: f64| rough + (smooth - rough) * (1.0 - alpha).powi(2);
    let curve = |x: f64| {
        let denominator = 1.0 + fit(3.32435, 3.82987) * x.powf(fit(0.16801, 0.19823));
        fit(25.3245, 21.5473) / denominator + fit(-1.27393, -1.97760) * x + fit(-4.85967, -4.32054)
    };
    let lambda =
        |cos: f64| (if cos < 0.5 { curve(cos) } else { 2.0 * curve(0.5) - curve(1.0 - cos) }).exp();
    let midpoints = || (0..STEPS).map(|step| (f64::from(step) + 0.5) / f64::from(STEPS));
    // n·l is the square of `root`, which spends the steps near the horizon.
    let ring = |root: f64| {
        let n_l = root * root;
        let sin_product = ((1.0 - n_v * n_v) * (1.0 - n_l * n_l)).sqrt();
        let distribution = midpoints().map(|turn| {
            let v_l = sin_product * (turn * TAU / 2.0).cos() + n_v * n_l;
            (1.0 - (n_v + n_l).powi(2) / (2.0 + 2.0 * v_l)).max(0.0).powf(0.5 / alpha)
        });
        2.0 * root * distribution.sum::<f64>() / (1.0 + lambda(n_v) + lambda(n_l))
    };
    midpoints().map(ring).sum::<f64>() * (2.0 + 1.0 / alpha)
        / (4.0 * n_v * f64::from(STEPS * STEPS))
}

/// The GGX directional albedo, as the factors of f0 and f90. The VNDF is sampled by spherical caps
/// (Dupuy and Benyoub 2023), so each sample's weight is G2 / G1.
fn ggx_albedo(alpha: f64, n_v: f64) -> DVec2 {
    let wo = DVec3::new((1.0 - n_v * n_v).sqrt(), 0.0, n_v);
    let stretch = DVec3::new(alpha, alpha, 1.0);
    let stretched = (wo * stretch).normalize();
    let lambda = |cos: f64| 0.5 * ((1.0 + alpha * alpha * (1.0 / (cos * cos) - 1.0)).sqrt() - 1.0);
    let sample = |index: u64| {
        let [u, v] = [index, index * STRIDE % SAMPLES].map(|i| (i as f64 + 0.5) / SAMPLES as f64);
        let z = u * (1.0 + stretched.z) - stretched.z;
        let on_cap = (DVec2::from_angle(v * TAU) * (1.0 - z * z).sqrt()).extend(z);
        let half = ((on_cap + stretched) * stretch).normalize();
        let v_h = wo.dot(half);
        let n_l = 2.0 * v_h * half.z - n_v;
        if n_l <= 0.0 {
            return DVec2::ZERO;
        }
        let schlick_weight = (1.0 - v_h).max(0.0).powi(5);
        DVec2::new(1.0 - schlick_weight, schlick_weight) * (1.0 + lambda(n_v))
            / (1.0 + lambda(n_v) + lambda(n_l))
    };
    (0..SAMPLES).map(sample).sum::<DVec2>() / SAMPLES as f64
}
