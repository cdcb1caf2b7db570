//! Culling for the three rasterizers: instances, then clusters, into lists that keep draw order.

use glam::UVec3;

use super::{Budget, Shot};
use crate::gpu::shaders;
use crate::graph::{Buffer, Graph, Pass, Static};
use crate::shared::{
    self, BufferIndex, CULL_INSTANCES_GROUP, InstanceView, Ranges, Survivors, VisibleCluster,
};

/// The instances in the frustum, as batches of their clusters.
pub struct Batches {
    instance_views: Buffer,
    draw_order: Static<BufferIndex>,
    firsts: Buffer,
    pub ranges: Buffer,
    instance_count: u32,
}

/// The clusters that may be seen.
pub struct VisibleList {
    instance_views: Buffer,
    clusters: Buffer,
    ranges: Buffer,
    pub capacity: u32,
}

pub fn instances(graph: &mut Graph, shot: &Shot) -> Batches {
    let order = &shot.scene.draw_order;
    let instance_count = order.instance_count();
    let draw_order = graph.import_static("draw order", order.instances.index());
    let mut instance_views = graph.buffer::<InstanceView>("instance views", instance_count);
    let mut firsts = graph.buffer::<u32>("batches by instance", instance_count);

    let mut pass = graph.compute("cull instances");
    let push = shared::CullInstances {
        scene: pass.read(&shot.tables),
        view: pass.read(&shot.view_buffer),
        draw_order: pass.read(&draw_order),
        instance_count,
        instance_views: pass.write(&mut instance_views),
        batch_counts: pass.write(&mut firsts),
    };
    pass.dispatch(
        &shaders::CULL_INSTANCES,
        groups(instance_count.div_ceil(CULL_INSTANCES_GROUP)),
        push,
    );

    let classes = graph
        .upload("instance ranges", &Ranges { start: order.class_starts, ..Default::default() });
    let ranges = scan(graph, "batch", &mut firsts, &classes, u32::MAX);
    Batches { instance_views, draw_order, firsts, ranges, instance_count }
}

pub fn clusters(graph: &mut Graph, shot: &Shot, budget: &mut Budget) -> VisibleList {
    let batches = instances(graph, shot);
    let order = &shot.scene.draw_order;
    let mut passed = graph.buffer::<u32>("passed clusters", order.batch_count);
    let mut firsts = graph.buffer::<u32>("clusters by batch", order.batch_count);

    let mut pass = graph.compute("cull clusters");
    let push = shared::CullClusters {
        scene: pass.read(&shot.tables),
        view: pass.read(&shot.view_buffer),
        batches: batches.read(&mut pass),
        cones: shot.culls_cones.into(),
        passed: pass.write(&mut passed),
        counts: pass.write(&mut firsts),
    };
    pass.dispatch(&shaders::CULL_CLUSTERS, groups(order.batch_count), push);

    let capacity = budget.clusters.capacity.min(order.cluster_count);
    let ranges = scan(graph, "cluster", &mut firsts, &batches.ranges, capacity);
    if capacity < order.cluster_count {
        budget.watch_visible(graph, &ranges);
    }

    let mut clusters = graph.buffer::<VisibleCluster>("visible clusters", capacity);
    let mut pass = graph.compute("list clusters");
    let push = shared::ListClusters {
        scene: pass.read(&shot.tables),
        batches: batches.read(&mut pass),
        passed: pass.read(&passed),
        firsts: pass.read(&firsts),
        list: pass.write(&mut clusters),
        capacity,
    };
    pass.dispatch(&shaders::CULL_LIST, groups(order.batch_count), push);
    VisibleList { instance_views: batches.instance_views, clusters, ranges, capacity }
}

/// Counts what culling leaves, into one [`Survivors`].
pub fn census(graph: &mut Graph, shot: &Shot) -> Buffer {
    let batches = instances(graph, shot);
    let mut survivors = graph.buffer::<Survivors>("survivors", 1);
    graph.fill("clear survivors", [(&mut survivors, 0)]);
    let mut pass = graph.compute("count survivors");
    let push = shared::TakeCensus {
        scene: pass.read(&shot.tables),
        view: pass.read(&shot.view_buffer),
        batches: batches.read(&mut pass),
        cones: shot.culls_cones.into(),
        survivors: pass.read_write(&mut survivors),
    };
    let batch_count = shot.scene.draw_order.batch_count;
    pass.dispatch(&shaders::CULL_CENSUS, groups(batch_count.div_ceil(shared::CENSUS_GROUP)), push);
    survivors
}

/// Turns counts of children into their first places, and returns the children's ranges.
fn scan(
    graph: &mut Graph,
    child: &str,
    counts: &mut Buffer,
    ranges: &Buffer,
    child_capacity: u32,
) -> Buffer {
    let mut child_ranges = graph.buffer::<Ranges>(&format!("{child} ranges"), 1);
    let mut pass = graph.compute(&format!("sum {child} counts"));
    let push = shared::Scan {
        counts: pass.read_write(counts),
        ranges: pass.read(ranges),
        child_ranges: pass.write(&mut child_ranges),
        child_capacity,
    };
    pass.dispatch(&shaders::CULL_SCAN, UVec3::ONE, push);
    child_ranges
}

/// For shaders that stride over their work, which may be more than a dispatch can hold.
fn groups(wanted: u32) -> UVec3 {
    UVec3::new(wanted.min(u16::MAX.into()), 1, 1)
}

impl Batches {
    pub fn read(&self, pass: &mut Pass) -> shared::Batches {
        shared::Batches {
            instance_views: pass.read(&self.instance_views),
            draw_order: pass.read(&self.draw_order),
            firsts: pass.read(&self.firsts),
            ranges: pass.read(&self.ranges),
            instance_count: self.instance_count,
        }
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
