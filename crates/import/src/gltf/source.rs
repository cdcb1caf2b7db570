//! What the readers of a glTF file's parts share.

use super::buffers::Buffers;
use super::document::Document;
use super::draco;
use crate::{Folder, LoadOptions, Warnings};

/// The parsed file and the load options, shared by the readers of its parts.
pub(super) struct Source<'a> {
    pub document: &'a Document,
    pub buffers: Buffers<'a>,
    pub draco: draco::Streams,
    /// The index of the selected `KHR_materials_variants` variant, or `None` if none is selected.
    pub variant: Option<usize>,
    pub load_options: &'a LoadOptions,
    pub folder: &'a Folder<'a>,
    pub warnings: &'a Warnings,
}
