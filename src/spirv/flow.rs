//! A function's control flow: its loops, its dominators and their frontiers.
//!
//! The blocks form a graph without cycles. All returns lead to one added block. A loop's back edge
//! leads to an added *repeat* block, and that to wherever the loop can be left, so invocations that
//! go round again meet those that left earlier, just as those from two arms of an `if` meet.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::Op;

use super::Audit;
use super::instruction::{Id, Instruction};

pub type BlockIndex = usize;

/// The block that all returns lead to.
pub const EXIT: BlockIndex = 0;
const ENTRY: BlockIndex = 1;

#[derive(Default)]
pub struct Block<'a> {
    /// Without its label.
    pub instructions: Vec<&'a Instruction<'a>>,
    pub successors: Vec<BlockIndex>,
    /// The header of the innermost loop that holds it. A header is in its own loop.
    pub within: Option<BlockIndex>,
    /// Of a header: the loop around its own.
    pub outer: Option<BlockIndex>,
    /// Of a header: where its loop ends.
    pub merge: Option<BlockIndex>,
    /// Of a repeat block: the header that it stands for.
    pub repeats: Option<BlockIndex>,
    /// Where paths from it first meet others.
    pub frontier: Vec<BlockIndex>,
    /// Its place in `Flow::order`, and how many from there on it dominates: 0 if it is unreachable.
    pub rank: usize,
    reach: usize,
}

pub struct Flow<'a> {
    pub blocks: Vec<Block<'a>>,
    pub labels: HashMap<Id, BlockIndex>,
    /// The reachable blocks, each after its predecessors and just before those that it dominates.
    pub order: Vec<BlockIndex>,
}

