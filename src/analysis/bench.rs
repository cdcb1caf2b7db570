//! Benchmarks frames, and each of their passes.

use std::time::Instant;

use triptych_base::error::{ErrorKind, Result, error};

use super::selection;
use crate::graph::PassTime;
use crate::render::{Counts, Destination, Pipeline, RenderPlan, Renderer, Settings, VISIBILITY};
use crate::scene::Scene;

/// The number of untimed frames before a benchmark, while shaders compile and GPU buffers grow.
const WARM_UP_FRAMES: usize = 2;

/// The step in degrees by which a benchmark yaws the camera to and fro, so that no frame repeats
/// the last, and none strays from the view that was asked for.
const YAW_STEP_DEGREES: f64 = 0.1;
const YAW_PATTERN: [f64; 4] = [0.0, 1.0, 0.0, -1.0];

/// One pipeline's median times for a frame of one sample, from [`Renderer::bench`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timing {
    /// The pipeline that was timed.
    pub pipeline: Pipeline,
    /// The render plan of the timed frames, which names the device that they ran on.
    pub plan: RenderPlan,
    /// The wall time until the tone-mapped picture is finished, in milliseconds. Reading it back from
    /// a device is not included.
    pub frame_ms: f64,
    /// The time from the first culling pass to the finished visibility buffer, in milliseconds.
    pub visibility_ms: f64,
    /// Each pass's name and milliseconds, in execution order. The names may change between releases.
    pub passes: Vec<(String, f64)>,
    /// The interquartile range of the times whose median is `frame_ms`, in milliseconds.
    pub frame_spread_ms: f64,
    /// The interquartile range of the times whose median is `visibility_ms`, in milliseconds.
    pub visibility_spread_ms: f64,
    /// The interquartile range of each pass's times, in the order of `passes`, in milliseconds.
    pub pass_spreads_ms: Vec<f64>,
    /// The scene's geometry before culling.
    pub total: Counts,
    /// The geometry that survived culling. `None` for the ray-tracing pipelines, which do not cull.
    pub drawn: Option<Counts>,
}

impl Renderer {
    /// Times each of `pipelines`, or if that is empty all that are available, by the median of
    /// `frames` frames. [`Settings::pipeline`] and [`Settings::triptych`] are not used. It makes a cut
    /// in a moving picture, as [`Renderer::clear_history`] does.
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`], if `frames` is 0, or if the device has no timestamp queries.
    pub fn bench(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        pipelines: &[Pipeline],
        frames: u32,
    ) -> Result<Vec<Timing>> {
        if frames == 0 {
            return Err(error(ErrorKind::InvalidInput, "a benchmark needs a frame to time"));
        }
        let plans = selection::plans(self, scene, settings, pipelines)?;
        plans.into_iter().map(|plan| self.time(scene, plan, frames as usize)).collect()
    }

    pub(super) fn time(
        &mut self,
        scene: &Scene,
        mut plan: RenderPlan,
        count: usize,
    ) -> Result<Timing> {
        // Each timed frame of real-time lighting or of TAA follows the one before.
        (plan.samples, plan.keeps_floats, plan.keeps_history) =
            (1, plan.has_taa, plan.is_temporal());
        plan.keeps_pass_history = true;
        self.clear_history();
        let (pipeline, mut frames, mut drawn) = (plan.pipelines()[0], Vec::new(), None);
        for index in 0..WARM_UP_FRAMES + count {
            let mut plan = plan.clone();
            plan.pose = plan.pose.yawed(YAW_STEP_DEGREES * YAW_PATTERN[index % YAW_PATTERN.len()]);
            let (start, mut times) = (Instant::now(), Vec::new());
            let mut session = self.start(scene, plan, Destination::Display, None)?;
            session.is_pipelined = false;
            while session.step()? {
                times.append(&mut session.report.times);
            }
            frames.push((start.elapsed().as_secs_f64() * 1e3, times));
            if index + 1 == WARM_UP_FRAMES + count && !pipeline.traces_rays() {
                session.counts_drawn = true;
                session.refresh()?;
                drawn = session.report.drawn;
            }
        }
        self.clear_history();
        let frames = &frames[WARM_UP_FRAMES..];
        if frames[0].1.is_empty() {
            return Err(error(
                ErrorKind::Unsupported,
                format_args!("{} has no clock to time passes with", plan.device_name()),
            ));
        }
        let summary_of = |includes: &dyn Fn(&PassTime) -> bool| {
            median_and_spread(frames.iter().map(|(_, times)| {
                times.iter().filter(|time| includes(time)).map(|time| time.milliseconds).sum()
            }))
        };
        let (mut passes, mut pass_spreads_ms) = (Vec::<(String, f64)>::new(), Vec::new());
        for PassTime { name, .. } in &frames[0].1 {
            if passes.iter().all(|(known, _)| known != name) {
                let (median, spread) = summary_of(&|time| time.name == *name);
                passes.push((name.clone(), median));
                pass_spreads_ms.push(spread);
            }
        }
        let (frame_ms, frame_spread_ms) = median_and_spread(frames.iter().map(|(wall, _)| *wall));
        let (visibility_ms, visibility_spread_ms) = summary_of(&|time| time.group == VISIBILITY);
        Ok(Timing {
            pipeline,
            plan,
            frame_ms,
            visibility_ms,
            passes,
            frame_spread_ms,
            visibility_spread_ms,
            pass_spreads_ms,
            total: Counts::of(scene.flat()),
            drawn,
        })
    }
}

/// The median and the interquartile range. Quantiles interpolate linearly between the sorted values, as NumPy's do.
fn median_and_spread(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let quantile = |fraction: f64| {
        let place = fraction * (values.len() - 1) as f64;
        let (below, above) = (values[place as usize], values[place.ceil() as usize]);
        below + (above - below) * place.fract()
    };
    (quantile(0.5), quantile(0.75) - quantile(0.25))
}

#[cfg(test)]
mod tests {
    use super::median_and_spread;

    #[test]
    fn an_outlier_moves_neither_the_median_nor_the_spread() {
        assert_eq!(median_and_spread([4.0, 1.0, 900.0, 2.0, 3.0].into_iter()), (3.0, 2.0));
        assert_eq!(median_and_spread([1.0, 3.0].into_iter()), (2.0, 1.0));
        assert_eq!(median_and_spread([7.0].into_iter()), (7.0, 0.0));
    }
}
