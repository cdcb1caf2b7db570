//! The built-in environment map: a grey photographic studio, stored with its prefiltered levels.

use std::io::Cursor;

use anyhow::Result;
use exr::prelude::{
    AnyChannel, AnyChannels, Encoding, FlatSamples, Image, ImageAttributes, IntegerBounds, Layer,
    LayerAttributes, WritableImage, f16,
};
use glam::{Vec2, Vec3};
use triptych_import::sky::prefilter;
use triptych_scene::FloatImage;

use crate::noise::smoothstep;

/// A glowing rectangle with round corners that faces the origin. Angles are in degrees.
struct Softbox {
    /// The angle from +Z towards +X.
    azimuth: f32,
    elevation: f32,
    /// Half its width and height, at a distance of 1.
    half_size: [f32; 2],
    radiance: f32,
}

const SOFTBOXES: [Softbox; 5] = [
    // The key, above the default camera's left shoulder.
    Softbox { azimuth: -32.0, elevation: 38.0, half_size: [0.42, 0.32], radiance: 5.6 },
    // The fill, low on the right.
    Softbox { azimuth: 66.0, elevation: 14.0, half_size: [0.30, 0.42], radiance: 2.1 },
    // Two strips behind, which draw the outline and are the key and fill of a view from the back.
    Softbox { azimuth: 152.0, elevation: 26.0, half_size: [0.16, 0.46], radiance: 5.0 },
    Softbox { azimuth: -122.0, elevation: 18.0, half_size: [0.13, 0.46], radiance: 3.4 },
    // A faint panel overhead.
    Softbox { azimuth: 170.0, elevation: 76.0, half_size: [0.45, 0.22], radiance: 1.0 },
];

impl Softbox {
    fn radiance(&self, direction: Vec3) -> f32 {
        let (azimuth, elevation) = (self.azimuth.to_radians(), self.elevation.to_radians());
        let axis = Vec3::new(azimuth.sin(), elevation.tan(), azimuth.cos()).normalize();
        let right = Vec3::Y.cross(axis).normalize();
        let depth = direction.dot(axis);
        if depth <= 0.0 {
            return 0.0;
        }
        let at = Vec2::new(direction.dot(right), direction.dot(axis.cross(right))) / depth;
        let half_size = Vec2::from(self.half_size);
        let outside = (at.abs() - half_size + 0.1).max(Vec2::ZERO).length() - 0.1;
        let hot_spot = 1.0 - 0.16 * (at / half_size).length_squared().min(2.0);
        self.radiance * hot_spot * smoothstep(0.04, -0.04, outside)
    }
}

/// The radiance that arrives from a direction.
pub fn radiance(direction: Vec3) -> f32 {
    // The wall behind the camera is brighter, as it is what a flat metal face shows.
    let wall = 0.25 + 0.12 * smoothstep(0.7, 0.0, direction.y) + 0.2 * direction.z.max(0.0).powi(2);
    // The floor is darkest far away, which gives metals a horizon, and lit in a pool at the front.
    let pool = smoothstep(0.55, 1.0, direction.dot(Vec3::new(-0.15, -0.75, 0.64)));
    let floor = 0.09 + 0.13 * smoothstep(-0.1, -0.8, direction.y) + 0.24 * pool;
    let room = floor + (wall - floor) * smoothstep(-0.16, 0.04, direction.y);
    room + SOFTBOXES.iter().map(|softbox| softbox.radiance(direction)).sum::<f32>()
}

/// Encodes the OpenEXR file that `src/import/sky/studio.rs` reads.
pub fn exr() -> Result<Vec<u8>> {
    let sky = prefilter(FloatImage::from_directions(512, 256, |d| Vec3::splat(radiance(d))));
    let mut layers = vec![layer("radiance", &sky.radiance)];
    layers.extend(
        sky.glossy.iter().enumerate().map(|(n, image)| layer(&format!("glossy{n}"), image)),
    );
    layers.push(layer("diffuse", &sky.diffuse));
    let bounds = IntegerBounds::from_dimensions(layers[0].size);
    let mut bytes = Vec::new();
    // In parallel, blocks would be stored in the order that they are finished in.
    let file = Image::from_layers(ImageAttributes::new(bounds), layers);
    file.write().non_parallel().to_buffered(Cursor::new(&mut bytes))?;
    Ok(bytes)
}

fn layer(name: &str, image: &FloatImage) -> Layer<AnyChannels<FlatSamples>> {
    let grey = image.texels.iter().map(|texel| f16::from_f32(texel.x)).collect();
    let channels = AnyChannels::sort(vec![AnyChannel::new("Y", FlatSamples::F16(grey))].into());
    let size = (image.width as usize, image.height as usize);
    Layer::new(size, LayerAttributes::named(name), Encoding::SMALL_LOSSLESS, channels)
}
