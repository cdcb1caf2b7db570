//! From declarations to a plan: which passes run, where resources lie, and every barrier.

use ash::vk::{MemoryRequirements, PipelineStageFlags2 as Stage};

use super::model::{Barrier, Declarations, Lifetime, Plan, State, Step, Touch};
use super::placement::{Tenant, place};
use crate::gpu::Scope;

/// What planning needs to know about memory.
pub struct Memory<'a> {
    /// By resource; needed for each transient one that a live pass touches.
    pub needs: &'a [Option<MemoryRequirements>],
    pub pool_limit: u64,
    /// The [`Plan::pool_use`] of the frame before.
    pub earlier_use: Scope,
}

/// The passes whose work reaches something that outlasts the frame, in order.
pub fn live_passes(frame: &Declarations) -> Vec<usize> {
    let outlasts = |lifetime: &Lifetime| matches!(lifetime, Lifetime::Persistent { .. });
    let mut wanted: Vec<bool> = frame.resources.iter().map(|r| outlasts(&r.lifetime)).collect();
    let mut live = Vec::new();
    for (index, pass) in frame.passes.iter().enumerate().rev() {
        let matters = |touch: &Touch| !touch.writes.is_empty() && wanted[touch.resource.0];
        if pass.is_kept || pass.touches.iter().any(matters) {
            // A write may cover only part of a resource, so it never excuses an earlier one.
            for touch in pass.touches.iter().filter(|touch| !touch.reads.is_empty()) {
                wanted[touch.resource.0] = true;
            }
            live.push(index);
        }
    }
    live.reverse();
    live
}

pub fn plan(frame: &Declarations, memory: Memory) -> Plan {
    let live = live_passes(frame);
    let mut tenants: Vec<Option<Tenant>> = frame.resources.iter().map(|_| None).collect();
    for (step, &pass) in live.iter().enumerate() {
        for id in frame.passes[pass].touches.iter().map(|touch| touch.resource.0) {
            let first = tenants[id].as_ref().map_or(step, |tenant| *tenant.steps.start());
            tenants[id] = memory.needs[id].map(|needs| Tenant { needs, steps: first..=step });
        }
    }
    let (places, pools) = place(&tenants, memory.pool_limit);

    let mut states: Vec<State> = (frame.resources.iter())
        .map(|resource| match &resource.lifetime {
            Lifetime::Persistent { state, .. } => state.clone(),
            Lifetime::Transient | Lifetime::Static => State::default(),
        })
        .collect();
    let mut steps = Vec::new();
    for (step, &pass) in live.iter().enumerate() {
        let mut barriers = Vec::new();
        for touch in &frame.passes[pass].touches {
            let id = touch.resource.0;
            if let (Some(tenant), Some(place)) = (&tenants[id], &places[id])
                && *tenant.steps.start() == step
            {
                // Moving in: wait for whoever had these bytes, in this frame or an earlier one.
                let neighbours = places.iter().zip(&states).filter(|(other, _)| {
                    other.as_ref().is_some_and(|other| {
                        other.pool == place.pool
                            && other.bytes.start < place.bytes.end
                            && place.bytes.start < other.bytes.end
                    })
                });
                let write =
                    neighbours.fold(memory.earlier_use, |all, (_, state)| all | state.pending());
                states[id].write = write;
            }
            if !matches!(frame.resources[id].lifetime, Lifetime::Static) {
                barriers.extend(states[id].advance(touch));
            }
        }
        steps.push(Step { pass, barriers });
    }

    let in_pools = places.iter().zip(&states).filter(|(place, _)| place.is_some());
    let pool_use = in_pools.fold(memory.earlier_use, |all, (_, state)| all | state.pending());
    Plan { steps, places, pools, states, pool_use }
}

impl State {
    /// What a write must wait for. Reads leave nothing to flush, so only their stages count.
    fn pending(&self) -> Scope {
        self.write | Scope { stages: self.readers, ..Scope::default() }
    }

    /// Moves on past `touch`, and returns the barrier that must come before it.
    fn advance(&mut self, touch: &Touch) -> Option<Barrier> {
        let to = touch.scope();
        let layouts = (self.layout != touch.layout).then_some([self.layout, touch.layout]);
        let barrier = |from| Barrier { resource: touch.resource, from, to, layouts };

        if touch.writes.is_empty() && layouts.is_none() {
            self.readers |= touch.stages;
            let covers =
                |seen: &Scope| seen.stages.contains(to.stages) && seen.access.contains(to.access);
            if self.write.stages.is_empty() || self.visible_to.iter().any(covers) {
                return None;
            }
            self.visible_to.push(to);
            return Some(barrier(self.write));
        }

        // A layout change is a write too, and is visible to the access that it was made for.
        let from = self.pending();
        let only_reads = touch.writes.is_empty();
        *self = State {
            layout: touch.layout,
            write: Scope { stages: touch.stages, access: touch.writes },
            visible_to: if only_reads { vec![to] } else { Vec::new() },
            readers: if only_reads { touch.stages } else { Stage::NONE },
        };
        (layouts.is_some() || !from.stages.is_empty()).then(|| barrier(from))
    }
}
