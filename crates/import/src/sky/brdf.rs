//! The BRDF lookup table of split-sum IBL (Karis 2013): the directional albedo of GGX.
//!
//! The BRDF is glTF's, with the height-correlated Smith term and Schlick's Fresnel. The
//! `make_assets` example integrates it, and stores pairs of little-endian `f32`.

use glam::Vec2;

/// The number of rows, and of columns, in [`brdf_lut`].
pub const BRDF_LUT_SIZE: usize = 32;

/// Reads the split sum's scale and bias: the specular directional albedo is `f0 * x + f90 * y`.
///
/// Entry `row * SIZE + column` is for perceptual roughness `row / (SIZE - 1)` and
/// n·v = `(column / (SIZE - 1))²`, which spends the columns where the albedo changes fastest.
pub fn brdf_lut(file: &[u8]) -> Vec<Vec2> {
    let (pairs, _) = file.as_chunks::<4>().0.as_chunks::<2>();
    pairs.iter().map(|pair| Vec2::from(pair.map(f32::from_le_bytes))).collect()
}

/// Reads the directional albedo of white sheen, laid out as [`brdf_lut`] is.
pub fn sheen_lut(file: &[u8]) -> impl Iterator<Item = f32> {
    file.as_chunks::<4>().0.iter().copied().map(f32::from_le_bytes)
}
