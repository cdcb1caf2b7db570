//! Copies a module, and adds instructions that reach the guard buffer.

use std::collections::HashMap;

use anyhow::{Result, bail};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use crate::Module;
use crate::instruction::{Id, Instruction, encode, encode_string};

pub struct Emitter<'a> {
    pub module: &'a Module<'a>,
    pub uint: Id,
    pub boolean: Id,
    header: [u32; 5],
    /// The guard buffer's descriptor array, its index in that, and the type of a pointer to one of its words.
    buffers: Id,
    slot: u32,
    word_pointer: Id,
    constants: HashMap<u32, Id>,
    /// The module's sections, in their order. New instructions follow the module's own, but for decorations.
    capabilities: Vec<u32>,
    preamble: Vec<u32>,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    new_globals: Vec<u32>,
    code: Vec<u32>,
    new_functions: Vec<u32>,
}

impl<'a> Emitter<'a> {
    pub fn new(module: &'a Module<'a>, words: &[u32], binding: u32, slot: u32) -> Self {
        let mut out = Self {
            module,
            uint: 0,
            boolean: 0,
            header: std::array::from_fn(|index| words[index]),
            buffers: 0,
            slot,
            word_pointer: 0,
            constants: HashMap::new(),
            capabilities: encode(Op::Capability, &[Capability::RuntimeDescriptorArray as u32]),
            preamble: Vec::new(),
            decorations: Vec::new(),
            globals: Vec::new(),
            new_globals: Vec::new(),
            code: Vec::new(),
            new_functions: Vec::new(),
        };
        out.preamble =
            encode(Op::Extension, &encode_string("SPV_KHR_storage_buffer_storage_class"));
        out.preamble.extend(encode(Op::Extension, &encode_string("SPV_EXT_descriptor_indexing")));
        (out.uint, out.boolean) =
            (out.unique_type(Op::TypeInt, &[32, 0]), out.unique_type(Op::TypeBool, &[]));

        let class = StorageClass::StorageBuffer as u32;
        let array = out.new_type(Op::TypeRuntimeArray, &[out.uint]);
        let block = out.new_type(Op::TypeStruct, &[array]);
        let blocks = out.new_type(Op::TypeRuntimeArray, &[block]);
        let pointer = out.new_type(Op::TypePointer, &[class, blocks]);
        out.word_pointer = out.new_type(Op::TypePointer, &[class, out.uint]);
        out.buffers = out.fresh();
        out.new_globals.extend(encode(Op::Variable, &[pointer, out.buffers, class]));
        out.decorate(array, Decoration::ArrayStride, &[4]);
        out.decorate(block, Decoration::Block, &[]);
        out.decorations
            .extend(encode(Op::MemberDecorate, &[block, 0, Decoration::Offset as u32, 0]));
        out.decorate(out.buffers, Decoration::DescriptorSet, &[0]);
        out.decorate(out.buffers, Decoration::Binding, &[binding]);
        out
    }

    /// Copies one of the module's instructions, as `words` has it.
    pub fn keep(&mut self, inst: &Instruction, mut words: Vec<u32>) {
        use Op::*;
        // From SPIR-V 1.4 on, an entry point lists every global variable that it uses.
        if inst.op == EntryPoint && self.header[1] >= 0x1_0400 {
            words = encode(EntryPoint, &[inst.operands, &[self.buffers]].concat());
        }
        match inst.op {
            _ if inst.index >= self.module.global_count => &mut self.code,
            Capability => &mut self.capabilities,
            Extension | ExtInstImport | MemoryModel | EntryPoint | ExecutionMode
            | ExecutionModeId | String | Source | SourceContinued | SourceExtension | Name
            | MemberName | ModuleProcessed => &mut self.preamble,
            _ => &mut self.globals,
        }
        .extend(words);
    }

    pub fn finish(self) -> Vec<u32> {
        let declarations =
            [self.capabilities, self.preamble, self.decorations, self.globals, self.new_globals];
        [self.header.into(), declarations.concat(), self.code, self.new_functions].concat()
    }

    pub fn fresh(&mut self) -> Id {
        self.header[3] += 1;
        self.header[3] - 1
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.decorations
            .extend(encode(Op::Decorate, &[&[id, decoration as u32], operands].concat()));
    }

    pub fn constant(&mut self, value: u32) -> Id {
        if !self.constants.contains_key(&value) {
            let id = self.fresh();
            self.new_globals.extend(encode(Op::Constant, &[self.uint, id, value]));
            self.constants.insert(value, id);
        }
        self.constants[&value]
    }

    pub fn statement(&mut self, op: Op, operands: &[u32]) {
        self.code.extend(encode(op, operands));
    }

    pub fn value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.fresh();
        self.statement(op, &[&[ty, id], operands].concat());
        id
    }

    /// Emits a function from `N` words to one. `body` emits its blocks, and returns the result.
    pub fn function<const N: usize>(&mut self, body: impl FnOnce(&mut Self, [Id; N]) -> Id) -> Id {
        let (start, uint) = (self.code.len(), self.uint);
        let ty = self.unique_type(Op::TypeFunction, &vec![uint; N + 1]);
        let id = self.value(Op::Function, uint, &[0, ty]);
        let parameters = [(); N].map(|()| self.value(Op::FunctionParameter, uint, &[]));
        let result = body(self, parameters);
        self.statement(Op::ReturnValue, &[result]);
        self.statement(Op::FunctionEnd, &[]);
        self.new_functions.extend(self.code.drain(start..));
        id
    }

    /// A pointer to the word of the guard buffer whose index is the value `at`.
    pub fn pointer(&mut self, at: Id) -> Id {
        let (slot, member) = (self.constant(self.slot), self.constant(0));
        self.value(Op::AccessChain, self.word_pointer, &[self.buffers, slot, member, at])
    }

    pub fn load(&mut self, at: Id) -> Id {
        let pointer = self.pointer(at);
        self.value(Op::Load, self.uint, &[pointer])
    }

    pub fn store(&mut self, at: Id, value: Id) {
        let pointer = self.pointer(at);
        self.statement(Op::Store, &[pointer, value]);
    }

    /// A scalar of type `ty` as one word.
    pub fn bits_of(&mut self, value: Id, ty: Id) -> Result<Id> {
        Ok(match self.module.definition(ty).map(|ty| (ty.op, ty.word(0))) {
            _ if ty == self.uint => value,
            Some((Op::TypeInt | Op::TypeFloat, 32)) => self.value(Op::Bitcast, self.uint, &[value]),
            Some((Op::TypeBool, _)) => {
                let (one, zero) = (self.constant(1), self.constant(0));
                self.value(Op::Select, self.uint, &[value, one, zero])
            }
            _ => bail!("only 32-bit numbers can be used here"),
        })
    }

    /// A type that SPIR-V forbids declaring twice.
    fn unique_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let mut globals = self.module.globals().iter();
        let declared = globals.find(|inst| inst.op == op && inst.operands == operands);
        declared.map_or_else(|| self.new_type(op, operands), |inst| inst.id)
    }

    fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.fresh();
        self.new_globals.extend(encode(op, &[&[id], operands].concat()));
        id
    }
}
