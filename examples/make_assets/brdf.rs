//! The tables of directional albedo that `crates/import/src/sky/brdf.rs` describes and reads.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};
use rayon::prelude::*;
use triptych_scene::shared::GLASS_SLICES;

const SIZE: u32 = 32;
/// Consecutive Fibonacci numbers, which make an even lattice on the unit square: a count and a stride.
const GGX_LATTICE: [u64; 2] = [46368, 28657];
const GLASS_LATTICE: [u64; 2] = [2584, 1597];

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

/// What a rough dielectric boundary loses to single scattering, as pairs of little-endian `f32`: on
/// the way in, and on the way out. A slice's number goes with the root of (eta - 1) / (eta + 1).
pub fn glass_table() -> Vec<u8> {
    let entry = |index: u32| {
        let contrast = (f64::from(index / (SIZE * SIZE)) / f64::from(GLASS_SLICES - 1)).powi(2);
        let eta = ((1.0 + contrast) / (1.0 - contrast)).clamp(1.001, 1e6);
        let (alpha, n_v) =
            (squared(index / SIZE % SIZE).max(0.002), squared(index % SIZE).max(1e-4));
        [eta, 1.0 / eta].map(|eta| (1.0 - glass_albedo(alpha, n_v, eta)).max(0.0) as f32)
    };
    let entries: Vec<_> = (0..GLASS_SLICES * SIZE * SIZE).into_par_iter().map(entry).collect();
    entries.into_iter().flatten().flat_map(f32::to_le_bytes).collect()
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

/// Microfacet normals that follow the VNDF, by spherical caps (Dupuy and Benyoub 2023), each with its
/// cosine to the viewer.
fn visible_normals(
    alpha: f64,
    n_v: f64,
    [count, stride]: [u64; 2],
) -> impl Iterator<Item = (DVec3, f64)> {
    let wo = DVec3::new((1.0 - n_v * n_v).sqrt(), 0.0, n_v);
    let stretch = DVec3::new(alpha, alpha, 1.0);
    let stretched = (wo * stretch).normalize();
    (0..count).map(move |index| {
        let [u, v] = [index, index * stride % count].map(|i| (i as f64 + 0.5) / count as f64);
        let z = u * (1.0 + stretched.z) - stretched.z;
        let on_cap = (DVec2::from_angle(v * TAU) * (1.0 - z * z).sqrt()).extend(z);
        let half = ((on_cap + stretched) * stretch).normalize();
        (half, wo.dot(half))
    })
}

/// The weight of a VNDF sample, G2 / G1, which is 0 for a direction on the wrong side.
fn unshadowed(alpha: f64, n_v: f64, n_l: f64) -> f64 {
    let lambda = |cos: f64| 0.5 * ((1.0 + alpha * alpha * (1.0 / (cos * cos) - 1.0)).sqrt() - 1.0);
    if n_l > 0.0 { (1.0 + lambda(n_v)) / (1.0 + lambda(n_v) + lambda(n_l)) } else { 0.0 }
}

/// The GGX directional albedo, as the factors of f0 and f90.
fn ggx_albedo(alpha: f64, n_v: f64) -> DVec2 {
    let samples = visible_normals(alpha, n_v, GGX_LATTICE).map(|(half, v_h)| {
        let schlick_weight = (1.0 - v_h).max(0.0).powi(5);
        DVec2::new(1.0 - schlick_weight, schlick_weight)
            * unshadowed(alpha, n_v, 2.0 * v_h * half.z - n_v)
    });
    samples.sum::<DVec2>() / GGX_LATTICE[0] as f64
}

/// The directional albedo of a rough dielectric (Walter et al. 2007), reflected and refracted.
fn glass_albedo(alpha: f64, n_v: f64, eta: f64) -> f64 {
    let samples = visible_normals(alpha, n_v, GLASS_LATTICE).map(|(half, cos_i)| {
        let cos_t = (1.0 - (1.0 - cos_i * cos_i) / (eta * eta)).max(0.0).sqrt();
        let amplitudes = DVec2::new(cos_i - eta * cos_t, eta * cos_i - cos_t)
            / DVec2::new(cos_i + eta * cos_t, eta * cos_i + cos_t);
        let fresnel = amplitudes.length_squared() / 2.0;
        fresnel * unshadowed(alpha, n_v, 2.0 * cos_i * half.z - n_v)
            + (1.0 - fresnel) * unshadowed(alpha, n_v, n_v / eta - (cos_i / eta - cos_t) * half.z)
    });
    samples.sum::<f64>() / GLASS_LATTICE[0] as f64
}
