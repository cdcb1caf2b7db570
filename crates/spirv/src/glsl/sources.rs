//! A snapshot of the source of every shader and include.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::Stage;

#[derive(Clone)]
pub struct Sources {
    pub root: PathBuf,
    /// Each file's text, by its path from the root, as an `#include` writes it.
    pub files: BTreeMap<String, String>,
    /// Why each file that could not be read as text could not. Only a shader that needs one fails.
    unreadable: BTreeMap<String, String>,
}

impl Sources {
    pub fn read(root: &Path) -> Result<Self> {
        let mut sources =
            Self { root: root.to_owned(), files: BTreeMap::new(), unreadable: BTreeMap::new() };
        sources.read_folder("")?;
        Ok(sources)
    }

    /// Reads a folder recursively, skipping the hidden files and backups that editors leave.
    fn read_folder(&mut self, prefix: &str) -> Result<()> {
        let folder = self.root.join(prefix);
        for entry in fs::read_dir(&folder).with_context(|| folder.display().to_string())? {
            let entry = entry?;
            let (path, file_name) = (entry.path(), entry.file_name());
            let Some(file_name) = file_name.to_str().filter(|name| !name.starts_with('.')) else {
                continue;
            };
            let name = format!("{prefix}{file_name}");
            if path.is_dir() {
                self.read_folder(&format!("{name}/"))?;
            } else if Stage::of(&name).is_some() || name.ends_with(".glsl") {
                match fs::read_to_string(&path) {
                    Ok(text) if text.contains('\0') => {
                        self.unreadable.insert(name, "it holds a NUL byte".into())
                    }
                    Ok(text) => self.files.insert(name, text),
                    Err(error) => self.unreadable.insert(name, error.to_string()),
                };
            }
        }
        Ok(())
    }

    /// The names of the files that have a shader stage's extension, which leaves out the includes.
    pub fn shaders(&self) -> impl Iterator<Item = &str> {
        let names = self.files.keys().chain(self.unreadable.keys());
        names.map(String::as_str).filter(|name| Stage::of(name).is_some())
    }

    pub fn text(&self, name: &str) -> Result<&str> {
        if let Some(why) = self.unreadable.get(name) {
            bail!("{}: {why}", self.path_of(name));
        }
        Ok(self.files.get(name).with_context(|| format!("there is no {}", self.path_of(name)))?)
    }

    /// A file's path, as messages show it.
    pub fn path_of(&self, name: &str) -> String {
        self.root.join(name).display().to_string()
    }

    /// A hash that changes whenever a shader does, or anything that it may include.
    pub fn fingerprint(&self, shader: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.files_of(shader).into_iter().for_each(|name| self.files.get(name).hash(&mut hasher));
        hasher.finish()
    }

    /// The names of a shader, and of all that it may include.
    pub fn files_of<'a>(&'a self, shader: &'a str) -> BTreeSet<&'a str> {
        let (mut seen, mut unread) = (BTreeSet::from([shader]), vec![shader]);
        while let Some(name) = unread.pop() {
            let lines = self.files.get(name).into_iter().flat_map(|text| text.lines());
            unread.extend(lines.filter_map(included).filter(|&name| seen.insert(name)));
        }
        seen
    }
}

/// The file that a line includes, if it is an `#include`.
pub fn included(line: &str) -> Option<&str> {
    let directive = line.trim_start().strip_prefix('#')?.trim_start();
    directive.strip_prefix("include")?.split(['"', '<', '>']).nth(1)
}
