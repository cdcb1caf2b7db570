//! Two-pass occlusion culling. The first pass draws the nearest instances, for their depths alone.
//! The second draws every instance and cluster that the pyramid of those depths does not hide.
//!
//! The shaders guess their occluders from the last frame instead. This way no state is kept, so a
//! cut costs nothing and a depth tie goes the same way in every frame.

use glam::IVec2;
use rayon::prelude::*;

use super::Rect;
use super::cull::Seen;
use super::keys::BLOCK;
use super::tile::Tile;

/// With fewer clusters in question, a tile's own test finds the hidden ones soon enough.
const MIN_CLUSTERS: usize = 1 << 14;
/// The first pass is drawn twice, so it takes no more than one in this many of the clusters...
const FIRST_SHARE: usize = 16;
/// ...nor more than this many.
const MAX_FIRST: usize = 1 << 14;
/// A test reads at most this many texels each way.
const SPAN: i32 = 4;

/// The farthest depth in each block of the scissor, then in each four of those, and so on.
pub struct Pyramid {
    origin: IVec2,
    /// Each with its size.
    levels: Vec<(IVec2, Vec<f32>)>,
}

/// The instances of a first pass; none if that would not repay itself.
pub fn occluders<'a>(seen: &[&'a Seen<'a>]) -> Vec<&'a Seen<'a>> {
    let clusters: usize = seen.par_iter().with_min_len(1024).map(|it| it.further_clusters()).sum();
    if clusters < MIN_CLUSTERS {
        return Vec::new();
    }
    let mut nearest = seen.to_vec();
    nearest.sort_by(|a, b| b.nearest.total_cmp(&a.nearest));
    let mut room = MAX_FIRST.min(clusters / FIRST_SHARE);
    nearest
        .retain(|it| room.checked_sub(it.further_clusters() + 1).map(|left| room = left).is_some());
    nearest
}

impl Pyramid {
    /// Of tiles that have been painted, and have kept their depths.
    pub fn new(scissor: Rect, tiles: &[Tile]) -> Self {
        let mut size = scissor.cells(scissor.first, BLOCK).size();
        let mut texels = vec![0.0; size.element_product() as usize];
        for tile in tiles {
            let blocks = tile.rect.cells(scissor.first, BLOCK).points();
            for (block, &depth) in blocks.zip(tile.farthest.iter().flatten()) {
                texels[(block.y * size.x + block.x) as usize] = depth;
            }
        }
        let mut levels = Vec::new();
        while size.max_element() > SPAN {
            let half = (size + 1) / 2;
            let farthest = |texel: IVec2| {
                let below = Rect { first: texel * 2, last: (texel * 2 + 1).min(size - 1) };
                below.points().map(|it| texels[(it.y * size.x + it.x) as usize]).fold(1.0, f32::min)
            };
            let coarser =
                Rect { first: IVec2::ZERO, last: half - 1 }.points().map(farthest).collect();
            levels.push((size, std::mem::replace(&mut texels, coarser)));
            size = half;
        }
        levels.push((size, texels));
        Self { origin: scissor.first, levels }
    }

    /// Whether all these pixels, which lie in the scissor, are nearer than `depth`.
    #[inline]
    pub fn hides(&self, pixels: Rect, depth: f32) -> bool {
        let (mut cells, mut level) = (pixels.cells(self.origin, BLOCK), 0);
        while cells.size().max_element() > SPAN {
            (cells, level) = (Rect { first: cells.first >> 1, last: cells.last >> 1 }, level + 1);
        }
        let (size, texels) = &self.levels[level];
        cells.points().all(|it| texels[(it.y * size.x + it.x) as usize] > depth)
    }
}
