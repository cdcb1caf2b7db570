//! The rasterizer. It keeps the rules of `shaders/compute/rules.glsl`.
//!
//! Clusters are culled and binned to tiles. A thread takes a tile, and draws its clusters from
//! near to far into keys that stay in the core's cache, skipping what is already hidden. A key is a
//! depth above an ID and the greatest wins, so the order of drawing never shows.

pub(super) mod clip;
mod cull;
mod fragments;
mod keys;
mod large;
mod mask;
mod occlusion;
mod packed;
mod rect;
mod setup;
mod sight;
mod small;
mod tile;

use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use cull::{Seen, Visible};
use fearless_simd::Level;
use glam::IVec2;
use keys::TILE;
use occlusion::Pyramid;
use packed::PackedPrimitive;
use rayon::prelude::*;
pub use rect::Rect;
use tile::{Painter, Tile};

use super::{Instances, VisibilityBuffer};
use crate::memory;
use crate::scene::Scene;
use crate::shared::{OitFragment, View};

/// How many vertices, triangles or pixels a kernel takes at once, on every instruction set.
const LANES: usize = 8;

/// Corners snap to 1/256 pixel.
const SUBPIXEL_BITS: u32 = 8;
const SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;
const HALF_PIXEL: i32 = SUBPIXELS / 2;

/// What is kept of a scene from frame to frame.
pub struct Rasterizer {
    primitives: Vec<PackedPrimitive>,
    /// One for each thread.
    painters: Mutex<Vec<Painter>>,
}

/// What culling left of a frame, and how long its stages took.
#[derive(Clone, Copy, Debug, Default)]
pub struct RasterStats {
    pub instances: u64,
    pub clusters: u64,
    pub triangles: u64,
    /// Binning and the first pass included.
    pub culling: Duration,
    pub rasterizing: Duration,
}

/// A scene and a view of it.
#[derive(Clone, Copy)]
pub struct ViewContext<'a> {
    pub scene: &'a Scene,
    pub instances: &'a Instances,
    pub view: &'a View,
    pub frozen: Option<&'a View>,
    pub scissor: Rect,
    /// Whether what faces away or is hidden is skipped. The picture is the same either way.
    pub culls: bool,
    pub level: Level,
}

impl Rasterizer {
    pub fn new(scene: &Scene, with_lods: bool) -> Self {
        let primitives = scene.primitives.par_iter().enumerate();
        Self {
            primitives: primitives
                .map(|(at, it)| PackedPrimitive::new(it, scene.geometry(at, with_lods)))
                .collect(),
            painters: Mutex::default(),
        }
    }

    /// The same model in another pose.
    pub fn follow(mut self, scene: &Scene) -> Self {
        let each = self.primitives.par_iter_mut().zip(&scene.primitives).enumerate();
        each.filter(|(_, (_, it))| it.deformer.is_some()).for_each(|(at, (packed, it))| {
            *packed = PackedPrimitive::new(it, scene.geometry(at, false))
        });
        self
    }

    pub fn draw(
        &self,
        context: &ViewContext,
        visibility: &mut VisibilityBuffer,
    ) -> Result<RasterStats> {
        let (start, scissor) = (Instant::now(), context.scissor);
        visibility.resize(context.view.size);
        if scissor.is_empty() {
            return Ok(RasterStats::default());
        }
        // Entering the pool once keeps its threads awake from one stage to the next.
        rayon::scope(|_| {
            let painters = &mut self.painters.lock().unwrap_or_else(PoisonError::into_inner);
            // Culling also keeps references to each instance, in lists that grow by doubling.
            let count = context.instances.draw_order.len();
            let bytes = count * (size_of::<Seen>() + 64);
            let room = memory::reserve(bytes as u64, format_args!("culling {count} instances"))?;
            let runs = cull::instances(context, &self.primitives, &context.instances.draw_order);
            drop(room);
            let mut seen: Vec<_> = runs.iter().flatten().collect();
            let pyramid = first_pass(context, &seen, visibility, painters)?;
            if let Some(pyramid) = &pyramid {
                seen.retain(|it| !pyramid.hides(it.rect, it.nearest));
            }
            let batches = cull::clusters(context, &seen, pyramid.as_ref())?;
            let mut tiles = bin(scissor, batches.iter().flatten(), visibility);
            let culling = start.elapsed();

            paint(context, &mut tiles, painters);
            let oit_fragments = gather_oit_fragments(tiles)?;
            visibility.oit_fragments = visibility.oit_fragments.is_some().then_some(oit_fragments);
            let mut drawn =
                RasterStats { instances: seen.len() as u64, culling, ..RasterStats::default() };
            for visible in batches.iter().flatten().filter(|it| it.is_drawn.load(Relaxed)) {
                drawn.clusters += 1;
                drawn.triangles += u64::from(visible.cluster.triangle_count);
            }
            Ok(RasterStats { rasterizing: start.elapsed() - culling, ..drawn })
        })
    }
}

