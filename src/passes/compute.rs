//! The `compute` pipeline: a software rasterizer in compute shaders.
//!
//! Small triangles take a thread each, and keep the nearest fragment with an atomic maximum. Large
//! and clipped ones are queued, set up and binned; then each tile draws its own in registers, and
//! resolves both kinds into the visibility buffer.

use std::sync::Arc;

use glam::{UVec2, UVec3};

use super::cull::{Culler, VisibleList};
use super::hi_z::Depths;
use super::occlusion::Occluders;
use super::{Budget, ViewContext, VisibilityBuffer};
use crate::gpu::{Feature, Limits, Shader, Shaders};
use crate::graph::{Buffer, Graph};
use crate::shared::{
    BinLarge, CLASS_COUNT, CLASS_MASKED, CLUSTER_TRIANGLES, DrawSmall, DrawTiles, LargeTriangle,
    Link, NONE, RasterCounts, SetUpLarge, TILE_SIZE, View,
};

/// The compute rasterizer's work sizes for one device. None changes which pixels a triangle covers.
struct Tuning {
    /// The number of workgroups in a dispatch that runs a grid-stride loop over a list.
    groups: u32,
    threads_per_cluster: u32,
    threads_per_large_triangle: u32,
    /// The largest side, in pixels, of a triangle that one thread draws. Larger ones are binned.
    small_size: u32,
    links_per_reservation: u32,
    pixels_per_thread: u32,
}

/// The effect that fills the visibility buffer with compute shaders.
pub struct ComputeRasterizer {
    culler: Culler,
    small_64: Arc<Shader>,
    small_32: Arc<Shader>,
    setup: Arc<Shader>,
    bin: Arc<Shader>,
    tiles: Arc<Shader>,
}

impl ComputeRasterizer {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            culler: Culler::new(shaders),
            small_64: shaders.compute_small_64.clone(),
            small_32: shaders.compute_small_32.clone(),
            setup: shaders.compute_setup.clone(),
            bin: shaders.compute_bin.clone(),
            tiles: shaders.compute_tiles.clone(),
        }
    }

    pub fn visibility<'a>(
        &self,
        graph: &mut Graph<'a>,
        context: &ViewContext<'a>,
        budget: &mut Budget,
        target: &mut VisibilityBuffer,
    ) {
        let mut first = Occluders::first(graph, context);
        let list = self.culler.clusters(graph, context, &mut first, None, budget);
        // One descriptor may not cover the keys of a very large picture.
        let row_bytes = size_of::<u64>() as u64
            * u64::from(context.scissor_size().x.next_multiple_of(TILE_SIZE));
        let rows = (graph.device.limits().buffer_range / row_bytes) as u32 / TILE_SIZE * TILE_SIZE;
        let mut last = None;
        for view in context.bands(rows) {
            let mut band = Band::cleared(self, graph, context, &list, view, None);
            let depths = band.draw(graph, budget, first.wants_depths(context), target);
            last = Some((band.keys, depths));
        }

        // A picture that has a pyramid is one band.
        let Some((keys, depths)) = last else { return };
        if let Some(mut second) = first.next(graph, context, depths) {
            let list = self.culler.clusters(graph, context, &mut second, Some(list), budget);
            Band::cleared(self, graph, context, &list, context.view, Some(keys))
                .draw(graph, budget, false, target);
        }
    }
}

/// The largest side, in pixels, of a triangle that this device's rasterizer takes as small.
pub(super) fn small_size(limits: &Limits) -> u32 {
    Tuning::of(limits).small_size
}

impl Tuning {
    fn of(limits: &Limits) -> Self {
        let subgroup = limits.subgroup_size.min(CLUSTER_TRIANGLES);
        if limits.is_software {
            // Every subgroup pays for loading what is uniform, so each should do much with it.
            Self {
                groups: 32,
                threads_per_cluster: subgroup,
                threads_per_large_triangle: subgroup,
                small_size: 20,
                links_per_reservation: 64,
                pixels_per_thread: TILE_SIZE,
            }
        } else {
            Self {
                groups: 1024,
                threads_per_cluster: CLUSTER_TRIANGLES,
                threads_per_large_triangle: 128,
                small_size: 8,
                links_per_reservation: 1,
                pixels_per_thread: 2,
            }
        }
    }

