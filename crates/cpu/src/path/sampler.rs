//! The low-discrepancy sampler of `shaders/path/sampler.glsl`: Owen-scrambled Sobol pairs (Burley
//! 2020).

use std::ops::{BitXor, Shr};

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, u32x8};
use glam::UVec2;

const GOLDEN_STEP: u32 = 0x9e37_79b9;
const HASH_FACTORS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];

/// The samplers of eight paths.
#[derive(Clone, Copy)]
pub struct Sampler<S: Simd> {
    /// Which of their pixels' samples the paths are.
    pub index: u32,
    pub state: u32x8<S>,
}

#[inline(always)]
pub fn hash(x: u32) -> u32 {
    let x = fold(x, 16).wrapping_mul(HASH_FACTORS[0]);
    fold(fold(x, 15).wrapping_mul(HASH_FACTORS[1]), 16)
}

#[inline(always)]
fn hash_lanes<S: Simd>(x: u32x8<S>) -> u32x8<S> {
    fold(fold(fold(x, 16) * HASH_FACTORS[0], 15) * HASH_FACTORS[1], 16)
}

#[inline(always)]
fn fold<T: Copy + BitXor<Output = T> + Shr<u32, Output = T>>(x: T, shift: u32) -> T {
    x ^ (x >> shift)
}

/// Maps random bits to [0, 1).
pub fn to_unit_float(bits: u32) -> f32 {
    (bits >> 8) as f32 / (1 << 24) as f32
}

/// Maps the random bits of each lane to [0, 1).
#[inline(always)]
pub fn to_unit_floats<S: Simd>(bits: u32x8<S>) -> f32x8<S> {
    (bits >> 8).cast_signed().to_float::<f32x8<S>>() * (1.0 / (1 << 24) as f32)
}

/// The state that a pixel's sampler starts in.
pub fn first_state(pixel: UVec2, seed: u32) -> u32 {
    hash(hash(seed).wrapping_add(pixel.y << 16 | pixel.x))
}

/// Owen-scrambles reversed bits by a Laine-Karras permutation, and returns them in order.
#[inline(always)]
fn owen_scramble<S: Simd>(mut x: u32x8<S>, seed: u32x8<S>) -> u32x8<S> {
    x ^= x * 0x3d20_adea;
    x = (x + seed) * ((seed >> 16) | 1);
    x ^= x * 0x0552_6c56;
    (x ^ (x * 0x53a2_2864)).reverse_bits()
}

impl<S: Simd> Sampler<S> {
    #[inline(always)]
    pub fn next_2d(&mut self) -> [f32x8<S>; 2] {
        self.state += GOLDEN_STEP;
        let seed = hash_lanes(self.state);
        let x = owen_scramble(u32x8::splat(seed.simd, self.index.reverse_bits()), seed);
        // The second dimension's matrix is Pascal's triangle modulo 2, which factors into five steps.
        let mut y = x ^ ((x >> 1) & 0x5555_5555);
        y ^= (y >> 2) & 0x3333_3333;
        y ^= (y >> 4) & 0x0f0f_0f0f;
        y ^= (y >> 8) & 0x00ff_00ff;
        y ^= y >> 16;
        let [x, y] =
            [owen_scramble(x, hash_lanes(seed + 1)), owen_scramble(y, hash_lanes(seed + 2))];
        [to_unit_floats(x), to_unit_floats(y)]
    }

    /// Returns white noise, uncorrelated with every other number of every sample.
    #[inline(always)]
    pub fn next_bits(&mut self) -> u32x8<S> {
        self.state += GOLDEN_STEP;
        hash_lanes(hash_lanes(self.state) + self.index)
    }
}
