//! The public pass.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use triptych_base::error::{Classify, ErrorKind, Result};

use super::program::PassProgram;

/// A file of the user's own passes, with values for its parameters. [`Settings::passes`](crate::Settings::passes)
/// runs it. The project's `docs/passes.md` says how to write one.
///
/// ```no_run
/// let mut fog = triptych::Pass::load("fog.glsl")?;
/// fog.set("density", &[0.3])?;
/// let mut settings = triptych::Settings::default();
/// settings.passes.push(fog);
/// # triptych::Result::<()>::Ok(())
/// ```
///
/// Clones share the compiled shaders, and a pass is equal only to its clones that have the same values.
#[derive(Clone)]
pub struct Pass {
    pub(crate) program: Arc<PassProgram>,
    /// The value of each of the block's parameters.
    pub(crate) values: Vec<Vec<f64>>,
}

impl Pass {
    /// Loads a `.glsl` file by running `glslc`, a `.slang` file by running `slangc`, or a `.spv` file with the
    /// `.toml` file beside it. Each module is audited, and checked against its block.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, the compiler is not on the `PATH`, or the block or the code has a mistake. The
    /// message of a mistake starts with its file and line.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::of(PassProgram::load(path.as_ref()).or_kind(ErrorKind::InvalidData)?))
    }

    pub(crate) fn of(program: PassProgram) -> Self {
        Self {
            values: program.block.params.iter().map(|param| param.default.clone()).collect(),
            program: program.into(),
        }
    }

    /// Each parameter's name and value, in the block's order.
    pub fn params(&self) -> impl Iterator<Item = (&str, &[f64])> {
        self.program
            .block
            .params
            .iter()
            .zip(&self.values)
            .map(|(param, value)| (&*param.name, &**value))
    }

    /// Sets a parameter. A vector has a number for each component, and a `bool` is 0 or 1.
    ///
    /// # Errors
    ///
    /// If the block has no such parameter, or the value does not suit its type or its range.
    pub fn set(&mut self, name: &str, value: &[f64]) -> Result<()> {
        let (params, path) = (&self.program.block.params, self.program.files[0].display());
        let index = params
            .iter()
            .position(|param| param.name == name)
            .ok_or_else(|| anyhow!("{path} has no parameter `{name}`"));
        let checked = index.and_then(|index| {
            params[index]
                .check(value)
                .with_context(|| format!("`{name}` of {path}"))
                .map(|()| index)
        });
        self.values[checked.or_kind(ErrorKind::InvalidInput)?] = value.into();
        Ok(())
    }

    /// The files that the pass was made from: its own first, and then its includes, modules and textures.
    pub fn files(&self) -> &[PathBuf] {
        &self.program.files
    }
}

impl PartialEq for Pass {
    fn eq(&self, other: &Self) -> bool {
        self.program.revision == other.program.revision && self.values == other.values
    }
}

impl std::fmt::Debug for Pass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pass")
            .field("file", &self.files()[0])
            .field("params", &Vec::from_iter(self.params()))
            .finish()
    }
}
