//! A turntable, an orbit, a list of views or an animation as numbered frames.
//!
//! A frame depends on its number and on the whole sequence, and never on which others are rendered.

use anyhow::{Context, Result, ensure};
use glam::{BVec2, DQuat, DVec3};
use triptych_base::error::{self, Classify, ErrorKind};
use triptych_scene::{Bounds, Lens};

use super::silhouette::Silhouette;
use super::{Camera, Motion, Pose};
use crate::scene::Scene;

/// The camera frames this many of an animation's poses at most, and its margin covers the rest.
const MAX_FRAMED_POSES: u32 = 240;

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
    /// The axis that a turntable or an orbit turns about.
    axis: DVec3,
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
        let camera = camera.for_scene(scene.flat());
        Self::plan(scene, motion.clone(), &camera, size).or_kind(ErrorKind::InvalidInput)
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
        motion.check(camera, Self::MAX_FRAMES)?;
        let duration = scene.duration(motion.animation.as_deref())?;
        let count = match (motion.paths().next(), motion.fps) {
            (Some((_, count)), _) => count,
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
        let turns = motion.turning_frames().is_some();
        let plays = motion.fps.is_some() && !scene.animations().is_empty();
        let mut sequence = Self { count, motion, duration, camera: camera.clone(), axis };
        let is_given = !sequence.motion.views.is_empty() || camera.camera_to_world.is_some();
        if sequence.motion.orbit.is_some() && camera.eye.is_none() {
            sequence.camera.elevation = Some(0.0);
        }
        if turns || plays && !is_given && !camera.uses_file_camera(scene.flat()) {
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
        let Motion { fps, start, .. } = self.motion;
        let Some(fps) = fps else { return start };
        let seconds = start.unwrap_or(0.0) + f64::from(frame) / fps;
        let loops = self.motion.paths().next().is_some() && self.duration > 0.0;
        Some(if loops { seconds % self.duration } else { seconds })
    }

    fn camera(&self, frame: u32) -> Camera {
        if let Some(view) = self.motion.views.get(frame as usize) {
            return Camera { z_up: self.camera.z_up || view.z_up, ..view.clone() };
        }
        let is_turned = self.motion.orbit.is_some() || self.motion.turntable.is_some() && frame > 0;
        let (Some(eye), Some(target), true) = (self.camera.eye, self.camera.target, is_turned)
        else {
            return self.camera.clone();
        };
        let rotation = self.rotation(frame);
        let [eye, target] = [eye, target].map(DVec3::from);
        Camera {
            eye: Some((target + rotation * (eye - target)).into()),
            up: self.camera.up.map(|up| (rotation * DVec3::from(up)).into()),
            ..self.camera.clone()
        }
    }

    /// The rotation about the target that takes `camera` to a frame.
    fn rotation(&self, frame: u32) -> DQuat {
        let turn = |degrees: f64| {
            DQuat::from_axis_angle(self.axis.normalize_or(DVec3::Y), degrees.to_radians())
        };
        let Some(elevation) = self.motion.elevation(frame) else {
            return turn(self.motion.angle(frame));
        };
        let right = match self.camera.eye.zip(self.camera.target) {
            Some((eye, target)) => {
                self.axis.cross(DVec3::from(eye) - DVec3::from(target)).normalize_or(DVec3::X)
            }
            None => turn(self.camera.azimuth()) * DVec3::X,
        };
        turn(self.motion.angle(frame)) * DQuat::from_axis_angle(right, -elevation.to_radians())
    }

    /// A fully resolved camera that keeps the bounds in view in every frame. Framing each frame by
    /// itself would make the picture zoom in and out.
    fn fixed_camera(&self, scene: &mut Scene, bounds: &Bounds, aspect: f64) -> Result<Camera> {
        let camera = &self.camera;
        camera.warn_of_unused_fov();
        let target = camera.target.map_or(bounds.centre(), DVec3::from);
        if let (Some(eye), Some(_)) = (camera.eye.map(DVec3::from), self.motion.orbit) {
            // The eye gives the sphere's radius, and the first azimuth.
            let level = (eye - target).reject_from(self.axis).normalize_or(camera.axes().0);
            let eye = Some((target + level * eye.distance(target)).into());
            return Ok(Camera {
                eye,
                target: Some(target.into()),
                up: Some(self.axis.into()),
                ..camera.clone()
            });
        } else if camera.eye.is_some() {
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

    /// Moves `first` back until the bounds are in view in every frame of a turntable or an orbit.
    fn fit_bounds(&self, first: Pose, target: DVec3, bounds: &Bounds, aspect: f64) -> Result<Pose> {
        let (camera, mut distance, mut lens) = (&self.camera, 0.0, first.lens);
        for frame in 0..self.motion.turning_frames().unwrap_or(1) {
            let azimuth = Some(camera.azimuth() + self.motion.angle(frame));
            let elevation = self.motion.elevation(frame).or(camera.elevation);
            let up = Some((self.rotation(frame) * first.up).into());
            let pose =
                Camera { azimuth, elevation, up, ..camera.clone() }.framing(bounds, aspect)?;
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
        let turns = self.motion.turning_frames().is_some();
        let is_upright = self.axis.dot(first.forward.cross(first.up)).abs() < 1e-9;
        let centred =
            BVec2::new(!turns, !turns || is_upright && self.axis.dot(first.up).abs() > 0.5);
        let centred =
            centred & BVec2::splat(self.camera.target.is_none() && self.motion.orbit.is_none());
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
