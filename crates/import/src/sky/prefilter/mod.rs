//! The prefiltered environment map of split-sum IBL (Karis 2013): radiance convolved with GGX.
//!
//! Each level is a sum over every texel within the lobe's cutoff. Nothing is sampled, so a sun
//! leaves neither noise nor fireflies. The `make_assets` example compiles this module too.

mod convolve;
mod flux;

use std::f32::consts::TAU;

use convolve::convolve;
use flux::FluxMap;
use glam::{DVec3, Vec3};
use triptych_scene::{FloatImage, PrefilteredEnvironment};

/// The width at which each GGX-prefiltered mip level is convolved. The small levels use more than
/// their own, as texels that coarse would blur a sun; the last is also the irradiance map's width.
const WORKING_WIDTHS: [usize; 6] = [512, 256, 128, 128, 128, 128];

/// Prefilters an environment map for split-sum IBL: the GGX mip levels and the irradiance map.
/// Texels must be finite and not negative.
pub fn prefilter(radiance: FloatImage) -> PrefilteredEnvironment {
    let mut source = FluxMap::new(&radiance, WORKING_WIDTHS[0]);
    let mut glossy = Vec::new();
    let mut blurred = FloatImage::default();
    for (level, working_width) in WORKING_WIDTHS.into_iter().enumerate() {
        if source.width() > working_width {
            source = FluxMap::new(&radiance, working_width);
        }
        let roughness = ((level + 1) as f32 / WORKING_WIDTHS.len() as f32).powi(2);
        blurred = average_poles(convolve(&source, roughness * roughness));
        glossy.push(downsample(&blurred, WORKING_WIDTHS[0] as u32 >> level));
    }
    // At roughness 1 the GGX distribution is constant, which leaves the cosine.
    PrefilteredEnvironment { radiance, glossy, diffuse: blurred }
}

/// Downsamples a blurred equirectangular map to `width`, at most its own, and conserves its energy.
fn downsample(image: &FloatImage, width: u32) -> FloatImage {
    if width == image.width {
        return image.clone();
    }
    // The first and last rows stand for the poles, so they take the poles' own values.
    let polar_rows = (TAU / width as f32).cos();
    let mut downsampled = FloatImage::from_directions(width, width / 2, |d| {
        image.sample(if d.y.abs() > polar_rows { Vec3::Y * d.y } else { d })
    });
    // Bilinear filtering of coarse texels fills in a sun's terminator, which adds up to 4 %.
    let energy = |map: &FloatImage| {
        let weighted = |d: Vec3| map.sample(d) * d.x.hypot(d.z);
        let weighted = FloatImage::from_directions(image.width, image.height, weighted);
        weighted.texels.iter().map(|texel| texel.as_dvec3()).sum::<DVec3>()
    };
    let scale = (energy(image) / energy(&downsampled).max(DVec3::splat(1e-30))).as_vec3();
    downsampled.texels.iter_mut().for_each(|texel| *texel *= scale);
    downsampled
}

/// Replaces the first and last rows of an equirectangular map, its poles, with their means.
///
/// A lookup at a pole reads that row at whatever u rounding gives it. Were the row to vary, a level
/// floor would be mottled and a sphere would have a pinch on top.
fn average_poles(mut image: FloatImage) -> FloatImage {
    let width = image.width as usize;
    for start in [0, image.texels.len() - width] {
        let row = &mut image.texels[start..start + width];
        let mean = row.iter().sum::<Vec3>() / width as f32;
        row.fill(mean);
    }
    image
}
