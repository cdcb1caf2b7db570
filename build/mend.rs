//! Puts back the `NonUniform` decorations that the compiler drops from pointers into buffers.
//!
//! glslang does not decorate the pointer of an atomic. The optimiser splits the load of a struct
//! into loads of members, whose pointers it does not decorate. No way of writing the GLSL avoids
//! either. A pointer is mended only if the source had the qualifier, so the audit still notices
//! one that was forgotten.

use std::collections::BTreeSet;

use anyhow::Result;
use rspirv::spirv::{Decoration, Op};

use crate::spirv::Module;

pub fn mend(words: &[u32]) -> Result<Vec<u32>> {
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
