//! What the formats share: the limit on a picture's size, and the way to and from its values.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use triptych_base::memory;
use triptych_base::memory::Reservation;

use crate::{Aov, Picture, Values, display};

/// The pixel limit, 16,384². A damaged header can claim any size, and failing to allocate would
/// abort.
pub const MAX_PIXELS: usize = 1 << 28;

/// Validates the size that a file's header claims.
pub fn checked_size(width: usize, height: usize) -> Result<(u32, u32)> {
    ensure!(
        (1..=MAX_PIXELS).contains(&width.saturating_mul(height)),
        "it is {width}×{height}, and a picture has from 1 to {MAX_PIXELS} pixels"
    );
    Ok((width as u32, height as u32))
}

/// Reserves `per_pixel` bytes for decoding a picture of a [checked size](checked_size).
pub fn reserve((width, height): (u32, u32), per_pixel: usize) -> Result<Reservation> {
    let bytes = u64::from(width) * u64::from(height) * per_pixel as u64;
    Ok(memory::reserve(bytes, format_args!("decoding {width}x{height} pixels"))?)
}

/// The floats that an EXR or NPY file stores for a picture that is not of indices.
pub fn floats_to_write(picture: &Picture) -> Cow<'_, [f32]> {
    picture.floats().map_or_else(|| display::to_linear(&picture.rgba8()).into(), Cow::Borrowed)
}

pub fn from_values((width, height): (u32, u32), aov: Aov, values: Values) -> Picture {
    crate::from_parts([width, height], aov, values, None)
}
