//! SIMD types for eight pixels at a time, and the arrays that one stage leaves for the next.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, i32x8, mask32x8, u32x8, u64x4};
use glam::{Mat3, Vec3, Vec3A, Vec4};

use crate::math::exp;

/// The SIMD width in pixels, vertices, triangles or paths, on every instruction set.
pub const LANES: usize = 8;

/// The size of a shading tile, whose pixels pass through each stage together.
pub const TILE_WIDTH_BITS: u32 = 5;

pub const TILE_WIDTH: usize = 1 << TILE_WIDTH_BITS;

pub const TILE_HEIGHT: usize = 16;

pub const TILE_PIXELS: usize = TILE_WIDTH * TILE_HEIGHT;

/// One component of a structure of arrays: a value for each pixel of a shading tile, padded so that
/// a SIMD load can start at the last.
#[derive(Clone)]
#[repr(align(32))]
pub struct Column<T = f32>(pub [T; TILE_PIXELS + LANES]);

impl<T: Copy + Default> Default for Column<T> {
    fn default() -> Self {
        Self([T::default(); _])
    }
}

impl Column {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, index: usize) -> f32x8<S> {
        f32x8::from_slice(simd, &self.0[index..index + LANES])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, index: usize, value: f32x8<S>) {
        value.store_slice(&mut self.0[index..index + LANES]);
    }
}

/// The first index of each packet of eight, for `count` pixels.
#[inline(always)]
pub fn packets(count: usize) -> impl Iterator<Item = usize> {
    (0..count.min(TILE_PIXELS).div_ceil(LANES)).map(|packet| packet * LANES)
}

#[inline(always)]
pub fn lane_indices<S: Simd>(simd: S) -> i32x8<S> {
    [0, 1, 2, 3, 4, 5, 6, 7].simd_into(simd)
}

/// The indices of a mask's set bits, from the lowest.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// The lanes in which a mask is set.
#[inline(always)]
pub fn lanes_of<S: Simd>(mask: mask32x8<S>) -> impl Iterator<Item = usize> {
    set_bits(mask.to_bitmask()).map(|lane| lane % LANES)
}

/// For each lane, the word at `first` and the one after it: both texels of a row in one load.
///
/// `first` may hold anything. An index beyond the end reads the last pair.
#[inline(always)]
pub fn gather_pairs<S: Simd>(simd: S, words: &[u32], first: &[u32; LANES]) -> [u32x8<S>; 2] {
    let last = words.len().checked_sub(2).expect("an image has a pair of words");
    let mut pairs = [0_u64; LANES];
    for lane in 0..LANES {
        let offset = (first[lane] as usize).min(last);
        pairs[lane] = bytemuck::cast([words[offset], words[offset + 1]]);
    }
    let low: u32x8<S> = u64x4::from_slice(simd, &pairs[..4]).bitcast();
    let high: u32x8<S> = u64x4::from_slice(simd, &pairs[4..]).bitcast();
    let (left, right) = low.deinterleave(high);
    [left, right]
}

/// Turns four numbers for each lane into a vector for each of the four.
#[inline(always)]
pub fn transposed<S: Simd>(simd: S, lanes: &[Vec4; LANES]) -> [f32x8<S>; 4] {
    let mut rows = [f32x4::splat(simd, 0.0); LANES];
    for (row, lane) in rows.iter_mut().zip(lanes) {
        *row = f32x4::load_array(simd, lane.to_array());
    }
    for [a, b, c, d] in rows.as_chunks_mut().0 {
        let ((ac_low, ac_high), (bd_low, bd_high)) = (a.interleave(*c), b.interleave(*d));
        ((*a, *b), (*c, *d)) = (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
    }
    [
        rows[0].combine(rows[4]),
        rows[1].combine(rows[5]),
        rows[2].combine(rows[6]),
        rows[3].combine(rows[7]),
    ]
}

/// Asks the processor to bring an address into its cache. The address may be anything.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<S: Simd>(simd: S, address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn prefetch_line(sse2: Sse2, address: *const u8) {
                _mm_prefetch::<_MM_HINT_T0>(address.cast())
            }
        );
        prefetch_line(sse2, address);
    }
}

/// A direction, a point or a colour in each lane.
#[derive(Clone, Copy)]
pub struct Vec3x8<S: Simd>(pub [f32x8<S>; 3]);

