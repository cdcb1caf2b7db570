//! The progress bar of `render`, and its cancellation by Ctrl+C.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use indicatif::ProgressBar;

use super::{print, signals};
use crate::{Picture, Session};

/// The number of progress bar steps for each model.
const STEPS: u64 = 1 << 30;

pub struct Progress {
    bar: ProgressBar,
    /// The part of the progress bar that the current image spans, in steps: its start and length.
    span: [u64; 2],
    /// The last image's sample count: accumulated, and wanted.
    samples: [u32; 2],
    is_interrupted: Arc<AtomicBool>,
}

impl Progress {
    pub fn new(models: usize, is_shown: bool) -> Self {
        let bar = if is_shown {
            print::progress_bar(models as u64 * STEPS)
        } else {
            ProgressBar::hidden()
        };
        Self { bar, span: [0; 2], samples: [0; 2], is_interrupted: Arc::default() }
    }

    /// Installs a handler by which the first Ctrl+C finishes the image with the samples accumulated
    /// so far, and the second ends the program.
    pub fn catch_ctrl_c(&self) -> Result<()> {
        let is_interrupted = Arc::downgrade(&self.is_interrupted);
        signals::on_interrupt(move || {
            is_interrupted.upgrade().is_some_and(|flag| !flag.swap(true, Relaxed))
        })
    }

    /// Moves the progress bar to the start of `picture`, out of a model's `pictures`. `model` and
    /// `picture` count from 0.
    pub fn begin(&mut self, model: usize, [picture, pictures]: [u32; 2], message: String) {
        let length = STEPS / u64::from(pictures);
        self.span = [model as u64 * STEPS + u64::from(picture) * length, length];
        self.bar.set_position(self.span[0]);
        self.bar.set_message(message);
    }

    /// Runs a session to its end, or until Ctrl+C, and moves the bar along with it.
    pub fn follow(&mut self, mut session: Session) -> Result<Vec<Picture>> {
        let [start, length] = self.span;
        loop {
            if self.is_interrupted.load(Relaxed) {
                session.cancel();
            }
            if !session.step()? {
                self.samples = [session.samples(), session.plan().samples()];
                return Ok(session.finish()?);
            }
            self.bar.set_position(start + (session.progress() * length as f64) as u64);
        }
    }

    /// The message to print if the user has interrupted the run.
    pub fn interruption(&self) -> Option<String> {
        let [taken, wanted] = self.samples;
        self.is_interrupted
            .load(Relaxed)
            .then(|| format!("stopped after {taken} of {wanted} samples"))
    }
}
