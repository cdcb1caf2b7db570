//! `-o`: the names of the files that `render` writes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::picture::{Aov, check_destination};
use crate::scene::Scene;

pub struct Pattern<'a> {
    pub output: &'a Path,
    pub aovs: &'a [Aov],
}

impl Pattern<'_> {
    /// Refuses a pattern by which two pictures would go to one file.
    pub fn check(&self, models: &[Option<&Path>], has_frames: bool) -> Result<()> {
        let output = self.output.display();
        for (index, aov) in self.aovs.iter().enumerate() {
            ensure!(!self.aovs[..index].contains(aov), "--aov names {aov} twice");
        }
        for (is_needed, what, placeholder) in [
            (self.aovs.len() > 1, "outputs", "{aov}"),
            (models.len() > 1, "models", "{model}"),
            (has_frames, "frames", "{frame}"),
        ] {
            ensure!(
                !is_needed || self.output.to_str().is_some_and(|it| it.contains(placeholder)),
                "-o {output}: several {what} need {placeholder} in the name, to tell them apart"
            );
        }
        let mut names = HashMap::new();
        for &model in models {
            if let (Some(Some(earlier)), Some(model)) = (names.insert(name_of(model), model), model)
            {
                let [earlier, model] = [earlier, model].map(Path::display);
                bail!("-o {output}: {earlier} and {model} would go to the same file");
            }
        }
        // What is wrong with one name is most likely wrong with all, and is best told at once.
        if self.names_folders() { Ok(()) } else { self.prepare(models[0], 0).map(drop) }
    }

    /// A file for each output, known to be writable before any time is spent on rendering.
    pub fn prepare(&self, model: Option<&Path>, frame: u32) -> Result<Vec<PathBuf>> {
        let (model, frame) = (name_of(model), format!("{frame:04}"));
        let prepare = |aov: &Aov| {
            // The model's name goes in last, as it may hold braces itself.
            let fill = |pattern: &str| {
                let pattern = pattern.replace("{aov}", &aov.to_string()).replace("{frame}", &frame);
                PathBuf::from(pattern.replace("{model}", &model))
            };
            let path = self.output.to_str().map_or_else(|| self.output.into(), fill);
            if let Some(folder) = path.parent().filter(|_| self.names_folders()) {
                std::fs::create_dir_all(folder)
                    .with_context(|| format!("cannot make the folder {}", folder.display()))?;
            }
            check_destination(&path).map(|()| path)
        };
        self.aovs.iter().map(prepare).collect()
    }

    /// A folder with a placeholder in its name is made. Any other that is missing is a slip.
    fn names_folders(&self) -> bool {
        let folder = self.output.parent().and_then(Path::to_str).unwrap_or_default();
        ["{model}", "{frame}", "{aov}"].iter().any(|placeholder| folder.contains(placeholder))
    }
}

fn name_of(model: Option<&Path>) -> String {
    let stem = model.map(|path| path.file_stem().unwrap_or_default());
    stem.map_or(Scene::BUILT_IN_NAME.into(), |stem| stem.to_string_lossy().into_owned())
}
