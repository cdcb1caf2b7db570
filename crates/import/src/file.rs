//! Reading files, and detecting placeholders such as Git LFS pointers.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use triptych_base::memory;

/// The length of a regular file. A device or a pipe is refused, since it may never end.
fn regular_size(path: &Path) -> Result<u64> {
    let metadata = fs::metadata(path)?;
    ensure!(!metadata.is_dir(), "it is a folder, not a regular file");
    ensure!(metadata.is_file(), "it is not a regular file");
    Ok(metadata.len())
}

/// Reads the whole of a regular file.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    read_prefix(path, u64::MAX)
}

/// Reads the first `length` bytes of a regular file, or as many as it has.
pub(super) fn read_prefix(path: &Path, length: u64) -> Result<Vec<u8>> {
    let size = regular_size(path)?.min(length);
    let _reservation = memory::reserve(size, "reading it")?;
    let mut bytes = Vec::with_capacity(size as usize);
    File::open(path)?.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Refuses an empty file or a Git LFS pointer, as a failed download or checkout leaves behind.
pub(super) fn ensure_content(bytes: &[u8]) -> Result<()> {
    ensure!(!bytes.is_empty(), "the file is empty");
    ensure!(
        !bytes.starts_with(b"version https://git-lfs"),
        "the file is a Git LFS pointer; `git lfs pull` fetches its content"
    );
    Ok(())
}

/// The first few bytes, escaped for use in a message.
pub(super) fn preview(bytes: &[u8]) -> String {
    bytes[..bytes.len().min(16)].escape_ascii().to_string()
}
