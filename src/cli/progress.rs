//! The progress bar of `render`, and its cancellation by Ctrl+C.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use indicatif::ProgressBar;

use super::{print, signals};
use crate::render::ProgressCallback;

/// The number of progress bar steps for each model.
const STEPS: u64 = 1 << 30;

#[derive(Debug)]
pub struct Progress {
    bar: ProgressBar,
    /// The current image's part of the bar, in steps: its start and its length.
    span: [AtomicU64; 2],
    /// The current image's sample count: accumulated so far, and the target.
    samples: Mutex<(f64, u32)>,
    is_interrupted: AtomicBool,
}

impl Progress {
    pub fn new(models: usize, is_shown: bool) -> Arc<Self> {
        let bar = if is_shown {
            print::progress_bar(models as u64 * STEPS)
        } else {
            ProgressBar::hidden()
        };
        let (span, samples, is_interrupted) = Default::default();
        Arc::new(Self { bar, span, samples, is_interrupted })
    }

    /// From now on, the first Ctrl+C finishes the image with the samples accumulated so far, and
    /// the second ends the program.
    pub fn catch_ctrl_c(self: &Arc<Self>) -> Result<()> {
        let progress = Arc::downgrade(self);
        signals::on_interrupt(move || {
            progress.upgrade().is_some_and(|progress| !progress.is_interrupted.swap(true, Relaxed))
        })
    }

    /// Moves the bar to one of a model's `pictures`. `model` and `picture` count from 0.
    pub fn begin(&self, model: usize, [picture, pictures]: [u32; 2], message: String) {
        let length = STEPS / u64::from(pictures);
        let start = model as u64 * STEPS + u64::from(picture) * length;
        self.span.iter().zip([start, length]).for_each(|(slot, value)| slot.store(value, Relaxed));
        self.bar.set_position(start);
        self.bar.set_message(message);
    }

    /// The message to print if the user has interrupted the run.
    pub fn interruption(&self) -> Option<String> {
        let (taken, wanted) = *self.samples.lock().unwrap_or_else(PoisonError::into_inner);
        self.is_cancelled().then(|| format!("stopped after {} of {wanted} samples", taken.floor()))
    }
}

impl ProgressCallback for Progress {
    fn note(&self, samples: f64, wanted: u32) {
        *self.samples.lock().unwrap_or_else(PoisonError::into_inner) = (samples, wanted);
        let [start, length] = self.span.each_ref().map(|steps| steps.load(Relaxed));
        self.bar.set_position(start + (samples / f64::from(wanted) * length as f64) as u64);
    }

    fn is_cancelled(&self) -> bool {
        self.is_interrupted.load(Relaxed)
    }
}
