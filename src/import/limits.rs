//! How much a file may ask for. Each limit is checked before the allocation that it guards.

/// Triangles held in memory. A mesh counts once, however often it is placed.
pub(super) const TRIANGLES: u64 = 250_000_000;

/// Corners of one polygon that crosses or touches itself, which takes quadratic time to triangulate.
pub(super) const SELF_INTERSECTING_CORNERS: usize = 10_000;

/// Placed primitives. Each takes some hundreds of bytes between the host and the device.
pub(super) const INSTANCES: u64 = 1 << 24;

/// Nodes of a glTF file. Their tree may be as deep as they are many.
pub(super) const NODES: usize = 1 << 22;

/// Texels in the first levels of all of a model's textures: 256 images of 4096×4096.
pub(super) const TEXELS: u64 = 1 << 32;

/// Texels along either side of a texture: the most that Vulkan devices commonly take. A larger
/// image is scaled down.
pub(super) const TEXTURE_SIDE: u32 = 16_384;

/// Texels of one image before it is scaled down: 32,768×32,768.
pub(super) const IMAGE_TEXELS: u64 = 1 << 30;

/// Elements that a file declares without storing them, and repeated visits to shared nodes.
/// Neither is bounded by the file's size.
pub(super) const IMPLIED_ELEMENTS: usize = 1 << 20;

/// Triangles that are skinned or morphed. A mesh counts once for each shape that it is given.
pub(super) const DEFORMED_TRIANGLES: u64 = 1 << 26;

/// Elements of morph targets, joints and weights: 100,000 vertices in 1,700 full targets.
pub(super) const DEFORMING_ELEMENTS: u64 = 1 << 29;

/// Numbers in the keys of all animations.
pub(super) const KEYED_NUMBERS: u64 = 1 << 28;
