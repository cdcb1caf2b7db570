//! Resolves the user's camera options to a pose.

use anyhow::{Context, Result, bail, ensure};
use glam::{BVec2, DMat3, DQuat, DVec2, DVec3};
use triptych_scene::{Bounds, FileCamera, FlatScene, Lens, Up};

use super::options::{Camera, DEFAULT_FOV};
use super::pinhole::decompose;
use super::pose::Pose;
use super::silhouette::Silhouette;

const DEFAULT_AZIMUTH: f64 = 30.0;
const DEFAULT_ELEVATION: f64 = 20.0;
/// The fraction of the picture, from its centre, that a framed model's bounds may fill.
const FILL: f64 = 0.92;
/// The eye's maximum distance, in scene radii. Beyond it, 32-bit floats cannot resolve the scene.
const MAX_EYE_DISTANCE: f64 = 1e6;

impl Camera {
    /// Resolves the camera to a pose. `aspect` is the picture's width over its height.
    pub(crate) fn pose(&self, scene: &FlatScene, aspect: f64) -> Result<Pose> {
        self.for_scene(scene).pose_in_own_axes(scene, aspect)
    }

    /// The camera with the up axis of the scene's file, which `z_up` goes before.
    pub(crate) fn for_scene(&self, scene: &FlatScene) -> Self {
        Self { file_up: scene.up(), ..self.clone() }
    }

    fn pose_in_own_axes(&self, scene: &FlatScene, aspect: f64) -> Result<Pose> {
        let from_file = match &self.from_file {
            Some(wanted) => Some(find_camera(&Vec::from_iter(scene.cameras()), wanted)?.clone()),
            None => scene.default_camera().filter(|_| self.uses_file_camera(scene)),
        };
        let pose = match (from_file, self.eye, &self.camera_to_world) {
            (Some(camera), ..) => self.pose_of_file_camera(&camera, &scene.bounds()),
            (None, Some(eye), _) => self.looking_from(eye.into(), scene)?,
            (None, None, Some(matrix)) => {
                let [eye, forward, up] = decompose(matrix)?;
                Pose::new(
                    eye,
                    forward,
                    up,
                    self.lens(self.fov(), distance_to(&scene.bounds(), eye)),
                )
            }
            (None, None, None) => {
                let framed = self.framing(&scene.bounds(), aspect)?;
                match self.silhouette(&framed, &scene.bounds(), aspect) {
                    None => framed,
                    Some(silhouette) => {
                        silhouette.frame(BVec2::splat(self.target.is_none()), |silhouette| {
                            silhouette.add(scene, DQuat::IDENTITY);
                            Ok(())
                        })?
                    }
                }
            }
        };
        let radii = scene.space().point(pose.eye).length();
        ensure!(
            radii <= MAX_EYE_DISTANCE,
            "{}the camera is {radii:.1e} times the model's radius away, too far to see it",
            if self.camera_to_world.is_some() { "" } else { "`Camera::eye`: " }
        );
        Ok(self.intrinsics.map_or(pose, |intrinsics| Pose {
            lens: intrinsics.lens(self.ortho),
            film: intrinsics.film(),
            ..pose
        }))
    }

    /// Whether the view is from one of the model file's cameras, by `from_file` or by default.
    pub(super) fn uses_file_camera(&self, scene: &FlatScene) -> bool {
        let is_unplaced = *self == Self { fov: self.fov, file_up: self.file_up, ..Self::default() };
        self.from_file.is_some() || is_unplaced && scene.default_camera().is_some()
    }

    pub(super) fn azimuth(&self) -> f64 {
        self.azimuth.unwrap_or(DEFAULT_AZIMUTH)
    }

    fn pose_of_file_camera(&self, camera: &FileCamera, bounds: &Bounds) -> Pose {
        let FileCamera { eye, forward, up, mut lens, .. } = *camera;
        let distance = distance_to(bounds, eye);
        match (self.fov, lens) {
            (Some(fov), _) => lens = self.lens(fov.to_radians(), distance),
            (None, Lens::Perspective { fov }) => lens = self.lens(fov, distance),
            (None, Lens::Orthographic { .. }) => {}
        }
        Pose::new(eye, forward, up, lens)
    }

    fn looking_from(&self, eye: DVec3, scene: &FlatScene) -> Result<Pose> {
        let to_target = self.target.map_or_else(|| scene.bounds().centre(), DVec3::from) - eye;
        let forward = to_target
            .try_normalize()
            .context("`Camera::eye` and `Camera::target` are the same point")?;
        let (front, top) = self.axes();
        // Looking straight down or up, the model's front goes to the picture's bottom or top.
        let default_up = perpendicular(top, forward).unwrap_or(front * forward.dot(top).signum());
        Ok(Pose::new(
            eye,
            forward,
            self.up_or(default_up, forward)?,
            self.lens(self.fov(), to_target.length()),
        ))
    }

