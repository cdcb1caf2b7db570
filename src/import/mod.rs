//! Files to scenes and skies.
//!
//! A format's module reads what its file says. The modules beside it know no format: they decode
//! textures, repair geometry, and establish what the types in [`crate::scene`] promise.

mod bounds;
mod file;
mod gltf;
mod limits;
mod mips;
mod placements;
mod repair;
pub(crate) mod sky;
mod tangents;
#[cfg(test)]
mod tests;
mod texture;
mod vertices;
mod warnings;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::scene::Scene;
use warnings::Warnings;

impl Scene {
    pub(crate) const BUILT_IN_NAME: &str = "courtyard";

    /// The scene that comes with Triptych: a courtyard with tiles, foliage and metals.
    pub fn built_in() -> Scene {
        let scene = from_bytes(Self::BUILT_IN_NAME, include_bytes!("../../assets/scene.glb"), None);
        Scene { opening_camera: Some(0), ..scene.expect("the built-in scene is sound") }
    }

    /// Reads a glTF 2.0 model, `.gltf` or `.glb`, with the buffers and images that it refers to.
    ///
    /// The format is told by the file's content, and nothing is fetched from a network. Whatever
    /// has to be left out, such as a missing texture, is reported as a warning through [`log`].
    ///
    /// # Errors
    ///
    /// When the file cannot be read, is broken, requires an extension that is not supported, or
    /// has no triangle to draw. Formatted with `{:#}`, the error names the file, the place in it
    /// and the cause.
    ///
    /// # Examples
    ///
    /// ```no_run
    /// let scene = triptych::Scene::load("helmet.glb")?;
    /// # anyhow::Ok(())
    /// ```
    pub fn load(path: impl AsRef<Path>) -> Result<Scene> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let bytes = file::read(path).with_context(|| format!("cannot load {name}"))?;
        from_bytes(&name, &bytes, path.parent())
    }
}

/// Reads a model from memory.
///
/// `name` stands for the file in messages, and its stem names the scene. The files that the model
/// refers to are looked for in `folder`; without one, the model has to be self-contained.
pub(crate) fn from_bytes(name: &str, bytes: &[u8], folder: Option<&Path>) -> Result<Scene> {
    let warnings = Warnings::default();
    let scene = read(bytes, folder, &warnings).with_context(|| format!("cannot load {name}"))?;
    for warning in warnings.into_lines() {
        log::warn!("{name}: {warning}");
    }
    let stem = Path::new(name).file_stem().unwrap_or_default();
    Ok(Scene { name: stem.to_string_lossy().into_owned(), ..scene })
}

fn read(bytes: &[u8], folder: Option<&Path>, warnings: &Warnings) -> Result<Scene> {
    file::ensure_content(bytes)?;
    let mut scene = if gltf::recognises(bytes) {
        gltf::read(bytes, folder, warnings)?
    } else {
        bail!("the file is not glTF: it starts with \"{}\"", file::preview(bytes));
    };
    placements::make_invertible(&mut scene, warnings)?;
    ensure!(!scene.placements.is_empty(), "the scene has no triangles to draw{}", warnings.hint());
    scene.bounds = bounds::of_placements(&scene);
    Ok(scene)
}
