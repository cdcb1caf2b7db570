//! The interactive viewer. This module runs its event loop, and `app` holds the rest.

mod actions;
mod app;
mod choices;
mod command_line;
mod compilation;
mod controls;
mod file_dialog;
mod inspector;
mod interface;
mod loader;
mod loading;
mod lod;
mod marks;
mod metering;
mod notices;
mod options;
mod orbit;
mod panel;
mod pass_files;
mod pick;
mod pick_cache;
mod playback;
mod refinement;
mod reload;
mod report;
mod selection;
mod soft_screen;
mod viewport;
mod waker;
mod watch;

use anyhow::{Result, anyhow};
use app::App;
pub use loader::ModelSource;
pub use options::Options;
use waker::Waker;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::WindowId;

use crate::render::DeviceOptions;

/// Opens the viewer's window, and runs its event loop until it is closed.
pub fn run(options: Options) -> Result<()> {
    let events = event_loop(&options.device)?;
    let waker = Waker(events.create_proxy());
    let mut handler = Handler { options: Some(options), waker, app: None, outcome: Ok(()) };
    events.run_app(&mut handler)?;
    handler.outcome
}

#[cfg_attr(
    any(windows, target_vendor = "apple"),
    expect(unused_variables, reason = "only X11 and Wayland are a choice")
)]
fn event_loop(device: &DeviceOptions) -> Result<EventLoop<()>> {
    let no_display = |why: &dyn std::fmt::Display| {
        anyhow!(
            "there is no display to open a window on ({why}); `triptych render -o FILE` needs none"
        )
    };
    let mut builder = EventLoop::builder();
    #[cfg(all(unix, not(target_vendor = "apple")))]
    {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let (x11, wayland) =
            (is_set("DISPLAY"), is_set("WAYLAND_DISPLAY") || is_set("WAYLAND_SOCKET"));
        if !x11 && !wayland {
            return Err(no_display(&"neither DISPLAY nor WAYLAND_DISPLAY is set"));
        }
        // RenderDoc has no Wayland surfaces, whether we load it or it has started us.
        if x11 && wayland && (device.capture.is_some() || crate::gpu::Instance::lacks_wayland()) {
            winit::platform::x11::EventLoopBuilderExtX11::with_x11(&mut builder);
        }
    }
    // winit prefixes its messages with a location in its own source, which is cut off here.
    builder.build().map_err(|error| {
        let error = error.to_string();
        no_display(
            &error
                .split_once(".rs:")
                .and_then(|(_, rest)| rest.split_once(": "))
                .map_or(&*error, |parts| parts.1),
        )
    })
}

struct Handler {
    options: Option<Options>,
    waker: Waker,
    app: Option<App>,
    /// The viewer's result: `Ok`, or the first error, which ends the event loop.
    outcome: Result<()>,
}

impl Handler {
    fn end(&mut self, events: &ActiveEventLoop, outcome: Result<()>) {
        // The device must be destroyed while the connection to the display is still open.
        let closed = self.app.take().map_or(Ok(()), App::close);
        if self.outcome.is_ok() {
            self.outcome = outcome.and(closed);
        }
        events.exit();
    }
}

impl ApplicationHandler for Handler {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        match self.options.take().map(|options| App::new(events, options, self.waker.clone())) {
            Some(Ok(app)) => self.app = Some(app),
            Some(Err(error)) => self.end(events, Err(error)),
            None => {}
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(app) = &mut self.app else { return };
        let outcome = app.on_event(&event);
        if outcome.is_err() || app.wants_to_quit {
            self.end(events, outcome);
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, (): ()) {
        self.app.iter().for_each(|app| app.window.request_redraw());
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        let due = self.app.as_ref().and_then(App::request_frame_if_due);
        events.set_control_flow(due.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }

    fn exiting(&mut self, events: &ActiveEventLoop) {
        self.end(events, Ok(()));
    }
}
