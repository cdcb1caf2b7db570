//! Procedural textures, as functions of the texture coordinate.

use std::io::Cursor;
use std::sync::Arc;

use anyhow::Result;
use glam::{Vec2, Vec3, Vec4};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, GrayImage, RgbaImage};
use rayon::prelude::*;

/// A shared image, which is stored once however many materials use it.
pub type Texture = Arc<NamedImage>;

pub struct NamedImage {
    pub name: String,
    pub image: DynamicImage,
}

impl NamedImage {
    /// The media type and the file: JPEG, unless there is alpha or hardly anything to store.
    pub fn encode(&self) -> Result<(&'static str, Vec<u8>)> {
        let mut bytes = Cursor::new(Vec::new());
        if self.image.color().has_alpha() || self.image.width() * self.image.height() <= 1024 {
            let (level, filter) = (CompressionType::Best, FilterType::Adaptive);
            self.image
                .write_with_encoder(PngEncoder::new_with_quality(&mut bytes, level, filter))?;
            return Ok(("image/png", bytes.into_inner()));
        }
        self.image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 92))?;
        Ok(("image/jpeg", bytes.into_inner()))
    }
}

/// The linear colour of an sRGB code such as `0xff8000`.
pub fn hex(code: u32) -> Vec3 {
    let [_, r, g, b] = code.to_be_bytes().map(|byte| f32::from(byte) / 255.0);
    Vec3::new(r, g, b)
        .map(|c| if c < 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) })
}

fn to_srgb(color: Vec4) -> Vec4 {
    let encode = |c: f32| if c < 0.0031308 { c * 12.92 } else { 1.055 * c.powf(1.0 / 2.4) - 0.055 };
    color.truncate().map(encode).extend(color.w)
}

/// A base colour or emissive map, from linear colours.
pub fn color(name: &str, size: [u32; 2], paint: impl Fn(Vec2) -> Vec3 + Sync) -> Texture {
    opaque(name, render(size, |uv| paint(uv).extend(1.0), to_srgb))
}

/// A base colour map with coverage in alpha.
pub fn cutout(name: &str, size: [u32; 2], paint: impl Fn(Vec2) -> Vec4 + Sync) -> Texture {
    Arc::new(NamedImage { name: name.into(), image: render(size, paint, to_srgb).into() })
}

/// A metallic-roughness map, from (metallic, roughness) pairs.
pub fn metallic_roughness_map(
    name: &str,
    size: [u32; 2],
    paint: impl Fn(Vec2) -> (f32, f32) + Sync,
) -> Texture {
    let pack = |(metallic, roughness)| Vec4::new(1.0, roughness, metallic, 1.0);
    opaque(name, render(size, |uv| pack(paint(uv)), |texel| texel))
}

/// A normal map, from heights in units of the texture's width.
pub fn normal_map(name: &str, size: [u32; 2], height: impl Fn(Vec2) -> f32 + Sync) -> Texture {
    let normal = |uv: Vec2| {
        let slope = |step: Vec2| (height(uv + step) - height(uv - step)) * size[0] as f32;
        let half_texel = 0.5 / Vec2::new(size[0] as f32, size[1] as f32);
        // glTF's green points up the image, against v.
        Vec4::new(-slope(half_texel * Vec2::X), slope(half_texel * Vec2::Y), 1.0, 0.0).normalize()
    };
    opaque(name, render(size, normal, |mean| mean.normalize() * 0.5 + 0.5))
}

/// An occlusion map, from its values, top row first.
pub fn occlusion_map(name: &str, [width, height]: [u32; 2], values: &[f32]) -> Texture {
    let texel = |x, y| [quantise(values[(y * width + x) as usize])].into();
    Arc::new(NamedImage {
        name: name.into(),
        image: GrayImage::from_fn(width, height, texel).into(),
    })
}

fn opaque(name: &str, image: RgbaImage) -> Texture {
    Arc::new(NamedImage { name: name.into(), image: DynamicImage::from(image).to_rgb8().into() })
}

fn quantise(value: f32) -> u8 {
    (value * 255.0).round() as u8
}

/// Renders a texture with 3×3 supersampling. Each texel is `encode` of its samples' mean.
fn render(
    [width, height]: [u32; 2],
    paint: impl Fn(Vec2) -> Vec4 + Sync,
    encode: impl Fn(Vec4) -> Vec4 + Sync,
) -> RgbaImage {
    let mut image = RgbaImage::new(width, height);
    image.par_chunks_mut(4).enumerate().for_each(|(index, texel)| {
        let (x, y) = (index as u32 % width, index as u32 / width);
        let sample = |n: u32| {
            let at = Vec2::new((3 * x + n % 3) as f32, (3 * y + n / 3) as f32) + 0.5;
            paint(at / Vec2::new(width as f32, height as f32) / 3.0)
        };
        texel.copy_from_slice(
            &encode((0..9).map(sample).sum::<Vec4>() / 9.0).to_array().map(quantise),
        );
    });
    image
}
