//! Radiance and OpenEXR files to texels that are safe to light a scene with.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use exr::meta::attribute::EnvironmentMap;
use exr::meta::header::Header;
use exr::prelude::{ReadChannels, ReadLayers, ReadSpecificChannel, Vec2};
use glam::Vec3;
use image::ImageDecoder;
use image::codecs::hdr::HdrDecoder;

use crate::scene::FloatImage;

/// A sky of this size takes 1.5 GiB, and is as wide as the textures of most devices can be.
const MAX_SIZE: Vec2<usize> = Vec2(16384, 8192);

/// Above the sun's 1.6e9 cd/m², and far enough below `f32::MAX` that no sum over a sky overflows.
const MAX_RADIANCE: f32 = 1e10;

const EXR_MAGIC: [u8; 4] = [0x76, 0x2f, 0x31, 0x01];

/// The image in the file, with its values as they are.
pub(super) fn read(path: &Path) -> Result<FloatImage> {
    let bytes = std::fs::read(path)?;
    if bytes.starts_with(&EXR_MAGIC) {
        read_exr(&bytes).context("bad OpenEXR image")
    } else if bytes.starts_with(b"#?") {
        read_hdr(&bytes).context("bad Radiance image")
    } else {
        bail!("it is neither a Radiance (.hdr) nor an OpenEXR (.exr) image")
    }
}

/// Makes every value finite and not negative, and returns how many were not finite.
///
/// +∞ is what a sun becomes when it overflows a half float, so it takes the image's largest finite
/// value. Negative values are routine after a change of colour space, and are not counted.
pub(super) fn repair(image: &mut FloatImage) -> usize {
    let values: &mut [f32] = bytemuck::cast_slice_mut(&mut image.texels);
    let not_finite = values.iter().filter(|value| !value.is_finite()).count();
    let brightest = values.iter().copied().filter(|value| value.is_finite()).fold(0.0, f32::max);
    let ceiling = brightest.min(MAX_RADIANCE);
    for value in values {
        *value = if *value > 0.0 { value.min(ceiling) } else { 0.0 };
    }
    not_finite
}

fn read_hdr(bytes: &[u8]) -> Result<FloatImage> {
    // The strict decoder refuses the `#?RGBE` signature, which many programs write.
    let decoder = HdrDecoder::new_nonstrict(bytes)?;
    let (width, height) = decoder.dimensions();
    let size = Vec2(width as usize, height as usize);
    check_size(size)?;
    let mut image = blank(size);
    decoder.read_image(bytemuck::cast_slice_mut(&mut image.texels))?;
    Ok(image)
}

/// The largest level of the first layer that has colour, or else of the first that has luminance.
fn read_exr(bytes: &[u8]) -> Result<FloatImage> {
    let chunks = exr::block::read(Cursor::new(bytes), false)?;
    for header in chunks.headers() {
        check_size(header.layer_size)?;
        let cube = header.own_attributes.environment_map == Some(EnvironmentMap::Cube);
        ensure!(!cube, "it is a cube map, and a sky must be equirectangular");
    }
    let has = |names: &[&str]| {
        let named = |header: &Header, name| header.channels.list.iter().any(|c| c.name.eq(name));
        chunks.headers().iter().any(|header| names.iter().all(|name| named(header, *name)))
    };
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().specific_channels();
    if has(&["R", "G", "B"]) {
        let channels = reader.required("R").required("G").required("B").collect_pixels(
            |size, _| blank(size),
            |image, at, (r, g, b)| put(image, at, Vec3::new(r, g, b)),
        );
        let file = channels.first_valid_layer().all_attributes().from_chunks(chunks)?;
        Ok(file.layer_data.channel_data.pixels)
    } else if has(&["Y"]) {
        let channels = reader.required("Y").collect_pixels(
            |size, _| blank(size),
            |image, at, (y,)| put(image, at, Vec3::splat(y)),
        );
        let file = channels.first_valid_layer().all_attributes().from_chunks(chunks)?;
        Ok(file.layer_data.channel_data.pixels)
    } else {
        bail!("it has neither R, G and B channels nor a Y channel")
    }
}

fn check_size(Vec2(width, height): Vec2<usize>) -> Result<()> {
    let Vec2(max_width, max_height) = MAX_SIZE;
    ensure!(
        (1..=max_width).contains(&width) && (1..=max_height).contains(&height),
        "its size is {width}x{height}, and a sky must be from 1x1 to {max_width}x{max_height}"
    );
    Ok(())
}

/// A black image. Zeroed pages cost nothing until they are written, so a file cut short is cheap.
pub(super) fn blank(size: Vec2<usize>) -> FloatImage {
    let texels = bytemuck::zeroed_vec(size.area());
    FloatImage { width: size.width() as u32, height: size.height() as u32, texels }
}

pub(super) fn put(image: &mut FloatImage, at: Vec2<usize>, texel: Vec3) {
    image.texels[at.y() * image.width as usize + at.x()] = texel;
}
