//! Turns the library's errors into Python's exceptions, and the settings that they name into keywords.

use std::str::FromStr;

use pyo3::exceptions::{
    PyFileNotFoundError, PyMemoryError, PyOSError, PyRuntimeError, PyValueError,
};
use pyo3::prelude::*;
use triptych::{Error, ErrorKind};

/// The types whose fields are keywords of the same names.
const TYPES: [&str; 8] = [
    "Settings",
    "Camera",
    "DeviceOptions",
    "LoadOptions",
    "Motion",
    "Thresholds",
    "Material",
    "Light",
];

/// The names that Python spells otherwise.
const RENAMED: [(&str, &str); 10] = [
    ("`Triptych::shows_difference`", "`difference`"),
    ("`Settings::sky`", "`env`"),
    ("`Camera::from_file`", "`name`"),
    ("`Camera::camera_to_world`", "`pose`"),
    ("`Material::alpha`", "`alpha_cutoff`"),
    ("`Renderer::meter`", "`exposure=\"auto\"`"),
    ("`Pipeline::Cpu`", "`pipeline=\"cpu\"`"),
    ("`Scene::set_visible` hides", "`visible = False` hides"),
    ("`Mesh::normal_texture`", "a `Mesh` whose material has one"),
    (
        ". It is a list of columns, so transpose one of rows",
        ", and its last column the translation",
    ),
];

pub fn name_keywords(message: &str) -> String {
    let text = RENAMED.iter().fold(message.to_owned(), |text, (old, new)| text.replace(old, new));
    TYPES.iter().fold(text, |text, name| text.replace(&format!("`{name}::"), "`"))
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| {
            let message = name_keywords(&error.to_string());
            match error.kind() {
                ErrorKind::InvalidInput | ErrorKind::InvalidData => PyValueError::new_err(message),
                ErrorKind::NotFound => PyFileNotFoundError::new_err(message),
                ErrorKind::Io => PyOSError::new_err(message),
                ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
                _ => PyRuntimeError::new_err(message),
            }
        })
    }
}

/// Parses the name of an enum's variant, whose hyphens may be underscores.
pub fn parse<T: FromStr<Err = Error>>(name: &str) -> PyResult<T> {
    name.replace('_', "-").parse().or_else(|_| name.parse()).or_raise()
}

/// Copies an array's bytes, which need not be aligned.
pub fn elements<T: bytemuck::Pod>(bytes: &[u8]) -> PyResult<Vec<T>> {
    if !bytes.len().is_multiple_of(size_of::<T>()) {
        return Err(PyValueError::new_err("an array ends within an element"));
    }
    Ok(bytemuck::pod_collect_to_vec(bytes))
}
