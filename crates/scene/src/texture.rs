//! Textures, their samplers, and the maps through which materials read them.

use std::ops::Range;

use glam::Affine2;
use triptych_base::pages::zeroed_image;

use super::Revision;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureIndex(pub usize);

/// A material's reference to a texture, like glTF's `textureInfo`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Map {
    pub texture: TextureIndex,
    pub sampler: Sampler,
    /// The UV set, 0 or 1. A primitive that lacks the set samples the texture at (0, 0).
    pub uv_set: u8,
    /// The transform from the set's UVs to the texture's, as in `KHR_texture_transform`.
    pub transform: Affine2,
}

impl Map {
    /// A map with the first UV set, no transform and the default sampler.
    pub fn of(texture: TextureIndex) -> Self {
        Self { texture, sampler: Sampler::default(), uv_set: 0, transform: Affine2::IDENTITY }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub mag_filter: Filter,
    pub min_filter: Filter,
    /// The filter between mip levels. With `None`, only level 0 is sampled.
    pub mip: Option<Filter>,
    /// The wrap modes along u and v.
    pub wrap: [Wrap; 2],
}

impl Sampler {
    /// Whether anisotropic filtering applies. It would blur a nearest-filtered texture.
    pub fn is_smooth(self) -> bool {
        self.min_filter == Filter::Linear && self.mag_filter == Filter::Linear
    }
}

impl Default for Sampler {
    fn default() -> Self {
        let linear = Filter::Linear;
        Self { mag_filter: linear, min_filter: linear, mip: Some(linear), wrap: [Wrap::Repeat; 2] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    Repeat,
    Mirror,
    Clamp,
}

/// How a texture's red, green and blue are encoded. Alpha is always linear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ColorSpace {
    /// The sRGB transfer function, for base colour and emission.
    Srgb,
    /// No transfer function, for normals, roughness and other data.
    Linear,
}

/// An RGBA8 image with its whole mip chain.
#[derive(Clone)]
pub struct Texture {
    /// The identity of the texels, which do not change once the texture is shared.
    pub revision: Revision,
    pub name: String,
    pub width: u32,
    pub height: u32,
    pub color_space: ColorSpace,
    /// The mip levels, one after another, with each word's bytes in RGBA order. One texel of
    /// padding follows, so that a texel can always be loaded together with the next.
    pub texels: Vec<u32>,
}

impl Texture {
    /// A texture of zeros with a full mip chain. Its memory is not committed until it is written.
    pub fn blank(name: String, [width, height]: [u32; 2], color_space: ColorSpace) -> Self {
        let mut texture = Self {
            revision: Revision::next(),
            name,
            width,
            height,
            color_space,
            texels: Vec::new(),
        };
        texture.texels =
            zeroed_image(texture.level_ranges().map(|level| level.len()).sum::<usize>() + 1);
        texture
    }

    /// Each mip level's range in `texels`. Level `n` is `max(1, width >> n)` by `max(1, height >>
    /// n)`, top row first; the last is 1×1.
    pub fn level_ranges(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (width, height) = (self.width as usize, self.height as usize);
        (0..=width.max(height).ilog2()).scan(0, move |end, level| {
            let start = *end;
            *end += (width >> level).max(1) * (height >> level).max(1);
            Some(start..*end)
        })
    }

    /// Drops the largest mip levels until no side is longer than `max_side`.
    pub fn reduce_to(&mut self, max_side: u32) {
        while self.width.max(self.height) > max_side {
            self.texels.drain(..self.width as usize * self.height as usize);
            (self.width, self.height) = ((self.width / 2).max(1), (self.height / 2).max(1));
            self.texels.shrink_to_fit();
        }
    }

    pub fn first_level(&self) -> &[[u8; 4]] {
        bytemuck::cast_slice(&self.texels[..self.width as usize * self.height as usize])
    }

    pub fn first_level_mut(&mut self) -> &mut [[u8; 4]] {
        bytemuck::cast_slice_mut(&mut self.texels[..self.width as usize * self.height as usize])
    }

    pub fn levels(&self) -> impl Iterator<Item = &[[u8; 4]]> {
        self.level_ranges().map(|level| bytemuck::cast_slice(&self.texels[level]))
    }
}

impl std::fmt::Debug for Texture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "Texture({:?}, {}x{}, {:?})",
            self.name, self.width, self.height, self.color_space
        )
    }
}
