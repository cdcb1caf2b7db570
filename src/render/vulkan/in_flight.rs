//! The frames that the device is still rendering while the host records the next.

use std::collections::VecDeque;

use anyhow::Result;
use triptych_scene::FlatScene;

use super::readback::Readbacks;
use crate::graph::Submitted;
use crate::passes::{Budget, Reports};
use crate::render::backend::{FrameReport, Pacing};

/// The limit on frames in flight, each of which holds descriptors and host buffers.
const MAX_FRAMES: usize = 16;

pub struct FrameInFlight {
    pub submitted: Submitted,
    pub reports: Reports,
    pub readbacks: Readbacks,
    pub pacing: Pacing,
}

/// The submitted frames that have not been waited for, oldest first.
#[derive(Default)]
pub struct FramesInFlight(VecDeque<FrameInFlight>);

impl FramesInFlight {
    /// Adds a frame, and waits as its pacing asks. More than `max_pixels` are in flight only in two frames, which
    /// keeps cancelling quick. Returns `None` if a list has overflowed.
    pub fn push(
        &mut self,
        mut frame: FrameInFlight,
        max_pixels: u64,
        budget: &mut Budget,
        scene: &FlatScene,
    ) -> Result<Option<FrameReport>> {
        let (pacing, images) = (frame.pacing, std::mem::take(&mut frame.readbacks.images));
        let presented = self.0.iter().rposition(|earlier| earlier.pacing == Pacing::Presented);
        // An error or an overflow abandons the later frames too, which had the same capacities.
        let mut frames = std::mem::take(&mut self.0);
        frames.push_back(frame);
        let pixels: u64 = frames.iter().map(|frame| u64::from(frame.readbacks.pixels)).sum();
        let is_full = frames.len() > MAX_FRAMES || frames.len() > 2 && pixels > max_pixels;
        let due = match (pacing, presented) {
            (Pacing::Blocking, _) => frames.len(),
            (Pacing::Presented, Some(index)) => index + 1,
            _ if is_full => frames.len().div_ceil(2),
            _ => 0,
        };
        let rest = frames.split_off(due);
        let Some(last) = frames.back() else {
            self.0 = rest;
            return Ok(Some(FrameReport { images, ..FrameReport::default() }));
        };
        // The queue runs in order, so one wait serves for all.
        last.submitted.block()?;
        let mut report = FrameReport::default();
        for FrameInFlight { submitted, reports, readbacks, .. } in frames {
            let mut finished = submitted.finish()?;
            finished.fault.take().map_or(Ok(()), Err)?;
            if !budget.lists_fit(reports, &finished)? {
                return Ok(None);
            }
            let latest = readbacks.collect(finished, scene);
            report = FrameReport { drawn: latest.drawn.or(report.drawn), ..latest };
        }
        self.0 = rest;
        Ok(Some(FrameReport { images, ..report }))
    }
}
