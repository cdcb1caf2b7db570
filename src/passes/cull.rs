//! Culling for the three rasterizers: instances, then clusters (meshlets), into lists that keep
//! draw order.

use std::sync::Arc;

use glam::{UVec3, UVec4};

use super::occlusion::Occluders;
use super::{Budget, ViewContext};
use crate::gpu::{Shader, Shaders};
use crate::graph::{Buffer, Graph, Pass, Static};
use crate::shared::{
    self, BufferIndex, CULL_GROUP, CullStats, Culling, InstanceView, Ranges, SCAN_THREADS,
    VisibleCluster,
};

/// The instances that passed culling, with their clusters (meshlets) in batches of up to 32.
pub struct Batches {
    instance_views: Buffer,
    /// Each instance's transform for the drawn view, while culling uses a frozen one. With `None`,
    /// `instance_views` serves both.
    drawn_views: Option<Buffer>,
    draw_order: Static<BufferIndex>,
    firsts: Buffer,
    pub ranges: Buffer,
    capacity: u32,
}

/// The clusters that passed culling.
pub struct VisibleList {
    instance_views: Buffer,
    clusters: Buffer,
    pub ranges: Buffer,
    pub capacity: u32,
}

/// The output list that a [`Culler::scan`] lays out, such as the clusters of a list of batches.
pub(super) struct Children<'a> {
    name: &'a str,
    capacity: u32,
    /// How many items each workgroup of the list's indirect dispatch takes.
    in_group: u32,
    /// The `Ranges` of an earlier list that this one is appended to; `None` starts at offset 0.
    previous: Option<&'a Buffer>,
}

/// The effect that culls instances and clusters.
pub struct Culler {
    instances: Arc<Shader>,
    clusters: Arc<Shader>,
    list: Arc<Shader>,
    reduce: Arc<Shader>,
    scan: Arc<Shader>,
    stats: Arc<Shader>,
}

impl Culler {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            instances: shaders.cull_instances.clone(),
            clusters: shaders.cull_clusters.clone(),
            list: shaders.cull_list.clone(),
            reduce: shaders.cull_reduce.clone(),
            scan: shaders.cull_scan.clone(),
            stats: shaders.cull_stats.clone(),
        }
    }

    pub fn instances(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        occluders: &mut Occluders,
        budget: &mut Budget,
    ) -> Batches {
        let max_batches = context.scene.draw_order.batch_count;
        let batches =
            self.batches(graph, context, occluders, budget.batches.capacity.min(max_batches));
        if batches.capacity < max_batches {
            budget.watch_batches(graph, &batches.ranges);
        }
        batches
    }

    fn batches(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        occluders: &mut Occluders,
        capacity: u32,
    ) -> Batches {
        let order = &context.scene.draw_order;
        let instance_count = order.instance_count();
        let draw_order = graph.import_static("draw order", order.instances.index());
        let mut run = |is_only_for_views: bool| {
            let mut instance_views = graph.buffer::<InstanceView>("instance views", instance_count);
            let mut firsts = graph.buffer::<u32>("batches by instance", instance_count);
            let groups = strided(graph, instance_count);
            let mut pass = graph.compute("cull instances");
            let mut culling = occluders.bind(&mut pass, context);
            if is_only_for_views {
                culling = Culling { view: pass.read(&context.view_buffer), ..culling };
            }
            let push = shared::CullInstances {
                scene: pass.read(&context.tables),
                culling,
                draw_order: pass.read(&draw_order),
                instance_count,
                keeps_all: is_only_for_views.into(),
                instance_views: pass.write(&mut instance_views),
                batch_counts: pass.write(&mut firsts),
            };
            pass.dispatch(&self.instances, groups, push);
            (instance_views, firsts)
        };
        let (instance_views, mut firsts) = run(false);
        let drawn_views = context.frozen.is_some().then(|| run(true).0);

        let classes = graph
            .upload("instance ranges", &Ranges { start: order.class_starts, ..Default::default() });
        let children =
            Children { in_group: task_batches(graph, context), ..Children::new("batch", capacity) };
        let ranges = self.scan(graph, &mut firsts, &classes, children);
        Batches { instance_views, drawn_views, draw_order, firsts, ranges, capacity }
    }

    /// Culls instances and then clusters. In the second pass of occlusion culling, `previous` is
    /// the first pass's list, which is appended to so that its clusters keep their slots.
    pub fn clusters(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        occluders: &mut Occluders,
        previous: Option<VisibleList>,
        budget: &mut Budget,
    ) -> VisibleList {
        let batches = self.instances(graph, context, occluders, budget);
        let order = &context.scene.draw_order;
        let mut passed = graph.buffer::<u32>("passed clusters", batches.capacity);
        let mut firsts = graph.buffer::<u32>("clusters by batch", batches.capacity);

        let groups = strided(graph, batches.capacity);
        let mut pass = graph.compute("cull clusters");
        let push = shared::CullClusters {
            scene: pass.read(&context.tables),
            batches: batches.read(&mut pass, context, occluders),
            passed: pass.write(&mut passed),
            counts: pass.write(&mut firsts),
        };
        pass.dispatch(&self.clusters, groups, push);

        let capacity = budget.clusters.capacity.min(order.cluster_count);
        let follows = previous.as_ref().map(|list| &list.ranges);
        let children = Children { previous: follows, ..Children::new("cluster", capacity) };
        let ranges = self.scan(graph, &mut firsts, &batches.ranges, children);
        if capacity < order.cluster_count {
            budget.watch_visible(graph, &ranges);
        }

        let mut clusters = match previous {
            Some(list) => list.clusters,
            None => graph.buffer::<VisibleCluster>("visible clusters", capacity),
        };
        let mut pass = graph.compute("list clusters");
        let push = shared::ListClusters {
            scene: pass.read(&context.tables),
            batches: batches.read(&mut pass, context, occluders),
            passed: pass.read(&passed),
            firsts: pass.read(&firsts),
            list: pass.write(&mut clusters),
            capacity,
        };
        pass.dispatch(&self.list, groups, push);
        let instance_views = batches.drawn_views.unwrap_or(batches.instance_views);
        VisibleList { instance_views, clusters, ranges, capacity }
    }

    /// Counts what survives the first pass of occlusion culling, into one [`CullStats`]. For a view
    /// that has just been drawn, the second pass would add nothing.
    pub fn count<'a>(&self, graph: &mut Graph<'a>, context: &ViewContext<'a>) -> Buffer {
        let mut occluders = Occluders::first(graph, context);
        let batches = self.batches(graph, context, &mut occluders, u32::MAX);
        let mut cull_stats = graph.buffer::<CullStats>("cull stats", 1);
        graph.fill("clear cull stats", [(&mut cull_stats, 0)]);
        let groups = strided(graph, context.scene.draw_order.batch_count);
        let mut pass = graph.compute("count cull stats");
        let push = shared::CountCullStats {
            scene: pass.read(&context.tables),
            batches: batches.read(&mut pass, context, &mut occluders),
            cull_stats: pass.read_write(&mut cull_stats),
        };
        pass.dispatch(&self.stats, groups, push);
        cull_stats
    }

    /// Turns each item's count of children into an offset, in place, by an exclusive prefix sum.
    /// `ranges` divides the items by material class; the result does so for the children.
    pub(super) fn scan(
        &self,
        graph: &mut Graph,
        counts: &mut Buffer,
        ranges: &Buffer,
        Children { name, capacity, in_group, previous }: Children,
    ) -> Buffer {
        let mut child_ranges = graph.buffer::<Ranges>(&format!("{name} ranges"), 1);
        let groups = UVec3::new(scan_groups(graph, counts.len::<u32>()), 1, 1);
        let group_sums = (groups.x > 1).then(|| {
            let mut sums = graph.buffer::<UVec4>(&format!("{name} sums"), groups.x);
            let mut pass = graph.compute(&format!("reduce {name} counts"));
            let (counts, ranges) = (pass.read(&*counts), pass.read(ranges));
            let push = shared::Scan {
                counts,
                ranges,
                group_sums: pass.write(&mut sums),
                ..Default::default()
            };
            pass.dispatch(&self.reduce, groups, push);
            sums
        });
        let mut pass = graph.compute(&format!("sum {name} counts"));
        let push = shared::Scan {
            counts: pass.read_write(counts),
            ranges: pass.read(ranges),
            group_sums: pass.read_optional(group_sums.as_ref()),
            child_ranges: pass.write(&mut child_ranges),
            child_capacity: capacity,
            group_children: in_group,
            previous: pass.read_optional(previous),
        };
        pass.dispatch(&self.scan, groups, push);
        child_ranges
    }
}

