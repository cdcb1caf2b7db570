//! Writing to the terminal. A closed pipe, as after `| head`, is neither an error nor a panic.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};

/// The progress bar, which is suspended while a note is printed.
static BAR: OnceLock<WeakProgressBar> = OnceLock::new();

/// Prints a line of results to standard output.
pub fn line(text: impl Display) -> Result<()> {
    match writeln!(stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

/// Prints a line to standard error.
pub fn note(text: impl Display) {
    // There is nowhere left to report a failure.
    let write = || _ = writeln!(stderr(), "{text}");
    BAR.get().and_then(WeakProgressBar::upgrade).map_or_else(write, |bar| bar.suspend(write));
}

/// Creates the progress bar. It shows only on a terminal, and is cleared when dropped.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}%, {eta} left  {wide_msg}");
    let bar = ProgressBar::new(length).with_style(style.expect("the template is sound"));
    BAR.get_or_init(|| bar.downgrade());
    bar.with_finish(ProgressFinish::AndClear)
}

/// Prints why rendering fell back to the software rasterizer, if it did.
pub fn cpu_fallback(reason: Option<&str>) {
    reason.iter().for_each(|reason| note(format_args!("Drawing on the CPU: {reason}")));
}

/// Prints the exposure that `--exposure auto` has chosen for a model.
pub fn exposure(model: &str, stops: f32) {
    note(format_args!("{model}: --exposure auto chose {stops:+.1} stops"));
}

/// Formats a table, with the first column aligned left and the others right.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let lines = rows.iter().map(|row| {
        let cells = row.iter().enumerate().map(|(column, cell)| match width(column).unwrap_or(0) {
            width if column == 0 => format!("{cell:<width$}"),
            width => format!("{cell:>width$}"),
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}
