//! Limits on what a file may ask for. Each is checked before the allocation that it guards.

/// Maximum triangles, lines and points held in memory. A mesh counts once, however often it is instanced.
pub(super) const TRIANGLES: u64 = 250_000_000;

/// Maximum Gaussian splats in a file, or in a glTF primitive.
pub(super) const SPLATS: u64 = 1 << 26;

/// Maximum corners of a polygon that crosses or touches itself, or has holes, which takes
/// quadratic time to triangulate.
pub(super) const SELF_INTERSECTING_CORNERS: usize = 10_000;

/// Maximum instances of primitives. Each takes some hundreds of bytes of host and device memory.
pub(super) const INSTANCES: u64 = 1 << 24;

/// Maximum nodes in a file, where each instance of a COLLADA or 3MF node counts.
/// The hierarchy's depth has no limit of its own.
pub(super) const NODES: usize = 1 << 22;

/// Maximum texels in mip level 0 of all of a model's textures: 256 images of 4096×4096.
pub(super) const TEXELS: u64 = 1 << 32;

/// Maximum width or height of a texture: the usual `maxImageDimension2D`. A larger image is scaled
/// down.
pub(super) const TEXTURE_SIDE: u32 = 16_384;

/// Maximum texels of one image before it is scaled down: 32,768×32,768.
pub(super) const IMAGE_TEXELS: u64 = 1 << 30;

/// Maximum elements that a glTF accessor declares without storing them, and maximum repeated visits
/// to nodes with several parents. Neither is bounded by the file's size.
pub(super) const IMPLIED_ELEMENTS: usize = 1 << 20;

/// Maximum triangles that are skinned or morphed. A mesh counts once for each deformed copy.
pub(super) const DEFORMED_TRIANGLES: u64 = 1 << 26;

/// Maximum elements of morph targets, joints and weights: 100,000 vertices in 1,700 dense targets.
pub(super) const DEFORMING_ELEMENTS: u64 = 1 << 29;

/// Maximum scalars in the keyframes of all animations.
pub(super) const KEYFRAME_SCALARS: u64 = 1 << 28;

/// Maximum bytes that a compressed file of `length` bytes may unpack to. Meshes in XML or in FBX
/// shrink to about a tenth, and deflate can pack a thousand bytes into one.
pub(super) fn unpacked_bytes(length: usize) -> u64 {
    (64 << 20) + 200 * length as u64
}
