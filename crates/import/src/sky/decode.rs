//! Decodes environment maps from Radiance HDR, OpenEXR and ordinary images, and sanitises them.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use exr::meta::attribute::EnvironmentMap;
use exr::prelude::{ReadChannels, ReadLayers, ReadSpecificChannel, Vec2};
use glam::Vec3;
use image::codecs::hdr::HdrDecoder;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use rayon::prelude::*;
use triptych_base::memory::{self, OutOfMemory, Reservation};
use triptych_base::srgb;
use triptych_scene::FloatImage;

use crate::file;

/// The size of the largest environment map: it takes 1.5 GiB, and is as wide as most devices allow.
const MAX_SIZE: Vec2<usize> = Vec2(16384, 8192);

/// The radiance clamp: above the sun's 1.6e9 cd/m², and far enough below `f32::MAX` that no sum
/// over a map overflows.
const MAX_RADIANCE: f32 = 1e10;

const EXR_MAGIC: [u8; 4] = [0x76, 0x2f, 0x31, 0x01];

/// Decodes the environment map at `path`, leaving negative and non-finite values as they are.
pub(super) fn read(path: &Path) -> Result<FloatImage> {
    let bytes = file::read(path)?;
    file::ensure_content(&bytes)?;
    let add_context = |message: &'static str| {
        move |error: anyhow::Error| {
            if error.is::<OutOfMemory>() { error } else { error.context(message) }
        }
    };
    if bytes.starts_with(&EXR_MAGIC) {
        read_exr(&bytes).map_err(add_context("bad OpenEXR image"))
    } else if bytes.starts_with(b"#?") {
        read_hdr(&bytes).map_err(add_context("bad Radiance image"))
    } else {
        // TGA has no signature.
        let is_tga = ImageFormat::from_path(path).is_ok_and(|format| format == ImageFormat::Tga);
        match image::guess_format(&bytes).ok().or(is_tga.then_some(ImageFormat::Tga)) {
            Some(format) => read_other(&bytes, format).map_err(add_context("bad image")),
            None => bail!("it is not a Radiance (.hdr), OpenEXR, PNG, JPEG, WebP or TIFF image"),
        }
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
    let _reservation = reserve(size, 0)?;
    let mut image = blank(size);
    decoder.read_image(bytemuck::cast_slice_mut(&mut image.texels))?;
    Ok(image)
}

/// Decodes an image that is neither Radiance HDR nor OpenEXR. Integer texels are sRGB, with white
/// at a radiance of 1. Floats are linear.
fn read_other(bytes: &[u8], format: ImageFormat) -> Result<FloatImage> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.no_limits();
    let decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let size = Vec2(width as usize, height as usize);
    check_size(size)?;
    let _reservation = reserve(size, 2 * usize::from(decoder.color_type().bytes_per_pixel()))?;
    let is_linear = matches!(decoder.color_type(), ColorType::Rgb32F | ColorType::Rgba32F);
    let mut values = DynamicImage::from_decoder(decoder)?.into_rgb32f().into_raw();
    if !is_linear {
        values.par_iter_mut().for_each(|value| *value = srgb::decode((*value).into()) as f32);
    }
    Ok(FloatImage { width, height, texels: bytemuck::cast_vec(values) })
}

