//! Builds a function's dependence graph, from its data flow and its control flow.
//!
//! A value is uniform if it is the same for all invocations that reach a use *together*. So being
//! computed under a divergent branch does not make it vary. Control flow does so in two ways only:
//! a phi varies at a join point of a divergent branch (sync dependence), and a value that changes
//! between loop iterations varies once invocations have left the loop at different iterations
//! (temporal divergence).

mod branches;
mod calls;
mod memory;
mod operations;

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use rspirv::spirv::Op;

use super::Audit;
use super::finding::Access;
use super::flow::{BlockIndex, EXIT, Flow};
use super::graph::{Cause, Graph, Node, UNIFORM};
use super::instruction::{Id, Instruction};
use super::places::Places;
use super::variables::{Cell, Variables};
use crate::summary::Summary;

/// A SPIR-V value in the dependence graph: one node for each leaf (separately tracked member).
type Value = Vec<Node>;

pub struct Trace {
    pub graph: Graph,
    /// The function's input nodes: for its parameters, then for the variables that outlive it.
    pub inputs: Vec<Node>,
    /// Each callee, and the node that is passed for each of its inputs.
    pub calls: Vec<(Id, Vec<Node>)>,
    pub accesses: Vec<Access>,
    pub summary: Summary,
}

struct Tracer<'a> {
    audit: &'a Audit<'a>,
    flow: &'a Flow<'a>,
    places: &'a Places<'a>,
    variables: &'a Variables,
    trace: Trace,
    /// The index of the function's first instruction, from which `values` counts.
    first: usize,
    values: Vec<Value>,
    /// For each node, the header of the innermost loop in which it may change between iterations,
    /// or `None` if it is invariant in every loop.
    variant_loops: Vec<Option<BlockIndex>>,
    /// For each block, a node that is non-uniform if invocations may reach it by different paths.
    joins: Vec<Node>,
    /// A cache of the searches for branches' join points: for each search state, a node on which
    /// all the joins found from that state depend.
    join_cache: HashMap<Paths, Node>,
    block: BlockIndex,
    /// The current graph node of each cell: a tracked member of a `Function` or `Private` variable.
    cells: Vec<Node>,
    /// The undo log of `cells`: what each held before each write on the way to this block.
    undo_log: Vec<(BlockIndex, Cell, Node)>,
    returned: Value,
}

impl Trace {
    /// Builds a function's dependence graph and summary. Its callees' summaries must be in `audit`.
    pub(super) fn new(audit: &Audit, function: Id) -> Result<Self> {
        let body = audit.module.function(function).context("a function is missing")?;
        let parameters = body.iter().filter(|inst| inst.op == Op::FunctionParameter);
        let parameters: Vec<_> = parameters.map(|parameter| parameter.id).collect();
        let flow = Flow::new(audit, body)?;
        let places = Places::new(audit, body, &flow);
        let variables = Variables::new(audit, &parameters, &flow, &places)?;
        let mut tracer = Tracer {
            audit,
            flow: &flow,
            places: &places,
            variables: &variables,
            trace: Self {
                graph: Graph::new(),
                inputs: Vec::new(),
                calls: Vec::new(),
                accesses: Vec::new(),
                summary: Summary::default(),
            },
            first: body[0].index,
            values: vec![Vec::new(); body.len()],
            variant_loops: vec![None],
            joins: Vec::new(),
            join_cache: HashMap::new(),
            block: EXIT,
            cells: vec![UNIFORM; variables.cell_count()],
            undo_log: Vec::new(),
            returned: Vec::new(),
        };
        tracer.joins = flow.blocks.iter().map(|_| tracer.node(None)).collect();
        tracer.enter(&body[0], &parameters);
        let outputs = tracer.walk()?;
        tracer.link_phis()?;
        tracer.summarize(&outputs);
        Ok(tracer.trace)
    }
}

