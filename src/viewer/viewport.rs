//! The picture in the window. It gains one sample a frame, until it equals a headless render.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use glam::UVec2;
use triptych_picture::{Aov, Picture};

use super::pick::{self, Hit};
use super::refinement::Refinement;
use super::report::Report;
use super::soft_screen::SoftScreen;
use crate::gpu::Window;
use crate::render::{
    Capture, Destination, DeviceOptions, Pipeline, Renderer, Screen, Session, Settings, Shown,
    Tonemap, WindowLayout,
};
use crate::scene::Scene;

/// The delay before trying again when no swapchain image could be acquired.
const ACQUIRE_RETRY_DELAY: Duration = Duration::from_millis(50);

/// The scene, settings and AOV that a window shows. The settings' size is that of the viewport.
#[derive(Clone, Copy)]
pub struct Content<'a> {
    pub scene: &'a Scene,
    pub settings: &'a Settings,
    pub aov: Aov,
}

pub struct Viewport {
    pub report: Report,
    /// Whether the report is displayed, and so worth the passes that fill it.
    pub collects_stats: bool,
    presenter: Presenter,
    pub renderer: Renderer,
    refinement: Refinement,
    /// The RenderDoc capture. While `is_capturing`, it records the frame that finishes the picture.
    capture: Option<Capture>,
    is_capturing: bool,
    has_cull_stats: bool,
    /// The picture, unless it is in device memory.
    host_picture: Option<Picture>,
    /// The tone curve and the exposure that the picture was last displayed with.
    tone: (Tonemap, f32),
    /// When the window must be redrawn, whatever the picture's progress.
    redraw_at: Option<Instant>,
}

/// How a frame gets into the window.
enum Presenter {
    Swapchain(Box<Screen>),
    Software(Box<SoftScreen>),
}

impl Viewport {
    /// Opens a swapchain on the window, or falls back to software if nothing requires Vulkan.
    pub fn new(
        options: &DeviceOptions,
        settings: &Settings,
        window: Arc<dyn Window>,
    ) -> Result<Self> {
        let (mut renderer, screen) = Renderer::for_window(options, window.clone());
        let capture = renderer.vulkan_mut().ok().and_then(|vulkan| vulkan.capture.take());
        let presenter = match screen {
            Ok(screen) => Presenter::Swapchain(screen.into()),
            Err(error) if options.requires_vulkan() || renderer.method(settings).is_err() => {
                return Err(error.into());
            }
            Err(error) => {
                log::warn!("drawing on the CPU, with no panel: {error}");
                Presenter::Software(SoftScreen::new(window)?.into())
            }
        };
        Ok(Self {
            report: Report::default(),
            collects_stats: false,
            presenter,
            renderer,
            refinement: Refinement::default(),
            is_capturing: capture.is_some(),
            capture,
            has_cull_stats: false,
            host_picture: None,
            tone: Default::default(),
            redraw_at: None,
        })
    }

    /// Shuts the device down, and reports any leaks or validation messages.
    pub fn close(self) -> Result<()> {
        drop(self.presenter);
        Ok(self.renderer.close()?)
    }

