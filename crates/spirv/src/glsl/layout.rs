//! Reflects each struct's member offsets and array strides from the compiled SPIR-V.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::{Decoration, Op};

use crate::Module;

/// Every distinct offset and stride that any module gives one struct. Correct modules agree.
#[derive(Default)]
pub struct Layout {
    /// Pairs of a member's position in the struct and its offset in bytes.
    pub offsets: BTreeSet<(u32, u32)>,
    /// The strides of arrays of the struct.
    pub strides: BTreeSet<u32>,
}

impl Layout {
    /// Whether two layouts differ in member offsets, or in array strides where both have any.
    pub fn contradicts(&self, other: &Self) -> bool {
        let has_strides = !self.strides.is_empty() && !other.strides.is_empty();
        self.offsets != other.offsets || has_strides && self.strides != other.strides
    }
}

#[derive(Default)]
pub struct Layouts(BTreeMap<String, Layout>);

impl Layouts {
    pub fn get(&self, name: &str) -> Option<&Layout> {
        self.0.get(name)
    }

    pub fn read(&mut self, module: &Module) {
        const OFFSET: u32 = Decoration::Offset as u32;
        const STRIDE: u32 = Decoration::ArrayStride as u32;
        for inst in module.globals() {
            match (inst.op, inst.operands) {
                (Op::MemberDecorate, &[id, member, OFFSET, offset]) => {
                    if let Some(name) = module.given_name(id) {
                        self.0.entry(name).or_default().offsets.insert((member, offset));
                    }
                }
                (Op::Decorate, &[id, STRIDE, stride]) => {
                    let array = module.definition(id);
                    if let Some(name) = array.and_then(|array| module.given_name(array.word(0))) {
                        self.0.entry(name).or_default().strides.insert(stride);
                    }
                }
                _ => {}
            }
        }
    }
}
