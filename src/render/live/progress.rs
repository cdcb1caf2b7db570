//! Progressive accumulation and dynamic resolution: the next frame's sample and size.

use std::time::{Duration, Instant};

use triptych_picture::Aov;

use crate::render::schedule::{Schedule, Step};
use crate::render::{Settings, Tonemap};

/// How long the camera must keep still before a downscaled picture is redrawn at full resolution.
const SETTLE_DELAY: Duration = Duration::from_millis(200);
/// The time that a frame may take while the camera moves.
const MOVING_FRAME_BUDGET_MS: f64 = 33.0;
/// Beyond this divisor, a frame is bound by geometry and not by pixels.
const MAX_RESOLUTION_DIVISOR: u32 = 4;

#[derive(Default)]
pub struct Progress {
    /// The settings and AOV of the frames accumulated so far.
    subject: Option<(Settings, Aov)>,
    band_pixels: u32,
    schedule: Schedule,
    /// The number of frames drawn since the restart, including the preview.
    frames_drawn: u32,
    /// The ratio of the window's resolution to the picture's, along each axis.
    resolution_divisor: u32,
    /// The resolution divisor that would keep a moving camera within the frame budget.
    moving_divisor: u32,
    moved_at: Option<Instant>,
}

impl Progress {
    /// Restarts if the subject has changed, or the camera has come to rest. Returns whether the
    /// subject has changed.
    pub fn set_subject(
        &mut self,
        settings: &Settings,
        aov: Aov,
        band_pixels: u32,
        now: Instant,
    ) -> bool {
        // Tone mapping follows accumulation, so a change to it keeps the samples.
        let settings = Settings { exposure: 0.0, tonemap: Tonemap::None, ..settings.clone() };
        let is_new = self
            .subject
            .as_ref()
            .is_none_or(|(last_settings, last_aov)| (last_settings, *last_aov) != (&settings, aov));
        if is_new {
            let has_moved = self.subject.as_ref().is_some_and(|(previous, _)| {
                previous.camera != settings.camera || previous.size != settings.size
            });
            self.resolution_divisor = if has_moved { self.moving_divisor.max(1) } else { 1 };
            self.moved_at = Some(now);
        } else if self.is_downscaled()
            && self.moved_at.is_some_and(|then| then + SETTLE_DELAY <= now)
        {
            self.resolution_divisor = 1;
        } else if band_pixels == self.band_pixels {
            return false;
        }
        (self.subject, self.band_pixels) = (Some((settings, aov)), band_pixels);
        self.plan();
        is_new
    }

    /// Builds the schedule for the subject and the resolution divisor, and restarts.
    fn plan(&mut self) {
        let Some((settings, aov)) = &self.subject else { return };
        let (count, band) = match aov {
            Aov::Color if self.is_downscaled() => (1, self.band_pixels),
            Aov::Color => (settings.sample_count(), self.band_pixels),
            _ => (1, u32::MAX),
        };
        self.schedule = Schedule::new(self.size(settings.size), count, settings.seed, band);
        self.frames_drawn = 0;
    }

    /// Forgets the samples so far.
    pub fn restart(&mut self) {
        self.frames_drawn = 0;
    }

    /// Restarts for a scene that has moved, which the settings do not show.
    pub fn note_motion(&mut self, now: Instant) {
        (self.resolution_divisor, self.moved_at) = (self.moving_divisor.max(1), Some(now));
        self.plan();
    }

    /// The render resolution for a viewport of this size.
    pub fn size(&self, view: [u32; 2]) -> [u32; 2] {
        view.map(|side| side.div_ceil(self.resolution_divisor.max(1)))
    }

    pub fn resolution_divisor(&self) -> u32 {
        self.resolution_divisor
    }

    /// The accumulated and the total sample counts.
    pub fn samples(&self) -> [u32; 2] {
        [
            self.frames_drawn.saturating_sub(self.preview_frames()) / self.schedule.bands(),
            self.schedule.samples(),
        ]
    }

    /// The next step to draw, or `None` if there is none for now.
    pub fn step(&self) -> Option<Step> {
        match self.frames_drawn.checked_sub(self.preview_frames()) {
            None => Some(Step { rows: None, ..Step::only(0) }),
            Some(_) if self.is_downscaled() && self.frames_drawn > 0 => None,
            // A device that needs bands has no time to denoise each of them.
            Some(frame) => (self.schedule.step(frame)).map(|step| Step {
                is_presented: step.is_presented || self.preview_frames() == 0,
                ..step
            }),
        }
    }

