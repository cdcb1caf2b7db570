//! What every part of Triptych needs, and what knows nothing of scenes or pictures.

pub mod error;
pub mod files;
pub mod memory;
pub mod pages;
pub mod srgb;