    /// The nearest camera pose, at this azimuth and elevation, that has all of `bounds` in view.
    pub(super) fn framing(&self, bounds: &Bounds, aspect: f64) -> Result<Pose> {
        let ((front, top), aspect) = (self.axes(), self.framed_aspect(aspect));
        let turn = DQuat::from_axis_angle(top, self.azimuth().to_radians())
            * DQuat::from_axis_angle(
                DVec3::X,
                -self.elevation.unwrap_or(DEFAULT_ELEVATION).to_radians(),
            );
        let forward = turn * -front;
        let up = self.up_or(turn * top, forward)?;
        let target = self.target.map_or(bounds.centre(), DVec3::from);

        // For each corner: the half height that the view needs there, and its depth past `target`.
        let corners = bounds.corners().map(|corner| {
            let offset = corner - target;
            let extent = offset.dot(up).abs().max(offset.dot(forward.cross(up)).abs() / aspect);
            (extent / FILL, offset.dot(forward))
        });
        let max_over_corners = |of: &dyn Fn(f64, f64) -> f64| {
            corners
                .iter()
                .map(|&(extent, depth)| of(extent, depth))
                .fold(bounds.radius() * 1e-3, f64::max)
        };
        let (distance, lens) = if self.ortho {
            let half_height = max_over_corners(&|extent, _| extent);
            (
                max_over_corners(&|_, depth| bounds.radius() - depth),
                Lens::Orthographic { half_height },
            )
        } else {
            let slope = (self.fov() / 2.0).tan();
            (
                max_over_corners(&|extent, depth| {
                    (extent / slope).max(bounds.radius() * 0.01) - depth
                }),
                Lens::Perspective { fov: self.fov() },
            )
        };
        Ok(Pose::new(target - forward * distance, forward, up, lens))
    }

    /// An empty `Silhouette` for tight framing, oriented as `framed`, or `None` without a `margin`.
    pub(super) fn silhouette(
        &self,
        framed: &Pose,
        bounds: &Bounds,
        aspect: f64,
    ) -> Option<Silhouette> {
        let (fill, &Pose { forward, up, .. }) = (1.0 - self.margin? / 50.0, framed);
        // Looking nearly along the vertical, aiming the camera would spin the picture.
        let vertical = self.up.map_or(self.axes().1, |up| DVec3::from(up).normalize());
        Some(Silhouette {
            axes: DMat3::from_cols(forward.cross(up), up, forward),
            up_hint: if vertical.dot(up) > 0.5 { vertical } else { up },
            pivot: self.target.map_or(bounds.centre(), DVec3::from),
            fov: (!self.ortho).then(|| self.fov()),
            half_extent: DVec2::new(self.framed_aspect(aspect), 1.0) * fill,
            radius: bounds.radius(),
            points: Vec::new(),
        })
    }

    /// The model's front and up axes.
    pub(crate) fn axes(&self) -> (DVec3, DVec3) {
        match (self.z_up, self.file_up) {
            (true, _) | (_, Up::Z) => (DVec3::NEG_Y, DVec3::Z),
            (_, Up::NegativeY) => (DVec3::NEG_Z, DVec3::NEG_Y),
            (_, Up::Y) => (DVec3::Z, DVec3::Y),
        }
    }

    fn up_or(&self, default_up: DVec3, forward: DVec3) -> Result<DVec3> {
        let given = self.up.map(|up| perpendicular(up.into(), forward));
        given
            .unwrap_or(Some(default_up))
            .context("`Camera::up` must not be zero, nor lie along the line of sight")
    }

    /// The vertical field of view in radians. With intrinsics, it is that of the largest symmetric frustum.
    fn fov(&self) -> f64 {
        match self.intrinsics {
            Some(intrinsics) => 2.0 * intrinsics.symmetric_half_extent().y.atan(),
            None => self.fov.unwrap_or(DEFAULT_FOV).to_radians(),
        }
    }

    /// The width over the height of the frustum that framing fills, in a picture of this `aspect`.
    fn framed_aspect(&self, aspect: f64) -> f64 {
        let half_extent = self.intrinsics.map(|intrinsics| intrinsics.symmetric_half_extent());
        half_extent.map_or(aspect, |half| half.x / half.y)
    }

    fn lens(&self, fov: f64, distance: f64) -> Lens {
        let half_height = distance * (fov / 2.0).tan();
        if self.ortho { Lens::Orthographic { half_height } } else { Lens::Perspective { fov } }
    }
}

fn distance_to(bounds: &Bounds, eye: DVec3) -> f64 {
    bounds.centre().distance(eye).max(bounds.radius() * 1e-3)
}

/// The unit vector at right angles to `forward` that is nearest to `wanted`, or `None` if `wanted`
/// is zero or parallel to `forward`.
fn perpendicular(wanted: DVec3, forward: DVec3) -> Option<DVec3> {
    let rejection = wanted.try_normalize()?.reject_from_normalized(forward);
    (rejection.length() > 1e-9).then(|| rejection.normalize())
}

fn find_camera<'a>(cameras: &'a [FileCamera], wanted: &str) -> Result<&'a FileCamera> {
    let named = cameras.iter().find(|camera| camera.name == wanted);
    match named.or_else(|| cameras.get(wanted.parse::<usize>().ok()?)) {
        Some(camera) => Ok(camera),
        None if cameras.is_empty() => {
            bail!("`Camera::from_file` {wanted}: the model has no cameras")
        }
        None => {
            let known: Vec<_> =
                cameras.iter().enumerate().map(|(i, c)| format!("{i} {:?}", c.name)).collect();
            bail!(
                "`Camera::from_file` {wanted}: the model has no such camera, only {}",
                known.join(", ")
            )
        }
    }
}
