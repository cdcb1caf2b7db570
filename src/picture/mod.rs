//! Pictures: what a render returns, and how they are written, read and compared.

mod aov;

pub use aov::Aov;

/// One output of a render, or an image read from a file. Rows run from the top.
#[derive(Clone)]
pub struct Picture {
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) aov: Aov,
    /// [`Aov::channels`] for each pixel: what EXR and NPY files hold.
    pub(crate) values: Values,
    /// Tone-mapped sRGB with straight alpha, for [`Aov::Color`]: what PNG and JPEG files hold.
    pub(crate) display: Option<Vec<[u8; 4]>>,
}

#[derive(Clone)]
pub(crate) enum Values {
    Floats(Vec<f32>),
    Ids(Vec<i32>),
}
