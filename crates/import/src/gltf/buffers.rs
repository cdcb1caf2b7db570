//! glTF buffers, each loaded on first use, and their buffer views.

use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};

use super::document::{Document, extension};
use super::{meshopt, uri};
use crate::Folder;

type LazyBytes = OnceLock<Result<Vec<u8>>>;

pub(super) struct Buffers<'a> {
    document: &'a Document,
    binary: Option<&'a [u8]>,
    folder: &'a Folder<'a>,
    loaded: Vec<LazyBytes>,
    /// The decoded bytes of each meshopt-compressed buffer view, by view index.
    decoded: Vec<LazyBytes>,
}

pub(super) struct View<'a> {
    pub bytes: &'a [u8],
    /// The `byteStride`, or `None` if the elements are tightly packed.
    pub stride: Option<usize>,
}

impl<'a> Buffers<'a> {
    pub fn new(document: &'a Document, binary: Option<&'a [u8]>, folder: &'a Folder) -> Self {
        let loaded = document.buffers.iter().map(|_| LazyBytes::new()).collect();
        let decoded = document.buffer_views.iter().map(|_| LazyBytes::new()).collect();
        Self { document, binary, folder, loaded, decoded }
    }

    pub fn view(&self, index: usize) -> Result<View<'_>> {
        let view = self.document.buffer_views.lookup(index, "buffer view")?;
        let extensions = view.extensions.as_ref().map(|extensions| &extensions.others);
        let is_used =
            |name: &&str| extensions.is_some_and(|extensions| extensions.contains_key(*name));
        let bytes = match meshopt::NAMES.into_iter().find(is_used) {
            Some(name) => get_or_load(&self.decoded[index], || {
                let stream: meshopt::Stream = extension(extensions, name)?.context(name)?;
                let data = self.range(index, stream.buffer, stream.byte_offset, stream.byte_length);
                stream.decode(data?).context(name).with_context(|| format!("buffer view {index}"))
            }),
            None => {
                let start = view.byte_offset.unwrap_or_default().0;
                self.range(index, view.buffer.value(), start, view.byte_length.0)
            }
        }?;
        let stride = view.byte_stride.map(|stride| stride.0).filter(|&stride| stride > 0);
        Ok(View { bytes, stride })
    }

    fn range(&self, view: usize, buffer: usize, start: u64, length: u64) -> Result<&[u8]> {
        let bytes = self.buffer(buffer)?;
        slice(bytes, start, length).with_context(|| {
            format!(
                "buffer view {view} takes {length} bytes from byte {start}, but {} ends at byte {}",
                self.label(buffer),
                bytes.len()
            )
        })
    }

    fn buffer(&self, index: usize) -> Result<&[u8]> {
        let bytes = match &self.document.buffers.lookup(index, "buffer")?.uri {
            Some(uri) => get_or_load(&self.loaded[index], || uri::read(uri, self.folder)),
            None => (self.binary.filter(|_| index == 0))
                .context("it has no uri, and is not the binary chunk of a GLB"),
        };
        bytes.with_context(|| self.label(index))
    }

    fn label(&self, index: usize) -> String {
        uri::label(
            "buffer",
            index,
            self.document.buffers.get(index).and_then(|buffer| buffer.uri.as_deref()),
        )
    }
}

fn get_or_load(cell: &LazyBytes, load: impl FnOnce() -> Result<Vec<u8>>) -> Result<&[u8]> {
    cell.get_or_init(load).as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// Returns `length` bytes from `start`, or `None` if the range is out of bounds.
pub(super) fn slice(bytes: &[u8], start: u64, length: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(length).ok()?)
}
