//! The rasterizer's SIMD width and sub-pixel precision.

/// The SIMD width in vertices, triangles or pixels, on every instruction set.
pub const LANES: usize = 8;

/// The bits of sub-pixel precision: vertices snap to 1/256 pixel.
pub const SUBPIXEL_BITS: u32 = 8;

pub const SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;

pub const HALF_PIXEL: i32 = SUBPIXELS / 2;
