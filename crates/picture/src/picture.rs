//! The data of a picture.

use super::aov::Aov;

/// One AOV of a render, or an image read from a file. Rows run from the top.
#[derive(Clone)]
pub struct Picture {
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) aov: Aov,
    /// The exact values, [`Aov::channels`] to a pixel, which EXR and NPY files hold.
    pub(crate) values: Values,
    /// The display image of [`Aov::Color`], which PNG and JPEG files hold: tone-mapped 8-bit sRGB
    /// with straight alpha. If `None`, it is derived from `values` on demand.
    pub(crate) display: Option<Vec<[u8; 4]>>,
    /// The steps in a unit of depth, if a PNG file of the picture has 16 bits.
    pub(crate) depth_scale: Option<f64>,
}

/// The exact values of a picture.
#[derive(Clone)]
pub enum Values {
    Floats(Vec<f32>),
    Ids(Vec<i32>),
    /// No exact values: the picture has only an 8-bit display image, as a PNG or JPEG file does.
    Absent,
}

/// Makes a picture from its parts. Only [`Aov::Color`] has a display image.
pub fn from_parts(
    [width, height]: [u32; 2],
    aov: Aov,
    values: Values,
    display: Option<Vec<[u8; 4]>>,
) -> Picture {
    Picture { width, height, aov, values, display, depth_scale: None }
}

/// Makes a picture that has only a display image.
pub fn from_rgba8(width: u32, height: u32, pixels: Vec<[u8; 4]>) -> Picture {
    from_parts([width, height], Aov::Color, Values::Absent, Some(pixels))
}

/// Replaces a picture's display image, and keeps its values.
pub fn set_display(picture: &mut Picture, pixels: Vec<[u8; 4]>) {
    picture.display = Some(pixels);
}
