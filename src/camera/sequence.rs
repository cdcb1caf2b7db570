//! A turntable or an animation as numbered frames.
//!
//! A frame depends on its number and on the whole sequence, and never on which others are rendered.

use anyhow::{Context, Result, ensure};
use glam::{BVec2, DQuat, DVec3};
use triptych_base::error::{self, Classify, ErrorKind};
use triptych_scene::{Bounds, Lens};

use super::silhouette::Silhouette;
use super::{Camera, Pose};
use crate::scene::Scene;

/// The camera frames this many of an animation's poses at most, and its margin covers the rest.
const MAX_FRAMED_POSES: u32 = 240;

/// A turntable, an animation or both, for a [`Sequence`]. The default is one still frame.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Motion {
    /// Orbits the scene once in this many frames.
    pub turntable: Option<u32>,
    /// Plays the animation at this frame rate, to its end. Under a turntable it loops.
    pub fps: Option<f64>,
    /// The animation's time in the first frame, in seconds. With neither this nor a frame rate, the
    /// scene keeps its pose.
    pub start: Option<f64>,
    /// The animation to play, as [`Scene::pose`] takes it.
    pub animation: Option<String>,
    /// How many frames `fps` makes of a scene that has no animations, in which only passes move. Without
    /// it, such a scene is refused.
    pub frames: Option<u32>,
}

/// The numbered frames of a [`Motion`]: for each a pose of the scene, and a camera.
///
/// A camera that frames the scene keeps one distance, from which every frame is in view. A frame
/// does not depend on which others are rendered.
#[derive(Clone, Debug)]
pub struct Sequence {
    count: u32,
    motion: Motion,
    duration: f64,
    /// The camera of the first frame.
    camera: Camera,
    /// The turntable's axis of rotation.
    axis: DVec3,
}

impl Motion {
    fn check(&self, camera: &Camera) -> Result<()> {
        let (count, limit) = (self.turntable.unwrap_or(1), Sequence::MAX_FRAMES);
        ensure!(
            (1..=limit).contains(&count),
            "`Motion::turntable` {count}: it must be from 1 to {limit}"
        );
        let fps = self.fps.unwrap_or(1.0);
        ensure!(fps.is_normal() && fps > 0.0, "`Motion::fps` {fps}: it must be more than 0");
        ensure!(self.start.is_none_or(f64::is_finite), "`Motion::start`: the time must be finite");
        ensure!(
            self.turntable.is_none() || camera.from_file.is_none(),
            "`Motion::turntable` cannot be used with `Camera::from_file`"
        );
        camera.check()
    }
}

impl Sequence {
    /// The most frames in a sequence: nearly ten hours at 30 a second.
    pub const MAX_FRAMES: u32 = 1 << 20;

    /// Plans the frames for pictures of this size. To frame an animation, it poses the scene at many
    /// times, and leaves it in one of those poses.
    ///
    /// # Errors
    ///
    /// If the motion or the camera is out of range, or the scene lacks the animation.
    pub fn new(
        scene: &mut Scene,
        motion: &Motion,
        camera: &Camera,
        size: [u32; 2],
    ) -> error::Result<Self> {
        Self::plan(scene, motion.clone(), camera, size).or_kind(ErrorKind::InvalidInput)
    }

    /// The number of frames.
    pub fn frame_count(&self) -> u32 {
        self.count
    }

    /// Poses the scene for a frame, counted from 0, and returns that frame's camera.
    ///
    /// # Errors
    ///
    /// If there is no such frame, or the scene lacks the animation.
    pub fn seek(&self, scene: &mut Scene, frame: u32) -> error::Result<Camera> {
        if frame >= self.count {
            let message = format!("there is no frame {frame}: the last is {}", self.count - 1);
            return Err(error::error(ErrorKind::InvalidInput, message));
        }
        if let Some(seconds) = self.seconds_at(frame) {
            scene.pose(self.motion.animation.as_deref(), seconds)?;
        }
        Ok(self.camera(frame))
    }

    /// The minimum and maximum corners of a box around the scene in all frames. It poses the scene at
    /// many times, and leaves it in one of those poses.
    ///
    /// # Errors
    ///
    /// If the scene lacks the animation.
    pub fn bounds(&self, scene: &mut Scene) -> error::Result<[[f64; 3]; 2]> {
        let times = Vec::from_iter(
            self.spread(MAX_FRAMED_POSES).filter_map(|frame| self.seconds_at(frame)),
        );
        let Bounds { min, max } = scene.sweep(self.motion.animation.as_deref(), &times)?;
        Ok([min.into(), max.into()])
    }

