//! Environment maps, built in or read from files, and the lookup tables for IBL.

mod brdf;
mod decode;
mod prefilter;
mod studio;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result};
pub use brdf::albedo_tables;
use glam::Vec3;
pub use prefilter::prefilter;
pub use studio::studio;
use triptych_scene::{FloatImage, PrefilteredEnvironment};

/// Reads and prefilters an equirectangular image, whatever the file's name.
pub fn load(path: &Path) -> Result<PrefilteredEnvironment> {
    let name = path.display();
    let mut image =
        decode::read(path).with_context(|| format!("cannot read the environment map {name}"))?;
    let FloatImage { width, height, .. } = image;
    if width.abs_diff(2 * height) > 2 {
        log::warn!(
            "the environment map {name} is {width}x{height}, not 2:1; stretching it over the sphere"
        );
    }
    let repaired = decode::repair(&mut image);
    if repaired > 0 {
        log::warn!(
            "the environment map {name} has {repaired} infinite or NaN values; replacing them"
        );
    }
    Ok(prefilter(image))
}

/// A constant environment: the same radiance in every direction.
pub fn uniform(radiance: Vec3) -> PrefilteredEnvironment {
    let image = FloatImage { width: 2, height: 1, texels: vec![radiance; 2] };
    PrefilteredEnvironment { radiance: image.clone(), glossy: vec![image.clone()], diffuse: image }
}
