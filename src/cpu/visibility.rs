//! The visibility image, in the host's memory.

use glam::UVec2;

use crate::shared::{NONE, OitFragment};

/// What each pixel sees, as in the device's visibility image.
#[derive(Clone, Debug, Default)]
pub struct VisibilityBuffer {
    pub size: UVec2,
    /// Top row first: an instance and a triangle of its clustered order, or `NONE` twice.
    /// A frame writes only the pixels of its view's scissor.
    pub pixels: Vec<[u32; 2]>,
    /// The blended fragments before those. With `None`, a frame takes blended surfaces for solid.
    pub oit_fragments: Option<Vec<OitFragment>>,
}

impl VisibilityBuffer {
    pub const EMPTY: [u32; 2] = [NONE; 2];

    /// What the pixels hold afterwards is of no use.
    pub fn resize(&mut self, size: UVec2) {
        if self.size != size {
            // Fresh zeros cost nothing until the threads that draw write over them.
            (self.size, self.pixels) =
                (size, bytemuck::zeroed_vec(size.element_product() as usize));
        }
    }
}
