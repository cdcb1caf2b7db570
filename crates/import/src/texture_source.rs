//! Builds textures from images. Most use one image as it is; some materials need theirs repacked.

use glam::Vec3;
use triptych_scene::{ColorSpace, Texture};

use super::{limits, mips};

/// How to build one texture. Each `usize` is the index of an image.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TextureSource {
    Plain(usize, ColorSpace),
    /// An sRGB base colour with its own alpha, unless that is zero throughout: BMP and TGA writers
    /// leave an unused alpha channel so.
    Diffuse(usize),
    /// A base colour, white if `color` is `None`, whose alpha is the `opacity` image's alpha, or
    /// its grey level if it is an opaque greyscale image.
    Cutout {
        color: Option<usize>,
        opacity: usize,
    },
    /// glTF's metallic-roughness map, packed from two greyscale images.
    MetallicRoughness {
        metallic: Option<usize>,
        roughness: Option<usize>,
    },
    /// A metallic-roughness map from the glossiness in an image's alpha, times `factor`, which
    /// holds the bits of an `f32`.
    Glossiness {
        image: usize,
        factor: u32,
    },
    /// A normal map, from either a normal map or a height map. MTL files call both a bump map.
    NormalOrHeight(usize),
}

impl TextureSource {
    pub fn images(&self) -> impl Iterator<Item = usize> + use<> {
        let images = match *self {
            Self::Plain(image, _)
            | Self::Diffuse(image)
            | Self::Glossiness { image, .. }
            | Self::NormalOrHeight(image) => [Some(image), None],
            Self::Cutout { color, opacity } => [color, Some(opacity)],
            Self::MetallicRoughness { metallic, roughness } => [metallic, roughness],
        };
        images.into_iter().flatten()
    }

    /// Whether the texture reuses its decoded image's memory, and so needs no copy.
    pub fn is_built_in_place(&self) -> bool {
        matches!(self, Self::Plain(..) | Self::Diffuse(_) | Self::Glossiness { .. })
    }

    /// Builds the texture and its mip chain, or returns `None` if the images that it needs cannot
    /// be read. `decode` gives an image's mip level 0, or `None` if it is unreadable.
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
                let has_alpha =
                    |image: &Texture| image.first_level().iter().any(|texel| texel[3] < 255);
                // A colour image that is named as an opacity map means its alpha channel.
                let is_mask =
                    opacity.as_ref().is_some_and(|image| !has_alpha(image) && is_grey(image));
                let alpha_channel = if is_mask { 1 } else { 3 };
                let mix = |[r, g, b, _]: Texel, opacity: Texel| [r, g, b, opacity[alpha_channel]];
                (combine(color, opacity, mix)?, ColorSpace::Srgb)
            }
            Self::MetallicRoughness { metallic, roughness } => {
                // Metalness is read from blue and roughness from green, so that an image that is
                // already packed as in glTF serves for both.
                let read = |image: Option<usize>| {
                    image.map_or(Some(None), |index| decode(index).map(Some))
                };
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
            Self::NormalOrHeight(image) => {
                let image = decode(image)?;
                (
                    if is_normal_map(&image) { image } else { height_to_normal_map(&image) },
                    ColorSpace::Linear,
                )
            }
        };
        let mut texture = Texture { color_space, ..texture };
        mips::fill(&mut texture);
        texture.reduce_to(limits::TEXTURE_SIDE);
        Some(texture)
    }
}

type Texel = [u8; 4];

/// Whether the image is greyscale, allowing for JPEG's chroma error.
fn is_grey(texture: &Texture) -> bool {
    texture.first_level().iter().all(|&[r, g, b, _]| r.abs_diff(g).max(b.abs_diff(g)) <= 16)
}

/// Whether the image is a tangent-space normal map, whose mean is +Z: a light blue.
fn is_normal_map(texture: &Texture) -> bool {
    let texels = texture.first_level();
    let mean = |channel: usize| {
        texels.iter().map(|texel| u64::from(texel[channel])).sum::<u64>() / texels.len() as u64
    };
    mean(2) > mean(0).max(mean(1)) + 16
}

/// Combines two images at the size of the larger, with nearest filtering. An absent one is white,
/// and the result is `None` if both are absent.
fn combine(
    first: Option<Texture>,
    second: Option<Texture>,
    mix: impl Fn(Texel, Texel) -> Texel,
) -> Option<Texture> {
    let largest =
        [&second, &first].into_iter().flatten().max_by_key(|texture| texture.texels.len())?;
    let (width, height) = (largest.width as usize, largest.height as usize);
    let [first, second] = [&first, &second].map(|image| {
        let image =
            image.as_ref().map(|texture| (texture.first_level(), texture.width, texture.height));
        let (texels, source_width, source_height) = image.unwrap_or((&[[255; 4]], 1, 1));
        move |x: usize, y: usize| {
            let (source_width, source_height) = (source_width as usize, source_height as usize);
            texels[y * source_height / height * source_width + x * source_width / width]
        }
    });
    Some(texture_from_fn(largest, |x, y| mix(first(x, y), second(x, y))))
}

/// Converts a height map to a normal map by central differences. Black to white is a height of
/// `HEIGHT_IN_TEXELS`.
fn height_to_normal_map(heights: &Texture) -> Texture {
    const HEIGHT_IN_TEXELS: f32 = 4.0;
    let (width, height) = (heights.width as usize, heights.height as usize);
    let texels = heights.first_level();
    let height_at =
        |x: usize, y: usize| f32::from(texels[y % height * width + x % width][1]) / 255.0;
    texture_from_fn(heights, |x, y| {
        let slope_x = height_at(x + 1, y) - height_at(x + width - 1, y);
        let slope_y = height_at(x, y + height - 1) - height_at(x, y + 1);
        let normal = Vec3::new(-slope_x, -slope_y, 2.0 / HEIGHT_IN_TEXELS).normalize();
        (normal * 127.5 + 128.0).extend(255.0).to_array().map(|level| level as u8)
    })
}

/// A texture with the size and name of `template`, whose level 0 is filled by `texel(x, y)`.
fn texture_from_fn(template: &Texture, texel: impl Fn(usize, usize) -> Texel) -> Texture {
    let mut texture = Texture::blank(
        template.name.clone(),
        [template.width, template.height],
        template.color_space,
    );
    for (y, row) in texture.first_level_mut().chunks_mut(template.width as usize).enumerate() {
        row.iter_mut().enumerate().for_each(|(x, slot)| *slot = texel(x, y));
    }
    texture
}
