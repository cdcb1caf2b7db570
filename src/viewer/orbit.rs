//! The camera that the mouse and the keys move.

use std::f64::consts::PI;

use glam::{DQuat, DVec2, DVec3};

use crate::render::{Camera, Pose};
use crate::scene::{Bounds, Lens};

/// The line of sight stays this far from `up`, in radians, so that the picture has an up.
const POLE: f64 = 1e-4;
/// The nearest and the farthest that zooming goes, in radii of the scene.
const REACH: [f64; 2] = [1e-4, 1e4];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orbit {
    eye: DVec3,
    /// The pivot, in the middle of the picture.
    target: DVec3,
    /// What it turns around.
    up: DVec3,
    /// In radians. When orthographic, it gives what is seen at the pivot.
    fov: f64,
    ortho: bool,
    z_up: bool,
}

impl Orbit {
    /// Stands where `camera` does, which is at `pose`.
    pub fn new(camera: &Camera, pose: &Pose, bounds: &Bounds) -> Self {
        let Pose { eye, forward, up, lens } = *pose;
        let distance = match camera.target {
            Some(target) => eye.distance(target.into()),
            None => (bounds.centre() - eye).dot(forward).max(bounds.radius() * 0.1),
        };
        let (fov, ortho) = match lens {
            Lens::Perspective { fov } => (fov, false),
            Lens::Orthographic { half_height } => (2.0 * (half_height / distance).atan(), true),
        };
        let top = camera.up.map_or(camera.axes().1, |up| DVec3::from(up).normalize());
        let is_level = forward.cross(up).dot(top).abs() < 1e-6 && up.dot(top) > -1e-6;
        let target = eye + forward * distance;
        // Looking along the axis, it steps aside so that the picture's up stays what it was.
        let along = forward.dot(top);
        let aside =
            if up.dot(top) < POLE { up * along.signum() * POLE * distance } else { DVec3::ZERO };
        match is_level {
            true => Self { eye: eye + aside, target, up: top, fov, ortho, z_up: camera.z_up },
            false => Self { eye, target, up, fov, ortho, z_up: camera.z_up },
        }
    }

    /// With its numbers rounded, by much less than a pixel, so that they print short and exactly.
    pub fn camera(&self) -> Camera {
        let fov = self.fov.to_degrees();
        let seen = self.distance() * (self.fov / 2.0).tan().min(1.0);
        let point = |point: DVec3, scale| point.to_array().map(|x| rounded(x, scale));
        let level = Camera { z_up: self.z_up, ..Camera::default() };
        Camera {
            eye: Some(point(self.eye, seen)),
            target: Some(point(self.target, seen)),
            up: (self.up != level.axes().1).then(|| point(self.up, 0.1)),
            fov: Some(rounded(fov, fov).clamp(0.001, 179.0)),
            ortho: self.ortho,
            ..level
        }
    }

    /// A camera of this kind that frames the scene, from the side that this one is on.
    pub fn framing(&self) -> Camera {
        let kind = Camera { ortho: self.ortho, z_up: self.z_up, ..Camera::default() };
        let ((front, top), back) = (kind.axes(), -self.forward());
        Camera {
            azimuth: Some(back.dot(DVec3::X).atan2(back.dot(front)).to_degrees()),
            elevation: Some(back.dot(top).clamp(-1.0, 1.0).asin().to_degrees()),
            fov: self.camera().fov.filter(|_| !self.ortho),
            ..kind
        }
    }

    /// Goes round the pivot. Drags are in heights of the view, to the right and down.
    pub fn orbit(&mut self, drag: DVec2) {
        self.eye = self.target - self.turned(drag * PI) * self.distance();
    }

    /// Turns on the spot.
    pub fn look(&mut self, drag: DVec2) {
        self.target = self.eye + self.turned(drag * self.fov * 2.0) * self.distance();
    }

    /// What is as far away as the pivot stays under the pointer.
    pub fn pan(&mut self, drag: DVec2) {
        let (right, height) = (self.right(), 2.0 * self.distance() * (self.fov / 2.0).tan());
        self.shift((right.cross(self.forward()) * drag.y - right * drag.x) * height);
    }

    /// `way` is to the right, up and forwards, in the model's units.
    pub fn fly(&mut self, way: DVec3) {
        self.shift(self.right() * way.x + self.up * way.y + self.forward() * way.z);
    }

    /// Makes things `factor` times as large.
    pub fn zoom(&mut self, factor: f64, bounds: &Bounds) {
        if self.ortho {
            // Coming nearer would cut the model open.
            self.fov = (2.0 * ((self.fov / 2.0).tan() / factor).atan()).clamp(1e-4, 3.0);
        } else {
            let [near, far] = REACH.map(|radii| radii * bounds.radius());
            let distance = (self.distance() / factor).clamp(near, far);
            self.eye = self.target - self.forward() * distance;
        }
    }

