//! The tiled software rasterizer. It follows the rules of `shaders/compute/rules.glsl`.
//!
//! Clusters (meshlets) are culled and binned to tiles. A thread takes a tile, and draws its
//! clusters front to back into keys that stay in the core's cache, skipping those already occluded.
//! A key packs a depth above an ID and the maximum wins, so the order of drawing never shows.

pub(super) mod clip;
mod constants;
mod context;
mod cull;
mod fragments;
mod instance;
mod keys;
mod large;
mod mask;
mod occlusion;
mod packed;
mod rect;
mod screen_bounds;
mod setup;
mod small;
mod target;
mod tile;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use constants::{HALF_PIXEL, SUBPIXEL_BITS, SUBPIXELS};
pub use context::ViewContext;
use cull::VisibleCluster;
pub use cull::transforms;
use glam::IVec2;
use instance::VisibleInstance;
use keys::TILE;
use occlusion::HiZPyramid;
use packed::PackedPrimitive;
use rayon::prelude::*;
pub use rect::Rect;
use tile::{Tile, TileWorker};
use triptych_base::memory;
use triptych_scene::shared::OitFragment;
use triptych_scene::{FlatScene, GeometryChanges, GeometryKey};

use super::VisibilityBuffer;

/// A scene's packed geometry and the threads' scratch memory, kept across frames.
#[derive(Default)]
pub struct Rasterizer {
    /// The packed primitives of each of the scene's models.
    models: Vec<(GeometryKey, Vec<PackedPrimitive>)>,
    /// One worker for each thread.
    workers: Mutex<Vec<TileWorker>>,
}

/// The geometry that survived a frame's culling, and the time that each stage took.
#[derive(Clone, Copy, Debug, Default)]
pub struct RasterStats {
    pub instances: u64,
    pub clusters: u64,
    pub triangles: u64,
    /// The culling time, which includes binning and the occluder pass.
    pub culling: Duration,
    pub rasterizing: Duration,
}

impl Rasterizer {
    /// Frees the models that have left the scene, to make room for those that have come.
    pub fn release_all_but(&mut self, keys: &[GeometryKey], changes: &GeometryChanges) {
        if let GeometryChanges::Replaced { .. } = changes {
            let keys: HashSet<_> = keys.iter().collect();
            self.models.retain(|(key, _)| keys.contains(key));
        }
    }

    /// Packs the models that are new, and the primitives that a pose has deformed.
    pub fn sync(&mut self, scene: &FlatScene, keys: &[GeometryKey], changes: &GeometryChanges) {
        let pack = |model: usize, index: usize| {
            let (model, key) = (&scene.models()[model], keys[model]);
            PackedPrimitive::new(&model.primitives[index], model.geometry(index, key.has_lods))
        };
        match changes {
            GeometryChanges::Posed(models) => {
                for &model in models {
                    let (key, packed) = &mut self.models[model];
                    let primitives =
                        packed.par_iter_mut().zip(&scene.models()[model].primitives).enumerate();
                    let deformed =
                        primitives.filter(|(_, (_, primitive))| primitive.deformer.is_some());
                    deformed.for_each(|(index, (packed, _))| *packed = pack(model, index));
                    *key = keys[model];
                }
            }
            GeometryChanges::Replaced { .. } => {
                scene.build_clusters();
                let mut kept: HashMap<_, _> = self.models.drain(..).collect();
                let kept: Vec<_> = keys.iter().map(|key| kept.remove(key)).collect();
                let models = kept.into_par_iter().enumerate().map(|(model, kept)| {
                    let indices = (0..scene.models()[model].primitives.len()).into_par_iter();
                    (
                        keys[model],
                        kept.unwrap_or_else(|| indices.map(|index| pack(model, index)).collect()),
                    )
                });
                self.models = models.collect();
            }
        }
    }

    pub fn draw(
        &self,
        context: &ViewContext,
        vis_buffer: &mut VisibilityBuffer,
    ) -> Result<RasterStats> {
        let (start, scissor) = (Instant::now(), context.scissor);
        vis_buffer.resize(context.view.size);
        if scissor.is_empty() {
            return Ok(RasterStats::default());
        }
        // Entering the pool once keeps its threads awake from one stage to the next.
        rayon::scope(|_| {
            let workers = &mut self.workers.lock().unwrap_or_else(PoisonError::into_inner);
            // Culling also keeps references to each instance, in lists that grow by doubling.
            let count = context.instances.draw_order.len();
            let bytes = count * (size_of::<VisibleInstance>() + 64);
            let reservation =
                memory::reserve(bytes as u64, format_args!("culling {count} instances"))?;
            let primitives: Vec<_> = self.models.iter().flat_map(|(_, packed)| packed).collect();
            let instance_batches =
                cull::instances(context, &primitives, &context.instances.draw_order);
            drop(reservation);
            let mut instances: Vec<_> = instance_batches.iter().flatten().collect();
            let pyramid = occluder_pass(context, &instances, vis_buffer, workers)?;
            if let Some(pyramid) = &pyramid {
                instances.retain(|instance| !pyramid.occludes(instance.rect, instance.nearest));
            }
            let batches = cull::clusters(context, &instances, pyramid.as_ref())?;
            let mut tiles = bin(scissor, batches.iter().flatten(), vis_buffer);
            let culling = start.elapsed();

            draw_tiles(context, &mut tiles, workers);
            vis_buffer.oit_fragments = gather_oit_fragments(tiles)?;
            let mut stats = RasterStats {
                instances: instances.len() as u64,
                culling,
                ..RasterStats::default()
            };
            for visible in batches.iter().flatten().filter(|visible| visible.is_drawn.load(Relaxed))
            {
                stats.clusters += 1;
                stats.triangles += u64::from(visible.cluster.triangle_count);
            }
            Ok(RasterStats { rasterizing: start.elapsed() - culling, ..stats })
        })
    }
}

