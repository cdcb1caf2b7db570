//! The sample loop, which files, the viewer and benchmarks all drive.

use glam::DVec2;
use triptych_base::error::{Classify, ErrorKind, Result};
use triptych_picture::{Aov, Picture};
use triptych_scene::FlatScene;

use super::backend::{Backend, Delivery, Frame, FrameReport};
use super::schedule::{Schedule, Step};
use super::{RenderPlan, diagnosis};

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
    is_cancelled: bool,
    /// Whether the next frames count the geometry that survives culling.
    pub(crate) counts_drawn: bool,
    /// The results of the last frame.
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
        backend: &'a mut dyn Backend,
        scene: &'a FlatScene,
        mut plan: RenderPlan,
        destination: Destination,
        resumed: Option<Schedule>,
    ) -> Result<Self> {
        if !destination.has_color() {
            // The other AOVs need neither the BVH of traced lighting nor the ground's shadow.
            (plan.paths, plan.denoiser, plan.ground_height) = (None, None, None);
        }
        if plan.lod_error > 0.0 {
            scene.build_lods().or_kind(ErrorKind::OutOfMemory)?;
        }
        backend.sync(scene, &plan, destination.aovs()).or_kind(ErrorKind::Device)?;
        let schedule = resumed.unwrap_or_else(|| schedule_for(backend, &plan, &destination));
        let report = FrameReport::default();
        Ok(Self {
            backend,
            scene,
            plan,
            destination,
            schedule,
            is_cancelled: false,
            counts_drawn: false,
            report,
        })
    }

    /// The plan that the session follows.
    pub fn plan(&self) -> &RenderPlan {
        &self.plan
    }

    /// Renders the next frame, and returns false if there was none left.
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`](crate::Renderer::render).
    pub fn step(&mut self) -> Result<bool> {
        let Some(step) = self.schedule.peek() else { return Ok(false) };
        if self.render(step)? {
            self.schedule.advance();
        }
        Ok(true)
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
        if pictures.iter().any(|picture| diagnosis::needs_floats(picture, &self.plan)) {
            self.plan.keeps_floats = true;
            self.backend
                .sync(self.scene, &self.plan, self.destination.aovs())
                .or_kind(ErrorKind::Device)?;
            self.restart();
            pictures = self.run()?;
        }
        diagnosis::warn(self.scene, &self.plan, &pictures);
        Ok(pictures)
    }

    /// Renders the frames that are left, and returns the pictures without judging them.
    pub(crate) fn run(&mut self) -> Result<Vec<Picture>> {
        while self.step()? {}
        Ok(std::mem::take(&mut self.report.pictures))
    }

    /// Renders a frame that adds no sample: it tone-maps again, and counts what is drawn.
    pub(crate) fn refresh(&mut self) -> Result<()> {
        self.render(Step { jitter: DVec2::ZERO, sample: None, is_last: false }).map(drop)
    }

    /// Renders one frame, and returns false if the picture had to start again.
    fn render(&mut self, Step { jitter, sample, is_last }: Step) -> Result<bool> {
        let mut view = self.plan.frame_view(sample.as_ref(), jitter);
        let rows = sample.as_ref().and_then(|sample| sample.rows.clone());
        if let Some(rows) = &rows {
            (view.scissor_min.y, view.scissor_end.y) = (rows.start, rows.end);
        }
        let is_in_window = self.destination.is_window();
        let delivery = match &self.destination {
            Destination::Pictures(aovs) if is_last => Delivery::Pictures(aovs),
            _ if is_last || is_in_window => Delivery::Display,
            _ => Delivery::Nothing,
        };
        let may_overlap = is_in_window && rows.is_some() && !is_last;
        let frame = Frame { view, sample, delivery, counts_drawn: self.counts_drawn, may_overlap };
        let report =
            self.backend.render(self.scene, &self.plan, &frame).or_kind(ErrorKind::Device)?;
        let has_fitted = report.is_some();
        self.report = report.unwrap_or_default();
        if !has_fitted {
            self.restart();
        }
        Ok(has_fitted)
    }

    fn restart(&mut self) {
        self.schedule = schedule_for(self.backend, &self.plan, &self.destination);
        if self.is_cancelled {
            self.schedule.cancel();
        }
    }
}

#[cfg(feature = "viewer")]
impl Session<'_> {
    /// The image to show after a frame, unless it is the one in device memory.
    pub(crate) fn take_displayed(&mut self) -> Option<Picture> {
        match self.destination {
            Destination::Pictures(_) => self.report.pictures.pop(),
            _ => self.backend.displayed(),
        }
    }

    /// Renders the AOVs of one pixel of the view at `size`, as pictures of 1×1. The accumulated
    /// samples stay as they are.
    pub(crate) fn render_pixel(
        &mut self,
        size: glam::UVec2,
        pixel: glam::UVec2,
        aovs: &[Aov],
    ) -> Result<Vec<Picture>> {
        let (plan, view) = self.plan.for_pixel(size, pixel);
        let frame = Frame {
            view,
            sample: None,
            delivery: Delivery::Pictures(aovs),
            counts_drawn: false,
            may_overlap: false,
        };
        loop {
            if let Some(report) =
                self.backend.render(self.scene, &plan, &frame).or_kind(ErrorKind::Device)?
            {
                return Ok(report.pictures);
            }
        }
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
    let band_pixels = backend.max_band_pixels(plan, destination.is_window());
    let schedule = Schedule::new(plan.size, samples, plan.seed, band_pixels);
    // The other AOVs need a frame that covers the whole picture, is sampled at their offset, and
    // treats every surface as opaque. The only sample of a colour picture may be one.
    let sample_serves = samples == 1
        && schedule.bands() == 1
        && plan.oit_flags == 0
        && plan.aov_offset == DVec2::ZERO;
    match destination {
        _ if destination.is_window() => schedule.for_window(),
        _ if !sample_serves && destination.aovs().iter().any(|&aov| aov != Aov::Color) => {
            schedule.with_aov_frame(plan.aov_offset)
        }
        _ => schedule,
    }
}

impl std::fmt::Debug for Session<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session").field("samples", &self.samples()).finish_non_exhaustive()
    }
}
