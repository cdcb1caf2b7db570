//! The tile-based rasterizer of Gaussian splats (Kerbl et al. 2023).
//!
//! The paper sorts every pair of a splat and a tile by a 64-bit key. Here the splats are sorted by depth first, and
//! their pairs then by tile alone, which gives the same order for fewer passes over the pairs.

use std::sync::Arc;

use glam::{UVec2, UVec3};
use triptych_scene::Backdrop;

use super::{Budget, ViewContext};
use crate::gpu::{Format, Shader, Shaders};
use crate::graph::{Buffer, Graph, Image};
use crate::shared::{
    BinSplats, BlendSplats, CHUNK_TRIANGLES, CompositeSplats, FindTileRanges, ProjectSplats,
    ProjectedSplat, RADIX, RADIX_BITS, SPLAT_THREADS, SPLAT_TILE, SortDigit, SurfaceDepths,
};

/// The effect that blends Gaussian splats.
pub struct SplatRasterizer {
    project: Arc<Shader>,
    histogram: Arc<Shader>,
    scatter: Arc<Shader>,
    bin: Arc<Shader>,
    ranges: Arc<Shader>,
    depths: Arc<Shader>,
    blend: Arc<Shader>,
    composite: Arc<Shader>,
}

/// A view's blended splats, as `shaders/splats/blend.comp` leaves them.
pub struct SplatLayer {
    layer: Image,
    behind: Image,
}

