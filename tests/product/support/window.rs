//! The real viewer, on an X server of its own.
//!
//! Nothing here sleeps and hopes: a test says what it waits for, and fails if that never comes.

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

use super::Shell;

/// A cold shader cache on a busy machine takes a good part of this.
const PATIENCE: Duration = Duration::from_secs(180);

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub struct Viewer {
    /// What it has written to standard error, as far as that has been read.
    pub said: Vec<String>,
    process: Process,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
    window: u32,
    x: RustConnection,
    display: String,
    _server: Process,
}

fn lines_of(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = channel();
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
    receiver
}

fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        match attempt() {
            None => std::thread::sleep(Duration::from_millis(20)),
            found => return found,
        }
    }
    None
}

impl Viewer {
    /// `triptych view --verbose --validate` and `flags`, with the pointer in its corner.
    pub fn open(shell: &Shell, flags: &str) -> Self {
        Self::open_with(shell, &format!("--validate {flags}"), &[])
    }

    /// The same with a changed environment, and validation only if `flags` asks for it.
    pub fn open_with(shell: &Shell, flags: &str, variables: &[(&str, &str)]) -> Self {
        let mut server = Command::new("Xvfb");
        server.args("-displayfd 1 -screen 0 1024x768x24 -nolisten tcp -noreset".split(' '));
        let server = server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut server = Process(server.expect("Xvfb, which ./dev test installs"));
        let number = lines_of(server.0.stdout.take().unwrap()).recv_timeout(PATIENCE).unwrap();
        let display = format!(":{number}");

        let mut command = Command::new(env!("CARGO_BIN_EXE_triptych"));
        command.args(["view", "--verbose"]).args(flags.split_whitespace());
        command.args(super::test_device().map(|device| format!("--device={device}")));
        command.current_dir(shell.0.path()).env("DISPLAY", &display).env_remove("WAYLAND_DISPLAY");
        command.env("WINIT_X11_SCALE_FACTOR", "1").envs(variables.iter().copied());
        let mut process =
            Process(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let mut viewer = Self {
            said: Vec::new(),
            stdout: lines_of(process.0.stdout.take().unwrap()),
            stderr: lines_of(process.0.stderr.take().unwrap()),
            process,
            window: 0,
            x: x11rb::connect(Some(&display)).unwrap().0,
            display,
            _server: server,
        };
        viewer.window = viewer.until("a window", |viewer| {
            let children = viewer.x.query_tree(viewer.root()).unwrap().reply().unwrap().children;
            children.into_iter().find(|&window| {
                let attributes = viewer.x.get_window_attributes(window).unwrap().reply();
                attributes.is_ok_and(|it| it.map_state == xproto::MapState::VIEWABLE)
            })
        });
        // There is no window manager to give it the keyboard.
        viewer.xdotool("mousemove 0 0 windowfocus --sync %w");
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

    /// Waits until `attempt` finds what it looks for.
    pub fn until<T>(&mut self, what: &str, mut attempt: impl FnMut(&mut Self) -> Option<T>) -> T {
        let found = poll(|| match self.process.0.try_wait().unwrap() {
            Some(_) => Some(None),
            None => attempt(self).map(Some),
        });
        found.flatten().unwrap_or_else(|| self.fail(what))
    }

    /// Skips to the next line of standard error that holds `text`, and returns it.
    pub fn hear(&mut self, text: &str) -> String {
        while let Ok(line) = self.stderr.recv_timeout(PATIENCE) {
            self.said.push(line.clone());
            if line.contains(text) {
                return line;
            }
        }
        self.fail(text)
    }

    /// The next line of standard output.
    pub fn printed(&mut self) -> String {
        self.stdout.recv_timeout(PATIENCE).unwrap_or_else(|_| self.fail("a line of output"))
    }

    pub fn screenshot(&self) -> RgbImage {
        let size = self.x.get_geometry(self.window).unwrap().reply().unwrap();
        let (format, width, height) = (xproto::ImageFormat::Z_PIXMAP, size.width, size.height);
        let image = self.x.get_image(format, self.window, 0, 0, width, height, !0).unwrap();
        let bytes = image.reply().unwrap().data;
        let rgb = bytes.chunks(4).flat_map(|bgrx| [bgrx[2], bgrx[1], bgrx[0]]);
        RgbImage::from_vec(width.into(), height.into(), rgb.collect()).unwrap()
    }

    /// Waits until the window shows a picture that `is_right` accepts.
    pub fn shows(&mut self, what: &str, is_right: impl Fn(&RgbImage) -> bool) -> RgbImage {
        self.until(what, |viewer| Some(viewer.screenshot()).filter(&is_right))
    }

    /// Clock ticks of processor time, on all of its threads.
    pub fn ticks(&self) -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.process.0.id())).unwrap();
        let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
        fields.skip(11).take(2).map(|field| field.parse::<u64>().unwrap()).sum()
    }

    /// Plays a file manager's part in the XDND protocol.
    pub fn drop_file(&mut self, path: &Path) {
        let (x, target) = (&self.x, self.window);
        let atom =
            |name: &str| x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
        let (source, class) = (x.generate_id().unwrap(), xproto::WindowClass::INPUT_ONLY);
        x.create_window(0, source, self.root(), 0, 0, 1, 1, 0, class, 0, &Default::default())
            .unwrap();
        x.set_selection_owner(source, atom("XdndSelection"), x11rb::CURRENT_TIME).unwrap();
        let tell = |name, [a, b, c, d]: [u32; 4]| {
            let data = [source, a, b, c, d];
            let message = xproto::ClientMessageEvent::new(32, target, atom(name), data);
            x.send_event(false, target, EventMask::NO_EVENT, message).unwrap().check().unwrap();
        };
        tell("XdndEnter", [5 << 24, atom("text/uri-list"), 0, 0]);
        tell("XdndPosition", [0, 0, 0, atom("XdndActionCopy")]);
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
        tell("XdndDrop", [0; 4]);
    }

    pub fn title(&self) -> String {
        let name = self.x.get_property(false, self.window, AtomEnum::WM_NAME, AtomEnum::ANY, 0, 99);
        String::from_utf8(name.unwrap().reply().unwrap().value).unwrap()
    }

    /// Ctrl+Q must end it with status 0, after exactly this many errors.
    pub fn quit(mut self, errors: usize) {
        self.xdotool("key ctrl+q");
        let status = poll(|| self.process.0.try_wait().unwrap()).expect("it should quit");
        self.said.extend(self.stderr.iter());
        let found = self.said.iter().filter(|line| line.starts_with("error:")).count();
        assert_eq!((status.code(), found), (Some(0), errors), "{}", self.said.join("\n"));
    }

    fn root(&self) -> u32 {
        self.x.setup().roots[0].root
    }

    fn fail(&mut self, what: &str) -> ! {
        self.said.extend(self.stderr.try_iter());
        let said = self.said.join("\n");
        assert!(self.window != 0 && self.process.0.try_wait().unwrap().is_none(), "ended\n{said}");
        let path =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("window{}.png", self.display));
        self.screenshot().save(&path).unwrap();
        panic!("waited in vain for {what}; see {}\n{said}", path.display());
    }
}
