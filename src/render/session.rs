//! The sample loop, which files, the viewer and benchmarks all drive.

use glam::DVec2;
use triptych_base::error::{Classify, ErrorKind, Result, error};
use triptych_picture::{Aov, Picture};
use triptych_scene::FlatScene;

use super::backend::{Backend, Color, Delivery, Frame, FrameReport, Pacing};
use super::schedule::{Position, Sample, Schedule, Step};
use super::timeline::{Memory, Timeline};
use super::{Lighting, RenderPlan, diagnosis};
use crate::passes::history::{Fade, Link};

/// The samples that a picture with TAA takes at least, if it has no history.
const TAA_WARM_UP_SAMPLES: u32 = 16;

/// A render in progress, which accumulates one sample, or one band of a sample, in each
/// [`step`](Self::step). Between steps a program can show progress, or cancel.
///
/// ```
/// # use triptych::{Aov, Renderer, Scene, Settings};
/// # let (scene, mut renderer, mut settings) = (Scene::built_in(), Renderer::default(), Settings::default());
/// # (settings.size, settings.pipeline) = ([64, 36], triptych::Pipeline::Cpu);
/// settings.samples = Some(1000);
/// let mut session = renderer.session(&scene, &settings, &[Aov::Color])?;
/// while session.step()? {
///     println!("{:.0} %", 100.0 * session.progress());
///     if session.samples() == 8 {
///         session.cancel();
///     }
/// }
/// assert_eq!(session.samples(), 9);
/// let pictures = session.finish()?;
/// # triptych::Result::<()>::Ok(())
/// ```
pub struct Session<'a> {
    backend: &'a mut dyn Backend,
    scene: &'a FlatScene,
    plan: RenderPlan,
    destination: Destination,
    pub(crate) schedule: Schedule,
    timeline: Timeline,
    memory: &'a mut Memory,
    /// The place of this picture's passes among their runs.
    link: Link,
    /// How many samples the last moving picture is worth, if the display is to fade from it.
    pub(crate) fades_from: Option<f32>,
    /// Whether the samples warm up TAA, each as a frame of its own, which a mean of them would blur.
    warms_up: bool,
    is_cancelled: bool,
    /// Whether the next frames count the geometry that survives culling.
    pub(crate) counts_drawn: bool,
    /// Whether frames may stay in flight. Without that, every report and error is that of its own frame.
    pub(crate) is_pipelined: bool,
    /// Whether the picture is a frame in a window, and another is to follow.
    pub(crate) is_moving: bool,
    /// The results of the last frame that has been waited for.
    pub(crate) report: FrameReport,
}

/// Where a session's picture goes.
#[derive(PartialEq)]
pub enum Destination {
    /// The last frame returns these AOVs.
    Pictures(Vec<Aov>),
    /// The last frame is tone-mapped, and nothing is returned: a benchmark's frame.
    Display,
    /// Every frame is tone-mapped, for a window to show.
    #[cfg(feature = "viewer")]
    Window,
}

impl<'a> Session<'a> {
    /// Syncs the backend with the scene. With `resumed`, the session goes on where another of the
    /// same plan left off.
    pub(super) fn new(
        (backend, memory): (&'a mut dyn Backend, &'a mut Memory),
        scene: &'a FlatScene,
        mut plan: RenderPlan,
        destination: Destination,
        resumed: Option<Schedule>,
    ) -> Result<Self> {
        if !destination.has_color() {
            // The other AOVs need neither the BVH of traced lighting nor the ground's shadow.
            (plan.paths, plan.denoiser, plan.ground_height) = (None, None, None);
            (plan.has_svgf, plan.has_taa) = (false, false);
            (plan.passes, plan.debug_view, plan.dump) = Default::default();
        }
        if plan.lod_error > 0.0 {
            scene.build_lods().or_kind(ErrorKind::OutOfMemory)?;
        }
        backend.sync(scene, &plan, destination.aovs()).or_kind(ErrorKind::Device)?;
        let has_images = |frame| backend.has_history(&plan, frame);
        let (timeline, asked) =
            (Timeline::new(memory.last_picture.as_ref(), scene, &plan, has_images), plan.samples);
        plan.samples = match (plan.is_realtime(), timeline.has_history()) {
            (true, true) => 1,
            (false, false) if plan.has_taa && destination != Destination::Display => {
                asked.max(TAA_WARM_UP_SAMPLES)
            }
            _ => asked,
        };
        if let Some(paths) =
            plan.paths.as_mut().filter(|_| plan.has_taa && plan.lighting != Lighting::Realtime)
        {
            paths.seed ^= timeline.index().wrapping_mul(0x9e37_79b9);
        }
        let warms_up = asked == 1 && plan.samples > 1 && plan.paths.is_none();
        let schedule = resumed.unwrap_or_else(|| schedule_for(backend, &plan, &destination));
        let report = FrameReport::default();
        Ok(Self {
            backend,
            scene,
            link: memory.link(&plan),
            plan,
            destination,
            schedule,
            timeline,
            memory,
            fades_from: None,
            warms_up,
            is_cancelled: false,
            counts_drawn: false,
            is_pipelined: true,
            is_moving: false,
            report,
        })
    }

