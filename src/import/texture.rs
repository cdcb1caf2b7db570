//! PNG and JPEG images to textures.

use std::fmt;
use std::io::Cursor;

use anyhow::{Result, bail, ensure};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::{file, limits, mips};
use crate::scene::{ColorSpace, Texture};

/// A decoded image: RGBA8, top row first.
#[derive(Clone)]
pub(super) struct Texels {
    width: u32,
    height: u32,
    rgba: Vec<[u8; 4]>,
}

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

impl Texels {
    /// Tells the format by content. Colour profiles and orientation tags are not applied.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        file::ensure_content(bytes)?;
        // The best that each format compresses: deflate packs 1,032 bytes of eight one-bit texels
        // into one, and JPEG spends at least a bit on each 8×8 block.
        let (format, texels_per_byte) = match image::guess_format(bytes) {
            Ok(ImageFormat::Png) => (ImageFormat::Png, 1032 * 8),
            Ok(ImageFormat::Jpeg) => (ImageFormat::Jpeg, 64 * 8),
            _ => bail!("it is neither PNG nor JPEG: it starts with \"{}\"", file::preview(bytes)),
        };
        let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
        let (width, height) = decoder.dimensions();
        ensure!(width.max(height) <= limits::IMAGE_SIDE, TooLarge { width, height });
        ensure!(width.min(height) > 0, "it has no texels");
        ensure!(
            (width as usize * height as usize) / texels_per_byte <= bytes.len(),
            "it is truncated: {} bytes cannot hold {width}x{height} texels",
            bytes.len()
        );
        let rgba = match DynamicImage::from_decoder(decoder)? {
            DynamicImage::ImageRgb8(rgb) => {
                rgb.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, u8::MAX]).collect()
            }
            other => bytemuck::try_cast_vec(other.into_rgba8().into_raw())
                .unwrap_or_else(|(_, bytes)| bytes.as_chunks().0.to_vec()),
        };
        Ok(Self { width, height, rgba })
    }

    pub fn into_texture(self, name: String, color_space: ColorSpace) -> Texture {
        let Self { width, height, rgba } = self;
        let levels = mips::chain(rgba, [width as usize, height as usize], color_space);
        Texture { name, width, height, color_space, levels }
    }
}

#[cfg(test)]
mod tests {
    use image::{ImageBuffer, Luma, LumaA, Rgb, Rgba};

    use super::*;
    use crate::import::tests::{encode_image, jpeg_claiming};

    #[test]
    fn every_png_layout_becomes_rgba8() {
        let decoded = |image: DynamicImage| {
            Texels::decode(&encode_image(image, ImageFormat::Png)).unwrap().rgba
        };
        assert_eq!(decoded(ImageBuffer::from_pixel(1, 1, Luma([7u8])).into()), [[7, 7, 7, 255]]);
        assert_eq!(decoded(ImageBuffer::from_pixel(1, 1, LumaA([7u8, 9])).into()), [[7, 7, 7, 9]]);
        let rgb = ImageBuffer::from_pixel(1, 1, Rgb([1u8, 2, 3]));
        assert_eq!(decoded(rgb.into()), [[1, 2, 3, 255]]);
        let deep = ImageBuffer::from_pixel(1, 1, Rgba([0u16, 257 * 100, 65535, 257 * 30]));
        assert_eq!(decoded(deep.into()), [[0, 100, 255, 30]]);
    }

    #[test]
    fn a_palette_is_expanded_with_its_transparency() {
        // 2×1 at one bit a texel: opaque red, then blue with an alpha of 64.
        let png = "iVBORw0KGgoAAAANSUhEUgAAAAIAAAABAQMAAADO7O3JAAAABlBMVEX/AAAAAP9sof2OAAAA\
                   AnRSTlP/QJNrcdoAAAAKSURBVHicY3AAAABCAEEpN/TvAAAAAElFTkSuQmCC";
        let png = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, png).unwrap();
        assert_eq!(Texels::decode(&png).unwrap().rgba, [[255, 0, 0, 255], [0, 0, 255, 64]]);
    }

    #[test]
    fn a_jpeg_keeps_its_colour() {
        let image = ImageBuffer::from_pixel(9, 5, Rgb([200u8, 100, 50]));
        let texels = Texels::decode(&encode_image(image.into(), ImageFormat::Jpeg)).unwrap();
        assert_eq!((texels.width, texels.height, texels.rgba.len()), (9, 5, 45));
        let errors = texels.rgba[44].into_iter().zip([200, 100, 50, 255]);
        assert!(errors.map(|(got, want)| got.abs_diff(want)).all(|error| error <= 2));
    }

    #[test]
    fn a_size_is_judged_before_any_texel_is_decoded() {
        assert!(Texels::decode(&jpeg_claiming(60_000)).err().unwrap().is::<TooLarge>());
        let error = Texels::decode(&jpeg_claiming(16_000)).err().unwrap();
        assert!(error.to_string().contains("cannot hold 16000x16000"), "{error}");
    }
}
