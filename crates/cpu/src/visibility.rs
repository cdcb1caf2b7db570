//! The visibility buffer, in host memory.

use glam::UVec2;
use triptych_scene::shared::{NONE, OitFragment};

/// The triangle that each pixel sees, laid out like the GPU's visibility buffer.
#[derive(Clone, Debug, Default)]
pub struct VisibilityBuffer {
    pub size: UVec2,
    /// Each pixel's instance and triangle (in clustered order), or `NONE` twice, top row first. A
    /// frame writes only the pixels of its view's scissor.
    pub pixels: Vec<[u32; 2]>,
    /// Materials with one of these `MATERIAL_` flags go to `oit_fragments`. The others are drawn opaque.
    pub oit_flags: u32,
    /// The blended and transmissive fragments in front of `pixels`.
    pub oit_fragments: Vec<OitFragment>,
}

impl VisibilityBuffer {
    pub const EMPTY: [u32; 2] = [NONE; 2];

    /// Sets the size, and leaves the pixels' contents unspecified.
    pub fn resize(&mut self, size: UVec2) {
        if self.size != size {
            // Zeroed pages cost nothing until the drawing threads write to them.
            (self.size, self.pixels) =
                (size, triptych_base::pages::zeroed_image(size.element_product() as usize));
        }
    }
}
