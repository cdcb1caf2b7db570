//! The rules for an access through a non-uniform descriptor.

use std::collections::HashSet;

use rspirv::spirv::{Capability, Decoration, Op};

use super::Audit;
use super::diagnostics::Diagnostics;
use super::finding::{Access, Finding, Rule};
use super::graph::Cause;
use super::instruction::Id;
use super::module::Module;
use super::places::AccessChain;
use super::types::is_pointer;

/// Checks `varying`, the accesses whose resource may be non-uniform, and looks for stored handles.
/// Duplicate findings are merged.
pub(super) fn check_accesses(
    audit: &Audit,
    functions: &[Id],
    varying: &[(&Access, Cause)],
) -> Vec<Finding> {
    let diagnostics = Diagnostics::new(audit.module);
    let mut findings = Vec::new();
    // With descriptor heaps, every access is taken to be non-uniform.
    let needs_decorations = !audit.module.declares(Capability::DescriptorHeapEXT);
    for &(access, cause) in varying {
        if needs_decorations && !is_decorated(audit.module, access) {
            findings.push(diagnostics.missing_decoration(access, cause));
        }
        if let Some(capability) =
            access.kind.capability().filter(|&needed| !audit.module.declares(needed))
        {
            findings.push(diagnostics.missing_capability(access, cause, capability));
        }
    }
    for inst in functions.iter().filter_map(|&id| audit.module.function(id)).flatten() {
        let pointer = || audit.module.definition(audit.module.type_of(inst.word(0)));
        if matches!(inst.op, Op::Store | Op::CopyMemory)
            && pointer().is_some_and(|ty| is_pointer(ty) && audit.types.holds_handle(ty.word(1)))
        {
            findings.push(diagnostics.stored_handle(inst));
        }
    }

    findings.sort_by_key(|finding| finding.offset);
    let mut seen = HashSet::new();
    findings.retain(|finding| {
        let site = finding.location.clone().ok_or(finding.offset);
        let site = (finding.rule != Rule::MissingCapability).then_some(site);
        seen.insert((finding.rule, finding.array.clone(), site))
    });
    findings
}

fn is_decorated(module: &Module, access: &Access) -> bool {
    let is_marked = |&id: &Id| module.is(id, Decoration::NonUniform);
    // A length is read from the descriptor, not from memory, so the rule does not name an operand.
    // glslang decorates only the index.
    let is_length =
        matches!(module.instructions[access.at].op, Op::ArrayLength | Op::UntypedArrayLengthKHR);
    let chain = module.definition(access.operand).and_then(AccessChain::of).filter(|_| is_length);
    is_marked(&access.operand)
        || chain.is_some_and(|chain| chain.indices.first().is_some_and(is_marked))
}
