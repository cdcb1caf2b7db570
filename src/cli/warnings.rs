//! The program's logger. It prints warnings, and remembers them for `--strict` and `--json`.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::print;
use crate::flags::name_flags;

/// The log target of warnings about the environment map, which loads alongside the first model.
const SKY_TARGET: &str = "triptych_import::sky";

/// The log target of warnings about the flags, which the library repeats for each picture.
const SETTINGS_TARGET: &str = "triptych::settings";

/// The log target of what shaders print with `debugPrintfEXT`.
const PRINTF_TARGET: &str = "triptych::printf";

/// The log target of the file dialog, once it has found neither a desktop portal nor zenity.
const FILE_DIALOG_TARGET: &str = "rfd::backend::xdg_desktop_portal";

struct Logger(Mutex<State>);

static LOGGER: Logger =
    Logger(Mutex::new(State { of_run: Vec::new(), model: None, any: false, is_verbose: false }));

struct State {
    /// The distinct warnings that concern no single model.
    of_run: Vec<String>,
    model: Option<ModelWarnings>,
    any: bool,
    is_verbose: bool,
}

#[derive(Default)]
struct ModelWarnings {
    /// The prefix of every line: the model's path in a batch, and otherwise empty.
    prefix: String,
    lines: Vec<String>,
    seen: HashSet<String>,
}

fn state() -> MutexGuard<'static, State> {
    LOGGER.0.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn install_logger() {
    if log::set_logger(&LOGGER).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
}

/// Prints the library's notes too, and not only what shaders print.
#[cfg(feature = "viewer")]
pub fn be_verbose() {
    state().is_verbose = true;
}

/// Attributes the warnings that follow to one model. Each is printed once, however many frames
/// repeat it, and starts with `label` if there is one.
pub fn begin_model(label: Option<&str>) {
    let prefix = label.map(|label| format!("{label}: ")).unwrap_or_default();
    state().model = Some(ModelWarnings { prefix, ..Default::default() });
}

/// Returns the warnings since [`begin_model`].
pub fn end_model() -> Vec<String> {
    state().model.take().unwrap_or_default().lines
}

/// The warnings logged so far that concern no single model, such as the environment map's.
pub fn of_run() -> Vec<String> {
    state().of_run.clone()
}

/// Whether any warning has been logged.
pub fn any() -> bool {
    state().any
}

impl State {
    /// Records a warning. Returns the line to print, unless it is a repeat for the current model or flags.
    fn remember(&mut self, target: &str, warning: String) -> Option<String> {
        self.any = true;
        let is_of_run = target == SETTINGS_TARGET || target.starts_with(SKY_TARGET);
        let Some(model) = self.model.as_mut().filter(|_| !is_of_run) else {
            let is_new = !self.of_run.contains(&warning);
            self.of_run.extend(is_new.then(|| warning.clone()));
            return (is_new || target != SETTINGS_TARGET).then_some(warning);
        };
        let prefix = if warning.starts_with(&model.prefix) { "" } else { &model.prefix };
        let line = format!("{prefix}{warning}");
        model.seen.insert(line.clone()).then(|| {
            model.lines.push(line.clone());
            line
        })
    }
}

impl log::Log for Logger {
    /// Only this crate's records count: the viewer's dependencies log much that is harmless. The exception is the
    /// file dialog's error, which is the only sign that a system has no dialog.
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("triptych")
            || metadata.target() == FILE_DIALOG_TARGET && metadata.level() == log::Level::Error
    }

    fn log(&self, record: &log::Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        match record.level() {
            log::Level::Error => print::note(format_args!("error: {}", name_flags(record.args()))),
            log::Level::Warn => {
                let line = state().remember(record.target(), name_flags(record.args()));
                line.inspect(|line| print::note(format_args!("warning: {line}")));
            }
            _ if record.target() == PRINTF_TARGET || state().is_verbose => {
                print::note(record.args())
            }
            _ => {}
        }
    }

    fn flush(&self) {}
}
