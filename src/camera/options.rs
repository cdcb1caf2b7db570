//! The user's camera options, and which of them go together.

use anyhow::{Context, Result, bail, ensure};
use triptych_scene::Up;

use super::pinhole::{Intrinsics, decompose};

pub const DEFAULT_FOV: f64 = 45.0;

/// The log target of warnings about settings, which hold for every scene.
pub const SETTINGS_TARGET: &str = "triptych::settings";

/// The fields that place or aim the camera, each by a point, a direction or a framing.
pub const PLACING_FIELDS: &[&str] = &["eye", "target", "up", "azimuth", "elevation", "margin"];

/// Fields, each with those that cannot be set beside it.
const CONFLICTS: [(&str, &[&str]); 5] = [
    ("camera_to_world", &["from_file"]),
    ("camera_to_world", PLACING_FIELDS),
    ("from_file", PLACING_FIELDS),
    ("eye", &["azimuth", "elevation", "margin"]),
    ("intrinsics", &["fov"]),
];

/// The camera settings of a picture. Whatever is left unset is chosen so as to frame the scene.
///
/// Positions are in world space, and angles in degrees.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Camera {
    /// A camera of the model file, by name or index. Only `fov`, `intrinsics`, `ortho` and `z_up` may be
    /// set too.
    pub from_file: Option<String>,
    /// The camera's position.
    pub eye: Option<[f64; 3]>,
    /// The point that the camera looks at. The default is the centre of the scene.
    pub target: Option<[f64; 3]>,
    /// The direction that is up in the picture.
    pub up: Option<[f64; 3]>,
    /// The vertical field of view in degrees. The default is 45.
    pub fov: Option<f64>,
    /// Without `eye`, the camera's angle in degrees from the model's front towards +X. The default
    /// is 30.
    pub azimuth: Option<f64>,
    /// Without `eye`, the camera's angle in degrees above the horizon. The default is 20.
    pub elevation: Option<f64>,
    /// Frames the projected vertices, centred, with this percentage of the picture free on each
    /// side of the tighter axis: from 0 to 49. `None` frames the bounding box. It goes with
    /// neither `eye` nor `from_file`, and a `target` stays in the middle.
    pub margin: Option<f64>,
    /// Whether the projection is orthographic. With `eye`, it shows as much at the target as
    /// perspective would.
    pub ortho: bool,
    /// Whether the model's up is +Z and its front -Y, not +Y and +Z. The environment map turns too.
    pub z_up: bool,
    /// The camera's pose, in place of `eye`, `target` and `up`: a rigid matrix as a list of columns. As in
    /// OpenGL and glTF, the camera looks along its -Z, and +Y is up.
    pub camera_to_world: Option<[[f64; 4]; 4]>,
    /// The focal lengths and the principal point, in place of `fov`.
    pub intrinsics: Option<Intrinsics>,
    /// The up axis of the model's file, which `for_scene` fills in.
    pub(crate) file_up: Up,
}

impl Camera {
    /// Warns of a field of view beside an orthographic framing, which takes its extent from the scene.
    pub(crate) fn warn_of_unused_fov(&self) {
        if self.ortho && self.fov.is_some() && !self.is_placed() {
            log::warn!(target: SETTINGS_TARGET, "`Camera::fov` does nothing with `Camera::ortho`, unless the camera is placed");
        }
    }

    /// Makes a calibrated camera from its [`intrinsics`](Self::intrinsics) and its
    /// [`camera_to_world`](Self::camera_to_world).
    pub fn pinhole(intrinsics: Intrinsics, camera_to_world: [[f64; 4]; 4]) -> Self {
        Self {
            intrinsics: Some(intrinsics),
            camera_to_world: Some(camera_to_world),
            ..Self::default()
        }
    }

    /// Whether the camera has a position of its own, and so does not frame the scene.
    fn is_placed(&self) -> bool {
        self.eye.is_some() || self.camera_to_world.is_some() || self.from_file.is_some()
    }

    /// The first of the named fields that is set.
    pub(super) fn first_set(&self, names: &[&str]) -> Option<&'static str> {
        let fields = [
            ("from_file", self.from_file.is_some()),
            ("camera_to_world", self.camera_to_world.is_some()),
            ("eye", self.eye.is_some()),
            ("target", self.target.is_some()),
            ("up", self.up.is_some()),
            ("azimuth", self.azimuth.is_some()),
            ("elevation", self.elevation.is_some()),
            ("margin", self.margin.is_some()),
            ("fov", self.fov.is_some()),
            ("intrinsics", self.intrinsics.is_some()),
            ("ortho", self.ortho),
        ];
        fields
            .into_iter()
            .find_map(|(name, is_set)| (is_set && names.contains(&name)).then_some(name))
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (field, others) in CONFLICTS {
            if let Some(other) = self.first_set(&[field]).and(self.first_set(others)) {
                bail!("`Camera::{field}` cannot be used with `Camera::{other}`");
            }
        }
        self.check_calibration()?;
        for (field, vector) in [("eye", self.eye), ("target", self.target), ("up", self.up)] {
            ensure!(
                vector.iter().flatten().all(|x| x.is_finite()),
                "`Camera::{field}`: the numbers must be finite"
            );
        }
        for (field, angle) in [("azimuth", self.azimuth), ("elevation", self.elevation)] {
            ensure!(
                angle.is_none_or(f64::is_finite),
                "`Camera::{field}`: the angle must be finite"
            );
        }
        let (margin, fov) = (self.margin.unwrap_or(0.0), self.fov.unwrap_or(DEFAULT_FOV));
        ensure!(
            (0.0..=49.0).contains(&margin),
            "`Camera::margin` {margin}: it must be from 0 to 49 percent"
        );
        ensure!(
            (0.001..=179.0).contains(&fov),
            "`Camera::fov` {fov}: it must be from 0.001 to 179 degrees"
        );
        Ok(())
    }

    fn check_calibration(&self) -> Result<()> {
        if let Some(matrix) = &self.camera_to_world {
            decompose(matrix).context("`Camera::camera_to_world`")?;
        }
        let Some(intrinsics) = &self.intrinsics else { return Ok(()) };
        intrinsics.check(self.ortho).context("`Camera::intrinsics`")?;
        ensure!(
            self.is_placed()
                || !self.ortho && intrinsics.symmetric_half_extent().min_element() > 0.0,
            "`Camera::intrinsics` that are orthographic, or have the principal point outside the picture, cannot \
             frame a model: place the camera with `Camera::eye` or `Camera::camera_to_world`"
        );
        Ok(())
    }
}
