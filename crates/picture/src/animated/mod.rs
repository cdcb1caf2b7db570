//! Animated image files: GIF and APNG.

mod palette;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use palette::{Histogram, Palette};
use rayon::prelude::*;
use triptych_base::error::{self, Classify, ErrorKind};
use triptych_base::{files, memory};

use crate::Picture;
use crate::file::eight_bit::{decode_png, encode_png};

/// Browsers play a GIF's frames at a tenth of a second if they are any shorter than two hundredths.
const MAX_GIF_FPS: f64 = 50.0;

/// The frames of a looping GIF or APNG file, which it keeps compressed until they are saved.
///
/// An APNG is lossless. A GIF has one palette of 255 colours for all frames, and pixels that are either opaque or
/// transparent.
pub struct AnimatedImage {
    path: PathBuf,
    format: Format,
    fps: f64,
    size: [u32; 2],
    /// Each frame, as a PNG file.
    frames: Vec<Vec<u8>>,
    histogram: Histogram,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Gif,
    Apng,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gif" => Some(Self::Gif),
            "apng" => Some(Self::Apng),
            _ => None,
        }
    }
}

impl AnimatedImage {
    /// Whether a name ends in `.gif` or `.apng`.
    pub fn has_extension(path: impl AsRef<Path>) -> bool {
        Format::of(path.as_ref()).is_some()
    }

    /// Starts a file that plays at this frame rate. Nothing is written before [`save`](Self::save).
    ///
    /// # Errors
    ///
    /// If the name ends in neither `.gif` nor `.apng`, or the format cannot hold the frame rate.
    pub fn new(path: impl AsRef<Path>, fps: f64) -> error::Result<Self> {
        let path = path.as_ref();
        let start = || {
            let format =
                Format::of(path).context("an animation's name must end in .gif or .apng")?;
            ensure!(
                (0.02..=1000.0).contains(&fps),
                "the frame rate is {fps}, and must be from 0.02 to 1000"
            );
            if format == Format::Gif && fps > MAX_GIF_FPS {
                log::warn!(
                    "{} plays at {MAX_GIF_FPS} frames a second, a GIF's most; an APNG can have {fps}",
                    path.display()
                );
            }
            let (frames, histogram) = Default::default();
            Ok(Self { path: path.into(), format, fps, size: [0; 2], frames, histogram })
        };
        start().with_context(|| files::cannot_write(path)).or_kind(ErrorKind::InvalidInput)
    }

    /// Adds a picture's [display image](Picture::rgba8) as the next frame.
    ///
    /// # Errors
    ///
    /// If its size is not that of the first frame, or memory has run out.
    pub fn push(&mut self, picture: &Picture) -> error::Result<()> {
        self.add_frame(picture)
            .with_context(|| files::cannot_write(&self.path))
            .or_kind(ErrorKind::InvalidInput)
    }

    /// Writes the file, as [`Picture::save`] does.
    ///
    /// # Errors
    ///
    /// If there is no frame, or the file cannot be written.
    pub fn save(&self) -> error::Result<()> {
        let bytes = self.encode().with_context(|| files::cannot_write(&self.path));
        bytes
            .and_then(|bytes| files::write_all(&[(&self.path, bytes)]))
            .or_kind(ErrorKind::InvalidInput)
    }

    fn add_frame(&mut self, picture: &Picture) -> Result<()> {
        let (size @ [width, height], [first_width, first_height]) =
            ([picture.width, picture.height], self.size);
        if !self.frames.is_empty() && size != self.size {
            bail!("a frame is {width}x{height}, and the first {first_width}x{first_height}");
        }
        ensure!(width.max(height) <= u16::MAX.into(), "a frame of {width}x{height} is too large");
        let _reservation = memory::reserve(16 * picture.pixel_count() as u64, "keeping a frame")?;
        let frame = crate::from_rgba8(width, height, picture.rgba8().into_owned());
        if self.format == Format::Gif {
            self.histogram.add(&frame.rgba8());
        }
        self.size = size;
        self.frames.push(encode_png(&frame)?.into_boxed_slice().into());
        Ok(())
    }

    fn encode(&self) -> Result<Vec<u8>> {
        ensure!(!self.frames.is_empty(), "it has no frames");
        // The file may grow by doubling.
        let bytes = 3 * self.frames.iter().map(|frame| frame.len() as u64).sum::<u64>();
        let _reservation = memory::reserve(bytes, "encoding it")?;
        let mut bytes = Vec::new();
        match self.format {
            Format::Gif => self.encode_gif(&mut bytes),
            Format::Apng => self.encode_apng(&mut bytes),
        }?;
        Ok(bytes)
    }

    fn encode_apng(&self, bytes: &mut Vec<u8>) -> Result<()> {
        let mut encoder = png::Encoder::new(bytes, self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        encoder.set_animated(self.frames.len().try_into()?, 0)?;
        // The delay is a fraction of two 16-bit numbers, which are made as large as they can be.
        let numerator = (f64::from(u16::MAX) / self.fps).floor().min(1000.0);
        encoder.set_frame_delay(numerator as u16, (numerator * self.fps).round() as u16)?;
        let mut writer = encoder.write_header()?;
        for frame in &self.frames {
            writer.write_image_data(decode_png(frame)?.rgba8().as_flattened())?;
        }
        Ok(writer.finish()?)
    }

    fn encode_gif(&self, bytes: &mut Vec<u8>) -> Result<()> {
        let (palette, [width, height]) =
            (Palette::of(&self.histogram), self.size.map(|side| side as u16));
        let mut encoder = gif::Encoder::new(bytes, width, height, palette.colors.as_flattened())?;
        encoder.set_repeat(gif::Repeat::Infinite)?;
        // Delays are whole hundredths of a second. Rounding each frame's start keeps the rate.
        let start = |frame: usize| (100.0 * frame as f64 / self.fps.min(MAX_GIF_FPS)).round();
        let frames = self.frames.par_iter().enumerate().map(|(index, png)| {
            let mut frame = gif::Frame {
                width,
                height,
                delay: (start(index + 1) - start(index)) as u16,
                dispose: gif::DisposalMethod::Background,
                transparent: self.histogram.has_transparency.then_some(Palette::TRANSPARENT),
                buffer: palette.indices(&decode_png(png)?.rgba8(), width.into()).into(),
                ..gif::Frame::default()
            };
            frame.make_lzw_pre_encoded();
            frame.buffer.to_mut().shrink_to_fit();
            Ok(frame)
        });
        for frame in frames.collect::<Result<Vec<_>>>()? {
            encoder.write_lzw_pre_encoded_frame(&frame)?;
        }
        Ok(encoder.into_inner().map(drop)?)
    }
}

impl fmt::Debug for AnimatedImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("AnimatedImage");
        fields.field("path", &self.path).field("frames", &self.frames.len()).finish_non_exhaustive()
    }
}
