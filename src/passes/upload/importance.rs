//! The CDFs with which NEE importance samples the environment map.

use std::f64::consts::PI;

use anyhow::Result;
use triptych_scene::FloatImage;

use super::cdf::{brightness, cdf_of, probabilities};
use crate::gpu::{StaticBuffer, Uploader};
use crate::shared;

/// The distribution's largest size. A larger environment map shares a cell among several texels.
const MAX_SKY_CELLS: [u32; 2] = [2048, 1024];

/// The piecewise 2D distribution for importance sampling the environment map.
pub struct SkyDistribution {
    table: StaticBuffer,
    size: [u32; 2],
}

impl SkyDistribution {
    pub(super) fn new(uploader: &mut Uploader, sky: &FloatImage) -> Result<Self> {
        let size = [sky.width.min(MAX_SKY_CELLS[0]), sky.height.min(MAX_SKY_CELLS[1])];
        let is_wanted = uploader.device.features.traces_rays();
        let table = is_wanted.then(|| sky_table(sky, size)).flatten();
        let size = if table.is_some() { size } else { [0; 2] };
        Ok(Self { table: uploader.table("environment CDFs", &table.unwrap_or_default())?, size })
    }

    pub fn indices(&self) -> shared::SkyDistribution {
        shared::SkyDistribution {
            table: self.table.index(),
            width: self.size[0],
            height: self.size[1],
        }
    }
}

/// The marginal CDF, the conditional CDFs and each cell's pdf; `None` for a uniform environment.
fn sky_table(sky: &FloatImage, size: [u32; 2]) -> Option<Vec<u32>> {
    let ([width, height], sky_width) = (size.map(|side| side as usize), sky.width as usize);
    let sin_theta = |row: usize| ((row as f64 + 0.5) / f64::from(sky.height) * PI).sin();
    let rows = || {
        sky.texels.chunks(sky_width).enumerate().map(|(row, texels)| (row, sin_theta(row), texels))
    };
    let light =
        rows().map(|(_, sin_theta, texels)| sin_theta * texels.iter().map(brightness).sum::<f64>());
    let mean = light.sum::<f64>()
        / rows().map(|(_, sin_theta, _)| sin_theta * sky_width as f64).sum::<f64>();

    // BSDF sampling finds even light well enough, so only what is above the mean counts (Karlík et
    // al., "MIS Compensation", 2019).
    let mut cells = vec![0.0; width * height];
    for (row, sin_theta, texels) in rows() {
        let cells = &mut cells[row * height / sky.height as usize * width..];
        for (column, texel) in texels.iter().enumerate() {
            cells[column * width / sky_width] +=
                (brightness(texel) - mean * 1.001).max(0.0) * sin_theta;
        }
    }
    let by_row: Vec<f64> = cells.chunks(width).map(|row| row.iter().sum()).collect();
    by_row.iter().any(|&sum| sum > 0.0).then(|| {
        let marginal = cdf_of(&by_row);
        let conditionals: Vec<u32> = cells.chunks(width).flat_map(cdf_of).collect();
        let pdfs = probabilities(&marginal).zip(conditionals.chunks(width)).flat_map(
            |(row_probability, cdf)| {
                probabilities(cdf).map(move |probability| {
                    (row_probability * probability * (width * height) as f64) as f32
                })
            },
        );
        let pdfs: Vec<u32> = pdfs.map(f32::to_bits).collect();
        [marginal, conditionals, pdfs].concat()
    })
}
