//! The Hi-Z pyramids that one frame leaves for the next.

use std::cell::Cell;
use std::sync::Arc;

use anyhow::Result;
use glam::UVec2;

use crate::gpu;
use crate::gpu::{Device, Format};
use crate::graph::Persistent;
use crate::shared::{PYRAMID_BITS, View};

/// The two Hi-Z pyramids that successive frames of one size fill in turn.
pub struct HiZHistory {
    pub pyramids: [Persistent<gpu::Image>; 2],
    /// Which pyramid was filled last, and for what view.
    pub latest: Cell<Option<(usize, View)>>,
}

impl HiZHistory {
    /// The largest picture that gets Hi-Z culling: a larger one's depth and ID keys may not fit one
    /// descriptor.
    pub const MAX_PIXELS: u32 = 15 << 20;

    pub fn new(device: &Arc<Device>, picture: UVec2) -> Result<Self> {
        let base = level_size(picture, 0);
        let size = base.with_x(2 * base.max_element().next_power_of_two());
        let [first, second] = ["depth pyramid A", "depth pyramid B"]
            .map(|name| Persistent::image(device, name, size, Format::Rg32Uint));
        Ok(Self { pyramids: [first?, second?], latest: Cell::new(None) })
    }

    pub fn forget(&self) {
        self.latest.set(None);
    }

    /// Whether the latest pyramid is of this view.
    pub fn is_of(&self, view: &View) -> bool {
        self.latest
            .get()
            .is_some_and(|(_, latest)| bytemuck::bytes_of(&latest) == bytemuck::bytes_of(view))
    }
}

pub fn level_size(picture: UVec2, level: u32) -> UVec2 {
    picture.map(|side| side.div_ceil(1 << (PYRAMID_BITS + level)))
}
