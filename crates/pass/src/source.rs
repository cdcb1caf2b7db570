//! The text of a pass file, and where its block lies.

use std::fmt::Display;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, ensure};

/// The limits on the size of a source file and of a module, which are far above any shader's.
const MAX_SOURCE_BYTES: u64 = 1 << 20;
pub const MAX_MODULE_BYTES: u64 = 16 << 20;

pub struct Source {
    /// The file's path, as messages show it.
    pub path: String,
    pub text: String,
    block: Range<usize>,
}

impl Source {
    /// Finds the block of a shader: a comment before any code, which starts with `/* triptych`.
    pub fn of_shader(path: &str, text: &str) -> Result<Self> {
        let mut source = Self { path: path.into(), text: text.into(), block: 0..0 };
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
        Self { path: path.into(), block: 0..text.len(), text }
    }

    pub fn block(&self) -> &str {
        &self.text[self.block.clone()]
    }

    /// The text after the block.
    pub fn code(&self) -> &str {
        &self.text[self.block.end..]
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
