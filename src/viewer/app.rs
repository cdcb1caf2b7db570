//! The viewer's window, its events and its frame loop.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use egui::ViewportId;
use glam::UVec2;
use winit::dpi::{LogicalSize, PhysicalSize, Size};
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use super::choices::{ActiveScene, Choices};
use super::controls::Controls;
use super::file_dialog::FileDialog;
use super::loading::Loading;
use super::notices::Notices;
use super::pass_files::PassFiles;
use super::pick_cache::PickCache;
use super::reload::Reload;
use super::viewport::Viewport;
use super::{Options, Waker, panel};
use crate::render::{DeviceOptions, WindowLayout};
use crate::ui::painter::{self, Painter};

/// The minimum width of the viewport, in points. A window too narrow for it hides the panel.
const MIN_VIEW_WIDTH: f32 = 64.0;

pub struct App {
    pub window: Arc<Window>,
    pub wants_to_quit: bool,
    pub(super) choices: Choices,
    pub(super) controls: Controls,
    pub(super) notices: Notices,
    pub(super) loading: Loading,
    pub(super) viewport: Viewport,
    pub(super) device_options: DeviceOptions,
    /// The clipboard is kept because, on X11, copied text lasts only as long as its owner.
    pub(super) clipboard: Option<arboard::Clipboard>,
    /// Whether a screenshot (F2) is waiting for the image's last sample.
    pub(super) is_screenshot_pending: bool,
    /// The UI's painter. `None` without Vulkan, when the window shows only the image.
    pub(super) painter: Option<Painter>,
    pub(super) egui_state: egui_winit::State,
    pub(super) ui_repaint_due: Option<Instant>,
    pub(super) pass_files: PassFiles,
    pub(super) picks: PickCache,
    pub(super) file_dialog: FileDialog,
    reload: Reload,
    last_fly_step: Option<Instant>,
    is_hidden: bool,
}

impl App {
    pub fn new(events: &ActiveEventLoop, options: Options, waker: Waker) -> Result<Self> {
        let (mut device, watches) = (options.device.clone(), options.watches);
        let size: Size = options
            .window_size
            .map_or(LogicalSize::<u32>::from(options.settings.size).into(), |pixels| {
                PhysicalSize::<u32>::from(pixels).into()
            });
        let attributes = Window::default_attributes().with_title("Triptych").with_inner_size(size);
        let window = Arc::new(events.create_window(attributes).context("cannot open a window")?);

        // The viewer loads edited shaders itself, so that a mistake in one does not keep it from opening.
        let reload = Reload::new(device.shaders.take(), waker.clone());
        let viewport = Viewport::new(&device, &options.settings, window.clone())?;
        let choices = Choices::new(options, &viewport)?;

        let (scale, max_image_side) = (
            window.scale_factor() as f32,
            viewport.renderer.device().map(|device| device.limits().max_image_dimension),
        );
        let egui_state = egui_winit::State::new(
            painter::context(),
            ViewportId::ROOT,
            &window,
            Some(scale),
            None,
            max_image_side.map(|side| side.min(2048) as usize),
        );
        let mut app = Self {
            reload,
            pass_files: PassFiles::new(&choices.settings.passes, waker.clone()),
            loading: Loading::new(&choices, watches, waker)?,
            painter: viewport.renderer.device().map(Painter::new).transpose()?,
            window,
            wants_to_quit: false,
            choices,
            controls: Controls::default(),
            notices: Notices::default(),
            viewport,
            device_options: device,
            clipboard: None,
            is_screenshot_pending: false,
            egui_state,
            ui_repaint_due: None,
            picks: PickCache::default(),
            file_dialog: FileDialog::default(),
            last_fly_step: None,
            is_hidden: false,
        };
        app.lay_out();
        app.set_title();
        Ok(app)
    }

    /// Shuts the device down, and returns any error that this reveals.
    pub fn close(self) -> Result<()> {
        let Self { viewport, loading, painter, .. } = self;
        drop((loading, painter));
        viewport.close()
    }

    pub fn on_event(&mut self, event: &WindowEvent) -> Result<()> {
        let response = self.egui_state.on_window_event(&self.window, event);
        // egui knows only where the pointer was at the last frame.
        let is_pointer = matches!(
            event,
            WindowEvent::MouseInput { .. }
                | WindowEvent::MouseWheel { .. }
                | WindowEvent::PinchGesture { .. }
        );
        let is_consumed = match is_pointer {
            true => {
                self.pixel_under_cursor().is_none() || self.egui_state.egui_ctx().any_popup_open()
            }
            false => response.consumed,
        };
        let action = self.controls.interpret(event, is_consumed);
        match event {
            WindowEvent::RedrawRequested => return self.frame(),
            WindowEvent::CloseRequested => self.wants_to_quit = true,
            WindowEvent::Occluded(is_hidden) => self.is_hidden = *is_hidden,
            WindowEvent::DroppedFile(path) => self.open(path),
            // Without the panel, only a pass reacts to a pointer that only hovers.
            WindowEvent::CursorMoved { .. }
                if action.is_none()
                    && !self.viewport.collects_stats
                    && !self.pass_files.reads_mouse() =>
            {
                return Ok(());
            }
            _ => {}
        }
        if let Some(action) = action {
            self.lay_out();
            self.act(action);
        }
        if response.repaint || action.is_some() {
            self.window.request_redraw();
        }
        Ok(())
    }

    /// Requests a redraw if one is due. Otherwise returns when to call again, if ever.
    pub fn request_frame_if_due(&self) -> Option<Instant> {
        let due = self.next_due().filter(|_| self.is_visible())?;
        if due <= Instant::now() {
            self.window.request_redraw();
            return None;
        }
        Some(due)
    }

