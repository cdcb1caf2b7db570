//! Rasterizes one tile, from its clusters to its pixels of the visibility buffer.

use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::i32x8;
use fearless_simd::prelude::*;
use triptych_scene::shared::{CLASS_MASKED, CLUSTER_BITS, CLUSTER_TRIANGLES};

use super::cull::VisibleCluster;
use super::fragments::FragmentQueue;
use super::keys::{BLOCK, Keys, STRIDE, TILE, id_of};
use super::mask::{self, AlphaMask, OitList};
use super::setup::{TrianglePacket, TriangleSetup};
use super::target::RenderTarget;
use super::{Rect, ViewContext, large, small};
use crate::VisibilityBuffer;
use crate::lanes::lanes_of;

/// A cluster that touches more tiles than this is set up once for them all.
const SHARED_SETUP_TILES: i32 = 4;
/// The maximum bounding box area, in pixels, of a triangle that is rasterized in one SIMD lane.
const SMALL_AREA: i32 = 128;

pub struct Tile<'a> {
    pub rect: Rect,
    /// The clusters binned to this tile, in draw order.
    pub clusters: Vec<&'a VisibleCluster<'a>>,
    pub rows: Vec<&'a mut [[u32; 2]]>,
    pub oit_fragments: Option<OitList>,
    /// In the occluder pre-pass, this receives each 8×8 block's farthest depth, row by row, instead
    /// of `rows` being resolved. It is `None` in the main pass.
    pub farthest: Option<Vec<f32>>,
}

/// One thread's scratch memory for drawing tiles.
pub struct TileWorker {
    keys: Box<Keys>,
    fragments: Box<FragmentQueue>,
    setup: Box<TriangleSetup>,
    masked: Box<mask::Triangles>,
    order: Vec<u64>,
    /// Maps a fragment ID's high bits, its cluster, to the instance index and to the triangle index
    /// from which the ID's low bits are subtracted.
    id_table: Vec<[u32; 2]>,
}

impl Default for TileWorker {
    fn default() -> Self {
        Self {
            keys: Keys::new(),
            fragments: FragmentQueue::new(),
            setup: Box::default(),
            masked: Box::new([Default::default(); _]),
            order: Vec::new(),
            id_table: Vec::new(),
        }
    }
}

impl TileWorker {
    #[inline(always)]
    pub fn draw<S: Simd>(&mut self, simd: S, context: &ViewContext, tile: &mut Tile) {
        if tile.clusters.is_empty() {
            return tile.rows.iter_mut().for_each(|row| row.fill(VisibilityBuffer::EMPTY));
        }
        self.keys.clear(tile.rows.len());
        self.sort(tile);
        for &entry in &self.order {
            if let Some(OitList(Err(_))) = tile.oit_fragments {
                return;
            }
            let cluster_index = entry as u32;
            let visible = tile.clusters[cluster_index as usize];
            let blocks = visible.rect.intersect(tile.rect).cells(tile.rect.first, BLOCK);
            if context.culls && self.keys.occludes(simd, blocks, visible.nearest) {
                continue;
            }
            visible.is_drawn.store(true, Relaxed);
            let packets = match visible.packets.get() {
                Some(packets) => packets,
                None => set_up(simd, &mut self.setup, context, visible, tile.rect),
            };
            let mut target = RenderTarget {
                rect: tile.rect,
                keys: &mut self.keys,
                fragments: &mut self.fragments,
                mask: AlphaMask::new(
                    context,
                    visible,
                    &mut self.masked,
                    tile.oit_fragments.as_mut(),
                ),
                first_id: (((tile.clusters.len() as u32 - cluster_index) << CLUSTER_BITS)
                    | (CLUSTER_TRIANGLES - 1)) as i32,
                culls: context.culls,
            };
            for packet in packets {
                target.draw(simd, packet);
            }
            target.flush(simd);
            self.keys.mark_stale(blocks);
        }
        let Some(farthest) = &mut tile.farthest else { return self.resolve(tile) };
        for block in tile.rect.cells(tile.rect.first, BLOCK).points() {
            farthest.push(self.keys.refresh(simd, block));
        }
    }

    /// Sorts clusters front to back, masked ones last, so that occluded ones read no textures.
    fn sort(&mut self, tile: &Tile) {
        self.order.clear();
        self.order.extend(tile.clusters.iter().zip(0..).map(
            |(visible, cluster_index): (_, u64)| {
                // Prefetch: cache misses overlap in this loop, whereas setup would stall on each.
                std::hint::black_box(visible.instance.clip_from_object);
                let is_masked = visible.instance.flags & CLASS_MASKED != 0;
                let distance = i32::MAX as u32 - visible.nearest.to_bits();
                u64::from(is_masked) << 63 | u64::from(distance) << 32 | cluster_index
            },
        ));
        self.order.sort_unstable();
    }

    #[inline(always)]
    fn resolve(&mut self, tile: &mut Tile) {
        self.id_table.clear();
        self.id_table.push(VisibilityBuffer::EMPTY);
        self.id_table.extend(tile.clusters.iter().rev().map(|visible| {
            [visible.instance.index, visible.cluster.first_triangle + (CLUSTER_TRIANGLES - 1)]
        }));
        let decode = |key: f64| {
            let [instance, last] = self.id_table[(id_of(key) >> CLUSTER_BITS) as usize];
            [instance, last - id_of(key) % CLUSTER_TRIANGLES]
        };
        for (row, keys) in tile.rows.iter_mut().zip(self.keys.keys.chunks(STRIDE)) {
            row.iter_mut().zip(keys).for_each(|(pixel, &key)| *pixel = decode(key));
        }
    }
}

#[inline(always)]
fn set_up<'a, S: Simd>(
    simd: S,
    setup: &'a mut TriangleSetup,
    context: &ViewContext,
    visible: &'a VisibleCluster,
    tile: Rect,
) -> &'a [TrianglePacket] {
    let is_wide = visible.rect.cells(context.scissor.first, TILE).size().element_product()
        > SHARED_SETUP_TILES;
    let rect = if is_wide { context.scissor } else { tile };
    let packets = setup.run(simd, context.view, visible.instance, visible.cluster, rect);
    if is_wide {
        // Another thread may have stored the same packets first.
        _ = visible.packets.set(packets.into());
    }
    packets
}

impl RenderTarget<'_> {
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, packet: &TrianglePacket) {
        let [left, top] = packet.first.map(|axis| i32x8::load_array(simd, axis));
        let [right, bottom] = packet.last.map(|axis| i32x8::load_array(simd, axis));
        let Rect { first, last } = self.rect;
        let first = [left.max(first.x), top.max(first.y)];
        let size = [right.min(last.x) - first[0] + 1, bottom.min(last.y) - first[1] + 1];
        let overlaps = size[0].min(size[1]).simd_gt(0);
        if overlaps.all_false() {
            return;
        }
        let is_small = (right - left).max(bottom - top).simd_lt(small::MAX_SIDE)
            & (size[0] * size[1]).simd_le(SMALL_AREA);
        if (overlaps & is_small).any_true() {
            small::draw(simd, self, packet, overlaps & is_small, first, size);
        }
        for lane in lanes_of(overlaps & !is_small) {
            large::draw(simd, self, packet, lane);
        }
    }
}
