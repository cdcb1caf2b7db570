//! The orbit and fly camera that the mouse and the keys control.

use std::f64::consts::PI;

use glam::{DQuat, DVec2, DVec3};
use triptych_scene::{Bounds, Lens};

use crate::camera::{Camera, Pose};

/// The minimum angle between the view direction and `up`, in radians. It keeps the basis defined.
const MIN_POLAR_ANGLE: f64 = 1e-4;
/// The minimum and maximum distance from the eye to the pivot when zooming, in scene radii.
const ZOOM_RANGE: [f64; 2] = [1e-4, 1e4];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orbit {
    eye: DVec3,
    /// The pivot, at the centre of the view.
    target: DVec3,
    /// The axis that the camera orbits around.
    up: DVec3,
    /// The vertical field of view in radians. When orthographic, it sets the height at the pivot.
    fov: f64,
    ortho: bool,
    z_up: bool,
    file_up: triptych_scene::Up,
}

impl Orbit {
    /// An orbit camera that matches `camera`, whose resolved pose is `pose`.
    pub fn new(camera: &Camera, pose: &Pose, bounds: &Bounds) -> Self {
        let Pose { eye, forward, up, lens, .. } = *pose;
        let distance = match camera.target {
            Some(target) => eye.distance(target.into()),
            None => (bounds.centre() - eye).dot(forward).max(bounds.radius() * 0.1),
        };
        let (fov, ortho) = match lens {
            Lens::Perspective { fov } => (fov, false),
            Lens::Orthographic { half_height } => (2.0 * (half_height / distance).atan(), true),
        };
        let up_axis = camera.up.map_or(camera.axes().1, |up| DVec3::from(up).normalize());
        let is_level = forward.cross(up).dot(up_axis).abs() < 1e-6 && up.dot(up_axis) > -1e-6;
        let target = eye + forward * distance;
        // A camera that looks along the axis is offset slightly, to keep the image's up direction.
        let along = forward.dot(up_axis);
        let offset = if up.dot(up_axis) < MIN_POLAR_ANGLE {
            up * along.signum() * MIN_POLAR_ANGLE * distance
        } else {
            DVec3::ZERO
        };
        let Camera { z_up, file_up, .. } = *camera;
        match is_level {
            true => Self { eye: eye + offset, target, up: up_axis, fov, ortho, z_up, file_up },
            false => Self { eye, target, up, fov, ortho, z_up, file_up },
        }
    }

    /// The equivalent `Camera`, rounded by much less than a pixel so that it prints short and
    /// exactly.
    pub fn camera(&self) -> Camera {
        let fov = self.fov.to_degrees();
        let view_scale = self.distance() * (self.fov / 2.0).tan().min(1.0);
        let point = |point: DVec3, scale| point.to_array().map(|x| rounded(x, scale));
        let level = Camera { z_up: self.z_up, file_up: self.file_up, ..Camera::default() };
        Camera {
            eye: Some(point(self.eye, view_scale)),
            target: Some(point(self.target, view_scale)),
            up: (self.up != level.axes().1).then(|| point(self.up, 0.1)),
            fov: Some(rounded(fov, fov).clamp(0.001, 179.0)),
            ortho: self.ortho,
            ..level
        }
    }

    /// A camera with the same projection that frames the scene from the current direction.
    pub fn framing(&self) -> Camera {
        let kind = Camera {
            ortho: self.ortho,
            z_up: self.z_up,
            file_up: self.file_up,
            ..Camera::default()
        };
        let ((front, up_axis), back) = (kind.axes(), -self.forward());
        Camera {
            azimuth: Some(back.dot(DVec3::X).atan2(back.dot(front)).to_degrees()),
            elevation: Some(back.dot(up_axis).clamp(-1.0, 1.0).asin().to_degrees()),
            fov: self.camera().fov.filter(|_| !self.ortho),
            ..kind
        }
    }

    /// Orbits the pivot. Drags are in viewport heights, to the right and down.
    pub fn orbit(&mut self, drag: DVec2) {
        self.eye = self.target - self.rotated_forward(drag * PI) * self.distance();
    }

    /// Rotates the view direction about the eye.
    pub fn look(&mut self, drag: DVec2) {
        self.target = self.eye + self.rotated_forward(drag * self.fov * 2.0) * self.distance();
    }

