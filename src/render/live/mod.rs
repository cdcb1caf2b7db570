//! Progressive rendering for a window: one sample a frame, until the picture equals a headless
//! render.

mod presenter;
mod progress;
mod report;
mod screen;
mod soft;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use glam::{DVec2, UVec2};
use presenter::Presenter;
use progress::Progress;
pub use report::Report;
pub use screen::WindowLayout;
use screen::Work;
use triptych_picture::{Aov, Picture};
use triptych_scene::Scene;

use super::capture::Capture;
use super::schedule::band_pixels;
use super::{
    Choice, Cpu, DeviceOptions, Hit, Meter, Pipeline, Prepared, Settings, Triptych, Vulkan,
};
use crate::gpu::{Backbuffer, Device, Window};

/// The delay before trying again when no swapchain image could be acquired.
const ACQUIRE_RETRY_DELAY: Duration = Duration::from_millis(50);

/// The scene, settings and AOV that a window shows. The settings' size is that of the viewport.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub scene: &'a Scene,
    pub settings: &'a Settings,
    pub aov: Aov,
}

pub struct Live {
    pub report: Report,
    /// Whether the report is displayed, and so worth the passes that fill it.
    pub collects_stats: bool,
    /// The RenderDoc capture. While `is_capturing`, it records the frame that finishes the picture.
    capture: Option<Capture>,
    is_capturing: bool,
    progress: Progress,
    has_cull_stats: bool,
    /// Whether the CPU has added to the report since the panel was drawn.
    is_report_changed: bool,
    /// The picture, if it is coloured on the host: the CPU pipeline's, or an AOV other than colour.
    host_picture: Option<Picture>,
    /// When the window must be redrawn, whatever the picture's progress.
    redraw_at: Option<Instant>,
    cpu: Cpu,
    options: DeviceOptions,
    presenter: Presenter,
}

impl Live {
    pub fn new(
        options: &DeviceOptions,
        settings: &Settings,
        window: Arc<dyn Window>,
    ) -> Result<Self> {
        let mut presenter = Presenter::new(options, settings, window)?;
        let capture = presenter.screen().ok().and_then(|screen| screen.vulkan.capture.take());
        let (report, progress) = Default::default();
        Ok(Self {
            report,
            collects_stats: false,
            is_capturing: capture.is_some(),
            capture,
            progress,
            has_cull_stats: false,
            is_report_changed: false,
            host_picture: None,
            redraw_at: None,
            cpu: Cpu::default(),
            options: options.clone(),
            presenter,
        })
    }

    /// Shuts the device down, and reports any leaks or validation messages.
    pub fn close(self) -> Result<()> {
        match self.presenter {
            Presenter::Vulkan(screen) => screen.close(),
            Presenter::Soft(..) => Ok(()),
        }
    }

    pub fn vulkan(&mut self) -> Result<&mut Vulkan> {
        Ok(&mut self.presenter.screen()?.vulkan)
    }

    /// The Vulkan device. Without one, the window shows the picture with no overlay.
    pub fn device(&self) -> Option<&Arc<Device>> {
        self.presenter.vulkan().ok().map(|vulkan| &vulkan.device)
    }

    pub fn device_name(&self) -> &str {
        self.device().map_or("CPU", |device| &device.adapter.name)
    }

    /// Why a pipeline cannot draw, if it cannot.
    pub fn unsupported_reason(&self, pipeline: Pipeline) -> Option<String> {
        self.presenter.unsupported_reason(pipeline)
    }

    /// Chooses the pipeline to draw with. Fails if the one that was named is not available.
    pub fn resolve(&self, settings: &Settings, scene: Option<&Scene>) -> Result<Pipeline> {
        Ok(Choice::new(&self.options, settings, scene, || self.presenter.vulkan())?.pipeline)
    }

    /// Fails if the lighting needs ray tracing, and the device has none.
    pub fn check_lighting(&self, settings: &Settings) -> Result<()> {
        if settings.has_traced_lighting() {
            self.presenter.vulkan()?.tracer(settings)?;
        }
        Ok(())
    }

    pub fn resolve_triptych(&self, triptych: Triptych) -> Result<Triptych> {
        self.presenter.resolve_triptych(triptych)
    }

    /// Draws the picture again, and captures its last frame into another file.
    pub fn capture_again(&mut self, path: PathBuf) {
        if let Some(capture) = &mut self.capture {
            (capture.path, self.is_capturing) = (path, true);
            self.restart();
        }
    }

    /// Writes a capture that has been taken, and returns its path.
    pub fn save_capture(&mut self) -> Result<Option<PathBuf>> {
        let Some(capture) = self.capture.as_mut().filter(|_| !self.is_capturing) else {
            return Ok(None);
        };
        Ok(capture.save()?.then(|| capture.path.clone()))
    }

