//! What the window renders next: the frames of a moving picture, at a size that keeps up with the
//! camera, and then the samples of the picture at rest, as many at a time as the device has time for.

use std::time::{Duration, Instant};

use triptych_picture::Aov;

use crate::render::{Denoiser, Lighting, Schedule, Settings};

/// How long the camera must keep still before a downscaled picture is redrawn at full resolution.
const SETTLE_DELAY: Duration = Duration::from_millis(200);
/// The time that the rendering of one window frame may take.
pub const FRAME_BUDGET: Duration = Duration::from_millis(33);
/// Beyond this divisor, a frame is bound by geometry and not by pixels.
const MAX_RESOLUTION_DIVISOR: u32 = 4;
/// The moving frames that follow a change under traced light, so that the picture is clean when it rests.
const TRACED_MOVING_FRAMES: u32 = 8;
/// The samples that the last moving frame is taken to be worth, with direct and with traced light.
const MOVING_WORTH: [f32; 2] = [4.0, 64.0];

/// The settings without those of the tone curve and of the passes around it. These follow accumulation, so a change
/// to them keeps the samples.
pub fn before_tone_mapping(settings: &Settings) -> Settings {
    let Settings { exposure, tonemap, passes, debug_view, time, frame, mouse, .. } =
        Settings::default();
    Settings { exposure, tonemap, passes, debug_view, time, frame, mouse, ..settings.clone() }
}

#[derive(Default)]
pub struct Refinement {
    /// The schedule of the resting picture's session, or `None` if that is yet to start.
    pub schedule: Option<Schedule>,
    /// The settings and AOV of the frames so far.
    request: Option<(Settings, Aov)>,
    is_resting: bool,
    /// The frames of a moving picture that are still to come. Real-time lighting has no others.
    moving_frames: u32,
    /// The ratio of the window's resolution to that of the last moving frame, along each axis.
    resolution_divisor: u32,
    /// The resolution divisor that would keep a moving camera within the frame budget.
    moving_divisor: u32,
    /// The pixels of the resting picture that the device can render within the frame budget.
    pub affordable_pixels: u32,
    /// Whether a frame has been timed with the present pipeline, lighting and AOV.
    pub knows_cost: bool,
    moved_at: Option<Instant>,
}

impl Refinement {
    /// Restarts if the request has changed, and comes to rest when it is time to. Returns whether the
    /// request has changed.
    pub fn set_request(&mut self, settings: &Settings, aov: Aov, now: Instant) -> bool {
        let request = Some((before_tone_mapping(settings), aov));
        let is_new = self.request != request;
        if is_new {
            let cost_of =
                |(settings, aov): &(Settings, Aov)| (settings.lighting, settings.pipeline, *aov);
            let costs_otherwise =
                self.request.as_ref().map(cost_of) != request.as_ref().map(cost_of);
            self.request = request;
            if costs_otherwise {
                // A traced frame of unknown cost could block the window for seconds.
                self.moving_divisor = if self.is_traced() { MAX_RESOLUTION_DIVISOR } else { 1 };
                (self.affordable_pixels, self.knows_cost) = (0, false);
            }
            self.restart(now);
        } else if !self.is_resting
            && self.moving_frames == 0
            && self.rests_at().is_some_and(|then| then <= now)
        {
            self.is_resting = true;
            if self.is_realtime() {
                self.moving_frames = settings.samples.unwrap_or(1);
            }
        }
        is_new
    }

    /// Starts again with a moving picture, for a change that the settings may not show.
    pub fn restart(&mut self, now: Instant) {
        self.moving_frames = if self.is_traced() { TRACED_MOVING_FRAMES } else { 1 };
        (self.is_resting, self.moved_at, self.schedule) = (false, Some(now), None);
    }

    /// Whether the frames are those of a moving picture, and not the samples of a session.
    pub fn is_temporal(&self) -> bool {
        !self.is_resting || self.is_realtime()
    }

