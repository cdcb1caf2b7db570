//! The real viewer, on an X server of its own. For Wayland, weston runs nested in that server, and the window that
//! the tests see and drive is its output, which the viewer fills.
//!
//! There are no fixed delays: a test waits for a condition, and fails on a timeout.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use image::RgbImage;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{self, AtomEnum, ConnectionExt, EventMask};
use x11rb::rust_connection::RustConnection;
use x11rb::wrapper::ConnectionExt as _;

use super::{PLATFORM, Platform, Shell};

/// The limit on every wait. A cold shader cache on a busy machine takes a good part of it.
pub const TIMEOUT: Duration = Duration::from_secs(180);

/// The least width and height of weston's output. A viewer that asks for less gets this.
const MIN_WESTON_SIDE: u32 = 128;

pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub struct Viewer {
    /// The lines of the viewer's standard error that have been read so far.
    pub log: Vec<String>,
    process: Process,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
    window: u32,
    x: RustConnection,
    display: String,
    /// The folder of the Wayland socket, and of the stand-in for the file dialog.
    runtime: Shell,
    _compositor: Option<Process>,
    _server: Process,
}

pub fn lines_of(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = channel();
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
    receiver
}

fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < TIMEOUT {
        match attempt() {
            None => std::thread::sleep(Duration::from_millis(20)),
            found => return found,
        }
    }
    None
}

/// Starts weston, and makes `client` connect to it.
pub fn start_weston(flags: &str, display: &str, runtime: &Shell, client: &mut Command) -> Process {
    let mut weston = Command::new("weston");
    weston.args(flags.split(' ')).args("--no-config --idle-time=0 --socket=weston".split(' '));
    weston
        .env("DISPLAY", display)
        .env("XDG_RUNTIME_DIR", runtime.path(""))
        .env_remove("WAYLAND_DISPLAY");
    let weston =
        Process(weston.stderr(Stdio::null()).spawn().expect("weston, which ./dev test installs"));
    poll(|| runtime.path("weston").exists().then_some(())).expect("weston's socket");
    client
        .env_remove("DISPLAY")
        .env("WAYLAND_DISPLAY", "weston")
        .env("XDG_RUNTIME_DIR", runtime.path(""));
    // With no cursor theme, no cursor is drawn into the screenshots.
    client.env("XCURSOR_PATH", runtime.path(""));
    weston
}

/// Leaves a command no desktop portal, and for `zenity` a script that answers with the file `chosen`.
fn mock_file_dialog(runtime: &Shell, command: &mut Command) {
    let script = format!(
        "printf '#!/bin/sh\\ncat {}' >zenity; chmod +x zenity",
        runtime.path("chosen").display()
    );
    assert!(
        Command::new("sh")
            .args(["-c", &script])
            .current_dir(runtime.path(""))
            .status()
            .unwrap()
            .success()
    );
    command
        .env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", runtime.path("no-bus").display()));
    command
        .env("PATH", format!("{}:{}", runtime.path("").display(), std::env::var("PATH").unwrap()));
}

impl Viewer {
    /// Runs `triptych view --verbose --validate` with `flags`, and puts the pointer in a corner.
    pub fn open(shell: &Shell, flags: &str) -> Self {
        Self::open_with(shell, &format!("--validate {flags}"), &[])
    }

    /// Like `open`, with extra environment variables, and validation only if `flags` asks for it.
    pub fn open_with(shell: &Shell, flags: &str, variables: &[(&str, &str)]) -> Self {
        Self::open_at_depth(shell, flags, variables, 24)
    }