/// Concatenates the OIT fragments of all tiles.
fn gather_oit_fragments(tiles: Vec<Tile>) -> Result<Vec<OitFragment>> {
    let lists = tiles.into_iter().filter_map(|tile| tile.oit_fragments).map(|list| list.0);
    let lists = lists.collect::<Result<Vec<_>, _>>()?;
    let count = lists.iter().map(Vec::len).sum();
    let bytes = (count * size_of::<OitFragment>()) as u64;
    let _reservation = memory::reserve(bytes, format_args!("sorting {count} blended fragments"))?;
    let mut oit_fragments = Vec::with_capacity(count);
    lists.into_iter().for_each(|list| oit_fragments.extend(list));
    Ok(oit_fragments)
}

/// Draws the nearest instances into a Hi-Z pyramid, if that is likely to save much work.
fn occluder_pass<'a>(
    context: &ViewContext,
    instances: &[&'a VisibleInstance<'a>],
    vis_buffer: &mut VisibilityBuffer,
    workers: &mut Vec<TileWorker>,
) -> Result<Option<HiZPyramid>> {
    let occludes = context.culls && context.frozen.is_none();
    let occluders = if occludes { occlusion::occluders(instances) } else { Vec::new() };
    if occluders.is_empty() {
        return Ok(None);
    }
    let batches = cull::clusters(context, &occluders, None)?;
    let mut tiles = bin(context.scissor, batches.iter().flatten(), vis_buffer);
    tiles.retain(|tile| !tile.clusters.is_empty());
    tiles.iter_mut().for_each(|tile| tile.farthest = Some(Vec::new()));
    draw_tiles(context, &mut tiles, workers);
    let depths = tiles.iter().map(|tile| (tile.rect, tile.farthest.as_deref().unwrap_or_default()));
    Ok(Some(HiZPyramid::new(context.scissor, depths)))
}

/// Splits the scissor into tiles, from its corner, and lists each tile's clusters in draw order.
fn bin<'a>(
    scissor: Rect,
    clusters: impl Iterator<Item = &'a VisibleCluster<'a>>,
    vis_buffer: &'a mut VisibilityBuffer,
) -> Vec<Tile<'a>> {
    let grid = scissor.cells(scissor.first, TILE);
    let tile = |cell: IVec2| {
        let first = scissor.first + cell * TILE;
        let rect = Rect { first, last: first + TILE - 1 }.intersect(scissor);
        let oit_fragments = (vis_buffer.oit_flags != 0).then(|| mask::OitList(Ok(Vec::new())));
        let rows = Vec::with_capacity(TILE.y as usize);
        Tile { rect, oit_fragments, clusters: Vec::new(), rows, farthest: None }
    };
    let mut tiles: Vec<_> = grid.points().map(tile).collect();
    let columns = grid.size().x as usize;
    for cluster in clusters {
        for cell in cluster.rect.cells(scissor.first, TILE).points() {
            tiles[cell.y as usize * columns + cell.x as usize].clusters.push(cluster);
        }
    }
    let rows = vis_buffer.pixels.chunks_mut(vis_buffer.size.x as usize);
    let rows = rows.skip(scissor.first.y as usize).take(scissor.size().y as usize);
    for (y, row) in rows.enumerate() {
        let row = &mut row[scissor.first.x as usize..=scissor.last.x as usize];
        let tiles = &mut tiles[y / TILE.y as usize * columns..];
        row.chunks_mut(TILE.x as usize).zip(tiles).for_each(|(part, tile)| tile.rows.push(part));
    }
    tiles
}

/// Draws the tiles in parallel, fullest first, so that no thread ends with a long one.
fn draw_tiles(context: &ViewContext, tiles: &mut [Tile], workers: &mut Vec<TileWorker>) {
    tiles.sort_by_key(|tile| Reverse(tile.clusters.len()));
    workers.resize_with(rayon::current_num_threads().min(tiles.len()), TileWorker::default);
    let queue = Mutex::new(tiles.iter_mut());
    let next = || queue.lock().expect("nothing panics under the lock").next();
    workers.par_iter_mut().with_max_len(1).for_each(|worker| {
        while let Some(tile) = next() {
            dispatch!(context.level, simd => worker.draw(simd, context, tile));
        }
    });
}
