//! Two-pass occlusion culling. The first pass draws only the depths of the nearest instances. The
//! second draws every instance and cluster that the Hi-Z pyramid of those depths does not occlude.
//!
//! The shaders take their occluders from the last frame instead. This way no state is kept, so a
//! camera cut costs nothing and a depth tie goes the same way in every frame.

use glam::IVec2;
use rayon::prelude::*;

use super::Rect;
use super::instance::VisibleInstance;
use super::keys::BLOCK;

/// The fewest candidate clusters for which an occluder pre-pass runs. With fewer, each tile's own
/// Hi-Z test finds the occluded ones soon enough.
const MIN_CLUSTERS: usize = 1 << 14;
/// Occluders are drawn twice, so at most one cluster in this many is an occluder.
const OCCLUDER_DIVISOR: usize = 16;
const MAX_OCCLUDER_CLUSTERS: usize = 1 << 14;
/// An occlusion test reads at most this many texels along each axis.
const MAX_SPAN: i32 = 4;

/// A Hi-Z pyramid: the farthest depth in each 8×8 block of the scissor, then in each 2×2 of those,
/// and so on.
pub struct HiZPyramid {
    origin: IVec2,
    /// Each level's size and texels, finest first.
    levels: Vec<(IVec2, Vec<f32>)>,
}

/// Picks the nearest instances as occluders for the depth pre-pass, or none if the pass would not
/// be worth its cost.
pub fn occluders<'a>(instances: &[&'a VisibleInstance<'a>]) -> Vec<&'a VisibleInstance<'a>> {
    let clusters: usize =
        instances.par_iter().with_min_len(1024).map(|instance| instance.extra_clusters()).sum();
    if clusters < MIN_CLUSTERS {
        return Vec::new();
    }
    let mut nearest = instances.to_vec();
    nearest.sort_by(|a, b| b.nearest.total_cmp(&a.nearest));
    let mut budget = MAX_OCCLUDER_CLUSTERS.min(clusters / OCCLUDER_DIVISOR);
    nearest.retain(|instance| {
        budget.checked_sub(instance.extra_clusters() + 1).map(|left| budget = left).is_some()
    });
    nearest
}

impl HiZPyramid {
    /// Builds the Hi-Z pyramid from each tile's rectangle and its 8×8 blocks' farthest depths.
    pub fn new<'a>(scissor: Rect, tiles: impl Iterator<Item = (Rect, &'a [f32])>) -> Self {
        let mut size = scissor.cells(scissor.first, BLOCK).size();
        let mut texels = vec![0.0; size.element_product() as usize];
        for (rect, farthest) in tiles {
            let blocks = rect.cells(scissor.first, BLOCK).points();
            for (block, &depth) in blocks.zip(farthest) {
                texels[(block.y * size.x + block.x) as usize] = depth;
            }
        }
        let mut levels = Vec::new();
        while size.max_element() > MAX_SPAN {
            let half = (size + 1) / 2;
            let farthest = |texel: IVec2| {
                let children = Rect { first: texel * 2, last: (texel * 2 + 1).min(size - 1) };
                children
                    .points()
                    .map(|fine| texels[(fine.y * size.x + fine.x) as usize])
                    .fold(1.0, f32::min)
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
    pub fn occludes(&self, pixels: Rect, depth: f32) -> bool {
        let (mut cells, mut level) = (pixels.cells(self.origin, BLOCK), 0);
        while cells.size().max_element() > MAX_SPAN {
            (cells, level) = (Rect { first: cells.first >> 1, last: cells.last >> 1 }, level + 1);
        }
        let (size, texels) = &self.levels[level];
        cells.points().all(|texel| texels[(texel.y * size.x + texel.x) as usize] > depth)
    }
}
