//! The frames of one picture on a Vulkan device.

use std::sync::Arc;

use anyhow::Result;
use glam::{DVec2, UVec2};

use super::assets::Assets;
use super::capture::Capture;
use super::counts::Counts;
use super::frame::{self, Frame, Sample};
use super::pick::{Hit, Pick};
use super::pose::Pose;
use super::schedule::{Schedule, Step, band_pixels};
use super::{Pipeline, ProgressCallback, Settings, outputs};
use crate::gpu::Device;
use crate::graph::{Executor, Finished, Graph, Image, PassTime, Submitted};
use crate::passes::{Budget, Reports, ViewContext, VisibilityBuffer, cull};
use crate::picture::{Aov, Picture};
use crate::scene::Scene;
use crate::shared::CullStats;

/// A scene and settings that have been checked and made ready.
pub struct Job<'a> {
    pub(super) device: &'a Arc<Device>,
    pub(super) executor: &'a mut Executor,
    pub(super) budget: &'a mut Budget,
    pub(super) capture: Option<&'a mut Capture>,
    pub(super) progress_callback: Option<&'a dyn ProgressCallback>,
    pub(super) assets: Assets<'a>,
    pub(super) scene: &'a Scene,
    /// With no pipeline left as `Auto`.
    pub(super) settings: Settings,
    pub(super) pose: Pose,
    /// Of the last frame of the last picture.
    pub(super) last_times: Vec<PassTime>,
}

impl<'a> Job<'a> {
    /// Outputs other than colour are sampled `offset` from the pixel's centre.
    pub fn pictures(&mut self, aovs: &[Aov], offset: DVec2) -> Result<Vec<Picture>> {
        // An output other than colour is read back whole, and then cut down to its channels.
        let readback = if aovs == [Aov::Color] { 0 } else { size_of::<[f32; 4]>() };
        outputs::reserve(self.scene, &self.settings, aovs, readback)?;
        loop {
            // Each attempt that fails has made more room for the next.
            if let Some(pictures) = self.attempt(aovs, offset)? {
                return Ok(pictures);
            }
        }
    }

    /// Runs the frames that the outputs need. `None` if a list overflowed in one of them.
    fn attempt(&mut self, aovs: &[Aov], offset: DVec2) -> Result<Option<Vec<Picture>>> {
        let samples = if aovs.contains(&Aov::Color) { self.settings.sample_count() } else { 0 };
        let schedule = self.schedule(samples);
        // The other outputs are read from the last frame. It must be whole, at their offset, and
        // take every surface for solid.
        let is_plain = schedule.bands() == 1 && !self.settings.gathers_in(self.scene);
        let suits_all = |step: &Step| {
            aovs.iter().all(|&aov| aov == Aov::Color) || (is_plain && step.jitter == offset)
        };
        let progress_callback = self.progress_callback.filter(|_| self.settings.traces_light());
        for (frame, mut step) in (1..).zip(schedule.steps()) {
            step.is_shown |=
                frame >= schedule.bands() && progress_callback.is_some_and(|it| it.is_cancelled());
            let (ends_color, ends_all) = (step.is_shown, step.is_shown && suits_all(&step));
            let sample = self.sample(step.jitter, Some(step));
            let pictures = self.frame(sample, if ends_all { aovs } else { &[] })?;
            progress_callback
                .inspect(|it| it.note(f64::from(frame) / f64::from(schedule.bands()), samples));
            if ends_all || pictures.is_none() {
                return Ok(pictures);
            } else if ends_color {
                break;
            }
        }
        self.frame(self.sample(offset, None), aovs)
    }

    /// Runs a frame, and reads these outputs from it. The one that has any is the one to capture.
    fn frame(&mut self, sample: Sample, aovs: &[Aov]) -> Result<Option<Vec<Picture>>> {
        let (mut graph, frame) = self.declare(sample);
        let pending: Vec<_> =
            aovs.iter().map(|&aov| outputs::request(&mut graph, &frame, aov)).collect();
        let mut capture = self.capture.take_if(|_| !aovs.is_empty());
        let finished = Capture::around(capture.as_deref_mut(), || self.run(graph));
        self.capture = self.capture.take().or(capture);
        let Some(finished) = finished? else { return Ok(None) };
        let pictures = pending.into_iter().map(|it| it.collect(&finished, self.scene)).collect();
        self.last_times = finished.times;
        Ok(Some(pictures))
    }

    /// The passes of a picture of one sample, up to its tone-mapped image. `None` if a list overflowed.
    pub fn time_a_sample(&mut self) -> Result<Option<Vec<PassTime>>> {
        let (schedule, mut times) = (self.schedule(1), Vec::new());
        for step in schedule.steps() {
            let is_shown = step.is_shown;
            let (mut graph, frame) = self.declare(self.sample(step.jitter, Some(step)));
            if is_shown {
                graph.export(&frame.output);
            }
            let Some(finished) = self.run(graph)? else { return Ok(None) };
            times.extend(finished.times);
        }
        Ok(Some(times))
    }

