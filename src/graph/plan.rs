//! The planner: pass culling, the placement of transient resources, and every barrier.

use ash::vk::{MemoryRequirements, PipelineStageFlags2 as Stage};

use super::model::{Access, Barrier, Declarations, Lifetime, Plan, State, Step};
use super::placement::{AllocationRequest, place};
use crate::gpu::Scope;

/// The planner's inputs for placing transient resources in memory pools.
pub struct MemoryInfo<'a> {
    /// Memory requirements by resource: `Some` for each transient that an unculled pass accesses.
    pub requirements: &'a [Option<MemoryRequirements>],
    pub pool_limit: u64,
    /// The [`Plan::pool_use`] of the previous frame.
    pub previous_pool_use: Scope,
}

/// The passes that survive culling, in order: those with side effects, and those whose writes reach
/// a persistent resource or another live pass.
pub fn live_passes(frame: &Declarations) -> Vec<usize> {
    let is_persistent = |lifetime: &Lifetime| matches!(lifetime, Lifetime::Persistent { .. });
    let mut is_needed: Vec<bool> =
        frame.resources.iter().map(|resource| is_persistent(&resource.lifetime)).collect();
    let mut live = Vec::new();
    for (index, pass) in frame.passes.iter().enumerate().rev() {
        let writes_needed =
            |access: &Access| !access.writes.is_empty() && is_needed[access.resource.0];
        if pass.has_side_effects || pass.accesses.iter().any(writes_needed) {
            // A write may cover only part of a resource, so it never makes an earlier write dead.
            for access in pass.accesses.iter().filter(|access| !access.reads.is_empty()) {
                is_needed[access.resource.0] = true;
            }
            live.push(index);
        }
    }
    live.reverse();
    live
}

pub fn plan(frame: &Declarations, memory: MemoryInfo) -> Plan {
    let live = live_passes(frame);
    let mut requests: Vec<Option<AllocationRequest>> =
        frame.resources.iter().map(|_| None).collect();
    for (step, &pass) in live.iter().enumerate() {
        for id in frame.passes[pass].accesses.iter().map(|access| access.resource.0) {
            let first = requests[id].as_ref().map_or(step, |request| *request.steps.start());
            requests[id] = memory.requirements[id]
                .map(|requirements| AllocationRequest { requirements, steps: first..=step });
        }
    }
    let (placements, pools) = place(&requests, memory.pool_limit);

    let mut states: Vec<State> = (frame.resources.iter())
        .map(|resource| match &resource.lifetime {
            Lifetime::Persistent { state, .. } => state.clone(),
            Lifetime::Transient | Lifetime::Static => State::default(),
        })
        .collect();
    let mut steps = Vec::new();
    for (step, &pass) in live.iter().enumerate() {
        let mut barriers = Vec::new();
        for access in &frame.passes[pass].accesses {
            let id = access.resource.0;
            if let (Some(request), Some(placement)) = (&requests[id], &placements[id])
                && *request.steps.start() == step
            {
                // On first use, wait for every alias of these bytes, in this frame or an earlier
                // one.
                let aliases = placements.iter().zip(&states).filter(|(other, _)| {
                    other.as_ref().is_some_and(|other| {
                        other.pool == placement.pool
                            && other.bytes.start < placement.bytes.end
                            && placement.bytes.start < other.bytes.end
                    })
                });
                let write =
                    aliases.fold(memory.previous_pool_use, |all, (_, state)| all | state.pending());
                states[id].write = write;
            }
            if !matches!(frame.resources[id].lifetime, Lifetime::Static) {
                barriers.extend(states[id].advance(access));
            }
        }
        steps.push(Step { pass, barriers });
    }

    let in_pools = placements.iter().zip(&states).filter(|(placement, _)| placement.is_some());
    let pool_use = in_pools.fold(memory.previous_pool_use, |all, (_, state)| all | state.pending());
    Plan { steps, placements, pools, states, pool_use }
}

impl State {
    /// The scope that a write must wait for. Reads leave nothing to flush, so only their stages
    /// count.
    fn pending(&self) -> Scope {
        self.write | Scope { stages: self.readers, ..Scope::default() }
    }

    /// Updates the state for `access`, and returns the barrier that must precede it, if any.
    fn advance(&mut self, access: &Access) -> Option<Barrier> {
        let to = access.scope();
        let layouts = (self.layout != access.layout).then_some([self.layout, access.layout]);
        let barrier = |from| Barrier { resource: access.resource, from, to, layouts };

        if access.writes.is_empty() && layouts.is_none() {
            self.readers |= access.stages;
            let covers = |visible: &Scope| {
                visible.stages.contains(to.stages) && visible.access.contains(to.access)
            };
            if self.write.stages.is_empty() || self.visible_to.iter().any(covers) {
                return None;
            }
            self.visible_to.push(to);
            return Some(barrier(self.write));
        }

        // A layout transition is a write too, and is visible to the access that it was made for.
        let from = self.pending();
        let is_read_only = access.writes.is_empty();
        *self = State {
            layout: access.layout,
            write: Scope { stages: access.stages, access: access.writes },
            visible_to: if is_read_only { vec![to] } else { Vec::new() },
            readers: if is_read_only { access.stages } else { Stage::NONE },
        };
        (layouts.is_some() || !from.stages.is_empty()).then(|| barrier(from))
    }
}
