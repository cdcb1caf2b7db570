//! The result of a command.

/// The result of a command that did not fail. It decides the exit status.
pub enum Outcome {
    Done,
    Different,
    /// Ctrl+C stopped the render, and the samples accumulated so far were written.
    Interrupted,
}

impl Outcome {
    pub fn of(is_same: bool) -> Self {
        if is_same { Self::Done } else { Self::Different }
    }
}
