//! Builds the text of findings: the array, the reason and the fix.

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Decoration, Op, SourceLanguage, StorageClass};

use super::finding::{Access, Finding, Resource, Rule};
use super::graph::Cause;
use super::instruction::{Id, Instruction};
use super::module::Module;
use super::places::AccessChain;

pub struct Diagnostics<'a> {
    module: &'a Module<'a>,
    /// Each resource's `DescriptorSet` and `Binding` decorations.
    sets: BTreeMap<Id, u32>,
    bindings: BTreeMap<Id, u32>,
}

/// The compilers for which a fix is worded.
enum Compiler {
    Glslang,
    Hlsl,
    Slang,
    Unknown,
}

impl<'a> Diagnostics<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        let [sets, bindings] = [Decoration::DescriptorSet, Decoration::Binding]
            .map(|which| module.decoration_values(which));
        Self { module, sets, bindings }
    }

    pub fn missing_decoration(&self, access: &Access, cause: Cause) -> Finding {
        let inst = &self.module.instructions[access.at];
        let problem =
            format!("Op{} consumes %{}, which lacks NonUniform", inst.name(), access.operand);
        let glsl = match access.kind {
            Resource::CombinedImage => {
                "array[nonuniformEXT(i)], and nonuniformEXT(sampler2D(...)) around a constructor"
            }
            _ => "array[nonuniformEXT(i)]",
        };
        let (hlsl, write) = (
            "array[NonUniformResourceIndex(i)]",
            "in the very expression that makes the access, write",
        );
        let is_buffer_atomic = inst.name().starts_with("Atomic")
            && matches!(
                access.kind,
                Resource::Other(Capability::StorageBufferArrayNonUniformIndexing)
            );
        let fix = match self.compiler() {
            Compiler::Glslang if is_buffer_atomic => format!(
                "{write} {glsl}. glslang drops the qualifier from a buffer atomic, so there use a uniform index"
            ),
            Compiler::Glslang => format!("{write} {glsl}"),
            Compiler::Hlsl | Compiler::Slang => format!("{write} {hlsl}"),
            Compiler::Unknown => format!("{write} {glsl}; in HLSL or Slang, {hlsl}"),
        };
        self.finding(
            Rule::MissingDecoration,
            inst,
            self.array(access, cause),
            [problem, self.reason(cause), fix],
        )
    }

    pub fn missing_capability(
        &self,
        access: &Access,
        cause: Cause,
        capability: Capability,
    ) -> Finding {
        let problem = format!("the module does not declare {capability:?}");
        let fix = match self.compiler() {
            Compiler::Glslang => format!(
                "qualify the index itself, as in array[nonuniformEXT(i)], so that glslang adds OpCapability {capability:?}"
            ),
            Compiler::Hlsl => format!(
                "write array[NonUniformResourceIndex(i)]; if the source has that, update the compiler, or add OpCapability {capability:?}"
            ),
            Compiler::Slang => format!(
                "write array[NonUniformResourceIndex(i)]; some versions of Slang leave the capability out even so, and then update slangc, \
                 or put spirv_asm {{ OpCapability {capability:?} }}; in the entry point"
            ),
            Compiler::Unknown => format!("add OpCapability {capability:?}"),
        };
        let inst = &self.module.instructions[access.at];
        self.finding(
            Rule::MissingCapability,
            inst,
            self.array(access, cause),
            [problem, self.reason(cause), fix],
        )
    }

    pub fn stored_handle(&self, store: &Instruction) -> Finding {
        let problem =
            format!("an opaque handle is stored into {}", self.name(self.root(store.word(0))));
        let reason = "Vulkan forbids storing an image, a sampler or an acceleration structure";
        let fix =
            "keep the index in the variable instead, or let the optimiser remove the variable";
        let array = self.resource(store.word(1));
        self.finding(Rule::StoredHandle, store, array, [problem, reason.into(), fix.into()])
    }

    /// The compiler that made the module, by its number in Khronos's registry or else by its source language.
    fn compiler(&self) -> Compiler {
        let source = self.module.globals().iter().find(|inst| inst.op == Op::Source);
        match (
            self.module.generator,
            source.and_then(|source| SourceLanguage::from_u32(source.word(0))),
        ) {
            (40, _) | (_, Some(SourceLanguage::Slang)) => Compiler::Slang,
            (14, _) | (_, Some(SourceLanguage::HLSL)) => Compiler::Hlsl,
            (8 | 13, _) | (_, Some(SourceLanguage::GLSL | SourceLanguage::ESSL)) => {
                Compiler::Glslang
            }
            _ => Compiler::Unknown,
        }
    }

    fn finding(
        &self,
        rule: Rule,
        at: &Instruction,
        array: Option<Id>,
        texts: [String; 3],
    ) -> Finding {
        let [problem, reason, fix] = texts;
        let array = array.map_or_else(|| "a descriptor".to_owned(), |array| self.name(array));
        // An instruction that an optimiser made has no line, but its pointer's base may.
        let earlier = self.ancestors(at.word(0)).filter_map(|id| self.module.definition(id));
        let mut candidates =
            [at].into_iter().chain(earlier).filter(|inst| inst.index >= self.module.global_count);
        let location = candidates.find_map(|inst| self.module.location(inst.index));
        Finding { rule, array, problem, reason, fix, location, offset: at.offset }
    }

    /// A pointer or a handle, and the last few IDs that it derives from.
    fn ancestors(&self, id: Id) -> impl Iterator<Item = Id> {
        let back = |&id: &Id| match self.module.definition(id)? {
            inst if matches!(inst.op, Op::Load | Op::CopyObject | Op::SampledImage | Op::Phi) => {
                Some(inst.word(0))
            }
            inst if inst.op == Op::Select => Some(inst.word(1)),
            inst => Some(AccessChain::of(inst)?.base),
        };
        std::iter::successors(Some(id), back).take(16)
    }

    fn resource(&self, id: Id) -> Option<Id> {
        Some(self.root(id)).filter(|&root| self.set_and_binding(root).is_some())
    }

    fn set_and_binding(&self, id: Id) -> Option<[u32; 2]> {
        let both = [&self.sets, &self.bindings].map(|values| values.get(&id).copied());
        (both != [None; 2]).then(|| both.map(Option::unwrap_or_default))
    }

    /// The descriptor array that an access uses, if known. Where a select or a phi makes it
    /// non-uniform, `cause` names no array, so the operand is traced back to its variable.
    fn array(&self, access: &Access, cause: Cause) -> Option<Id> {
        cause.array.or_else(|| self.resource(access.operand))
    }

    fn root(&self, id: Id) -> Id {
        self.ancestors(id).last().unwrap_or(id)
    }

    fn name(&self, id: Id) -> String {
        let module = self.module;
        let unnamed = || match (self.set_and_binding(id), module.built_in(id)) {
            (Some([set, binding]), _) => format!("set {set}, binding {binding}"),
            (_, Some(built_in)) => format!("{built_in:?}"),
            _ => module.name(id),
        };
        module.given_name(id).unwrap_or_else(unnamed)
    }

    fn reason(&self, cause: Cause) -> String {
        let at = |index| match self.module.location(index) {
            Some(location) => location.to_string(),
            None => format!("byte {}", self.module.instructions[index].offset),
        };
        let source = cause.source.map_or_else(String::new, |(index, variable)| {
            format!("{} ({})", self.source(&self.module.instructions[index], variable), at(index))
        });
        match cause.branch {
            Some(branch) => format!(
                "the index depends on a branch or a loop ({}) that depends on {source}",
                at(branch)
            ),
            None => format!("the index depends on {source}"),
        }
    }

    fn source(&self, inst: &Instruction, variable: Id) -> String {
        let Some(pointer) = self.module.definition(self.module.type_of(variable)) else {
            return format!("the result of Op{}", inst.name());
        };
        let name = self.name(variable);
        match StorageClass::from_u32(pointer.word(0)) {
            Some(StorageClass::Input) => format!("the input {name}"),
            Some(StorageClass::Workgroup) => format!("the shared variable {name}"),
            Some(
                StorageClass::Uniform
                | StorageClass::StorageBuffer
                | StorageClass::PhysicalStorageBuffer,
            ) => {
                format!("the writable buffer {name}")
            }
            Some(class) => format!("{name}, of the storage class {class:?}"),
            None => name,
        }
    }
}
