//! The keywords of `Renderer.render`, as `Settings`.

use std::path::PathBuf;

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use triptych::{Error, Settings, Sky, Sun};

use crate::errors::{OrRaise, elements, parse};
use crate::jobs;

#[pyclass(frozen, module = "triptych._native")]
pub struct Backplate(triptych::Backplate);

#[pyclass(frozen, module = "triptych._native")]
pub struct Pass(triptych::Pass);

#[pymethods]
impl Backplate {
    #[new]
    fn new(size: [u32; 2], rgba: &[u8]) -> PyResult<Self> {
        triptych::Backplate::from_rgba8(size, &elements(rgba)?).map(Self).or_raise()
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        jobs::run(py, |_| triptych::Backplate::load(path)).map(Self)
    }
}

#[pymethods]
impl Pass {
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        jobs::run(py, |_| triptych::Pass::load(path)).map(Self)
    }

    fn with_params(&self, params: Vec<(String, Vec<f64>)>) -> PyResult<Self> {
        let mut pass = self.0.clone();
        params.iter().try_for_each(|(name, value)| pass.set(name, value)).or_raise()?;
        Ok(Self(pass))
    }
}

/// Sets each keyword that is not `None`.
pub fn apply(settings: &mut Settings, keywords: &Bound<PyDict>) -> PyResult<()> {
    for (key, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        let (py, key) = (key.py(), key.extract::<String>()?);
        set(settings, &key, &value).map_err(|error| {
            let message = format!("`{key}`: {}", error.value(py));
            match error.is_instance_of::<PyOverflowError>(py) {
                true => PyValueError::new_err(format!("`{key}` {value}: it is out of range")),
                false => PyErr::from_type(error.get_type(py), message),
            }
        })?;
    }
    settings.check().or_raise()
}

fn set(settings: &mut Settings, key: &str, value: &Bound<PyAny>) -> PyResult<()> {
    match key {
        "pipeline" => settings.pipeline = named(value)?,
        "lighting" => settings.lighting = named(value)?,
        "env" => {
            settings.sky = match value.extract::<String>().as_deref() {
                Ok("studio") => Sky::Studio,
                Ok("none") => Sky::None,
                _ => Sky::File(value.extract()?),
            }
        }
        "env_rotation" => settings.env_rotation = value.extract()?,
        "env_intensity" => settings.env_intensity = value.extract()?,
        "sun" => settings.sun = Some(sun(&value.extract::<Vec<_>>()?)?),
        "ground" => settings.ground = value.extract()?,
        "ground_height" => settings.ground_height = value.extract()?,
        "aperture" => settings.aperture = value.extract()?,
        "focus" => settings.focus = value.extract()?,
        "background" if value.is_instance_of::<PyString>() => settings.background = named(value)?,
        "background" => settings.backplate = Some(value.cast::<Backplate>()?.get().0.clone()),
        "samples" => settings.samples = value.extract()?,
        "seed" => settings.seed = value.extract()?,
        "bounces" => settings.bounces = value.extract()?,
        "clamp" => settings.clamp = value.extract()?,
        "denoise" => settings.denoise = value.extract()?,
        "denoiser" => settings.denoiser = named(value)?,
        "history" => settings.history = value.extract()?,
        "taa" => settings.taa = value.extract()?,
        "anisotropy" => settings.anisotropy = value.extract()?,
        "tonemap" => settings.tonemap = named(value)?,
        "exposure" => settings.exposure = value.extract()?,
        "lod_error" => settings.lod_error = value.extract()?,
        "point_size" => settings.point_size = value.extract()?,
        "line_width" => settings.line_width = value.extract()?,
        "cull" => settings.cull = value.extract()?,
        "triptych" => {
            let [a, b, c] = value.extract::<[String; 3]>()?.map(|name| parse(&name));
            settings.triptych.get_or_insert_default().pipelines = [a?, b?, c?];
        }
        "difference" if value.extract()? => {
            settings.triptych.get_or_insert_default().shows_difference = true
        }
        "difference" => {}
        "passes" => {
            settings.passes =
                value.extract::<Vec<PyRef<Pass>>>()?.iter().map(|pass| pass.0.clone()).collect()
        }
        "time" => settings.time = value.extract()?,
        "frame" => settings.frame = value.extract()?,
        "debug_view" => settings.debug_view = Some(named(value)?),
        "dump" => settings.dump = value.extract()?,
        _ => return Err(PyTypeError::new_err("there is no such setting")),
    }
    Ok(())
}

fn named<T: std::str::FromStr<Err = Error>>(value: &Bound<PyAny>) -> PyResult<T> {
    parse(&value.extract::<String>()?)
}

fn sun(numbers: &[f32]) -> PyResult<Sun> {
    let [azimuth, elevation, ref rest @ ..] = *numbers else {
        return Err(PyValueError::new_err("it needs an azimuth and an elevation"));
    };
    let mut sun = Sun::new(azimuth, elevation);
    match *rest {
        [] => {}
        [irradiance] => sun.irradiance = irradiance,
        _ => {
            return Err(PyValueError::new_err(
                "it has an azimuth, an elevation and at most an irradiance",
            ));
        }
    }
    Ok(sun)
}
