//! `transforms.json`, the camera file of NeRF, Instant NGP and nerfstudio.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use glam::DMat4;
use serde_json::{Map, Value, json};
use triptych_base::error::{self, Classify, ErrorKind};
use triptych_base::{files, memory};

use super::pinhole::{Intrinsics, decompose};
use super::{Camera, Sequence};

/// The largest file that is read. A million frames, as `save_all` writes them, take less.
const MAX_FILE_BYTES: u64 = 1 << 30;
/// The keys that give a lens distortion, unless they are zero or false.
const DISTORTION_KEYS: [&str; 9] =
    ["k1", "k2", "k3", "k4", "p1", "p2", "distortion_params", "is_fisheye", "ftheta_p1"];

/// One frame of a `transforms.json`: a calibrated camera, and the files that it has taken.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Viewpoint {
    /// The camera, with [`Camera::camera_to_world`] and [`Camera::intrinsics`], which have the picture's size.
    pub camera: Camera,
    /// The distance of the plane that is in focus, for a picture with depth of field.
    pub focus: Option<f64>,
    /// The colour image, relative to the folder of the `transforms.json`.
    pub file_path: Option<String>,
    /// The depth image, likewise.
    pub depth_file_path: Option<String>,
}

/// A frame's keys, and behind them those that all frames share.
#[derive(Clone, Copy)]
struct Keys<'a>([&'a Map<String, Value>; 2]);

impl Viewpoint {
    /// Reads the frames of a `transforms.json`, in its order. Those without `w` and `h` get `default_size`.
    /// Lens distortion is left out, with a warning.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, has no frames, or has one that is no pinhole or orthographic camera.
    pub fn load_all(path: impl AsRef<Path>, default_size: [u32; 2]) -> error::Result<Vec<Self>> {
        let path = path.as_ref();
        let views = read(path, default_size);
        views
            .with_context(|| format!("cannot load {}", path.display()))
            .or_kind(ErrorKind::InvalidData)
    }

    /// Writes a `transforms.json`. Intrinsics that all frames share stand once.
    ///
    /// # Errors
    ///
    /// If there is no frame, a camera lacks its matrix or its intrinsics, or the file cannot be written.
    pub fn save_all(path: impl AsRef<Path>, views: &[Self]) -> error::Result<()> {
        let path = path.as_ref();
        let text = to_json(views).with_context(|| files::cannot_write(path));
        text.and_then(|text| files::write_all(&[(path, text.into_bytes())]))
            .or_kind(ErrorKind::InvalidInput)
    }
}

fn read(path: &Path, default_size: [u32; 2]) -> Result<Vec<Viewpoint>> {
    let length = path.metadata()?.len();
    ensure!(length <= MAX_FILE_BYTES, "it is larger than the limit of {MAX_FILE_BYTES} bytes");
    let _reservation = memory::reserve(24 * length, "reading it")?;
    let bytes = std::fs::read(path)?;
    let file: Value =
        serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).context("it is not JSON")?;
    let (Some(shared), Some(frames)) = (file.as_object(), file["frames"].as_array()) else {
        bail!("it has no list `frames`, as a NeRF's transforms.json has");
    };
    let (count, limit) = (frames.len(), Sequence::MAX_FRAMES as usize);
    ensure!((1..=limit).contains(&count), "it has {count} frames, and may have from 1 to {limit}");

    let mut distorted = 0;
    let views = frames.iter().enumerate().map(|(index, frame)| {
        let mut read_frame = || {
            let keys = Keys([frame.as_object().context("it is not an object")?, shared]);
            distorted += usize::from(keys.is_distorted());
            keys.viewpoint(default_size)
        };
        read_frame().with_context(|| format!("frame {index}"))
    });
    let views = views.collect::<Result<_>>()?;
    if distorted > 0 {
        log::warn!(
            "{}: lens distortion is not applied, so {distorted} of {count} frames are drawn as pinhole cameras \
             and match only undistorted photos",
            path.display()
        );
    }
    Ok(views)
}

