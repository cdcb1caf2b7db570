//! Memory aliasing: transient resources share memory when their lifetimes do not overlap.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use ash::vk::MemoryRequirements;

use super::model::Placement;

/// A transient resource's memory requirements, and its lifetime as a range of the plan's steps.
pub struct AllocationRequest {
    pub requirements: MemoryRequirements,
    pub steps: RangeInclusive<usize>,
}

/// Places resources by first-fit decreasing: each takes the lowest gap of the first pool with a
/// compatible memory type. No pool grows past `pool_limit` unless a single resource is that large.
pub fn place(
    requests: &[Option<AllocationRequest>],
    pool_limit: u64,
) -> (Vec<Option<Placement>>, Vec<MemoryRequirements>) {
    let mut placements: Vec<Option<Placement>> = vec![None; requests.len()];
    let mut pools: Vec<MemoryRequirements> = Vec::new();
    let mut order: Vec<_> = requests
        .iter()
        .enumerate()
        .filter_map(|(index, request)| Some((index, request.as_ref()?)))
        .collect();
    order.sort_by_key(|(_, request)| Reverse(request.requirements.size));

    for &(index, AllocationRequest { requirements, steps }) in &order {
        let lowest_gap = |pool: usize| {
            let mut occupied: Vec<_> = (order.iter())
                .filter(|(_, other)| {
                    other.steps.start() <= steps.end() && steps.start() <= other.steps.end()
                })
                .filter_map(|&(other, _)| {
                    placements[other].as_ref().filter(|placement| placement.pool == pool)
                })
                .map(|placement| &placement.bytes)
                .collect();
            occupied.sort_by_key(|bytes| bytes.start);
            occupied.into_iter().fold(0, |start, bytes| {
                let fits_before = start + requirements.size <= bytes.start;
                if fits_before {
                    start
                } else {
                    start.max(bytes.end.next_multiple_of(requirements.alignment))
                }
            })
        };
        let (pool, start) = (0..pools.len())
            .filter(|&pool| pools[pool].memory_type_bits & requirements.memory_type_bits != 0)
            .map(|pool| (pool, lowest_gap(pool)))
            .find(|(_, start)| start + requirements.size <= pool_limit)
            .unwrap_or((pools.len(), 0));
        if pool == pools.len() {
            pools.push(*requirements);
        }
        let chosen = &mut pools[pool];
        chosen.size = chosen.size.max(start + requirements.size);
        chosen.alignment = chosen.alignment.max(requirements.alignment);
        chosen.memory_type_bits &= requirements.memory_type_bits;
        placements[index] = Some(Placement { pool, bytes: start..start + requirements.size });
    }
    (placements, pools)
}