impl<'a> Children<'a> {
    pub fn new(name: &'a str, capacity: u32) -> Self {
        Self { name, capacity, in_group: 1, previous: None }
    }
}

/// The workgroups of a prefix sum over at most `max_items`. A second dispatch pays only once each thread has several.
fn scan_groups(graph: &Graph, max_items: u32) -> u32 {
    let (thread_items, max_groups) =
        if graph.device.limits().is_software { (256, 8) } else { (8, SCAN_THREADS) };
    max_items.div_ceil(thread_items * SCAN_THREADS).clamp(1, max_groups)
}

/// How many batches of clusters one task workgroup culls. A software device stalls all its threads
/// between workgroups, yet slows if one launches many full clusters, as is rare with many
/// instances.
pub(super) fn task_batches(graph: &Graph, context: &ViewContext) -> u32 {
    match (graph.device.limits().is_software, context.scene.draw_order.instance_count()) {
        (true, 1024..) => 32,
        (true, _) => 4,
        (false, _) => 2,
    }
}

/// The dispatch size for a grid-stride loop over at most `max_items`. Most frames have far fewer,
/// and a software device pays for each workgroup that finds nothing to do.
pub(super) fn strided(graph: &Graph, max_items: u32) -> UVec3 {
    let max_groups = if graph.device.limits().is_software { 16 } else { 4096 };
    UVec3::new(max_items.div_ceil(CULL_GROUP).min(max_groups), 1, 1)
}

impl Batches {
    pub fn read(
        &self,
        pass: &mut Pass,
        context: &ViewContext,
        occluders: &mut Occluders,
    ) -> shared::Batches {
        shared::Batches {
            culling: occluders.bind(pass, context),
            instance_views: pass.read(&self.instance_views),
            draw_order: pass.read(&self.draw_order),
            firsts: pass.read(&self.firsts),
            ranges: pass.read(&self.ranges),
            instance_count: context.scene.draw_order.instance_count(),
        }
    }

    pub fn drawn_views(&self) -> &Buffer {
        self.drawn_views.as_ref().unwrap_or(&self.instance_views)
    }
}

impl VisibleList {
    pub fn read(&self, pass: &mut Pass) -> shared::VisibleList {
        shared::VisibleList {
            instance_views: pass.read(&self.instance_views),
            clusters: pass.read(&self.clusters),
            ranges: pass.read(&self.ranges),
        }
    }
}