/// Decodes the full-resolution level of the OpenEXR layer that [`choose_channels`] selects.
fn read_exr(bytes: &[u8]) -> Result<FloatImage> {
    const CHROMA: &str =
        "it holds luminance and chroma (Y, RY, BY), which is not read; save it as RGB";
    let chunks = match exr::block::read(Cursor::new(bytes), false) {
        // OpenEXR subsamples nothing but chroma.
        Err(exr::error::Error::NotSupported(what)) if what.contains("subsampling") => bail!(CHROMA),
        chunks => chunks?,
    };
    for header in chunks.headers() {
        check_size(header.layer_size)?;
        let cube = header.own_attributes.environment_map == Some(EnvironmentMap::Cube);
        ensure!(!cube, "it is a cube map, and an environment map must be equirectangular");
    }
    let largest =
        chunks.headers().iter().map(|header| header.layer_size).max_by_key(|size| size.area());
    let _reservation = reserve(largest.unwrap_or_default(), 1)?;
    let channels = chunks.headers().iter().flat_map(|header| &header.channels.list);
    let names: Vec<_> = channels.map(|channel| channel.name.to_string()).collect();
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().specific_channels();
    if let Some([red, green, blue]) = choose_channels(&names, ["r", "g", "b"])
        .or_else(|| choose_channels(&names, ["red", "green", "blue"]))
    {
        let channels = reader.required(red).required(green).required(blue).collect_pixels(
            |size, _| blank(size),
            |image, position, (r, g, b)| set_texel(image, position, Vec3::new(r, g, b)),
        );
        let decoded = channels.first_valid_layer().all_attributes().from_chunks(chunks)?;
        return Ok(decoded.layer_data.channel_data.pixels);
    }
    ensure!(choose_channels(&names, ["ry", "by"]).is_none(), CHROMA);
    let [luminance] = choose_channels(&names, ["y"])
        .context("it has neither R, G and B channels nor a Y channel")?;
    let channels = reader.required(luminance).collect_pixels(
        |size, _| blank(size),
        |image, position, (y,)| set_texel(image, position, Vec3::splat(y)),
    );
    let decoded = channels.first_valid_layer().all_attributes().from_chunks(chunks)?;
    Ok(decoded.layer_data.channel_data.pixels)
}

/// The full names of the `wanted` EXR channels in one layer that has them all: the unnamed layer,
/// else a renderer's beauty pass, else the first. `None` if no layer has them all.
fn choose_channels<'a, const N: usize>(
    names: &'a [String],
    wanted: [&str; N],
) -> Option<[&'a str; N]> {
    const COMBINED_PASSES: [&str; 6] = ["combined", "composite", "beauty", "image", "rgba", "rgb"];
    let split = |name: &'a String| name.rsplit_once('.').unwrap_or(("", name));
    let by_parts: HashMap<_, _> = (names.iter())
        .map(|name| ((split(name).0, split(name).1.to_lowercase()), name.as_str()))
        .collect();
    let complete = names.iter().map(|name| split(name).0).filter_map(|layer| {
        let found = wanted.map(|channel| by_parts.get(&(layer, channel.to_owned())).copied());
        found.iter().all(Option::is_some).then(|| (layer, found.map(Option::unwrap_or_default)))
    });
    let rank = |layer: &str| {
        let pass = layer.rsplit('.').next().unwrap_or_default().to_lowercase();
        (!layer.is_empty(), !COMBINED_PASSES.contains(&&*pass))
    };
    complete.min_by_key(|(layer, _)| rank(layer)).map(|(_, channels)| channels)
}

/// Reserves the memory for the texels, and `scratch` more bytes per texel.
fn reserve(size: Vec2<usize>, scratch: usize) -> Result<Reservation> {
    let (Vec2(width, height), bytes) = (size, size.area() * (size_of::<Vec3>() + scratch));
    Ok(memory::reserve(bytes as u64, format_args!("decoding {width}x{height} texels"))?)
}

fn check_size(Vec2(width, height): Vec2<usize>) -> Result<()> {
    let Vec2(max_width, max_height) = MAX_SIZE;
    ensure!(
        (1..=max_width).contains(&width) && (1..=max_height).contains(&height),
        "its size is {width}x{height}, and an environment map must be from 1x1 to {max_width}x{max_height}"
    );
    Ok(())
}

/// A black image. Zeroed pages cost nothing until they are written, so a truncated file is cheap.
pub(super) fn blank(size: Vec2<usize>) -> FloatImage {
    let texels = bytemuck::zeroed_vec(size.area());
    FloatImage { width: size.width() as u32, height: size.height() as u32, texels }
}

pub(super) fn set_texel(image: &mut FloatImage, position: Vec2<usize>, texel: Vec3) {
    image.texels[position.y() * image.width as usize + position.x()] = texel;
}