    /// Brings a point to the middle of the picture, and turns around it from then on.
    pub fn pivot_on(&mut self, point: DVec3) {
        let sight = point - self.eye;
        if self.ortho {
            self.shift(
                point - self.target - self.forward() * (point - self.target).dot(self.forward()),
            );
            let half_height = self.distance() * (self.fov / 2.0).tan();
            self.target = point;
            self.fov = 2.0 * (half_height / self.distance()).atan();
        } else if sight.cross(self.up).length() > POLE * sight.length() {
            self.target = point;
        }
    }

    fn shift(&mut self, by: DVec3) {
        self.eye += by;
        self.target += by;
    }

    /// The line of sight, turned to the right and down by these angles.
    fn turned(&self, by: DVec2) -> DVec3 {
        let from_up = self.forward().angle_between(self.up);
        let down = (from_up + by.y).clamp(POLE, PI - POLE) - from_up;
        let turn =
            DQuat::from_axis_angle(self.up, -by.x) * DQuat::from_axis_angle(self.right(), -down);
        turn * self.forward()
    }

    fn distance(&self) -> f64 {
        self.eye.distance(self.target)
    }

    fn forward(&self) -> DVec3 {
        (self.target - self.eye).normalize()
    }

    fn right(&self) -> DVec3 {
        self.forward().cross(self.up).normalize_or(DVec3::X)
    }
}

/// To six digits of `scale`.
fn rounded(x: f64, scale: f64) -> f64 {
    let decimals = (5.0 - scale.log10().floor()).clamp(0.0, 60.0) as usize;
    // Adding zero turns -0 into 0.
    format!("{x:.decimals$}").parse().unwrap_or(x) + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::Scene;

    fn scene() -> Scene {
        Scene { bounds: Bounds::of([DVec3::splat(-1.0), DVec3::ONE]), ..Scene::empty() }
    }

    fn orbit(camera: &Camera) -> Orbit {
        Orbit::new(camera, &camera.pose(&scene(), 1.5).unwrap(), &scene().bounds)
    }

    fn ahead() -> Orbit {
        orbit(&Camera { eye: Some([0.0, 0.0, 4.0]), fov: Some(90.0), ..Camera::default() })
    }

    #[test]
    fn it_starts_where_any_camera_stands() {
        let any = Camera::default;
        for camera in [
            any(),
            Camera { ortho: true, z_up: true, ..any() },
            Camera { elevation: Some(90.0), azimuth: Some(70.0), ..any() },
            Camera { elevation: Some(-90.0), ..any() },
            Camera { elevation: Some(130.0), ..any() },
            Camera { eye: Some([1.0, 2.0, 3.0]), up: Some([1.0, 1.0, 0.0]), ..any() },
        ] {
            let [theirs, ours] =
                [&camera, &orbit(&camera).camera()].map(|it| it.pose(&scene(), 1.5).unwrap());
            let parts = |pose: Pose| [pose.eye / 5.0, pose.forward, pose.up];
            for (theirs, ours) in parts(theirs).into_iter().zip(parts(ours)) {
                assert!(theirs.distance(ours) < 0.02, "{camera:?}: {theirs} and {ours}");
            }
            assert!(theirs.forward.distance(ours.forward) < 2e-4, "{camera:?}");
        }
    }

    #[test]
    fn the_model_follows_the_pointer() {
        let moved = |change: &dyn Fn(&mut Orbit)| {
            let mut orbit = ahead();
            change(&mut orbit);
            (orbit.camera().eye.unwrap(), orbit.camera().target.unwrap())
        };
        assert_eq!(moved(&|it| it.orbit(DVec2::X / 2.0)), ([-4.0, 0.0, 0.0], [0.0; 3]));
        assert_eq!(moved(&|it| it.pan(DVec2::ONE / 8.0)), ([-1.0, 1.0, 4.0], [-1.0, 1.0, 0.0]));
        assert_eq!(moved(&|it| it.look(DVec2::X / 2.0)), ([0.0, 0.0, 4.0], [4.0, 0.0, 4.0]));
        assert_eq!(moved(&|it| it.zoom(2.0, &scene().bounds)), ([0.0, 0.0, 2.0], [0.0; 3]));
        assert_eq!(moved(&|it| it.fly(DVec3::ONE)), ([1.0, 1.0, 3.0], [1.0, 1.0, -1.0]));
        assert_eq!(moved(&|it| it.orbit(DVec2::Y * 9.0)), ([0.0, 4.0, 0.0004], [0.0; 3]));
    }
}
