//! Picture files: the extension chooses the format to write, and the content the one to read.

mod depth_png;
pub(super) mod eight_bit;
mod npy;
mod openexr;
pub(super) mod pixels;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
pub(super) use eight_bit::encode_png;
use pixels::{checked_size, floats_to_write, from_values, reserve};
use rayon::prelude::*;
use triptych_base::files::{cannot_write, write_all};
use triptych_base::memory;

use super::Picture;

#[derive(Clone, Copy)]
enum Format {
    Png,
    Jpeg,
    WebP,
    Exr,
    Npy,
}

impl Format {
    fn from_extension(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let advice = || format!("{} must end in .png, .jpg, .webp, .exr or .npy", path.display());
        Ok(match extension.to_str() {
            Some("png") => Self::Png,
            Some("jpg" | "jpeg") => Self::Jpeg,
            Some("webp") => Self::WebP,
            Some("exr") => Self::Exr,
            Some("npy") => Self::Npy,
            Some("") => bail!("a name without an ending is not supported: {}", advice()),
            _ => bail!("the ending .{} is not supported: {}", extension.display(), advice()),
        })
    }

    fn from_magic(start: &[u8]) -> Result<Self> {
        Ok(match start {
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Self::WebP,
            [0x76, 0x2f, 0x31, 0x01, ..] => Self::Exr,
            _ if start.starts_with(npy::MAGIC) => Self::Npy,
            [] => bail!("the file is empty"),
            _ => bail!("it is not a PNG, JPEG, WebP, EXR or NPY file"),
        })
    }
}

pub(super) fn stores_values(path: &Path) -> Result<bool> {
    Ok(matches!(Format::from_extension(path)?, Format::Exr | Format::Npy))
}

/// Saves all of the pictures, or on an error none of them.
pub(super) fn save_all(outputs: &[(PathBuf, &Picture)]) -> Result<()> {
    let files: Result<Vec<_>> = (outputs.par_iter())
        .map(|(path, picture)| {
            let bytes = encode(Format::from_extension(path)?, picture);
            Ok((path.as_path(), bytes.with_context(|| cannot_write(path))?))
        })
        .collect();
    write_all(&files?)
}

pub(super) fn load(path: &Path) -> Result<Picture> {
    decode(path).with_context(|| format!("cannot read {}", path.display()))
}

fn encode(format: Format, picture: &Picture) -> Result<Vec<u8>> {
    // Reserve for a copy in the encoder's layout, and for the file, which may grow by doubling.
    let display_bytes = if picture.display.is_some() { 0 } else { 8 };
    let per_pixel = match format {
        Format::Png | Format::Jpeg => display_bytes + 8,
        Format::WebP => display_bytes + 12,
        Format::Exr | Format::Npy if picture.floats().is_some() => 10 * picture.aov.channels(),
        Format::Exr | Format::Npy => 14 * picture.aov.channels(),
    };
    let _reservation = memory::reserve((picture.pixel_count() * per_pixel) as u64, "encoding it")?;
    match format {
        Format::Png if let Some(scale) = picture.depth_scale => depth_png::encode(picture, scale),
        Format::Png => encode_png(picture),
        Format::Jpeg => eight_bit::encode_jpeg(picture),
        Format::WebP => eight_bit::encode_webp(picture),
        Format::Exr => openexr::encode(picture),
        Format::Npy => npy::encode(picture),
    }
}

fn decode(path: &Path) -> Result<Picture> {
    // The magic number is checked first, so that a huge file of another kind is never read.
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.by_ref().take(12).read_to_end(&mut bytes)?;
    let format = Format::from_magic(&bytes)?;
    let reservation = memory::reserve(file.metadata()?.len(), "reading it")?;
    file.read_to_end(&mut bytes)?;
    drop(reservation);
    match format {
        Format::Png => depth_png::decode(&bytes).unwrap_or_else(|| eight_bit::decode_png(&bytes)),
        Format::Jpeg => eight_bit::decode_jpeg(&bytes),
        Format::WebP => eight_bit::decode_webp(&bytes),
        Format::Exr => openexr::decode(&bytes),
        Format::Npy => npy::decode(&bytes),
    }
}