    /// The plan that the session follows.
    pub fn plan(&self) -> &RenderPlan {
        &self.plan
    }

    /// Renders the next frame, and returns false if there was none left. On Vulkan, up to 16 frames stay in flight, so
    /// an error may come from a later step than its cause.
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`](crate::Renderer::render).
    pub fn step(&mut self) -> Result<bool> {
        let Some(step) = self.schedule.peek() else { return Ok(false) };
        self.advance(step, true).map(|()| true)
    }

    /// The fraction of the frames that have been rendered, from 0 to 1. It falls back to 0 when a
    /// list on the device has to grow, which starts the picture again.
    pub fn progress(&self) -> f64 {
        let (done, left) = (self.schedule.frames_done(), self.schedule.frames_left());
        if left == 0 { 1.0 } else { f64::from(done) / f64::from(done + left) }
    }

    /// The number of samples that every pixel has accumulated.
    pub fn samples(&self) -> u32 {
        self.schedule.samples_done()
    }

    /// Cuts the session short: the next step adds its last sample, unless some rows would then have
    /// none. [`finish`](Self::finish) still gives every picture. To have none, drop the session.
    pub fn cancel(&mut self) {
        self.is_cancelled = true;
        self.schedule.cancel();
    }

    /// Renders the frames that are left, and returns a picture for each AOV. If they are blank, black
    /// or washed out, a warning with the cause goes to [`log`].
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`](crate::Renderer::render).
    pub fn finish(mut self) -> Result<Vec<Picture>> {
        let mut pictures = self.run()?;
        if let Some(name) = &self.plan.dump {
            let names = self.report.images.join(", ");
            let unknown = || {
                error(
                    ErrorKind::InvalidInput,
                    format_args!(
                        "`Settings::dump` {name:?}: the frame has no such image; it has {names}"
                    ),
                )
            };
            let dumped =
                self.report.dump.take().ok_or_else(unknown)?.to_picture(Default::default());
            pictures
                .iter_mut()
                .filter(|picture| picture.aov() == Aov::Color)
                .for_each(|picture| picture.clone_from(&dumped));
        }
        // What a pass or a dump makes of the picture says nothing of its exposure.
        if self.plan.has_passes() || self.plan.dump.is_some() {
            return self.over_backplate(pictures);
        }
        if pictures.iter().any(|picture| diagnosis::needs_floats(picture, &self.plan)) {
            self.plan.keeps_floats = true;
            self.backend
                .sync(self.scene, &self.plan, self.destination.aovs())
                .or_kind(ErrorKind::Device)?;
            self.restart()?;
            pictures = self.run()?;
        }
        diagnosis::warn(self.scene, &self.plan, &pictures);
        self.over_backplate(pictures)
    }

    fn over_backplate(&self, mut pictures: Vec<Picture>) -> Result<Vec<Picture>> {
        if let (Some(backplate), None) = (&self.plan.backplate, &self.plan.dump) {
            let mut colors = pictures.iter_mut().filter(|picture| picture.aov() == Aov::Color);
            colors
                .try_for_each(|color| triptych_picture::composite(color, backplate))
                .or_kind(ErrorKind::OutOfMemory)?;
        }
        Ok(pictures)
    }

    /// Renders the frames that are left, and returns the pictures without judging them.
    pub(crate) fn run(&mut self) -> Result<Vec<Picture>> {
        while self.step()? {}
        Ok(std::mem::take(&mut self.report.pictures))
    }

    /// Renders a frame that adds no sample: it tone-maps again, and counts what is drawn.
    pub(crate) fn refresh(&mut self) -> Result<()> {
        self.render(Step { jitter: DVec2::ZERO, sample: None, is_last: false }, true).map(drop)
    }

    fn advance(&mut self, step: Step, is_seen: bool) -> Result<()> {
        let is_last = step.is_last;
        if self.render(step, is_seen)? {
            self.schedule.advance();
            if is_last && self.plan.keeps_history {
                self.memory.last_picture = Some(self.timeline.finish(self.scene, &self.plan));
            }
        }
        Ok(())
    }

    /// Renders one frame, and returns false if the picture had to start again. A window displays the
    /// frame if it `is_seen`.
    fn render(
        &mut self,
        Step { jitter, mut sample, is_last }: Step,
        is_seen: bool,
    ) -> Result<bool> {
        let Self { scene, plan, timeline, .. } = self;
        let is_frame = plan.is_realtime() || self.warms_up && self.schedule.bands() == 1;
        let jitter = match sample {
            Some(_) if is_frame => timeline.jitter(DVec2::ZERO),
            Some(_) if plan.has_taa => timeline.jitter(jitter),
            _ => jitter,
        };
        let mut view = plan.frame_view(sample.as_ref(), jitter);
        if let Some(sample) = &mut sample {
            (view.scissor_min.y, view.scissor_end.y) = (sample.rows.start, sample.rows.end);
            sample.is_presented &= is_seen;
            sample.index = if is_frame { 0 } else { sample.index };
        }
        let is_in_window = self.destination.is_window() && is_seen;
        let delivery = match &self.destination {
            Destination::Pictures(aovs) if is_last => Delivery::Pictures(aovs),
            Destination::Display if sample.is_none() => Delivery::Display,
            _ if is_last || is_in_window => Delivery::Display,
            _ => Delivery::Nothing,
        };
        // TAA needs the whole visibility buffer, so after bands it waits for the final frame.
        let is_temporal = match (&sample, self.schedule.bands()) {
            _ if is_frame => sample.is_some(),
            (sample, 1) => plan.has_taa && sample.as_ref().is_some_and(|sample| sample.is_last),
            _ => plan.has_taa && is_last,
        };
        let (temporal, record) = is_temporal
            .then(|| {
                timeline.next_frame(scene, plan, &view, if is_frame { 1 } else { plan.samples })
            })
            .unzip();
        let has_motion = is_last && self.destination.aovs().contains(&Aov::Motion);
        let passes =
            timeline.pass_request(scene, plan, self.link).filter(|_| delivery != Delivery::Nothing);
        let pacing = match delivery {
            _ if !self.is_pipelined || plan.dump.is_some() => Pacing::Blocking,
            Delivery::Nothing => Pacing::Queued,
            // Only a frame of a moving picture is sure to be followed by another, which would report its overflow.
            Delivery::Display if !is_last && sample.is_some() || self.is_moving => {
                Pacing::Presented
            }
            _ => Pacing::Blocking,
        };
        let frame = Frame {
            view,
            picture_before: has_motion.then(|| timeline.picture_before(scene, plan, &view)),
            color: match temporal {
                Some(temporal) => Color::Temporal(temporal.into()),
                None => self.color_without_resolving(sample.as_ref()),
            },
            passes,
            delivery,
            counts_drawn: self.counts_drawn,
            pacing,
            sample,
        };
        let report =
            self.backend.render(self.scene, &self.plan, &frame).or_kind(ErrorKind::Device)?;
        let has_fitted = report.is_some();
        let report = report.unwrap_or_default();
        self.report = FrameReport { drawn: report.drawn.or(self.report.drawn), ..report };
        if has_fitted && frame.passes.is_some() && self.plan.keeps_pass_history {
            self.memory.last_passes = Some(self.link.id);
        }
        match has_fitted {
            true => record.into_iter().for_each(|record| self.timeline.advance(record)),
            false => self.restart()?,
        }
        Ok(has_fitted)
    }

    /// The colour of a frame that the temporal effects take no part in.
    fn color_without_resolving(&self, sample: Option<&Sample>) -> Color {
        if let (None, true, Some(frame)) = (sample, self.plan.has_taa, self.timeline.last_id()) {
            return Color::Resolved(frame);
        }
        let Position { samples, row } = self.schedule.after(sample);
        let total = self.plan.samples;
        let fade =
            self.fades_from.zip(self.memory.last_picture.as_ref()).filter(|_| samples < total);
        fade.map_or(Color::Accumulated, |(worth, frame)| {
            // The moving picture counts as so many samples, and as fewer the nearer the end is.
            let weight = |samples: u32| {
                samples as f32 / (samples as f32 + worth * (total - samples) as f32 / total as f32)
            };
            Color::Faded(Fade {
                from: frame.id,
                weights: [samples + 1, samples].map(weight),
                split_row: row,
            })
        })
    }

    fn restart(&mut self) -> Result<()> {
        let [width, height] = self.plan.size;
        if self.plan.is_realtime()
            && self.backend.max_band_pixels(&self.plan, Some(u32::MAX)) < width * height
        {
            let message = "`Settings::lighting` realtime: the picture has more blended fragments than the device has \
                room for; a smaller `Settings::size` has fewer, and path lighting has no such limit";
            return Err(error(ErrorKind::OutOfMemory, message));
        }
        self.timeline.restart();
        self.schedule = schedule_for(self.backend, &self.plan, &self.destination);
        if self.is_cancelled {
            self.schedule.cancel();
        }
        Ok(())
    }
}