    pub fn advance(&mut self) {
        self.frames_drawn += 1;
    }

    /// Whether exactly this many more frames will finish the picture.
    pub fn has_frames_left(&self, frames: u32) -> bool {
        !self.is_downscaled()
            && self.frames_drawn + frames == self.preview_frames() + self.schedule.frames()
    }

    /// When there is next a sample to take, unless the picture is finished.
    pub fn next_due(&self) -> Option<Instant> {
        let wait = if self.step().is_some() { Duration::ZERO } else { SETTLE_DELAY };
        self.moved_at.filter(|_| !self.has_frames_left(0)).map(|moved_at| moved_at + wait)
    }

    /// Adapts the resolution divisor for a moving camera to the time that a frame took.
    pub fn record_frame_time(&mut self, resolution_divisor: u32, milliseconds: f64) {
        let wanted = f64::from(resolution_divisor) * (milliseconds / MOVING_FRAME_BUDGET_MS).sqrt();
        self.moving_divisor = (wanted.ceil() as u32).clamp(1, MAX_RESOLUTION_DIVISOR);
    }

    /// The number of preview frames: one of the whole picture if it comes in bands, or else none.
    fn preview_frames(&self) -> u32 {
        (self.schedule.bands() > 1).into()
    }

    fn is_downscaled(&self) -> bool {
        self.resolution_divisor > 1
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec2;

    use super::*;
    use crate::render::schedule::jitters;

    fn from(x: f64) -> Settings {
        let mut settings = Settings::default();
        settings.camera.eye = Some([x, 0.0, 1.0]);
        settings
    }

    fn finish(progress: &mut Progress) -> Vec<DVec2> {
        let steps = std::iter::from_fn(|| progress.step().inspect(|_| progress.advance()));
        steps.map(|step| step.jitter).collect()
    }

    #[test]
    fn a_resting_camera_takes_the_samples_of_a_render_and_then_none() {
        let (mut progress, now) = (Progress::default(), Instant::now());
        progress.set_subject(&from(0.0), Aov::Color, u32::MAX, now);
        let mut taken = finish(&mut progress);
        taken.sort_by(|a, b| a.y.total_cmp(&b.y));
        assert_eq!(taken, jitters(4, 0));

        progress.set_subject(
            &Settings { exposure: 1.0, ..from(0.0) },
            Aov::Color,
            u32::MAX,
            now + SETTLE_DELAY,
        );
        assert_eq!((progress.step(), progress.next_due()), (None, None));
    }

    #[test]
    fn only_a_slow_device_draws_a_moving_camera_coarsely_and_only_until_it_rests() {
        for (milliseconds, moving_size) in [(5.0, [1280, 720]), (120.0, [640, 360])] {
            let (mut progress, now) = (Progress::default(), Instant::now());
            progress.set_subject(&from(0.0), Aov::Color, u32::MAX, now);
            progress.record_frame_time(1, milliseconds);
            progress.set_subject(&from(1.0), Aov::Color, u32::MAX, now);
            assert_eq!(progress.size([1280, 720]), moving_size);
            progress.advance();

            progress.set_subject(&from(1.0), Aov::Color, u32::MAX, progress.next_due().unwrap());
            assert_eq!(progress.size([1280, 720]), [1280, 720]);
            finish(&mut progress);
            assert_eq!(progress.samples(), [4, 4]);
        }
    }

    #[test]
    fn a_slow_device_plays_an_animation_coarsely() {
        let (mut progress, now) = (Progress::default(), Instant::now());
        progress.set_subject(&from(0.0), Aov::Color, u32::MAX, now);
        progress.record_frame_time(1, 120.0);
        progress.note_motion(now);
        progress.set_subject(&from(0.0), Aov::Color, u32::MAX, now + SETTLE_DELAY / 10);
        assert_eq!(progress.size([1280, 720]), [640, 360]);
        assert_eq!(progress.step().unwrap().rows, Some(0..360));
    }

    #[test]
    fn bands_follow_a_preview_and_only_the_last_is_denoised() {
        let (mut progress, settings) =
            (Progress::default(), Settings { samples: Some(1), ..from(0.0) });
        progress.set_subject(&settings, Aov::Color, 1280 * 360, Instant::now());
        let steps = std::iter::from_fn(|| progress.step().inspect(|_| progress.advance()));
        let steps: Vec<_> = steps.map(|step| (step.rows, step.is_presented)).collect();
        assert_eq!(steps, [(None, true), (Some(0..360), false), (Some(360..720), true)]);
        assert!(progress.has_frames_left(0));
    }
}
