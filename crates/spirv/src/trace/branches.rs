//! Finds a branch's *join points*: the blocks that two disjoint paths from it reach.
//!
//! Each successor gets a colour, which is propagated along dominance frontiers. A block where two
//! colours meet is a join point, and a new colour starts there.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Tracer;
use crate::graph::Cause;
use crate::instruction::Instruction;

/// The most pending paths for which a search for a branch's join points is cached. A branch leads
/// to few places at once: onwards, to `break`, to `continue` and to `return`.
const MAX_CACHED_PATHS: usize = 4;

impl Tracer<'_> {
    pub(super) fn branch(&mut self, inst: &Instruction) -> Result<()> {
        let (blocks, order) = (&self.flow.blocks, &self.flow.order);
        let condition = self.value(inst.word(0))?;
        let mut choice =
            self.marked_node(Cause { branch: Some(inst.index), ..Cause::default() }, &condition);
        let successors = blocks[self.block].successors.iter().zip(blocks.len()..);
        let mut colours: BTreeMap<_, _> =
            successors.map(|(&to, new)| (blocks[to].rank, new)).collect();
        loop {
            // Branches whose paths come to the same blocks share the rest of the search. Without
            // this, each case of a switch that falls through would search all the later ones.
            if (2..=MAX_CACHED_PATHS).contains(&colours.len()) {
                let first_with =
                    |colour| colours.values().take_while(|&other| other != colour).count();
                let paths =
                    colours.iter().map(|(&rank, colour)| (rank, first_with(colour))).collect();
                let new = self.node(None);
                let shared = *self.join_cache.entry(paths).or_insert(new);
                self.trace.graph.link(std::mem::replace(&mut choice, shared), shared);
                if shared != new {
                    return Ok(());
                }
            }
            let Some((rank, colour)) = colours.pop_first().filter(|_| !colours.is_empty()) else {
                return Ok(());
            };
            let frontier = &blocks[order[rank]].frontier;
            self.audit.spend(1 + frontier.len())?;
            for &next in frontier {
                let there = colours.entry(blocks[next].rank).or_insert(colour);
                if *there != colour {
                    *there = next;
                    self.trace.graph.link(choice, self.joins[next]);
                }
            }
        }
    }
}