impl Tracer<'_> {
    /// Visits the blocks, each after its dominators, and returns the function's output nodes.
    fn walk(&mut self) -> Result<Vec<Node>> {
        let flow = self.flow;
        let mut phis: Vec<Vec<(Cell, Node)>> = Vec::new();
        for (block, cells) in self.variables.phis(self.audit, flow)?.into_iter().enumerate() {
            phis.push(cells.into_iter().map(|cell| (cell, self.phi(block))).collect());
        }
        let mut outputs = Vec::new();
        for &block in &flow.order {
            self.block = block;
            while let Some((_, cell, node)) =
                self.undo_log.pop_if(|(writer, ..)| !flow.dominates(*writer, block))
            {
                self.cells[cell] = node;
            }
            phis[block].iter().for_each(|&(cell, node)| self.set(cell, node));
            if block == EXIT {
                outputs = self.outputs();
            }
            for inst in &flow.blocks[block].instructions {
                let before = self.trace.graph.size();
                self.step(inst)?;
                self.audit.spend(1 + self.trace.graph.size() - before)?;
            }

            // No value really flows from a repeat block to the loop's end.
            let targets = match &flow.blocks[block].repeats {
                Some(header) => std::slice::from_ref(header),
                None => &flow.blocks[block].successors,
            };
            for &target in targets {
                let before = self.trace.graph.size();
                for &(cell, phi) in &phis[target] {
                    let node = self.as_used_in(target, self.cells[cell]);
                    self.trace.graph.link(node, phi);
                }
                self.audit.spend(phis[target].len() + self.trace.graph.size() - before)?;
            }
        }
        Ok(outputs)
    }

    /// Links each `OpPhi` to its operands. It runs last, since a loop's phis use later definitions.
    fn link_phis(&mut self) -> Result<()> {
        let flow = self.flow;
        for &block in &flow.order {
            self.block = block;
            for phi in flow.blocks[block].instructions.iter().filter(|inst| inst.op == Op::Phi) {
                let leaves = self.values[phi.index - self.first].clone();
                for &[value, label] in phi.operands.as_chunks().0 {
                    if flow.labels.get(&label).is_some_and(|&from| flow.is_reachable(from)) {
                        let before = self.trace.graph.size();
                        let value = self.value(value)?;
                        self.link_leaves(value, &leaves);
                        self.audit.spend(leaves.len() + self.trace.graph.size() - before)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn link_leaves(&mut self, from: Value, to: &[Node]) {
        for (from, &to) in self.fit(from, to.len()).into_iter().zip(to) {
            self.trace.graph.link(from, to);
        }
    }

    fn node(&mut self, variant_loop: Option<BlockIndex>) -> Node {
        self.variant_loops.push(variant_loop);
        self.trace.graph.add(Cause::default())
    }

    fn phi(&mut self, block: BlockIndex) -> Node {
        let phi = self.node(self.flow.blocks[block].loop_header);
        self.trace.graph.link(self.joins[block], phi);
        phi
    }

    /// Adds a graph node that depends on `from` and may change with each iteration of the current
    /// loop. `mark` is what it adds to the explanation of a finding.
    fn marked_node(&mut self, mark: Cause, from: &[Node]) -> Node {
        self.variant_loops.push(self.flow.blocks[self.block].loop_header);
        let node = self.trace.graph.add(mark);
        from.iter().for_each(|&from| self.trace.graph.link(from, node));
        node
    }

    /// A graph node for a pure function of the nodes `from`. It is loop-invariant where they are.
    fn merge(&mut self, from: &[Node]) -> Node {
        let mut only = UNIFORM;
        let mut is_one = true;
        for &node in from.iter().filter(|&&node| node != UNIFORM) {
            is_one &= only == UNIFORM || only == node;
            only = node;
        }
        if is_one {
            return only;
        }
        let variant_loops = from.iter().filter_map(|&node| self.variant_loops[node]);
        let node = self.node(variant_loops.max_by_key(|&header| self.flow.blocks[header].rank));
        from.iter().for_each(|&from| self.trace.graph.link(from, node));
        node
    }

    /// Resizes a value to `width` graph nodes: unchanged if it has that many, and otherwise with
    /// each depending on all of its nodes.
    fn fit(&mut self, value: Value, width: usize) -> Value {
        if value.len() == width { value } else { vec![self.merge(&value); width] }
    }

    /// The node that stands for `node` when it is used in `block`. Outside a loop that changes the
    /// value, it is also non-uniform if invocations leave the loop at different iterations
    /// (temporal divergence).
    fn as_used_in(&mut self, block: BlockIndex, mut node: Node) -> Node {
        let flow = self.flow;
        while let Some(header) =
            self.variant_loops[node].filter(|&header| !flow.loop_contains(header, block))
        {
            let inside = std::mem::replace(&mut node, self.node(flow.blocks[header].parent_loop));
            self.trace.graph.link(inside, node);
            for end in flow.blocks[header].merge.into_iter().chain((block == EXIT).then_some(EXIT))
            {
                self.trace.graph.link(self.joins[end], node);
            }
        }
        node
    }

    fn value(&mut self, id: Id) -> Result<Value> {
        let Some(definition) = self.audit.module.definition(id) else {
            bail!("it is damaged: %{id} is used but never defined");
        };
        if definition.index < self.audit.module.global_count || definition.op == Op::Function {
            return Ok(vec![UNIFORM; self.audit.types.width(definition.ty)]);
        }
        let mut value = match self.values.get(definition.index.wrapping_sub(self.first)) {
            Some(value) if !value.is_empty() => value.clone(),
            _ => bail!("it is damaged: %{id} is used where it is not defined"),
        };
        value.iter_mut().for_each(|node| *node = self.as_used_in(self.block, *node));
        Ok(value)
    }

    /// The graph nodes of the values of all these IDs, concatenated.
    fn values(&mut self, ids: &[Id]) -> Result<Value> {
        let mut leaves = Vec::new();
        for &id in ids {
            leaves.append(&mut self.value(id)?);
        }
        Ok(leaves)
    }

    fn define(&mut self, inst: &Instruction, value: Value) {
        self.values[inst.index - self.first] = self.fit(value, self.audit.types.width(inst.ty));
    }
}

/// The state of a search for a branch's join points. For each block reached, it holds the block's
/// rank, and the position of the first entry that was reached by the same path.
pub type Paths = Vec<(usize, usize)>;
