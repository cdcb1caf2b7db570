//! Benchmarks frames, and each of their passes.

use std::time::Instant;

use anyhow::{Result, ensure};
use glam::DVec2;
use triptych_scene::Scene;

use super::counts::Counts;
use super::frame::VISIBILITY;
use super::{Pose, Renderer, Settings};
use crate::graph::PassTime;

/// The number of frames that are not counted, while shaders compile and GPU lists grow to size.
const WARM_UP_FRAMES: usize = 2;
/// The camera swings to and fro by steps of this many degrees, so that no frame repeats the last,
/// and none strays from the view that was asked for.
const YAW_STEP_DEGREES: f64 = 0.1;
const YAW_PATTERN: [f64; 4] = [0.0, 1.0, 0.0, -1.0];

/// A benchmark's median times, in milliseconds.
pub struct Timing {
    /// The wall time from declaring the graph until the tone-mapped picture is finished.
    pub frame: f64,
    /// The device time from the first cull until the visibility buffer is finished.
    pub visibility: f64,
    /// Each pass's time, in execution order. Passes of the same name count as one.
    pub passes: Vec<(String, f64)>,
    /// The geometry that survived culling. `None` for the ray-tracing pipelines, which do not cull.
    pub drawn: Option<Counts>,
}

impl Renderer {
    /// Times `repeat` frames of one sample each.
    pub(crate) fn bench(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        repeat: usize,
    ) -> Result<Timing> {
        let settings = &self.resolve(scene, settings)?;
        let (frames, drawn) = match settings.is_on_cpu() {
            true => {
                let mut job = self.cpu.job(scene, settings)?;
                let frames = time_frames(job.pose, repeat, |pose| {
                    let view = job.view(pose, DVec2::ZERO);
                    job.draw(&view, true)?;
                    job.shade(&view, 0, false, true)?;
                    Ok(Some(std::mem::take(&mut job.last_times)))
                })?;
                (frames, Some(job.last_stats.into()))
            }
            false => {
                let mut job = self.vulkan_mut()?.job(scene, settings)?;
                let frames = time_frames(job.pose, repeat, |pose| {
                    job.pose = *pose;
                    job.time_one_sample()
                })?;
                (frames, settings.rasterizes().then(|| job.count_cull_stats()).transpose()?)
            }
        };
        let frames = &frames[WARM_UP_FRAMES..];
        ensure!(!frames[0].1.is_empty(), "{} has no clock to time passes with", self.device_name());

        let median_time = |includes: &dyn Fn(&PassTime) -> bool| {
            median(frames.iter().map(|(_, times)| {
                times.iter().filter(|t| includes(t)).map(|t| t.milliseconds).sum()
            }))
        };
        let mut passes: Vec<(String, f64)> = Vec::new();
        for PassTime { name, .. } in &frames[0].1 {
            if passes.iter().all(|(known, _)| known != name) {
                passes.push((name.clone(), median_time(&|time| time.name == *name)));
            }
        }
        let visibility = median_time(&|time| time.group == VISIBILITY);
        Ok(Timing {
            frame: median(frames.iter().map(|(wall, _)| *wall)),
            visibility,
            passes,
            drawn,
        })
    }
}

/// Returns each frame's wall time and pass timings. `frame` gives `None` if it must be run again.
fn time_frames(
    pose: Pose,
    repeat: usize,
    mut frame: impl FnMut(&Pose) -> Result<Option<Vec<PassTime>>>,
) -> Result<Vec<(f64, Vec<PassTime>)>> {
    let mut frames = Vec::new();
    while frames.len() < WARM_UP_FRAMES + repeat {
        let start = Instant::now();
        let times =
            frame(&pose.yawed(YAW_STEP_DEGREES * YAW_PATTERN[frames.len() % YAW_PATTERN.len()]))?;
        frames.extend(times.map(|times| (start.elapsed().as_secs_f64() * 1e3, times)));
    }
    Ok(frames)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
