//! Rendering for a window: one sample a frame, until the picture is the one that `render` makes.

mod progress;
mod report;
mod screen;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use glam::{DVec2, UVec2};
use progress::Progress;
pub(super) use progress::Step;
pub use report::{Counts, Report};
pub use screen::Page;
use screen::{Screen, Work};

use super::capture::Capture;
use super::{DeviceOptions, Hit, Pipeline, Prepared, Settings, Vulkan};
use crate::gpu::{Backbuffer, Window};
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
    /// The picture, when it is painted on the host: an output other than colour.
    from_host: Option<Picture>,
    /// When the window is owed a frame, whatever the picture's progress.
    owed: Option<Instant>,
    screen: Screen,
}

impl Live {
    pub fn new(options: &DeviceOptions, window: Arc<dyn Window>) -> Result<Self> {
        let mut screen = Screen::new(options, window)?;
        let capture = screen.vulkan.capture.take();
        let (report, progress) = Default::default();
        Ok(Self {
            report,
            is_reporting: false,
            is_capturing: capture.is_some(),
            capture,
            progress,
            is_counted: false,
            from_host: None,
            owed: None,
            screen,
        })
    }

    /// Shuts the device down, and reports what that brings to light.
    pub fn close(self) -> Result<()> {
        self.screen.close()
    }

    pub fn vulkan(&mut self) -> &mut Vulkan {
        &mut self.screen.vulkan
    }

    pub fn device_name(&self) -> &str {
        &self.screen.vulkan.device.adapter.name
    }

    /// Why a pipeline cannot draw, if it cannot.
    pub fn obstacle(&self, pipeline: Pipeline) -> Option<String> {
        self.screen.vulkan.obstacle(pipeline)
    }

    pub fn resolve(&self, pipeline: Pipeline) -> Result<Pipeline> {
        self.screen.vulkan.resolve(pipeline)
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

    /// Takes over a scene or a sky that another thread has put on the device.
    pub fn adopt(&mut self, prepared: Prepared) {
        self.screen.vulkan.cache.adopt(prepared);
        self.restart();
    }

    /// Draws the picture again from its first sample.
    fn restart(&mut self) {
        self.progress.restart();
        self.report.trouble = None;
    }

    /// The samples that the picture has, and that it will have; and its coarseness.
    pub fn samples(&self) -> ([u32; 2], u32) {
        (self.progress.samples(), self.progress.coarseness())
    }

    pub fn is_finished(&self) -> bool {
        self.progress.lacks(0) && self.report.trouble.is_none()
    }

    /// When the next frame should be drawn, if nothing else happens.
    pub fn next_due(&self, has_subject: bool) -> Option<Instant> {
        let is_drawable = has_subject && self.report.trouble.is_none();
        let sample = self.progress.next_due().filter(|_| is_drawable);
        self.owed.or(sample)
    }

    /// Draws and shows one frame. What goes wrong with the picture alone goes into the report.
    pub fn draw(&mut self, subject: Option<Subject>, page: &Page) -> Result<()> {
        if let Some(Subject { settings, aov, .. }) = subject
            && self.progress.aim(settings, aov, Instant::now())
        {
            self.report.trouble = None;
        }
        let subject = subject.filter(|_| self.report.trouble.is_none());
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
    fn draw_and_present(&mut self, subject: Option<Subject>, page: &Page) -> Result<bool> {
        let Some(buffer) = self.screen.acquire(page)? else { return Ok(false) };
        let drawn = subject.map(|subject| self.draw_subject(subject, &buffer, page));
        if let Some(Err(error)) = &drawn {
            self.report.fail(error);
        }
        if !matches!(drawn, Some(Ok(()))) {
            self.screen.show(&buffer, page, None)?;
        }
        self.report.frames += 1;
        self.screen.present(buffer)
    }

    fn draw_subject(
        &mut self,
        Subject { scene, settings, aov }: Subject,
        buffer: &Backbuffer,
        page: &Page,
    ) -> Result<()> {
        let settings = &Settings { size: self.progress.size(settings.size), ..settings.clone() };
        let (next, coarseness) = (self.progress.step(), self.progress.coarseness());
        let mut step = next.map(|step| (step, coarseness));
        if aov == Aov::Color {
            self.from_host = None;
        } else if step.take().is_some() {
            let (start, mut job) = (Instant::now(), self.screen.vulkan.job(scene, settings)?);
            self.from_host = job.pictures(&[aov], DVec2::ZERO)?.pop();
            self.report.remember(job.last_times);
            self.progress.learn(coarseness, start.elapsed().as_secs_f64() * 1e3);
        }
        self.is_counted &= next.is_none_or(|step| step.earlier > 0);
        let takes_census = self.is_reporting && !self.is_counted;
        let work = Work { scene, settings, step, takes_census, from_host: self.from_host.as_ref() };
        self.screen.draw(buffer, page, &work)?;
        self.is_counted |= takes_census;
        if next.is_some() {
            self.progress.advance();
        }
        Ok(())
    }

    /// Hears from the frames that are done, which leaves room for another.
    fn retire(&mut self, drain: bool) -> Result<()> {
        while let Some(frame) = self.screen.retire(drain)? {
            // The window shows the report, so the last news takes a frame of its own.
            if drain && (frame.sample.is_some() || frame.survivors.is_some()) {
                self.owed = Some(Instant::now());
            }
            if let Some((times, coarseness)) = frame.sample {
                self.progress.learn(coarseness, times.iter().map(|it| it.milliseconds).sum());
                self.report.remember(times);
            }
            self.report.survivors = frame.survivors.or(self.report.survivors);
            match frame.sufficed {
                Ok(true) => {}
                Ok(false) => self.progress.restart(),
                Err(error) => self.report.fail(&error),
            }
        }
        if self.is_reporting || drain {
            self.report.holdings = self.screen.vulkan.device.holdings()?;
        }
        Ok(())
    }

    /// What a pixel of the subject sees.
    pub fn probe(&mut self, subject: Subject, pixel: UVec2) -> Result<Option<Hit>> {
        let settings = Settings {
            size: self.progress.size(subject.settings.size),
            ..subject.settings.clone()
        };
        self.screen.vulkan.job(subject.scene, &settings)?.probe(subject.settings.size.into(), pixel)
    }

    /// The finished picture.
    pub fn picture(&mut self, subject: Subject) -> Result<Picture> {
        match subject.aov {
            Aov::Color => self.screen.vulkan.job(subject.scene, subject.settings)?.picture_so_far(),
            _ => self.from_host.clone().context("there is no picture yet"),
        }
    }
}
