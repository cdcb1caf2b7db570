//! The sky as a light: an equirectangular image, and what shading needs precomputed from it.
//!
//! Direction (x, y, z) lies at u = 0.5 + atan2(z, x) / 2π and v = acos(y) / π. Every image here is
//! read bilinearly, repeating in u and clamped in v, with texel centres at +0.5.

use glam::Vec3;

/// Linear RGB, top row first.
#[derive(Clone, Default)]
pub struct FloatImage {
    pub width: u32,
    pub height: u32,
    pub texels: Vec<Vec3>,
}

/// A sky, prefiltered for the split-sum approximation (Karis 2013).
#[derive(Clone)]
pub struct SkyLight {
    /// The sky itself, finite and never negative: the background, and what a mirror shows.
    pub radiance: FloatImage,
    /// A mip chain, each level half the size of the one before. Level `n` is the sky blurred by
    /// the GGX lobe of perceptual roughness `((n + 1) / glossy.len())²`, with view = normal.
    pub glossy: Vec<FloatImage>,
    /// The cosine-weighted mean of the sky around each direction: irradiance over π.
    pub diffuse: FloatImage,
}