/// The blended fragments of all tiles in one list.
fn gather_oit_fragments(mut tiles: Vec<Tile>) -> Result<Vec<OitFragment>> {
    if let Some(error) = tiles.iter_mut().find_map(|tile| tile.out_of_memory.take()) {
        return Err(error.into());
    }
    let count = tiles.iter().flat_map(|tile| &tile.oit_fragments).map(Vec::len).sum();
    let bytes = (count * size_of::<OitFragment>()) as u64;
    let _room = memory::reserve(bytes, format_args!("sorting {count} blended fragments"))?;
    let mut oit_fragments = Vec::with_capacity(count);
    tiles
        .into_iter()
        .filter_map(|tile| tile.oit_fragments)
        .for_each(|own| oit_fragments.extend(own));
    Ok(oit_fragments)
}

/// The depths of the nearest instances, where they may spare the others much work.
fn first_pass<'a>(
    context: &ViewContext,
    seen: &[&'a Seen<'a>],
    visibility: &mut VisibilityBuffer,
    painters: &mut Vec<Painter>,
) -> Result<Option<Pyramid>> {
    let occludes = context.culls && context.frozen.is_none();
    let occluders = if occludes { occlusion::occluders(seen) } else { Vec::new() };
    if occluders.is_empty() {
        return Ok(None);
    }
    let batches = cull::clusters(context, &occluders, None)?;
    let mut tiles = bin(context.scissor, batches.iter().flatten(), visibility);
    tiles.retain(|tile| !tile.clusters.is_empty());
    tiles.iter_mut().for_each(|tile| tile.farthest = Some(Vec::new()));
    paint(context, &mut tiles, painters);
    Ok(Some(Pyramid::new(context.scissor, &tiles)))
}

/// Cuts the scissor into tiles, from its corner, and gives each its clusters in the draw order.
fn bin<'a>(
    scissor: Rect,
    clusters: impl Iterator<Item = &'a Visible<'a>>,
    visibility: &'a mut VisibilityBuffer,
) -> Vec<Tile<'a>> {
    let grid = scissor.cells(scissor.first, TILE);
    let tile = |cell: IVec2| {
        let first = scissor.first + cell * TILE;
        let rect = Rect { first, last: first + TILE - 1 }.within(scissor);
        let oit_fragments = visibility.oit_fragments.as_ref().map(|_| Vec::new());
        let rows = Vec::with_capacity(TILE.y as usize);
        Tile {
            rect,
            oit_fragments,
            out_of_memory: None,
            clusters: Vec::new(),
            rows,
            farthest: None,
        }
    };
    let mut tiles: Vec<_> = grid.points().map(tile).collect();
    let across = grid.size().x as usize;
    for cluster in clusters {
        for cell in cluster.rect.cells(scissor.first, TILE).points() {
            tiles[cell.y as usize * across + cell.x as usize].clusters.push(cluster);
        }
    }
    let rows = visibility.pixels.chunks_mut(visibility.size.x as usize);
    let rows = rows.skip(scissor.first.y as usize).take(scissor.size().y as usize);
    for (y, row) in rows.enumerate() {
        let row = &mut row[scissor.first.x as usize..=scissor.last.x as usize];
        let tiles = &mut tiles[y / TILE.y as usize * across..];
        row.chunks_mut(TILE.x as usize).zip(tiles).for_each(|(part, tile)| tile.rows.push(part));
    }
    tiles
}

/// The fullest tiles go first, so that no thread is left with a long one at the end.
fn paint(context: &ViewContext, tiles: &mut [Tile], painters: &mut Vec<Painter>) {
    tiles.sort_by_key(|tile| Reverse(tile.clusters.len()));
    painters.resize_with(rayon::current_num_threads().min(tiles.len()), Painter::default);
    let queue = Mutex::new(tiles.iter_mut());
    let next = || queue.lock().expect("nothing panics under the lock").next();
    painters.par_iter_mut().with_max_len(1).for_each(|painter| {
        while let Some(tile) = next() {
            dispatch!(context.level, simd => painter.paint(simd, context, tile));
        }
    });
}
