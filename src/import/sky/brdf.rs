//! The BRDF lookup table of split-sum IBL (Karis 2013): the directional albedo of GGX.
//!
//! The BRDF is glTF's, with the height-correlated Smith term and Schlick's Fresnel. The
//! `make_assets` example integrates it, and stores pairs of little-endian `f32`.

use std::sync::LazyLock;

use glam::Vec2;

/// The number of rows, and of columns, in [`brdf_lut`].
pub(crate) const BRDF_LUT_SIZE: usize = 32;

/// The split sum's scale and bias: the specular directional albedo is `f0 * x + f90 * y`.
///
/// Entry `row * SIZE + column` is for perceptual roughness `row / (SIZE - 1)` and
/// n·v = `(column / (SIZE - 1))²`, which spends the columns where the albedo changes fastest.
pub(crate) fn brdf_lut() -> &'static [Vec2] {
    static TABLE: LazyLock<Vec<Vec2>> = LazyLock::new(|| {
        let (numbers, _) = include_bytes!("../../../assets/brdf.bin").as_chunks::<4>();
        let (pairs, _) = numbers.as_chunks::<2>();
        pairs.iter().map(|pair| Vec2::from(pair.map(f32::from_le_bytes))).collect()
    });
    &TABLE
}

/// The directional albedo of white sheen, laid out as [`brdf_lut`] is.
pub(crate) fn sheen_lut() -> impl Iterator<Item = f32> {
    let (numbers, _) = include_bytes!("../../../assets/sheen.bin").as_chunks::<4>();
    numbers.iter().copied().map(f32::from_le_bytes)
}
