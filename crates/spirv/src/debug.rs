//! Debug names and source locations, where a module has them.

use std::fmt;

use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::instruction::{Id, Instruction};
use super::module::{ExtInstSet, Module};

/// A line of a shader's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The file's name, as the compiler was given it.
    pub file: String,
    /// The line's number, from 1.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Module<'_> {
    pub fn given_name(&self, id: Id) -> Option<String> {
        let name = printable(&self.instructions[*self.names.get(&id)?], 1);
        (!name.is_empty()).then_some(name)
    }

    /// An ID's debug name, or else its number as a disassembler writes it.
    pub fn name(&self, id: Id) -> String {
        self.given_name(id).unwrap_or_else(|| format!("%{id}"))
    }

    /// Whether an instruction sets the current source line, or clears it, as a new block does.
    pub(super) fn marks_line(&self, inst: &Instruction) -> bool {
        let lines = [DebugOp::DebugLine as u32, DebugOp::DebugNoLine as u32];
        matches!(inst.op, Op::Line | Op::NoLine | Op::Label)
            || self.set_of(inst) == Some(ExtInstSet::DebugInfo) && lines.contains(&inst.word(1))
    }

    pub fn location(&self, index: usize) -> Option<Location> {
        let before = self.line_marks.partition_point(|&mark| mark < index);
        let mark = &self.instructions[*self.line_marks[..before].last()?];
        let (file, line) = match mark.op {
            Op::Line => (mark.word(0), mark.word(1)),
            Op::ExtInst if mark.word(1) == DebugOp::DebugLine as u32 => {
                (self.definition(mark.word(2))?.word(2), self.constant(mark.word(3))?)
            }
            _ => return None,
        };
        let file = self.definition(file).filter(|file| file.op == Op::String)?;
        Some(Location { file: printable(file, 0), line })
    }
}

/// A string operand with its control characters replaced, since findings go to a terminal.
fn printable(inst: &Instruction, position: usize) -> String {
    inst.string(position).replace(char::is_control, "\u{fffd}")
}
