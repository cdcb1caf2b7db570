//! The BRDF lookup table of split-sum IBL (Karis 2013): the directional albedo of GGX.
//!
//! The BRDF is glTF's, with the height-correlated Smith term and Schlick's Fresnel. The
//! `make_assets` example integrates it, and stores pairs of little-endian `f32`.

use glam::Vec2;
use triptych_scene::{AlbedoTables, FloatImage};

/// The number of rows, and of columns, in [`brdf_lut`].
pub(super) const BRDF_LUT_SIZE: usize = 32;

/// Reads the split sum's scale and bias: the specular directional albedo is `f0 * x + f90 * y`.
///
/// Entry `row * SIZE + column` is for perceptual roughness `row / (SIZE - 1)` and
/// n·v = `(column / (SIZE - 1))²`, which spends the columns where the albedo changes fastest.
pub(super) fn brdf_lut(file: &[u8]) -> Vec<Vec2> {
    let (pairs, _) = file.as_chunks::<4>().0.as_chunks::<2>();
    pairs.iter().map(|pair| Vec2::from(pair.map(f32::from_le_bytes))).collect()
}

/// Reads the three tables, each laid out as the split sum's is. That of sheen has single numbers, and
/// that of glass has a slice of pairs for each of several indices of refraction.
pub fn albedo_tables(ggx: &[u8], sheen: &[u8], glass: &[u8]) -> AlbedoTables {
    let image = |texels: Vec<_>| FloatImage {
        width: BRDF_LUT_SIZE as u32,
        height: (texels.len() / BRDF_LUT_SIZE) as u32,
        texels,
    };
    let sheen = sheen.as_chunks::<4>().0.iter().copied().map(f32::from_le_bytes);
    AlbedoTables {
        opaque: image(
            brdf_lut(ggx).into_iter().zip(sheen).map(|(ggx, sheen)| ggx.extend(sheen)).collect(),
        ),
        glass: image(brdf_lut(glass).into_iter().map(|losses| losses.extend(0.0)).collect()),
    }
}
