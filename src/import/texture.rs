//! PNG and JPEG images to textures.

use std::fmt;
use std::io::Cursor;

use anyhow::{Result, anyhow, bail, ensure};
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{file, limits, mips};
use crate::scene::{ColorSpace, Texture};

/// The one failure of an image that refuses its model; any other only costs the texture.
#[derive(Debug)]
pub(super) struct TooLarge {
    width: u32,
    height: u32,
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { width, height }, limit) = (self, limits::IMAGE_SIDE);
        write!(f, "its size of {width}x{height} is over the limit of {limit} texels a side")
    }
}

impl std::error::Error for TooLarge {}

/// Tells the format by content. Colour profiles and orientation tags are not applied.
pub(super) fn decode(bytes: &[u8], name: &str, space: ColorSpace) -> Result<Texture> {
    file::ensure_content(bytes)?;
    // The size is judged by the best that each format compresses: deflate packs 1,032 bytes of
    // eight one-bit texels into one, and JPEG spends at least a bit on each 8×8 block.
    let blank = |[width, height]: [u32; 2], texels_per_byte: usize| {
        ensure!(width.max(height) <= limits::IMAGE_SIDE, TooLarge { width, height });
        ensure!(width.min(height) > 0, "it has no texels");
        ensure!(
            (width as usize * height as usize) / texels_per_byte <= bytes.len(),
            "it is truncated: {} bytes cannot hold {width}x{height} texels",
            bytes.len()
        );
        Ok(Texture::blank(name.to_owned(), [width, height], space))
    };
    let texture = match image::guess_format(bytes) {
        Ok(ImageFormat::Png) => decode_png(bytes, |size| blank(size, 1032 * 8))?,
        Ok(ImageFormat::Jpeg) => decode_jpeg(bytes, |size| blank(size, 64 * 8))?,
        _ => bail!("it is neither PNG nor JPEG: it starts with \"{}\"", file::preview(bytes)),
    };
    Ok(in_space(texture, space))
}

/// The texture with its first level taken to be in `color_space`, and mips to match.
pub(super) fn in_space(texture: Texture, color_space: ColorSpace) -> Texture {
    let mut texture = Texture { color_space, ..texture };
    mips::fill(&mut texture);
    texture
}

fn decode_png(bytes: &[u8], blank: impl Fn([u32; 2]) -> Result<Texture>) -> Result<Texture> {
    let decoder = ImageReader::with_format(Cursor::new(bytes), ImageFormat::Png).into_decoder()?;
    let mut texture = blank(decoder.dimensions().into())?;
    let top = first_level(&mut texture);
    match decoder.color_type() {
        ColorType::Rgba8 => decoder.read_image(top)?,
        ColorType::Rgb8 => {
            decoder.read_image(rgb_part(top))?;
            add_alpha(top);
        }
        _ => top.copy_from_slice(&DynamicImage::from_decoder(decoder)?.into_rgba8()),
    }
    Ok(texture)
}

/// Without the `image` crate between, the decoder writes RGBA straight into the texture.
fn decode_jpeg(bytes: &[u8], blank: impl Fn([u32; 2]) -> Result<Texture>) -> Result<Texture> {
    use zune_jpeg::zune_core::colorspace::ColorSpace::{Luma, RGB, RGBA, YCbCr};
    let any_size = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let options = any_size.set_strict_mode(false);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    let broken = |error| anyhow!("bad JPEG data: {error}");
    decoder.decode_headers().map_err(broken)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let mut texture = blank([width as u32, height as u32])?;
    let top = first_level(&mut texture);
    if matches!(decoder.input_colorspace(), Some(YCbCr | Luma)) {
        decoder.set_options(options.jpeg_set_out_colorspace(RGBA));
        decoder.decode_into(top).map_err(broken)?;
    } else {
        decoder.set_options(options.jpeg_set_out_colorspace(RGB));
        decoder.decode_into(rgb_part(top)).map_err(broken)?;
        add_alpha(top);
    }
    Ok(texture)
}

