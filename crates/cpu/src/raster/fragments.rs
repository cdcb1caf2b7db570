//! A queue of fragments for a tile's keys. Kernels push vectors, and a flush writes one at a time.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, mask32x8};

use super::keys::{Keys, key};
use crate::lanes::LANES;

/// The maximum number of fragments that a kernel pushes between calls of
/// [`FragmentQueue::is_full`].
const MAX_BURST: usize = 32 * LANES;

pub struct FragmentQueue {
    /// Each fragment's pixel, as an index into the tile's depth and ID buffer.
    pub key_indices: [i32; Self::CAPACITY],
    pub depth_bits: [i32; Self::CAPACITY],
    pub ids: [i32; Self::CAPACITY],
    pub count: usize,
}

impl FragmentQueue {
    pub const CAPACITY: usize = 4 * MAX_BURST;

    pub fn new() -> Box<Self> {
        Box::new(Self { key_indices: [0; _], depth_bits: [0; _], ids: [0; _], count: 0 })
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.count + MAX_BURST + LANES > Self::CAPACITY
    }

    #[inline(always)]
    pub fn push<S: Simd>(
        &mut self,
        active: mask32x8<S>,
        key_indices: i32x8<S>,
        depths: f32x8<S>,
        ids: i32x8<S>,
    ) {
        let (range, depth_bits) = (self.count..self.count + LANES, depths.bitcast::<i32x8<S>>());
        key_indices.compress(active).store_slice(&mut self.key_indices[range.clone()]);
        depth_bits.compress(active).store_slice(&mut self.depth_bits[range.clone()]);
        ids.compress(active).store_slice(&mut self.ids[range]);
        self.count += active.to_bitmask().count_ones() as usize;
    }

    /// Keeps, in order, the fragments for which `passes(index, key_index, key)` holds.
    #[inline(always)]
    pub fn retain(&mut self, mut passes: impl FnMut(usize, usize, f64) -> bool) {
        let mut kept = 0;
        for index in 0..self.count {
            let (key_index, depth, id) =
                (self.key_indices[index], self.depth_bits[index], self.ids[index]);
            (self.key_indices[kept], self.depth_bits[kept], self.ids[kept]) =
                (key_index, depth, id);
            kept += usize::from(passes(index, key_index as usize, key(depth, id)));
        }
        self.count = kept;
    }

    pub fn flush(&mut self, keys: &mut Keys) {
        for index in 0..std::mem::take(&mut self.count).min(Self::CAPACITY) {
            let (old, new) = (
                &mut keys.keys[self.key_indices[index] as usize],
                key(self.depth_bits[index], self.ids[index]),
            );
            *old = f64::from_bits(old.to_bits().max(new.to_bits()));
        }
    }
}
