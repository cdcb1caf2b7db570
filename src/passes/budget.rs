//! The capacities of the lists that the device fills.
//!
//! A frame reports how much room each list wanted. If one overflowed, the budget grows and the
//! frame must be done again, so geometry is never dropped.

use anyhow::{Result, ensure};
use glam::UVec2;

use crate::gpu::Limits;
use crate::graph::{Buffer, Finished, Graph, Readback};
use crate::shared::{
    CLUSTER_BITS, Fragment, LargeTriangle, Link, RUN_CLUSTERS, Ranges, RasterCounts, VisibleCluster,
};

/// The capacity of each list that the device fills, which grows when a frame overflows it.
pub struct Budget {
    pub(super) batches: List,
    pub(super) clusters: List,
    pub(super) large_triangles: List,
    pub(super) links: List,
    pub(super) fragments: List,
    pub(super) splat_tiles: List,
    /// The most pixels that one frame may gather OIT fragments for, so that they fit their list.
    pub blended_pixels: u32,
    /// The readbacks of list lengths in the frame that is being declared.
    reports: Vec<Report>,
}

pub(super) struct List {
    pub capacity: u32,
    limit: u32,
    what: &'static str,
    /// What the user can do when the list is at its limit.
    advice: &'static str,
}

/// One frame's readbacks of the capacity that each GPU-filled list needed, to detect overflow.
#[derive(Default)]
pub struct Reports(Vec<Report>);

enum Report {
    Batches(Readback),
    Visible(Readback),
    Raster(Readback),
    Splats(Readback),
    /// The OIT fragment count, with the size in pixels of the band of rows that it is for.
    OitLists(Readback, UVec2),
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        let list = |what, item_size: usize, capacity: u32, max_items: u32| {
            let limit = (limits.buffer_range / item_size as u64).min(max_items.into()) as u32;
            let advice = "`Settings::lod_error` 1 draws far fewer, and the rt and query pipelines have no such limit";
            List { capacity: capacity.min(limit), limit, what, advice }
        };
        // An ID has 32 bits for the cluster's slot and the triangle, and one value for "empty".
        let slots = u32::MAX >> CLUSTER_BITS;
        let fragments =
            list("blended fragments in one row", size_of::<Fragment>(), 1 << 18, 1 << 25);
        let fragments_limit = fragments.limit;
        // A batch may be a task workgroup, and the rows of a draw may add up to a few more.
        let batches = Some(limits.max_task_groups)
            .filter(|&groups| groups > 0)
            .unwrap_or(u32::MAX)
            .min(1 << 24);
        Self {
            batches: list("batches of clusters in view", 4, 1 << 18, batches - 512),
            clusters: list("clusters in view", size_of::<VisibleCluster>(), RUN_CLUSTERS, slots),
            large_triangles: list(
                "large triangles in view",
                size_of::<LargeTriangle>(),
                1 << 16,
                1 << 30,
            ),
            links: list("tiles under large triangles", size_of::<Link>(), 1 << 19, 1 << 30),
            fragments,
            splat_tiles: List {
                advice: "a smaller `Settings::size` has fewer, and `Pipeline::Cpu` has no such limit",
                ..list("tiles under splats", size_of::<UVec2>(), 1 << 20, 1 << 30)
            },
            blended_pixels: fragments_limit,
            reports: Vec::new(),
        }
    }

    pub(super) fn watch_batches(&mut self, graph: &mut Graph, ranges: &Buffer) {
        self.reports.push(Report::Batches(graph.read_back_buffer(ranges)));
    }

    pub(super) fn watch_visible(&mut self, graph: &mut Graph, ranges: &Buffer) {
        self.reports.push(Report::Visible(graph.read_back_buffer(ranges)));
    }

    pub(super) fn watch_raster(&mut self, graph: &mut Graph, counts: &Buffer) {
        self.reports.push(Report::Raster(graph.read_back_buffer(counts)));
    }

    pub(super) fn watch_splats(&mut self, graph: &mut Graph, length: &Buffer) {
        self.reports.push(Report::Splats(graph.read_back_buffer(length)));
    }

    pub(super) fn watch_fragments(&mut self, graph: &mut Graph, count: &Buffer, band: UVec2) {
        self.reports.push(Report::OitLists(graph.read_back_buffer(count), band));
    }

    /// Takes the readbacks of list lengths of the frame that has just been declared.
    pub fn take_reports(&mut self) -> Reports {
        Reports(std::mem::take(&mut self.reports))
    }

    /// Returns whether no GPU-filled list overflowed in `frame`, and grows any that did. After an
    /// overflow, frames already in flight used the old capacities and must be redone too.
    pub fn lists_fit(&mut self, reports: Reports, frame: &Finished) -> Result<bool> {
        let mut lists_fit = true;
        for report in reports.0 {
            match report {
                Report::Batches(ranges) => {
                    lists_fit &= self.batches.grow_to_fit(frame.read::<Ranges>(ranges)[0].wanted)?
                }
                Report::Visible(ranges) => {
                    lists_fit &=
                        self.clusters.grow_to_fit(frame.read::<Ranges>(ranges)[0].wanted)?
                }
                Report::OitLists(count, band) => {
                    let (wanted, limit) = (frame.read::<u32>(count)[0], self.fragments.limit);
                    lists_fit &= self.fragments.grow_to_fit(wanted.min(limit))? && wanted <= limit;
                    if wanted > limit {
                        ensure!(
                            band.y > 1,
                            "one row of the picture has {wanted} blended fragments, and this \
                             device has room for {limit}; a smaller `Settings::size` has fewer"
                        );
                        self.blended_pixels = self.blended_pixels.min(band.element_product()) / 2;
                    }
                }
                Report::Splats(length) => {
                    lists_fit &= self.splat_tiles.grow_to_fit(frame.read::<u32>(length)[0])?
                }
                Report::Raster(counts) => {
                    let RasterCounts { queued, clipped, links } = frame.read(counts)[0];
                    lists_fit &=
                        self.large_triangles.grow_to_fit(queued.saturating_add(clipped))?;
                    lists_fit &= self.links.grow_to_fit(links)?;
                }
            }
        }
        Ok(lists_fit)
    }
}

impl List {
    /// Grows the list to hold `wanted` items, and returns whether they already fitted.
    fn grow_to_fit(&mut self, wanted: u32) -> Result<bool> {
        let Self { capacity, limit, what, advice } = *self;
        ensure!(
            wanted <= limit,
            "there are {wanted} {what}, and this device has room for {limit}; {advice}"
        );
        if wanted > capacity {
            self.capacity = wanted.saturating_add(wanted / 4).min(limit);
        }
        Ok(wanted <= capacity)
    }
}
