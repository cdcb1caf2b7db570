//! Finds a branch's *joins*: the blocks that two paths from it reach without having met before.
//!
//! Each way out gets a colour, which is carried from frontier to frontier. Where two colours meet
//! is a join, and a new colour starts there.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Tracer;
use crate::spirv::graph::Cause;
use crate::spirv::instruction::Instruction;

/// The ranks of the blocks that the paths have come to, each with the first that has its colour.
pub type Paths = Vec<(usize, usize)>;

/// A branch leads to few places at once: on, to `break`, to `continue` and to `return`.
const MAX_REMEMBERED: usize = 4;

impl Tracer<'_> {
    pub(super) fn branch(&mut self, this: &Instruction) -> Result<()> {
        let (blocks, order) = (&self.flow.blocks, &self.flow.order);
        let condition = self.value(this.word(0))?;
        let mut choice =
            self.marked(Cause { branch: Some(this.index), ..Cause::default() }, &condition);
        let ways = blocks[self.block].successors.iter().zip(blocks.len()..);
        let mut colours: BTreeMap<_, _> = ways.map(|(&to, new)| (blocks[to].rank, new)).collect();
        loop {
            // Branches whose paths come to the same blocks share the rest of the search. Without
            // this, each case of a switch that falls through would search all the later ones.
            if (2..=MAX_REMEMBERED).contains(&colours.len()) {
                let first_with = |colour| colours.values().take_while(|&it| it != colour).count();
                let paths =
                    colours.iter().map(|(&rank, colour)| (rank, first_with(colour))).collect();
                let new = self.node(None);
                let shared = *self.searches.entry(paths).or_insert(new);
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
                    self.trace.graph.link(choice, self.arrivals[next]);
                }
            }
        }
    }
}