    fn strided(&self) -> UVec3 {
        UVec3::new(self.groups, 1, 1)
    }
}

/// The buffers that the compute rasterizer's passes share for one band of the picture's rows.
struct Band<'b> {
    shaders: &'b ComputeRasterizer,
    context: &'b ViewContext<'b>,
    list: &'b VisibleList,
    tuning: Tuning,
    view: Buffer,
    tiles: UVec2,
    /// Each pixel's 64-bit key: depth in the high half, and the ID in the low.
    keys: Buffer,
    /// For each tile, whether the second pass of occlusion culling draws in it, so that it must be
    /// resolved again; `None` in the first pass.
    touched: Option<Buffer>,
    counts: Buffer,
    /// For each tile, the head of its linked list of large triangles.
    heads: Buffer,
}

impl<'b> Band<'b> {
    /// Allocates and clears a band's buffers. In the second pass of occlusion culling, `previous`
    /// holds the first pass's depth and ID keys, which are kept.
    fn cleared(
        shaders: &'b ComputeRasterizer,
        graph: &mut Graph,
        context: &'b ViewContext,
        list: &'b VisibleList,
        view: View,
        previous: Option<Buffer>,
    ) -> Self {
        let tiles = (view.scissor_end - view.scissor_min).map(|side| side.div_ceil(TILE_SIZE));
        let mut counts = graph.buffer::<RasterCounts>("raster counts", 1);
        let mut heads = graph.buffer::<u32>("tile lists", tiles.element_product());
        let mut zeros = match previous {
            Some(_) => graph.buffer::<u32>("touched tiles", tiles.element_product()),
            None => {
                graph.buffer::<u64>("depth and ID", tiles.element_product() * TILE_SIZE * TILE_SIZE)
            }
        };
        graph.fill("clear", [(&mut zeros, 0), (&mut counts, 0), (&mut heads, NONE)]);
        let (keys, touched) = match previous {
            Some(keys) => (keys, Some(zeros)),
            None => (zeros, None),
        };
        let (tuning, view) =
            (Tuning::of(graph.device.limits()), graph.upload("view of the band", &view));
        Self { shaders, context, list, tuning, view, tiles, keys, touched, counts, heads }
    }

    fn draw(
        &mut self,
        graph: &mut Graph,
        budget: &mut Budget,
        keeps_depths: bool,
        target: &mut VisibilityBuffer,
    ) -> Option<Depths> {
        let queue = self.draw_small(graph, budget.large_triangles.capacity, target);
        let triangles = self.set_up_large(graph, &queue, budget.large_triangles.capacity);
        let links = self.bin_large(graph, &triangles, budget);
        let (rows, size) = (self.tuning.pixels_per_thread, self.context.view.size);
        let mut farthest = keeps_depths
            .then(|| graph.buffer::<f32>("farthest depths", size.x * size.y.div_ceil(rows)));
        self.draw_tiles(graph, &triangles, &links, farthest.as_mut(), target);
        budget.watch_raster(graph, &self.counts);
        farthest.map(|buffer| Depths { buffer, rows })
    }

