//! Corrects what the compiler gets wrong.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use rspirv::spirv::{Decoration, NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use crate::spirv::Module;

/// Puts back the `NonUniform` decorations that the compiler drops from pointers into buffers.
///
/// glslang does not decorate the pointer of an atomic. The optimiser splits the load of a struct
/// into loads of members, whose pointers it does not decorate. No way of writing the GLSL avoids
/// either. A pointer is mended only if the source had the qualifier, so the audit still notices
/// one that was forgotten.
pub fn patch_nonuniform(words: &[u32]) -> Result<Vec<u32>> {
    let module = Module::read(words)?;
    let mut mended = BTreeSet::new();
    for chain in module.instructions.iter().filter(|this| this.op == Op::AccessChain) {
        let is_marked = |id| module.is(id, Decoration::NonUniform) || mended.contains(&id);
        let (base, first_index) = (chain.word(0), chain.word(1));
        if !is_marked(chain.id) && (is_marked(base) || is_marked(first_index)) {
            mended.insert(chain.id);
        }
    }
    let first_decoration = module.instructions.iter().find(|this| this.op == Op::Decorate);
    let (before, after) = words.split_at(first_decoration.map_or(0, |this| this.offset / 4));
    let decorate = |id| [3 << 16 | Op::Decorate as u32, id, Decoration::NonUniform as u32];
    Ok([before, &mended.into_iter().flat_map(decorate).collect::<Vec<_>>(), after].concat())
}

/// glslang 16.6 writes version 102 of the debug information, which tools that know only 100 pass
/// over. This leaves out what 100 lacks: the working folder, pointer types, which nothing in our
/// shaders names, and specialization constants, both as variables and as the lengths of arrays.
pub fn as_debug_info_100(words: &[u32]) -> Result<Vec<u32>> {
    const SET: &str = "NonSemantic.Shader.DebugInfo";
    let module = Module::read(words)?;
    let mut imports = module.instructions.iter().filter(|it| it.op == Op::ExtInstImport);
    let import = imports.find(|it| it.string(0).starts_with(SET));
    let import = import.context("glslang has left the debug information out")?;
    if import.string(0).ends_with(".100") {
        return Ok(words.into());
    }
    let is_plain =
        |id| module.definition(id).is_some_and(|it| matches!(it.op, Op::Variable | Op::Constant));
    let is_integer =
        |ty| module.definition(ty).is_some_and(|it| it.op == Op::TypeInt && it.operands == [32, 0]);
    let zero = module
        .instructions
        .iter()
        .find(|it| is_integer(it.ty) && module.constant(it.id) == Some(0));

    let mut kept = words[..module.instructions[0].offset / 4].to_vec();
    for this in &module.instructions {
        let (at, start) = (this.offset / 4, kept.len());
        let is_debug = this.op == Op::ExtInst && this.word(0) == import.id;
        let op = DebugOp::from_u32(this.word(1)).filter(|_| is_debug);
        let length = match op {
            Some(DebugOp::DebugTypePointer) => continue,
            Some(DebugOp::DebugGlobalVariable) if !is_plain(this.word(9)) => continue,
            Some(DebugOp::DebugEntryPoint) => (words[at] >> 16).min(9),
            _ => words[at] >> 16,
        };
        kept.push(length << 16 | this.op as u32);
        kept.extend(&words[at + 1..at + length as usize]);
        if this.id == import.id {
            kept[start + 2 + SET.len() / 4] = u32::from_le_bytes(*b".100");
        } else if let (Some(DebugOp::DebugTypeArray), Some(zero)) = (op, zero) {
            kept[start + 6..].iter_mut().filter(|it| !is_plain(**it)).for_each(|it| *it = zero.id);
        }
    }
    Ok(kept)
}
