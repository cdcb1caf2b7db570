//! Draws one tile, from its clusters to its pixels of the visibility image.

use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::i32x8;
use fearless_simd::prelude::*;

use super::cull::Visible;
use super::fragments::Fragments;
use super::keys::{BLOCK, Keys, STRIDE, TILE, id_in};
use super::mask::{self, Mask};
use super::setup::{Group, Setup, lanes_of};
use super::{Rect, ViewContext, large, small};
use crate::cpu::VisibilityBuffer;
use crate::memory::{self, OutOfMemory};
use crate::shared::{CLASS_MASKED, CLUSTER_BITS, CLUSTER_TRIANGLES, OitFragment};

/// A cluster that touches more tiles than this is set up once for them all.
const FEW_TILES: i32 = 4;
/// The most pixels in the box of a triangle that is drawn as a small one.
const SMALL_AREA: i32 = 128;

pub struct Tile<'a> {
    pub rect: Rect,
    /// In the draw order.
    pub clusters: Vec<&'a Visible<'a>>,
    pub rows: Vec<&'a mut [[u32; 2]]>,
    pub oit_fragments: Option<Vec<OitFragment>>,
    /// Set if drawing stopped because `oit_fragments` could not grow.
    pub out_of_memory: Option<OutOfMemory>,
    /// If present, it is given each block's farthest depth, row by row, and `rows` nothing.
    pub farthest: Option<Vec<f32>>,
}

/// What a thread draws tiles with.
pub struct Painter {
    keys: Box<Keys>,
    fragments: Box<Fragments>,
    setup: Box<Setup>,
    masked: Box<mask::Triangles>,
    order: Vec<u64>,
    /// For the high bits of an ID, the instance and the triangle that its low bits count down from.
    names: Vec<[u32; 2]>,
}

/// Where one cluster's triangles are drawn.
pub struct Canvas<'a> {
    pub rect: Rect,
    pub keys: &'a mut Keys,
    pub fragments: &'a mut Fragments,
    pub mask: Option<Mask<'a>>,
    /// Of the first triangle. IDs fall along the draw order, so that a tie goes to the earlier.
    pub first_id: i32,
    pub culls: bool,
}

impl Default for Painter {
    fn default() -> Self {
        Self {
            keys: Keys::new(),
            fragments: Fragments::new(),
            setup: Box::default(),
            masked: Box::new([Default::default(); _]),
            order: Vec::new(),
            names: Vec::new(),
        }
    }
}

impl Painter {
    #[inline(always)]
    pub fn paint<S: Simd>(&mut self, simd: S, context: &ViewContext, tile: &mut Tile) {
        if tile.clusters.is_empty() {
            return tile.rows.iter_mut().for_each(|row| row.fill(VisibilityBuffer::EMPTY));
        }
        self.keys.clear(tile.rows.len());
        self.sort(tile);
        let mut checked_capacity = 0;
        for &entry in &self.order {
            if let Some(oit_fragments) =
                tile.oit_fragments.as_ref().filter(|it| it.capacity() > checked_capacity)
            {
                checked_capacity = oit_fragments.capacity();
                tile.out_of_memory =
                    memory::check_growth(oit_fragments, "blended fragments in one tile").err();
                if tile.out_of_memory.is_some() {
                    return;
                }
            }
            let place = entry as u32;
            let visible = tile.clusters[place as usize];
            let blocks = visible.rect.within(tile.rect).cells(tile.rect.first, BLOCK);
            if context.culls && self.keys.hide(simd, blocks, visible.nearest) {
                continue;
            }
            visible.is_drawn.store(true, Relaxed);
            let groups = match visible.groups.get() {
                Some(groups) => groups,
                None => set_up(simd, &mut self.setup, context, visible, tile.rect),
            };
            let mut canvas = Canvas {
                rect: tile.rect,
                keys: &mut self.keys,
                fragments: &mut self.fragments,
                mask: Mask::new(context, visible, &mut self.masked, tile.oit_fragments.as_mut()),
                first_id: (((tile.clusters.len() as u32 - place) << CLUSTER_BITS)
                    | (CLUSTER_TRIANGLES - 1)) as i32,
                culls: context.culls,
            };
            for group in groups {
                canvas.draw(simd, group);
            }
            canvas.land(simd);
            self.keys.touch(blocks);
        }
        let Some(farthest) = &mut tile.farthest else { return self.resolve(tile) };
        for block in tile.rect.cells(tile.rect.first, BLOCK).points() {
            farthest.push(self.keys.refresh(simd, block));
        }
    }

