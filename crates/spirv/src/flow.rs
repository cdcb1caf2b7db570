//! A function's control-flow graph: its loops, dominators and dominance frontiers.
//!
//! The graph is made acyclic. All returns lead to one added exit block. A loop's back edge leads to
//! an added *repeat* block, and that to the loop's exits, so invocations that iterate again
//! reconverge with those that left earlier, just as those from the two arms of an `if` do.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::Op;

use super::Audit;
use super::instruction::{Id, Instruction};

pub type BlockIndex = usize;

/// The synthetic exit block that all of a function's returns lead to.
pub const EXIT: BlockIndex = 0;
const ENTRY: BlockIndex = 1;

#[derive(Default)]
pub struct Block<'a> {
    /// The block's instructions, without its `OpLabel`.
    pub instructions: Vec<&'a Instruction<'a>>,
    pub successors: Vec<BlockIndex>,
    /// The header of the innermost loop that contains the block. A header is in its own loop.
    pub loop_header: Option<BlockIndex>,
    /// For a loop header, the header of the enclosing loop.
    pub parent_loop: Option<BlockIndex>,
    /// For a loop header, the loop's merge block.
    pub merge: Option<BlockIndex>,
    /// For a synthetic block that takes over a loop's back edge, that loop's header.
    pub repeats: Option<BlockIndex>,
    /// The block's dominance frontier.
    pub frontier: Vec<BlockIndex>,
    /// The block's position in `Flow::order`.
    pub rank: usize,
    /// The size of the block's subtree in the dominator tree, or 0 if it is unreachable.
    subtree_size: usize,
}

pub struct Flow<'a> {
    pub blocks: Vec<Block<'a>>,
    pub labels: HashMap<Id, BlockIndex>,
    /// The reachable blocks in a preorder of the dominator tree, each after its predecessors.
    pub order: Vec<BlockIndex>,
}

