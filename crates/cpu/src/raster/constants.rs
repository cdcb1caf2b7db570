//! The rasterizer's sub-pixel precision.

/// The bits of sub-pixel precision: vertices snap to 1/256 pixel.
pub const SUBPIXEL_BITS: u32 = 8;

pub const SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;

pub const HALF_PIXEL: i32 = SUBPIXELS / 2;