    fn schedule(&self, samples: u32) -> Schedule {
        let band = band_pixels(self.device, self.budget, self.scene, &self.settings, false);
        Schedule::new(self.settings.size, samples, self.settings.seed, band)
    }

    pub fn sample(&self, jitter: DVec2, step: Option<Step>) -> Sample {
        let mut view = self.settings.view(&self.pose, self.scene, jitter);
        if let Some(rows) = step.as_ref().and_then(|step| step.rows.as_ref()) {
            (view.scissor_min.y, view.scissor_end.y) = (rows.start, rows.end);
        }
        Sample { view, step }
    }

    pub fn declare(&mut self, sample: Sample) -> (Graph<'a>, Frame<'a>) {
        let mut graph = Graph::new(self.device);
        let frame = frame::frame(&mut graph, &self.assets, self.budget, &self.settings, sample);
        (graph, frame)
    }

    /// Adds a sample to the picture, if there is one to add, and returns the picture so far.
    pub fn declare_step(&mut self, graph: &mut Graph<'a>, step: Option<Step>) -> Image {
        let Some(step) = step else {
            graph.begin_group("shading");
            let radiance = graph.import_image(self.assets.radiance);
            return frame::output(graph, &radiance, &self.settings);
        };
        let sample = self.sample(step.jitter, Some(step));
        frame::frame(graph, &self.assets, self.budget, &self.settings, sample).output
    }

    pub fn view_context(&self, graph: &mut Graph) -> ViewContext<'a> {
        let view = self.sample(DVec2::ZERO, None).view;
        self.assets.view_context(graph, view, &self.settings)
    }

    /// Frozen culling has no second pass to correct it, so it needs the frozen view's own pyramid.
    pub(super) fn draw_frozen_view(&mut self) -> Result<()> {
        let Some((view, history)) = self.assets.frozen.zip(self.assets.history) else {
            return Ok(());
        };
        let mut is_ready = history.is_of(&view);
        while !is_ready {
            let mut graph = Graph::new(self.device);
            graph.begin_group("frozen view");
            let context = ViewContext::new(&mut graph, self.assets.scene, view, true);
            let context = context.after(&mut graph, Some(history), None);
            // The second of two passes adds nothing to the pyramid.
            history.forget();
            let mut vis_buffer = VisibilityBuffer::new(&mut graph, "frozen visibility", view.size);
            frame::draw(
                &mut graph,
                &self.assets,
                self.budget,
                Pipeline::Compute,
                &context,
                &mut vis_buffer,
            );
            is_ready = self.run(graph)?.is_some();
        }
        Ok(())
    }

    /// What culling leaves of the view.
    pub fn count_cull_stats(&mut self) -> Result<Counts> {
        let mut graph = Graph::new(self.device);
        let context = self.view_context(&mut graph);
        let cull_stats = cull::count_cull_stats(&mut graph, &context);
        let cull_stats = graph.read_back_buffer(&cull_stats);
        Ok(self.submit(graph)?.0.wait()?.read::<CullStats>(cull_stats)[0].into())
    }

    /// The 8-bit picture of the samples that earlier frames took.
    pub fn picture_so_far(&mut self) -> Result<Picture> {
        let mut graph = Graph::new(self.device);
        let output = self.declare_step(&mut graph, None);
        let pixels = graph.read_back_image(&output);
        let finished = self.submit(graph)?.0.wait()?;
        Ok(Picture::from_rgba8(output.size.x, output.size.y, finished.read(pixels)))
    }

    /// What a pixel sees, in a picture of this size.
    pub fn pick(&mut self, size: UVec2, pixel: UVec2) -> Result<Option<Hit>> {
        let pick = Pick::new(&self.pose, size, pixel);
        loop {
            let mut graph = Graph::new(self.device);
            graph.begin_group("probe");
            let view = pick.view(&self.scene.bounds, self.settings.drawn_error());
            let context = ViewContext::new(&mut graph, self.assets.scene, view, self.settings.cull);
            let mut vis_buffer = VisibilityBuffer::new(&mut graph, "probed pixel", view.size);
            frame::draw(
                &mut graph,
                &self.assets,
                self.budget,
                Pipeline::Compute,
                &context,
                &mut vis_buffer,
            );
            let ids = graph.read_back_image(&vis_buffer.image);
            if let Some(finished) = self.run(graph)? {
                return Ok(pick.hit(self.scene, finished.read(ids)[0]));
            }
        }
    }

    pub fn submit(&mut self, graph: Graph) -> Result<(Submitted, Reports)> {
        let reports = self.budget.take_reports();
        Ok((self.executor.submit(graph)?, reports))
    }

    /// `None` if a list overflowed, and the frame must be done again.
    pub fn run(&mut self, graph: Graph) -> Result<Option<Finished>> {
        let (submitted, reports) = self.submit(graph)?;
        let finished = submitted.wait()?;
        Ok(self.budget.sufficed(reports, &finished)?.then_some(finished))
    }
}