impl<'a> Keys<'a> {
    fn get(self, key: &str) -> Option<&'a Value> {
        self.0.iter().find_map(|keys| keys.get(key).filter(|value| !value.is_null()))
    }

    fn number(self, key: &str) -> Result<Option<f64>> {
        let number =
            |value: &Value| value.as_f64().with_context(|| format!("`{key}` is not a number"));
        self.get(key).map(number).transpose()
    }

    fn text(self, key: &str) -> Option<String> {
        self.get(key)?.as_str().map(String::from)
    }

    fn is_distorted(self) -> bool {
        let is_set =
            |value: &Value| value.as_f64().is_some_and(|number| number != 0.0) || value == true;
        let mut values = DISTORTION_KEYS.iter().filter_map(|key| self.get(key));
        self.text("camera_model").is_some_and(|model| model.contains("FISHEYE"))
            || values.any(|value| {
                is_set(value) || value.as_array().is_some_and(|all| all.iter().any(is_set))
            })
    }

    fn viewpoint(self, default_size: [u32; 2]) -> Result<Viewpoint> {
        let model = self.text("camera_model").unwrap_or_default();
        ensure!(
            !model.contains("EQUIRECTANGULAR")
                && !model.contains("STEREO")
                && !model.contains("VR180"),
            "its `camera_model` is {model:?}, and only pinhole and orthographic cameras can be drawn"
        );
        // Instant NGP marks a panorama by a key, and not by a `camera_model`.
        for key in ["latlong", "equirectangular"] {
            ensure!(
                self.get(key).is_none(),
                "`{key}` makes it a panorama, and only pinhole and orthographic cameras can be drawn"
            );
        }
        let (ortho, intrinsics) = (model == "ORTHOPHOTO", self.intrinsics(default_size)?);
        intrinsics.check(ortho)?;
        let matrix = self.matrix().context("`transform_matrix`")?;
        Ok(Viewpoint {
            camera: Camera { ortho, ..Camera::pinhole(intrinsics, matrix) },
            focus: self.number("focus_distance")?,
            file_path: self.text("file_path"),
            depth_file_path: self.text("depth_file_path"),
        })
    }

    fn intrinsics(self, default_size: [u32; 2]) -> Result<Intrinsics> {
        let side = |key: &str, side: f64| {
            let is_valid = side.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(&side);
            ensure!(is_valid, "`{key}` is {side}, and must be a whole number of pixels");
            Ok(side as u32)
        };
        let size = match (self.number("w")?, self.number("h")?) {
            (Some(width), Some(height)) => [side("w", width)?, side("h", height)?],
            (None, None) => default_size,
            _ => bail!("it has only one of `w` and `h`"),
        };
        // A frame's own focal length, in either form, goes before a shared one.
        let focal = |keys: Self, axis: &str, side: u32| -> Result<_> {
            let key = format!("camera_angle_{axis}");
            let of_angle = |angle: f64| {
                let is_valid = angle > 0.0 && angle < std::f64::consts::PI;
                ensure!(is_valid, "`{key}` is {angle}, and must be from 0 to π, in radians");
                Ok(f64::from(side) / 2.0 / (angle / 2.0).tan())
            };
            match keys.number(&format!("fl_{axis}"))? {
                None => keys.number(&key)?.map(of_angle).transpose(),
                length => Ok(length),
            }
        };
        let mut focals = [None; 2];
        for keys in self.0.map(|keys| Self([keys; 2])) {
            focals = [
                focals[0].or(focal(keys, "x", size[0])?),
                focals[1].or(focal(keys, "y", size[1])?),
            ];
        }
        let fx = focals[0].or(focals[1]).context("it has neither `fl_x` nor `camera_angle_x`")?;
        let cx = self.number("cx")?.unwrap_or(f64::from(size[0]) / 2.0);
        let cy = self.number("cy")?.unwrap_or(f64::from(size[1]) / 2.0);
        Ok(Intrinsics::new([fx, focals[1].unwrap_or(fx), cx, cy], size))
    }

    fn matrix(self) -> Result<[[f64; 4]; 4]> {
        let value = self.0[0].get("transform_matrix").context("it is missing")?;
        let rows: Vec<[f64; 4]> = serde::Deserialize::deserialize(value).unwrap_or_default();
        let rows = match rows[..] {
            [x, y, z] => [x, y, z, [0.0, 0.0, 0.0, 1.0]],
            [x, y, z, w] => [x, y, z, w],
            _ => bail!("it must be three or four rows of four numbers"),
        };
        let columns = transposed(&rows);
        decompose(&columns).map(|_| columns)
    }
}

fn to_json(views: &[Viewpoint]) -> Result<String> {
    let calibrated = views.iter().enumerate().map(|(index, view)| {
        let Camera { intrinsics: Some(intrinsics), camera_to_world: Some(matrix), ortho, .. } =
            view.camera
        else {
            bail!("view {index} lacks `Camera::intrinsics` or `Camera::camera_to_world`");
        };
        view.camera.check().with_context(|| format!("view {index}"))?;
        Ok((view, (intrinsics, ortho), matrix))
    });
    let calibrated: Vec<_> = calibrated.collect::<Result<_>>()?;
    let &(_, first_lens, _) = calibrated.first().context("there are no views")?;
    let is_shared = calibrated.iter().all(|&(_, lens, _)| lens == first_lens);
    let frames = calibrated.iter().map(|&(view, lens, matrix)| {
        let mut frame = if is_shared { json!({}) } else { lens_to_json(lens) };
        for (key, value) in [
            ("file_path", json!(view.file_path)),
            ("depth_file_path", json!(view.depth_file_path)),
            ("focus_distance", json!(view.focus)),
            ("transform_matrix", json!(transposed(&matrix))),
        ] {
            if !value.is_null() {
                frame[key] = value;
            }
        }
        frame
    });
    let mut file = if is_shared { lens_to_json(first_lens) } else { json!({}) };
    file["frames"] = frames.collect();
    Ok(serde_json::to_string_pretty(&file)? + "\n")
}

fn lens_to_json((intrinsics, is_orthographic): (Intrinsics, bool)) -> Value {
    let Intrinsics { fx, fy, cx, cy, size: [w, h] } = intrinsics;
    let model = if is_orthographic { "ORTHOPHOTO" } else { "OPENCV" };
    let mut keys = json!({ "camera_model": model, "w": w, "h": h, "fl_x": fx, "fl_y": fy, "cx": cx, "cy": cy });
    if !is_orthographic {
        // The original NeRF's loaders read only this.
        keys["camera_angle_x"] = json!(2.0 * (f64::from(w) / 2.0 / fx).atan());
    }
    keys
}

fn transposed(matrix: &[[f64; 4]; 4]) -> [[f64; 4]; 4] {
    DMat4::from_cols_array_2d(matrix).transpose().to_cols_array_2d()
}
