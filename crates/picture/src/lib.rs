//! Pictures: what a render returns, and how they are written, read and compared.

mod animated;
mod aov;
mod backplate;
mod diff;
mod display;
mod file;
mod folders;
mod picture;
pub mod report;
#[cfg(test)]
mod testing;

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

pub use animated::AnimatedImage;
pub use aov::Aov;
pub use backplate::{Backplate, composite};
pub use diff::{Difference, Thresholds};
pub use display::over;
pub use folders::{FileDifference, FolderDifference};
pub use picture::{Picture, Values, from_parts, from_rgba8, set_display};
use triptych_base::error::{Classify, ErrorKind, Result, error};

impl Picture {
    /// The width in pixels.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The height in pixels.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// The AOV that the pixels hold.
    pub fn aov(&self) -> Aov {
        self.aov
    }

    /// The values, [`Aov::channels`] to a pixel. `None` for a picture of indices, and for one that
    /// has only 8-bit colours: a PNG or JPEG file, or a heat map.
    ///
    /// The alpha of [`Aov::Color`] is coverage. Its RGB includes the background, and so is
    /// premultiplied when the background is transparent.
    pub fn floats(&self) -> Option<&[f32]> {
        match &self.values {
            Values::Floats(floats) => Some(floats),
            _ => None,
        }
    }

    /// Each pixel's index, or -1 where it is empty. `None` unless this is a picture of indices.
    pub fn ids(&self) -> Option<&[i32]> {
        match &self.values {
            Values::Ids(ids) => Some(ids),
            _ => None,
        }
    }

    /// The display image, as a PNG file holds it: 8-bit sRGB with straight alpha.
    ///
    /// Rendered colour is tone-mapped, and colour from an EXR or NPY file is clamped. Depth runs
    /// from white at the nearest pixel to dark grey at the farthest, and positions span their own
    /// bounding box. Normals are 0.5 + 0.5 n, mip levels lie on a ramp, and each index has a colour of its own.
    pub fn rgba8(&self) -> Cow<'_, [[u8; 4]]> {
        display::to_display(self, self.aov, &[self])
    }

    /// Makes a picture of depth save to `.png` as 16-bit grey, with this many steps in a unit: 1000 stores
    /// metres as millimetres. The file states the scale, and [`load`](Self::load) reads it as depth. Depths beyond
    /// 65,535 steps are clamped, with a warning.
    ///
    /// # Errors
    ///
    /// If the picture is not of depth, or the scale is not more than 0.
    pub fn set_depth_scale(&mut self, scale: f64) -> Result<()> {
        let fault = match self.aov {
            Aov::Depth if scale.is_normal() && scale > 0.0 => {
                self.depth_scale = Some(scale);
                return Ok(());
            }
            Aov::Depth => "it must be more than 0".into(),
            aov => format!("the picture is of {aov}, not of depth"),
        };
        Err(error(ErrorKind::InvalidInput, format_args!("a depth scale of {scale}: {fault}")))
    }

    /// Writes the format that the extension names: `.png`, `.jpg`, `.jpeg` or `.webp` for
    /// [`rgba8`](Self::rgba8), `.exr` or `.npy` for the exact values. A missing folder is made.
    ///
    /// # Errors
    ///
    /// If the extension is none of those, or the file cannot be written. No partial file is left,
    /// and an existing one is untouched.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Self::save_all(&[(path.as_ref().to_owned(), self)])
    }

    /// [Saves](Self::save) several pictures in parallel: all of them, or on an error none.
    ///
    /// # Errors
    ///
    /// As for [`save`](Self::save), and if two paths lead to one file.
    pub fn save_all(files: &[(PathBuf, &Self)]) -> Result<()> {
        file::save_all(files).or_kind(ErrorKind::InvalidInput)
    }

    /// Whether [`save`](Self::save) writes the exact values under this name, and not the display
    /// image.
    ///
    /// # Errors
    ///
    /// If the extension names no format that a picture can be saved in.
    pub fn saves_values_as(path: impl AsRef<Path>) -> Result<bool> {
        file::stores_values(path.as_ref()).or_kind(ErrorKind::InvalidInput)
    }

    /// Reads a PNG, JPEG, WebP, EXR or NPY file, whatever its name.
    ///
    /// Only an EXR file written by [`save`](Self::save) records its [`Aov`]. For other files it is
    /// a guess from the channels.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, or holds no picture.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load(path.as_ref()).or_kind(ErrorKind::InvalidData)
    }

    /// Judges whether two pictures show the same thing; see [`Difference`]. The order does not
    /// matter, and unequal sizes are a difference.
    ///
    /// # Errors
    ///
    /// If the pictures hold values of different kinds, such as depth and colour.
    pub fn diff(&self, other: &Self) -> Result<Difference> {
        Difference::between(self, other).or_kind(ErrorKind::InvalidInput)
    }

    /// Judges as [`diff`](Self::diff) does, but by thresholds of your own.
    ///
    /// # Errors
    ///
    /// As for [`diff`](Self::diff), and if a threshold is out of range.
    pub fn diff_within(&self, other: &Self, thresholds: &Thresholds) -> Result<Difference> {
        thresholds.check().or_kind(ErrorKind::InvalidInput)?;
        Ok(thresholds.judge(self.diff(other)?))
    }

    fn pixel_count(&self) -> usize {
        self.width as usize * self.height as usize
    }
}

// `triptych-vk` exports `Picture`, so what only a renderer may do is a function and not a method.

/// Encodes a picture's display image as a PNG file.
pub fn to_png(picture: &Picture) -> Result<Vec<u8>> {
    file::encode_png(picture).or_kind(ErrorKind::InvalidInput)
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Picture")
            .field("width", &self.width)
            .field("height", &self.height)
            .field("aov", &self.aov)
            .finish_non_exhaustive()
    }
}
