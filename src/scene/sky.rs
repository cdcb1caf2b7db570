//! The sky as a light: an equirectangular image, and what shading needs precomputed from it.
//!
//! Direction (x, y, z) lies at u = 0.5 + atan2(z, x) / 2π and v = acos(y) / π. Every image here is
//! read bilinearly, repeating in u and clamped in v, with texel centres at +0.5.

use std::f32::consts::{PI, TAU};

use glam::Vec3;

/// Linear RGB, top row first.
#[derive(Clone, Default)]
pub struct FloatImage {
    pub width: u32,
    pub height: u32,
    pub texels: Vec<Vec3>,
}

impl FloatImage {
    /// The image whose texels are `radiance` of the direction through their centres.
    pub fn from_directions(width: u32, height: u32, radiance: impl Fn(Vec3) -> Vec3) -> Self {
        let texel = |index: u32| {
            let u = ((index % width) as f32 + 0.5) / width as f32;
            let v = ((index / width) as f32 + 0.5) / height as f32;
            let (azimuth, polar) = ((u - 0.5) * TAU, v * PI);
            let ring = polar.sin();
            radiance(Vec3::new(ring * azimuth.cos(), polar.cos(), ring * azimuth.sin()))
        };
        Self { width, height, texels: (0..width * height).map(texel).collect() }
    }

    /// What the image shows in a direction.
    pub fn sample(&self, direction: Vec3) -> Vec3 {
        // Unlike acos(y), this keeps its precision near the poles.
        let polar = direction.x.hypot(direction.z).atan2(direction.y);
        let x = (0.5 + direction.z.atan2(direction.x) / TAU) * self.width as f32 - 0.5;
        let y = polar / PI * self.height as f32 - 0.5;
        let (left, top) = (x.floor(), y.floor());
        let texel = |right: i32, down: i32| {
            let column = (left as i32 + right).rem_euclid(self.width as i32);
            let row = (top as i32 + down).clamp(0, self.height as i32 - 1);
            self.texels[row as usize * self.width as usize + column as usize]
        };
        let row = |down| texel(0, down).lerp(texel(1, down), x - left);
        row(0).lerp(row(1), y - top)
    }
}

/// A sky, prefiltered for the split-sum approximation (Karis 2013).
///
/// The first and last rows of the blurred images are constant, so a pole has one value at any u.
#[derive(Clone)]
pub struct PrefilteredEnvironment {
    /// The sky itself, finite and never negative: the background, and what a mirror shows.
    pub radiance: FloatImage,
    /// A mip chain, each level half the size of the one before. Level `n` is the sky blurred by
    /// the GGX lobe of perceptual roughness `((n + 1) / glossy.len())²`, with view = normal.
    pub glossy: Vec<FloatImage>,
    /// The cosine-weighted mean of the sky around each direction: irradiance over π.
    pub diffuse: FloatImage,
}
