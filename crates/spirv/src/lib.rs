//! The audit: a uniformity analysis that proves that a SPIR-V module indexes its descriptor arrays
//! as Vulkan requires.
//!
//! Where the resource behind an access is uniform in neither the invocation group nor the subgroup,
//! the operand for that resource must be decorated `NonUniform` (VUID-RuntimeSpirv-None-10148 and
//! -subgroupSize-10149), and the capability for its kind declared (10134 to 10147).
//!
//! `trace` turns each function into a dependence `graph`, callees first, so that a call needs only
//! a summary. Then, callers first, divergence is propagated along the graphs, and `finding` checks
//! the accesses that it reaches.
//!
//! [`glsl`] compiles the project's shaders, for build scripts and for hot reload. [`guard`] instruments
//! those that come from elsewhere.

mod context;
mod debug;
mod diagnostics;
mod finding;
mod flow;
pub mod glsl;
mod graph;
pub mod guard;
mod instruction;
mod module;
mod places;
mod reflect;
mod rules;
mod summary;
#[cfg(test)]
mod tests;
mod trace;
mod types;
mod variables;

use std::collections::HashMap;

use anyhow::{Context as _, Result, bail};
use context::Audit;
pub use debug::{GENERATED_FILE, Location};
pub use finding::{Finding, Rule};
use graph::Cause;
use instruction::Id;
pub use module::{Module, words_of};
pub use reflect::{Descriptor, DescriptorKind, EntryPoint};
use rspirv::spirv::Op;
use trace::Trace;

/// Checks that the module indexes its descriptor arrays as Vulkan requires, and returns every
/// violation, in instruction order.
///
/// It is an error if the module is damaged, or has control flow that Vulkan does not allow.
pub fn audit(module: &Module) -> Result<Vec<Finding>> {
    Audit::new(module)?.findings()
}

impl Audit<'_> {
    fn findings(&mut self) -> Result<Vec<Finding>> {
        let functions = callees_first(self.module)?;
        let mut traces = HashMap::new();
        for &function in &functions {
            let mut trace = Trace::new(self, function)?;
            self.summaries.insert(function, std::mem::take(&mut trace.summary));
            traces.insert(function, trace);
        }

        // A decoration serves every call, so an input varies if it does at any of them.
        let mut inputs: HashMap<Id, Vec<Option<Cause>>> = HashMap::new();
        let mut varying = Vec::new();
        for function in functions.iter().rev() {
            let trace = &traces[function];
            let given = inputs.remove(function).unwrap_or_default();
            let seeds = trace.inputs.iter().zip(given);
            let causes =
                trace.graph.propagate(seeds.filter_map(|(&node, cause)| Some((node, cause?))));
            for (callee, arguments) in &trace.calls {
                let known = inputs.entry(*callee).or_insert_with(|| vec![None; arguments.len()]);
                for (known, &argument) in known.iter_mut().zip(arguments) {
                    *known = known.or(causes[argument]);
                }
            }
            let accesses = trace.accesses.iter();
            varying.extend(accesses.filter_map(|access| Some((access, causes[access.resource]?))));
        }
        Ok(rules::check_accesses(self, &functions, &varying))
    }
}

/// The functions that the entry points can reach, in postorder of the call graph.
fn callees_first(module: &Module) -> Result<Vec<Id>> {
    enum Step {
        Enter(Id),
        Leave(Id),
    }
    let mut is_done = HashMap::new();
    let mut order = Vec::new();
    let mut steps: Vec<_> = module.entry_points.iter().map(|&id| Step::Enter(id)).collect();
    while let Some(step) = steps.pop() {
        match step {
            Step::Leave(id) => {
                is_done.insert(id, true);
                order.push(id);
            }
            Step::Enter(id) => match is_done.get(&id) {
                Some(true) => {}
                Some(false) => bail!("{} is recursive, which Vulkan forbids", module.name(id)),
                None => {
                    let body = module.function(id).with_context(|| {
                        format!("it is truncated: the function {} is missing", module.name(id))
                    })?;
                    is_done.insert(id, false);
                    steps.push(Step::Leave(id));
                    let calls = body.iter().filter(|call| call.op == Op::FunctionCall);
                    steps.extend(calls.map(|call| Step::Enter(call.word(0))));
                }
            },
        }
    }
    Ok(order)
}
