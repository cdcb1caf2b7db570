//! One SPIR-V instruction, decoded with rspirv's grammar.
//!
//! rspirv's own parser is not used. It panics on some damaged modules, and refuses valid ones that
//! have debug information outside functions, or an enumerant that is newer than it is.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use rspirv::grammar::{self, INSTRUCTION_TABLE, OperandKind as Kind, OperandQuantifier};
use rspirv::spirv::Op;

/// A SPIR-V ID. No valid ID is 0, which therefore stands for "none".
pub type Id = u32;

type Grammar = &'static grammar::Instruction<'static>;

static BY_OPCODE: LazyLock<Vec<Option<Grammar>>> = LazyLock::new(|| {
    let mut table = vec![None; 1 << 16];
    INSTRUCTION_TABLE.iter().for_each(|grammar| table[grammar.opcode as usize] = Some(grammar));
    table
});

pub struct Instruction<'a> {
    pub op: Op,
    pub ty: Id,
    pub id: Id,
    /// The words after the result type and the result ID.
    pub operands: &'a [u32],
    /// The instruction's index in the module.
    pub index: usize,
    /// The instruction's offset in the file, in bytes.
    pub offset: usize,
    grammar: Grammar,
}

impl<'a> Instruction<'a> {
    /// Decodes an instruction from all of its words, of which there must be at least one.
    pub fn new(words: &'a [u32], index: usize, offset: usize) -> Result<Self> {
        let opcode = words[0] & 0xffff;
        let grammar = BY_OPCODE[opcode as usize].with_context(|| {
            format!("the opcode {opcode} at byte {offset} is damaged, or too new for this version")
        })?;
        let mut inst = Self {
            op: grammar.opcode,
            ty: 0,
            id: 0,
            operands: &words[1..],
            index,
            offset,
            grammar,
        };
        for (operand, position) in grammar.operands.iter().zip(1..) {
            if !matches!(operand.quantifier, OperandQuantifier::One) {
                break;
            }
            ensure!(position < words.len(), "{inst} lacks an operand");
            match operand.kind {
                Kind::IdResultType => inst.ty = words[position],
                Kind::IdResult => inst.id = words[position],
                _ => continue,
            }
            ensure!(words[position] != 0, "{inst} has an ID of 0");
            inst.operands = &words[position + 1..];
        }
        Ok(inst)
    }

    /// All of the instruction's words, out of those of its module.
    pub fn words<'w>(&self, module: &'w [u32]) -> &'w [u32] {
        let rest = &module[self.offset / 4..];
        &rest[..rest[0] as usize >> 16]
    }

    /// An operand word, or 0 if `position` is past the end.
    pub fn word(&self, position: usize) -> u32 {
        if position < self.operands.len() { self.operands[position] } else { 0 }
    }

    pub fn words_from(&self, position: usize) -> &'a [u32] {
        self.operands.get(position..).unwrap_or_default()
    }

    /// A string operand, cut to 4,096 bytes (the longest path), since each finding may repeat it.
    pub fn string(&self, position: usize) -> String {
        let words = self.words_from(position).iter().take(1024);
        let bytes = words.flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
    }

    /// The operands that are IDs.
    pub fn ids(&self) -> Vec<Id> {
        let (mut ids, mut rest) = (Vec::new(), self.operands);
        for operand in self.grammar.operands {
            let count = match operand.quantifier {
                _ if rest.is_empty() => break,
                OperandQuantifier::ZeroOrMore => rest.len(),
                _ => 1,
            };
            match operand.kind {
                Kind::IdResultType | Kind::IdResult => continue,
                Kind::IdRef => ids.extend_from_slice(&rest[..count]),
                Kind::ImageOperands => {
                    ids.extend_from_slice(&rest[1..]);
                    break;
                }
                // These take any number of words, and no value follows them.
                Kind::LiteralString | Kind::MemoryAccess => break,
                _ => {}
            }
            rest = &rest[count..];
        }
        ids
    }

    /// The opcode's name, without the `Op` prefix.
    pub fn name(&self) -> &'static str {
        self.grammar.opname
    }
}

/// The words of an instruction.
pub fn encode(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat()
}

/// The words of a string operand, which a NUL byte ends.
pub fn encode_string(text: &str) -> Vec<u32> {
    let padded = [text.as_bytes(), &[0; 4]].concat();
    padded.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl std::fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Op{} at byte {}", self.name(), self.offset)
    }
}
