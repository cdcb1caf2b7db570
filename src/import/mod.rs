//! Files to scenes and skies.

pub(crate) mod sky;
