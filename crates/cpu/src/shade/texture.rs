//! The second half of texture sampling: texels are fetched, converted to linear, and summed.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, u32x8};
use fearless_simd_macros::simd;
use glam::{Affine2, Vec2};
use triptych_scene::shared::Map;
use triptych_scene::{ColorSpace, Sampler};

use super::ViewContext;
use super::hits::{Footprints, Hits};
use super::taps::{Lookup, Tap, build_taps};
use crate::lanes::{Column, Vec3x8, gather_pairs, packets};
use crate::math::decode_srgb;

/// Channel masks. Only the channels that are asked for are filtered.
pub const RED: u8 = 0b001;
pub const GREEN_BLUE: u8 = 0b110;
pub const RGB: u8 = 0b111;
/// Alpha alone, whose result takes the place of red.
pub const ALPHA: u8 = 0b1000;

/// How many taps ahead texels are prefetched.
const PREFETCH_DISTANCE: usize = 8;

/// Samples one map after another for the same hits.
#[derive(Default)]
pub struct TextureSampler {
    taps: Vec<Tap>,
    /// Scratch memory for the footprints of a map that has a UV transform.
    transformed: Footprints,
    /// The size, sampler, UV set and transform that the taps are for.
    taps_key: Option<(Vec2, Sampler, u32, Affine2)>,
}

impl TextureSampler {
    /// Discards the cached taps. Call it whenever the hits change.
    pub fn invalidate(&mut self) {
        self.taps_key = None;
    }

    /// Samples a map like the shaders' `sample_map`, but leaves `rgb` alone if the map is absent.
    #[inline(always)]
    pub fn sample<S: Simd, const CHANNELS: u8>(
        &mut self,
        simd: S,
        context: &ViewContext,
        hits: &Hits,
        map: &Map,
        rgb: &mut [Column; 3],
    ) {
        let Some((texture, sampler)) = context.tables.binding(context.scene, map) else { return };
        let key = Some((map.size, sampler, map.uv_set, map.uv_transform()));
        if self.taps_key != key {
            let lookup = Lookup { map, texture, sampler, anisotropy: context.anisotropy };
            let footprints = hits.footprints_for(simd, map, &mut self.transformed);
            build_taps(simd, lookup, footprints, hits.count, &mut self.taps);
            self.taps_key = key;
        }
        for tap in self.taps.iter().take(PREFETCH_DISTANCE) {
            tap.prefetch(simd, &texture.texels);
        }
        for index in packets(hits.count) {
            Vec3x8::zero(simd).store(rgb, index);
        }
        match texture.color_space {
            ColorSpace::Srgb if CHANNELS != ALPHA => {
                filter::<S, RGB, true>(simd, &texture.texels, &self.taps, rgb)
            }
            _ => filter::<S, CHANNELS, false>(simd, &texture.texels, &self.taps, rgb),
        }
    }
}

#[simd]
fn filter<S: Simd, const CHANNELS: u8, const SRGB: bool>(
    simd: S,
    texels: &[u32],
    taps: &[Tap],
    sums: &mut [Column; 3],
) {
    for (index, tap) in taps.iter().enumerate() {
        if let Some(ahead) = taps.get(index + PREFETCH_DISTANCE) {
            ahead.prefetch(simd, texels);
        }
        let [a, b] = gather_pairs(simd, texels, &tap.rows[0]);
        let [c, d] = gather_pairs(simd, texels, &tap.rows[1]);
        // Black adds nothing, is most of an emissive map, and is costly to decode.
        if SRGB && ((a | b | c | d) & u32::from_ne_bytes([255, 255, 255, 0])).simd_eq(0).all_true()
        {
            continue;
        }
        macro_rules! add {
            ($($channel:literal)*) => {$(
                if CHANNELS >> $channel & 1 != 0 {
                    let sum = weighted_sum::<S, SRGB>([a, b, c, d], $channel, tap);
                    let column = &mut sums[$channel % 3];
                    column.store(tap.index, column.load(simd, tap.index) + sum);
                }
            )*};
        }
        add!(0 1 2 3);
    }
}

#[inline(always)]
fn weighted_sum<S: Simd, const SRGB: bool>(
    texels: [u32x8<S>; 4],
    channel: u32,
    tap: &Tap,
) -> f32x8<S> {
    let simd = texels[0].simd;
    let mut parts = [f32x8::splat(simd, 0.0); 4];
    for corner in 0..4 {
        let code = unpack_channel(texels[corner], channel);
        let value = if SRGB { decode_srgb(code) } else { code };
        parts[corner] = value * f32x8::load_array_ref(simd, &tap.weights[corner]);
    }
    let sum = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    if SRGB { sum } else { sum * (1.0 / 255.0) }
}

/// One byte of each texel, from 0 to 255.
#[inline(always)]
pub fn unpack_channel<S: Simd>(texels: u32x8<S>, channel: u32) -> f32x8<S> {
    let byte = if cfg!(target_endian = "little") { channel } else { 3 - channel };
    ((texels >> (8 * byte)) & 0xff).cast_signed().to_float()
}
