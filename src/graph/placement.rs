//! Lets transient resources share memory when their lives do not overlap.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use ash::vk::MemoryRequirements;

use super::model::Place;

/// A resource that needs memory from one step to another.
pub struct Tenant {
    pub needs: MemoryRequirements,
    pub steps: RangeInclusive<usize>,
}

/// Largest first, each goes to the lowest gap of the first pool whose memory suits it. No pool
/// grows past `pool_limit` unless a single tenant is that large.
pub fn place(
    tenants: &[Option<Tenant>],
    pool_limit: u64,
) -> (Vec<Option<Place>>, Vec<MemoryRequirements>) {
    let mut places: Vec<Option<Place>> = vec![None; tenants.len()];
    let mut pools: Vec<MemoryRequirements> = Vec::new();
    let mut order: Vec<_> =
        tenants.iter().enumerate().filter_map(|(i, t)| Some((i, t.as_ref()?))).collect();
    order.sort_by_key(|(_, tenant)| Reverse(tenant.needs.size));

    for &(index, Tenant { needs, steps }) in &order {
        let lowest_gap = |pool: usize| {
            let mut taken: Vec<_> = (order.iter())
                .filter(|(_, other)| {
                    other.steps.start() <= steps.end() && steps.start() <= other.steps.end()
                })
                .filter_map(|&(other, _)| places[other].as_ref().filter(|place| place.pool == pool))
                .map(|place| &place.bytes)
                .collect();
            taken.sort_by_key(|bytes| bytes.start);
            taken.into_iter().fold(0, |start, bytes| {
                let fits_before = start + needs.size <= bytes.start;
                if fits_before {
                    start
                } else {
                    start.max(bytes.end.next_multiple_of(needs.alignment))
                }
            })
        };
        let (pool, start) = (0..pools.len())
            .filter(|&pool| pools[pool].memory_type_bits & needs.memory_type_bits != 0)
            .map(|pool| (pool, lowest_gap(pool)))
            .find(|(_, start)| start + needs.size <= pool_limit)
            .unwrap_or((pools.len(), 0));
        if pool == pools.len() {
            pools.push(*needs);
        }
        let joined = &mut pools[pool];
        joined.size = joined.size.max(start + needs.size);
        joined.alignment = joined.alignment.max(needs.alignment);
        joined.memory_type_bits &= needs.memory_type_bits;
        places[index] = Some(Place { pool, bytes: start..start + needs.size });
    }
    (places, pools)
}
