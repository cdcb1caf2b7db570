//! A turntable or an animation as numbered frames.
//!
//! A frame depends on its number and on the whole sequence, and never on which others are rendered.

use anyhow::{Result, ensure};
use glam::{BVec2, DQuat, DVec3};
use triptych_scene::rig::{AnimationTime, Clip};
use triptych_scene::{Bounds, Lens, Scene};

use super::silhouette::Silhouette;
use super::{Camera, Pose};

/// The longest sequence: nearly ten hours at 30 frames a second.
pub const MAX_FRAMES: u32 = 1 << 20;
/// The camera frames this many of an animation's poses at most, and its margin covers the rest.
const MAX_FRAMED_POSES: u32 = 240;

/// The requested turntable and animation. With neither a turntable nor a frame rate, it is one
/// frame.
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
    /// The camera of the first frame.
    camera: Camera,
    /// The turntable's axis of rotation.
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
                // Keyframe times are rounded, so a whole number of frames may come out just over.
                let count = ((duration - motion.start.unwrap_or(0.0)) * fps * (1.0 - 1e-6)).ceil();
                ensure!(
                    count <= MAX_FRAMES.into(),
                    "--fps {fps}: that makes {count} frames, over the limit of {MAX_FRAMES}"
                );
                count.max(1.0) as u32
            }
        };
        let axis = camera.eye.and(camera.up).map_or(camera.axes().1, DVec3::from);
        let mut sequence = Self { count, motion, duration, camera: camera.clone(), axis };
        let follows_file = motion.turntable.is_none() && camera.uses_file_camera(scene);
        if (motion.turntable.is_some() || motion.fps.is_some()) && !follows_file {
            let is_placed = camera.eye.is_some() && camera.target.is_some();
            let poses = if is_placed || motion.fps.is_none() { 1 } else { MAX_FRAMED_POSES };
            let frames = sequence.spread(poses);
            let bounds = scene.sweep(frames.map(|frame| sequence.moment(frame)));
            sequence.camera = sequence.fixed_camera(scene, &bounds, aspect)?;
        }
        Ok(sequence)
    }

    /// At most `wanted` frames, evenly spaced from the first to the last.
    pub fn spread(&self, wanted: u32) -> impl Iterator<Item = u32> + use<> {
        let (taken, last) = (wanted.min(self.count), self.count - 1);
        (0..taken).map(move |number| number * last / (taken - 1).max(1))
    }

    /// The animation time of a frame. Under a turntable, the animation loops.
    pub fn moment(&self, frame: u32) -> Option<AnimationTime> {
        let Motion { turntable, fps, start, clip } = self.motion;
        let Some(fps) = fps else { return start.map(|seconds| AnimationTime { clip, seconds }) };
        let seconds = start.unwrap_or(0.0) + f64::from(frame) / fps;
        let repeats = turntable.is_some() && self.duration > 0.0;
        Some(AnimationTime {
            clip,
            seconds: if repeats { seconds % self.duration } else { seconds },
        })
    }

    pub fn camera(&self, frame: u32) -> Camera {
        let (Some(eye), Some(target), 1..) = (self.camera.eye, self.camera.target, frame) else {
            return self.camera.clone();
        };
        let rotation = self.rotation(frame);
        let [eye, target] = [eye, target].map(DVec3::from);
        Camera {
            eye: self
                .motion
                .turntable
                .map_or(eye, |_| target + rotation * (eye - target))
                .to_array()
                .into(),
            up: self.camera.up.map(|up| (rotation * DVec3::from(up)).into()),
            ..self.camera.clone()
        }
    }

    /// The turntable's rotation from the first frame to this one.
    fn rotation(&self, frame: u32) -> DQuat {
        DQuat::from_axis_angle(self.axis.normalize_or(DVec3::Y), self.angle(frame).to_radians())
    }

    /// The turntable's angle in degrees.
    fn angle(&self, frame: u32) -> f64 {
        self.motion.turntable.map_or(0.0, |count| 360.0 * f64::from(frame) / f64::from(count))
    }

    /// A fully resolved camera that keeps the bounds in view in every frame. Framing each frame by
    /// itself would make the picture zoom in and out.
    fn fixed_camera(&self, scene: &mut Scene, bounds: &Bounds, aspect: f64) -> Result<Camera> {
        let camera = &self.camera;
        let target = camera.target.map_or(bounds.centre(), DVec3::from);
        if camera.eye.is_some() {
            return Ok(Camera { target: Some(target.into()), ..camera.clone() });
        }
        let first = camera.framing(bounds, aspect)?;
        let (pose, target) = match camera.silhouette(&first, bounds, aspect) {
            Some(silhouette) => self.fit_silhouette(silhouette, scene, first, target),
            None => (self.fit_bounds(first, target, bounds, aspect)?, target),
        };
        let fov = match pose.lens {
            // An orthographic view shows what perspective would at the target.
            Lens::Orthographic { half_height } => {
                Some(2.0 * (half_height / pose.eye.distance(target)).atan().to_degrees())
            }
            Lens::Perspective { .. } => camera.fov,
        };
        Ok(Camera {
            eye: Some(pose.eye.into()),
            target: Some(target.into()),
            up: Some(pose.up.into()),
            fov,
            azimuth: None,
            elevation: None,
            margin: None,
            ..camera.clone()
        })
    }

    /// Moves `first` back until the bounds are in view in every frame of a turntable.
    fn fit_bounds(&self, first: Pose, target: DVec3, bounds: &Bounds, aspect: f64) -> Result<Pose> {
        let (camera, mut distance, mut lens) = (&self.camera, 0.0, first.lens);
        for frame in 0..self.motion.turntable.unwrap_or(1) {
            let azimuth = Some(camera.azimuth() + self.angle(frame));
            let up = Some((self.rotation(frame) * first.up).into());
            let pose = Camera { azimuth, up, ..camera.clone() }.framing(bounds, aspect)?;
            distance = pose.eye.distance(target).max(distance);
            if let (
                Lens::Orthographic { half_height },
                Lens::Orthographic { half_height: needed },
            ) = (&mut lens, pose.lens)
            {
                *half_height = needed.max(*half_height);
            }
        }
        Ok(Pose { eye: target - first.forward * distance, lens, ..first })
    }

    /// The pose from which all frames together fit the margin, and the point that it looks at.
    fn fit_silhouette(
        &self,
        silhouette: Silhouette,
        scene: &mut Scene,
        first: Pose,
        pivot: DVec3,
    ) -> (Pose, DVec3) {
        // A turntable's target has to stay on its axis, so it can only slide along that.
        let turns = self.motion.turntable.is_some();
        let is_upright = self.axis.dot(first.forward.cross(first.up)).abs() < 1e-9;
        let centred =
            BVec2::new(!turns, !turns || is_upright && self.axis.dot(first.up).abs() > 0.5);
        let centred = centred & BVec2::splat(self.camera.target.is_none());
        let pose = silhouette.frame(centred, |silhouette| {
            for frame in self.spread(MAX_FRAMED_POSES) {
                if self.motion.fps.is_some() {
                    scene.pose_at(self.moment(frame));
                }
                silhouette.add(scene, self.rotation(frame));
            }
        });
        let Pose { eye, forward, up, .. } = pose;
        let target = match (turns, centred.y) {
            (true, true) => pivot + self.axis * (eye - pivot).dot(up) / self.axis.dot(up),
            (true, false) => pivot,
            (false, _) => eye + forward * eye.distance(pivot),
        };
        (pose, target)
    }
}