impl<'a> Flow<'a> {
    pub fn new(audit: &Audit, body: &'a [Instruction<'a>]) -> Result<Self> {
        let mut flow = Self::split(audit, body)?;
        flow.sort();
        flow.open_loops()?;
        flow.sort();
        flow.find_dominators(audit)?;
        Ok(flow)
    }

    fn split(audit: &Audit, body: &'a [Instruction<'a>]) -> Result<Self> {
        let ids = body.iter().filter(|this| this.op == Op::Label).map(|label| label.id);
        let labels: HashMap<_, _> = ids.zip(ENTRY..).collect();
        ensure!(!labels.is_empty(), "{} has no body: link the module first", body[0]);
        let mut blocks = vec![Block::default()];
        let mut open: Option<Block> = None;
        for this in body[1..].iter().filter(|this| !audit.module.is_inert(this)) {
            let find =
                |id| labels.get(&id).copied().with_context(|| format!("{this} leads nowhere"));
            match (this.op, &mut open) {
                (Op::FunctionParameter, None) => {}
                (Op::Label, None) => open = Some(Block::default()),
                (Op::Label, Some(_)) | (_, None) => bail!("{this} is out of place"),
                (Op::LoopMerge, Some(block)) => block.merge = Some(find(this.word(0))?),
                (Op::SelectionMerge, Some(_)) => {}
                (Op::Return | Op::ReturnValue, Some(block)) => {
                    block.instructions.push(this);
                    block.successors.push(EXIT);
                }
                (_, Some(block)) => {
                    block.instructions.push(this);
                    for label in targets(audit, this) {
                        block.successors.push(find(label)?);
                    }
                    block.successors.sort_unstable();
                    block.successors.dedup();
                }
            }
            if is_block_terminator(this.op) {
                blocks.extend(open.take());
            }
        }
        ensure!(open.is_none(), "the last block of {} has no end", body[0]);
        Ok(Self { blocks, labels, order: Vec::new() })
    }

    /// Ranks the blocks in reverse postorder.
    fn sort(&mut self) {
        self.order.clear();
        self.blocks.iter_mut().for_each(|block| block.reach = 0);
        self.blocks[ENTRY].reach = 1;
        let mut path = vec![(ENTRY, 0)];
        while let Some((block, tried)) = path.pop() {
            let Some(&next) = self.blocks[block].successors.get(tried) else {
                self.order.push(block);
                continue;
            };
            path.push((block, tried + 1));
            if std::mem::replace(&mut self.blocks[next].reach, 1) == 0 {
                path.push((next, 0));
            }
        }
        self.order.reverse();
        self.order.iter().enumerate().for_each(|(rank, &block)| self.blocks[block].rank = rank);
    }

    /// Finds each block's loop, and leads the back edges to repeat blocks.
    fn open_loops(&mut self) -> Result<()> {
        let blocks = &mut self.blocks;
        // The loop around each block, once an edge has led to it.
        let mut arrivals = vec![None; blocks.len()];
        let mut returns = vec![false; blocks.len()];
        let mut latches = BTreeMap::new();
        for &from in &self.order {
            let around = arrivals[from].flatten();
            let within = if blocks[from].merge.is_some() { Some(from) } else { around };
            (blocks[from].outer, blocks[from].within) = (around, within);
            for &to in &blocks[from].successors {
                let is_structured = if to == EXIT {
                    let mut left = within;
                    while let Some(header) = left.filter(|&header| !returns[header]) {
                        (returns[header], left) = (true, blocks[header].outer);
                    }
                    true
                } else if blocks[to].rank <= blocks[from].rank {
                    within == Some(to) && latches.insert(to, from).is_none()
                } else {
                    let left = within.filter(|&header| blocks[header].merge == Some(to));
                    let arrival = left.map_or(within, |header| blocks[header].outer);
                    *arrivals[to].get_or_insert(arrival) == arrival
                };
                if let (false, Some(branch)) = (is_structured, blocks[from].instructions.last()) {
                    bail!("{branch} is not structured control flow, which Vulkan requires");
                }
            }
        }
        for (header, latch) in latches {
            let repeat = blocks.len();
            let merge = blocks[header].merge.filter(|&merge| blocks[merge].reach > 0);
            let successors = merge.into_iter().chain(returns[header].then_some(EXIT)).collect();
            let (within, repeats) = (Some(header), Some(header));
            blocks.push(Block { successors, within, repeats, ..Block::default() });
            blocks[latch]
                .successors
                .iter_mut()
                .filter(|to| **to == header)
                .for_each(|to| *to = repeat);
        }
        Ok(())
    }

    /// Walks up from all of a block's predecessors at once. They meet at its dominator, and it is
    /// in the frontier of each block on the way.
    fn find_dominators(&mut self, audit: &Audit) -> Result<()> {
        let (blocks, order) = (&mut self.blocks, &self.order);
        // These two go by rank.
        let mut predecessors = vec![BTreeSet::new(); order.len()];
        let mut dominators = vec![0; order.len()];
        for (rank, &block) in order.iter().enumerate() {
            let mut walkers = std::mem::take(&mut predecessors[rank]);
            while let Some(walker) = walkers.pop_last() {
                if walkers.is_empty() {
                    dominators[rank] = walker;
                } else {
                    audit.spend(1)?;
                    blocks[order[walker]].frontier.push(block);
                    walkers.insert(dominators[walker]);
                }
            }
            for &next in &blocks[block].successors {
                ensure!(blocks[next].rank > rank, "a loop's end leads back into it");
                predecessors[blocks[next].rank].insert(rank);
            }
        }

        // Ranks them anew, in a preorder of the dominator tree that keeps the order of siblings.
        for rank in (1..order.len()).rev() {
            blocks[order[dominators[rank]]].reach += blocks[order[rank]].reach;
        }
        let mut next_free = vec![1; order.len()];
        for (rank, &block) in order.iter().enumerate().skip(1) {
            blocks[block].rank = next_free[dominators[rank]];
            next_free[dominators[rank]] += blocks[block].reach;
            next_free[rank] = blocks[block].rank + 1;
        }
        self.order.sort_by_key(|&block| blocks[block].rank);
        Ok(())
    }

    pub fn is_reachable(&self, block: BlockIndex) -> bool {
        self.blocks[block].reach > 0
    }

    pub fn dominates(&self, above: BlockIndex, below: BlockIndex) -> bool {
        let Block { rank, reach, .. } = self.blocks[above];
        (rank..rank + reach).contains(&self.blocks[below].rank)
    }

    pub fn loop_holds(&self, header: BlockIndex, block: BlockIndex) -> bool {
        let is_past = self.blocks[header].merge.is_some_and(|merge| self.dominates(merge, block));
        block != EXIT && self.dominates(header, block) && !is_past
    }
}

/// The labels that an instruction may branch to.
fn targets(audit: &Audit, this: &Instruction) -> Vec<Id> {
    match this.op {
        Op::Branch => vec![this.word(0)],
        Op::BranchConditional => vec![this.word(1), this.word(2)],
        Op::Switch => {
            let selector = audit.module.definition(audit.module.type_of(this.word(0)));
            let stride = if selector.is_some_and(|ty| ty.word(0) > 32) { 3 } else { 2 };
            this.words_from(1).iter().step_by(stride).copied().collect()
        }
        _ => Vec::new(),
    }
}
