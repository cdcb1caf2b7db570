//! Which sample the window's next frame takes, and at what size.

use std::time::{Duration, Instant};

use crate::picture::Aov;
use crate::render::schedule::{Schedule, Step};
use crate::render::{Settings, Tonemap};

/// How long the camera must keep still before a coarse picture is drawn again in full.
const REST: Duration = Duration::from_millis(200);
/// What a frame may cost while the camera moves.
const MOVING_MILLISECONDS: f64 = 33.0;
/// Past this, geometry and not pixels is what a frame costs.
const MAX_RESOLUTION_DIVISOR: u32 = 4;

#[derive(Default)]
pub struct Progress {
    /// What the frames so far are of.
    subject: Option<(Settings, Aov)>,
    band_pixels: u32,
    schedule: Schedule,
    /// Frames so far, the sketch among them.
    taken: u32,
    /// How many of the window's pixels lie along one of the picture's.
    resolution_divisor: u32,
    /// The coarseness that would keep a moving camera smooth.
    affordable: u32,
    moved_at: Option<Instant>,
}

impl Progress {
    /// Starts again if the subject is not the one that it was, or the camera has come to rest.
    /// Returns whether it was the former.
    pub fn aim(&mut self, settings: &Settings, aov: Aov, band_pixels: u32, now: Instant) -> bool {
        // The tone curve comes after the samples.
        let settings = Settings { exposure: 0.0, tonemap: Tonemap::None, ..settings.clone() };
        let is_new =
            self.subject.as_ref().is_none_or(|(it, output)| (it, *output) != (&settings, aov));
        if is_new {
            let has_moved = self.subject.as_ref().is_some_and(|(known, _)| {
                known.camera != settings.camera || known.size != settings.size
            });
            self.resolution_divisor = if has_moved { self.affordable.max(1) } else { 1 };
            self.moved_at = Some(now);
        } else if self.is_coarse() && self.moved_at.is_some_and(|then| then + REST <= now) {
            self.resolution_divisor = 1;
        } else if band_pixels == self.band_pixels {
            return false;
        }
        (self.subject, self.band_pixels) = (Some((settings, aov)), band_pixels);
        self.plan();
        is_new
    }

    /// Starts on the frames that suit the subject and the coarseness.
    fn plan(&mut self) {
        let Some((settings, aov)) = &self.subject else { return };
        let (count, band) = match aov {
            Aov::Color if self.is_coarse() => (1, self.band_pixels),
            Aov::Color => (settings.sample_count(), self.band_pixels),
            _ => (1, u32::MAX),
        };
        self.schedule = Schedule::new(self.size(settings.size), count, settings.seed, band);
        self.taken = 0;
    }

    /// Forgets the samples so far.
    pub fn restart(&mut self) {
        self.taken = 0;
    }

    /// The scene has moved, which the settings do not show.
    pub fn note_motion(&mut self, now: Instant) {
        (self.resolution_divisor, self.moved_at) = (self.affordable.max(1), Some(now));
        self.plan();
    }

    /// The size to draw a view of this size at.
    pub fn size(&self, view: [u32; 2]) -> [u32; 2] {
        view.map(|side| side.div_ceil(self.resolution_divisor.max(1)))
    }

    pub fn resolution_divisor(&self) -> u32 {
        self.resolution_divisor
    }

    /// The samples that the picture has, and that it will have.
    pub fn samples(&self) -> [u32; 2] {
        [
            self.taken.saturating_sub(self.sketches()) / self.schedule.bands(),
            self.schedule.samples(),
        ]
    }

    /// `None` when there is none to take just now.
    pub fn step(&self) -> Option<Step> {
        match self.taken.checked_sub(self.sketches()) {
            None => Some(Step { rows: None, ..Step::only(0) }),
            Some(_) if self.is_coarse() && self.taken > 0 => None,
            // A device that needs bands has no time to denoise each of them.
            Some(frame) => (self.schedule.step(frame))
                .map(|step| Step { is_shown: step.is_shown || self.sketches() == 0, ..step }),
        }
    }

    pub fn advance(&mut self) {
        self.taken += 1;
    }

    /// Whether the picture will be finished after this many more frames.
    pub fn lacks(&self, frames: u32) -> bool {
        !self.is_coarse() && self.taken + frames == self.sketches() + self.schedule.frames()
    }

    /// When there is next a sample to take, unless the picture is finished.
    pub fn next_due(&self) -> Option<Instant> {
        let wait = if self.step().is_some() { Duration::ZERO } else { REST };
        self.moved_at.filter(|_| !self.lacks(0)).map(|moved_at| moved_at + wait)
    }

    /// Takes note of what a frame cost.
    pub fn learn(&mut self, resolution_divisor: u32, milliseconds: f64) {
        let wanted = f64::from(resolution_divisor) * (milliseconds / MOVING_MILLISECONDS).sqrt();
        self.affordable = (wanted.ceil() as u32).clamp(1, MAX_RESOLUTION_DIVISOR);
    }

    /// A picture that comes in bands starts with a sketch of the whole.
    fn sketches(&self) -> u32 {
        (self.schedule.bands() > 1).into()
    }

    fn is_coarse(&self) -> bool {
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
        progress.aim(&from(0.0), Aov::Color, u32::MAX, now);
        let mut taken = finish(&mut progress);
        taken.sort_by(|a, b| a.y.total_cmp(&b.y));
        assert_eq!(taken, jitters(4, 0));

        progress.aim(&Settings { exposure: 1.0, ..from(0.0) }, Aov::Color, u32::MAX, now + REST);
        assert_eq!((progress.step(), progress.next_due()), (None, None));
    }

    #[test]
    fn only_a_slow_device_draws_a_moving_camera_coarsely_and_only_until_it_rests() {
        for (milliseconds, moving_size) in [(5.0, [1280, 720]), (120.0, [640, 360])] {
            let (mut progress, now) = (Progress::default(), Instant::now());
            progress.aim(&from(0.0), Aov::Color, u32::MAX, now);
            progress.learn(1, milliseconds);
            progress.aim(&from(1.0), Aov::Color, u32::MAX, now);
            assert_eq!(progress.size([1280, 720]), moving_size);
            progress.advance();

            progress.aim(&from(1.0), Aov::Color, u32::MAX, progress.next_due().unwrap());
            assert_eq!(progress.size([1280, 720]), [1280, 720]);
            finish(&mut progress);
            assert_eq!(progress.samples(), [4, 4]);
        }
    }

    #[test]
    fn a_slow_device_plays_an_animation_coarsely() {
        let (mut progress, now) = (Progress::default(), Instant::now());
        progress.aim(&from(0.0), Aov::Color, u32::MAX, now);
        progress.learn(1, 120.0);
        progress.note_motion(now);
        progress.aim(&from(0.0), Aov::Color, u32::MAX, now + REST / 10);
        assert_eq!(progress.size([1280, 720]), [640, 360]);
        assert_eq!(progress.step().unwrap().rows, Some(0..360));
    }

    #[test]
    fn bands_follow_a_sketch_and_only_the_last_is_denoised() {
        let (mut progress, settings) =
            (Progress::default(), Settings { samples: Some(1), ..from(0.0) });
        progress.aim(&settings, Aov::Color, 1280 * 360, Instant::now());
        let steps = std::iter::from_fn(|| progress.step().inspect(|_| progress.advance()));
        let steps: Vec<_> = steps.map(|step| (step.rows, step.is_shown)).collect();
        assert_eq!(steps, [(None, true), (Some(0..360), false), (Some(360..720), true)]);
        assert!(progress.lacks(0));
    }
}