#[cfg(feature = "viewer")]
impl Session<'_> {
    /// Sizes the bands that are to come for a window that has time for this many pixels.
    pub(crate) fn fit_bands(&mut self, affordable: u32) {
        self.schedule.set_band_pixels(self.backend.max_band_pixels(&self.plan, Some(affordable)));
    }

    /// Renders the next frame without displaying it, unless it is the last. Returns whether it has.
    pub(crate) fn step_unseen(&mut self) -> Result<bool> {
        let step = self.schedule.peek().filter(|step| !step.is_last);
        step.map_or(Ok(false), |step| self.advance(step, false).map(|()| true))
    }

    /// The image to show after a frame, unless it is the one in device memory.
    pub(crate) fn take_displayed(&mut self) -> Option<Picture> {
        match self.destination {
            Destination::Pictures(_) => self.report.pictures.pop(),
            _ => self.backend.displayed(),
        }
    }

    /// Renders the session's AOVs for one pixel of the view at `size`, as pictures of 1×1.
    pub(crate) fn render_pixel(
        &mut self,
        size: glam::UVec2,
        pixel: glam::UVec2,
    ) -> Result<Vec<Picture>> {
        let delivery = Delivery::Pictures(self.destination.aovs());
        let frame = Frame { delivery, ..Frame::of(self.plan.pixel_view(size, pixel)) };
        let report =
            self.backend.render(self.scene, &self.plan, &frame).or_kind(ErrorKind::Device)?;
        Ok(report.map_or_else(Vec::new, |report| report.pictures))
    }
}