    fn plan(
        scene: &mut Scene,
        motion: Motion,
        camera: &Camera,
        [width, height]: [u32; 2],
    ) -> Result<Self> {
        ensure!(width.min(height) > 0, "a picture of {width}x{height} has no pixels");
        motion.check(camera)?;
        let duration = scene.duration(motion.animation.as_deref())?;
        let count = match (motion.turntable, motion.fps) {
            (Some(count), _) => count,
            (None, None) => 1,
            (None, Some(_)) if scene.animations().is_empty() => motion
                .frames
                .with_context(|| format!("`Motion::fps`: {} has no animations", scene.name()))?,
            (None, Some(fps)) => {
                // Keyframe times are rounded, so a whole number of frames may come out just over.
                let count = ((duration - motion.start.unwrap_or(0.0)) * fps * (1.0 - 1e-6)).ceil();
                let limit = Self::MAX_FRAMES;
                ensure!(
                    count <= limit.into(),
                    "`Motion::fps` {fps}: that makes {count} frames, over the limit of {limit}"
                );
                count.max(1.0) as u32
            }
        };
        let axis = camera.eye.and(camera.up).map_or(camera.axes().1, DVec3::from);
        let turns = motion.turntable.is_some();
        let plays = motion.fps.is_some() && !scene.animations().is_empty();
        let mut sequence = Self { count, motion, duration, camera: camera.clone(), axis };
        if turns || plays && !camera.uses_file_camera(scene.flat()) {
            let is_placed = camera.eye.is_some() && camera.target.is_some();
            let frames = sequence.spread(if is_placed || !plays { 1 } else { MAX_FRAMED_POSES });
            let times: Vec<_> = frames.filter_map(|frame| sequence.seconds_at(frame)).collect();
            let bounds = scene.sweep(sequence.motion.animation.as_deref(), &times)?;
            sequence.camera =
                sequence.fixed_camera(scene, &bounds, f64::from(width) / f64::from(height))?;
        }
        Ok(sequence)
    }

    /// At most `wanted` frames, evenly spaced from the first to the last.
    pub(crate) fn spread(&self, wanted: u32) -> impl Iterator<Item = u32> + use<> {
        let (taken, last) = (wanted.min(self.count), self.count - 1);
        (0..taken).map(move |number| number * last / (taken - 1).max(1))
    }

    /// The animation time of a frame, unless the scene keeps its pose.
    fn seconds_at(&self, frame: u32) -> Option<f64> {
        let Motion { turntable, fps, start, .. } = self.motion;
        let Some(fps) = fps else { return start };
        let seconds = start.unwrap_or(0.0) + f64::from(frame) / fps;
        let loops = turntable.is_some() && self.duration > 0.0;
        Some(if loops { seconds % self.duration } else { seconds })
    }

    fn camera(&self, frame: u32) -> Camera {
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
            Some(silhouette) => self.fit_silhouette(silhouette, scene, first, target)?,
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
    ) -> Result<(Pose, DVec3)> {
        // A turntable's target has to stay on its axis, so it can only slide along that.
        let turns = self.motion.turntable.is_some();
        let is_upright = self.axis.dot(first.forward.cross(first.up)).abs() < 1e-9;
        let centred =
            BVec2::new(!turns, !turns || is_upright && self.axis.dot(first.up).abs() > 0.5);
        let centred = centred & BVec2::splat(self.camera.target.is_none());
        let pose = silhouette.frame(centred, |silhouette| {
            self.spread(MAX_FRAMED_POSES).try_for_each(|frame| {
                self.seek(scene, frame)?;
                silhouette.add(scene.flat(), self.rotation(frame));
                Ok(())
            })
        })?;
        let Pose { eye, forward, up, .. } = pose;
        let target = match (turns, centred.y) {
            (true, true) => pivot + self.axis * (eye - pivot).dot(up) / self.axis.dot(up),
            (true, false) => pivot,
            (false, _) => eye + forward * eye.distance(pivot),
        };
        Ok((pose, target))
    }
}