    /// Like `open_with`, on a screen of this many bits.
    pub fn open_at_depth(
        shell: &Shell,
        flags: &str,
        variables: &[(&str, &str)],
        depth: u8,
    ) -> Self {
        let mut server = Command::new("Xvfb");
        server.args(
            format!("-displayfd 1 -screen 0 1024x768x{depth} -nolisten tcp -noreset").split(' '),
        );
        let server = server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut server = Process(server.expect("Xvfb, which ./dev test installs"));
        let number = lines_of(server.0.stdout.take().unwrap()).recv_timeout(TIMEOUT).unwrap();
        let display = format!(":{number}");

        let mut command = Command::new(env!("CARGO_BIN_EXE_triptych"));
        command.args(["view", "--verbose"]).args(flags.split_whitespace());
        command.args(super::test_device().map(|device| format!("--device={device}")));
        command.current_dir(shell.0.path()).env("DISPLAY", &display).env_remove("WAYLAND_DISPLAY");
        let runtime = Shell::new();
        mock_file_dialog(&runtime, &mut command);
        let compositor = match PLATFORM.get() {
            Platform::Wayland(scale) => {
                // The swapchain and the panel are Vulkan's with any pipeline, and this one has nothing to compile.
                command.args((!flags.contains("--pipeline")).then_some("--pipeline=cpu"));
                let size = flags.split_once("--size ").unwrap().1.split(' ').next().unwrap();
                let [width, height] = [0, 1].map(|side| {
                    (size.split('x').nth(side).unwrap().parse::<u32>().unwrap() / scale)
                        .max(MIN_WESTON_SIDE)
                });
                let flags = format!(
                    "--backend=x11-backend.so --use-pixman --shell=kiosk-shell.so --width={width} --height={height} --scale={scale}"
                );
                Some(start_weston(&flags, &display, &runtime, &mut command))
            }
            _ => None,
        };
        command.envs(super::driver_variable());
        command.env("WINIT_X11_SCALE_FACTOR", "1").envs(variables.iter().copied());
        let mut process =
            Process(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let mut viewer = Self {
            log: Vec::new(),
            stdout: lines_of(process.0.stdout.take().unwrap()),
            stderr: lines_of(process.0.stderr.take().unwrap()),
            process,
            window: 0,
            x: x11rb::connect(Some(&display)).unwrap().0,
            display,
            runtime,
            _compositor: compositor,
            _server: server,
        };
        viewer.window = viewer.wait_until("a window", |viewer| {
            let children = viewer.x.query_tree(viewer.root()).unwrap().reply().unwrap().children;
            children.into_iter().find(|&window| {
                let attributes = viewer.x.get_window_attributes(window).unwrap().reply();
                attributes
                    .is_ok_and(|attributes| attributes.map_state == xproto::MapState::VIEWABLE)
            })
        });
        viewer.xdotool("mousemove 0 0");
        if viewer.is_on_wayland() {
            // Weston's output is black until the viewer's first frame, and has the keyboard while the pointer is in it.
            viewer.wait_for_image("a frame", |shown| shown.iter().any(|&level| level > 0));
        } else {
            // There is no window manager to give the window keyboard focus.
            viewer.xdotool("windowfocus --sync %w");
        }
        viewer
    }

    /// Runs xdotool's commands, in which `%w` is the window.
    pub fn xdotool(&self, line: &str) -> String {
        let line = line.replace("%w", &self.window.to_string());
        let mut command = Command::new("xdotool");
        let output = command.args(line.split(' ')).env("DISPLAY", &self.display).output().unwrap();
        assert!(output.status.success(), "xdotool {line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Polls `attempt` until it returns `Some`. Panics on a timeout, or if the viewer exits.
    pub fn wait_until<T>(
        &mut self,
        what: &str,
        mut attempt: impl FnMut(&mut Self) -> Option<T>,
    ) -> T {
        let found = poll(|| match self.process.0.try_wait().unwrap() {
            Some(_) => Some(None),
            None => attempt(self).map(Some),
        });
        found.flatten().unwrap_or_else(|| self.fail(what))
    }

    /// Skips to the next line of standard error that holds `text`, and returns it.
    pub fn wait_for_log(&mut self, text: &str) -> String {
        while let Ok(line) = self.stderr.recv_timeout(TIMEOUT) {
            self.log.push(line.clone());
            if line.contains(text) {
                return line;
            }
        }
        self.fail(text)
    }

    /// The next line of standard output.
    pub fn next_stdout_line(&mut self) -> String {
        self.stdout.recv_timeout(TIMEOUT).unwrap_or_else(|_| self.fail("a line of output"))
    }

    pub fn screenshot(&self) -> RgbImage {
        let size = self.x.get_geometry(self.window).unwrap().reply().unwrap();
        let (format, width, height) = (xproto::ImageFormat::Z_PIXMAP, size.width, size.height);
        let image = self.x.get_image(format, self.window, 0, 0, width, height, !0).unwrap();
        let (bytes, bits) = (image.reply().unwrap().data, if size.depth == 30 { 10 } else { 8 });
        let rgb = bytes.as_chunks().0.iter().flat_map(|&pixel| {
            let max = (1 << bits) - 1;
            [2, 1, 0].map(|channel| {
                (((u32::from_le_bytes(pixel) >> (channel * bits) & max) * 255 + max / 2) / max)
                    as u8
            })
        });
        RgbImage::from_vec(width.into(), height.into(), rgb.collect()).unwrap()
    }

    /// Waits until the window shows a picture that `predicate` accepts.
    pub fn wait_for_image(
        &mut self,
        what: &str,
        predicate: impl Fn(&RgbImage) -> bool,
    ) -> RgbImage {
        self.wait_until(what, |viewer| Some(viewer.screenshot()).filter(&predicate))
    }

    /// The viewer's CPU time over all its threads, in clock ticks.
    pub fn cpu_ticks(&self) -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.process.0.id())).unwrap();
        let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
        fields.skip(11).take(2).map(|field| field.parse::<u64>().unwrap()).sum()
    }

