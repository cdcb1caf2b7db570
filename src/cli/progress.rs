//! How far `render` has got, and Ctrl+C.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use indicatif::ProgressBar;

use super::{print, signals};
use crate::render::ProgressCallback;

/// The bar's steps for one model.
const STEPS: u64 = 1 << 30;

#[derive(Debug)]
pub struct Progress {
    bar: ProgressBar,
    /// The bar's steps before the picture that is being drawn, and within it.
    span: [AtomicU64; 2],
    /// What that picture has, and is to have.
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

    /// From now on the first Ctrl+C ends the picture with the samples that it has, and the second
    /// ends the program.
    pub fn catch_ctrl_c(self: &Arc<Self>) -> Result<()> {
        let progress = Arc::downgrade(self);
        signals::on_interrupt(move || {
            progress.upgrade().is_some_and(|progress| !progress.is_interrupted.swap(true, Relaxed))
        })
    }

    /// Starts on one of the `pictures` of a model. Both are counted from 0.
    pub fn begin(&self, model: usize, [picture, pictures]: [u32; 2], message: String) {
        let length = STEPS / u64::from(pictures);
        let start = model as u64 * STEPS + u64::from(picture) * length;
        self.span.iter().zip([start, length]).for_each(|(kept, value)| kept.store(value, Relaxed));
        self.bar.set_position(start);
        self.bar.set_message(message);
    }

    /// What to tell the user, if they have stopped the run.
    pub fn interruption(&self) -> Option<String> {
        let (taken, wanted) = *self.samples.lock().unwrap_or_else(PoisonError::into_inner);
        self.is_cancelled().then(|| format!("stopped after {} of {wanted} samples", taken.floor()))
    }
}

impl ProgressCallback for Progress {
    fn note(&self, samples: f64, wanted: u32) {
        *self.samples.lock().unwrap_or_else(PoisonError::into_inner) = (samples, wanted);
        let [start, length] = self.span.each_ref().map(|it| it.load(Relaxed));
        self.bar.set_position(start + (samples / f64::from(wanted) * length as f64) as u64);
    }

    fn is_cancelled(&self) -> bool {
        self.is_interrupted.load(Relaxed)
    }
}
