//! `triptych._native`: the library's public API, in bytes and plain values.
//!
//! The package in `python/triptych/` turns arrays into those, and is what users see. `_native.pyi` there has this
//! module's types.

mod camera;
mod errors;
mod jobs;
mod material;
mod model;
mod picture;
mod renderer;
mod scene;
mod settings;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::camera::{calibrate, check_camera, load_views, save_views};
    #[pymodule_export]
    use crate::jobs::set_threads;
    #[pymodule_export]
    use crate::material::Texture;
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::picture::{Animation, Picture, diff_folders, is_index};
    #[pymodule_export]
    use crate::renderer::{Renderer, devices};
    #[pymodule_export]
    use crate::scene::{LightId, ObjectId, Scene};
    #[pymodule_export]
    use crate::settings::{Backplate, Pass};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `triptych` program.
    #[pyfunction]
    fn main(py: Python, args: Vec<OsString>) -> u8 {
        py.detach(|| triptych::cli::main(args))
    }
}
