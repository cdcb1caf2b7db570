//! The public texture.

use std::path::Path;
use std::sync::Arc;

use triptych_base::error::{Classify, ErrorKind, Result};
use triptych_scene::ColorSpace;

/// An 8-bit RGBA image with its mip chain. Clones share the texels, and a texture is equal only to
/// its clones.
#[derive(Clone, Debug)]
pub struct Texture(pub(super) Arc<triptych_scene::Texture>);

impl Texture {
    /// Makes a texture from texels that run row by row from the top, where v is 0.
    ///
    /// # Errors
    ///
    /// If a side is not from 1 to 16,384, or the number of texels does not suit the size.
    pub fn from_rgba8(size: [u32; 2], texels: &[[u8; 4]], color_space: ColorSpace) -> Result<Self> {
        let texture = triptych_import::texture_of_rgba8(size, texels, color_space);
        Ok(Self(texture.or_kind(ErrorKind::InvalidInput)?.into()))
    }

    /// Reads a texture from a PNG, JPEG, WebP, KTX2, TIFF, GIF, BMP or TGA file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or is damaged.
    pub fn load(path: impl AsRef<Path>, color_space: ColorSpace) -> Result<Self> {
        let texture = triptych_import::load_texture(path.as_ref(), color_space);
        Ok(Self(texture.or_kind(ErrorKind::InvalidData)?.into()))
    }

    /// The name of the texture's image, which is empty for one made from texels.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The width and height of the largest mip level, in texels.
    pub fn size(&self) -> [u32; 2] {
        [self.0.width, self.0.height]
    }

    /// How the texture's red, green and blue are encoded.
    pub fn color_space(&self) -> ColorSpace {
        self.0.color_space
    }
}

impl PartialEq for Texture {
    fn eq(&self, other: &Self) -> bool {
        self.0.revision == other.0.revision
    }
}
