//! Cameras, to and from the fields of Python's `Camera`.

use std::path::PathBuf;

use pyo3::prelude::*;
use triptych::{Camera, Intrinsics, Scene, Settings, Viewpoint};

use crate::errors::OrRaise;
use crate::jobs;

pub type Matrix = [[f64; 4]; 4];

/// The items of `Camera._fields`. Its pose is a list of rows.
#[derive(Clone, FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct CameraFields {
    pub size: Option<[u32; 2]>,
    name: Option<String>,
    eye: Option<[f64; 3]>,
    target: Option<[f64; 3]>,
    up: Option<[f64; 3]>,
    fov: Option<f64>,
    azimuth: Option<f64>,
    elevation: Option<f64>,
    margin: Option<f64>,
    ortho: bool,
    z_up: bool,
    pose: Option<Matrix>,
    intrinsics: Option<[f64; 4]>,
}

/// A `Viewpoint`: its camera, its focus, and its colour and depth files.
type ViewFields = (CameraFields, Option<f64>, Option<String>, Option<String>);

pub fn transposed(matrix: Matrix) -> Matrix {
    std::array::from_fn(|row| matrix.map(|column| column[row]))
}

impl CameraFields {
    pub fn of(camera: Camera, size: Option<[u32; 2]>) -> Self {
        let Camera {
            from_file: name,
            eye,
            target,
            up,
            fov,
            azimuth,
            elevation,
            margin,
            ortho,
            z_up,
            ..
        } = camera;
        let size = camera.intrinsics.map(|intrinsics| intrinsics.size).or(size);
        let intrinsics =
            camera.intrinsics.map(|Intrinsics { fx, fy, cx, cy, .. }| [fx, fy, cx, cy]);
        let pose = camera.camera_to_world.map(transposed);
        Self {
            size,
            name,
            eye,
            target,
            up,
            fov,
            azimuth,
            elevation,
            margin,
            ortho,
            z_up,
            pose,
            intrinsics,
        }
    }

    /// The default settings, with this camera and its size.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.size = self.size.unwrap_or(settings.size);
        let camera = &mut settings.camera;
        (camera.from_file, camera.eye, camera.target, camera.up) =
            (self.name.clone(), self.eye, self.target, self.up);
        (camera.fov, camera.azimuth, camera.elevation) = (self.fov, self.azimuth, self.elevation);
        (camera.margin, camera.ortho, camera.z_up) = (self.margin, self.ortho, self.z_up);
        camera.camera_to_world = self.pose.map(transposed);
        camera.intrinsics = self.intrinsics.map(|numbers| Intrinsics::new(numbers, settings.size));
        settings
    }
}

#[pyfunction]
pub fn check_camera(camera: CameraFields) -> PyResult<()> {
    camera.settings().check().or_raise()
}

/// Resolves a camera that depends on no scene.
#[pyfunction]
pub fn calibrate(py: Python, camera: CameraFields) -> PyResult<CameraFields> {
    // A camera is refused far from its scene, so it is moved to the empty one and back.
    let (mut settings, eye) = (
        camera.settings(),
        camera.eye.or(camera.pose.map(|rows| [0, 1, 2].map(|row| rows[row][3]))),
    );
    let (moved, eye) = (&mut settings.camera, eye.unwrap_or_default());
    for point in [&mut moved.eye, &mut moved.target].into_iter().flatten() {
        *point = [0, 1, 2].map(|axis| point[axis] - eye[axis]);
    }
    moved.camera_to_world.iter_mut().for_each(|columns| columns[3] = [0.0, 0.0, 0.0, 1.0]);
    let mut resolved =
        jobs::run_briefly(py, || settings.camera.resolve(&Scene::default(), settings.size))?;
    resolved.camera_to_world[3][..3].copy_from_slice(&eye);
    Ok(CameraFields::of(resolved.into(), None))
}

#[pyfunction]
pub fn load_views(py: Python, path: PathBuf, size: [u32; 2]) -> PyResult<Vec<ViewFields>> {
    let views = jobs::run(py, |_| Viewpoint::load_all(path, size))?.into_iter();
    Ok(views
        .map(|view| {
            (CameraFields::of(view.camera, None), view.focus, view.file_path, view.depth_file_path)
        })
        .collect())
}

#[pyfunction]
pub fn save_views(py: Python, path: PathBuf, views: Vec<ViewFields>) -> PyResult<()> {
    let views = views.into_iter().map(|(camera, focus, color, depth)| {
        let mut view = Viewpoint::default();
        (view.camera, view.focus, view.file_path, view.depth_file_path) =
            (camera.settings().camera, focus, color, depth);
        view
    });
    jobs::run(py, |_| Viewpoint::save_all(path, &Vec::from_iter(views)))
}
