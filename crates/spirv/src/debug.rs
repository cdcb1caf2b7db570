//! Debug names and source locations, where a module has them.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::instruction::{Id, Instruction};
use super::module::{ExtInstSet, Module};

/// The name of the source file that holds the declarations that are generated for a user's shader.
pub const GENERATED_FILE: &str = "<triptych>";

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
        self.location_of_mark(*self.line_marks[..before].last()?)
    }

    /// An instruction's place for a message: its line, or else its offset. For one in [`GENERATED_FILE`], it is
    /// the lines that call it.
    pub fn place(&self, index: usize) -> String {
        let (mut lines, mut seen, mut unread) = (BTreeSet::new(), HashSet::new(), vec![index]);
        while let Some(index) = unread.pop() {
            match self.location(index) {
                Some(Location { file, .. }) if file == GENERATED_FILE => {
                    let function =
                        self.instructions[..index].iter().rfind(|inst| inst.op == Op::Function);
                    let callee = function.map(|function| function.id).filter(|&id| seen.insert(id));
                    let is_call = |inst: &&Instruction| {
                        inst.op == Op::FunctionCall && Some(inst.word(0)) == callee
                    };
                    unread.extend(self.instructions.iter().filter(is_call).map(|call| call.index));
                }
                location => lines.extend(location.map(|location| (location.file, location.line))),
            }
        }
        let places = lines.into_iter().map(|(file, line)| format!("{file}:{line}"));
        places
            .reduce(|all, place| format!("{all} or {place}"))
            .unwrap_or_else(|| format!("byte {}", self.instructions[index].offset))
    }

    fn location_of_mark(&self, mark: usize) -> Option<Location> {
        let mark = &self.instructions[mark];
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