    /// Rasterizes the small triangles, and returns the queue of large and clipped ones.
    fn draw_small(
        &mut self,
        graph: &mut Graph,
        queue_capacity: u32,
        target: &mut VisibilityBuffer,
    ) -> Buffer {
        let mut queue = graph.buffer::<u32>("large triangle queue", queue_capacity);
        let (shader, rounds) = match graph.device.features.has(Feature::Atomics64) {
            true => (&self.shaders.small_64, [""].as_slice()),
            false => (&self.shaders.small_32, [": depth", ": IDs"].as_slice()),
        };
        let kinds = [
            ("small triangles", 0..CLASS_MASKED),
            ("small masked triangles", CLASS_MASKED..CLASS_COUNT),
        ];
        for (second_pass, round) in (0..).zip(rounds) {
            for (name, classes) in
                kinds.iter().filter(|(_, classes)| self.context.scene.draw_order.has_any(classes))
            {
                let mut pass = graph.compute(&format!("{name}{round}"));
                let push = DrawSmall {
                    scene: pass.read(&self.context.tables),
                    view: pass.read(&self.view),
                    list: self.list.read(&mut pass),
                    first_class: classes.start,
                    end_class: classes.end,
                    second_pass,
                    keys: pass.read_write(&mut self.keys),
                    touched: self
                        .touched
                        .as_mut()
                        .map(|touched| pass.read_write(touched))
                        .unwrap_or_default(),
                    counts: pass.read_write(&mut self.counts),
                    queue: pass.write(&mut queue),
                    queue_capacity,
                    oit: target.oit_writer(&mut pass),
                };
                let Tuning { threads_per_cluster, small_size, .. } = self.tuning;
                let program = shader.specialized([
                    threads_per_cluster,
                    (classes.start == CLASS_MASKED).into(),
                    small_size,
                ]);
                pass.dispatch(
                    program,
                    self.tuning.strided().min(UVec3::splat(self.list.capacity)),
                    push,
                );
            }
        }
        queue
    }

    fn set_up_large(&mut self, graph: &mut Graph, queue: &Buffer, capacity: u32) -> Buffer {
        let mut triangles = graph.buffer::<LargeTriangle>("large triangles", capacity);
        let mut pass = graph.compute("set up large triangles");
        let push = SetUpLarge {
            scene: pass.read(&self.context.tables),
            view: pass.read(&self.view),
            list: self.list.read(&mut pass),
            queue: pass.read(queue),
            counts: pass.read_write(&mut self.counts),
            triangles: pass.write(&mut triangles),
            capacity,
        };
        let program = self.shaders.setup.specialized([self.tuning.threads_per_large_triangle]);
        pass.dispatch(program, self.tuning.strided(), push);
        triangles
    }

    /// Bins the large triangles into a linked list for each tile, and returns the lists' nodes.
    fn bin_large(&mut self, graph: &mut Graph, triangles: &Buffer, budget: &Budget) -> Buffer {
        let mut links = graph.buffer::<Link>("tile links", budget.links.capacity);
        let mut pass = graph.compute("bin large triangles");
        let push = BinLarge {
            view: pass.read(&self.view),
            triangles: pass.read(triangles),
            triangle_capacity: budget.large_triangles.capacity,
            counts: pass.read_write(&mut self.counts),
            heads: pass.read_write(&mut self.heads),
            links: pass.write(&mut links),
            link_capacity: budget.links.capacity,
        };
        let Tuning { threads_per_large_triangle, links_per_reservation, .. } = self.tuning;
        let program =
            self.shaders.bin.specialized([threads_per_large_triangle, links_per_reservation]);
        pass.dispatch(program, self.tuning.strided(), push);
        links
    }

    fn draw_tiles(
        &mut self,
        graph: &mut Graph,
        triangles: &Buffer,
        links: &Buffer,
        farthest: Option<&mut Buffer>,
        target: &mut VisibilityBuffer,
    ) {
        let mut pass = graph.compute("draw tiles and resolve");
        let push = DrawTiles {
            scene: pass.read(&self.context.tables),
            view: pass.read(&self.view),
            list: self.list.read(&mut pass),
            keys: match farthest {
                Some(_) => pass.read_write(&mut self.keys),
                None => pass.read(&self.keys),
            },
            touched: pass.read_optional(self.touched.as_ref()),
            farthest: farthest.map(|depths| pass.write(depths)).unwrap_or_default(),
            triangles: pass.read(triangles),
            heads: pass.read(&self.heads),
            links: pass.read(links),
            visibility: pass.write(&mut target.image),
            oit: target.oit_writer(&mut pass),
        };
        let rows = self.tuning.pixels_per_thread;
        let any_masked = self.context.scene.draw_order.has_any(&(CLASS_MASKED..CLASS_COUNT));
        let program = self.shaders.tiles.specialized([TILE_SIZE / rows, rows, any_masked.into()]);
        pass.dispatch(program, self.tiles.extend(1), push);
    }
}
