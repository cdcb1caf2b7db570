//! Warnings about what an import left out or changed.
//!
//! They are held back until the import succeeds, so that a failure is one message. They come out
//! deduplicated and sorted, whichever thread found them first.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

#[derive(Default)]
pub(super) struct Warnings(Mutex<BTreeSet<String>>);

impl Warnings {
    pub fn add(&self, warning: impl Into<String>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.into());
    }

    pub fn leave_out_lights(&self) {
        self.add("lights are left out: the format gives them no physical units");
    }

    /// The first three warnings in brackets, to append to an error that they may explain. Empty if
    /// there are none.
    pub fn hint(&self) -> String {
        let lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let first: Vec<_> = lines.iter().take(3).map(String::as_str).collect();
        if first.is_empty() { String::new() } else { format!(" ({})", first.join("; ")) }
    }

    pub fn into_lines(self) -> Vec<String> {
        Vec::from_iter(self.0.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
