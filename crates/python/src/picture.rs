//! Pictures: to and from bytes, to files, and compared.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use triptych::{AnimatedImage, Aov, FileDifference, FolderDifference, Thresholds};
use triptych_picture::Values;

use crate::errors::{elements, parse};
use crate::jobs::{self, lock};

#[pyclass(frozen, module = "triptych._native")]
pub struct Picture(pub triptych::Picture);

#[pyclass(frozen, module = "triptych._native")]
pub struct Animation(Mutex<AnimatedImage>);

/// The fields of Python's `Difference`, but for its heat map.
#[derive(IntoPyObject)]
pub struct Verdict {
    reason: Option<String>,
    mean_flip: Option<f32>,
    differing_pixels: Option<usize>,
}

#[pymethods]
impl Picture {
    /// Makes a picture of an output's values, or with `None` of 8-bit RGBA.
    #[new]
    fn new(size: [u32; 2], output: Option<&str>, bytes: &[u8]) -> PyResult<Self> {
        let aov: Option<Aov> = output.map(parse).transpose()?;
        let expected =
            u128::from(size[0]) * u128::from(size[1]) * 4 * aov.map_or(1, Aov::channels) as u128;
        if expected == 0 || expected != bytes.len() as u128 {
            return Err(PyValueError::new_err(format!(
                "the array's shape does not suit {}",
                output.unwrap_or("rgba")
            )));
        }
        Ok(Self(match aov {
            None => triptych_picture::from_rgba8(size[0], size[1], elements(bytes)?),
            Some(aov) if aov.is_index() => {
                triptych_picture::from_parts(size, aov, Values::Ids(elements(bytes)?), None)
            }
            Some(aov) => {
                triptych_picture::from_parts(size, aov, Values::Floats(elements(bytes)?), None)
            }
        }))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        jobs::run(py, |_| triptych::Picture::load(path)).map(Self)
    }

    /// The height, the width and the number of channels.
    fn shape(&self) -> [usize; 3] {
        [self.0.height() as usize, self.0.width() as usize, self.0.aov().channels()]
    }

    fn values<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyByteArray>> {
        let ids = self.0.ids().map(bytemuck::cast_slice);
        byte_array(py, ids.or(self.0.floats().map(bytemuck::cast_slice)).unwrap_or_default())
    }

    fn rgba<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyByteArray>> {
        byte_array(py, jobs::run_briefly(py, || Ok(self.0.rgba8()))?.as_flattened())
    }

    fn png(&self, py: Python) -> PyResult<Vec<u8>> {
        jobs::run(py, |_| triptych_picture::to_png(&self.0))
    }

    fn save(&self, py: Python, path: PathBuf, depth_scale: Option<f64>) -> PyResult<()> {
        jobs::run(py, |_| {
            let Some(scale) = depth_scale else { return self.0.save(path) };
            let mut scaled = self.0.clone();
            scaled.set_depth_scale(scale)?;
            scaled.save(path)
        })
    }

    /// The verdict, and the heat map.
    fn diff(
        &self,
        py: Python,
        other: &Self,
        limits: [Option<f64>; 2],
    ) -> PyResult<(Verdict, Self)> {
        jobs::run(py, |_| {
            let difference = self.0.diff_within(&other.0, &thresholds(limits))?;
            let verdict = Verdict {
                reason: difference.reason(),
                mean_flip: Some(difference.mean_flip()),
                differing_pixels: Some(difference.differing_pixels()),
            };
            Ok((verdict, Self(difference.heatmap())))
        })
    }
}

#[pymethods]
impl Animation {
    #[new]
    fn new(py: Python, path: PathBuf, fps: f64) -> PyResult<Self> {
        Ok(Self(jobs::run_briefly(py, || AnimatedImage::new(path, fps))?.into()))
    }

    fn push(&self, py: Python, picture: &Picture) -> PyResult<()> {
        jobs::run(py, |_| lock(&self.0).push(&picture.0))
    }

    fn save(&self, py: Python) -> PyResult<()> {
        jobs::run(py, |_| lock(&self.0).save())
    }
}

#[pyfunction]
pub fn is_index(output: &str) -> PyResult<bool> {
    parse(output).map(Aov::is_index)
}

#[pyfunction]
pub fn diff_folders(
    py: Python,
    folders: [PathBuf; 2],
    limits: [Option<f64>; 2],
    report: Option<PathBuf>,
) -> PyResult<Vec<(PathBuf, Verdict)>> {
    jobs::run(py, |_| {
        let difference = FolderDifference::new(&folders[0], &folders[1], &thresholds(limits))?;
        report.map_or(Ok(()), |folder| difference.save_report(folder))?;
        let verdict = |FileDifference { name, reason, mean_flip, differing_pixels, .. }| {
            (name, Verdict { reason, mean_flip, differing_pixels })
        };
        Ok(difference.files().iter().cloned().map(verdict).collect())
    })
}

fn thresholds([max_flip, max_differing]: [Option<f64>; 2]) -> Thresholds {
    let mut thresholds = Thresholds::default();
    (thresholds.max_flip, thresholds.max_differing) = (max_flip, max_differing);
    thresholds
}

/// Copies bytes for NumPy to own. `PyByteArray::new` would panic where this raises `MemoryError`.
fn byte_array<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyByteArray>> {
    PyByteArray::new_with(py, bytes.len(), |copy| {
        copy.copy_from_slice(bytes);
        Ok(())
    })
}