    /// Takes over a scene or an environment map that another thread has prepared.
    pub fn adopt(&mut self, prepared: Prepared) {
        match (prepared, &mut self.presenter) {
            (Prepared::OnCpu(cpu), _) => self.cpu.adopt(*cpu),
            (prepared, Presenter::Vulkan(screen)) => screen.vulkan.cache.adopt(prepared),
            (_, Presenter::Soft(..)) => {}
        }
        self.restart();
    }

    #[cfg(any(test, feature = "hot-reload"))]
    pub fn replace_shaders(&mut self, shaders: Vec<crate::gpu::Replacement>) -> Result<()> {
        self.vulkan()?.pipelines().replace(shaders).map(|()| self.restart())
    }

    /// Restarts accumulation for a scene that has moved, at the resolution used for a moving
    /// camera.
    pub fn follow_pose(&mut self) {
        self.restart();
        self.progress.note_motion(Instant::now());
    }

    /// Restarts accumulation from the first sample.
    fn restart(&mut self) {
        self.progress.restart();
        self.report.draw_error = None;
    }

    /// Returns the accumulated and the total sample counts, and the resolution divisor.
    pub fn samples(&self) -> ([u32; 2], u32) {
        (self.progress.samples(), self.progress.resolution_divisor())
    }

    pub fn is_finished(&self) -> bool {
        self.progress.has_frames_left(0) && self.report.draw_error.is_none()
    }

    /// When the next frame should be drawn, if nothing else happens.
    pub fn next_due(&self, has_subject: bool) -> Option<Instant> {
        let is_drawable = has_subject && self.report.draw_error.is_none();
        let sample = self.progress.next_due().filter(|_| is_drawable);
        self.redraw_at.or(sample)
    }

    /// Draws and presents one frame. An error that affects only the picture goes into the report.
    pub fn draw(&mut self, subject: Option<Subject>, layout: &WindowLayout) -> Result<()> {
        if let Some(Subject { scene, settings, aov }) = subject {
            let vulkan = self.presenter.vulkan().ok().filter(|_| !settings.is_on_cpu());
            let band = vulkan
                .map(|vulkan| band_pixels(&vulkan.device, &vulkan.budget, scene, settings, true));
            if self.progress.set_subject(settings, aov, band.unwrap_or(u32::MAX), Instant::now()) {
                self.report.draw_error = None;
            }
        }
        let subject = subject.filter(|_| self.report.draw_error.is_none());
        let captures_frame =
            self.is_capturing && subject.is_some() && self.progress.has_frames_left(1);
        let mut capture = self.capture.take();
        let is_up_to_date = Capture::around(capture.as_mut().filter(|_| captures_frame), || {
            self.draw_and_present(subject, layout)
        });
        self.capture = capture;
        self.redraw_at = (!is_up_to_date?).then(|| Instant::now() + ACQUIRE_RETRY_DELAY);
        self.is_capturing &= !(captures_frame && self.is_finished());
        // If no frame follows, drain those in flight, or their results would never be read.
        self.retire(
            self.redraw_at.is_none() && (subject.is_none() || self.progress.step().is_none()),
        )
    }

    /// Draws and presents a frame. Returns false if the swapchain was out of date or had no image.
    fn draw_and_present(
        &mut self,
        subject: Option<Subject>,
        layout: &WindowLayout,
    ) -> Result<bool> {
        let backbuffer =
            match self.presenter.screen().ok().map(|screen| screen.acquire(layout)).transpose()? {
                Some(None) => return Ok(false),
                acquired => acquired.flatten(),
            };
        let is_on_cpu = subject.is_some_and(|subject| subject.settings.is_on_cpu());
        let drawn = subject.map(|subject| match &backbuffer {
            Some(backbuffer) if !is_on_cpu => self.draw_subject(subject, backbuffer, layout),
            _ => self.draw_on_cpu(subject),
        });
        if let Some(Err(error)) = &drawn {
            self.report.fail(error);
        }
        self.report.frames += 1;
        let is_drawn = matches!(drawn, Some(Ok(())));
        let picture = self.host_picture.as_ref().filter(|_| is_drawn);
        match (&mut self.presenter, backbuffer) {
            (Presenter::Vulkan(screen), Some(backbuffer)) => {
                if is_on_cpu || !is_drawn {
                    screen.show(&backbuffer, layout, picture)?;
                }
                screen.present(backbuffer)
            }
            (Presenter::Vulkan(_), None) => Ok(false),
            (Presenter::Soft(soft, _), _) => soft.show(layout.window_size, picture).map(|()| true),
        }
    }

