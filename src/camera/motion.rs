//! What moves in a sequence: the camera along a path, the scene by an animation, or both.

use std::f64::consts::GOLDEN_RATIO;

use anyhow::{Result, bail, ensure};

use super::options::{Camera, PLACING_FIELDS};

/// A camera's path, an animation or both, for a [`Sequence`](crate::Sequence). The default is one still frame.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Motion {
    /// Orbits the scene once in this many frames.
    pub turntable: Option<u32>,
    /// Spreads this many views evenly over a sphere round the scene, from its top to its bottom.
    pub orbit: Option<u32>,
    /// Takes each frame with the next of these cameras. Only `z_up` comes from the sequence's own camera.
    pub views: Vec<Camera>,
    /// Plays the animation at this frame rate, to its end. Under a camera's path it loops.
    pub fps: Option<f64>,
    /// The animation's time in the first frame, in seconds. With neither this nor a frame rate, the
    /// scene keeps its pose.
    pub start: Option<f64>,
    /// The animation to play, as [`Scene::pose`](crate::Scene::pose) takes it.
    pub animation: Option<String>,
    /// How many frames `fps` makes of a scene that has no animations, in which only passes move. Without
    /// it, such a scene is refused.
    pub frames: Option<u32>,
}

impl Motion {
    /// Rejects values that are out of range or contradict `camera`. `limit` is the most frames.
    pub(super) fn check(&self, camera: &Camera, limit: u32) -> Result<()> {
        let mut paths = self.paths();
        if let Some((path, count)) = paths.next() {
            ensure!(
                (1..=limit).contains(&count),
                "`Motion::{path}` {count}: it must be from 1 to {limit}"
            );
            let (other_path, field) = (paths.next(), self.field_in_conflict(camera));
            if let Some((other, _)) = other_path {
                bail!("`Motion::{path}` cannot be used with `Motion::{other}`");
            } else if let Some(field) = field {
                bail!("`Motion::{path}` cannot be used with `Camera::{field}`");
            }
        }
        let frames = self.frames.unwrap_or(1);
        ensure!(
            (1..=limit).contains(&frames),
            "`Motion::frames` {frames}: it must be from 1 to {limit}"
        );
        let fps = self.fps.unwrap_or(1.0);
        ensure!(fps.is_normal() && fps > 0.0, "`Motion::fps` {fps}: it must be more than 0");
        ensure!(self.start.is_none_or(f64::is_finite), "`Motion::start`: the time must be finite");
        camera.check()
    }

    /// The name and the frame count of each camera path that is set.
    pub(super) fn paths(&self) -> impl Iterator<Item = (&'static str, u32)> {
        let views =
            (!self.views.is_empty()).then(|| self.views.len().try_into().unwrap_or(u32::MAX));
        let paths = [("turntable", self.turntable), ("orbit", self.orbit), ("views", views)];
        paths.into_iter().filter_map(|(name, count)| Some((name, count?)))
    }

    /// The frame count of a turntable or an orbit, if the camera takes either path.
    pub(super) fn turning_frames(&self) -> Option<u32> {
        self.turntable.or(self.orbit)
    }

    /// The degrees by which a frame has turned about the axis. An orbit is a Fibonacci lattice (González,
    /// "Measurement of Areas on a Sphere Using Fibonacci and Latitude-Longitude Lattices", 2010).
    pub(super) fn angle(&self, frame: u32) -> f64 {
        match (self.turntable, self.orbit) {
            (Some(count), _) => 360.0 * f64::from(frame) / f64::from(count),
            (_, Some(_)) => 360.0 * (f64::from(frame) / GOLDEN_RATIO).fract(),
            _ => 0.0,
        }
    }

    /// The elevation of an orbit's frame in degrees. Each frame stands for an equal area of the sphere.
    pub(super) fn elevation(&self, frame: u32) -> Option<f64> {
        let height = 1.0 - f64::from(2 * frame + 1) / f64::from(self.orbit?);
        Some(height.asin().to_degrees())
    }

    /// A field of the camera that the camera's path would ignore, if one is set.
    fn field_in_conflict(&self, camera: &Camera) -> Option<&'static str> {
        let mut ignored = vec!["from_file", "camera_to_world"];
        if self.orbit.is_some() {
            ignored.extend(["up", "elevation"]);
        }
        if !self.views.is_empty() {
            ignored.extend(PLACING_FIELDS.iter().chain(&["fov", "intrinsics", "ortho"]));
        }
        camera.first_set(&ignored)
    }
}
