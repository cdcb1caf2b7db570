//! The render target that small and large triangles are drawn into.

use fearless_simd::prelude::*;

use super::Rect;
use super::fragments::FragmentQueue;
use super::keys::Keys;
use super::mask::AlphaMask;

/// The tile and the state that one cluster's triangles are drawn with.
pub struct RenderTarget<'a> {
    pub rect: Rect,
    pub keys: &'a mut Keys,
    pub fragments: &'a mut FragmentQueue,
    pub mask: Option<AlphaMask<'a>>,
    /// The ID of the cluster's first triangle. IDs fall in draw order, so the earlier wins a depth
    /// tie.
    pub first_id: i32,
    pub culls: bool,
}

impl RenderTarget<'_> {
    #[inline(always)]
    pub fn flush_if_full<S: Simd>(&mut self, simd: S) {
        if self.fragments.is_full() {
            self.flush(simd);
        }
    }

    #[inline(never)]
    pub fn flush<S: Simd>(&mut self, simd: S) {
        if let Some(mask) = &mut self.mask {
            simd.vectorize(
                #[inline(always)]
                || mask.filter(simd, self.fragments, self.keys, self.rect.first),
            );
        }
        self.fragments.flush(self.keys);
    }
}
