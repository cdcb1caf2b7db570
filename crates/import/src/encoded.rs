//! Encoded images: format detection, size checks and decoding to RGBA8.

use std::borrow::Cow;
use std::io::Cursor;

use anyhow::{Result, anyhow, bail, ensure};
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};
use triptych_scene::{ColorSpace, Texture};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{file, ktx, limits};

/// An undecoded image whose format has been detected by content, and whose size is plausible.
pub(super) struct EncodedImage<'a> {
    bytes: Cow<'a, [u8]>,
    format: Format,
    size: [u32; 2],
    /// An upper bound on the decoder's own allocations, in bytes per texel.
    scratch_per_texel: u64,
}

#[derive(Clone, Copy)]
enum Format {
    Jpeg,
    Ktx2,
    /// A format that the `image` crate decodes.
    Other(ImageFormat),
}

impl<'a> EncodedImage<'a> {
    pub fn open(bytes: Cow<'a, [u8]>) -> Result<Self> {
        use ImageFormat::{Bmp, Gif, Jpeg, Png, Tga, Tiff, WebP};
        file::ensure_content(&bytes)?;
        // Each format's best compression ratio: deflate packs 1,032 bytes of eight one-bit texels
        // into one, JPEG spends at least a bit on each 8×8 block, and the runs of BMP and TGA end
        // at 256 texels. The others have no such bound.
        let (format, max_texels_per_byte) = match (image::guess_format(&bytes), &bytes[..]) {
            (Ok(Png), _) => (Format::Other(Png), 1032 * 8),
            (Ok(Jpeg), _) => (Format::Jpeg, 64 * 8),
            (Ok(format @ (WebP | Tiff | Gif)), _) => (Format::Other(format), usize::MAX),
            (_, [b'I', b'I', b'+', 0, ..] | [b'M', b'M', 0, b'+', ..]) => {
                (Format::Other(Tiff), usize::MAX)
            }
            (Ok(Bmp), _) => (Format::Other(Bmp), 256),
            (_, [0xab, b'K', b'T', b'X', b' ', b'2', b'0', ..]) => (Format::Ktx2, usize::MAX),
            // TGA has no signature, so match its colour map type and image type fields.
            (_, [_, 0, 2 | 3 | 10 | 11, ..] | [_, 1, 1 | 9, ..]) => (Format::Other(Tga), 256),
            _ => bail!(
                "it is not PNG, JPEG, WebP, KTX2, TIFF, GIF, BMP or TGA: it starts with \"{}\"",
                file::preview(&bytes)
            ),
        };
        let ([width, height], scratch_per_texel) = format.size_and_scratch(&bytes)?;
        ensure!(width.min(height) > 0, "it has no texels");
        let (texels, limit) = (u64::from(width) * u64::from(height), limits::IMAGE_TEXELS);
        ensure!(
            texels <= limit,
            "its size of {width}x{height} is over the limit of {limit} texels"
        );
        let fits_in_file = texels as usize / max_texels_per_byte <= bytes.len();
        ensure!(
            fits_in_file,
            "it is truncated: {} bytes cannot hold {width}x{height} texels",
            bytes.len()
        );
        Ok(Self { bytes, format, size: [width, height], scratch_per_texel })
    }

    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    pub fn texel_count(&self) -> u64 {
        u64::from(self.size[0]) * u64::from(self.size[1])
    }

    /// An upper bound on the memory that [`Self::decode`] takes besides its result.
    pub fn scratch_bytes(&self) -> u64 {
        self.texel_count() * self.scratch_per_texel
    }

    /// Decodes into mip level 0 only. Colour profiles and orientation tags are not applied.
    pub fn decode(&self, name: String) -> Result<Texture> {
        let mut texture = Texture::blank(name, self.size, ColorSpace::Linear);
        let rgba = texture.first_level_mut().as_flattened_mut();
        match self.format {
            Format::Jpeg => decode_jpeg(&self.bytes, rgba),
            Format::Ktx2 => ktx::decode(&self.bytes, rgba),
            Format::Other(format) => decode_other(&self.bytes, format, rgba),
        }?;
        Ok(texture)
    }
}

impl Format {
    /// The image's size, and the bytes per texel that its decoder allocates for itself.
    fn size_and_scratch(self, bytes: &[u8]) -> Result<([u32; 2], u64)> {
        Ok(match self {
            Self::Jpeg => {
                let info = open_jpeg(bytes)?.info().unwrap_or_default();
                // A progressive image keeps all of its 16-bit coefficients until the last scan.
                let scratch = if info.sof.is_progressive() { 2 * info.components } else { 0 };
                ([info.width.into(), info.height.into()], scratch.into())
            }
            Self::Ktx2 => (ktx::size(bytes)?, 5),
            Self::Other(format) => {
                let decoder = open_other(bytes, format)?;
                let texel_size = u64::from(decoder.color_type().bytes_per_pixel());
                let is_direct = matches!(decoder.color_type(), ColorType::Rgb8 | ColorType::Rgba8);
                let buffers_whole_image = !matches!(format, ImageFormat::Png | ImageFormat::Bmp);
                let scratch = if is_direct { 0 } else { texel_size + 4 }
                    + if buffers_whole_image { texel_size.max(4) } else { 0 };
                (decoder.dimensions().into(), scratch)
            }
        })
    }
}

