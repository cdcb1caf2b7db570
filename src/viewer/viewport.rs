//! The picture in the window. It is a moving picture while anything changes, and at rest it gains samples
//! until it equals a headless render.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use triptych_picture::{Aov, Picture};
use triptych_scene::Revisions;
use winit::window::Window;

use super::compilation::Compilation;
use super::inspector::Inspector;
use super::refinement::{FRAME_BUDGET, Refinement};
use super::report::Report;
use super::soft_screen::SoftScreen;
use crate::render::{
    Capture, Destination, DeviceOptions, Pipeline, Renderer, Screen, Session, Settings, Shown,
    WindowLayout,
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
    window: Arc<Window>,
    pub renderer: Renderer,
    refinement: Refinement,
    compilation: Compilation,
    /// The RenderDoc capture. While `is_capturing`, it records the frame that finishes the picture.
    capture: Option<Capture>,
    is_capturing: bool,
    has_cull_stats: bool,
    /// The picture, unless it is in device memory.
    host_picture: Option<Picture>,
    pub inspector: Inspector,
    /// The settings that the picture was last displayed with.
    pub displayed_with: Option<Settings>,
    /// The scene that the samples are of, and whether a Vulkan device has them.
    sampled: Option<(Revisions, bool)>,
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
    pub fn new(options: &DeviceOptions, settings: &Settings, window: Arc<Window>) -> Result<Self> {
        let (mut renderer, screen) = Renderer::for_window(options, window.clone());
        let capture = renderer.vulkan_mut().ok().and_then(|vulkan| vulkan.capture.take());
        let presenter = match screen {
            Ok(screen) => Presenter::Swapchain(screen.into()),
            Err(error) if options.requires_vulkan() || renderer.method(settings).is_err() => {
                return Err(error.into());
            }
            Err(error) => {
                log::warn!("drawing on the CPU, with no panel: {error}");
                Presenter::Software(SoftScreen::new(window.clone())?.into())
            }
        };
        Ok(Self {
            report: Report::default(),
            collects_stats: false,
            presenter,
            window,
            renderer,
            refinement: Refinement::default(),
            compilation: Compilation::default(),
            is_capturing: capture.is_some(),
            capture,
            has_cull_stats: false,
            host_picture: None,
            inspector: Inspector::default(),
            displayed_with: None,
            sampled: None,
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

    /// Starts the picture again, for a change that the settings do not show.
    pub fn restart(&mut self) {
        self.refinement.restart(Instant::now());
        self.report.draw_error = None;
    }

    /// How far the picture has come, in words.
    pub fn progress(&self, Content { settings, aov, .. }: Content) -> String {
        let unit = if settings.is_realtime() { "frames" } else { "samples" };
        match (self.refinement.samples(), self.refinement.resolution_divisor()) {
            _ if self.compilation.is_announced() => "compiling".into(),
            (None, 1) => "moving".into(),
            (None, divisor) => format!("moving, at 1/{divisor} size"),
            _ if aov != Aov::Color || settings.shows_difference() => "1 sample".into(),
            (Some(taken), _) => {
                format!("{taken} of {} {unit}", settings.samples.unwrap_or_default())
            }
        }
    }

    /// Returns whether the next frame may stall on compiling shaders, in which case it only says so.
    pub fn announce_compilation(&mut self, content: Option<Content>) -> bool {
        let Some(content) = content else { return false };
        if self.refinement.set_request(content.settings, content.aov, Instant::now()) {
            self.report.draw_error = None;
        }
        let is_on_vulkan = self.is_on_vulkan(content.settings);
        let sampled = Some((content.scene.flat().revisions(), is_on_vulkan));
        if std::mem::replace(&mut self.sampled, sampled) != sampled {
            self.restart();
        }
        let settings = self.refinement.settings(content.settings, is_on_vulkan);
        is_on_vulkan && self.compilation.announce(content.scene, &settings, content.aov)
    }

    fn is_on_vulkan(&self, settings: &Settings) -> bool {
        self.renderer.method(settings).is_ok_and(|method| method.is_on_vulkan())
    }

    fn frame_settings(&self, settings: &Settings) -> Settings {
        self.refinement.settings(settings, self.is_on_vulkan(settings))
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
        // The UI has been laid out before any change that the panel has just made.
        let has_notice = self.compilation.is_announced();
        self.announce_compilation(content);
        let (content, may_render) =
            (content.filter(|_| self.report.draw_error.is_none()), !self.compilation.is_pending());
        // Starting the session gives the number of its frames. An error comes again below.
        let captures_frame = self.is_capturing
            && may_render
            && content.is_some_and(|content| self.in_session(content, |_| Ok(())).is_ok())
            && self.refinement.has_frames_left(1);

        let mut capture = self.capture.take();
        self.redraw_at = None;
        let is_up_to_date = Capture::around(capture.as_mut().filter(|_| captures_frame), || {
            self.draw_and_present(content, layout)
        });
        self.capture = capture;
        if self.compilation.advance(has_notice) {
            self.redraw_at = Some(Instant::now());
        }
        if !is_up_to_date? {
            self.redraw_at = Some(Instant::now() + ACQUIRE_RETRY_DELAY);
        }
        self.is_capturing &= !(captures_frame && self.is_finished());

        let is_idle = content.is_none() || self.is_finished();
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
            self.compilation.is_pending()
                || self.refine(content).inspect_err(|error| self.report.fail(error)).is_ok()
        });
        self.report.frames += 1;
        let picture = self.inspector.picture().or(self.host_picture.as_ref()).filter(|_| is_drawn);
        match (&mut self.presenter, backbuffer) {
            (Presenter::Swapchain(screen), Some(backbuffer)) => {
                let shown = picture
                    .map_or(if is_drawn { Shown::Device } else { Shown::Nothing }, Shown::Host);
                // On Wayland, this holds back all redraws until the compositor has shown a frame, so one must follow.
                self.window.pre_present_notify();
                screen.present(self.renderer.vulkan_mut()?, backbuffer, layout, shown)
            }
            (Presenter::Swapchain(_), None) => Ok(false),
            (Presenter::Software(screen), _) => {
                screen.show(layout.window_size, picture).map(|()| true)
            }
        }
    }

    /// Renders the picture's next frame, or if it has none whatever the tone curve, the passes or the panel lack.
    fn refine(&mut self, content: Content) -> Result<()> {
        let steps = self.refinement.wants_frame();
        let (is_temporal, schedule) = (self.refinement.is_temporal(), &self.refinement.schedule);
        self.has_cull_stats &=
            !steps || schedule.as_ref().is_some_and(|schedule| schedule.frames_done() > 0);
        let counts_drawn = self.collects_stats && !self.has_cull_stats;
        let is_displayed = self.displayed_with.as_ref() == Some(content.settings);
        if !steps && !counts_drawn && (is_displayed || content.aov != Aov::Color) {
            return Ok(());
        }
        if steps && is_temporal {
            self.refinement.begin_moving_frame();
        }
        // A capture has to know beforehand which frame is the last.
        let affordable = if self.is_capturing { 0 } else { self.refinement.affordable_pixels };
        // The first frame of new passes has to bring its own faults, and one of unknown cost its own time.
        let has_run =
            self.displayed_with.as_ref().is_some_and(|last| last.passes == content.settings.passes);
        let is_pipelined = has_run && self.refinement.knows_cost && !self.is_capturing;
        let is_moving = steps && is_temporal && !self.refinement.has_frames_left(0);
        let (mut start, mut unseen) = (Instant::now(), 0);
        let (picture, mut report) = self.in_session(content, |session| {
            (session.is_pipelined, session.is_moving) = (is_pipelined, is_moving);
            if steps && !is_temporal {
                unseen = step_unseen(session, affordable)?;
                start = Instant::now();
            }
            session.counts_drawn = counts_drawn;
            match (steps, is_temporal) {
                (false, _) => session.refresh()?,
                (true, false) => _ = session.step()?,
                (true, true) => while session.step()? {},
            }
            Ok((session.take_displayed(), std::mem::take(&mut session.report)))
        })?;
        self.report.frames += unseen;
        if steps || content.aov == Aov::Color {
            self.host_picture = picture;
        }
        // Not every frame has every image, so the last that had this one stays.
        let is_other_image =
            self.displayed_with.as_ref().is_none_or(|last| last.dump != content.settings.dump);
        if report.dump.is_some() || is_other_image || content.aov != Aov::Color {
            self.inspector.set(report.dump.take());
        }
        if steps {
            self.report.images = report.images;
        } else if !is_displayed {
            self.report.amend(report.images, &report.times);
        }
        self.displayed_with = Some(content.settings.clone());
        self.has_cull_stats |= counts_drawn;
        self.report.cull_stats = report.drawn.or(self.report.cull_stats);
        if steps && !report.times.is_empty() {
            // A picture on the host has been waited for, and has cost more than its passes.
            let (milliseconds, pixels) = match &self.host_picture {
                Some(picture) if is_temporal => {
                    (start.elapsed().as_secs_f64() * 1e3, picture.width() * picture.height())
                }
                Some(_) => (start.elapsed().as_secs_f64() * 1e3, report.pixels),
                None => (report.times.iter().map(|pass| pass.milliseconds).sum(), report.pixels),
            };
            self.refinement.record_frame_time(milliseconds, pixels);
            self.report.frame_ms = Some(milliseconds);
            self.report.push_times(report.times);
        }
        // The UI shows the report, so its last update needs a frame of its own.
        if matches!(self.presenter, Presenter::Swapchain(_)) {
            self.redraw_at = Some(Instant::now());
        }
        Ok(())
    }

    /// Starts a moving frame's session, or resumes that of the resting picture, for the length of `work`.
    fn in_session<T>(
        &mut self,
        Content { scene, settings, aov }: Content,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let mut plan = self.renderer.plan(scene, &self.frame_settings(settings))?;
        (plan.has_labels, plan.keeps_pass_history) = (false, true);
        let is_temporal = self.refinement.is_temporal();
        let destination = match aov {
            Aov::Color if is_temporal => Destination::Display,
            Aov::Color => Destination::Window,
            _ => Destination::Pictures(vec![aov]),
        };
        let mut session =
            self.renderer.start(scene, plan, destination, self.refinement.schedule.take())?;
        session.fades_from = (!is_temporal).then(|| self.refinement.moving_worth());
        let result = work(&mut session);
        self.refinement.schedule = (!is_temporal).then_some(session.schedule);
        result
    }

    /// The size that the picture is being drawn at.
    pub fn frame_size(&self, content: Content) -> [u32; 2] {
        self.frame_settings(content.settings).size
    }

    /// Meters the content's exposure. The metering render overwrites the accumulated samples.
    pub fn meter(&mut self, content: Content) -> Result<f32> {
        self.restart();
        Ok(self.renderer.meter(content.scene, content.settings)?)
    }

    /// The image that the viewport shows, which is read back if it is in device memory.
    pub fn picture(&mut self) -> Result<Picture> {
        let on_host = self.inspector.picture().or(self.host_picture.as_ref());
        on_host.cloned().map_or_else(|| self.renderer.vulkan_mut()?.read_display(), Ok)
    }
}

/// Sizes the bands for a window frame that has time for this many pixels. If that is several samples,
/// renders all but the one that is displayed, and returns their number.
fn step_unseen(session: &mut Session, affordable: u32) -> Result<u64> {
    let (start, [width, height], mut frames) = (Instant::now(), session.plan().size, 0);
    session.fit_bands(affordable);
    while frames + 1 < affordable / (width * height)
        && start.elapsed() < FRAME_BUDGET
        && session.step_unseen()?
    {
        frames += 1;
    }
    Ok(frames.into())
}