    /// Draws the next step with the CPU pipeline, into `host_picture`.
    fn draw_on_cpu(&mut self, Subject { scene, settings, aov }: Subject) -> Result<()> {
        let settings = &Settings { size: self.progress.size(settings.size), ..settings.clone() };
        let (start, step) = (Instant::now(), self.progress.step());
        let mut job = self.cpu.job(scene, settings)?;
        if aov == Aov::Color {
            self.host_picture = Some(job.step(step.clone())?);
        } else if step.is_some() {
            self.host_picture = job.pictures(&[aov], DVec2::ZERO)?.pop();
        }
        if step.is_some() {
            self.progress.record_frame_time(
                self.progress.resolution_divisor(),
                start.elapsed().as_secs_f64() * 1e3,
            );
            self.progress.advance();
            self.report.cull_stats = Some(job.last_stats.into());
            self.report.push_times(job.last_times);
            self.is_report_changed = self.collects_stats;
        }
        Ok(())
    }

    fn draw_subject(
        &mut self,
        Subject { scene, settings, aov }: Subject,
        backbuffer: &Backbuffer,
        layout: &WindowLayout,
    ) -> Result<()> {
        let settings = &Settings { size: self.progress.size(settings.size), ..settings.clone() };
        let (next, resolution_divisor) = (self.progress.step(), self.progress.resolution_divisor());
        let mut step = next.clone().map(|step| (step, resolution_divisor));
        if aov == Aov::Color {
            self.host_picture = None;
        } else if step.take().is_some() {
            let (start, mut job) =
                (Instant::now(), self.presenter.screen()?.vulkan.job(scene, settings)?);
            self.host_picture = job.pictures(&[aov], DVec2::ZERO)?.pop();
            self.report.push_times(job.last_times);
            self.progress
                .record_frame_time(resolution_divisor, start.elapsed().as_secs_f64() * 1e3);
        }
        self.has_cull_stats &= next.as_ref().is_none_or(|step| step.sample_index > 0);
        let counts_cull_stats = self.collects_stats && !self.has_cull_stats;
        let work = Work {
            scene,
            settings,
            step,
            counts_cull_stats,
            host_picture: self.host_picture.as_ref(),
        };
        self.presenter.screen()?.draw(backbuffer, layout, &work)?;
        self.has_cull_stats |= counts_cull_stats;
        if next.is_some() {
            self.progress.advance();
        }
        Ok(())
    }

    /// Collects the results of finished frames, which leaves room for another in flight.
    fn retire(&mut self, drain: bool) -> Result<()> {
        let Ok(screen) = self.presenter.screen() else { return Ok(()) };
        if std::mem::take(&mut self.is_report_changed) && drain {
            self.redraw_at = Some(Instant::now());
        }
        while let Some(frame) = screen.retire(drain)? {
            // The window shows the report, so its last update needs a frame of its own.
            if drain && (frame.sample.is_some() || frame.cull_stats.is_some()) {
                self.redraw_at = Some(Instant::now());
            }
            if let Some((times, resolution_divisor)) = frame.sample {
                self.progress.record_frame_time(
                    resolution_divisor,
                    times.iter().map(|pass| pass.milliseconds).sum(),
                );
                self.report.push_times(times);
            }
            self.report.cull_stats = frame.cull_stats.or(self.report.cull_stats);
            match frame.lists_fit {
                Ok(true) => {}
                Ok(false) => self.progress.restart(),
                Err(error) => self.report.fail(&error),
            }
        }
        if self.collects_stats || drain {
            self.report.memory_stats = screen.vulkan.device.memory_stats()?;
        }
        Ok(())
    }

    /// Finds the surface under a pixel of the subject.
    pub fn pick(&mut self, subject: Subject, pixel: UVec2) -> Result<Option<Hit>> {
        let settings = Settings {
            size: self.progress.size(subject.settings.size),
            ..subject.settings.clone()
        };
        let (scene, size) = (subject.scene, subject.settings.size.into());
        match settings.is_on_cpu() {
            true => self.cpu.job(scene, &settings)?.pick(size, pixel),
            false => self.vulkan()?.job(scene, &settings)?.pick(size, pixel),
        }
    }

    /// Meters the subject's exposure. The metering render overwrites the accumulated samples.
    pub fn meter(&mut self, Subject { scene, settings, .. }: Subject) -> Result<f32> {
        self.restart();
        let mut meter = Meter::default();
        meter.measure(settings, |small| {
            let mut pictures = match small.is_on_cpu() {
                true => self.cpu.job(scene, small)?.pictures(&[Aov::Color], DVec2::ZERO),
                false => self.vulkan()?.job(scene, small)?.pictures(&[Aov::Color], DVec2::ZERO),
            }?;
            Ok(pictures.remove(0))
        })?;
        Ok(meter.stops())
    }

    /// The finished picture.
    pub fn picture(&mut self, subject: Subject) -> Result<Picture> {
        match subject.aov {
            Aov::Color if !subject.settings.is_on_cpu() => {
                self.vulkan()?.job(subject.scene, subject.settings)?.read_accumulated_picture()
            }
            _ => self.host_picture.clone().context("there is no picture yet"),
        }
    }
}