/// Opens a decoder of the `image` crate. Its allocation limit is kept only for PNG, where it bounds
/// metadata and not texels.
fn open_other(bytes: &[u8], format: ImageFormat) -> Result<impl ImageDecoder> {
    let (mut reader, mut decoder_limits) =
        (ImageReader::with_format(Cursor::new(bytes), format), Limits::default());
    decoder_limits.max_alloc = decoder_limits.max_alloc.filter(|_| format == ImageFormat::Png);
    reader.limits(decoder_limits);
    Ok(reader.into_decoder()?)
}

fn decode_other(bytes: &[u8], format: ImageFormat, rgba: &mut [u8]) -> Result<()> {
    let decoder = open_other(bytes, format)?;
    match decoder.color_type() {
        ColorType::Rgba8 => decoder.read_image(rgba)?,
        ColorType::Rgb8 => {
            decoder.read_image(rgb_prefix(rgba))?;
            expand_to_rgba(rgba);
        }
        _ => rgba.copy_from_slice(&DynamicImage::from_decoder(decoder)?.into_rgba8()),
    }
    Ok(())
}

fn open_jpeg(bytes: &[u8]) -> Result<JpegDecoder<ZCursor<&[u8]>>> {
    let any_size = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let options = any_size.set_strict_mode(false);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(|error| anyhow!("bad JPEG data: {error}"))?;
    Ok(decoder)
}

/// Decodes a JPEG with zune-jpeg, which, unlike `image`, can write RGBA straight into the texture.
fn decode_jpeg(bytes: &[u8], rgba: &mut [u8]) -> Result<()> {
    use zune_jpeg::zune_core::colorspace::ColorSpace::{Luma, RGB, RGBA, YCbCr};
    let mut decoder = open_jpeg(bytes)?;
    let (options, to_error) = (*decoder.options(), |error| anyhow!("bad JPEG data: {error}"));
    if matches!(decoder.input_colorspace(), Some(YCbCr | Luma)) {
        decoder.set_options(options.jpeg_set_out_colorspace(RGBA));
        decoder.decode_into(rgba).map_err(to_error)?;
    } else {
        decoder.set_options(options.jpeg_set_out_colorspace(RGB));
        decoder.decode_into(rgb_prefix(rgba)).map_err(to_error)?;
        expand_to_rgba(rgba);
    }
    Ok(())
}

fn rgb_prefix(rgba: &mut [u8]) -> &mut [u8] {
    let length = rgba.len() / 4 * 3;
    &mut rgba[..length]
}

/// Expands packed RGB texels in the [`rgb_prefix`] to opaque RGBA. It works in place, back to
/// front, so that nothing unread is overwritten.
fn expand_to_rgba(rgba: &mut [u8]) {
    for texel in (0..rgba.len() / 4).rev() {
        let &[r, g, b] = rgba[3 * texel..].first_chunk().expect("a texel has three bytes");
        rgba[4 * texel..][..4].copy_from_slice(&[r, g, b, u8::MAX]);
    }
}

#[cfg(test)]
mod tests {
    use image::{ImageBuffer, Luma, LumaA, Rgb, Rgba};

    use super::*;
    use crate::tests::{encode_image, jpeg_claiming};

    fn texels(bytes: &[u8]) -> Result<Vec<[u8; 4]>> {
        Ok(EncodedImage::open(bytes.into())?.decode(String::new())?.first_level().to_vec())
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
    fn webp_tiff_bmp_and_tga_are_told_by_content() {
        let expected = [[1, 2, 3, 255], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 14, 255]];
        let image = ImageBuffer::from_fn(2, 2, |x, y| Rgba::<u8>(expected[(2 * y + x) as usize]));
        for format in [ImageFormat::WebP, ImageFormat::Tiff, ImageFormat::Bmp, ImageFormat::Tga] {
            assert_eq!(texels(&encode_image(image.clone().into(), format)).unwrap(), expected);
        }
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
        assert!(texels(&jpeg_claiming(60_000)).unwrap_err().to_string().contains("over the limit"));
        let error = texels(&jpeg_claiming(16_000)).err().unwrap();
        assert!(error.to_string().contains("cannot hold 16000x16000"), "{error}");
    }
}
