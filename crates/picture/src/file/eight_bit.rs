//! PNG, JPEG and WebP, which hold a picture's 8-bit display image and not its exact values.

use std::io::Cursor;

use anyhow::{Result, ensure};
use image::codecs::jpeg::{JpegDecoder, JpegEncoder};
use image::codecs::png::PngDecoder;
use image::codecs::webp::{WebPDecoder, WebPEncoder};
use image::{DynamicImage, ExtendedColorType, ImageDecoder};

use super::{checked_size, reserve};
use crate::{Picture, display};

/// The JPEG quality, out of 100: high enough that the hard edges of a render do not ring visibly.
const JPEG_QUALITY: u8 = 95;

pub(crate) fn encode_png(picture: &Picture) -> Result<Vec<u8>> {
    let pixels = picture.rgba8();
    let is_opaque = pixels.iter().all(|pixel| pixel[3] == 255);
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.width, picture.height);
    encoder.set_color(if is_opaque { png::ColorType::Rgb } else { png::ColorType::Rgba });
    encoder.set_compression(png::Compression::Fast);
    encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
    let mut writer = encoder.write_header()?;
    if is_opaque {
        let rgb: Vec<[u8; 3]> = pixels.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
        writer.write_image_data(rgb.as_flattened())?;
    } else {
        writer.write_image_data(pixels.as_flattened())?;
    }
    writer.finish()?;
    Ok(bytes)
}

/// Encodes a JPEG. It has no alpha, so the picture is composited over white.
pub(super) fn encode_jpeg(picture: &Picture) -> Result<Vec<u8>> {
    let rgb: Vec<[u8; 3]> =
        picture.rgba8().iter().map(|&pixel| display::over(pixel, 255)).collect();
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode(
        rgb.as_flattened(),
        picture.width,
        picture.height,
        ExtendedColorType::Rgb8,
    )?;
    Ok(bytes)
}

/// Encodes a lossless WebP, with alpha.
pub(super) fn encode_webp(picture: &Picture) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    WebPEncoder::new_lossless(&mut bytes).encode(
        picture.rgba8().as_flattened(),
        picture.width,
        picture.height,
        ExtendedColorType::Rgba8,
    )?;
    Ok(bytes)
}

pub(super) fn decode_webp(bytes: &[u8]) -> Result<Picture> {
    decode(WebPDecoder::new(Cursor::new(bytes))?)
}

pub(crate) fn decode_png(bytes: &[u8]) -> Result<Picture> {
    decode(PngDecoder::new(Cursor::new(bytes))?)
}

pub(super) fn decode_jpeg(bytes: &[u8]) -> Result<Picture> {
    // The decoder fills a file that was cut short with grey. In a whole one, the marker that ends
    // the image comes after the one that starts the last scan.
    let last = |marker: u8| bytes.windows(2).rposition(|pair| pair == [0xff, marker]);
    ensure!(last(0xd9) > last(0xda), "the JPEG data is cut short");
    decode(JpegDecoder::new(Cursor::new(bytes))?)
}

fn decode(decoder: impl ImageDecoder) -> Result<Picture> {
    let (width, height) = decoder.dimensions();
    let size = checked_size(width as usize, height as usize)?;
    let _reservation = reserve(size, usize::from(decoder.color_type().bytes_per_pixel()) + 6)?;
    let rgba = DynamicImage::from_decoder(decoder)?.into_rgba8();
    Ok(crate::from_rgba8(
        width,
        height,
        bytemuck::try_cast_vec(rgba.into_raw())
            .unwrap_or_else(|(_, raw)| raw.as_chunks().0.to_vec()),
    ))
}
