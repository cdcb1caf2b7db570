//! The first factor of the split sum (Karis 2013): the sky, blurred by GGX lobes.
//!
//! Each level is a sum over every texel within the lobe's reach. Nothing is sampled, so a sun
//! leaves neither noise nor fireflies. The `make_assets` example compiles this module too.

mod convolve;
mod flux;

use crate::scene::{FloatImage, SkyLight};
use convolve::convolve;
use flux::FluxMap;

const GLOSSY_LEVELS: u32 = 6;
const GLOSSY_WIDTH: u32 = 512;
/// Of `diffuse`, and the least that anything is convolved at: coarser texels would blur the sun.
const DIFFUSE_WIDTH: u32 = 64;

/// Everything that shading needs from a sky whose texels are finite and not negative.
pub(crate) fn prefilter(radiance: FloatImage) -> SkyLight {
    let mut source = FluxMap::new(&radiance, GLOSSY_WIDTH as usize);
    let mut glossy = Vec::new();
    for level in 0..GLOSSY_LEVELS {
        let width = GLOSSY_WIDTH >> level;
        if level > 0 && width >= DIFFUSE_WIDTH {
            source = source.halved();
        }
        let roughness = ((level + 1) as f32 / GLOSSY_LEVELS as f32).powi(2);
        let mut image = convolve(&source, roughness * roughness);
        if image.width > width {
            image = FloatImage::from_directions(width, width / 2, |towards| image.sample(towards));
        }
        glossy.push(close_poles(image));
    }
    // At alpha 1 the GGX distribution is constant, which leaves the cosine.
    let diffuse = close_poles(convolve(&source, 1.0));
    SkyLight { radiance, glossy, diffuse }
}

/// Gives the first and last rows their means.
///
/// A lookup at a pole reads that row at whatever u rounding gives it. Were the row to vary, a level
/// floor would be mottled and a sphere would have a pinch on top.
fn close_poles(mut image: FloatImage) -> FloatImage {
    let width = image.width as usize;
    for start in [0, image.texels.len() - width] {
        let row = &mut image.texels[start..start + width];
        let mean = row.iter().sum::<glam::Vec3>() / width as f32;
        row.fill(mean);
    }
    image
}
