//! The placeholders in the names of the files that `render` writes.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::{Aov, Model, Viewpoint};

#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    /// The flag that has given the name.
    pub flag: &'static str,
    pub name: &'a Path,
    /// The frames of `--views`, whose files `{view}` names.
    pub views: &'a [Viewpoint],
}

/// One of the models that a `render` command draws.
#[derive(Clone, Copy)]
pub struct BatchModel<'a> {
    /// The model's position on the command line, from 0.
    pub index: usize,
    /// The model's file, or `None` for the built-in scene.
    pub path: Option<&'a Path>,
}

impl Pattern<'_> {
    /// Refuses a pattern that would send two models, outputs or frames to one file.
    pub fn check(&self, models: &[BatchModel], has_outputs: bool, has_frames: bool) -> Result<()> {
        // A stray word on the command line counts as a model, so the message names one.
        let several = format!("models, such as {},", models[models.len() - 1].label());
        for (is_needed, what, placeholders, otherwise) in [
            (has_outputs, "outputs", &["{aov}"][..], ", or one -o for each"),
            (models.len() > 1, several.as_str(), &["{model}", "{dir}", "{index}"], ""),
            (
                has_frames && !self.has("{view}"),
                "frames",
                &["{frame}"],
                ", or a .gif or .apng file",
            ),
        ] {
            ensure!(
                !is_needed || placeholders.iter().any(|name| self.has(name)),
                "{self}: several {what} need {} in the name, to tell them apart{otherwise}",
                placeholders.join(" or ")
            );
        }
        let names = self.name.to_str().unwrap_or_default().split('{').skip(1);
        for (name, _) in names.filter_map(|piece| piece.split_once('}')) {
            if !["aov", "frame", "view", "index", "model", "dir"].contains(&name) {
                log::warn!("{self}: {{{name}}} is not a placeholder, and stays as it is");
            }
        }
        let mut owners = HashMap::new();
        for &model in models {
            if let Some(earlier) = owners.insert(self.path(model, 0, None), model) {
                bail!(
                    "{self}: {} and {} would go to the same file; {{index}} in the name tells any \
                     two apart, and {{dir}} those from folders of different names",
                    earlier.label(),
                    model.label()
                );
            }
        }
        Ok(())
    }

    /// Refuses a pattern that names frames.
    pub fn forbid_frames(&self, reason: &str) -> Result<()> {
        ensure!(
            !self.has("{frame}") && !self.has("{view}"),
            "{self}: {reason}, so its name cannot tell them apart"
        );
        Ok(())
    }

    /// The path of one file, with the pattern's placeholders expanded.
    pub fn path(&self, model: BatchModel, frame: u32, aov: Option<Aov>) -> PathBuf {
        let Some(pattern) = self.name.to_str().filter(|pattern| pattern.contains('{')) else {
            return self.name.into();
        };
        let value = |name: &str| match name {
            "aov" => aov.map(|aov| aov.to_string()),
            "view" if let Some(stem) = self.view_stem(frame) => Some(stem),
            "frame" | "view" => Some(format!("{frame:04}")),
            "index" => Some(format!("{:04}", model.index)),
            "model" => Some(model.stem()),
            "dir" => Some(model.folder_name()),
            _ => None,
        };
        let components = pattern.split_inclusive(std::path::is_separator);
        components.map(|component| expand_component(component, value)).collect::<String>().into()
    }

    /// The name of a view's image without its folder and extension. It may have been written on Windows.
    fn view_stem(&self, frame: u32) -> Option<String> {
        let name =
            self.views.get(frame as usize)?.file_path.as_ref()?.rsplit(['/', '\\', ':']).next()?;
        Some(or_underscore(Path::new(name).file_stem()))
    }

    fn has(&self, placeholder: &str) -> bool {
        self.name.to_str().is_some_and(|text| text.contains(placeholder))
    }
}

impl std::fmt::Display for Pattern<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.flag, self.name.display())
    }
}

/// Expands the placeholders in one path component. A value never turns it into `.` or `..`, as the
/// stem of `...glb` would: the dots then become underscores.
fn expand_component(component: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = component.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((value(name)?, rest))) {
            Some((value, rest)) => filled.extend([&value, rest]),
            None => filled.extend(["{", piece]),
        }
    }
    let first = Path::new(&filled).components().next();
    let navigates = matches!(first, Some(Component::CurDir | Component::ParentDir));
    if navigates && filled != component { filled.replace('.', "_") } else { filled }
}

impl BatchModel<'_> {
    /// The model's path as the user gave it, or the name of the built-in scene.
    pub fn label(self) -> String {
        self.path.map_or(Model::BUILT_IN_NAME.into(), |path| path.display().to_string())
    }

    fn stem(self) -> String {
        self.path.map_or(Model::BUILT_IN_NAME.into(), |path| or_underscore(path.file_stem()))
    }

    /// The name of the folder that holds the model, also where the path says only `.` or `..`.
    fn folder_name(self) -> String {
        let folder = self.path.and_then(Path::parent).unwrap_or(Path::new(""));
        match folder.file_name() {
            None => or_underscore(folder.join(".").canonicalize().unwrap_or_default().file_name()),
            name => or_underscore(name),
        }
    }
}

/// A file or folder name, or `_` for `None`: an empty name would make a relative `-o` pattern
/// absolute.
fn or_underscore(name: Option<&std::ffi::OsStr>) -> String {
    name.map_or("_".into(), |name| name.to_string_lossy().into_owned())
}
