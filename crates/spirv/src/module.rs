//! A parsed SPIR-V module: its instructions, with lookup tables for definitions and decorations.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionModel, MAGIC_NUMBER, Op};

use super::instruction::{Id, Instruction};

const HEADER_WORDS: usize = 5;
/// The largest ID bound accepted: four times SPIR-V's universal limit, which optimisers can be told
/// to exceed.
const MAX_IDS: Id = 1 << 24;

/// Decodes a file's bytes into words. The file may have either byte order.
pub fn words_of(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks();
    let decode = match words.first() {
        Some(&first) if u32::from_le_bytes(first) == MAGIC_NUMBER => u32::from_le_bytes,
        Some(&first) if u32::from_be_bytes(first) == MAGIC_NUMBER => u32::from_be_bytes,
        _ if bytes.is_empty() => bail!("it is empty"),
        _ if bytes.starts_with(b"DXBC") => bail!("it is DXIL or DXBC; give DXC the flag -spirv"),
        _ if bytes.starts_with(b"; SPIR-V") => bail!("it is SPIR-V as text; run spirv-as on it"),
        _ => bail!("it is not SPIR-V: it lacks the magic number"),
    };
    ensure!(rest.is_empty(), "it is truncated: its length is not a whole number of words");
    Ok(words.iter().map(|&word| decode(word)).collect())
}

/// The kind of extended instruction set that an `OpExtInst` belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExtInstSet {
    /// A set of pure functions of their operands, such as `GLSL.std.450`.
    Pure,
    /// `NonSemantic.Shader.DebugInfo`.
    DebugInfo,
    /// `NonSemantic.DebugPrintf`.
    DebugPrintf,
    /// Any other non-semantic set.
    NonSemantic,
    Unknown,
}

#[derive(Default)]
pub struct Module<'a> {
    pub instructions: Vec<Instruction<'a>>,
    pub word_count: usize,
    /// The number under which Khronos has registered the tool that made the module.
    pub(super) generator: u32,
    /// How many instructions come before the first function.
    pub global_count: usize,
    pub entry_points: Vec<Id>,
    stages: HashSet<u32>,
    /// For each ID, one more than the index of its defining instruction, or 0 if it has none.
    definitions: Vec<u32>,
    functions: HashMap<Id, Range<usize>>,
    capabilities: HashSet<u32>,
    /// Each decoration's target, its member if it has one, and its kind.
    decorations: HashSet<(Id, Option<u32>, Decoration)>,
    built_ins: HashMap<Id, BuiltIn>,
    sets: HashMap<Id, ExtInstSet>,
    pub(super) names: HashMap<Id, usize>,
    /// The indices of the instructions that set or clear the current source line, ascending.
    pub(super) line_marks: Vec<usize>,
}

impl<'a> Module<'a> {
    pub fn read(words: &'a [u32]) -> Result<Self> {
        ensure!(words.len() >= HEADER_WORDS, "it is truncated: it ends within the header");
        let bound = words[3];
        ensure!(bound <= MAX_IDS, "it is damaged: its header claims {bound} IDs");
        let definitions = vec![0; bound as usize];
        let mut module = Self {
            word_count: words.len(),
            generator: words[2] >> 16,
            definitions,
            ..Self::default()
        };

        let mut open_function = None;
        let mut at = HEADER_WORDS;
        while at < words.len() {
            let (length, offset) = ((words[at] >> 16) as usize, at * 4);
            ensure!(length > 0, "it is damaged: the instruction at byte {offset} has no length");
            let inst_words = words.get(at..at + length).with_context(|| {
                format!("it is truncated: the instruction at byte {offset} runs past the end")
            })?;
            at += length;
            let index = module.instructions.len();
            let inst = Instruction::new(inst_words, index, offset)?;
            match (inst.op, open_function) {
                (Op::Function, None) => open_function = Some((inst.id, index)),
                (Op::FunctionEnd, Some((id, first))) => {
                    module.functions.insert(id, first..index);
                    open_function = None;
                }
                (Op::Function | Op::FunctionEnd, _) => bail!("{inst} is out of place"),
                (_, None) if module.functions.is_empty() => module.global_count = index + 1,
                _ => {}
            }
            module.index_instruction(&inst)?;
            module.instructions.push(inst);
        }
        ensure!(open_function.is_none(), "it is truncated: it ends within a function");
        ensure!(!module.entry_points.is_empty(), "it has no entry point: is it truncated?");
        Ok(module)
    }

