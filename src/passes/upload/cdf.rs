//! The fixed-point CDFs that the shaders sample.

use glam::Vec3;

/// The value that stands for 1 in the shaders' fixed-point CDFs.
pub const CDF_ONE: f64 = u32::MAX as f64;

pub fn brightness(color: &Vec3) -> f64 {
    color.as_dvec3().element_sum() / 3.0
}

/// The CDF of the weights, scaled to [`CDF_ONE`].
pub fn cdf_of(weights: &[f64]) -> Vec<u32> {
    let (total, mut sum) = (weights.iter().sum::<f64>(), 0.0);
    let end = |weight: &f64| {
        sum += weight;
        (sum / total * CDF_ONE).round() as u32
    };
    weights.iter().map(end).collect()
}

/// Each item's probability in a CDF, after rounding.
pub fn probabilities(cdf: &[u32]) -> impl Iterator<Item = f64> {
    let starts = std::iter::once(&0).chain(cdf);
    cdf.iter().zip(starts).map(|(end, start)| f64::from(end - start) / CDF_ONE)
}
