//! Convolution with a GGX lobe on the sphere.
//!
//! The lobe depends only on the angle between two directions, so all texels of a row weigh another
//! row alike: each pair of rows has one kernel, applied as a 1D convolution in longitude.

use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Vec3, Vec3A};
use rayon::prelude::*;
use triptych_scene::FloatImage;

use super::flux::{FluxMap, Row};

/// The GGX lobe's cutoff angle, in units of α. A fraction (2α/γ)² of the lobe lies beyond an angle
/// γ, so this leaves out 0.25 %.
const CUTOFF_IN_ALPHAS: f32 = 40.0;
const MIN_CUTOFF_IN_TEXELS: f32 = 4.0;
/// The number of texels summed at once: as many as stay in registers.
const BLOCK: usize = 8;

/// The mean radiance around each texel's direction, weighted by the GGX lobe of `alpha`.
pub(super) fn convolve(source: &FluxMap, alpha: f32) -> FloatImage {
    let (width, height) = (source.width(), source.rows.len());
    let lobe = Lobe::new(alpha, height);
    let row_kernels = |y: usize| -> Vec<_> {
        let others = y.saturating_sub(lobe.rows)..height.min(y + lobe.rows + 1);
        others.map(|other| (other, lobe.weights(y, other))).collect()
    };
    let kernels: Vec<_> = (0..height).into_par_iter().map(row_kernels).collect();
    let lobe_integral = |y: usize, solid_angle: &dyn Fn(usize) -> f32| -> f32 {
        kernels[y].iter().map(|(other, row)| row.iter().sum::<f32>() * solid_angle(*other)).sum()
    };

    // On a grid the lobe's integral drifts near the poles. Normalising by it at the source texel
    // conserves energy, and normalising again at the target keeps a uniform environment uniform.
    let source_scales: Vec<_> = (0..height)
        .map(|y| lobe_integral(y, &|other| source.rows[other].solid_angle).recip())
        .collect();
    let pad = |(row, &scale): (&Row, &f32)| -> Vec<_> {
        // With half a turn more at each end, no window has to wrap.
        row.flux.iter().cycle().skip(width / 2).take(2 * width).map(|&flux| flux * scale).collect()
    };
    let padded: Vec<_> = source.rows.iter().zip(&source_scales).map(pad).collect();

    let blur_row = |y: usize| {
        let mut sums = vec![Vec3A::ZERO; width];
        for (other, weights) in &kernels[y] {
            convolve_row(weights, &padded[*other][width / 2 - weights.len() / 2..], &mut sums);
        }
        let total_weight =
            lobe_integral(y, &|other| source.rows[other].solid_angle * source_scales[other]);
        sums.into_iter().map(move |sum| Vec3::from(sum / total_weight))
    };
    let texels = (0..height).into_par_iter().flat_map_iter(blur_row).collect();
    FloatImage { width: width as u32, height: height as u32, texels }
}

/// Convolves one row: adds to `sums[i]` the dot product of `weights` with `flux[i..]`.
fn convolve_row(weights: &[f32], flux: &[Vec3A], sums: &mut [Vec3A]) {
    for (index, block) in sums.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        // As separate variables, the sums stay in registers at every optimisation level.
        let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = *block;
        for (window, &weight) in flux[index * BLOCK..].array_windows::<BLOCK>().zip(weights) {
            a += window[0] * weight;
            b += window[1] * weight;
            c += window[2] * weight;
            d += window[3] * weight;
            e += window[4] * weight;
            f += window[5] * weight;
            g += window[6] * weight;
            h += window[7] * weight;
        }
        *block = [a, b, c, d, e, f, g, h];
    }
}

/// The GGX lobe of split-sum prefiltering, D(h) n·l with v = n, on an equirectangular grid. Angles
/// are held as haversines, sin²(γ/2), since the cosine of a small angle rounds to 1.
struct Lobe {
    alpha: f32,
    /// The angle between neighbouring rows or columns of the equirectangular grid, in radians.
    step: f32,
    /// How many rows the lobe reaches, up and down.
    rows: usize,
    /// The haversine of the angle where the lobe is cut off.
    cutoff: f32,
    /// The sample offsets from a texel's centre along each axis, in texels. There are several when
    /// the lobe is narrower than a texel.
    offsets: Vec<f32>,
    /// The haversine of the longitude difference to each sample offset in each column, for the
    /// columns up to half a turn away.
    longitudes: Vec<f32>,
}

impl Lobe {
    fn new(alpha: f32, height: usize) -> Self {
        let step = PI / height as f32;
        let cutoff = (CUTOFF_IN_ALPHAS * alpha).clamp(MIN_CUTOFF_IN_TEXELS * step, FRAC_PI_2);
        let points = (step / (2.0 * alpha)).ceil();
        let offsets: Vec<_> = (0..points as u32).map(|i| (i as f32 + 0.5) / points - 0.5).collect();
        let column_haversines =
            |x: usize| offsets.iter().map(move |dx| haversine((x as f32 + dx) * step));
        let longitudes = (0..=height).flat_map(column_haversines).collect();
        let rows = (cutoff / step) as usize;
        Self { alpha, step, rows, cutoff: haversine(cutoff), offsets, longitudes }
    }

    /// The 1D kernel by which row `other` contributes to a texel of `row`, centred on its column.
    fn weights(&self, row: usize, other: usize) -> Vec<f32> {
        let points = self.offsets.len();
        let polar = (row as f32 + 0.5) * self.step;
        let mut half = Vec::new();
        for dy in &self.offsets {
            let down = (other as f32 - row as f32 + dy) * self.step;
            let (latitude, rings) = (haversine(down), polar.sin() * (polar + down).sin());
            for (x, column) in self.longitudes.chunks(points).enumerate() {
                let weight: f32 = column.iter().map(|h| self.evaluate(latitude + rings * h)).sum();
                if x > 0 && weight == 0.0 {
                    break;
                }
                half.resize(half.len().max(x + 1), 0.0);
                half[x] += weight;
            }
        }
        // The texel half a turn away appears at both ends of the kernel.
        if let Some(opposite) = half.get_mut(self.longitudes.len() / points - 1) {
            *opposite *= 0.5;
        }
        half[1..].iter().rev().chain(&half).copied().collect()
    }

    /// Evaluates the lobe, 1 at its peak, at the angle whose haversine is `h`. (n·h)² is 1 - `h`.
    fn evaluate(&self, h: f32) -> f32 {
        let denominator = 1.0 - h + h / (self.alpha * self.alpha);
        if h < self.cutoff { (1.0 - 2.0 * h).max(0.0) / (denominator * denominator) } else { 0.0 }
    }
}

fn haversine(angle: f32) -> f32 {
    (0.5 * angle).sin().powi(2)
}
