//! The files that a model refers to, found however their paths were written.
//!
//! Nothing is fetched from a network.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;

use super::{Warnings, file, text};

pub(super) struct Folder<'a> {
    /// Without one, the model has to be self-contained.
    path: Option<&'a Path>,
    /// The model's file name without its ending.
    pub model_stem: String,
    warnings: &'a Warnings,
    asked_for: Mutex<BTreeSet<PathBuf>>,
}

impl<'a> Folder<'a> {
    pub fn new(path: Option<&'a Path>, warnings: &'a Warnings) -> Self {
        Self { path, model_stem: String::new(), warnings, asked_for: Mutex::default() }
    }

    pub fn for_model(self, model: &Path) -> Self {
        let stem = model.file_stem().unwrap_or_default();
        Self { model_stem: text::string(stem.as_encoded_bytes()).into_owned(), ..self }
    }

    /// Locates a file and counts it among the model's sources, without reading it.
    pub fn mention(&self, written: &str) -> Result<PathBuf> {
        let path = self.locate(written)?;
        self.asked_for.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone());
        Ok(path)
    }

    pub fn read(&self, written: &str) -> Result<Vec<u8>> {
        let bytes = file::read(&self.mention(written)?)?;
        file::ensure_content(&bytes)?;
        Ok(bytes)
    }

    /// Every file that was read, or would have been if it were there.
    pub fn into_sources(self) -> Vec<PathBuf> {
        Vec::from_iter(self.asked_for.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Where the file is, or should be.
    pub fn locate(&self, written: &str) -> Result<PathBuf> {
        const REMOTE: &str = "it is on a network, and nothing is fetched from one";
        let local = written.strip_prefix("file://").unwrap_or(written);
        // glTF asks for escapes and MTL has none, but exporters write both ways in both.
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

        let steps = spellings
            .each_ref()
            .map(|path| Vec::from_iter(path.split('/').filter(|step| !matches!(*step, "" | "."))));
        if let Some(found) = steps.iter().find_map(|steps| in_any_case(folder, steps)) {
            return Ok(found);
        }
        if let Some(found) = steps.iter().find_map(|steps| moved(folder, steps)) {
            self.warnings.add(format!("{written:?} is not there, so {found:?} is read instead"));
            return Ok(found);
        }
        ensure!(!is_remote, REMOTE);
        Ok(folder.join(&spellings[0]))
    }
}

/// The file at the end of `steps`, as a file system that ignores letter case would find it.
fn in_any_case(folder: &Path, steps: &[&str]) -> Option<PathBuf> {
    let take = |here: PathBuf, step: &&str| {
        if *step == ".." {
            return Some(here.join(step));
        }
        let wanted = step.to_lowercase();
        let entries = fs::read_dir(here.join(".")).ok()?.flatten().map(|entry| entry.file_name());
        let alike =
            entries.filter(|it| text::string(it.as_encoded_bytes()).to_lowercase() == wanted);
        Some(here.join(alike.min_by_key(|name| (name != step, name.clone()))?))
    };
    steps.iter().try_fold(folder.to_owned(), take).filter(|path| path.is_file())
}

/// A path from the author's machine keeps only its end, and downloads gather images in `textures`.
fn moved(folder: &Path, steps: &[&str]) -> Option<PathBuf> {
    const LONGEST_END: usize = 4;
    let name = *steps.last()?;
    let first = steps.len().saturating_sub(LONGEST_END).max(1);
    let gathered = [&["textures", name][..], &["..", "textures", name]];
    let ends = (first..steps.len()).map(|start| &steps[start..]);
    ends.chain(gathered).find_map(|steps| in_any_case(folder, steps))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `written` leads to from `source`, beside which lies `textures`; and how many warnings.
    fn follow(written: &str) -> (String, usize) {
        let root = tempfile::tempdir().unwrap();
        for name in ["source/café wall", "source/100%25", "source/Maps/Oak.png", "textures/far"] {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, name).unwrap();
        }
        let (source, warnings) = (root.path().join("source"), Warnings::default());
        let found = Folder::new(Some(&source), &warnings).read(written);
        let found = found.map_or_else(|error| error.to_string(), |it| text::string(&it).into());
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
