//! The flags that make `render` write numbered frames.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};

use crate::Sequence;

#[derive(clap::Args)]
#[command(next_help_heading = "Frames")]
#[command(group = clap::ArgGroup::new("sequence").args(["turntable", "fps"]).multiple(true))]
pub struct FrameArgs {
    /// Orbit the model once in this many frames
    #[arg(long, value_name = "N", conflicts_with = "camera", allow_negative_numbers = true,
        value_parser = clap::value_parser!(u32).range(1..=i64::from(Sequence::MAX_FRAMES)))]
    pub turntable: Option<u32>,
    /// Render the animation at this frame rate, from --time on. With --turntable, it loops
    #[arg(long, value_name = "N", value_parser = rate, allow_negative_numbers = true)]
    pub fps: Option<f64>,
    /// Render only these frames, counted from 0. Both ends are included, and either may be left out
    #[arg(long, value_name = "A..B", value_parser = range, requires = "sequence",
        allow_hyphen_values = true)]
    frames: Option<RangeInclusive<u32>>,
}

impl FrameArgs {
    pub fn is_sequence(&self) -> bool {
        self.turntable.is_some() || self.fps.is_some()
    }

    /// Whether `--turntable`, `--fps` and `--frames` give at most one frame, whatever the model.
    pub fn is_single(&self) -> bool {
        let is_one = self.frames.as_ref().is_some_and(|range| range.start() == range.end());
        is_one || !self.is_sequence() || self.turntable == Some(1)
    }

    /// How many frames there are up to the end of `--frames`, if it has one.
    pub fn count(&self) -> Option<u32> {
        let last = *self.frames.as_ref()?.end();
        (last < Sequence::MAX_FRAMES).then(|| last + 1)
    }

    /// The frames to render out of `count`. `--frames` may run past the end, but not start there.
    pub fn selected(&self, count: u32) -> Result<RangeInclusive<u32>> {
        let (first, last) = self.frames.clone().map_or((0, u32::MAX), RangeInclusive::into_inner);
        ensure!(first < count, "--frames starts at {first}, and the last frame is {}", count - 1);
        Ok(first..=last.min(count - 1))
    }
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate: &f64| rate.is_normal() && *rate > 0.0);
    rate.ok_or("expected a number of frames a second above 0, as in 24 or 29.97")
}

fn range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once("..=").or(text.split_once("..")).unwrap_or((text, text));
    // Leading zeros are accepted, as in the output files' names.
    let end = |part: &str, open| if part.is_empty() { Some(open) } else { part.parse().ok() };
    let ends = end(first, 0).zip(end(last, u32::MAX)).filter(|(first, last)| first <= last);
    let ends = ends.filter(|_| !text.is_empty());
    ends.map(|(first, last)| first..=last).ok_or("expected frames in order, as in 0..59, 60.. or 7")
}