    /// The pipelines that would draw with these settings. Fails if the machine cannot meet them.
    pub fn resolve(&self, settings: &Settings) -> Result<Vec<Pipeline>> {
        // A minimised window has no size, which is of no concern here.
        let settings = Settings { size: [1, 1], ..settings.clone() };
        Ok(self.renderer.method(&settings)?.pipelines())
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

    /// Restarts accumulation for a scene that has moved, at the resolution used for a moving camera.
    pub fn follow_pose(&mut self) {
        self.restart();
        self.refinement.note_motion(Instant::now());
    }

    /// Restarts accumulation from the first sample.
    pub fn restart(&mut self) {
        (self.refinement.schedule, self.report.draw_error) = (None, None);
    }

    /// The number of samples that have been accumulated, and the resolution divisor.
    pub fn samples(&self) -> (u32, u32) {
        let samples =
            self.refinement.schedule.as_ref().map_or(0, |schedule| schedule.samples_done());
        (samples, self.refinement.resolution_divisor())
    }

    pub fn is_finished(&self) -> bool {
        self.refinement.has_frames_left(0) && self.report.draw_error.is_none()
    }

    /// When the next frame should be drawn, if nothing else happens.
    pub fn next_due(&self, has_content: bool) -> Option<Instant> {
        let is_drawable = has_content && self.report.draw_error.is_none();
        self.redraw_at.or(self.refinement.next_due().filter(|_| is_drawable))
    }

    /// Draws and presents one frame. An error that affects only the picture goes into the report.
    pub fn draw(&mut self, content: Option<Content>, layout: &WindowLayout) -> Result<()> {
        if content.is_some_and(|content| {
            self.refinement.set_request(content.settings, content.aov, Instant::now())
        }) {
            self.report.draw_error = None;
        }
        let content = content.filter(|_| self.report.draw_error.is_none());
        // Starting the session gives the number of its frames. An error comes again below.
        let captures_frame = self.is_capturing
            && content.is_some_and(|content| self.in_session(content, |_| Ok(())).is_ok())
            && self.refinement.has_frames_left(1);

        let mut capture = self.capture.take();
        self.redraw_at = None;
        let is_up_to_date = Capture::around(capture.as_mut().filter(|_| captures_frame), || {
            self.draw_and_present(content, layout)
        });
        self.capture = capture;
        if !is_up_to_date? {
            self.redraw_at = Some(Instant::now() + ACQUIRE_RETRY_DELAY);
        }
        self.is_capturing &= !(captures_frame && self.is_finished());

        let is_idle = content.is_none() || !self.refinement.wants_frame();
        if let Presenter::Swapchain(screen) = &mut self.presenter {
            if is_idle {
                screen.drain()?;
            }
            if is_idle || self.collects_stats {
                self.report.memory_stats = self.renderer.vulkan_mut()?.device.memory_stats()?;
            }
        }
        Ok(())
    }

    /// Draws and presents a frame. Returns false if the swapchain was out of date or had no image.
    fn draw_and_present(
        &mut self,
        content: Option<Content>,
        layout: &WindowLayout,
    ) -> Result<bool> {
        let backbuffer = match &mut self.presenter {
            Presenter::Swapchain(screen) => match screen.acquire(layout)? {
                None => return Ok(false),
                acquired => acquired,
            },
            Presenter::Software(_) => None,
        };
        let is_drawn = content.is_some_and(|content| {
            self.refine(content).inspect_err(|error| self.report.fail(error)).is_ok()
        });
        self.report.frames += 1;
        let picture = self.host_picture.as_ref().filter(|_| is_drawn);
        match (&mut self.presenter, backbuffer) {
            (Presenter::Swapchain(screen), Some(backbuffer)) => {
                let shown = picture
                    .map_or(if is_drawn { Shown::Device } else { Shown::Nothing }, Shown::Host);
                screen.present(self.renderer.vulkan_mut()?, backbuffer, layout, shown)
            }
            (Presenter::Swapchain(_), None) => Ok(false),
            (Presenter::Software(screen), _) => {
                screen.show(layout.window_size, picture).map(|()| true)
            }
        }
    }

    /// Renders the picture's next frame, or if it has none whatever the tone or the panel lack.
    fn refine(&mut self, content: Content) -> Result<()> {
        let steps = self.refinement.wants_frame();
        self.has_cull_stats &=
            self.refinement.schedule.as_ref().is_some_and(|schedule| schedule.frames_done() > 0);
        let counts_drawn = self.collects_stats && !self.has_cull_stats;
        let tone = (content.settings.tonemap, content.settings.exposure);
        if !steps && !counts_drawn && (tone == self.tone || content.aov != Aov::Color) {
            return Ok(());
        }
        let start = Instant::now();
        let (picture, report) = self.in_session(content, |session| {
            session.counts_drawn = counts_drawn;
            if steps { session.step().map(drop) } else { session.refresh() }?;
            Ok((session.take_displayed(), std::mem::take(&mut session.report)))
        })?;
        if steps || content.aov == Aov::Color {
            self.host_picture = picture;
        }
        (self.tone, self.has_cull_stats) = (tone, self.has_cull_stats || counts_drawn);
        self.report.cull_stats = report.drawn.or(self.report.cull_stats);
        if steps && !report.times.is_empty() {
            // A picture on the host has been waited for, and has cost more than its passes.
            self.refinement.record_frame_time(match self.host_picture {
                Some(_) => start.elapsed().as_secs_f64() * 1e3,
                None => report.times.iter().map(|pass| pass.milliseconds).sum(),
            });
            self.report.push_times(report.times);
        }
        // The panel and the labels show the report, so its last update needs a frame of its own.
        if self.collects_stats || content.settings.triptych.is_some() {
            self.redraw_at = Some(Instant::now());
        }
        Ok(())
    }

    /// Resumes the picture's session, or starts it, for the length of `work`.
    fn in_session<T>(
        &mut self,
        Content { scene, settings, aov }: Content,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let mut plan = self.renderer.plan(scene, &self.refinement.scaled(settings))?;
        plan.has_labels = false;
        let destination =
            if aov == Aov::Color { Destination::Window } else { Destination::Pictures(vec![aov]) };
        let mut session =
            self.renderer.start(scene, plan, destination, self.refinement.schedule.take())?;
        let result = work(&mut session);
        self.refinement.schedule = Some(session.schedule);
        result
    }

    /// Finds the surface under a pixel of the viewport.
    pub fn pick(
        &mut self,
        Content { scene, settings, .. }: Content,
        pixel: UVec2,
    ) -> Result<Option<Hit>> {
        // At the size that is being drawn, the session needs no images of its own.
        let mut plan = self.renderer.plan(scene, settings)?;
        plan.size = self.refinement.scaled(settings).size;
        let mut session = self.renderer.start(scene, plan, Destination::Display, None)?;
        pick::pick(&mut session, scene, settings.size.into(), pixel)
    }

    /// Meters the content's exposure. The metering render overwrites the accumulated samples.
    pub fn meter(&mut self, content: Content) -> Result<f32> {
        self.restart();
        Ok(self.renderer.meter(content.scene, content.settings)?)
    }

    /// The image that the viewport shows, which is read back if it is in device memory.
    pub fn picture(&mut self) -> Result<Picture> {
        self.host_picture.clone().map_or_else(|| self.renderer.vulkan_mut()?.read_display(), Ok)
    }
}
