//! Textures from images. Most are one image as it is; other kinds of material need theirs repacked.

use glam::Vec3;

use super::{limits, mips};
use crate::scene::{ColorSpace, Texture};

/// The numbers are those of images.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TextureSource {
    Plain(usize, ColorSpace),
    /// An sRGB base colour with its own alpha, unless that is zero throughout: BMP and TGA writers
    /// leave an unused alpha channel so.
    Diffuse(usize),
    /// A base colour whose alpha is another image's alpha, or its grey if it has none.
    Cutout {
        color: Option<usize>,
        opacity: usize,
    },
    /// From two grey images.
    MetallicRoughness {
        metallic: Option<usize>,
        roughness: Option<usize>,
    },
    /// A metallic-roughness map from the glossiness in an image's alpha, times the `f32` of `factor`.
    Glossiness {
        image: usize,
        factor: u32,
    },
    /// A normal map, from one or from a grey image of heights. MTL files give both one name.
    Relief(usize),
}

impl TextureSource {
    pub fn images(&self) -> impl Iterator<Item = usize> + use<> {
        let images = match *self {
            Self::Plain(image, _)
            | Self::Diffuse(image)
            | Self::Glossiness { image, .. }
            | Self::Relief(image) => [Some(image), None],
            Self::Cutout { color, opacity } => [color, Some(opacity)],
            Self::MetallicRoughness { metallic, roughness } => [metallic, roughness],
        };
        images.into_iter().flatten()
    }

    /// Whether the texture takes over its image's memory.
    pub fn is_made_in_place(&self) -> bool {
        matches!(self, Self::Plain(..) | Self::Diffuse(_) | Self::Glossiness { .. })
    }

    /// `decode` gives an image's first level, if it can be read.
    pub fn make(&self, decode: impl Fn(usize) -> Option<Texture>) -> Option<Texture> {
        let (texture, color_space) = match *self {
            Self::Plain(image, space) => (decode(image)?, space),
            Self::Diffuse(image) => {
                let mut texture = decode(image)?;
                if texture.first_level().iter().all(|texel| texel[3] == 0) {
                    texture.first_level_mut().iter_mut().for_each(|texel| texel[3] = u8::MAX);
                }
                (texture, ColorSpace::Srgb)
            }
            Self::Cutout { color, opacity } => {
                let (color, opacity) = (color.and_then(&decode), decode(opacity));
                let has_alpha = |it: &Texture| it.first_level().iter().any(|texel| texel[3] < 255);
                // A picture in colours that is named as its own opacity has meant its alpha.
                let is_mask = opacity.as_ref().is_some_and(|it| !has_alpha(it) && is_grey(it));
                let alpha = if is_mask { 1 } else { 3 };
                let mix = |[r, g, b, _]: Texel, opacity: Texel| [r, g, b, opacity[alpha]];
                (combine(color, opacity, mix)?, ColorSpace::Srgb)
            }
            Self::MetallicRoughness { metallic, roughness } => {
                // Blue and green, so that an image that is packed as glTF's are serves for both.
                let read =
                    |image: Option<usize>| image.map_or(Some(None), |it| decode(it).map(Some));
                let mix = |metallic: Texel, roughness: Texel| [0, roughness[1], metallic[2], 255];
                (combine(read(metallic)?, read(roughness)?, mix)?, ColorSpace::Linear)
            }
            Self::Glossiness { image, factor } => {
                let mut texture = decode(image)?;
                for texel in texture.first_level_mut() {
                    let glossiness = (f32::from(texel[3]) * f32::from_bits(factor)).round() as u8;
                    *texel = [0, 255 - glossiness, 0, 255];
                }
                (texture, ColorSpace::Linear)
            }
            Self::Relief(image) => {
                let image = decode(image)?;
                (if is_normal_map(&image) { image } else { slopes(&image) }, ColorSpace::Linear)
            }
        };
        let mut texture = Texture { color_space, ..texture };
        mips::fill(&mut texture);
        texture.reduce_to(limits::TEXTURE_SIDE);
        Some(texture)
    }
}

type Texel = [u8; 4];

/// With room for what JPEG does to greys.
fn is_grey(texture: &Texture) -> bool {
    texture.first_level().iter().all(|&[r, g, b, _]| r.abs_diff(g).max(b.abs_diff(g)) <= 16)
}

/// Normals point out of the surface on the whole, which makes the image a light blue.
fn is_normal_map(texture: &Texture) -> bool {
    let texels = texture.first_level();
    let mean =
        |n: usize| texels.iter().map(|it| u64::from(it[n])).sum::<u64>() / texels.len() as u64;
    mean(2) > mean(0).max(mean(1)) + 16
}

/// An image as large as the larger of two, from their nearest texels. One that is absent is white.
fn combine(
    first: Option<Texture>,
    second: Option<Texture>,
    mix: impl Fn(Texel, Texel) -> Texel,
) -> Option<Texture> {
    let largest = [&second, &first].into_iter().flatten().max_by_key(|it| it.texels.len())?;
    let (width, height) = (largest.width as usize, largest.height as usize);
    let [first, second] = [&first, &second].map(|image| {
        let image = image.as_ref().map(|it| (it.first_level(), it.width, it.height));
        let (texels, across, down) = image.unwrap_or((&[[255; 4]], 1, 1));
        move |x: usize, y: usize| {
            let (across, down) = (across as usize, down as usize);
            texels[y * down / height * across + x * across / width]
        }
    });
    Some(draw(largest, |x, y| mix(first(x, y), second(x, y))))
}

/// The normals of a surface whose height, from black to white, spans a few texels' width.
fn slopes(heights: &Texture) -> Texture {
    const SPAN: f32 = 4.0;
    let (width, height) = (heights.width as usize, heights.height as usize);
    let texels = heights.first_level();
    let at = |x: usize, y: usize| f32::from(texels[y % height * width + x % width][1]) / 255.0;
    draw(heights, |x, y| {
        let rightwards = at(x + 1, y) - at(x + width - 1, y);
        let upwards = at(x, y + height - 1) - at(x, y + 1);
        let normal = Vec3::new(-rightwards, -upwards, 2.0 / SPAN).normalize();
        (normal * 127.5 + 128.0).extend(255.0).to_array().map(|level| level as u8)
    })
}

/// A first level of the size and name of `like`.
fn draw(like: &Texture, texel: impl Fn(usize, usize) -> Texel) -> Texture {
    let mut texture =
        Texture::blank(like.name.clone(), [like.width, like.height], like.color_space);
    for (y, row) in texture.first_level_mut().chunks_mut(like.width as usize).enumerate() {
        row.iter_mut().enumerate().for_each(|(x, slot)| *slot = texel(x, y));
    }
    texture
}
