//! Where the compiled shaders really put each struct's members.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, anyhow};
use rspirv::dr::Operand::{Decoration as Decorated, IdRef, LiteralBit32, LiteralString};
use rspirv::spirv::{Decoration, Op};

/// Every distinct fact that any module states of one struct. Sound modules agree.
#[derive(Default)]
pub struct Layout {
    /// Pairs of a member's position in the struct and its offset in bytes.
    pub offsets: BTreeSet<(u32, u32)>,
    /// The strides of arrays of it.
    pub strides: BTreeSet<u32>,
}

#[derive(Default)]
pub struct Layouts(BTreeMap<String, Layout>);

impl Layouts {
    pub fn get(&self, name: &str) -> Option<&Layout> {
        self.0.get(name)
    }

    pub fn read(&mut self, words: &[u32]) -> Result<()> {
        let module = rspirv::dr::load_words(words).map_err(|error| anyhow!("{error}"))?;
        let mut names = HashMap::new();
        for instruction in &module.debug_names {
            if let [IdRef(id), LiteralString(name)] = &instruction.operands[..] {
                names.insert(*id, name);
            }
        }
        let elements: HashMap<u32, u32> = (module.types_global_values.iter())
            .filter(|ty| matches!(ty.class.opcode, Op::TypeArray | Op::TypeRuntimeArray))
            .filter_map(|ty| Some((ty.result_id?, ty.operands.first()?.id_ref_any()?)))
            .collect();

        for annotation in &module.annotations {
            match annotation.operands[..] {
                [
                    IdRef(id),
                    LiteralBit32(member),
                    Decorated(Decoration::Offset),
                    LiteralBit32(at),
                ] => {
                    if let Some(&name) = names.get(&id) {
                        self.0.entry(name.clone()).or_default().offsets.insert((member, at));
                    }
                }
                [IdRef(id), Decorated(Decoration::ArrayStride), LiteralBit32(stride)] => {
                    if let Some(&name) = elements.get(&id).and_then(|element| names.get(element)) {
                        self.0.entry(name.clone()).or_default().strides.insert(stride);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
