//! The environment map: an equirectangular image, and its prefiltered forms for IBL.
//!
//! Direction (x, y, z) lies at u = 0.5 + atan2(z, x) / 2π and v = acos(y) / π. Every image here is
//! read bilinearly, repeating in u and clamped in v, with texel centres at +0.5.

use std::f32::consts::{PI, TAU};

use glam::Vec3;

/// An image of linear RGB floats, top row first.
#[derive(Clone, Default)]
pub struct FloatImage {
    pub width: u32,
    pub height: u32,
    pub texels: Vec<Vec3>,
}

impl FloatImage {
    /// Makes an image by evaluating `radiance` in the direction through each texel's centre.
    pub fn from_directions(width: u32, height: u32, radiance: impl Fn(Vec3) -> Vec3) -> Self {
        let texel = |index: u32| {
            let u = ((index % width) as f32 + 0.5) / width as f32;
            let v = ((index / width) as f32 + 0.5) / height as f32;
            let (azimuth, polar) = ((u - 0.5) * TAU, v * PI);
            let sin_polar = polar.sin();
            radiance(Vec3::new(sin_polar * azimuth.cos(), polar.cos(), sin_polar * azimuth.sin()))
        };
        Self { width, height, texels: (0..width * height).map(texel).collect() }
    }

    /// Samples the image bilinearly in a direction.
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

/// An environment map, prefiltered for the split-sum approximation (Karis 2013).
///
/// The first and last rows of the filtered images are constant, so a pole has one value at any u.
#[derive(Clone)]
pub struct PrefilteredEnvironment {
    /// The unfiltered radiance, finite and never negative, for the background and for mirrors.
    pub radiance: FloatImage,
    /// The specular mip chain. Level `n` is the radiance convolved with the GGX lobe of perceptual
    /// roughness `((n + 1) / glossy.len())²`, with view = normal.
    pub glossy: Vec<FloatImage>,
    /// The irradiance map, divided by π: the cosine-weighted mean radiance around each direction.
    pub diffuse: FloatImage,
}

/// The look-up tables of directional albedos: `Albedos` of `shaders/lib/bsdf.glsl`.
pub struct AlbedoTables {
    /// The split sum's scale and bias for GGX, and the albedo of white sheen.
    pub opaque: FloatImage,
    /// What rough glass loses to single scattering on the way in and out, in slices by eta.
    pub glass: FloatImage,
}
