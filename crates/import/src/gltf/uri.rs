//! Reads the bytes of a data URI or of a local file.

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use percent_encoding::percent_decode_str;

use crate::Folder;

pub(super) fn read(uri: &str, folder: &Folder) -> Result<Vec<u8>> {
    match strip_data_scheme(uri) {
        Some(data) => decode(data),
        None => folder.read(uri),
    }
}

/// The file that a URI names, or `None` for a data URI.
pub(super) fn file_name(uri: Option<&str>) -> Option<&str> {
    uri.filter(|uri| strip_data_scheme(uri).is_none())
}

/// Names an object for messages, as in `image 2 ("wall.png")`.
pub(super) fn label(kind: &str, index: usize, uri: Option<&str>) -> String {
    match file_name(uri) {
        Some(name) => format!("{kind} {index} ({name:?})"),
        None => format!("{kind} {index}"),
    }
}

fn strip_data_scheme(uri: &str) -> Option<&str> {
    let (scheme, rest) = uri.split_at_checked("data:".len())?;
    scheme.eq_ignore_ascii_case("data:").then_some(rest)
}

/// Decodes the part of a data URI (RFC 2397) that follows `data:`.
fn decode(data: &str) -> Result<Vec<u8>> {
    let (media_type, text) = data.split_once(',').context("its data URI has no comma")?;
    let _reservation = triptych_base::memory::reserve(text.len() as u64, "decoding its data URI")?;
    let unescaped = || percent_decode_str(text);
    if !media_type.ends_with(";base64") {
        return Ok(unescaped().collect());
    }
    // Escapes and line breaks are rare, so they are removed only after decoding has failed.
    let cleaned = || unescaped().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>();
    (STANDARD_PAD_INDIFFERENT.decode(text))
        .or_else(|_| STANDARD_PAD_INDIFFERENT.decode(cleaned()))
        .context("its data URI is not valid base64")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_uris_are_read_in_each_spelling() {
        for uri in
            ["data:;base64,aGk=", "DATA:a/b;base64,aGk", "data:;base64,aG\nk%3D", "data:,h%69"]
        {
            assert_eq!(read(uri, &Folder::new(None, &Default::default())).unwrap(), b"hi", "{uri}");
        }
    }
}
