//! Reading files, and knowing the ones that only stand in for a file.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

/// The bytes of a regular file. A device or a pipe is refused, since it may never end.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let kind = fs::metadata(path)?.file_type();
    ensure!(!kind.is_dir(), "it is a folder, not a regular file");
    ensure!(kind.is_file(), "it is not a regular file");
    Ok(fs::read(path)?)
}

/// Refuses what a failed download or checkout leaves behind.
pub(super) fn ensure_content(bytes: &[u8]) -> Result<()> {
    ensure!(!bytes.is_empty(), "the file is empty");
    ensure!(
        !bytes.starts_with(b"version https://git-lfs"),
        "the file is a Git LFS pointer; `git lfs pull` fetches its content"
    );
    Ok(())
}

/// The first few bytes, safe to print.
pub(super) fn preview(bytes: &[u8]) -> String {
    bytes[..bytes.len().min(16)].escape_ascii().to_string()
}
