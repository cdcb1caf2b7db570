//! Progressive refinement and dynamic resolution: when the picture starts again, and at what size.

use std::time::{Duration, Instant};

use triptych_picture::Aov;

use crate::render::{Denoiser, Schedule, Settings, Tonemap};

/// How long the camera must keep still before a downscaled picture is redrawn at full resolution.
const SETTLE_DELAY: Duration = Duration::from_millis(200);
/// The time that a frame may take while the camera moves.
const MOVING_FRAME_BUDGET_MS: f64 = 33.0;
/// Beyond this divisor, a frame is bound by geometry and not by pixels.
const MAX_RESOLUTION_DIVISOR: u32 = 4;

#[derive(Default)]
pub struct Refinement {
    /// The schedule of the picture's session, or `None` if that is yet to start.
    pub schedule: Option<Schedule>,
    /// The settings and AOV of the frames accumulated so far.
    request: Option<(Settings, Aov)>,
    /// The ratio of the window's resolution to the picture's, along each axis.
    resolution_divisor: u32,
    /// The resolution divisor that would keep a moving camera within the frame budget.
    moving_divisor: u32,
    moved_at: Option<Instant>,
}

impl Refinement {
    /// Restarts if the request has changed, or the camera has come to rest. Returns whether the
    /// request has changed.
    pub fn set_request(&mut self, settings: &Settings, aov: Aov, now: Instant) -> bool {
        // Tone mapping follows accumulation, so a change to it keeps the samples.
        let request =
            Some((Settings { exposure: 0.0, tonemap: Tonemap::None, ..settings.clone() }, aov));
        let is_new = self.request != request;
        if is_new {
            let has_moved = self.request.as_ref().is_some_and(|(previous, _)| {
                previous.camera != settings.camera || previous.size != settings.size
            });
            self.resolution_divisor = if has_moved { self.moving_divisor.max(1) } else { 1 };
            (self.request, self.moved_at, self.schedule) = (request, Some(now), None);
        } else if self.is_downscaled()
            && self.moved_at.is_some_and(|then| then + SETTLE_DELAY <= now)
        {
            (self.resolution_divisor, self.schedule) = (1, None);
        }
        is_new
    }

    /// Restarts for a scene that has moved, which the settings do not show.
    pub fn note_motion(&mut self, now: Instant) {
        (self.resolution_divisor, self.moved_at, self.schedule) =
            (self.moving_divisor.max(1), Some(now), None);
    }

    /// The settings to render with: while the camera moves, perhaps one sample of fewer pixels.
    pub fn scaled(&self, settings: &Settings) -> Settings {
        let size = settings.size.map(|side| side.div_ceil(self.resolution_divisor.max(1)));
        Settings {
            size,
            samples: if self.is_downscaled() { Some(1) } else { settings.samples },
            denoiser: if self.is_downscaled() { Denoiser::Atrous } else { settings.denoiser },
            ..settings.clone()
        }
    }

    pub fn resolution_divisor(&self) -> u32 {
        self.resolution_divisor
    }

    /// Whether there is a frame to render now. A downscaled picture gets only its first.
    pub fn wants_frame(&self) -> bool {
        self.schedule.as_ref().is_none_or(|schedule| {
            if self.is_downscaled() {
                schedule.frames_done() == 0
            } else {
                schedule.frames_left() > 0
            }
        })
    }

    /// Whether exactly this many more frames will finish the picture.
    pub fn has_frames_left(&self, frames: u32) -> bool {
        !self.is_downscaled()
            && self.schedule.as_ref().is_some_and(|schedule| schedule.frames_left() == frames)
    }

    /// When there is next a frame to render, unless the picture is finished.
    pub fn next_due(&self) -> Option<Instant> {
        let wait = if self.wants_frame() { Duration::ZERO } else { SETTLE_DELAY };
        self.moved_at.filter(|_| !self.has_frames_left(0)).map(|moved_at| moved_at + wait)
    }

    /// Adapts the resolution divisor for a moving camera to the time that a frame took.
    pub fn record_frame_time(&mut self, milliseconds: f64) {
        let wanted =
            f64::from(self.resolution_divisor) * (milliseconds / MOVING_FRAME_BUDGET_MS).sqrt();
        self.moving_divisor = (wanted.ceil() as u32).clamp(1, MAX_RESOLUTION_DIVISOR);
    }

    fn is_downscaled(&self) -> bool {
        self.resolution_divisor > 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(x: f64) -> Settings {
        let mut settings = Settings { samples: Some(4), ..Settings::default() };
        settings.camera.eye = Some([x, 0.0, 1.0]);
        settings
    }

    /// Runs the frames that are wanted, and returns the picture's size and their number.
    fn run(refinement: &mut Refinement) -> ([u32; 2], u32) {
        let Settings { size, samples, .. } = refinement.scaled(&from(0.0));
        refinement
            .schedule
            .get_or_insert_with(|| Schedule::new(size, samples.unwrap(), 0, u32::MAX));
        let mut frames = 0;
        while refinement.wants_frame() {
            refinement.schedule.as_mut().unwrap().advance();
            frames += 1;
        }
        (size, frames)
    }

    #[test]
    fn a_resting_camera_takes_its_samples_and_keeps_them_through_a_change_of_exposure() {
        let (mut refinement, now) = (Refinement::default(), Instant::now());
        refinement.set_request(&from(0.0), Aov::Color, now);
        assert_eq!(run(&mut refinement), ([1280, 720], 4));
        refinement.set_request(
            &Settings { exposure: 1.0, ..from(0.0) },
            Aov::Color,
            now + SETTLE_DELAY,
        );
        assert_eq!((refinement.wants_frame(), refinement.next_due()), (false, None));
    }

    #[test]
    fn only_a_slow_device_draws_a_moving_camera_coarsely_and_only_until_it_rests() {
        for (milliseconds, moving, resting_frames) in
            [(5.0, ([1280, 720], 4), 0), (120.0, ([640, 360], 1), 4)]
        {
            let (mut refinement, now) = (Refinement::default(), Instant::now());
            refinement.set_request(&from(0.0), Aov::Color, now);
            refinement.record_frame_time(milliseconds);
            refinement.set_request(&from(1.0), Aov::Color, now);
            assert_eq!(run(&mut refinement), moving);
            refinement.set_request(&from(1.0), Aov::Color, refinement.next_due().unwrap_or(now));
            assert_eq!(run(&mut refinement), ([1280, 720], resting_frames));
            assert!(refinement.has_frames_left(0));
        }
    }

    #[test]
    fn a_slow_device_plays_an_animation_coarsely() {
        let (mut refinement, now) = (Refinement::default(), Instant::now());
        refinement.set_request(&from(0.0), Aov::Color, now);
        refinement.record_frame_time(120.0);
        refinement.note_motion(now);
        refinement.set_request(&from(0.0), Aov::Color, now + SETTLE_DELAY / 10);
        assert_eq!(run(&mut refinement), ([640, 360], 1));
    }
}
