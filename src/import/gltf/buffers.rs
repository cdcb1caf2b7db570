//! Buffers, each read when it is first needed, and the views into them.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};

use super::document::{Document, lookup};
use super::uri;

pub(super) struct Buffers<'a> {
    document: &'a Document,
    binary: Option<&'a [u8]>,
    folder: Option<&'a Path>,
    loaded: Vec<OnceLock<Result<Vec<u8>>>>,
}

pub(super) struct View<'a> {
    pub bytes: &'a [u8],
    /// From one element to the next, unless they are packed.
    pub stride: Option<usize>,
}

impl<'a> Buffers<'a> {
    pub fn new(document: &'a Document, binary: Option<&'a [u8]>, folder: Option<&'a Path>) -> Self {
        let loaded = document.buffers.iter().map(|_| OnceLock::new()).collect();
        Self { document, binary, folder, loaded }
    }

    pub fn view(&self, index: usize) -> Result<View<'_>> {
        let view = lookup(&self.document.buffer_views, index, "buffer view")?;
        let buffer = self.buffer(view.buffer.value())?;
        let (start, length) = (view.byte_offset.unwrap_or_default().0, view.byte_length.0);
        let bytes = slice(buffer, start, length).with_context(|| {
            format!(
                "buffer view {index} takes {length} bytes from byte {start}, but {} ends at byte {}",
                self.label(view.buffer.value()),
                buffer.len()
            )
        })?;
        let stride = view.byte_stride.map(|stride| stride.0).filter(|&stride| stride > 0);
        Ok(View { bytes, stride })
    }

    fn buffer(&self, index: usize) -> Result<&[u8]> {
        let bytes = match &lookup(&self.document.buffers, index, "buffer")?.uri {
            Some(uri) => (self.loaded[index].get_or_init(|| uri::read(uri, self.folder)))
                .as_deref()
                .map_err(|error| anyhow!("{error:#}")),
            None => (self.binary.filter(|_| index == 0))
                .context("it has no uri, and is not the binary chunk of a GLB"),
        };
        bytes.with_context(|| self.label(index))
    }

    fn label(&self, index: usize) -> String {
        uri::label("buffer", index, self.document.buffers[index].uri.as_deref())
    }
}

/// `length` bytes from `start`, if they are all there.
pub(super) fn slice(bytes: &[u8], start: u64, length: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(length).ok()?)
}
