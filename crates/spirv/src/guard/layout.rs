//! The layout of the guard buffer, in words.

/// The word that holds the number of the first site with a bad index, or 0, and the word that holds that index.
pub const FAULT_SITE: u32 = 0;
pub const FAULT_INDEX: u32 = 1;
/// The word that counts the words that have been logged, including those that did not fit.
pub const LOG_LENGTH: u32 = 2;
/// The word that takes the writes that are to be discarded.
pub(super) const DISCARD: u32 = 3;
/// The first word of the log. Each record is a site's number, and then its arguments.
pub const LOG: u32 = 4;
pub const LOG_CAPACITY: u32 = 1 << 14;
/// The first word after the log, from which the host may lay out its tables.
pub const TABLES: u32 = LOG + LOG_CAPACITY;

/// Where instrumented code finds the guard buffer, and what that holds.
pub struct GuardLayout<'a> {
    /// The guard buffer's binding in set 0, and its index in that array.
    pub binding: u32,
    pub slot: u32,
    /// The table of each binding of set 0.
    pub tables: &'a [Table],
    /// The number of the module's first site, which must not be 0.
    pub first_site: u32,
    /// Whether the device takes non-semantic instructions, such as debug information.
    pub keeps_non_semantic: bool,
}

/// A binding's table. It has a word for each descriptor, 0 or the [`tag`] of what that describes, and then
/// the index of the descriptor that a bad index is replaced by.
#[derive(Clone, Copy)]
pub struct Table {
    pub start: u32,
    pub capacity: u32,
}

/// The table entry of a live descriptor. `image_format` is SPIR-V's number for a storage image's format, or 0.
pub const fn tag(image_format: u32) -> u32 {
    image_format + 1
}