impl Destination {
    fn aovs(&self) -> &[Aov] {
        if let Self::Pictures(aovs) = self { aovs } else { &[] }
    }

    fn has_color(&self) -> bool {
        !matches!(self, Self::Pictures(aovs) if !aovs.contains(&Aov::Color))
    }

    fn is_window(&self) -> bool {
        !matches!(self, Self::Pictures(_) | Self::Display)
    }
}

fn schedule_for(backend: &dyn Backend, plan: &RenderPlan, destination: &Destination) -> Schedule {
    let samples = if destination.has_color() { plan.samples } else { 0 };
    let band_pixels = match plan.is_realtime() {
        true => u32::MAX,
        false => backend.max_band_pixels(plan, destination.is_window().then_some(0)),
    };
    let schedule = Schedule::new(plan.size, samples, plan.seed, band_pixels);
    // The other AOVs need a frame that covers the whole picture, is sampled at their offset, and
    // treats every surface as opaque. The only sample of a colour picture may be one.
    let sample_serves = samples == 1
        && schedule.bands() == 1
        && plan.oit_flags == 0
        && plan.aov_offset == DVec2::ZERO
        && !plan.is_temporal();
    let has_aovs = destination.aovs().iter().any(|&aov| aov != Aov::Color);
    match destination {
        _ if destination.is_window() => schedule.for_window(),
        _ if has_aovs && !sample_serves || plan.has_taa && schedule.bands() > 1 => {
            schedule.with_final_frame(plan.aov_offset)
        }
        _ => schedule,
    }
}

impl std::fmt::Debug for Session<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session").field("samples", &self.samples()).finish_non_exhaustive()
    }
}
