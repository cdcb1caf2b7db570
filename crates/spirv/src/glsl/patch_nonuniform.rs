//! Patches the compiler's output: dropped `NonUniform` decorations, and the debug info version.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use rspirv::spirv::{Decoration, NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use crate::Module;

/// Puts back the `NonUniform` decorations that the compiler drops from pointers into buffers, and from combined
/// images and samplers.
///
/// glslang does not decorate the pointer of an atomic. The optimiser splits the load of a struct
/// into loads of members, whose pointers it does not decorate. No way of writing the GLSL avoids
/// either. A pointer is patched only if the source had the qualifier, so the audit still notices
/// one that was forgotten.
pub fn patch_nonuniform(words: &[u32]) -> Result<Vec<u32>> {
    let module = Module::read(words)?;
    let mut patched = BTreeSet::new();
    for chain in module.instructions.iter().filter(|inst| inst.op == Op::AccessChain) {
        let is_marked = |id| module.is(id, Decoration::NonUniform) || patched.contains(&id);
        let (base, first_index) = (chain.word(0), chain.word(1));
        if !is_marked(chain.id) && (is_marked(base) || is_marked(first_index)) {
            patched.insert(chain.id);
        }
    }
    // SwiftShader looks for the decoration on `OpSampledImage` itself, where glslang puts it on a copy.
    let copies = module.instructions.iter().filter(|inst| inst.op == Op::CopyObject);
    let marked = copies.filter(|copy| module.is(copy.id, Decoration::NonUniform));
    patched.extend(marked.map(|copy| copy.word(0)).filter(|&source| {
        module.definition(source).is_some_and(|source| source.op == Op::SampledImage)
            && !module.is(source, Decoration::NonUniform)
    }));
    let first_decoration = module.instructions.iter().find(|inst| inst.op == Op::Decorate);
    let (before, after) = words.split_at(first_decoration.map_or(0, |inst| inst.offset / 4));
    let decorate = |id| [3 << 16 | Op::Decorate as u32, id, Decoration::NonUniform as u32];
    Ok([before, &patched.into_iter().flat_map(decorate).collect::<Vec<_>>(), after].concat())
}

/// Downgrades the debug information to version 100. glslang 16.6 writes 102, which tools that know
/// only 100 ignore. This leaves out what 100 lacks: the working folder, pointer types, which
/// nothing in our shaders names, and specialization constants, both as variables and as the lengths
/// of arrays.
pub fn as_debug_info_100(words: &[u32]) -> Result<Vec<u32>> {
    const SET: &str = "NonSemantic.Shader.DebugInfo";
    let module = Module::read(words)?;
    let mut imports = module.instructions.iter().filter(|inst| inst.op == Op::ExtInstImport);
    let import = imports.find(|inst| inst.string(0).starts_with(SET));
    let import = import.context("glslang has left the debug information out")?;
    if import.string(0).ends_with(".100") {
        return Ok(words.into());
    }
    let is_plain = |id| {
        module.definition(id).is_some_and(|inst| matches!(inst.op, Op::Variable | Op::Constant))
    };
    let is_integer = |ty| {
        module.definition(ty).is_some_and(|inst| inst.op == Op::TypeInt && inst.operands == [32, 0])
    };
    let zero = module
        .instructions
        .iter()
        .find(|inst| is_integer(inst.ty) && module.constant(inst.id) == Some(0));

    let mut kept = words[..module.instructions[0].offset / 4].to_vec();
    for inst in &module.instructions {
        let (at, start) = (inst.offset / 4, kept.len());
        let is_debug = inst.op == Op::ExtInst && inst.word(0) == import.id;
        let op = DebugOp::from_u32(inst.word(1)).filter(|_| is_debug);
        let length = match op {
            Some(DebugOp::DebugTypePointer) => continue,
            Some(DebugOp::DebugGlobalVariable) if !is_plain(inst.word(9)) => continue,
            Some(DebugOp::DebugEntryPoint) => (words[at] >> 16).min(9),
            _ => words[at] >> 16,
        };
        kept.push(length << 16 | inst.op as u32);
        kept.extend(&words[at + 1..at + length as usize]);
        if inst.id == import.id {
            kept[start + 2 + SET.len() / 4] = u32::from_le_bytes(*b".100");
        } else if let (Some(DebugOp::DebugTypeArray), Some(zero)) = (op, zero) {
            kept[start + 6..]
                .iter_mut()
                .filter(|length_id| !is_plain(**length_id))
                .for_each(|length_id| *length_id = zero.id);
        }
    }
    Ok(kept)
}