    /// Chooses the size of the moving frame that is about to be rendered, and counts that frame.
    pub fn begin_moving_frame(&mut self) {
        self.resolution_divisor = if self.is_resting { 1 } else { self.moving_divisor };
        self.moving_frames -= 1;
    }

    /// The settings to render with. A moving picture has one sample and TAA, and in the place of traced
    /// light real-time lighting, or on the CPU the denoiser.
    pub fn settings(&self, settings: &Settings, is_on_vulkan: bool) -> Settings {
        let (is_replaced, settings) = (self.is_traced() && !self.is_realtime(), settings.clone());
        if !self.is_temporal() {
            return Settings { taa: false, ..settings };
        }
        Settings {
            size: settings.size.map(|side| side.div_ceil(self.resolution_divisor())),
            lighting: if is_replaced && is_on_vulkan {
                Lighting::Realtime
            } else {
                settings.lighting
            },
            samples: Some(1),
            history: true,
            taa: settings.taa || !self.is_realtime(),
            denoise: is_replaced,
            denoiser: if is_replaced { Denoiser::Atrous } else { settings.denoiser },
            aperture: 0.0,
            ..settings
        }
    }

    /// The samples that the last moving frame is worth, as the resting picture fades in over it.
    pub fn moving_worth(&self) -> f32 {
        MOVING_WORTH[usize::from(self.is_traced())] / self.resolution_divisor.max(1) as f32
    }

    /// The ratio of the window's resolution to the picture's, along each axis.
    pub fn resolution_divisor(&self) -> u32 {
        if self.is_temporal() { self.resolution_divisor.max(1) } else { 1 }
    }

    /// The samples that the resting picture has, or with real-time lighting its frames. `None` while it moves.
    pub fn samples(&self) -> Option<u32> {
        let (settings, _) = self.request.as_ref().filter(|_| self.is_resting)?;
        Some(match self.is_realtime() {
            true => settings.samples.unwrap_or(1) - self.moving_frames,
            false => self.schedule.as_ref().map_or(0, Schedule::samples_done),
        })
    }

    /// Whether there is a frame to render now.
    pub fn wants_frame(&self) -> bool {
        if self.is_temporal() { self.moving_frames > 0 } else { !self.has_frames_left(0) }
    }

    /// Whether exactly this many more frames will finish the picture.
    pub fn has_frames_left(&self, frames: u32) -> bool {
        let left = if self.is_realtime() {
            Some(self.moving_frames)
        } else {
            self.schedule.as_ref().map(Schedule::frames_left)
        };
        self.is_resting && left == Some(frames)
    }

    /// When there is next a frame to render, unless the picture is finished.
    pub fn next_due(&self) -> Option<Instant> {
        if self.wants_frame() {
            self.moved_at
        } else {
            self.rests_at().filter(|_| !self.is_resting)
        }
    }

    /// Adapts the size of the next frames to the time that one of this many pixels took.
    pub fn record_frame_time(&mut self, milliseconds: f64, pixels: u32) {
        let load = milliseconds / (FRAME_BUDGET.as_secs_f64() * 1e3);
        self.knows_cost = true;
        if self.is_temporal() {
            let [width, height] =
                self.request.as_ref().map_or([1; 2], |(settings, _)| settings.size);
            let wanted = (load * f64::from(width) * f64::from(height) / f64::from(pixels)).sqrt();
            self.moving_divisor = (wanted.ceil() as u32).clamp(1, MAX_RESOLUTION_DIVISOR);
        } else {
            // A band of sky says little of the next, so the work only doubles from frame to frame.
            let limit = self.affordable_pixels.max(pixels).saturating_mul(2);
            self.affordable_pixels = ((f64::from(pixels) / load) as u32).min(limit);
        }
    }

    fn rests_at(&self) -> Option<Instant> {
        let is_slow_to_redraw = self.resolution_divisor > 1;
        self.moved_at.map(|then| if is_slow_to_redraw { then + SETTLE_DELAY } else { then })
    }

