//! Tracks `Function` and `Private` variables as SSA values.
//!
//! Each leaf of such a variable is a *cell*. A cell gets a phi wherever different writes to it may
//! meet, as in SSA construction (Cytron et al. 1991).

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use rspirv::spirv::{Op, StorageClass};

use super::Audit;
use super::flow::{BlockIndex, EXIT, Flow};
use super::instruction::{Id, Instruction};
use super::places::{AccessChain, Place, Places};
use super::summary::Owner;

pub type Cell = usize;

impl Owner {
    pub fn pointer(self, call: &Instruction) -> Id {
        match self {
            Self::Argument(position) => call.word(1 + position),
            Self::Global(id) => id,
        }
    }
}

pub struct Variable {
    pub cells: Range<Cell>,
    /// How callers reach the variable, or `None` if it is local to the function.
    pub owner: Option<Owner>,
    pub is_written: bool,
    /// A block that writes the whole variable and dominates every use. No phi is needed outside it.
    scope: Option<BlockIndex>,
}

#[derive(Default)]
pub struct Variables {
    pub all: Vec<Variable>,
    by_id: HashMap<Id, usize>,
    /// For each cell (one tracked member of a variable), the blocks that write it.
    writers: Vec<Vec<BlockIndex>>,
}

impl Variables {
    pub fn new(audit: &Audit, parameters: &[Id], flow: &Flow, places: &Places) -> Result<Self> {
        let mut variables = Self::default();
        for (position, &parameter) in parameters.iter().enumerate() {
            if let Some(place) = places.of(parameter).filter(Place::is_local) {
                variables.add(parameter, place.part.width, Some(Owner::Argument(position)), None);
            }
        }
        for &block in &flow.order {
            for inst in &flow.blocks[block].instructions {
                for (pointer, writes) in memory_operands(audit, inst) {
                    audit.spend(1)?;
                    let Some(place) = places.of(pointer).filter(Place::is_local) else { continue };
                    let sets_all = inst.op == Op::Store && pointer == place.root;
                    let Some(variable) =
                        variables.find(audit, places, place.root, sets_all.then_some(block))
                    else {
                        continue;
                    };
                    variable.scope = variable.scope.filter(|&scope| flow.dominates(scope, block));
                    variable.is_written |= writes;
                    for cell in variables.cells(&place).filter(|_| writes).unwrap_or_default() {
                        audit.spend(1)?;
                        variables.writers[cell].push(block);
                    }
                }
            }
        }
        Ok(variables)
    }

    /// Finds the variable `root`, adding it at its first use. Returns `None` for a root that is
    /// neither a variable nor a pointer parameter, which Vulkan forbids.
    fn find(
        &mut self,
        audit: &Audit,
        places: &Places,
        root: Id,
        scope: Option<BlockIndex>,
    ) -> Option<&mut Variable> {
        if !self.by_id.contains_key(&root) {
            let (op, whole) = (audit.module.definition(root)?.op, places.of(root)?);
            match (op, whole.class) {
                (Op::Variable | Op::UntypedVariableKHR, StorageClass::Private) => {
                    self.add(root, whole.part.width, Some(Owner::Global(root)), None);
                }
                (Op::Variable | Op::UntypedVariableKHR, _) => {
                    self.add(root, whole.part.width, None, scope)
                }
                _ => return None,
            }
        }
        Some(&mut self.all[self.by_id[&root]])
    }

    fn add(&mut self, id: Id, width: usize, owner: Option<Owner>, scope: Option<BlockIndex>) {
        let cells = self.cell_count()..self.cell_count() + width;
        self.writers.resize(cells.end, Vec::new());
        self.by_id.insert(id, self.all.len());
        self.all.push(Variable { cells, owner, is_written: false, scope });
    }

    pub fn cell_count(&self) -> usize {
        self.writers.len()
    }

    /// The cells (tracked members) of its variable that `place` covers, or `None` if the variable
    /// is not tracked.
    pub fn cells(&self, place: &Place) -> Option<Range<Cell>> {
        let first = self.all[*self.by_id.get(&place.root)?].cells.start + place.part.start;
        Some(first..first + place.part.width)
    }

    /// For each block, the cells that need a phi: the iterated dominance frontier of their writers.
    pub fn phis(&self, audit: &Audit, flow: &Flow) -> Result<Vec<Vec<Cell>>> {
        let mut phis = vec![Vec::new(); flow.blocks.len()];
        for variable in &self.all {
            let is_live = |block| match variable.scope {
                _ if block == EXIT => variable.owner.is_some(),
                Some(scope) => block != scope && flow.dominates(scope, block),
                None => true,
            };
            for cell in variable.cells.clone() {
                let mut writers = self.writers[cell].clone();
                writers.dedup();
                while let Some(writer) = writers.pop() {
                    let block = &flow.blocks[writer];
                    audit.spend(1 + block.frontier.len())?;
                    // A write inside a loop reaches the loop's header through the back edge.
                    for &next in
                        block.frontier.iter().chain(&block.loop_header).chain(&block.parent_loop)
                    {
                        if is_live(next) && phis[next].last() != Some(&cell) {
                            phis[next].push(cell);
                            writers.push(next);
                        }
                    }
                }
            }
        }
        Ok(phis)
    }
}

/// The operands through which an instruction may reach memory, and whether it may write there.
fn memory_operands(audit: &Audit, inst: &Instruction) -> Vec<(Id, bool)> {
    match inst.op {
        Op::Load => vec![(inst.word(0), false)],
        Op::Store => vec![(inst.word(0), true)],
        Op::CopyMemory | Op::CopyMemorySized => vec![(inst.word(1), false), (inst.word(0), true)],
        Op::FunctionCall => (audit.summaries[&inst.word(0)].variables.iter())
            .map(|shared| (shared.owner.pointer(inst), shared.is_written))
            .collect(),
        Op::CopyObject => Vec::new(),
        _ if AccessChain::of(inst).is_some() => Vec::new(),
        _ => inst.ids().into_iter().map(|id| (id, true)).collect(),
    }
}
