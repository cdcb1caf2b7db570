//! Handles the signals that end the program, so that none leaves a temporary file behind.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use triptych_base::files::abandon_writes;

/// The exit status that a shell reports for a program that Ctrl+C has ended.
pub const INTERRUPTED: u8 = 130;

static ON_INTERRUPT: OnceLock<Box<dyn Fn() -> bool + Send + Sync>> = OnceLock::new();

/// Offers every Ctrl+C to `handler`. The program ends unless that returns true.
pub fn on_interrupt(handler: impl Fn() -> bool + Send + Sync + 'static) -> Result<()> {
    ON_INTERRUPT.get_or_init(|| Box::new(handler));
    listen()
}

/// Installs the signal handlers. A command calls this before it writes its first file.
pub fn listen() -> Result<()> {
    static IS_LISTENING: AtomicBool = AtomicBool::new(false);
    if IS_LISTENING.swap(true, Relaxed) { Ok(()) } else { start_listener() }
}

fn interrupt(exit_by_default: impl FnOnce()) {
    match ON_INTERRUPT.get() {
        Some(handler) if handler() => {}
        Some(_) => abandon_writes(|| std::process::exit(INTERRUPTED.into())),
        None => abandon_writes(exit_by_default),
    }
}

/// Starts the thread that waits for signals.
#[cfg(unix)]
fn start_listener() -> Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    // `nohup` relies on SIGHUP staying ignored.
    let caught = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ];
    let caught = caught.into_iter().filter(|&signal| signal != SIGHUP || !is_ignored(signal));
    let is_in_background = is_ignored(SIGINT);
    let mut signals = Signals::new(caught).context("cannot listen for signals")?;
    let wait = move || {
        for signal in &mut signals {
            let die = || _ = emulate_default_handler(signal);
            match signal {
                // The write that went past the file size limit fails, and cleans up by itself.
                SIGXFSZ => {}
                // A shell starts its background jobs with both of these ignored.
                SIGINT if is_in_background && ON_INTERRUPT.get().is_none() => {}
                SIGQUIT if is_in_background => {}
                SIGINT => interrupt(die),
                _ => abandon_writes(die),
            }
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop).context("cannot listen for signals")
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "no crate offers a safe way to read a signal's disposition")]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and a null new action makes the call a pure query.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Starts the thread that waits for Ctrl+C.
#[cfg(not(unix))]
fn start_listener() -> Result<()> {
    ctrlc::set_handler(|| interrupt(|| std::process::exit(INTERRUPTED.into())))
        .context("cannot listen for Ctrl+C")
}
