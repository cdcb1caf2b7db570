//! The text of a pass file, where its block lies, and what it includes.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};
use triptych_spirv::glsl::included;

/// The limits on the size of a source file and of a module, which are far above any shader's.
const MAX_SOURCE_BYTES: u64 = 1 << 20;
pub const MAX_MODULE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Source {
    /// The file's path, as messages show it.
    pub path: String,
    pub text: String,
    block: Range<usize>,
    /// The canonical paths of the files that it includes or imports, at any depth.
    pub includes: BTreeSet<PathBuf>,
    included_texts: Vec<String>,
}

impl Source {
    /// Finds the block of a shader: a comment before any code, which starts with `/* triptych`.
    pub fn of_shader(path: &str, text: &str) -> Result<Self> {
        let mut source = Self { path: path.into(), text: text.into(), ..Self::default() };
        let mut rest = text.trim_start();
        loop {
            let (comment, after) = match rest.strip_prefix("/*") {
                Some(open) => open.split_once("*/").ok_or_else(|| {
                    source.error(text.len() - rest.len(), "this comment has no */")
                })?,
                None if rest.starts_with("//") || rest.starts_with('#') => {
                    ("", rest.split_once('\n').map_or("", |parts| parts.1))
                }
                None => {
                    let message = "expected a block before the code, from /* triptych to */, with keys such as reads = [\"color\"]";
                    return Err(source.error(text.len() - rest.len(), message));
                }
            };
            let comment = comment.trim_start();
            let (tag, block) =
                comment.split_at(comment.find(char::is_whitespace).unwrap_or(comment.len()));
            if tag.eq_ignore_ascii_case("triptych") {
                let end = text.len() - after.len() - 2;
                source.block = end - block.len()..end;
                return Ok(source);
            }
            rest = after.trim_start();
        }
    }

    /// A file that is all block.
    pub fn of_toml(path: &str, text: String) -> Self {
        Self { path: path.into(), block: 0..text.len(), text, ..Self::default() }
    }

    /// Reads the files that the text includes or imports. As the compilers do, it looks beside the file that names
    /// one, and then in `folder`, which is the pass file's.
    pub fn with_includes(mut self, folder: &Path) -> Self {
        let mut unread = vec![(self.text.clone(), folder.to_owned())];
        while let Some((text, beside)) = unread.pop() {
            let find = |name: String| {
                [&beside, folder].iter().find_map(|base| base.join(&name).canonicalize().ok())
            };
            for path in text.lines().filter_map(dependency).filter_map(find) {
                if self.includes.insert(path.clone())
                    && let Ok(text) = read_text(&path)
                {
                    self.included_texts.push(text.clone());
                    unread.push((text, path.parent().unwrap_or(folder).to_owned()));
                }
            }
        }
        self
    }

    pub fn block(&self) -> &str {
        &self.text[self.block.clone()]
    }

    /// The text after the block.
    pub fn code(&self) -> &str {
        &self.text[self.block.end..]
    }

    /// The text after the block, and then that of each included file.
    pub fn all_code(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.code()).chain(self.included_texts.iter().map(String::as_str))
    }

    /// The `FILE:LINE` of an offset in the block.
    pub fn place(&self, offset: usize) -> String {
        let before = self.text.bytes().take(self.block.start + offset);
        format!("{}:{}", self.path, 1 + before.filter(|&byte| byte == b'\n').count())
    }

    /// An error at an offset in the block.
    pub fn error(&self, offset: usize, message: impl Display) -> Error {
        anyhow!("{}: {message:#}", self.place(offset))
    }
}

/// The file that a line names, if it is an `#include` or Slang's `import`.
fn dependency(line: &str) -> Option<String> {
    included(line).map(String::from).or_else(|| {
        let module = line.trim().strip_prefix("import ")?.trim_matches([' ', ';', '"']);
        Some(module.trim_end_matches(".slang").replace('.', "/") + ".slang")
    })
}

/// Reads a text file: as UTF-8, unless a byte-order mark says otherwise.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(path, MAX_SOURCE_BYTES)?).0.into_owned())
}

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= limit, "it is over the limit of {} MiB", limit >> 20);
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
