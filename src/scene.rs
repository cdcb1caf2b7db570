//! The public scene.

use std::path::Path;

use triptych_base::error::{Classify, ErrorKind, Result, error};
use triptych_import::{LoadOptions, Mesh};
use triptych_scene::rig::AnimationTime;

pub const BUILT_IN_NAME: &str = "courtyard";

/// A model that is ready to render: its meshes, materials, lights and cameras.
#[derive(Clone, Debug)]
pub struct Scene(pub(crate) triptych_scene::Scene);

impl Scene {
    /// The scene that comes with Triptych: a courtyard with tiles, foliage and metals.
    pub fn built_in() -> Scene {
        Self(load(&LoadOptions::default(), None).expect("the built-in scene is sound"))
    }

    /// Reads a glTF 2.0, OBJ, PLY or STL model, with the files that it refers to.
    pub fn load(path: impl AsRef<Path>) -> Result<Scene> {
        triptych_import::load(path.as_ref(), &LoadOptions::default())
            .map(Self)
            .or_kind(ErrorKind::InvalidData)
    }

    /// A scene of meshes that were built in code.
    pub fn from_meshes(meshes: impl IntoIterator<Item = Mesh>) -> Result<Scene> {
        triptych_import::from_meshes(meshes.into_iter().collect())
            .map(Self)
            .or_kind(ErrorKind::InvalidInput)
    }

    /// Poses the model as it is `seconds` into an animation.
    pub fn pose(&mut self, animation: Option<&str>, seconds: f64) -> Result<()> {
        if !seconds.is_finite() {
            return Err(error(
                ErrorKind::InvalidInput,
                format_args!("--time {seconds}: it must be finite"),
            ));
        }
        let clip = self.0.clip(animation).or_kind(ErrorKind::InvalidInput)?;
        self.0.pose_at(Some(AnimationTime { clip, seconds }));
        Ok(())
    }
}

/// Loads the model at `path`, or the built-in scene if there is none.
pub fn load(options: &LoadOptions, path: Option<&Path>) -> anyhow::Result<triptych_scene::Scene> {
    match (path, &options.variant) {
        (Some(path), _) => triptych_import::load(path, options),
        (None, Some(name)) => anyhow::bail!("--variant {name}: the built-in scene has no variants"),
        (None, None) => {
            let scene = triptych_import::from_bytes(
                BUILT_IN_NAME,
                crate::assets::COURTYARD,
                None,
                options,
            )?;
            options.apply_grid(triptych_scene::Scene { default_camera: Some(0), ..scene })
        }
    }
}
