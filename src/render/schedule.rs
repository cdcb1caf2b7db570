//! The order of a picture's frames: one for each sample, or for each band of rows of each sample.

use std::ops::Range;

use glam::{DVec2, UVec2};

use crate::shared::PIXEL_GROUP;

/// The frames of one picture, and how many of them have been rendered.
#[derive(Clone, Debug)]
pub struct Schedule {
    jitters: Vec<DVec2>,
    height: u32,
    band_rows: u32,
    /// The number of frames that add a sample. Cancelling lowers it.
    sample_frames: u32,
    /// Whether the picture is displayed after every frame.
    is_in_window: bool,
    /// The jitter of a last frame that adds no sample and only gives AOVs, if there is one.
    aov_frame: Option<DVec2>,
    frames_done: u32,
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
    /// The rows to render. `None` is a preview to show until the bands arrive: every row, with
    /// direct lighting and no OIT.
    pub rows: Option<Range<u32>>,
    /// Whether the picture is displayed or read before the next sample, and so is worth denoising.
    pub is_presented: bool,
    /// Whether it finishes the picture's colour.
    pub is_last: bool,
}

impl Schedule {
    /// Splits each sample into bands, so that no frame renders much more than `band_pixels`.
    pub fn new([width, height]: [u32; 2], samples: u32, seed: u32, band_pixels: u32) -> Self {
        let rows = height.div_ceil((width * height).div_ceil(band_pixels.max(1)));
        let band_rows = if rows > PIXEL_GROUP { rows.next_multiple_of(PIXEL_GROUP) } else { rows };
        let (jitters, sample_frames) =
            (progressive_order(jitters(samples, seed)), samples * height.div_ceil(band_rows));
        Self {
            jitters,
            height,
            band_rows,
            sample_frames,
            is_in_window: false,
            aov_frame: None,
            frames_done: 0,
        }
    }

    /// Makes every frame fit to display. A picture that comes in bands then starts with a preview.
    pub fn for_window(self) -> Self {
        Self { is_in_window: true, ..self }
    }

    /// Adds a last frame, for the AOVs other than colour, that covers the whole picture.
    pub fn with_aov_frame(self, jitter: DVec2) -> Self {
        Self { aov_frame: Some(jitter), ..self }
    }

    /// The number of bands in each sample.
    pub fn bands(&self) -> u32 {
        self.height.div_ceil(self.band_rows)
    }

    /// The next frame, unless all are done.
    pub fn peek(&self) -> Option<Step> {
        let is_last = self.frames_left().checked_sub(1)? == 0;
        let (jitter, sample) = match self.frames_done.checked_sub(self.preview_frames()) {
            None => (
                DVec2::ZERO,
                Some(Sample { index: 0, rows: None, is_presented: true, is_last: false }),
            ),
            Some(frame) if frame == self.sample_frames => (self.aov_frame?, None),
            Some(frame) => {
                let (index, top) = (frame / self.bands(), frame % self.bands() * self.band_rows);
                // A device that needs bands has no time to denoise each of them.
                let is_last = frame + 1 == self.sample_frames;
                let is_presented = is_last || self.is_in_window && self.bands() == 1;
                let rows = Some(top..self.height.min(top + self.band_rows));
                (self.jitters[index as usize], Some(Sample { index, rows, is_presented, is_last }))
            }
        };
        Some(Step { jitter, sample, is_last })
    }

    pub fn advance(&mut self) {
        self.frames_done += 1;
    }

    /// Ends the samples with the next frame, or once every row has one.
    pub fn cancel(&mut self) {
        self.sample_frames =
            self.sample_frames.min(self.bands().max(self.sample_frames_done() + 1));
    }

    pub fn frames_done(&self) -> u32 {
        self.frames_done
    }

    pub fn frames_left(&self) -> u32 {
        self.preview_frames() + self.sample_frames + u32::from(self.aov_frame.is_some())
            - self.frames_done
    }

    /// The number of samples that every pixel has.
    pub fn samples_done(&self) -> u32 {
        self.sample_frames_done() / self.bands()
    }

    fn sample_frames_done(&self) -> u32 {
        self.frames_done.saturating_sub(self.preview_frames()).min(self.sample_frames)
    }

    fn preview_frames(&self) -> u32 {
        u32::from(self.is_in_window && self.bands() > 1)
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
