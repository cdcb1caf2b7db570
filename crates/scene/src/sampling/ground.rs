//! The light that an environment map casts on level ground.

use std::f64::consts::{FRAC_PI_2, GOLDEN_RATIO, TAU};

use glam::{DVec3, Vec3};

use super::cdf::{brightness, cdf_of, sample_cdfs};
use crate::FloatImage;

/// The cells that the upper hemisphere is cut into, around and down.
const CELLS: [usize; 2] = [256, 64];
const DIRECTIONS: usize = 256;

/// The light of an environment map's upper half, as directions that each carry the same irradiance.
pub struct GroundLight {
    /// The mean of the three colours' irradiance.
    pub irradiance: f32,
    /// Unit vectors in the map's own frame. Each sixteenth of the list is spread over all the light.
    pub directions: Vec<Vec3>,
}

impl GroundLight {
    pub fn new(radiance: &FloatImage) -> Self {
        let ([columns, rows], width) = (CELLS, radiance.width as usize);
        let texels_of = |cell: usize, cells: usize, texels: usize| {
            let first = cell * texels / cells;
            first..((cell + 1) * texels / cells).max(first + 1)
        };
        let mut cells = Vec::with_capacity(columns * rows);
        for row in 0..rows {
            let ys = texels_of(row, 2 * rows, radiance.height as usize);
            let (sine, cosine) = ((row as f64 + 0.5) / rows as f64 * FRAC_PI_2).sin_cos();
            let projected_solid_angle = sine * cosine * TAU * FRAC_PI_2 / (columns * rows) as f64;
            cells.extend((0..columns).map(|column| {
                let xs = texels_of(column, columns, width);
                let texels = ys.clone().flat_map(|y| &radiance.texels[y * width..][xs.clone()]);
                texels.map(brightness).sum::<f64>() / (xs.len() * ys.len()) as f64
                    * projected_solid_angle
            }));
        }
        let by_row: Vec<f64> = cells.chunks(columns).map(|row| row.iter().sum()).collect();
        let (marginal, irradiance) = (cdf_of(&by_row), by_row.iter().sum::<f64>() as f32);

        // The random numbers are a Fibonacci lattice, dealt out among the sixteenths.
        let direction = |place: usize| {
            let index = (place % (DIRECTIONS / 16) * 16 + place / (DIRECTIONS / 16)) as f64 + 0.5;
            let (mut down, mut across) =
                ([(index / DIRECTIONS as f64) as f32], [(index * GOLDEN_RATIO).fract() as f32]);
            let [row] = sample_cdfs(&marginal, [0], rows as u32, &mut down);
            let conditional = cdf_of(&cells[row as usize * columns..][..columns]);
            let [column] = sample_cdfs(&conditional, [0], columns as u32, &mut across);
            let polar = f64::from(row as f32 + down[0]) / rows as f64 * FRAC_PI_2;
            let azimuth = (f64::from(column as f32 + across[0]) / columns as f64 - 0.5) * TAU;
            DVec3::new(polar.sin() * azimuth.cos(), polar.cos(), polar.sin() * azimuth.sin())
                .as_vec3()
        };
        Self { irradiance, directions: (0..DIRECTIONS).map(direction).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_light_gives_pi_and_cosine_weighted_directions() {
        let light =
            GroundLight::new(&FloatImage { width: 2, height: 1, texels: vec![Vec3::ONE; 2] });
        assert!((light.irradiance - std::f32::consts::PI).abs() < 1e-3, "{}", light.irradiance);
        let mean = light.directions.iter().sum::<Vec3>() / DIRECTIONS as f32;
        assert!(mean.abs_diff_eq(Vec3::Y * 2.0 / 3.0, 5e-3), "{mean}");
    }
}
