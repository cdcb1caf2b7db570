//! The CDFs with which NEE importance samples the environment map.

use std::f64::consts::PI;

use glam::{UVec2, Vec3};

use super::cdf::{brightness, cdf_of, probabilities};

/// The distribution's largest size. A larger environment map shares a cell among several texels.
const MAX_CELLS: UVec2 = UVec2::new(2048, 1024);

/// The piecewise 2D distribution for importance sampling the environment map.
pub struct SkyDistribution {
    pub size: UVec2,
    /// The marginal CDF, and then each row's conditional CDF.
    pub cdfs: Vec<u32>,
    /// Each cell's pdf over the unit square.
    pub pdfs: Vec<f32>,
}

impl SkyDistribution {
    /// Builds the distribution of an image, or returns `None` if that is uniform.
    pub fn new(image_size: UVec2, texel: impl Fn(usize, usize) -> Vec3) -> Option<Self> {
        let size = image_size.min(MAX_CELLS);
        let [[width, height], [image_width, image_height]] =
            [size, image_size].map(|size| [size.x as usize, size.y as usize]);
        let sin_theta = |row: usize| ((row as f64 + 0.5) / image_height as f64 * PI).sin();
        let rows = || (0..image_height).map(|row| (row, sin_theta(row)));
        let texel = &texel;
        let values = |row| (0..image_width).map(move |column| brightness(&texel(column, row)));
        let mean = rows().map(|(row, sin_theta)| sin_theta * values(row).sum::<f64>()).sum::<f64>()
            / rows().map(|(_, sin_theta)| sin_theta * image_width as f64).sum::<f64>();

        // BSDF sampling finds even light well enough, so only what is above the mean counts (Karlík
        // et al., "MIS Compensation", 2019).
        let mut cells = vec![0.0; width * height];
        for (row, sin_theta) in rows() {
            let cells = &mut cells[row * height / image_height * width..];
            for (column, value) in values(row).enumerate() {
                cells[column * width / image_width] += (value - mean * 1.001).max(0.0) * sin_theta;
            }
        }
        let by_row: Vec<f64> = cells.chunks(width).map(|row| row.iter().sum()).collect();
        by_row.iter().any(|&sum| sum > 0.0).then(|| {
            let mut cdfs = cdf_of(&by_row);
            cdfs.extend(cells.chunks(width).flat_map(cdf_of));
            let (marginal, conditionals) = cdfs.split_at(height);
            let rows = probabilities(marginal).zip(conditionals.chunks(width));
            let pdfs = rows.flat_map(|(row, cdf)| {
                probabilities(cdf).map(move |cell| (row * cell * (width * height) as f64) as f32)
            });
            Self { size, pdfs: pdfs.collect(), cdfs }
        })
    }
}
