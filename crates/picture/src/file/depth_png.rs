//! Depth as a 16-bit grey PNG, as RGB-D sensors and their datasets store it. A text chunk states the scale.

use std::io::Cursor;

use anyhow::Result;

use super::pixels::{checked_size, from_values, reserve};
use crate::{Aov, Picture, Values};

/// The keyword of the text chunk that holds the number of steps in a unit of depth.
const SCALE_KEYWORD: &str = "triptych:depth-scale";

pub(super) fn encode(picture: &Picture, scale: f64) -> Result<Vec<u8>> {
    let depths = picture.floats().unwrap_or_default();
    let steps = |depth: f32| (f64::from(depth) * scale).round();
    let limit = f64::from(u16::MAX);
    if depths.iter().any(|&depth| steps(depth) > limit) {
        log::warn!(
            "at a scale of {scale}, a 16-bit PNG holds depths up to {}; those beyond are clamped",
            (limit / scale) as f32
        );
    }
    // Only an empty pixel is 0.
    let level = |&depth: &f32| (steps(depth) as u16).max(u16::from(depth > 0.0)).to_be_bytes();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.width, picture.height);
    encoder.set_color(png::ColorType::Grayscale);
    encoder.set_depth(png::BitDepth::Sixteen);
    encoder.set_compression(png::Compression::Fast);
    encoder.add_text_chunk(SCALE_KEYWORD.into(), scale.to_string())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&Vec::from_iter(depths.iter().flat_map(level)))?;
    writer.finish()?;
    Ok(bytes)
}

/// Decodes a PNG that states a depth scale. Returns `None` for any other.
pub(super) fn decode(bytes: &[u8]) -> Option<Result<Picture>> {
    let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?;
    let info = reader.info();
    let chunk =
        info.uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == SCALE_KEYWORD)?;
    let scale = chunk.text.parse().ok().filter(|scale: &f64| scale.is_normal() && *scale > 0.0)?;
    let (width, height) = (info.width as usize, info.height as usize);
    (reader.output_color_type() == (png::ColorType::Grayscale, png::BitDepth::Sixteen)).then(|| {
        let size = checked_size(width, height)?;
        let _reservation = reserve(size, 6)?;
        let mut levels = vec![[0; 2]; width * height];
        reader.next_frame(levels.as_flattened_mut())?;
        let depths =
            levels.into_iter().map(|level| (f64::from(u16::from_be_bytes(level)) / scale) as f32);
        let picture = from_values(size, Aov::Depth, Values::Floats(depths.collect()));
        Ok(Picture { depth_scale: Some(scale), ..picture })
    })
}
