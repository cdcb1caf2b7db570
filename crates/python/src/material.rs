//! Materials and textures.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use triptych::{AlphaMode, ColorSpace, Material, TextureId};

use crate::errors::elements;
use crate::jobs;

#[pyclass(frozen, from_py_object, module = "triptych._native")]
#[derive(Clone)]
pub struct Texture(pub triptych::Texture);

/// The fields of Python's `Material`, but for its textures.
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Factors {
    name: String,
    base_color: [f32; 4],
    metallic: f32,
    roughness: f32,
    emissive: [f32; 3],
    alpha_mode: String,
    alpha_cutoff: f32,
    double_sided: bool,
    unlit: bool,
}

fn color_space(is_linear: bool) -> ColorSpace {
    if is_linear { ColorSpace::Linear } else { ColorSpace::Srgb }
}

#[pymethods]
impl Texture {
    #[new]
    fn new(py: Python, size: [u32; 2], rgba: &[u8], is_linear: bool) -> PyResult<Self> {
        let texels = elements(rgba)?;
        jobs::run(py, |_| triptych::Texture::from_rgba8(size, &texels, color_space(is_linear)))
            .map(Self)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf, is_linear: bool) -> PyResult<Self> {
        jobs::run(py, |_| triptych::Texture::load(path, color_space(is_linear))).map(Self)
    }
}

/// A material's textures, in the order of `TEXTURE_FIELDS` in Python.
pub fn textures_of(material: &mut Material) -> [&mut Option<TextureId>; 5] {
    [
        &mut material.base_color_texture,
        &mut material.metallic_roughness_texture,
        &mut material.normal_texture,
        &mut material.occlusion_texture,
        &mut material.emissive_texture,
    ]
}

impl Factors {
    pub fn of(material: &Material) -> Self {
        let Material { base_color, metallic, roughness, emissive, double_sided, unlit, .. } =
            *material;
        let (mode, alpha_cutoff) = match material.alpha {
            AlphaMode::Mask { cutoff } => ("mask", cutoff),
            AlphaMode::Blend => ("blend", 0.5),
            _ => ("opaque", 0.5),
        };
        let (name, alpha_mode) = (material.name.clone(), mode.into());
        Self {
            name,
            base_color,
            metallic,
            roughness,
            emissive,
            alpha_mode,
            alpha_cutoff,
            double_sided,
            unlit,
        }
    }

    pub fn apply(self, material: &mut Material) -> PyResult<()> {
        material.alpha = match &*self.alpha_mode {
            "opaque" => AlphaMode::Opaque,
            "mask" => AlphaMode::Mask { cutoff: self.alpha_cutoff },
            "blend" => AlphaMode::Blend,
            other => {
                return Err(PyValueError::new_err(format!(
                    "`alpha_mode`: {other:?} is none of opaque, mask, blend"
                )));
            }
        };
        (material.name, material.base_color, material.emissive) =
            (self.name, self.base_color, self.emissive);
        (material.metallic, material.roughness) = (self.metallic, self.roughness);
        (material.double_sided, material.unlit) = (self.double_sided, self.unlit);
        Ok(())
    }
}
