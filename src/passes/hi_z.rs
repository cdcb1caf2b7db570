//! The Hi-Z pyramids that one frame leaves for the next.

use std::cell::Cell;
use std::sync::Arc;

use anyhow::Result;
use glam::UVec2;

use crate::gpu::{self, Device, Format, Shader, Shaders};
use crate::graph::{Buffer, Graph, Image, Persistent};
use crate::shared::{FillPyramid, PYRAMID_BITS, PYRAMID_SPAN, View};

/// The effect that builds Hi-Z pyramids for pictures of one size. It keeps two, which successive
/// frames fill in turn.
pub struct HiZ {
    pub picture_size: UVec2,
    shader: Arc<Shader>,
    pyramids: [Persistent<gpu::Image>; 2],
    latest: Cell<Option<Latest>>,
}

/// Which of the two Hi-Z pyramids was built last, and from what view.
#[derive(Clone, Copy)]
struct Latest {
    turn: usize,
    view: View,
}

/// The depths that a Hi-Z pyramid is built from: row by row, the farthest in each column of `rows`
/// pixels.
pub struct Depths {
    pub buffer: Buffer,
    pub rows: u32,
}

impl HiZ {
    /// The largest picture that gets Hi-Z culling: a larger one's depth and ID keys may not fit one
    /// descriptor.
    pub const MAX_PIXELS: u32 = 15 << 20;

    pub fn new(device: &Arc<Device>, shaders: &Shaders, picture_size: UVec2) -> Result<Self> {
        let base = level_size(picture_size, 0);
        let size = base.with_x(2 * base.max_element().next_power_of_two());
        let [first, second] = ["Hi-Z pyramid A", "Hi-Z pyramid B"]
            .map(|name| Persistent::image(device, name, size, Format::R32Float));
        let shader = shaders.hi_z_level.clone();
        Ok(Self { picture_size, shader, pyramids: [first?, second?], latest: Cell::new(None) })
    }

    /// Discards the last Hi-Z pyramid, so that the next frame draws everything in one pass and its
    /// pyramid has every occluder.
    pub fn forget(&self) {
        self.latest.set(None);
    }

    /// Imports the last Hi-Z pyramid built and the view that it is of; `None` if there is none.
    pub(super) fn latest<'a>(&'a self, graph: &mut Graph<'a>) -> Option<(Image, Buffer)> {
        let Latest { turn, view } = self.latest.get()?;
        Some((self.import(graph, turn), graph.upload("old view", &view)))
    }

    /// Builds the Hi-Z pyramid of a view's depths, and keeps it as the latest, for the next frame.
    pub(super) fn build<'a>(
        &'a self,
        graph: &mut Graph<'a>,
        view: View,
        Depths { buffer, rows }: Depths,
    ) -> Image {
        let turn = self.latest.get().map_or(0, |latest| 1 - latest.turn);
        self.latest.set(Some(Latest { turn, view }));
        let (mut pyramid, picture) = (self.import(graph, turn), view.size);
        for level in levels(picture) {
            let mut pass = graph.compute(&format!("Hi-Z level {level}"));
            let (depths, to) = match level {
                0 => (pass.read(&buffer), pass.write(&mut pyramid)),
                _ => (Default::default(), pass.read_write(&mut pyramid)),
            };
            let push = FillPyramid { picture, pyramid: to, level, depths, rows };
            pass.dispatch_pixels(&self.shader, level_size(picture, level), push);
        }
        pyramid
    }

    fn import<'a>(&'a self, graph: &mut Graph<'a>, turn: usize) -> Image {
        let pyramid = graph.import_image(&self.pyramids[turn]);
        let corners = levels(self.picture_size).map(|level| {
            let corner = UVec2::new(pyramid.size.x - (pyramid.size.x >> level), 0);
            [corner, corner + level_size(self.picture_size, level)]
        });
        graph.mark_pyramid(&pyramid, corners.collect());
        pyramid
    }
}

/// The levels of a picture's pyramid, of which only the last is no wider than a test reads.
fn levels(picture: UVec2) -> impl Iterator<Item = u32> {
    (0..).take_while(move |&level| {
        level == 0 || level_size(picture, level - 1).max_element() > PYRAMID_SPAN
    })
}

fn level_size(picture: UVec2, level: u32) -> UVec2 {
    picture.map(|side| side.div_ceil(1 << (PYRAMID_BITS + level)))
}