    /// Pans so that points at the pivot's depth stay under the pointer. `drag` is in viewport
    /// heights.
    pub fn pan(&mut self, drag: DVec2) {
        let (right, height) = (self.right(), 2.0 * self.distance() * (self.fov / 2.0).tan());
        self.translate((right.cross(self.forward()) * drag.y - right * drag.x) * height);
    }

    /// Moves the camera. `offset` is along right, up and forward, in the model's units.
    pub fn fly(&mut self, offset: DVec3) {
        self.translate(self.right() * offset.x + self.up * offset.y + self.forward() * offset.z);
    }

    /// Magnifies the view by `factor`.
    pub fn zoom(&mut self, factor: f64, bounds: &Bounds) {
        if self.ortho {
            // Moving nearer would clip the model, so the view narrows instead.
            self.fov = (2.0 * ((self.fov / 2.0).tan() / factor).atan()).clamp(1e-4, 3.0);
        } else {
            let [near, far] = ZOOM_RANGE.map(|radii| radii * bounds.radius());
            let distance = (self.distance() / factor).clamp(near, far);
            self.eye = self.target - self.forward() * distance;
        }
    }

    /// Centres the view on a point, and makes it the pivot.
    pub fn pivot_on(&mut self, point: DVec3) {
        let to_point = point - self.eye;
        if self.ortho {
            self.translate(
                point - self.target - self.forward() * (point - self.target).dot(self.forward()),
            );
            let half_height = self.distance() * (self.fov / 2.0).tan();
            self.target = point;
            self.fov = 2.0 * (half_height / self.distance()).atan();
        } else if to_point.cross(self.up).length() > MIN_POLAR_ANGLE * to_point.length() {
            self.target = point;
        }
    }

    fn translate(&mut self, offset: DVec3) {
        self.eye += offset;
        self.target += offset;
    }

    /// The view direction after a yaw to the right and a pitch down by these angles.
    fn rotated_forward(&self, angles: DVec2) -> DVec3 {
        let from_up = self.forward().angle_between(self.up);
        let down = (from_up + angles.y).clamp(MIN_POLAR_ANGLE, PI - MIN_POLAR_ANGLE) - from_up;
        let rotation = DQuat::from_axis_angle(self.up, -angles.x)
            * DQuat::from_axis_angle(self.right(), -down);
        rotation * self.forward()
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

/// Rounds `x` to the sixth significant digit of `scale`.
fn rounded(x: f64, scale: f64) -> f64 {
    let decimals = (5.0 - scale.log10().floor()).clamp(0.0, 60.0) as usize;
    // Adding zero turns -0 into 0.
    format!("{x:.decimals$}").parse().unwrap_or(x) + 0.0
}

#[cfg(test)]
mod tests {
    use triptych_scene::{FlatScene, Model};

    use super::*;

    /// An empty scene, whose bounds are the cube from -1 to 1.
    fn scene() -> FlatScene {
        Model::empty().into()
    }

    fn orbit(camera: &Camera) -> Orbit {
        Orbit::new(camera, &camera.pose(&scene(), 1.5).unwrap(), &scene().bounds())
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
            let [theirs, ours] = [&camera, &orbit(&camera).camera()]
                .map(|camera| camera.pose(&scene(), 1.5).unwrap());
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
        assert_eq!(moved(&|orbit| orbit.orbit(DVec2::X / 2.0)), ([-4.0, 0.0, 0.0], [0.0; 3]));
        assert_eq!(
            moved(&|orbit| orbit.pan(DVec2::ONE / 8.0)),
            ([-1.0, 1.0, 4.0], [-1.0, 1.0, 0.0])
        );
        assert_eq!(moved(&|orbit| orbit.look(DVec2::X / 2.0)), ([0.0, 0.0, 4.0], [4.0, 0.0, 4.0]));
        assert_eq!(moved(&|orbit| orbit.zoom(2.0, &scene().bounds())), ([0.0, 0.0, 2.0], [0.0; 3]));
        assert_eq!(moved(&|orbit| orbit.fly(DVec3::ONE)), ([1.0, 1.0, 3.0], [1.0, 1.0, -1.0]));
        assert_eq!(moved(&|orbit| orbit.orbit(DVec2::Y * 9.0)), ([0.0, 4.0, 0.0004], [0.0; 3]));
    }
}
