//! Models, from files and from arrays.

use std::path::PathBuf;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use triptych::{LoadOptions, Material, Mesh};

use crate::camera::{Matrix, transposed};
use crate::errors::elements;
use crate::jobs;
use crate::material::{Factors, Texture, textures_of};

#[pyclass(frozen, module = "triptych._native")]
pub struct Model {
    pub model: triptych::Model,
    /// The material of each slot, as the model has it.
    materials: Vec<Material>,
    textures: Vec<(triptych::TextureId, triptych::Texture)>,
    animations: Vec<String>,
}

/// A mesh's positions, triangles, lines, points, normals, colours and UVs; its normal map; and the rows of its instances' matrices.
type MeshFields = ([PyBackedBytes; 7], Option<Texture>, Vec<Matrix>);

#[pymethods]
impl Model {
    /// Loads a file, or with `None` the built-in model.
    #[staticmethod]
    fn load(
        py: Python,
        path: Option<PathBuf>,
        variant: Option<String>,
        grid: Option<u32>,
        z_up: bool,
    ) -> PyResult<Self> {
        let mut options = LoadOptions::default();
        (options.variant, options.grid, options.z_up) = (variant, grid, z_up);
        jobs::run(py, |_| {
            Self::of(path.map_or_else(|| options.built_in(), |path| options.load(path))?)
        })
    }

    #[staticmethod]
    fn from_meshes(py: Python, meshes: Vec<MeshFields>) -> PyResult<Self> {
        let meshes = meshes.into_iter().map(
            |(
                [positions, triangles, lines, points, normals, colors, uvs],
                normal_map,
                matrices,
            )| {
                let mut mesh = Mesh::new(elements(&positions)?, elements(&triangles)?);
                (mesh.normals, mesh.colors, mesh.uvs) =
                    (elements(&normals)?, elements(&colors)?, elements(&uvs)?);
                (mesh.lines, mesh.points) = (elements(&lines)?, elements(&points)?);
                mesh.normal_texture = normal_map.map(|texture| texture.0);
                Ok((mesh, matrices.into_iter().map(transposed).collect()))
            },
        );
        let meshes: Vec<_> = meshes.collect::<PyResult<_>>()?;
        jobs::run(py, |_| Self::of(triptych::Model::from_instanced_meshes(meshes)?))
    }

    #[staticmethod]
    fn references(py: Python, path: PathBuf) -> PyResult<Vec<PathBuf>> {
        jobs::run(py, |_| Ok(triptych::Model::references(path)))
    }

    fn slots(&self) -> usize {
        self.materials.len()
    }

    /// Whether `Scene::pose` with this animation poses the model.
    fn has_animation(&self, animation: Option<&str>) -> bool {
        let (names, count) = (&self.animations, self.animations.len());
        match animation {
            None | Some("all") => count > 0,
            Some(wanted) => {
                names.iter().any(|name| name == wanted)
                    || wanted.parse().is_ok_and(|index: usize| index < count)
            }
        }
    }

    /// The factors of each slot's material, and the indices of its textures.
    fn materials(&self) -> Vec<(Factors, [Option<usize>; 5])> {
        let index =
            |id: &mut Option<_>| self.textures.binary_search_by_key(&(*id)?, |(id, _)| *id).ok();
        self.materials
            .iter()
            .map(|material| (Factors::of(material), textures_of(&mut material.clone()).map(index)))
            .collect()
    }

    fn texture(&self, index: usize) -> PyResult<Texture> {
        let (_, texture) = self
            .textures
            .get(index)
            .ok_or_else(|| PyIndexError::new_err("the model has no such texture"))?;
        Ok(Texture(texture.clone()))
    }
}

impl Model {
    fn of(model: triptych::Model) -> triptych::Result<Self> {
        let mut scene = triptych::Scene::default();
        let object = scene.add(&model);
        let materials =
            scene.object_materials(object)?.iter().map(|&id| scene.material(id).cloned());
        let textures = scene.textures().map(|(id, texture)| (id, texture.clone())).collect();
        let animations = scene.animations().into_iter().map(|animation| animation.name).collect();
        Ok(Self { model, materials: materials.collect::<Result<_, _>>()?, textures, animations })
    }

    pub fn material(&self, slot: usize) -> PyResult<Material> {
        self.materials
            .get(slot)
            .cloned()
            .ok_or_else(|| PyIndexError::new_err("the model has no such material"))
    }
}
