//! The order of a picture's frames: one for each sample, or for each band of rows of each sample.

use std::ops::Range;

use glam::{DVec2, UVec2};

use crate::shared::PIXEL_GROUP;

/// The frames of one picture, and how far they have been rendered.
#[derive(Clone, Debug)]
pub struct Schedule {
    jitters: Vec<DVec2>,
    size: UVec2,
    band_rows: u32,
    next: Position,
    /// Whether the next frame that leaves no row without a sample is to be the last to add one.
    is_cancelled: bool,
    has_all_samples: bool,
    /// Whether the picture is displayed after every frame.
    is_in_window: bool,
    /// The jitter of a last frame that covers the whole picture and adds no sample, if one is to come.
    final_frame: Option<DVec2>,
    frames_done: u32,
}

/// How far a picture has come: every row has `samples` samples, and those above `row` one more.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub samples: u32,
    pub row: u32,
}

/// One frame of a [`Schedule`].
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub jitter: DVec2,
    pub sample: Option<Sample>,
    pub is_last: bool,
}

/// One frame's share of the accumulation: one sample of a band of rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// The number of samples that these rows have already accumulated.
    pub index: u32,
    pub rows: Range<u32>,
    /// Whether the picture is displayed or read before the next sample, and so is worth denoising.
    pub is_presented: bool,
    /// Whether it finishes the picture's colour.
    pub is_last: bool,
}

impl Schedule {
    /// Splits each sample into bands, so that no frame renders much more than `band_pixels`.
    pub fn new(size: [u32; 2], samples: u32, seed: u32, band_pixels: u32) -> Self {
        let mut schedule = Self {
            jitters: progressive_order(jitters(samples, seed)),
            size: size.into(),
            band_rows: 1,
            next: Position::default(),
            is_cancelled: false,
            has_all_samples: samples == 0,
            is_in_window: false,
            final_frame: None,
            frames_done: 0,
        };
        schedule.set_band_pixels(band_pixels);
        schedule
    }

    /// Sizes the bands that are yet to come. The finished picture does not depend on them.
    pub fn set_band_pixels(&mut self, band_pixels: u32) {
        let rows = self.size.y.div_ceil(self.size.element_product().div_ceil(band_pixels.max(1)));
        self.band_rows = if rows > PIXEL_GROUP { rows.next_multiple_of(PIXEL_GROUP) } else { rows };
    }

    /// Makes every frame fit to display.
    pub fn for_window(self) -> Self {
        Self { is_in_window: true, ..self }
    }

    /// Adds a last frame that covers the whole picture, for TAA and the AOVs other than colour.
    pub fn with_final_frame(self, jitter: DVec2) -> Self {
        Self { final_frame: Some(jitter), ..self }
    }

    /// The number of bands in each sample.
    pub fn bands(&self) -> u32 {
        self.size.y.div_ceil(self.band_rows)
    }

    /// The next frame, unless all are done.
    pub fn peek(&self) -> Option<Step> {
        if self.has_all_samples {
            return self.final_frame.map(|jitter| Step { jitter, sample: None, is_last: true });
        }
        let Position { samples: index, row } = self.next;
        let is_last = self.sample_frames_left() == 1;
        let sample = Sample {
            index,
            rows: row..self.size.y.min(row + self.band_rows),
            // A device that needs bands has no time to denoise each of them.
            is_presented: is_last || self.is_in_window && row == 0 && self.bands() == 1,
            is_last,
        };
        let is_last = is_last && self.final_frame.is_none();
        Some(Step { jitter: self.jitters[index as usize], sample: Some(sample), is_last })
    }

    pub fn advance(&mut self) {
        match self.peek().and_then(|step| step.sample) {
            Some(sample) => {
                (self.next, self.has_all_samples) = (self.after(Some(&sample)), sample.is_last)
            }
            None => self.final_frame = None,
        }
        self.frames_done += 1;
    }

    /// How far the picture has come once a frame has added this sample, or none.
    pub fn after(&self, sample: Option<&Sample>) -> Position {
        sample.map_or(self.next, |sample| Position {
            samples: sample.index + sample.rows.end / self.size.y,
            row: sample.rows.end % self.size.y,
        })
    }

    /// Ends the samples with the next frame, or once every row has one.
    pub fn cancel(&mut self) {
        self.is_cancelled = true;
    }

    pub fn frames_done(&self) -> u32 {
        self.frames_done
    }

    pub fn frames_left(&self) -> u32 {
        self.sample_frames_left() + u32::from(self.final_frame.is_some())
    }

    /// The number of samples that every pixel has.
    pub fn samples_done(&self) -> u32 {
        self.next.samples
    }

    fn sample_frames_left(&self) -> u32 {
        let Position { samples, row } = self.next;
        let in_this_sample = (self.size.y - row).div_ceil(self.band_rows);
        match (self.has_all_samples, self.is_cancelled, samples) {
            (true, ..) => 0,
            (_, true, 0) => in_this_sample,
            (_, true, _) => 1,
            _ => in_this_sample + (self.jitters.len() as u32 - samples - 1) * self.bands(),
        }
    }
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
