//! Fragments on their way to a tile's keys. Kernels make them in vectors, and they land one by one.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, mask32x8};

use super::LANES;
use super::keys::{Keys, key};

/// The most that a kernel adds between two looks at [`Fragments::is_full`].
const BURST: usize = 32 * LANES;

pub struct Fragments {
    /// In the tile's keys.
    pub places: [i32; Self::CAPACITY],
    pub depth_bits: [i32; Self::CAPACITY],
    pub ids: [i32; Self::CAPACITY],
    pub count: usize,
}

impl Fragments {
    pub const CAPACITY: usize = 4 * BURST;

    pub fn new() -> Box<Self> {
        Box::new(Self { places: [0; _], depth_bits: [0; _], ids: [0; _], count: 0 })
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.count + BURST + LANES > Self::CAPACITY
    }

    #[inline(always)]
    pub fn push<S: Simd>(
        &mut self,
        wanted: mask32x8<S>,
        places: i32x8<S>,
        depths: f32x8<S>,
        ids: i32x8<S>,
    ) {
        let (at, depth_bits) = (self.count..self.count + LANES, depths.bitcast::<i32x8<S>>());
        places.compress(wanted).store_slice(&mut self.places[at.clone()]);
        depth_bits.compress(wanted).store_slice(&mut self.depth_bits[at.clone()]);
        ids.compress(wanted).store_slice(&mut self.ids[at]);
        self.count += wanted.to_bitmask().count_ones() as usize;
    }

    /// Keeps, in order, those that pass a test, which is given each one's index, place and key.
    #[inline(always)]
    pub fn retain(&mut self, mut passes: impl FnMut(usize, usize, f64) -> bool) {
        let mut kept = 0;
        for index in 0..self.count {
            let (place, depth, id) = (self.places[index], self.depth_bits[index], self.ids[index]);
            (self.places[kept], self.depth_bits[kept], self.ids[kept]) = (place, depth, id);
            kept += usize::from(passes(index, place as usize, key(depth, id)));
        }
        self.count = kept;
    }

    pub fn land(&mut self, keys: &mut Keys) {
        for index in 0..std::mem::take(&mut self.count).min(Self::CAPACITY) {
            let (old, new) = (
                &mut keys.keys[self.places[index] as usize],
                key(self.depth_bits[index], self.ids[index]),
            );
            *old = f64::from_bits(old.to_bits().max(new.to_bits()));
        }
    }
}
