//! Resolves the paths of the files that a model refers to, however they were written.
//!
//! Nothing is fetched from a network.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;

use super::{Warnings, file, text};

/// Finds and reads a model's external files, and records their paths for `Model::sources`.
pub(super) struct Folder<'a> {
    /// The model's folder. Without one, the model has to be self-contained.
    path: Option<&'a Path>,
    /// The model's file name without its extension.
    pub model_stem: String,
    warnings: &'a Warnings,
    sources: Mutex<BTreeSet<PathBuf>>,
}

impl<'a> Folder<'a> {
    pub fn new(path: Option<&'a Path>, warnings: &'a Warnings) -> Self {
        Self { path, model_stem: String::new(), warnings, sources: Mutex::default() }
    }

    pub fn for_model(self, model: &Path) -> Self {
        let stem = model.file_stem().unwrap_or_default();
        Self { model_stem: text::string(stem.as_encoded_bytes()).into_owned(), ..self }
    }

    /// Locates a file from its path as `written` in the model, and records it among the model's
    /// external files, without reading it.
    pub fn record_source(&self, written: &str) -> Result<PathBuf> {
        let path = self.locate(written)?;
        self.sources.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone());
        Ok(path)
    }

    pub fn read(&self, written: &str) -> Result<Vec<u8>> {
        let bytes = file::read(&self.record_source(written)?)?;
        file::ensure_content(&bytes)?;
        Ok(bytes)
    }

    /// Every file that the model referred to, whether or not it exists.
    pub fn into_sources(self) -> Vec<PathBuf> {
        Vec::from_iter(self.sources.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Resolves a path as the model wrote it to where the file is, or should be.
    pub fn locate(&self, written: &str) -> Result<PathBuf> {
        const REMOTE: &str = "it is on a network, and nothing is fetched from one";
        let local = written.strip_prefix("file://").unwrap_or(written);
        // glTF requires percent-encoding and MTL has none, but exporters write both ways in both.
        let unescaped = Vec::from_iter(percent_decode_str(local));
        let spellings = [&*text::string(&unescaped), local].map(|path| path.replace('\\', "/"));
        ensure!(!spellings[0].contains("://"), REMOTE);
        let folder = self.path.context("a model read from memory cannot refer to files")?;
        // On Windows, two leading slashes name another machine.
        let is_remote = spellings[0].starts_with("//");
        let mut as_written = spellings.iter().map(|path| folder.join(path));
        if !is_remote && let Some(found) = as_written.find(|path| path.exists()) {
            return Ok(found);
        }

        let components = spellings.each_ref().map(|path| {
            Vec::from_iter(path.split('/').filter(|component| !matches!(*component, "" | ".")))
        });
        if let Some(found) =
            components.iter().find_map(|components| find_ignoring_case(folder, components))
        {
            return Ok(found);
        }
        if let Some(found) = components.iter().find_map(|components| find_moved(folder, components))
        {
            self.warnings.add(format!("{written:?} is not there, so {found:?} is read instead"));
            return Ok(found);
        }
        ensure!(!is_remote, REMOTE);
        Ok(folder.join(&spellings[0]))
    }
}

/// Follows `components` from `folder` to a file, as a case-insensitive file system would.
fn find_ignoring_case(folder: &Path, components: &[&str]) -> Option<PathBuf> {
    let descend = |here: PathBuf, component: &&str| {
        if *component == ".." {
            return Some(here.join(component));
        }
        let wanted = component.to_lowercase();
        let entries = fs::read_dir(here.join(".")).ok()?.flatten().map(|entry| entry.file_name());
        let matching =
            entries.filter(|name| text::string(name.as_encoded_bytes()).to_lowercase() == wanted);
        Some(here.join(matching.min_by_key(|name| (name != component, name.clone()))?))
    };
    components.iter().try_fold(folder.to_owned(), descend).filter(|path| path.is_file())
}

/// Looks in `folder` for a file that is not at its written path: under each suffix of that path,
/// which may be from the author's machine, and then in `textures`, where downloads gather images.
fn find_moved(folder: &Path, components: &[&str]) -> Option<PathBuf> {
    const MAX_SUFFIX_COMPONENTS: usize = 4;
    let name = *components.last()?;
    let first = components.len().saturating_sub(MAX_SUFFIX_COMPONENTS).max(1);
    let in_textures = [&["textures", name][..], &["..", "textures", name]];
    let suffixes = (first..components.len()).map(|start| &components[start..]);
    suffixes.chain(in_textures).find_map(|components| find_ignoring_case(folder, components))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads `written` from `source`, a sibling of `textures`. Returns the file's content or the
    /// error, and the number of warnings.
    fn follow(written: &str) -> (String, usize) {
        let root = tempfile::tempdir().unwrap();
        for name in ["source/café wall", "source/100%25", "source/Maps/Oak.png", "textures/far"] {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, name).unwrap();
        }
        let (source, warnings) = (root.path().join("source"), Warnings::default());
        let found = Folder::new(Some(&source), &warnings).read(written);
        let found =
            found.map_or_else(|error| error.to_string(), |bytes| text::string(&bytes).into());
        (found, warnings.into_lines().len())
    }

    #[test]
    fn escapes_backslashes_and_letter_case_do_not_hide_a_file() {
        for (written, file) in [
            ("caf%C3%A9%20wall", "source/café wall"),
            ("caf%E9 wall", "source/café wall"),
            ("CAFÉ WALL", "source/café wall"),
            ("100%25", "source/100%25"),
            (r".\Maps\\Oak.png", "source/Maps/Oak.png"),
            ("maps%5COAK.PNG", "source/Maps/Oak.png"),
            (r"..\Textures\Far", "textures/far"),
        ] {
            assert_eq!(follow(written), (file.to_owned(), 0), "{written}");
        }
    }

    #[test]
    fn a_file_that_has_moved_is_found_with_a_warning() {
        for (written, file) in [
            (r"C:\Users\me\maps\oak.png", "source/Maps/Oak.png"),
            ("file:///D:/work/caf%C3%A9%20wall", "source/café wall"),
            ("far", "textures/far"),
        ] {
            assert_eq!(follow(written), (file.to_owned(), 1), "{written}");
        }
    }

    #[test]
    fn urls_and_folders_are_refused() {
        assert!(follow("scheme://name/far").0.contains("nothing is fetched"));
        assert!(follow(r"\\name\share\a.png").0.contains("nothing is fetched"));
        assert!(follow("Maps").0.contains("not a regular file"));
    }
}