    /// From near to far, and masked clusters last, to spare the texture reads of what is hidden.
    fn sort(&mut self, tile: &Tile) {
        self.order.clear();
        self.order.extend(tile.clusters.iter().zip(0..).map(|(visible, place): (_, u64)| {
            // Misses of the cache overlap in this loop. In set-up, each would be waited for.
            std::hint::black_box(visible.seen.clip_from_object);
            let is_masked = visible.seen.flags & CLASS_MASKED != 0;
            let distance = i32::MAX as u32 - visible.nearest.to_bits();
            u64::from(is_masked) << 63 | u64::from(distance) << 32 | place
        }));
        self.order.sort_unstable();
    }

    #[inline(always)]
    fn resolve(&mut self, tile: &mut Tile) {
        self.names.clear();
        self.names.push(VisibilityBuffer::EMPTY);
        self.names.extend(tile.clusters.iter().rev().map(|visible| {
            [visible.seen.index, visible.cluster.first_triangle + (CLUSTER_TRIANGLES - 1)]
        }));
        let name = |key: f64| {
            let [instance, last] = self.names[(id_in(key) >> CLUSTER_BITS) as usize];
            [instance, last - id_in(key) % CLUSTER_TRIANGLES]
        };
        for (row, keys) in tile.rows.iter_mut().zip(self.keys.keys.chunks(STRIDE)) {
            row.iter_mut().zip(keys).for_each(|(pixel, &key)| *pixel = name(key));
        }
    }
}

#[inline(always)]
fn set_up<'a, S: Simd>(
    simd: S,
    setup: &'a mut Setup,
    context: &ViewContext,
    visible: &'a Visible,
    tile: Rect,
) -> &'a [Group] {
    let is_wide =
        visible.rect.cells(context.scissor.first, TILE).size().element_product() > FEW_TILES;
    let rect = if is_wide { context.scissor } else { tile };
    let groups = setup.run(simd, context.view, visible.seen, visible.cluster, rect);
    if is_wide {
        // Another thread may have got there first, with the very same.
        _ = visible.groups.set(groups.into());
    }
    groups
}

impl Canvas<'_> {
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, group: &Group) {
        let [left, top] = group.first.map(|it| i32x8::load_array(simd, it));
        let [right, bottom] = group.last.map(|it| i32x8::load_array(simd, it));
        let Rect { first, last } = self.rect;
        let first = [left.max(first.x), top.max(first.y)];
        let size = [right.min(last.x) - first[0] + 1, bottom.min(last.y) - first[1] + 1];
        let is_here = size[0].min(size[1]).simd_gt(0);
        if is_here.all_false() {
            return;
        }
        let is_small = (right - left).max(bottom - top).simd_lt(small::MAX_SIDE)
            & (size[0] * size[1]).simd_le(SMALL_AREA);
        if (is_here & is_small).any_true() {
            small::draw(simd, self, group, is_here & is_small, first, size);
        }
        for lane in lanes_of(is_here & !is_small) {
            large::draw(simd, self, group, lane);
        }
    }

    #[inline(always)]
    pub fn make_room<S: Simd>(&mut self, simd: S) {
        if self.fragments.is_full() {
            self.land(simd);
        }
    }

    #[inline(never)]
    fn land<S: Simd>(&mut self, simd: S) {
        if let Some(mask) = &mut self.mask {
            simd.vectorize(
                #[inline(always)]
                || mask.filter(simd, self.fragments, self.keys, self.rect.first),
            );
        }
        self.fragments.land(self.keys);
    }
}
