//! Statistics of the window's frames: timings, culling and memory.

use std::collections::VecDeque;
use std::fmt;

use crate::flags::name_flags;
use crate::gpu::MemoryStats;
use crate::graph::PassTime;
use crate::render::{Counts, SHADING};

#[derive(Default)]
pub struct Report {
    /// The number of frames that have been presented, or rendered between two that were.
    pub frames: u64,
    /// The pass timings of the latest frames that accumulated a sample, oldest first.
    pub history: VecDeque<Vec<PassTime>>,
    /// The time that the latest of those frames took, in milliseconds.
    pub frame_ms: Option<f64>,
    /// The amount of geometry that survives culling, or `None` until it has been counted.
    pub cull_stats: Option<Counts>,
    /// The names of the images of the latest render graph that accumulated a sample.
    pub images: Vec<String>,
    pub memory_stats: MemoryStats,
    /// Why the scene cannot be drawn with the current settings, if it cannot.
    pub draw_error: Option<String>,
}

impl Report {
    pub const HISTORY: usize = 64;

    pub fn last_times(&self) -> &[PassTime] {
        self.history.back().map_or(&[], Vec::as_slice)
    }

    pub(super) fn fail(&mut self, error: &anyhow::Error) {
        log::error!("{error:#}");
        self.draw_error = Some(name_flags(error));
    }

    /// Takes in a frame that has only run what follows shading again, such as users' passes.
    pub(super) fn amend(&mut self, images: Vec<String>, times: &[PassTime]) {
        let new = Vec::from_iter(images.into_iter().filter(|name| !self.images.contains(name)));
        self.images.extend(new);
        if let Some(last) = self.history.back_mut() {
            last.truncate(
                last.iter().rposition(|time| time.group == SHADING).map_or(0, |index| index + 1),
            );
            last.extend(times.iter().filter(|time| time.group != SHADING).cloned());
        }
    }

    pub(super) fn push_times(&mut self, times: Vec<PassTime>) {
        if self.history.len() == Self::HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(times);
    }
}

impl fmt::Display for Report {
    /// Formats the report as one line, for `--verbose`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let MemoryStats { allocations, descriptors, .. } = self.memory_stats;
        write!(f, "at rest after {} frames, with {allocations} allocations", self.frames)?;
        write!(f, " and {descriptors} descriptors")?;
        if let Some(Counts { instances, clusters, triangles }) = self.cull_stats {
            write!(
                f,
                "; culling left {instances} instances, {clusters} clusters, {triangles} triangles"
            )?;
        }
        for group in self.last_times().chunk_by(|a, b| a.group == b.group) {
            let names: Vec<_> = group.iter().map(|time| time.name.as_str()).collect();
            write!(f, "; {} ({})", group[0].group, names.join(", "))?;
        }
        Ok(())
    }
}
