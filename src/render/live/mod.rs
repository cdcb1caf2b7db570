//! Rendering for a window: one sample a frame, until the picture is the one that `render` makes.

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

use super::capture::Capture;
use super::schedule::band_pixels;
use super::{
    Choice, Cpu, DeviceOptions, Hit, Meter, Pipeline, Prepared, Settings, Triptych, Vulkan,
};
use crate::gpu::{Backbuffer, Device, Window};
use crate::picture::{Aov, Picture};
use crate::scene::Scene;

/// How soon to ask again when the window had no image to draw into.
const RETRY: Duration = Duration::from_millis(50);

/// What a window's picture is of. The settings' size is that of its area in the window.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub scene: &'a Scene,
    pub settings: &'a Settings,
    pub aov: Aov,
}

pub struct Live {
    pub report: Report,
    /// Whether the report is on show, and so worth the passes that fill it.
    pub is_reporting: bool,
    /// Records the frame that finishes the picture, while `is_capturing` is set.
    capture: Option<Capture>,
    is_capturing: bool,
    progress: Progress,
    is_counted: bool,
    /// Whether the CPU has added to the report since the panel was drawn.
    has_news: bool,
    /// The picture, when it is painted on the host: the CPU's, or an output other than colour.
    from_host: Option<Picture>,
    /// When the window is owed a frame, whatever the picture's progress.
    owed: Option<Instant>,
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
            is_reporting: false,
            is_capturing: capture.is_some(),
            capture,
            progress,
            is_counted: false,
            has_news: false,
            from_host: None,
            owed: None,
            cpu: Cpu::default(),
            options: options.clone(),
            presenter,
        })
    }

    /// Shuts the device down, and reports what that brings to light.
    pub fn close(self) -> Result<()> {
        match self.presenter {
            Presenter::Vulkan(screen) => screen.close(),
            Presenter::Soft(..) => Ok(()),
        }
    }

    pub fn vulkan(&mut self) -> Result<&mut Vulkan> {
        Ok(&mut self.presenter.screen()?.vulkan)
    }

    /// Without one, the window shows nothing but the picture.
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

    /// The pipeline that would draw, or why the one that was named cannot.
    pub fn resolve(&self, settings: &Settings, scene: Option<&Scene>) -> Result<Pipeline> {
        Ok(Choice::new(&self.options, settings, scene, || self.presenter.vulkan())?.pipeline)
    }

    /// Fails if the lighting needs rays that cannot be had.
    pub fn check_lighting(&self, settings: &Settings) -> Result<()> {
        if settings.traces_light() {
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

    /// Writes a capture that has been taken, and returns where to.
    pub fn save_capture(&mut self) -> Result<Option<PathBuf>> {
        let Some(capture) = self.capture.as_mut().filter(|_| !self.is_capturing) else {
            return Ok(None);
        };
        Ok(capture.save()?.then(|| capture.path.clone()))
    }

    /// Takes over a scene or a sky that another thread has made ready.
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

    /// Starts again on a scene that has moved, as coarsely as for a camera that has.
    pub fn follow_pose(&mut self) {
        self.restart();
        self.progress.note_motion(Instant::now());
    }

    /// Draws the picture again from its first sample.
    fn restart(&mut self) {
        self.progress.restart();
        self.report.draw_error = None;
    }

    /// The samples that the picture has, and that it will have; and its coarseness.
    pub fn samples(&self) -> ([u32; 2], u32) {
        (self.progress.samples(), self.progress.resolution_divisor())
    }

    pub fn is_finished(&self) -> bool {
        self.progress.lacks(0) && self.report.draw_error.is_none()
    }

    /// When the next frame should be drawn, if nothing else happens.
    pub fn next_due(&self, has_subject: bool) -> Option<Instant> {
        let is_drawable = has_subject && self.report.draw_error.is_none();
        let sample = self.progress.next_due().filter(|_| is_drawable);
        self.owed.or(sample)
    }

    /// Draws and shows one frame. What goes wrong with the picture alone goes into the report.
    pub fn draw(&mut self, subject: Option<Subject>, page: &WindowLayout) -> Result<()> {
        if let Some(Subject { scene, settings, aov }) = subject {
            let vulkan = self.presenter.vulkan().ok().filter(|_| !settings.is_on_cpu());
            let band = vulkan.map(|it| band_pixels(&it.device, &it.budget, scene, settings, true));
            if self.progress.aim(settings, aov, band.unwrap_or(u32::MAX), Instant::now()) {
                self.report.draw_error = None;
            }
        }
        let subject = subject.filter(|_| self.report.draw_error.is_none());
        let is_wanted = self.is_capturing && subject.is_some() && self.progress.lacks(1);
        let mut capture = self.capture.take();
        let is_shown = Capture::around(capture.as_mut().filter(|_| is_wanted), || {
            self.draw_and_present(subject, page)
        });
        self.capture = capture;
        self.owed = (!is_shown?).then(|| Instant::now() + RETRY);
        self.is_capturing &= !(is_wanted && self.is_finished());
        // With no frame to follow, what is in flight would stay unheard.
        self.retire(self.owed.is_none() && (subject.is_none() || self.progress.step().is_none()))
    }

    /// Returns whether the window got a frame that suits it.
    fn draw_and_present(&mut self, subject: Option<Subject>, page: &WindowLayout) -> Result<bool> {
        let buffer = match self.presenter.screen().ok().map(|it| it.acquire(page)).transpose()? {
            Some(None) => return Ok(false),
            acquired => acquired.flatten(),
        };
        let is_on_cpu = subject.is_some_and(|it| it.settings.is_on_cpu());
        let drawn = subject.map(|subject| match &buffer {
            Some(buffer) if !is_on_cpu => self.draw_subject(subject, buffer, page),
            _ => self.draw_on_cpu(subject),
        });
        if let Some(Err(error)) = &drawn {
            self.report.fail(error);
        }
        self.report.frames += 1;
        let is_drawn = matches!(drawn, Some(Ok(())));
        let picture = self.from_host.as_ref().filter(|_| is_drawn);
        match (&mut self.presenter, buffer) {
            (Presenter::Vulkan(screen), Some(buffer)) => {
                if is_on_cpu || !is_drawn {
                    screen.show(&buffer, page, picture)?;
                }
                screen.present(buffer)
            }
            (Presenter::Vulkan(_), None) => Ok(false),
            (Presenter::Soft(soft, _), _) => soft.show(page.window_size, picture).map(|()| true),
        }
    }

    /// Leaves the picture in `from_host`.
    fn draw_on_cpu(&mut self, Subject { scene, settings, aov }: Subject) -> Result<()> {
        let settings = &Settings { size: self.progress.size(settings.size), ..settings.clone() };
        let (start, step) = (Instant::now(), self.progress.step());
        let mut job = self.cpu.job(scene, settings)?;
        if aov == Aov::Color {
            self.from_host = Some(job.step(step.clone())?);
        } else if step.is_some() {
            self.from_host = job.pictures(&[aov], DVec2::ZERO)?.pop();
        }
        if step.is_some() {
            self.progress
                .learn(self.progress.resolution_divisor(), start.elapsed().as_secs_f64() * 1e3);
            self.progress.advance();
            self.report.cull_stats = Some(job.last_stats.into());
            self.report.remember(job.last_times);
            self.has_news = self.is_reporting;
        }
        Ok(())
    }

    fn draw_subject(
        &mut self,
        Subject { scene, settings, aov }: Subject,
        buffer: &Backbuffer,
        page: &WindowLayout,
    ) -> Result<()> {
        let settings = &Settings { size: self.progress.size(settings.size), ..settings.clone() };
        let (next, resolution_divisor) = (self.progress.step(), self.progress.resolution_divisor());
        let mut step = next.clone().map(|step| (step, resolution_divisor));
        if aov == Aov::Color {
            self.from_host = None;
        } else if step.take().is_some() {
            let (start, mut job) =
                (Instant::now(), self.presenter.screen()?.vulkan.job(scene, settings)?);
            self.from_host = job.pictures(&[aov], DVec2::ZERO)?.pop();
            self.report.remember(job.last_times);
            self.progress.learn(resolution_divisor, start.elapsed().as_secs_f64() * 1e3);
        }
        self.is_counted &= next.as_ref().is_none_or(|step| step.sample_index > 0);
        let counts_cull_stats = self.is_reporting && !self.is_counted;
        let work =
            Work { scene, settings, step, counts_cull_stats, from_host: self.from_host.as_ref() };
        self.presenter.screen()?.draw(buffer, page, &work)?;
        self.is_counted |= counts_cull_stats;
        if next.is_some() {
            self.progress.advance();
        }
        Ok(())
    }

    /// Hears from the frames that are done, which leaves room for another.
    fn retire(&mut self, drain: bool) -> Result<()> {
        let Ok(screen) = self.presenter.screen() else { return Ok(()) };
        if std::mem::take(&mut self.has_news) && drain {
            self.owed = Some(Instant::now());
        }
        while let Some(frame) = screen.retire(drain)? {
            // The window shows the report, so the last news takes a frame of its own.
            if drain && (frame.sample.is_some() || frame.cull_stats.is_some()) {
                self.owed = Some(Instant::now());
            }
            if let Some((times, resolution_divisor)) = frame.sample {
                self.progress
                    .learn(resolution_divisor, times.iter().map(|it| it.milliseconds).sum());
                self.report.remember(times);
            }
            self.report.cull_stats = frame.cull_stats.or(self.report.cull_stats);
            match frame.sufficed {
                Ok(true) => {}
                Ok(false) => self.progress.restart(),
                Err(error) => self.report.fail(&error),
            }
        }
        if self.is_reporting || drain {
            self.report.memory_stats = screen.vulkan.device.memory_stats()?;
        }
        Ok(())
    }

    /// What a pixel of the subject sees.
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

    /// The exposure that suits the subject. Its small picture takes the place of the samples so far.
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
                self.vulkan()?.job(subject.scene, subject.settings)?.picture_so_far()
            }
            _ => self.from_host.clone().context("there is no picture yet"),
        }
    }
}
