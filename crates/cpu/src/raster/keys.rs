//! A tile's depth and ID buffer, and the farthest depth in each of its blocks (a one-level Hi-Z).
//!
//! A key is a depth's bits above an ID, and an empty pixel's is zero. Read as an `f64`, a key is
//! finite and keeps its order, so one `max` does the depth test, breaks the tie and stores the ID.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x4};
use glam::IVec2;

use super::Rect;
use crate::lanes::{LANES, lanes_of};

/// The tile size: at most 128 a side, so that an edge function's range in a tile fits in 32 bits.
pub const TILE: IVec2 = IVec2::new(128, 128);
pub const BLOCK: IVec2 = IVec2::new(LANES as i32, 8);
/// The padding, in pixels, to the right of and below a tile's depth and ID buffer. Small triangles
/// may write there, and nothing reads it.
const MARGIN: usize = 8;
pub const STRIDE: usize = TILE.x as usize + MARGIN;
const BLOCKS: [usize; 2] = [(TILE.x / BLOCK.x) as usize, (TILE.y / BLOCK.y) as usize];

#[repr(C, align(64))]
pub struct Keys {
    pub keys: [f64; STRIDE * (TILE.y as usize + MARGIN)],
    /// The conservative farthest depth of each 8×8 block of pixels. Rows are padded, so a SIMD load
    /// can start at any block.
    farthest: [[f32; BLOCKS[0] + LANES]; BLOCKS[1]],
    /// A bit for each 8×8 block that has been drawn to since its `farthest` depth was computed.
    stale: [u32; BLOCKS[1]],
}

#[inline(always)]
pub fn key(depth_bits: i32, id: i32) -> f64 {
    f64::from_bits((depth_bits as u64) << 32 | u64::from(id as u32))
}

#[inline(always)]
pub fn id_of(key: f64) -> u32 {
    key.to_bits() as u32
}

impl Keys {
    pub fn new() -> Box<Self> {
        Box::new(Self { keys: [0.0; _], farthest: [[0.0; _]; _], stale: [0; _] })
    }

    pub fn clear(&mut self, rows: usize) {
        self.keys[..rows.next_multiple_of(BLOCK.y as usize) * STRIDE].fill(0.0);
        (self.farthest, self.stale) = ([[0.0; _]; _], [0; _]);
    }

    /// The index in `keys` of the top-left pixel of an 8×8 block.
    #[inline(always)]
    pub fn start_of(block: IVec2) -> usize {
        (block.y * BLOCK.y) as usize * STRIDE + (block.x * BLOCK.x) as usize
    }

    /// The farthest depths of an 8×8 block of pixels and the seven blocks to its right.
    #[inline(always)]
    pub fn farthest_from<S: Simd>(&self, simd: S, block: IVec2) -> f32x8<S> {
        f32x8::from_slice(simd, &self.farthest[block.y as usize][block.x as usize..][..LANES])
    }

    /// Stores and returns an 8×8 block's farthest depth, given the lane-wise minimum of its pixels'
    /// depth and ID keys.
    #[inline(always)]
    pub fn store_farthest<S: Simd>(&mut self, block: IVec2, min_keys: f64x4<S>) -> f32 {
        let farthest = f32::from_bits((min_keys.reduce_min().to_bits() >> 32) as u32);
        self.farthest[block.y as usize][block.x as usize] = farthest;
        farthest
    }

    /// Records that these 8×8 blocks have been drawn to, so their farthest depths are out of date.
    #[inline(always)]
    pub fn mark_stale(&mut self, blocks: Rect) {
        let columns = (2 << blocks.last.x) - (1 << blocks.first.x);
        for row in &mut self.stale[blocks.first.y as usize..=blocks.last.y as usize] {
            *row |= columns;
        }
    }

    /// The tile's Hi-Z test: whether every pixel of these 8×8 blocks is nearer than `depth`.
    #[inline(always)]
    pub fn occludes<S: Simd>(&mut self, simd: S, blocks: Rect, depth: f32) -> bool {
        for y in blocks.first.y..blocks.last.y + 1 {
            for x in (blocks.first.x..blocks.last.x + 1).step_by(LANES) {
                for lane in lanes_of(self.farthest_from(simd, IVec2::new(x, y)).simd_le(depth)) {
                    let block = IVec2::new(x + lane as i32, y);
                    if block.x > blocks.last.x {
                        break;
                    }
                    let is_stale = self.stale[y as usize] >> block.x & 1 != 0;
                    if !is_stale || self.refresh(simd, block) <= depth {
                        return false;
                    }
                }
            }
        }
        true
    }

    /// Recomputes and returns the farthest depth in an 8×8 block of pixels.
    #[inline(always)]
    pub fn refresh<S: Simd>(&mut self, simd: S, block: IVec2) -> f32 {
        self.stale[block.y as usize] &= !(1 << block.x);
        let mut min_keys = f64x4::splat(simd, f64::MAX);
        for row in 0..BLOCK.y as usize {
            let (left, right) = self.keys[Self::start_of(block) + row * STRIDE..][..8].split_at(4);
            min_keys =
                min_keys.min(f64x4::from_slice(simd, left).min(f64x4::from_slice(simd, right)));
        }
        self.store_farthest(block, min_keys)
    }
}
