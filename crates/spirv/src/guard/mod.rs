//! Instrumentation for shaders that were not built with the program: it checks each descriptor index
//! against a table of live descriptors, and turns `debugPrintfEXT` into writes to a log.
//!
//! Both go through one storage buffer of words, the *guard buffer*, which the host fills and reads.

mod emitter;
pub mod layout;
mod printf;

use anyhow::{Context, Result, ensure};
use emitter::Emitter;
use layout::{DISCARD, FAULT_INDEX, FAULT_SITE, GuardLayout, tag};
pub use printf::{Printf, check_printfs};
use rspirv::spirv::{Decoration, MemorySemantics, Op, Scope};

use crate::instruction::{Id, Instruction};
use crate::module::ExtInstSet;
use crate::{Descriptor, Module};

/// An instrumented instruction.
pub enum Site {
    Access { place: String, binding: u32 },
    Printf(Printf),
}

/// Returns the instrumented module, and its sites in the order of their numbers.
pub fn instrument(words: &[u32], layout: &GuardLayout) -> Result<(Vec<u32>, Vec<Site>)> {
    let module = &Module::read(words)?;
    let descriptors = module.descriptors();
    let mut out = Emitter::new(module, words, layout.binding, layout.slot);
    let (check, mut sites) = (emit_check(&mut out), Vec::new());

    for inst in &module.instructions {
        let (number, mut kept) =
            (layout.first_site + sites.len() as u32, inst.words(words).to_vec());
        let in_function = inst.index >= module.global_count && !module.is_non_semantic(inst);
        let used = if in_function { inst.ids() } else { Vec::new() };
        if let Some(descriptor) = used.iter().find_map(|id| descriptors.get(id)) {
            let place = module.place(inst.index);
            kept[4] = guard_access(&mut out, check, inst, descriptor, layout, number)
                .with_context(|| format!("{place}: {}", descriptor.name))?;
            sites.push(Site::Access { place, binding: descriptor.binding });
        } else if module.set_of(inst) == Some(ExtInstSet::DebugPrintf) {
            let printf = Printf::emit(&mut out, inst, number);
            sites.push(Site::Printf(printf.with_context(|| module.place(inst.index))?));
            continue;
        } else if !layout.keeps_non_semantic && needs_non_semantic_info(module, inst) {
            continue;
        }
        out.keep(inst, kept);
    }
    Ok((out.finish(), sites))
}

fn needs_non_semantic_info(module: &Module, inst: &Instruction) -> bool {
    match inst.op {
        Op::Extension => inst.string(0) == "SPV_KHR_non_semantic_info",
        Op::ExtInstImport => inst.string(0).starts_with("NonSemantic."),
        _ => module.set_of(inst).is_some() && module.is_non_semantic(inst),
    }
}

/// Emits the check of an access chain's descriptor index, and returns the index to use in its place.
fn guard_access(
    out: &mut Emitter,
    check: Id,
    chain: &Instruction,
    descriptor: &Descriptor,
    layout: &GuardLayout,
    site: u32,
) -> Result<Id> {
    let is_indexed = matches!(chain.op, Op::AccessChain | Op::InBoundsAccessChain)
        && chain.operands.len() > 1
        && descriptor.is_array;
    ensure!(is_indexed, "descriptors must be declared as an array, and used one element at a time");
    let table = layout.tables.get(descriptor.binding as usize).filter(|_| descriptor.set == 0);
    let table = table.context("the bindless set has no such binding")?;
    let (index, uint) = (chain.word(1), out.uint);
    let capacity = table.capacity.min(descriptor.length.unwrap_or(u32::MAX));
    let constants =
        [table.start, capacity, table.start + table.capacity, tag(descriptor.image_format), site];
    let mut operands = vec![check, out.bits_of(index, out.module.type_of(index))?];
    operands.extend(constants.map(|value| out.constant(value)));
    let checked = out.value(Op::FunctionCall, uint, &operands);
    if [index, chain.id].iter().any(|&id| out.module.is(id, Decoration::NonUniform)) {
        out.decorate(checked, Decoration::NonUniform, &[]);
    }
    Ok(checked)
}

/// Emits the function that returns an index if it names a live descriptor of the right kind, and that otherwise
/// records the fault and returns the table's replacement.
fn emit_check(out: &mut Emitter) -> Id {
    let (uint, boolean) = (out.uint, out.boolean);
    out.function(|out, [index, start, capacity, replacement, tag, site]| {
        let [entry, faulty, merge] = [(); 3].map(|()| out.fresh());
        let [zero, device, relaxed, fault_site, fault_index, discard] = [
            0,
            Scope::Device as u32,
            MemorySemantics::RELAXED.bits(),
            FAULT_SITE,
            FAULT_INDEX,
            DISCARD,
        ]
        .map(|value| out.constant(value));
        out.statement(Op::Label, &[entry]);
        let is_in_range = out.value(Op::ULessThan, boolean, &[index, capacity]);
        let clamped = out.value(Op::Select, uint, &[is_in_range, index, zero]);
        let at = out.value(Op::IAdd, uint, &[start, clamped]);
        let found = out.load(at);
        let is_live = out.value(Op::IEqual, boolean, &[found, tag]);
        let is_valid = out.value(Op::LogicalAnd, boolean, &[is_in_range, is_live]);
        out.statement(Op::SelectionMerge, &[merge, 0]);
        out.statement(Op::BranchConditional, &[is_valid, merge, faulty]);

        out.statement(Op::Label, &[faulty]);
        let pointer = out.pointer(fault_site);
        let earlier = out.value(
            Op::AtomicCompareExchange,
            uint,
            &[pointer, device, relaxed, relaxed, site, zero],
        );
        let is_first = out.value(Op::IEqual, boolean, &[earlier, zero]);
        let at = out.value(Op::Select, uint, &[is_first, fault_index, discard]);
        out.store(at, index);
        let replaced = out.load(replacement);
        out.statement(Op::Branch, &[merge]);

        out.statement(Op::Label, &[merge]);
        out.value(Op::Phi, uint, &[index, entry, replaced, faulty])
    })
}
