//! Query pools: timestamps, and the compacted sizes of acceleration structures.

use std::sync::Arc;

use anyhow::Result;
use ash::vk;

use super::owned::Owned;
use super::{Commands, Device};

pub struct Queries {
    pub(super) handle: Owned<vk::QueryPool>,
    count: u32,
}

impl Queries {
    /// Creates a timestamp query pool; `None` on a device without timestamps.
    pub fn timestamps(device: &Arc<Device>, count: u32) -> Result<Option<Self>> {
        let has_timestamps = device.limits().timestamp_bits > 0;
        has_timestamps
            .then(|| Self::new(device, "timestamps", vk::QueryType::TIMESTAMP, count))
            .transpose()
    }

    pub fn compacted_sizes(device: &Arc<Device>, count: u32) -> Result<Self> {
        let kind = vk::QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR;
        Self::new(device, "compacted sizes", kind, count)
    }

    fn new(device: &Arc<Device>, name: &str, kind: vk::QueryType, count: u32) -> Result<Self> {
        let info = vk::QueryPoolCreateInfo::default().query_type(kind).query_count(count);
        // SAFETY: `info` is complete.
        let raw = unsafe { device.raw.create_query_pool(&info, None) }?;
        Ok(Self { handle: Owned::new(device, name, raw), count })
    }

    /// Reads every query's 64-bit result. Each must have been written by a completed submission.
    pub fn read(&self) -> Result<Vec<u64>> {
        let mut values = vec![0_u64; self.count as usize];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: `values` has room for every query.
        unsafe {
            self.handle.device.raw.get_query_pool_results(self.handle.raw, 0, &mut values, flags)
        }?;
        Ok(values)
    }

    /// The milliseconds from each timestamp to the next.
    pub fn intervals(&self) -> Result<Vec<f64>> {
        let limits = self.handle.device.limits();
        let valid_mask = u64::MAX >> (64 - limits.timestamp_bits);
        let milliseconds =
            |ticks: u64| (ticks & valid_mask) as f64 * f64::from(limits.nanoseconds_per_tick) / 1e6;
        Ok(self
            .read()?
            .windows(2)
            .map(|pair| milliseconds(pair[1].wrapping_sub(pair[0])))
            .collect())
    }
}

impl Commands<'_> {
    pub fn reset_queries(&mut self, queries: &Queries) {
        // SAFETY: the range is the whole pool.
        unsafe {
            self.device.raw.cmd_reset_query_pool(self.raw, queries.handle.raw, 0, queries.count)
        };
    }

    /// Writes a timestamp once everything recorded so far has finished.
    pub fn timestamp(&mut self, queries: &Queries, index: u32) {
        assert!(index < queries.count);
        let stage = vk::PipelineStageFlags2::ALL_COMMANDS;
        // SAFETY: the index is in range, and the pool exists only where the queue has timestamps.
        unsafe {
            self.device.sync.cmd_write_timestamp2(self.raw, stage, queries.handle.raw, index)
        };
    }
}
