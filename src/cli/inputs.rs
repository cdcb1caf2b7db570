//! The files that a run reads, none of which it may write.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use file_id::{FileId, get_file_id};
use triptych_base::files::{check_writable, resolve};

use crate::{Model, Pass, Settings, Sky};

/// A run's input files, each with its description for error messages.
#[derive(Default)]
pub struct Inputs(HashMap<FileIdentity, String>);

/// A file's identity, which is equal for all the paths, symbolic links and hard links to it.
#[derive(PartialEq, Eq, Hash)]
enum FileIdentity {
    Existing(FileId),
    /// The resolved path of a missing input. A file written there would be read as that input.
    Missing(PathBuf),
}

impl FileIdentity {
    fn of(path: &Path) -> Option<Self> {
        let existing = get_file_id(path).map(Self::Existing);
        existing.or_else(|_| resolve(path).map(Self::Missing)).ok()
    }
}

impl Inputs {
    /// The input files of a render: the environment map, the passes, the models, and every file that they name.
    pub fn of_drawing<'a>(models: impl IntoIterator<Item = &'a Path>, settings: &Settings) -> Self {
        let mut inputs = Self::default();
        if let Sky::File(path) = &settings.sky {
            inputs.add(path, format!("the environment map {}", path.display()));
        }
        for path in settings.passes.iter().flat_map(Pass::files) {
            inputs.add(path, format!("{}, a part of a pass", path.display()));
        }
        for model in models {
            inputs.add(model, format!("the model {}", model.display()));
            for path in Model::references(model) {
                inputs.add(&path, format!("{}, a part of {}", path.display(), model.display()));
            }
        }
        inputs
    }

    pub fn add(&mut self, path: &Path, description: String) {
        if let Some(identity) = FileIdentity::of(path) {
            self.0.entry(identity).or_insert(description);
        }
    }

    /// Refuses an output that is one of the inputs.
    pub fn refuse_overwrite(&self, output: &Path) -> Result<()> {
        let identity = resolve(output).ok().and_then(|path| FileIdentity::of(&path));
        if let Some(input) = identity.and_then(|identity| self.0.get(&identity)) {
            let output = output.display();
            bail!("cannot write {output}: that would overwrite an input of this run, {input}");
        }
        Ok(())
    }

    /// Prepares to write an output: refuses one that is an input or is not writable, and installs
    /// the signal handlers. Returns its resolved path.
    pub fn check_output(&self, output: &Path) -> Result<PathBuf> {
        self.refuse_overwrite(output)?;
        super::signals::listen()?;
        check_writable(output)
    }
}