    fn is_traced(&self) -> bool {
        self.request
            .as_ref()
            .is_some_and(|(settings, aov)| *aov == Aov::Color && settings.has_traced_lighting())
    }

    fn is_realtime(&self) -> bool {
        self.request
            .as_ref()
            .is_some_and(|(settings, aov)| *aov == Aov::Color && settings.is_realtime())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(x: f64, lighting: Lighting) -> Settings {
        let mut settings = Settings { samples: Some(4), lighting, ..Settings::default() };
        settings.camera.eye = Some([x, 0.0, 1.0]);
        settings
    }

    /// Runs the frames that are due by `until`, on a device that takes this long for a whole picture.
    /// Returns the width and the lighting of each.
    fn run(
        refinement: &mut Refinement,
        settings: &Settings,
        [now, until]: [Instant; 2],
        milliseconds: f64,
    ) -> Vec<(u32, Lighting)> {
        let mut frames = Vec::new();
        refinement.set_request(settings, Aov::Color, now);
        while refinement.next_due().is_some_and(|due| due <= until) {
            refinement.set_request(settings, Aov::Color, until);
            if refinement.is_temporal() {
                refinement.begin_moving_frame();
            } else {
                refinement
                    .schedule
                    .get_or_insert_with(|| Schedule::new(settings.size, 4, 0, u32::MAX))
                    .advance();
            }
            let Settings { size: [width, height], lighting, .. } =
                refinement.settings(settings, true);
            refinement.record_frame_time(
                milliseconds * (f64::from(width) / 1280.0).powi(2),
                width * height,
            );
            frames.push((width, lighting));
        }
        frames
    }

    #[test]
    fn a_resting_camera_takes_its_samples_and_keeps_them_through_a_change_of_exposure() {
        let (mut refinement, now, settings) =
            (Refinement::default(), Instant::now(), from(0.0, Lighting::Direct));
        assert_eq!(run(&mut refinement, &settings, [now; 2], 5.0), [(1280, Lighting::Direct); 5]);
        assert_eq!(
            run(
                &mut refinement,
                &Settings { exposure: 1.0, ..settings },
                [now + SETTLE_DELAY; 2],
                5.0
            ),
            []
        );
        assert!(refinement.has_frames_left(0));
    }

    #[test]
    fn a_slow_device_draws_a_moving_camera_or_scene_coarsely_and_only_until_it_rests() {
        let (mut refinement, now, direct) =
            (Refinement::default(), Instant::now(), Lighting::Direct);
        run(&mut refinement, &from(0.0, direct), [now; 2], 120.0);
        assert_eq!(run(&mut refinement, &from(1.0, direct), [now; 2], 120.0), [(640, direct)]);
        refinement.restart(now);
        assert_eq!(run(&mut refinement, &from(1.0, direct), [now; 2], 120.0), [(640, direct)]);
        assert_eq!(
            run(&mut refinement, &from(1.0, direct), [now, now + SETTLE_DELAY], 120.0),
            [(1280, direct); 4]
        );
    }

    #[test]
    fn paths_follow_real_time_frames_that_start_small() {
        let (mut refinement, now) = (Refinement::default(), Instant::now());
        let frames = run(&mut refinement, &from(0.0, Lighting::Path), [now; 2], 5.0);
        let expected = [
            &[(320, Lighting::Realtime)][..],
            &[(1280, Lighting::Realtime); 7],
            &[(1280, Lighting::Path); 4],
        ];
        assert_eq!(frames, expected.concat());
    }

    #[test]
    fn the_work_of_a_window_frame_follows_the_measured_time() {
        let (mut refinement, now) = (Refinement::default(), Instant::now());
        run(&mut refinement, &from(0.0, Lighting::Path), [now; 2], 3.3);
        assert_eq!(refinement.affordable_pixels.div_ceil(1280 * 720), 10);
        refinement.record_frame_time(330.0, 1280 * 720);
        assert_eq!(refinement.affordable_pixels.div_ceil(1280), 72);
    }
}
