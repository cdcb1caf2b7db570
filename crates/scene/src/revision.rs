//! Revisions: the stamps by which caches recognise what they hold.

use std::sync::atomic::{AtomicU64, Ordering};

/// A stamp for one version of a value. No two are alike in a process, so two clones of a scene that
/// are edited apart are never taken for each other. Later stamps compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(u64);

impl Revision {
    /// Returns a stamp that differs from the default and from every earlier one.
    pub fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}