impl<S: Simd> Vec3x8<S> {
    #[inline(always)]
    pub fn splat(simd: S, v: Vec3) -> Self {
        Self([f32x8::splat(simd, v.x), f32x8::splat(simd, v.y), f32x8::splat(simd, v.z)])
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, Vec3::ZERO)
    }

    #[inline(always)]
    pub fn from_lanes(simd: S, lanes: [Vec3A; LANES]) -> Self {
        let mut widened = [Vec4::ZERO; LANES];
        for (wide, lane) in widened.iter_mut().zip(lanes) {
            *wide = bytemuck::cast(lane);
        }
        let [x, y, z, _] = transposed(simd, &widened);
        Self([x, y, z])
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vec3A {
        Vec3A::new(self.0[0][lane], self.0[1][lane], self.0[2][lane])
    }

    /// Loads x, y and z from the first three columns.
    #[inline(always)]
    pub fn load(simd: S, columns: &[Column], index: usize) -> Self {
        Self([
            columns[0].load(simd, index),
            columns[1].load(simd, index),
            columns[2].load(simd, index),
        ])
    }

    #[inline(always)]
    pub fn store(self, columns: &mut [Column], index: usize) {
        // A loop over a zip of these is not always unrolled, and then copies them through the stack.
        columns[0].store(index, self.0[0]);
        columns[1].store(index, self.0[1]);
        columns[2].store(index, self.0[2]);
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f32x8<S> {
        let [x, y, z] = (self * other).0;
        x + y + z
    }

    #[inline(always)]
    pub fn length(self) -> f32x8<S> {
        self.dot(self).sqrt()
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        let [x, y, z] = self.0;
        Self([x.abs(), y.abs(), z.abs()])
    }

    #[inline(always)]
    pub fn max_component(self) -> f32x8<S> {
        self.0[0].max(self.0[1]).max(self.0[2])
    }

    #[inline(always)]
    pub fn min_component(self) -> f32x8<S> {
        self.0[0].min(self.0[1]).min(self.0[2])
    }

    #[inline(always)]
    pub fn min(self, limit: f32) -> Self {
        let [x, y, z] = self.0;
        Self([x.min(limit), y.min(limit), z.min(limit)])
    }

    #[inline(always)]
    pub fn exp(self) -> Self {
        let [x, y, z] = self.0;
        Self([exp(x), exp(y), exp(z)])
    }

    #[inline(always)]
    pub fn mix(self, to: Self, t: f32x8<S>) -> Self {
        self + (to - self) * t
    }

    /// The vector in the lanes of `mask`, and zero in the others.
    #[inline(always)]
    pub fn or_zero(self, mask: mask32x8<S>) -> Self {
        Self::select(mask, self, Self::zero(self.0[0].simd))
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        let ([a, b, c], [x, y, z]) = (self.0, other.0);
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    #[inline(always)]
    pub fn transformed(self, matrix: &Mat3) -> Self {
        let ([x, y, z], simd) = (self.0, self.0[0].simd);
        Self::splat(simd, matrix.x_axis) * x
            + Self::splat(simd, matrix.y_axis) * y
            + Self::splat(simd, matrix.z_axis) * z
    }

    #[inline(always)]
    pub fn select(mask: mask32x8<S>, if_true: Self, if_false: Self) -> Self {
        let ([a, b, c], [x, y, z]) = (if_true.0, if_false.0);
        Self([mask.select(a, x), mask.select(b, y), mask.select(c, z)])
    }

    /// Normalises the vector, or returns `fallback` where it has no direction.
    #[inline(always)]
    pub fn normalize_or(self, fallback: Self) -> Self {
        let squared = self.dot(self);
        let is_valid = squared.simd_gt(1e-36) & squared.simd_lt(1e36);
        if is_valid.all_true() {
            return self * squared.sqrt().recip();
        }
        // The squared length is out of range in some lanes, so those are scaled first.
        let [x, y, z] = self.0;
        let max_component = x.abs().max(y.abs()).max(z.abs());
        let scaled = Self::select(is_valid, self, self * max_component.recip());
        Self::select(
            max_component.simd_gt(1e-30),
            scaled * scaled.dot(scaled).sqrt().recip(),
            fallback,
        )
    }
}

macro_rules! componentwise {
    ($($Trait:ident $method:ident),*) => {$(
        impl<S: Simd> $Trait for Vec3x8<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let ([a, b, c], [x, y, z]) = (self.0, other.0);
                Self([a.$method(x), b.$method(y), c.$method(z)])
            }
        }

        impl<S: Simd> $Trait<f32x8<S>> for Vec3x8<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32x8<S>) -> Self {
                self.$method(Self([other; 3]))
            }
        }

        impl<S: Simd> $Trait<f32> for Vec3x8<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(f32x8::splat(self.0[0].simd, other))
            }
        }
    )*};
}

componentwise!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Neg for Vec3x8<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        let [x, y, z] = self.0;
        Self([-x, -y, -z])
    }
}
