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
    /// with straight alpha.
    pub(crate) display: Option<Vec<[u8; 4]>>,
}

/// The exact values of a picture.
#[derive(Clone)]
pub enum Values {
    Floats(Vec<f32>),
    Ids(Vec<i32>),
    /// The picture is only its `display`, as a PNG or JPEG file is.
    Absent,
}