    fn index_instruction(&mut self, inst: &Instruction) -> Result<()> {
        if inst.id != 0 {
            match self.definitions.get_mut(inst.id as usize) {
                Some(slot @ 0) => *slot = inst.index as u32 + 1,
                Some(_) => bail!("{inst} defines %{} again", inst.id),
                None => bail!("{inst} defines %{}, which is beyond the header's bound", inst.id),
            }
        }
        let target = inst.word(0);
        match inst.op {
            Op::Capability => drop(self.capabilities.insert(target)),
            Op::EntryPoint => {
                self.stages.insert(target);
                self.entry_points.push(inst.word(1));
            }
            Op::Name => drop(self.names.insert(target, inst.index)),
            Op::ExtInstImport => {
                let set = match inst.string(0).as_str() {
                    "GLSL.std.450" | "SPV_AMD_shader_trinary_minmax" => ExtInstSet::Pure,
                    name if name.starts_with("NonSemantic.Shader.DebugInfo") => {
                        ExtInstSet::DebugInfo
                    }
                    "NonSemantic.DebugPrintf" => ExtInstSet::DebugPrintf,
                    name if name.starts_with("NonSemantic.") => ExtInstSet::NonSemantic,
                    "DebugInfo" | "OpenCL.DebugInfo.100" => ExtInstSet::NonSemantic,
                    _ => ExtInstSet::Unknown,
                };
                self.sets.insert(inst.id, set);
            }
            Op::Decorate if inst.word(1) == Decoration::BuiltIn as u32 => {
                self.built_ins.extend(BuiltIn::from_u32(inst.word(2)).map(|which| (target, which)));
            }
            Op::Decorate => self.decorate(target, None, inst.word(1)),
            Op::MemberDecorate => self.decorate(target, Some(inst.word(1)), inst.word(2)),
            Op::GroupDecorate => {
                for &each in inst.words_from(1) {
                    self.apply_decoration_group(target, each, None);
                }
            }
            Op::GroupMemberDecorate => {
                for &[each, member] in inst.words_from(1).as_chunks().0 {
                    self.apply_decoration_group(target, each, Some(member));
                }
            }
            _ if self.marks_line(inst) => self.line_marks.push(inst.index),
            _ => {}
        }
        Ok(())
    }

    fn decorate(&mut self, target: Id, member: Option<u32>, decoration: u32) {
        self.decorations.extend(
            Decoration::from_u32(decoration).map(|decoration| (target, member, decoration)),
        );
    }

    /// Copies a decoration group's decorations to `target`, or to its `member`. Only those that the
    /// audit reads are copied.
    fn apply_decoration_group(&mut self, group: Id, target: Id, member: Option<u32>) {
        use Decoration::{Block, BufferBlock, NonUniform, NonWritable};
        for decoration in [Block, BufferBlock, NonUniform, NonWritable] {
            if self.is(group, decoration) {
                self.decorations.insert((target, member, decoration));
            }
        }
    }

    pub fn definition(&self, id: Id) -> Option<&Instruction<'a>> {
        match self.definitions.get(id as usize) {
            None | Some(0) => None,
            Some(&after) => Some(&self.instructions[after as usize - 1]),
        }
    }

    pub fn type_of(&self, id: Id) -> Id {
        self.definition(id).map_or(0, |definition| definition.ty)
    }

    /// The value of an `OpConstant` that fits in 32 bits. `None` for any other ID, including a
    /// specialization constant.
    pub fn constant(&self, id: Id) -> Option<u32> {
        let constant = self.definition(id)?;
        (constant.op == Op::Constant && constant.word(1) == 0).then(|| constant.word(0))
    }

    /// A function's instructions, from its `OpFunction` to just before its `OpFunctionEnd`.
    pub fn function(&self, id: Id) -> Option<&[Instruction<'a>]> {
        Some(&self.instructions[self.functions.get(&id)?.clone()])
    }

    pub fn declares(&self, capability: Capability) -> bool {
        self.capabilities.contains(&(capability as u32))
    }

    pub fn has_stage(&self, stage: ExecutionModel) -> bool {
        self.stages.contains(&(stage as u32))
    }

    /// Whether `id` has this decoration.
    pub fn is(&self, id: Id, decoration: Decoration) -> bool {
        self.decorations.contains(&(id, None, decoration))
    }

    pub fn member_has(&self, ty: Id, member: u32, decoration: Decoration) -> bool {
        self.decorations.contains(&(ty, Some(member), decoration))
    }

    pub fn built_in(&self, id: Id) -> Option<BuiltIn> {
        self.built_ins.get(&id).copied()
    }

    /// The set of an extended instruction, or `None` for any other instruction.
    pub fn set_of(&self, inst: &Instruction) -> Option<ExtInstSet> {
        matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
            .then(|| self.sets.get(&inst.word(0)).copied().unwrap_or(ExtInstSet::Unknown))
    }

    /// Whether an instruction is non-semantic, as debug information is.
    pub fn is_non_semantic(&self, inst: &Instruction) -> bool {
        matches!(inst.op, Op::Line | Op::NoLine | Op::Nop)
            || matches!(
                self.set_of(inst),
                Some(ExtInstSet::DebugInfo | ExtInstSet::DebugPrintf | ExtInstSet::NonSemantic)
            )
    }
}
