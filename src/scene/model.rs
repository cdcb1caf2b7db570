//! The public model, and the options for loading one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use glam::DAffine3;
use triptych_base::error::{Classify, ErrorKind, Result, error};
use triptych_import::NeededMaps;
use triptych_picture::Aov;

use super::Mesh;
use super::transform::affine_of;

/// The contents of a model file, or a [`Mesh`], ready to [add](crate::Scene::add) to scenes.
///
/// Clones and objects of one model share its memory, on the host and on the device.
#[derive(Clone, Debug)]
pub struct Model(pub(crate) Arc<triptych_scene::Model>);

/// How a [`Model`] is loaded. Start from the default, and change what you need.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LoadOptions {
    /// The material variant (`KHR_materials_variants`) to apply, by name or by index.
    /// [`Scene::variants`](crate::Scene::variants) lists them.
    pub variant: Option<String>,
    /// Repeats the model on a square grid, with this many instances along each side. `None` loads a
    /// single copy.
    pub grid: Option<u32>,
    /// Whether +Z is up instead of +Y. The grid is then perpendicular to +Z, and an FBX, COLLADA or
    /// 3MF model keeps its file's axes, and is not turned to stand along +Y.
    pub z_up: bool,
    /// The only AOVs that will be rendered. Textures that none of them reads are left out, which
    /// saves decoding them. `None` loads everything.
    pub aovs: Option<Vec<Aov>>,
}

impl Model {
    /// The name of the [built-in](Self::built_in) model.
    pub const BUILT_IN_NAME: &str = "courtyard";

    /// The model that comes with Triptych: a courtyard with tiles, foliage and metals.
    pub fn built_in() -> Self {
        LoadOptions::default().built_in().expect("the built-in model is sound")
    }

    /// Reads a glTF 2.0, FBX, COLLADA, OBJ, PLY, STL, 3MF, OFF, XYZ, SPZ or `.splat` model, with the files that it
    /// refers to.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, or is past a limit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        LoadOptions::default().load(path)
    }

    /// Makes a model of a mesh.
    ///
    /// # Errors
    ///
    /// If an index or a value of the mesh is out of range, or its lists differ in length.
    pub fn from_mesh(mesh: Mesh) -> Result<Self> {
        Self::from_labelled_mesh(mesh, "the mesh")
    }

    /// Makes a model of a mesh, which an error calls `label`.
    pub(super) fn from_labelled_mesh(mesh: Mesh, label: &str) -> Result<Self> {
        Self::build(|model| {
            mesh.add_to(model, &[DAffine3::IDENTITY]).with_context(|| label.to_owned())
        })
    }

    /// Makes one model of several meshes, each with a material slot of its own. A mesh has an instance for each of
    /// its matrices, which are as [`Scene::set_transform`](crate::Scene::set_transform) takes them.
    ///
    /// # Errors
    ///
    /// As for [`from_mesh`](Self::from_mesh), and if there is no instance, or a matrix is not finite, affine and
    /// invertible.
    pub fn from_instanced_meshes(
        meshes: impl IntoIterator<Item = (Mesh, Vec<[[f64; 4]; 4]>)>,
    ) -> Result<Self> {
        Self::build(|model| {
            for (index, (mesh, matrices)) in meshes.into_iter().enumerate() {
                let add = || {
                    mesh.add_to(
                        model,
                        &matrices.into_iter().map(affine_of).collect::<Result<Vec<_>>>()?,
                    )
                };
                add().with_context(|| format!("mesh {index}"))?;
            }
            ensure!(!model.placements.is_empty(), "a model needs an instance of a mesh");
            Ok(())
        })
    }

    fn build(
        add_meshes: impl FnOnce(&mut triptych_scene::Model) -> anyhow::Result<()>,
    ) -> Result<Self> {
        let mut model =
            triptych_scene::Model { name: "mesh".into(), ..triptych_scene::Model::empty() };
        add_meshes(&mut model).or_kind(ErrorKind::InvalidInput)?;
        model.apply_pose(None);
        Ok(Self(model.into()))
    }

    /// Lists the buffers, material libraries and images that a model file names, without loading
    /// it. They need not exist. A file that cannot be read names none.
    pub fn references(path: impl AsRef<Path>) -> Vec<PathBuf> {
        triptych_import::references(path.as_ref())
    }
}

impl LoadOptions {
    /// Reads a model as [`Model::load`] does, with these options.
    ///
    /// # Errors
    ///
    /// As for [`Model::load`], and if the model lacks the variant or the grid is too large.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model> {
        let model = triptych_import::load(path.as_ref(), &self.for_importer()?);
        Ok(Model(model.or_kind(ErrorKind::InvalidData)?.into()))
    }

    /// Loads the [built-in](Model::built_in) model with these options.
    ///
    /// # Errors
    ///
    /// If a variant is named, as the model has none, or the grid is too large.
    pub fn built_in(&self) -> Result<Model> {
        if let Some(name) = &self.variant {
            return Err(error(
                ErrorKind::InvalidInput,
                format_args!("`LoadOptions::variant` {name}: the built-in scene has no variants"),
            ));
        }
        let (bytes, options) = (crate::assets::COURTYARD, self.for_importer()?);
        let model = triptych_import::from_bytes(Model::BUILT_IN_NAME, bytes, None, &options)
            .and_then(|model| {
                options.apply_grid(triptych_scene::Model { default_camera: Some(0), ..model })
            });
        Ok(Model(model.or_kind(ErrorKind::InvalidData)?.into()))
    }

    fn for_importer(&self) -> Result<triptych_import::LoadOptions> {
        let Self { variant, grid, z_up, aovs } = self.clone();
        if grid == Some(0) {
            return Err(error(
                ErrorKind::InvalidInput,
                "`LoadOptions::grid` 0: it must be 1 or more",
            ));
        }
        let only = aovs.filter(|aovs| !aovs.contains(&Aov::Color)).map(|aovs| NeededMaps {
            base_color: aovs.iter().any(|aov| matches!(aov, Aov::BaseColor | Aov::Mip)),
            normal: aovs.iter().any(|aov| matches!(aov, Aov::Normal | Aov::CameraNormal)),
        });
        Ok(triptych_import::LoadOptions { variant, grid, z_up, only })
    }
}
