//! Tests the stored BRDF table against closed forms, and against an integration that shares nothing
//! with the generator's.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DVec2, DVec3};
use rayon::prelude::*;

use super::super::brdf::{BRDF_LUT_SIZE as SIZE, brdf_lut};

static TABLE: std::sync::LazyLock<Vec<glam::Vec2>> =
    std::sync::LazyLock::new(|| brdf_lut(include_bytes!("../../../../../assets/brdf.bin")));

fn entry(row: usize, column: usize) -> DVec2 {
    TABLE[row * SIZE + column].as_dvec2()
}

fn cos_view(column: usize) -> f64 {
    (column as f64 / (SIZE - 1) as f64).powi(2).max(1e-4)
}

/// Integrates glTF's specular BRDF times n·l, by the midpoint rule over half vectors.
fn integrate(alpha: f64, n_v: f64) -> DVec2 {
    const STEPS: u32 = 160;
    let view = DVec3::new((1.0 - n_v * n_v).sqrt(), 0.0, n_v);
    let a2 = alpha * alpha;
    let mut sum = DVec2::ZERO;
    for azimuth in (0..STEPS).map(|i| (f64::from(i) + 0.5) / f64::from(STEPS) * PI) {
        // Up to the tilt that sends the light below the horizon, in steps of t, where
        // tan(tilt) = alpha tan(t), so that they crowd into the lobe.
        let horizon = 0.5 * ((view.x * azimuth.cos()).atan2(n_v) + FRAC_PI_2);
        let step = (horizon.tan() / alpha).atan() / f64::from(STEPS);
        for t in (0..STEPS).map(|i| (f64::from(i) + 0.5) * step) {
            let (sin, cos) = (alpha * t.tan()).atan().sin_cos();
            let half = DVec3::new(sin * azimuth.cos(), sin * azimuth.sin(), cos);
            let v_h = view.dot(half);
            let n_l = 2.0 * v_h * cos - n_v;
            let d = a2 / (PI * (cos * cos * (a2 - 1.0) + 1.0).powi(2));
            let root = |n_x: f64| (a2 + (1.0 - a2) * n_x * n_x).sqrt();
            let visibility = 0.5 / (n_v * root(n_l) + n_l * root(n_v));
            let tilt_step = alpha * (cos / t.cos()).powi(2) * step;
            let solid_angle = 4.0 * v_h * sin * tilt_step * 2.0 * PI / f64::from(STEPS);
            let fresnel = (1.0 - v_h).powi(5);
            sum += DVec2::new(1.0 - fresnel, fresnel) * d * visibility * n_l * solid_angle;
        }
    }
    sum
}

#[test]
fn a_mirror_reflects_by_schlick_alone() {
    assert_eq!(TABLE.len(), SIZE * SIZE);
    for column in 0..SIZE {
        let fresnel = (1.0 - cos_view(column)).powi(5);
        assert!(entry(0, column).abs_diff_eq(DVec2::new(1.0 - fresnel, fresnel), 1e-4));
    }
}

#[test]
fn the_roughest_white_metal_has_its_closed_form() {
    // At alpha 1, D is 1/π and the visibility term is 1 / (2 (n·v + n·l)).
    for column in 0..SIZE {
        let n_v = cos_view(column);
        let albedo = 1.0 - n_v * (1.0 + 1.0 / n_v).ln();
        assert!((entry(SIZE - 1, column).element_sum() / albedo - 1.0).abs() < 1e-3);
    }
}

#[test]
fn every_entry_matches_quadrature_for_plastic_and_for_metal() {
    (SIZE..SIZE * SIZE).into_par_iter().for_each(|index| {
        let (row, column) = (index / SIZE, index % SIZE);
        let expected = integrate((row as f64 / (SIZE - 1) as f64).powi(2), cos_view(column));
        for f0 in [0.04, 1.0] {
            let fresnel = DVec2::new(f0, 1.0);
            let error = entry(row, column).dot(fresnel) / expected.dot(fresnel) - 1.0;
            assert!(error.abs() < 0.002, "row {row}, column {column}, f0 {f0}: off by {error}");
        }
    });
}
