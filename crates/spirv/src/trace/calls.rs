//! Function calls. A callee is traced once, and each call applies its summary, so a helper may
//! give a uniform result to one caller and a varying one to another.

use anyhow::{Result, ensure};

use super::{Tracer, Value};
use crate::flow::EXIT;
use crate::graph::{Cause, Inputs, Node, UNIFORM};
use crate::instruction::{Id, Instruction};
use crate::summary::{Output, SharedVariable};

impl Tracer<'_> {
    /// Creates the dependence graph's nodes for the function's parameters, the caller's variables
    /// that it uses, and its return value.
    pub(super) fn enter(&mut self, function: &Instruction, parameters: &[Id]) {
        let (module, types) = (self.audit.module, &self.audit.types);
        for parameter in parameters.iter().filter_map(|&id| module.definition(id)) {
            let leaves: Value = (0..types.width(parameter.ty)).map(|_| self.input()).collect();
            self.trace.summary.parameters.push(leaves.len());
            self.define(parameter, leaves);
        }
        for variable in &self.variables.all {
            if let Some(owner) = variable.owner {
                variable.cells.clone().for_each(|cell| self.cells[cell] = self.input());
                let (is_written, width) = (variable.is_written, variable.cells.len());
                self.trace.summary.variables.push(SharedVariable { owner, is_written, width });
            }
        }
        self.returned = (0..types.width(function.ty)).map(|_| self.node(None)).collect();
        self.trace.summary.result_width = self.returned.len();
    }

    fn input(&mut self) -> Node {
        let node = self.node(None);
        self.trace.inputs.push(node);
        node
    }

    pub(super) fn return_value(&mut self, inst: &Instruction) -> Result<()> {
        let value = self.value(inst.word(0))?;
        let mut value: Value = value.into_iter().map(|node| self.as_used_in(EXIT, node)).collect();
        value = self.fit(value, self.returned.len());
        for (&from, &to) in value.iter().zip(&self.returned) {
            self.trace.graph.link(from, to);
            self.trace.graph.link(self.joins[EXIT], to);
        }
        Ok(())
    }

    /// The graph nodes that callers receive: the return value's, then those of their variables that
    /// the function writes. Call it while visiting the exit block.
    pub(super) fn outputs(&mut self) -> Vec<Node> {
        let mut outputs = self.returned.clone();
        for variable in self
            .variables
            .all
            .iter()
            .filter(|variable| variable.owner.is_some() && variable.is_written)
        {
            outputs
                .extend(variable.cells.clone().map(|cell| self.as_used_in(EXIT, self.cells[cell])));
        }
        outputs
    }

    pub(super) fn summarize(&mut self, outputs: &[Node]) {
        let (graph, inputs) = (&self.trace.graph, &self.trace.inputs);
        let causes = graph.propagate(inputs.iter().map(|&input| (input, Cause::default())));
        let sets = graph.dependences(inputs);
        let output =
            |&node: &Node| Output { inputs: sets[node], mark: causes[node].unwrap_or_default() };
        self.trace.summary.outputs = outputs.iter().map(output).collect();
    }

    pub(super) fn call(&mut self, inst: &Instruction) -> Result<Value> {
        let (callee, arguments) = (inst.word(0), inst.words_from(1));
        let summary = &self.audit.summaries[&callee];
        ensure!(arguments.len() == summary.parameters.len(), "{inst} has the wrong arguments");
        let mut inputs = Vec::new();
        for (&argument, &width) in arguments.iter().zip(&summary.parameters) {
            let value = self.value(argument)?;
            inputs.extend(self.fit(value, width));
        }
        for variable in &summary.variables {
            inputs.extend(self.load(inst, variable.owner.pointer(inst), variable.width)?);
        }
        self.audit.spend(inputs.len())?;

        let by_bit: Vec<Node> = (0..inputs.len().min(Inputs::BITS as usize))
            .map(|bit| {
                let sharers = inputs[bit..].iter().step_by(Inputs::BITS as usize);
                self.merge(&sharers.copied().collect::<Vec<_>>())
            })
            .collect();
        // A function that never returns has no outputs.
        let mut outputs = summary.outputs.iter();
        let mut take = |tracer: &mut Self, width: usize| -> Value {
            let next = |_| outputs.next().map_or(UNIFORM, |output| tracer.apply(output, &by_bit));
            (0..width).map(next).collect()
        };
        let result = take(self, summary.result_width);
        for variable in summary.variables.iter().filter(|variable| variable.is_written) {
            let value = take(self, variable.width);
            self.store(inst, variable.owner.pointer(inst), value)?;
        }
        self.trace.calls.push((callee, inputs));
        Ok(result)
    }

    fn apply(&mut self, output: &Output, by_bit: &[Node]) -> Node {
        let node = self.marked_node(output.mark, &[]);
        let mut remaining = output.inputs;
        while remaining != 0 {
            self.trace.graph.link(by_bit[remaining.trailing_zeros() as usize], node);
            remaining &= remaining - 1;
        }
        node
    }
}
