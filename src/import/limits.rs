//! How much a file may ask for. Each limit is checked before the allocation that it guards.

/// Triangles held in memory. A mesh counts once, however often it is placed.
pub(super) const TRIANGLES: u64 = 250_000_000;

/// Texels along either side of an image: the most that Vulkan devices commonly take.
pub(super) const IMAGE_SIDE: u32 = 16_384;

/// Elements that a file declares without storing them, and repeated visits to shared nodes.
/// Neither is bounded by the file's size.
pub(super) const IMPLIED_ELEMENTS: usize = 1 << 20;
