//! The order in which every rasterizer draws instances, and where each class starts in it.

use std::ops::Range;

use anyhow::{Context, Result};
use triptych_scene::tables::draw_order;

use crate::gpu::{StaticBuffer, Uploader};
use crate::shared::{BATCH_CLUSTERS, CLASS_COUNT, Instance};

pub struct DrawOrder {
    /// The instance indices, in draw order.
    pub instances: StaticBuffer,
    /// Where each material class starts in the draw order, followed by the instance count.
    pub class_starts: [u32; CLASS_COUNT as usize + 1],
    /// `batch_count` and `cluster_count` bound the batches and clusters if nothing is culled, and
    /// so size the culling lists. `cluster_count` is at least 1.
    pub batch_count: u32,
    pub cluster_count: u32,
    exact_clusters: u32,
}

impl DrawOrder {
    pub(super) fn new(uploader: &mut Uploader, instances: &[Instance]) -> Result<Self> {
        let class = |index: &u32| instances[*index as usize].flags % CLASS_COUNT;
        let order = draw_order(instances);
        let clusters = || instances.iter().map(|instance| instance.cluster_count);
        let cluster_count = clusters().try_fold(0, u32::checked_add);
        let cluster_count = cluster_count.context("the scene places more than 2^32 clusters")?;
        let batches = |instance: &Instance| {
            instance.cluster_count.div_ceil(BATCH_CLUSTERS).max(instance.group_count)
        };
        let in_groups = instances.iter().map(|instance| instance.group_count * BATCH_CLUSTERS);
        let max_clusters = in_groups.fold(cluster_count, u32::saturating_add);
        Ok(Self {
            cluster_count: max_clusters.max(1),
            exact_clusters: cluster_count,
            batch_count: instances.iter().map(batches).sum(),
            class_starts: std::array::from_fn(|c| {
                order.partition_point(|index| class(index) < c as u32) as u32
            }),
            instances: uploader.table("places in the draw order", &order)?,
        })
    }

    pub fn instance_count(&self) -> u32 {
        self.class_starts[CLASS_COUNT as usize]
    }

    /// Whether the scene has enough clusters for occlusion culling to be worth its cost. One small
    /// mesh hides little of itself that normal-cone culling does not remove.
    pub fn benefits_from_occlusion_culling(&self) -> bool {
        self.exact_clusters > if self.instance_count() > 1 { 16 } else { 4096 }
    }

    /// Whether any instance is in these material classes. An empty scene counts as having class 0,
    /// so that some pass still clears its picture.
    pub fn has_any(&self, classes: &Range<u32>) -> bool {
        self.class_starts[classes.start as usize] < self.class_starts[classes.end as usize]
            || (classes.start == 0 && self.instance_count() == 0)
    }

    /// The material classes to draw, as `CLASS_` bits: those that have an instance.
    pub fn classes(&self) -> impl Iterator<Item = u32> {
        (0..CLASS_COUNT).filter(|&class| self.has_any(&(class..class + 1)))
    }
}
