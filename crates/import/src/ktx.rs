//! KTX2 images: Basis Universal, or uncompressed formats with or without supercompression.
//!
//! The file's own mips are not read, so that every texture is filtered alike.

use std::io::{self, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use basisu::{DecodeFlags, SourceFormat, TargetFormat, Transcoder};
use ktx2::{Format, Header, LevelIndex, SupercompressionScheme};
use ruzstd::decoding::StreamingDecoder;

/// Parses the file's header, and the index entry of mip level 0.
fn read_header(bytes: &[u8]) -> Result<(Header, LevelIndex)> {
    let (header, rest) = bytes.split_first_chunk().context("its header is truncated")?;
    let level = LevelIndex::from_bytes(rest.first_chunk().context("its header is truncated")?);
    Ok((Header::from_bytes(header).map_err(|error| anyhow!("its header is bad: {error}"))?, level))
}

pub(super) fn size(bytes: &[u8]) -> Result<[u32; 2]> {
    let (Header { format, pixel_width, pixel_height, layer_count, face_count, .. }, level) =
        read_header(bytes)?;
    ensure!(layer_count <= 1 && face_count == 1, "it is an array or a cube map, not one image");
    // The transcoder allocates whatever the header declares.
    let (width, height, unpacked) = (pixel_width, pixel_height, level.uncompressed_byte_length);
    let blocks = u64::from(width.div_ceil(4)) * u64::from(height.div_ceil(4));
    if format.and_then(texel_layout).is_none() && unpacked / 16 > blocks {
        match format {
            Some(format) => bail!("its format, {format:?}, is not read"),
            None => bail!("it declares {unpacked} bytes for {width}x{height} texels"),
        }
    }
    Ok([width, height])
}

pub(super) fn decode(bytes: &[u8], rgba: &mut [u8]) -> Result<()> {
    let (header, level) = read_header(bytes)?;
    let data = bytes.get(level.byte_offset as usize..).context("it is truncated")?;
    let Some((texel_size, offsets)) = header.format.and_then(texel_layout) else {
        // The transcoder's own Zstandard decoder would unpack any number of bytes.
        if header.supercompression_scheme == Some(SupercompressionScheme::Zstandard) {
            let declared = level.uncompressed_byte_length;
            let mut blocks = StreamingDecoder::new(data)?.take(declared + 1);
            let length = io::copy(&mut blocks, &mut io::sink()).context("it is damaged")?;
            ensure!(
                length <= declared,
                "it unpacks to more than the {declared} bytes that it declares"
            );
        }
        return transcode(bytes, rgba);
    };
    let mut texels: Box<dyn Read> = match header.supercompression_scheme {
        None => Box::new(data),
        Some(SupercompressionScheme::Zstandard) => Box::new(StreamingDecoder::new(data)?),
        Some(SupercompressionScheme::ZLIB) => Box::new(flate2::read::ZlibDecoder::new(data)),
        Some(other) => bail!("its supercompression, {other:?}, is not read"),
    };
    let mut row = vec![0; header.pixel_width as usize * texel_size];
    for rgba_row in rgba.as_chunks_mut::<4>().0.chunks_mut(header.pixel_width as usize) {
        texels.read_exact(&mut row).context("it is damaged or truncated")?;
        for (rgba, texel) in rgba_row.iter_mut().zip(row.chunks(texel_size)) {
            *rgba = offsets.map(|offset| texel.get(offset).copied().unwrap_or(u8::MAX));
        }
    }
    Ok(())
}

fn transcode(bytes: &[u8], rgba: &mut [u8]) -> Result<()> {
    let to_error =
        |error| anyhow!("its KTX2 data is damaged, or of a format that is not read: {error:?}");
    let transcoder = Transcoder::new(bytes).map_err(to_error)?;
    // XUASTC has Zstandard streams within it, whose sizes nothing bounds.
    ensure!(
        !matches!(transcoder.source_format(), SourceFormat::XuastcLdr(_)),
        "it is XUASTC, which is not read"
    );
    transcoder
        .transcode_into(0, TargetFormat::Rgba32, DecodeFlags::NONE, rgba)
        .map_err(to_error)?;
    Ok(())
}

/// The texel size and the offsets of the high bytes of red, green, blue and alpha, or `None` unless
/// `format` is a supported uncompressed one. An offset past the texel reads as 255. A single
/// channel reads as grey.
fn texel_layout(format: Format) -> Option<(usize, [usize; 4])> {
    Some(match format {
        Format::R8_UNORM | Format::R8_SRGB => (1, [0, 0, 0, 1]),
        Format::R8G8_UNORM | Format::R8G8_SRGB => (2, [0, 1, 2, 2]),
        Format::R8G8B8_UNORM | Format::R8G8B8_SRGB => (3, [0, 1, 2, 3]),
        Format::B8G8R8_UNORM | Format::B8G8R8_SRGB => (3, [2, 1, 0, 3]),
        Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => (4, [0, 1, 2, 3]),
        Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB => (4, [2, 1, 0, 3]),
        Format::R16_UNORM => (2, [1, 1, 1, 2]),
        Format::R16G16_UNORM => (4, [1, 3, 4, 4]),
        Format::R16G16B16_UNORM => (6, [1, 3, 5, 7]),
        Format::R16G16B16A16_UNORM => (8, [1, 3, 5, 7]),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// A KTX2 file of 2×1 texels with the given `VkFormat` and supercompression scheme.
    fn file(format: u32, scheme: u32, data: &[u8]) -> Vec<u8> {
        let header = [format, 1, 2, 1, 0, 0, 1, 1, scheme, 0, 0, 0, 0, 0, 0, 0, 0];
        let level = [104, data.len() as u64, 8];
        let parts = [
            b"\xabKTX 20\xbb\r\n\x1a\n",
            bytemuck::cast_slice(&header),
            bytemuck::cast_slice(&level),
            data,
        ];
        parts.concat()
    }

    #[test]
    fn plain_texels_are_read_in_each_layout_and_supercompression() {
        let rgb = [1, 2, 3, 4, 5, 6];
        let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
        zlib.write_all(&rgb).unwrap();
        // A Zstandard frame of one raw block (RFC 8878).
        let zstd = [&[0x28, 0xb5, 0x2f, 0xfd, 0x20, 6, 6 << 3 | 1, 0, 0][..], &rgb].concat();
        for file in [
            file(29, 0, &rgb),
            file(23, 2, &zstd),
            file(23, 3, &zlib.finish().unwrap()),
            file(50, 0, &[3, 2, 1, 255, 6, 5, 4, 255]),
            file(84, 0, &[9, 1, 9, 2, 9, 3, 9, 4, 9, 5, 9, 6]),
        ] {
            let mut rgba = [0; 8];
            assert_eq!(size(&file).unwrap(), [2, 1]);
            decode(&file, &mut rgba).unwrap();
            assert_eq!(rgba, [1, 2, 3, 255, 4, 5, 6, 255]);
        }
        assert!(decode(&file(29, 0, &rgb[..5]), &mut [0; 8]).is_err());
    }

    #[test]
    fn zstandard_data_cannot_ask_for_more_memory_than_the_image_needs() {
        // A frame with this window descriptor, and one block that repeats a byte 1,024 times.
        let frame = |window: u8| [0x28, 0xb5, 0x2f, 0xfd, 0, window, 3, 0x20, 0, 7];
        let error = |format, window| {
            format!("{:#}", decode(&file(format, 2, &frame(window)), &mut [0; 8]).unwrap_err())
        };
        assert!(error(37, 0xf0).contains("window_size is too big"));
        assert!(error(0, 8).contains("more than the 8 bytes"));
    }
}