    pub fn is_on_wayland(&self) -> bool {
        self._compositor.is_some()
    }

    /// Presses Ctrl+O, and chooses a file.
    pub fn open_file(&mut self, path: &Path) {
        std::fs::write(self.runtime.path("chosen"), format!("{}\n", path.display())).unwrap();
        self.xdotool("key ctrl+o");
    }

    /// Drags and drops a file onto the window, as the source of the XDND protocol. Wayland has only Ctrl+O.
    pub fn drop_file(&mut self, path: &Path) {
        if self.is_on_wayland() {
            return self.open_file(path);
        }
        let (x, target) = (&self.x, self.window);
        let atom =
            |name: &str| x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
        let (source, class) = (x.generate_id().unwrap(), xproto::WindowClass::INPUT_ONLY);
        x.create_window(0, source, self.root(), 0, 0, 1, 1, 0, class, 0, &Default::default())
            .unwrap();
        x.set_selection_owner(source, atom("XdndSelection"), x11rb::CURRENT_TIME).unwrap();
        let send_message = |name, [a, b, c, d]: [u32; 4]| {
            let data = [source, a, b, c, d];
            let message = xproto::ClientMessageEvent::new(32, target, atom(name), data);
            x.send_event(false, target, EventMask::NO_EVENT, message).unwrap().check().unwrap();
        };
        send_message("XdndEnter", [5 << 24, atom("text/uri-list"), 0, 0]);
        send_message("XdndPosition", [0, 0, 0, atom("XdndActionCopy")]);
        let request = poll(|| match x.poll_for_event().unwrap() {
            Some(Event::SelectionRequest(request)) => Some(request),
            _ => None,
        });
        let xproto::SelectionRequestEvent { requestor, selection, target, property, time, .. } =
            request.expect("the viewer should ask what is dropped");
        let (uri, mode) = (format!("file://{}\r\n", path.display()), xproto::PropMode::REPLACE);
        x.change_property8(mode, requestor, property, target, uri.as_bytes()).unwrap();
        let (response_type, sequence) = (xproto::SELECTION_NOTIFY_EVENT, 0);
        let answer = xproto::SelectionNotifyEvent {
            response_type,
            sequence,
            time,
            requestor,
            selection,
            target,
            property,
        };
        x.send_event(false, requestor, EventMask::NO_EVENT, answer).unwrap();
        send_message("XdndDrop", [0; 4]);
    }

    /// Checks the window's title, which a Wayland compositor does not show to other clients.
    pub fn assert_title(&self, expected: &str) {
        let name = self.x.get_property(false, self.window, AtomEnum::WM_NAME, AtomEnum::ANY, 0, 99);
        let title = String::from_utf8(name.unwrap().reply().unwrap().value).unwrap();
        assert!(title == expected || self.is_on_wayland(), "{title}");
    }

    /// Presses Ctrl+Q, and asserts exit status 0 and exactly `errors` logged errors.
    pub fn quit(mut self, errors: usize) {
        self.xdotool("key ctrl+q");
        let status = poll(|| self.process.0.try_wait().unwrap()).expect("it should quit");
        self.log.extend(self.stderr.iter());
        let found = self.log.iter().filter(|line| line.starts_with("error:")).count();
        assert_eq!((status.code(), found), (Some(0), errors), "{}", self.log.join("\n"));
    }

    fn root(&self) -> u32 {
        self.x.setup().roots[0].root
    }

    fn fail(&mut self, what: &str) -> ! {
        self.log.extend(self.stderr.try_iter());
        let log = self.log.join("\n");
        assert!(self.window != 0 && self.process.0.try_wait().unwrap().is_none(), "ended\n{log}");
        let path =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("window{}.png", self.display));
        self.screenshot().save(&path).unwrap();
        panic!("waited in vain for {what}; see {}\n{log}", path.display());
    }
}
