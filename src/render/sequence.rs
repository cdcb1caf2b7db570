//! A turntable or an animation as numbered frames.
//!
//! A frame depends on its number and on the whole sequence, and never on which others are rendered.

use anyhow::{Result, ensure};
use glam::{DQuat, DVec3};

use super::Camera;
use crate::scene::rig::{Clip, Moment};
use crate::scene::{Bounds, Lens, Scene};

/// Nearly ten hours at 30 frames a second.
pub const MOST_FRAMES: u32 = 1 << 20;
/// The camera frames this many of an animation's poses at most, and its margin covers the rest.
const FRAMED_POSES: u32 = 240;

/// What is asked for. With neither a turntable nor a rate, it is one frame.
#[derive(Clone, Copy)]
pub struct Motion {
    pub turntable: Option<u32>,
    pub fps: Option<f64>,
    /// The time of the first frame. Without it and without a rate, the pose is the rest pose.
    pub start: Option<f64>,
    pub clip: Clip,
}

pub struct Sequence {
    pub count: u32,
    motion: Motion,
    duration: f64,
    /// That of the first frame.
    camera: Camera,
    /// What a turntable goes round.
    axis: DVec3,
}

impl Sequence {
    pub fn new(motion: Motion, scene: &mut Scene, camera: &Camera, aspect: f64) -> Result<Self> {
        let duration = scene.duration(motion.clip);
        let count = match (motion.turntable, motion.fps) {
            (Some(count), _) => count,
            (None, None) => 1,
            (None, Some(fps)) => {
                ensure!(!scene.animations().is_empty(), "--fps: {} has no animations", scene.name);
                // Keys are rounded, so a whole number of frames may come out just over.
                let count = ((duration - motion.start.unwrap_or(0.0)) * fps * (1.0 - 1e-6)).ceil();
                ensure!(
                    count <= MOST_FRAMES.into(),
                    "--fps {fps}: that makes {count} frames, over the limit of {MOST_FRAMES}"
                );
                count.max(1.0) as u32
            }
        };
        let axis = camera.eye.and(camera.up).map_or(camera.axes().1, DVec3::from);
        let mut sequence = Self { count, motion, duration, camera: camera.clone(), axis };
        let follows_file = motion.turntable.is_none() && camera.is_of_file(scene);
        if (motion.turntable.is_some() || motion.fps.is_some()) && !follows_file {
            let is_placed = camera.eye.is_some() && camera.target.is_some();
            let poses = if is_placed || motion.fps.is_none() { 1 } else { count.min(FRAMED_POSES) };
            let frames = (0..poses).map(|pose| pose * (count - 1) / (poses - 1).max(1));
            let bounds = scene.sweep(frames.map(|frame| sequence.moment(frame)));
            sequence.camera = sequence.steady(&bounds, aspect)?;
        }
        Ok(sequence)
    }

    /// Under a turntable, the animation repeats.
    pub fn moment(&self, frame: u32) -> Option<Moment> {
        let Motion { turntable, fps, start, clip } = self.motion;
        let Some(fps) = fps else { return start.map(|seconds| Moment { clip, seconds }) };
        let seconds = start.unwrap_or(0.0) + f64::from(frame) / fps;
        let repeats = turntable.is_some() && self.duration > 0.0;
        Some(Moment { clip, seconds: if repeats { seconds % self.duration } else { seconds } })
    }

    pub fn camera(&self, frame: u32) -> Camera {
        let (Some(eye), Some(target), 1..) = (self.camera.eye, self.camera.target, frame) else {
            return self.camera.clone();
        };
        let turn = DQuat::from_axis_angle(
            self.axis.normalize_or(DVec3::Y),
            self.angle(frame).to_radians(),
        );
        let [eye, target] = [eye, target].map(DVec3::from);
        Camera {
            eye: self
                .motion
                .turntable
                .map_or(eye, |_| target + turn * (eye - target))
                .to_array()
                .into(),
            up: self.camera.up.map(|up| (turn * DVec3::from(up)).into()),
            ..self.camera.clone()
        }
    }

    /// In degrees.
    fn angle(&self, frame: u32) -> f64 {
        self.motion.turntable.map_or(0.0, |count| 360.0 * f64::from(frame) / f64::from(count))
    }

    /// A camera with nothing left to choose, which has the bounds in view from every side that it
    /// will see. Framing each frame by itself would make the picture pump.
    fn steady(&self, bounds: &Bounds, aspect: f64) -> Result<Camera> {
        let camera = &self.camera;
        let target = camera.target.map_or(bounds.centre(), DVec3::from);
        if camera.eye.is_some() {
            return Ok(Camera { target: Some(target.into()), ..camera.clone() });
        }
        let (first, mut distance, mut height) = (camera.framing(bounds, aspect)?, 0.0, 0.0);
        for frame in 0..self.motion.turntable.unwrap_or(1) {
            let turn = DQuat::from_axis_angle(self.axis, self.angle(frame).to_radians());
            let azimuth = Some(camera.azimuth() + self.angle(frame));
            let turned = Camera { azimuth, up: Some((turn * first.up).into()), ..camera.clone() };
            let pose = turned.framing(bounds, aspect)?;
            distance = pose.eye.distance(target).max(distance);
            if let Lens::Orthographic { half_height } = pose.lens {
                height = half_height.max(height);
            }
        }
        Ok(Camera {
            eye: Some((target - first.forward * distance).into()),
            target: Some(target.into()),
            up: Some(first.up.into()),
            // A parallel view shows what perspective would at the target.
            fov: camera.ortho.then(|| 2.0 * (height / distance).atan().to_degrees()).or(camera.fov),
            azimuth: None,
            elevation: None,
            ..camera.clone()
        })
    }
}
