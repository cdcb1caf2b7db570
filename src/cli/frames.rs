//! The flags that make `render` write numbered frames.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::{Camera, Motion, Sequence, Settings, Viewpoint};

/// The frame rate of a sequence that has no `--fps`: that of an animated file, and of the time that passes get.
const DEFAULT_FPS: f64 = 30.0;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("sequence").args(["turntable", "orbit", "views", "fps"]).multiple(true))]
pub struct FrameArgs {
    /// Orbit the model once in this many frames
    #[arg(long, value_name = "N", conflicts_with = "camera", allow_negative_numbers = true,
        value_parser = clap::value_parser!(u32).range(1..=i64::from(Sequence::MAX_FRAMES)))]
    turntable: Option<u32>,
    /// Spread this many views evenly over a sphere round the model; --eye gives its radius
    #[arg(long, value_name = "N", conflicts_with = "turntable", allow_negative_numbers = true,
        value_parser = clap::value_parser!(u32).range(1..=i64::from(Sequence::MAX_FRAMES)))]
    pub orbit: Option<u32>,
    /// Render a frame from each camera of a NeRF or nerfstudio transforms.json; --size resizes them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["turntable", "orbit"])]
    pub views: Option<PathBuf>,
    /// Render the animation at this frame rate, from --time on. With --turntable, --orbit or --views, it loops
    #[arg(long, value_name = "N", value_parser = rate, allow_negative_numbers = true)]
    pub fps: Option<f64>,
    /// Render only these frames, counted from 0. Both ends are included, and either may be left out
    #[arg(long, value_name = "A..B", value_parser = range, requires = "sequence",
        allow_hyphen_values = true)]
    frames: Option<RangeInclusive<u32>>,
}

impl FrameArgs {
    pub fn is_sequence(&self) -> bool {
        self.turntable.or(self.orbit).is_some() || self.views.is_some() || self.fps.is_some()
    }

    pub fn rate(&self) -> f64 {
        self.fps.unwrap_or(DEFAULT_FPS)
    }

    /// Reads the frames of `--views`, which are none without it. Each has the size that it is drawn at.
    pub fn load_views(&self, size: Option<[u32; 2]>) -> Result<Vec<Viewpoint>> {
        let Some(path) = &self.views else { return Ok(Vec::new()) };
        let mut views = Viewpoint::load_all(path, size.unwrap_or(Settings::default().size))?;
        let mut is_stretched = false;
        for (index, view) in views.iter_mut().enumerate() {
            let Some(intrinsics) = &mut view.camera.intrinsics else { continue };
            let resized = intrinsics.resized(size.unwrap_or(intrinsics.size));
            is_stretched |=
                (resized.fx / intrinsics.fx / (resized.fy / intrinsics.fy) - 1.0).abs() > 0.02;
            *intrinsics = resized;
            let settings =
                Settings { size: resized.size, focus: view.focus, ..Settings::default() };
            settings.check().with_context(|| format!("{}, frame {index}", path.display()))?;
        }
        if is_stretched {
            log::warn!(
                "--size has another shape than the views of {}, which are stretched to it",
                path.display()
            );
        }
        Ok(views)
    }

    /// Adds the camera's path and the frame rate to a still.
    pub fn motion(&self, still: Motion, views: &[Viewpoint]) -> Motion {
        let views: Vec<Camera> = views.iter().map(|view| view.camera.clone()).collect();
        Motion { turntable: self.turntable, orbit: self.orbit, views, fps: self.fps, ..still }
    }

    /// Whether the flags give at most one frame, whatever the model.
    pub fn is_single(&self, views: &[Viewpoint]) -> bool {
        let is_one = self.frames.as_ref().is_some_and(|range| range.start() == range.end());
        is_one
            || !self.is_sequence()
            || self.turntable.or(self.orbit) == Some(1)
            || views.len() == 1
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