impl<'a> Flow<'a> {
    pub fn new(audit: &Audit, body: &'a [Instruction<'a>]) -> Result<Self> {
        let mut flow = Self::split(audit, body)?;
        flow.sort();
        flow.cut_back_edges()?;
        flow.sort();
        flow.find_dominators(audit)?;
        Ok(flow)
    }

    fn split(audit: &Audit, body: &'a [Instruction<'a>]) -> Result<Self> {
        let ids = body.iter().filter(|inst| inst.op == Op::Label).map(|label| label.id);
        let labels: HashMap<_, _> = ids.zip(ENTRY..).collect();
        ensure!(!labels.is_empty(), "{} has no body: link the module first", body[0]);
        let mut blocks = vec![Block::default()];
        let mut open: Option<Block> = None;
        for inst in body[1..].iter().filter(|inst| !audit.module.is_non_semantic(inst)) {
            let find =
                |id| labels.get(&id).copied().with_context(|| format!("{inst} leads nowhere"));
            match (inst.op, &mut open) {
                (Op::FunctionParameter, None) => {}
                (Op::Label, None) => open = Some(Block::default()),
                (Op::Label, Some(_)) | (_, None) => bail!("{inst} is out of place"),
                (Op::LoopMerge, Some(block)) => block.merge = Some(find(inst.word(0))?),
                (Op::SelectionMerge, Some(_)) => {}
                (Op::Return | Op::ReturnValue, Some(block)) => {
                    block.instructions.push(inst);
                    block.successors.push(EXIT);
                }
                (_, Some(block)) => {
                    block.instructions.push(inst);
                    for label in targets(audit, inst) {
                        block.successors.push(find(label)?);
                    }
                    block.successors.sort_unstable();
                    block.successors.dedup();
                }
            }
            if is_block_terminator(inst.op) {
                blocks.extend(open.take());
            }
        }
        ensure!(open.is_none(), "the last block of {} has no end", body[0]);
        Ok(Self { blocks, labels, order: Vec::new() })
    }

    /// Ranks the blocks in reverse postorder.
    fn sort(&mut self) {
        self.order.clear();
        self.blocks.iter_mut().for_each(|block| block.subtree_size = 0);
        self.blocks[ENTRY].subtree_size = 1;
        let mut path = vec![(ENTRY, 0)];
        while let Some((block, tried)) = path.pop() {
            let Some(&next) = self.blocks[block].successors.get(tried) else {
                self.order.push(block);
                continue;
            };
            path.push((block, tried + 1));
            if std::mem::replace(&mut self.blocks[next].subtree_size, 1) == 0 {
                path.push((next, 0));
            }
        }
        self.order.reverse();
        self.order.iter().enumerate().for_each(|(rank, &block)| self.blocks[block].rank = rank);
    }

    /// Finds each block's loop, and makes the graph acyclic: each back edge is redirected to a
    /// synthetic block that leads to the loop's exits. Fails on unstructured control flow.
    fn cut_back_edges(&mut self) -> Result<()> {
        let blocks = &mut self.blocks;
        // The loop around each block, once an edge has led to it.
        let mut enclosing_loops = vec![None; blocks.len()];
        let mut returns = vec![false; blocks.len()];
        let mut latches = BTreeMap::new();
        for &from in &self.order {
            let enclosing = enclosing_loops[from].flatten();
            let loop_header = if blocks[from].merge.is_some() { Some(from) } else { enclosing };
            (blocks[from].parent_loop, blocks[from].loop_header) = (enclosing, loop_header);
            for &to in &blocks[from].successors {
                let is_structured = if to == EXIT {
                    let mut exited = loop_header;
                    while let Some(header) = exited.filter(|&header| !returns[header]) {
                        (returns[header], exited) = (true, blocks[header].parent_loop);
                    }
                    true
                } else if blocks[to].rank <= blocks[from].rank {
                    loop_header == Some(to) && latches.insert(to, from).is_none()
                } else {
                    let exited = loop_header.filter(|&header| blocks[header].merge == Some(to));
                    let enclosing_of_target =
                        exited.map_or(loop_header, |header| blocks[header].parent_loop);
                    *enclosing_loops[to].get_or_insert(enclosing_of_target) == enclosing_of_target
                };
                if let (false, Some(branch)) = (is_structured, blocks[from].instructions.last()) {
                    bail!("{branch} is not structured control flow, which Vulkan requires");
                }
            }
        }
        for (header, latch) in latches {
            let repeat = blocks.len();
            let merge = blocks[header].merge.filter(|&merge| blocks[merge].subtree_size > 0);
            let successors = merge.into_iter().chain(returns[header].then_some(EXIT)).collect();
            let (loop_header, repeats) = (Some(header), Some(header));
            blocks.push(Block { successors, loop_header, repeats, ..Block::default() });
            blocks[latch]
                .successors
                .iter_mut()
                .filter(|to| **to == header)
                .for_each(|to| *to = repeat);
        }
        Ok(())
    }

    /// Finds dominators and frontiers by walking up the dominator tree from all of a block's
    /// predecessors at once. They meet at its immediate dominator, and the block is in the frontier
    /// of each block on the way.
    fn find_dominators(&mut self, audit: &Audit) -> Result<()> {
        let (blocks, order) = (&mut self.blocks, &self.order);
        // These two are indexed by rank.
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

        // Ranks the blocks again, in a preorder of the dominator tree that keeps siblings in order.
        for rank in (1..order.len()).rev() {
            blocks[order[dominators[rank]]].subtree_size += blocks[order[rank]].subtree_size;
        }
        let mut next_free = vec![1; order.len()];
        for (rank, &block) in order.iter().enumerate().skip(1) {
            blocks[block].rank = next_free[dominators[rank]];
            next_free[dominators[rank]] += blocks[block].subtree_size;
            next_free[rank] = blocks[block].rank + 1;
        }
        self.order.sort_by_key(|&block| blocks[block].rank);
        Ok(())
    }

    pub fn is_reachable(&self, block: BlockIndex) -> bool {
        self.blocks[block].subtree_size > 0
    }

    pub fn dominates(&self, dominator: BlockIndex, block: BlockIndex) -> bool {
        let Block { rank, subtree_size, .. } = self.blocks[dominator];
        (rank..rank + subtree_size).contains(&self.blocks[block].rank)
    }

    pub fn loop_contains(&self, header: BlockIndex, block: BlockIndex) -> bool {
        let is_past = self.blocks[header].merge.is_some_and(|merge| self.dominates(merge, block));
        block != EXIT && self.dominates(header, block) && !is_past
    }
}

/// The labels that an instruction may branch to.
fn targets(audit: &Audit, inst: &Instruction) -> Vec<Id> {
    match inst.op {
        Op::Branch => vec![inst.word(0)],
        Op::BranchConditional => vec![inst.word(1), inst.word(2)],
        Op::Switch => {
            let selector = audit.module.definition(audit.module.type_of(inst.word(0)));
            let stride = if selector.is_some_and(|ty| ty.word(0) > 32) { 3 } else { 2 };
            inst.words_from(1).iter().step_by(stride).copied().collect()
        }
        _ => Vec::new(),
    }
}
