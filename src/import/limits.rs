//! How much a file may ask for. Each limit is checked before the allocation that it guards.

/// Triangles held in memory. A mesh counts once, however often it is placed.
pub(super) const TRIANGLES: u64 = 250_000_000;

/// Placed primitives. Each takes some hundreds of bytes between the host and the device.
pub(super) const INSTANCES: u64 = 1 << 24;

/// Nodes of a glTF file. Their tree may be as deep as they are many.
pub(super) const NODES: usize = 1 << 22;

/// Texels in the first levels of all of a model's textures: 256 images of 4096×4096.
pub(super) const TEXELS: u64 = 1 << 32;

/// Texels along either side of an image: the most that Vulkan devices commonly take.
pub(super) const IMAGE_SIDE: u32 = 16_384;

/// Elements that a file declares without storing them, and repeated visits to shared nodes.
/// Neither is bounded by the file's size.
pub(super) const IMPLIED_ELEMENTS: usize = 1 << 20;