fn first_level(texture: &mut Texture) -> &mut [u8] {
    let count = texture.width as usize * texture.height as usize;
    bytemuck::cast_slice_mut(&mut texture.texels[..count])
}

fn rgb_part(rgba: &mut [u8]) -> &mut [u8] {
    let length = rgba.len() / 4 * 3;
    &mut rgba[..length]
}

/// Spreads the [`rgb_part`] over the whole, from the end, so that nothing unread is overwritten.
fn add_alpha(rgba: &mut [u8]) {
    for texel in (0..rgba.len() / 4).rev() {
        let &[r, g, b] = rgba[3 * texel..].first_chunk().expect("a texel has three bytes");
        rgba[4 * texel..][..4].copy_from_slice(&[r, g, b, u8::MAX]);
    }
}

#[cfg(test)]
mod tests {
    use image::{ImageBuffer, Luma, LumaA, Rgb, Rgba};

    use super::*;
    use crate::import::tests::{encode_image, jpeg_claiming};

    fn texels(bytes: &[u8]) -> Result<Vec<[u8; 4]>> {
        Ok(decode(bytes, "", ColorSpace::Linear)?.levels().next().unwrap().to_vec())
    }

    #[test]
    fn every_png_layout_becomes_rgba8() {
        let decoded = |image: DynamicImage| texels(&encode_image(image, ImageFormat::Png)).unwrap();
        assert_eq!(decoded(ImageBuffer::from_pixel(1, 1, Luma([7u8])).into()), [[7, 7, 7, 255]]);
        assert_eq!(decoded(ImageBuffer::from_pixel(1, 1, LumaA([7u8, 9])).into()), [[7, 7, 7, 9]]);
        let rgb = ImageBuffer::from_fn(3, 1, |x, _| Rgb([1, 2, 3].map(|c| c + 3 * x as u8)));
        assert_eq!(decoded(rgb.into()), [[1, 2, 3, 255], [4, 5, 6, 255], [7, 8, 9, 255]]);
        let deep = ImageBuffer::from_pixel(1, 1, Rgba([0u16, 257 * 100, 65535, 257 * 30]));
        assert_eq!(decoded(deep.into()), [[0, 100, 255, 30]]);
    }

    #[test]
    fn a_palette_is_expanded_with_its_transparency() {
        // 2×1 at one bit a texel: opaque red, then blue with an alpha of 64.
        let png = "iVBORw0KGgoAAAANSUhEUgAAAAIAAAABAQMAAADO7O3JAAAABlBMVEX/AAAAAP9sof2OAAAA\
                   AnRSTlP/QJNrcdoAAAAKSURBVHicY3AAAABCAEEpN/TvAAAAAElFTkSuQmCC";
        let png = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, png).unwrap();
        assert_eq!(texels(&png).unwrap(), [[255, 0, 0, 255], [0, 0, 255, 64]]);
    }

    #[test]
    fn a_jpeg_keeps_its_colour_or_its_grey() {
        let color = ImageBuffer::from_pixel(9, 5, Rgb([200u8, 100, 50]));
        let grey = ImageBuffer::from_pixel(9, 5, Luma([70u8]));
        for (image, rgba) in [(color.into(), [200, 100, 50, 255]), (grey.into(), [70, 70, 70, 255])]
        {
            let texels = texels(&encode_image(image, ImageFormat::Jpeg)).unwrap();
            assert_eq!(texels.len(), 45);
            let errors = texels.iter().flat_map(|texel| texel.iter().zip(rgba));
            assert!(errors.map(|(got, want)| got.abs_diff(want)).all(|error| error <= 2));
        }
    }

    #[test]
    fn a_size_is_judged_before_any_texel_is_decoded() {
        assert!(texels(&jpeg_claiming(60_000)).err().unwrap().is::<TooLarge>());
        let error = texels(&jpeg_claiming(16_000)).err().unwrap();
        assert!(error.to_string().contains("cannot hold 16000x16000"), "{error}");
    }
}