    fn next_due(&self) -> Option<Instant> {
        let timers = [
            self.notices.next_due(),
            self.loading.next_due(),
            self.ui_repaint_due,
            self.reload.next_due(),
            self.pass_files.next_due(),
        ];
        let picture = self.viewport.next_due(self.choices.content().is_some());
        timers
            .into_iter()
            .chain([
                picture,
                self.last_fly_step,
                self.choices.active.as_ref().and_then(ActiveScene::next_due),
            ])
            .flatten()
            .min()
    }

    fn is_visible(&self) -> bool {
        !self.is_hidden && self.window_size().min_element() > 0
    }

    fn frame(&mut self) -> Result<()> {
        self.lay_out();
        self.file_dialog.poll().iter().for_each(|path| self.open(path));
        if self.loading.poll(&mut self.choices, &mut self.viewport, &mut self.notices)? {
            self.set_title();
        }
        self.reload.poll(&mut self.viewport, &mut self.notices);
        self.pass_files.poll(&mut self.notices);
        if !self.is_visible() {
            return Ok(());
        }
        self.fly();
        self.choices.animate().unwrap_or_else(|error| self.notices.report_error(error));
        self.pass_files.tick(&mut self.choices.settings);
        self.apply_passes();
        self.choices.resolve_lod_error(self.loading.waker());
        if !self.viewport.announce_compilation(self.choices.content()) {
            // An error in metering also stops the frame from rendering, and is reported there.
            _ = self.choices.meter(&mut self.viewport);
            self.update_picks();
        }

        let shapes = self.run_ui()?;
        self.apply_passes();
        self.choices.resolve_lod_error(self.loading.waker());
        let layout =
            WindowLayout { window_size: self.window_size(), area: self.lay_out(), shapes: &shapes };
        self.viewport.draw(self.choices.content(), &layout)?;
        self.judge_passes();
        if self.painter.is_none() {
            self.set_title();
        }
        self.save_pending();
        if self.next_due().is_none()
            && self.loading.progress().is_none()
            && !self.choices.awaits_lods()
        {
            log::info!("{}", self.viewport.report);
        }
        Ok(())
    }

    /// Sizes the viewport to what the panel leaves of the window, and returns its corners.
    pub(super) fn lay_out(&mut self) -> [UVec2; 2] {
        let [corner, end] = self.area();
        self.viewport.collects_stats = corner.x > 0;
        self.choices.settings.size = (end - corner).into();
        [corner, end]
    }

    fn area(&self) -> [UVec2; 2] {
        let (size, scale) = (self.window_size(), self.window.scale_factor() as f32);
        let fits = size.x as f32 >= (panel::WIDTH + MIN_VIEW_WIDTH) * scale;
        let left = if self.choices.shows_panel && fits && self.painter.is_some() {
            panel::WIDTH * scale
        } else {
            0.0
        };
        [UVec2::new(left.round() as u32, 0), size]
    }

    fn window_size(&self) -> UVec2 {
        <[u32; 2]>::from(self.window.inner_size()).into()
    }

    /// The pixel under the cursor, relative to the viewport's corner.
    pub(super) fn pixel_under_cursor(&self) -> Option<UVec2> {
        let ([min, max], pointer) = (self.area(), self.controls.pointer?);
        let is_inside = (pointer.cmpge(min.as_dvec2()) & pointer.cmplt(max.as_dvec2())).all();
        is_inside.then(|| pointer.as_uvec2() - min)
    }

    fn fly(&mut self) {
        let (velocity, now) = (self.controls.velocity(), Instant::now());
        // The time step is clamped, so that the camera does not jump after a stall.
        let seconds = self.last_fly_step.map_or(0.0, |then| (now - then).as_secs_f64().min(0.25));
        self.last_fly_step = velocity.map(|_| now);
        if let Some(velocity) = velocity {
            self.choices.move_camera(|orbit, scene| {
                orbit.fly(velocity * seconds * scene.flat().space().radius)
            });
        }
    }

    /// Finds the surface under the cursor, but not in a drag, and the selection's outline. Only the panel needs them.
    fn update_picks(&mut self) {
        let content = self.choices.content().filter(|_| self.viewport.collects_stats);
        let pixel = self.pixel_under_cursor().filter(|_| !self.controls.is_dragging());
        let selected = self.choices.active.as_ref().and_then(ActiveScene::selected_instance);
        self.picks.update(&mut self.viewport, content, pixel, selected);
    }

    /// Puts the passes into the settings, with the mouse if they read it.
    fn apply_passes(&mut self) {
        let size = UVec2::from(self.choices.settings.size).as_vec2();
        if let Some(pixel) = self.pixel_under_cursor().filter(|_| self.pass_files.reads_mouse()) {
            self.choices.settings.mouse = ((pixel.as_vec2() + 0.5) / size).into();
        }
        let passes = Vec::from_iter(self.pass_files.running().cloned());
        if passes != self.choices.settings.passes && self.viewport.report.draw_error.is_some() {
            self.viewport.restart();
        }
        self.choices.settings.passes = passes;
    }

    /// Keeps the passes if the frame has been drawn with them, and goes back to the last good ones if it has failed.
    fn judge_passes(&mut self) {
        if let Some(error) = self.viewport.report.draw_error.clone() {
            if self.pass_files.revert(&error) {
                self.notices.error = Some(error);
                self.viewport.restart();
            }
        } else if self.viewport.displayed_with.as_ref() == Some(&self.choices.settings) {
            self.pass_files.keep();
        }
    }
}
