//! Schedules the frames that accumulate a picture's colour: one for each sample, or for each band
//! of rows of each sample.

use std::ops::Range;

use glam::{DVec2, UVec2};
use triptych_scene::Scene;

use super::Settings;
use crate::gpu::Device;
use crate::passes::Budget;
use crate::shared::PIXEL_GROUP;

/// One frame's share of the accumulation: one sample of a band of rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub jitter: DVec2,
    /// The number of samples that these rows have already accumulated.
    pub sample_index: u32,
    /// The rows to render. `None` is a preview to show until the bands arrive: every row, with
    /// direct lighting and no OIT.
    pub rows: Option<Range<u32>>,
    /// Whether the picture is displayed or read before the next frame, and so is worth denoising.
    pub is_presented: bool,
}

impl Step {
    /// The only step of a one-sample picture of this height.
    pub fn only(height: u32) -> Self {
        Self { jitter: DVec2::ZERO, sample_index: 0, rows: Some(0..height), is_presented: true }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schedule {
    jitters: Vec<DVec2>,
    height: u32,
    band_rows: u32,
}

impl Schedule {
    /// Splits each sample into bands, so that no frame renders much more than `band_pixels`.
    pub fn new([width, height]: [u32; 2], samples: u32, seed: u32, band_pixels: u32) -> Self {
        let bands = (width * height).div_ceil(band_pixels.max(1)).max(1);
        let rows = height.div_ceil(bands).max(1);
        let band_rows = if rows > PIXEL_GROUP { rows.next_multiple_of(PIXEL_GROUP) } else { rows };
        Self { jitters: progressive_order(jitters(samples, seed)), height, band_rows }
    }

    pub fn samples(&self) -> u32 {
        self.jitters.len() as u32
    }

    /// The number of bands in each sample.
    pub fn bands(&self) -> u32 {
        self.height.div_ceil(self.band_rows.max(1)).max(1)
    }

    pub fn frames(&self) -> u32 {
        self.samples() * self.bands()
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        (0..).map_while(|frame| self.step(frame))
    }

    pub fn step(&self, frame: u32) -> Option<Step> {
        let (sample_index, top) = (frame / self.bands(), frame % self.bands() * self.band_rows);
        let (jitter, rows) =
            (*self.jitters.get(sample_index as usize)?, top..self.height.min(top + self.band_rows));
        Some(Step {
            jitter,
            sample_index,
            rows: Some(rows),
            is_presented: frame + 1 == self.frames(),
        })
    }
}

/// The maximum number of pixels in one frame: few enough for a driver's watchdog, for the list of
/// OIT fragments, and for a window to stay responsive.
pub fn band_pixels(
    device: &Device,
    budget: &Budget,
    scene: &Scene,
    settings: &Settings,
    in_window: bool,
) -> u32 {
    let traced = match (device.limits().is_software, in_window) {
        _ if !settings.has_traced_lighting() => u32::MAX,
        (true, true) => 1 << 14,
        (true, false) => 1 << 18,
        (false, _) => 1 << 20,
    };
    if settings.needs_oit(scene) { traced.min(budget.blended_pixels) } else { traced }
}

/// Each sample's offset from the pixel's centre.
///
/// A Hammersley set with its digits scrambled, so every row and column of a `count`² grid has one
/// sample, and their mean is the centre. Seed 0 flips every other digit (Halton and Zaremba 1969),
/// which makes four samples the rotated grid.
pub fn jitters(count: u32, seed: u32) -> Vec<DVec2> {
    let scramble = 0x5555_5555 ^ seed.wrapping_mul(0x9e37_79b9);
    let mut columns: Vec<u32> = (0..count).collect();
    columns.sort_by_key(|column| column.reverse_bits() ^ scramble);
    let offset =
        |(row, column)| (UVec2::new(column, row).as_dvec2() + 0.5) / f64::from(count) - 0.5;
    (0..count).zip(columns).map(offset).collect()
}

/// Reorders the samples, which come row by row, so that every prefix is spread over the pixel.
fn progressive_order(jitters: Vec<DVec2>) -> Vec<DVec2> {
    let golden_ratio_key = |index: usize| (index as f64 * std::f64::consts::GOLDEN_RATIO).fract();
    let mut rows: Vec<usize> = (0..jitters.len()).collect();
    rows.sort_by(|&a, &b| golden_ratio_key(a).total_cmp(&golden_ratio_key(b)));
    rows.into_iter().map(|row| jitters[row]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_gets_each_sample_once_and_in_order() {
        for (size, band_pixels) in
            [([1, 1], 9), ([640, 361], 20_000), ([900, 7], 100), ([8, 8], u32::MAX)]
        {
            let (schedule, mut taken) =
                (Schedule::new(size, 3, 0, band_pixels), vec![0; size[1] as usize]);
            for Step { sample_index, rows, .. } in schedule.steps() {
                let rows = rows.unwrap();
                assert!(rows.len() == 1 || rows.len() as u32 * size[0] / 2 <= band_pixels);
                for row in rows {
                    assert_eq!(taken[row as usize], sample_index);
                    taken[row as usize] += 1;
                }
            }
            assert!(taken.iter().all(|&count| count == 3));
        }
    }

    #[test]
    fn samples_are_centred_and_share_no_row_or_column() {
        for (count, seed) in [(1, 0), (1, 9), (4, 0), (7, 0), (64, 3)] {
            let samples = jitters(count, seed);
            assert!(samples.iter().sum::<DVec2>().length() < 1e-12);
            for axis in 0..2 {
                let mut cells: Vec<_> =
                    samples.iter().map(|s| ((s[axis] + 0.5) * f64::from(count)) as u32).collect();
                cells.sort();
                assert!(cells.into_iter().eq(0..count));
            }
        }
    }

    #[test]
    fn four_samples_are_the_rotated_grid_and_a_seed_changes_them() {
        let eighths: Vec<_> =
            jitters(4, 0).iter().map(|s| (s * 8.0).as_ivec2().to_array()).collect();
        assert_eq!(eighths, [[1, -3], [-3, -1], [3, 1], [-1, 3]]);
        assert_ne!(jitters(16, 0), jitters(16, 1));
    }
}
