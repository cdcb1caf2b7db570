//! Which sample the window's next frame takes, and at what size.

use std::time::{Duration, Instant};

use glam::DVec2;

use crate::picture::Aov;
use crate::render::view::jitters;
use crate::render::{Settings, Tonemap};

/// How long the camera must keep still before a coarse picture is drawn again in full.
const REST: Duration = Duration::from_millis(200);
/// What a frame may cost while the camera moves.
const MOVING_MILLISECONDS: f64 = 33.0;
/// Past this, geometry and not pixels is what a frame costs.
const MOST_COARSENESS: u32 = 4;

#[derive(Default)]
pub struct Progress {
    /// What the samples so far are of.
    subject: Option<(Settings, Aov)>,
    jitters: Vec<DVec2>,
    taken: u32,
    /// How many of the window's pixels lie along one of the picture's.
    coarseness: u32,
    /// The coarseness that would keep a moving camera smooth.
    affordable: u32,
    moved_at: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub jitter: DVec2,
    /// How many samples the picture has already.
    pub earlier: u32,
}

impl Progress {
    /// Starts again if the subject is not the one that it was, or the camera has come to rest.
    /// Returns whether it was the former.
    pub fn aim(&mut self, settings: &Settings, aov: Aov, now: Instant) -> bool {
        // The tone curve comes after the samples.
        let settings = Settings { exposure: 0.0, tonemap: Tonemap::None, ..settings.clone() };
        match &self.subject {
            Some((known, output)) if (known, *output) == (&settings, aov) => {
                if self.is_coarse() && self.next_due().is_some_and(|due| due <= now) {
                    (self.taken, self.coarseness) = (0, 1);
                }
                false
            }
            known => {
                let has_moved = known.as_ref().is_some_and(|(known, _)| {
                    known.camera != settings.camera || known.size != settings.size
                });
                self.coarseness = if has_moved { self.affordable.max(1) } else { 1 };
                let count = if aov == Aov::Color { settings.sample_count() } else { 1 };
                self.jitters = spread(jitters(count, settings.seed));
                (self.subject, self.taken, self.moved_at) = (Some((settings, aov)), 0, Some(now));
                true
            }
        }
    }

    /// Forgets the samples so far.
    pub fn restart(&mut self) {
        self.taken = 0;
    }

    /// The size to draw a view of this size at.
    pub fn size(&self, view: [u32; 2]) -> [u32; 2] {
        view.map(|side| side.div_ceil(self.coarseness.max(1)))
    }

    pub fn coarseness(&self) -> u32 {
        self.coarseness
    }

    /// The samples that the picture has, and that it will have.
    pub fn samples(&self) -> [u32; 2] {
        [self.taken, self.jitters.len() as u32]
    }

    /// `None` when there is none to take just now.
    pub fn step(&self) -> Option<Step> {
        let jitter = match self.is_coarse() {
            true => (self.taken == 0).then_some(DVec2::ZERO),
            false => self.jitters.get(self.taken as usize).copied(),
        };
        jitter.map(|jitter| Step { jitter, earlier: self.taken })
    }

    pub fn advance(&mut self) {
        self.taken += 1;
    }

    /// Whether the picture will be finished after this many more samples.
    pub fn lacks(&self, samples: u32) -> bool {
        !self.is_coarse() && self.taken + samples == self.jitters.len() as u32
    }

    /// When there is next a sample to take, unless the picture is finished.
    pub fn next_due(&self) -> Option<Instant> {
        let wait = if self.step().is_some() { Duration::ZERO } else { REST };
        self.moved_at.filter(|_| !self.lacks(0)).map(|moved_at| moved_at + wait)
    }

    /// Takes note of what a sample cost.
    pub fn learn(&mut self, coarseness: u32, milliseconds: f64) {
        let wanted = f64::from(coarseness) * (milliseconds / MOVING_MILLISECONDS).sqrt();
        self.affordable = (wanted.ceil() as u32).clamp(1, MOST_COARSENESS);
    }

    fn is_coarse(&self) -> bool {
        self.coarseness > 1
    }
}

/// The samples, which come row by row, in an order whose every beginning covers the pixel.
fn spread(jitters: Vec<DVec2>) -> Vec<DVec2> {
    let mut rows: Vec<usize> = (0..jitters.len()).collect();
    rows.sort_by(|&a, &b| golden(a).total_cmp(&golden(b)));
    rows.into_iter().map(|row| jitters[row]).collect()
}

fn golden(index: usize) -> f64 {
    (index as f64 * std::f64::consts::GOLDEN_RATIO).fract()
}

#[cfg(test)]
mod tests {
    use super::*;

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
        progress.aim(&from(0.0), Aov::Color, now);
        let mut taken = finish(&mut progress);
        taken.sort_by(|a, b| a.y.total_cmp(&b.y));
        assert_eq!(taken, jitters(4, 0));

        progress.aim(&Settings { exposure: 1.0, ..from(0.0) }, Aov::Color, now + REST);
        assert_eq!((progress.step(), progress.next_due()), (None, None));
    }

    #[test]
    fn only_a_slow_device_draws_a_moving_camera_coarsely_and_only_until_it_rests() {
        for (milliseconds, moving_size) in [(5.0, [1280, 720]), (120.0, [640, 360])] {
            let (mut progress, now) = (Progress::default(), Instant::now());
            progress.aim(&from(0.0), Aov::Color, now);
            progress.learn(1, milliseconds);
            progress.aim(&from(1.0), Aov::Color, now);
            assert_eq!(progress.size([1280, 720]), moving_size);
            progress.advance();

            progress.aim(&from(1.0), Aov::Color, progress.next_due().unwrap());
            assert_eq!(progress.size([1280, 720]), [1280, 720]);
            finish(&mut progress);
            assert_eq!(progress.samples(), [4, 4]);
        }
    }
}
