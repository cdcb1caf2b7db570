//! The two forms of a glTF file: JSON alone, and GLB's chunks.

use anyhow::{Context, Result, ensure};

const GLB_MAGIC: &[u8] = b"glTF";
/// The size in bytes of a GLB's header and its first chunk's header.
pub(crate) const GLB_PREAMBLE: usize = 20;

pub(super) struct Container<'a> {
    pub json: &'a [u8],
    /// The GLB's `BIN` chunk, or `None` if the file has none or is JSON alone.
    pub binary: Option<&'a [u8]>,
}

pub(crate) fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(GLB_MAGIC) || bytes.trim_ascii_start().starts_with(b"{")
}

/// The byte offset at which a GLB's JSON chunk ends, from the file's first bytes. `None` unless the
/// file is a GLB whose first chunk is JSON.
pub(crate) fn end_of_glb_json(start: &[u8]) -> Option<u64> {
    let is_json_first = start.starts_with(GLB_MAGIC) && start.get(16..GLB_PREAMBLE)? == b"JSON";
    read_u32(start, 12).filter(|_| is_json_first).map(|length| length as u64 + GLB_PREAMBLE as u64)
}

impl<'a> Container<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        if !bytes.starts_with(GLB_MAGIC) {
            return Ok(Self { json: bytes, binary: None });
        }
        let (version, length) =
            read_u32(bytes, 4).zip(read_u32(bytes, 8)).context("the GLB header is truncated")?;
        ensure!(version == 2, "the file is glTF {version}.0, and only version 2.0 is supported");
        let truncated =
            || format!("the file is truncated: it ends at byte {} of {length}", bytes.len());

        let (mut json, mut binary) = (None, None);
        let mut offset = 12;
        // Chunks of other types belong to extensions, and must be skipped.
        while let Some((size, kind)) =
            read_u32(bytes, offset).zip(bytes.get(offset + 4..offset + 8))
        {
            if offset >= length && !matches!(kind, b"JSON" | b"BIN\0") {
                break;
            }
            let data =
                bytes[offset + 8..].get(..size).with_context(|| match length > bytes.len() {
                    true => truncated(),
                    false => {
                        format!(
                            "the GLB chunk at byte {offset} is truncated: it declares {size} bytes"
                        )
                    }
                })?;
            match kind {
                b"JSON" => json = json.or(Some(data)),
                b"BIN\0" => binary = binary.or(Some(data)),
                _ => {}
            }
            if json.is_some() && binary.is_some() {
                break;
            }
            // Some exporters pad a chunk, but leave the padding out of its length.
            offset += 8 + size;
            let aligned = offset.next_multiple_of(4);
            if bytes.get(aligned + 4..aligned + 8) == Some(b"BIN\0") {
                offset = aligned;
            }
        }
        // A total length beyond the end of the file is harmless if both chunks are complete.
        ensure!(length <= bytes.len() || binary.is_some(), truncated());
        Ok(Self { json: trim_json(json.context("the GLB has no JSON chunk")?), binary })
    }
}

fn read_u32(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

/// Strips a JSON chunk's byte-order mark, and the zeros that some exporters pad it with where the
/// specification asks for spaces.
pub(super) fn trim_json(chunk: &[u8]) -> &[u8] {
    let mut json = chunk.strip_prefix("\u{feff}".as_bytes()).unwrap_or(chunk);
    while let [text @ .., 0] = json {
        json = text;
    }
    json
}

#[cfg(test)]
mod tests {
    use crate::tests::{GltfBuilder, assert_refused, glb, import};

    #[test]
    fn a_byte_order_mark_and_stray_bytes_in_text_are_tolerated() {
        let start = b"\xef\xbb\xbf\r\n{\"extras\": \"caf\xe9\",";
        let text = [start, &GltfBuilder::triangle().text()[1..]].concat();
        assert_eq!(import(&text).unwrap().0.triangle_count(), 1);
    }

    #[test]
    fn unknown_chunks_zero_padding_and_trailing_bytes_are_skipped() {
        let model = GltfBuilder::triangle();
        let json = format!("{}\0\0", model.json);
        let chunks = [(b"JSON", json.as_bytes()), (b"BIN\0", &model.buffer), (b"MORE", b"1234")];
        assert_eq!(import(&[glb(&chunks), vec![9; 20]].concat()).unwrap().0.triangle_count(), 1);
    }

    #[test]
    fn lengths_that_leave_out_the_padding_or_count_too_much_are_tolerated() {
        let model = GltfBuilder::triangle();
        let json = model.json.to_string();
        for spaces in 0..4 {
            let json = json.clone() + &" ".repeat(spaces);
            let padded = format!("{json:0$}", json.len().next_multiple_of(4));
            let mut bytes = glb(&[(b"JSON", padded.as_bytes()), (b"BIN\0", &model.buffer)]);
            bytes[12..16].copy_from_slice(&(json.len() as u32).to_le_bytes());
            for total in [bytes.len() - 12, bytes.len(), bytes.len() + 3] {
                bytes[8..12].copy_from_slice(&(total as u32).to_le_bytes());
                assert_eq!(import(&bytes).unwrap().0.triangle_count(), 1);
            }
        }
    }

    #[test]
    fn a_file_cut_anywhere_is_called_truncated() {
        let model = GltfBuilder::triangle();
        for bytes in [model.glb(), model.text()] {
            for length in 4..bytes.len() {
                assert_refused(&bytes[..length], "truncated");
            }
        }
    }

    #[test]
    fn a_first_version_glb_is_named_as_such() {
        let mut bytes = GltfBuilder::triangle().glb();
        bytes[4] = 1;
        assert_refused(&bytes, "glTF 1.0");
    }
}
