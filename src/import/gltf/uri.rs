//! The bytes behind a URI: embedded in it, or in a local file. Nothing is fetched from a network.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use percent_encoding::percent_decode_str;

use crate::import::file;

pub(super) fn read(uri: &str, folder: Option<&Path>) -> Result<Vec<u8>> {
    match embedded(uri) {
        Some(data) => decode(data),
        None => read_file(uri, folder),
    }
}

/// The file that a URI names, unless it holds its data itself.
pub(super) fn file_name(uri: Option<&str>) -> Option<&str> {
    uri.filter(|uri| embedded(uri).is_none())
}

/// An object as messages name it: `image 2 ("wall.png")`.
pub(super) fn label(kind: &str, index: usize, uri: Option<&str>) -> String {
    match file_name(uri) {
        Some(name) => format!("{kind} {index} ({name:?})"),
        None => format!("{kind} {index}"),
    }
}

fn embedded(uri: &str) -> Option<&str> {
    let (scheme, rest) = uri.split_at_checked("data:".len())?;
    scheme.eq_ignore_ascii_case("data:").then_some(rest)
}

/// RFC 2397.
fn decode(data: &str) -> Result<Vec<u8>> {
    let (media_type, text) = data.split_once(',').context("its data URI has no comma")?;
    let unescaped = || percent_decode_str(text);
    if !media_type.ends_with(";base64") {
        return Ok(unescaped().collect());
    }
    // Escapes and line breaks are rare, so only a failure pays for looking at every byte.
    let cleaned = || unescaped().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>();
    (STANDARD_PAD_INDIFFERENT.decode(text))
        .or_else(|_| STANDARD_PAD_INDIFFERENT.decode(cleaned()))
        .context("its data URI is not valid base64")
}

fn read_file(uri: &str, folder: Option<&Path>) -> Result<Vec<u8>> {
    let bytes = file::read(&locate(uri, folder)?)?;
    file::ensure_content(&bytes)?;
    Ok(bytes)
}

/// Where the file that a URI names is, or should be.
pub(super) fn locate(uri: &str, folder: Option<&Path>) -> Result<PathBuf> {
    let unescaped = percent_decode_str(uri).decode_utf8_lossy();
    // On Windows, two leading slashes of either kind name another machine.
    let is_remote = unescaped.contains("://")
        || matches!(unescaped.as_bytes(), [b'/' | b'\\', b'/' | b'\\', ..]);
    ensure!(!is_remote, "it is a URL, and nothing is fetched from a network");
    let folder = folder.context("a model read from memory cannot refer to files")?;
    // The specification asks for escapes, but exporters also write names as they are.
    let [escaped, raw] = [folder.join(&*unescaped), folder.join(uri)];
    Ok(if !escaped.exists() && raw.exists() { raw } else { escaped })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_uris_are_read_in_each_spelling() {
        for uri in
            ["data:;base64,aGk=", "DATA:a/b;base64,aGk", "data:;base64,aG\nk%3D", "data:,h%69"]
        {
            assert_eq!(read(uri, None).unwrap(), b"hi", "{uri}");
        }
    }

    #[test]
    fn file_names_may_be_escaped_or_raw() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("café wall"), "one").unwrap();
        std::fs::write(folder.path().join("100%25"), "two").unwrap();
        for (uri, content) in
            [("caf%C3%A9%20wall", b"one"), ("café wall", b"one"), ("100%25", b"two")]
        {
            assert_eq!(read(uri, Some(folder.path())).unwrap(), content);
        }
    }

    #[test]
    fn urls_and_folders_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let error = |uri| read(uri, Some(folder.path())).unwrap_err().to_string();
        assert!(error("scheme://name/a.bin").contains("nothing is fetched"));
        assert!(error(".").contains("not a regular file"));
    }
}
