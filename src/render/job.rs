//! The frames of one picture on a Vulkan device.

use std::sync::Arc;

use anyhow::Result;
use glam::{DVec2, UVec2};
use triptych_picture::{Aov, Picture};
use triptych_scene::Scene;

use super::assets::Assets;
use super::capture::Capture;
use super::counts::Counts;
use super::frame::{
    Frame, Sample, {self},
};
use super::pick::{Hit, Pick};
use super::pose::Pose;
use super::schedule::{Schedule, Step, band_pixels};
use super::{Pipeline, ProgressCallback, Settings, outputs};
use crate::gpu::Device;
use crate::graph::{Executor, Finished, Graph, Image, PassTime, Submitted};
use crate::passes::{Budget, Reports, ViewContext, VisibilityBuffer, cull};
use crate::shared::CullStats;

/// A render on a Vulkan device, with its settings validated and its assets uploaded.
pub struct Job<'a> {
    pub(super) device: &'a Arc<Device>,
    pub(super) executor: &'a mut Executor,
    pub(super) budget: &'a mut Budget,
    pub(super) capture: Option<&'a mut Capture>,
    pub(super) progress_callback: Option<&'a dyn ProgressCallback>,
    pub(super) assets: Assets<'a>,
    pub(super) scene: &'a Scene,
    /// The settings, with every `Auto` pipeline resolved.
    pub(super) settings: Settings,
    pub(super) pose: Pose,
    /// The pass timings of the last picture's final frame.
    pub(super) last_times: Vec<PassTime>,
}

impl<'a> Job<'a> {
    /// Renders one picture for each AOV. All but colour are sampled `offset` from the pixel's
    /// centre.
    pub fn pictures(&mut self, aovs: &[Aov], offset: DVec2) -> Result<Vec<Picture>> {
        // An AOV other than colour is read back as RGBA, and then cut down to its channels.
        let readback = if aovs == [Aov::Color] { 0 } else { size_of::<[f32; 4]>() };
        outputs::reserve(self.scene, &self.settings, aovs, readback)?;
        loop {
            // A failed attempt has grown the lists that overflowed, so the next one gets further.
            if let Some(pictures) = self.attempt(aovs, offset)? {
                return Ok(pictures);
            }
        }
    }

    /// Runs the frames that the AOVs need. Returns `None` if a GPU list overflowed in one of them.
    fn attempt(&mut self, aovs: &[Aov], offset: DVec2) -> Result<Option<Vec<Picture>>> {
        let samples = if aovs.contains(&Aov::Color) { self.settings.sample_count() } else { 0 };
        let schedule = self.schedule(samples);
        // The other AOVs are read from the last frame. It must cover the whole picture, be jittered
        // by `offset`, and treat every surface as opaque.
        let is_whole_and_opaque = schedule.bands() == 1 && !self.settings.needs_oit(self.scene);
        let suits_all_aovs = |step: &Step| {
            aovs.iter().all(|&aov| aov == Aov::Color)
                || (is_whole_and_opaque && step.jitter == offset)
        };
        let progress_callback =
            self.progress_callback.filter(|_| self.settings.has_traced_lighting());
        for (frame, mut step) in (1..).zip(schedule.steps()) {
            step.is_presented |= frame >= schedule.bands()
                && progress_callback.is_some_and(|callback| callback.is_cancelled());
            let (ends_color, ends_all) =
                (step.is_presented, step.is_presented && suits_all_aovs(&step));
            let sample = self.sample(step.jitter, Some(step));
            let pictures = self.frame(sample, if ends_all { aovs } else { &[] })?;
            progress_callback.inspect(|callback| {
                callback.note(f64::from(frame) / f64::from(schedule.bands()), samples)
            });
            if ends_all || pictures.is_none() {
                return Ok(pictures);
            } else if ends_color {
                break;
            }
        }
        self.frame(self.sample(offset, None), aovs)
    }

    /// Runs a frame and reads these AOVs back. RenderDoc captures only a frame that has some.
    fn frame(&mut self, sample: Sample, aovs: &[Aov]) -> Result<Option<Vec<Picture>>> {
        let (mut graph, frame) = self.declare(sample);
        let pending: Vec<_> =
            aovs.iter().map(|&aov| outputs::request(&mut graph, &frame, aov)).collect();
        let mut capture = self.capture.take_if(|_| !aovs.is_empty());
        let finished = Capture::around(capture.as_deref_mut(), || self.run(graph));
        self.capture = self.capture.take().or(capture);
        let Some(finished) = finished? else { return Ok(None) };
        let pictures =
            pending.into_iter().map(|output| output.collect(&finished, self.scene)).collect();
        self.last_times = finished.times;
        Ok(Some(pictures))
    }

    /// Times the passes of a one-sample picture, up to tone mapping. Returns `None` if a GPU list
    /// overflowed.
    pub fn time_one_sample(&mut self) -> Result<Option<Vec<PassTime>>> {
        let (schedule, mut times) = (self.schedule(1), Vec::new());
        for step in schedule.steps() {
            let is_presented = step.is_presented;
            let (mut graph, frame) = self.declare(self.sample(step.jitter, Some(step)));
            if is_presented {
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

    /// Declares the passes that accumulate `step`, if there is one, and returns the tone-mapped
    /// image.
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

    /// Builds the frozen view's Hi-Z pyramid. Frozen occlusion culling has no second pass to
    /// correct it, so it cannot use another view's.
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
            // Forget the history, since the second of two passes adds nothing to the Hi-Z pyramid.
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

    /// Counts the instances, clusters and triangles that survive culling.
    pub fn count_cull_stats(&mut self) -> Result<Counts> {
        let mut graph = Graph::new(self.device);
        let context = self.view_context(&mut graph);
        let cull_stats = cull::count_cull_stats(&mut graph, &context);
        let cull_stats = graph.read_back_buffer(&cull_stats);
        Ok(self.submit(graph)?.0.wait()?.read::<CullStats>(cull_stats)[0].into())
    }

    /// Tone-maps the samples that earlier frames accumulated, and reads the 8-bit picture back.
    pub fn read_accumulated_picture(&mut self) -> Result<Picture> {
        let mut graph = Graph::new(self.device);
        let output = self.declare_step(&mut graph, None);
        let pixels = graph.read_back_image(&output);
        let finished = self.submit(graph)?.0.wait()?;
        Ok(triptych_picture::from_rgba8(output.size.x, output.size.y, finished.read(pixels)))
    }

    /// Finds the surface under `pixel`, in a picture of this size.
    pub fn pick(&mut self, size: UVec2, pixel: UVec2) -> Result<Option<Hit>> {
        let pick = Pick::new(&self.pose, size, pixel);
        loop {
            let mut graph = Graph::new(self.device);
            graph.begin_group("probe");
            let view = pick.view(&self.scene.bounds, self.settings.effective_lod_error());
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

    /// Submits a graph and waits for it. Returns `None` if a GPU list overflowed, in which case the
    /// frame must be run again.
    pub fn run(&mut self, graph: Graph) -> Result<Option<Finished>> {
        let (submitted, reports) = self.submit(graph)?;
        let finished = submitted.wait()?;
        Ok(self.budget.lists_fit(reports, &finished)?.then_some(finished))
    }
}