impl SplatRasterizer {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            project: shaders.splats_project.clone(),
            histogram: shaders.splats_histogram.clone(),
            scatter: shaders.splats_scatter.clone(),
            bin: shaders.splats_bin.clone(),
            ranges: shaders.splats_ranges.clone(),
            depths: shaders.splats_depths.clone(),
            blend: shaders.splats_blend.clone(),
            composite: shaders.splats_composite.clone(),
        }
    }

    /// Blends the scene's splats, if it has any, and gives `visibility` the IDs of those that hide its surfaces. That
    /// must cover the whole view, with every surface opaque. The alpha of `radiance` is their coverage.
    pub fn draw(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        budget: &mut Budget,
        (visibility, radiance): (&mut Image, Option<&Image>),
    ) -> Option<SplatLayer> {
        let (splats, size) = (context.scene.elements.splats.as_ref()?, context.view.size);
        let batches = graph.import_static("batches of splats", splats.batches.index());
        let mut projected = graph.buffer::<ProjectedSplat>("projected splats", splats.count);
        let mut tiles = graph.buffer::<UVec2>("tiles of each splat", splats.count);
        let mut by_depth = graph.buffer::<UVec2>("splats by depth", splats.count);
        let columns =
            if graph.device.limits().is_software { 8 } else { CHUNK_TRIANGLES / SPLAT_THREADS };
        let mut pass = graph.compute("project splats");
        let push = ProjectSplats {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            batches: pass.read(&batches),
            batch_count: splats.batch_count,
            projected: pass.write(&mut projected),
            tiles: pass.write(&mut tiles),
            entries: pass.write(&mut by_depth),
        };
        let columns = columns.min(splats.count.div_ceil(SPLAT_THREADS));
        pass.dispatch(&self.project, UVec3::new(columns, splats.batch_count.min(1024), 1), push);

        let by_depth = self.sort(graph, "splats by depth", by_depth, None, u32::BITS);
        let tile_count = size.map(|side| side.div_ceil(SPLAT_TILE)).element_product();
        let (pairs, entry_count) =
            self.bin(graph, context, budget, (&by_depth, &tiles), tile_count);
        let pairs = self.sort(
            graph,
            "splats by tile",
            pairs,
            Some(&entry_count),
            tile_count.next_power_of_two().ilog2(),
        );
        let starts = self.find_ranges(graph, (&pairs, &entry_count), tile_count);
        let depths = splats.has_surfaces.then(|| self.surface_depths(graph, context, visibility));

        let mut layer = graph.image("splats", size, Format::Rgba32Float);
        let mut behind = graph.image("splats behind surfaces", size, Format::R32Float);
        let mut pass = graph.compute("blend splats");
        let push = BlendSplats {
            view: pass.read(&context.view_buffer),
            batches: pass.read(&batches),
            batch_count: splats.batch_count,
            projected: pass.read(&projected),
            entries: pass.read(&pairs),
            starts: pass.read(&starts),
            depths: pass.read_optional(depths.as_ref()),
            radiance: pass.read_optional(radiance),
            layer: pass.write(&mut layer),
            behind: pass.write(&mut behind),
            visibility: pass.read_write(visibility),
        };
        pass.dispatch_pixels(&self.blend, size, push);
        Some(SplatLayer { layer, behind })
    }

    /// Writes `from` with the splats over it to `to`. Both hold 8-bit display values, or both radiance.
    pub fn composite(
        &self,
        graph: &mut Graph,
        splats: &SplatLayer,
        backdrop: Backdrop,
        from: &Image,
        to: &mut Image,
    ) {
        let is_radiance = from.format != Format::Rgba8;
        let mut pass = graph.compute(if is_radiance {
            "splats over radiance"
        } else {
            "splats over the picture"
        });
        let push = CompositeSplats {
            background: backdrop.rgba(),
            size: from.size,
            shows_sky: (backdrop == Backdrop::Sky).into(),
            layer: pass.read(&splats.layer),
            behind: pass.read(&splats.behind),
            from: pass.read(from),
            to: pass.write(to),
            is_radiance: is_radiance.into(),
        };
        pass.dispatch_pixels(&self.composite, from.size, push);
    }

    /// Sorts keys with values by the low `bits` of the keys. Without an `entry_count`, the entries fill their buffer.
    fn sort(
        &self,
        graph: &mut Graph,
        name: &str,
        mut from: Buffer,
        entry_count: Option<&Buffer>,
        bits: u32,
    ) -> Buffer {
        let capacity = from.len::<UVec2>();
        let groups = partitions(graph, capacity);
        let mut to = graph.buffer::<UVec2>(&format!("{name} (the other half)"), capacity);
        let mut histograms = graph.buffer::<u32>(&format!("digits of {name}"), groups.x * RADIX);
        for shift in (0..bits).step_by(RADIX_BITS as usize) {
            let mut pass = graph.compute(&format!("count digits of {name}"));
            let push = SortDigit {
                from: pass.read(&from),
                histograms: pass.write(&mut histograms),
                entry_count: pass.read_optional(entry_count),
                capacity,
                shift,
                ..Default::default()
            };
            pass.dispatch(&self.histogram, groups, push);
            let mut pass = graph.compute(&format!("sort {name}"));
            let push = SortDigit {
                from: pass.read(&from),
                to: pass.write(&mut to),
                histograms: pass.read(&histograms),
                entry_count: pass.read_optional(entry_count),
                ..push
            };
            pass.dispatch(&self.scatter, groups, push);
            std::mem::swap(&mut from, &mut to);
        }
        from
    }

    /// Lists the pairs of a tile and a splat in it, from near to far. Returns them, and their number.
    fn bin(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        budget: &mut Budget,
        (order, tiles): (&Buffer, &Buffer),
        tile_count: u32,
    ) -> (Buffer, Buffer) {
        let splat_count = order.len::<UVec2>();
        let (groups, capacity) = (partitions(graph, splat_count), budget.splat_tiles.capacity);
        let capacity = capacity.min(splat_count.saturating_mul(tile_count));
        let mut group_counts = graph.buffer::<u32>("tiles under each workgroup's splats", groups.x);
        let mut pairs = graph.buffer::<UVec2>("splats by tile", capacity);
        let mut entry_count = graph.buffer::<u32>("number of splats by tile", 1);
        for writes_entries in [false, true] {
            let mut pass =
                graph.compute(if writes_entries { "bin splats" } else { "count tiles of splats" });
            let mut push = BinSplats {
                view: pass.read(&context.view_buffer),
                order: pass.read(order),
                splat_count,
                tiles: pass.read(tiles),
                group_counts: if writes_entries {
                    pass.read(&group_counts)
                } else {
                    pass.write(&mut group_counts)
                },
                capacity,
                ..Default::default()
            };
            if writes_entries {
                (push.entries, push.entry_count) =
                    (pass.write(&mut pairs), pass.write(&mut entry_count));
            }
            pass.dispatch(&self.bin, groups, push);
        }
        budget.watch_splats(graph, &entry_count);
        (pairs, entry_count)
    }

    fn find_ranges(
        &self,
        graph: &mut Graph,
        (pairs, entry_count): (&Buffer, &Buffer),
        tile_count: u32,
    ) -> Buffer {
        let mut starts = graph.buffer::<u32>("first splat of each tile", tile_count + 1);
        let mut pass = graph.compute("find tiles' splats");
        let push = FindTileRanges {
            entries: pass.read(pairs),
            entry_count: pass.read(entry_count),
            capacity: pairs.len::<UVec2>(),
            tile_count,
            starts: pass.write(&mut starts),
        };
        pass.dispatch(&self.ranges, UVec3::new(tile_count / SPLAT_THREADS + 1, 1, 1), push);
        starts
    }

    fn surface_depths(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        visibility: &Image,
    ) -> Image {
        let mut depths = graph.image("depths of surfaces", visibility.size, Format::R32Float);
        let mut pass = graph.compute("find depths of surfaces");
        let push = SurfaceDepths {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            visibility: pass.read(visibility),
            depths: pass.write(&mut depths),
        };
        pass.dispatch_pixels(&self.depths, visibility.size, push);
        depths
    }
}

/// The workgroups among which a list is divided. Each sums the counts of all the others, so there are few.
fn partitions(graph: &Graph, count: u32) -> UVec3 {
    let max_groups = if graph.device.limits().is_software { 16 } else { 512 };
    UVec3::new(count.div_ceil(8 * SPLAT_THREADS).clamp(1, max_groups), 1, 1)
}
