//! The rules for an access through a non-uniform descriptor, and the findings that break them.

use std::collections::HashSet;
use std::fmt;

use rspirv::spirv::{Capability, Decoration, Dim, Op, StorageClass};

use super::Audit;
use super::debug::Location;
use super::diagnostics::Diagnostics;
use super::graph::{Cause, Node};
use super::instruction::Id;
use super::module::Module;
use super::places::{AccessChain, Place};
use super::types::is_pointer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    MissingDecoration,
    MissingCapability,
    StoredHandle,
}

#[derive(Debug)]
pub struct Finding {
    pub rule: Rule,
    /// The descriptor array's name, or else its set and binding.
    pub array: String,
    pub problem: String,
    pub reason: String,
    pub fix: String,
    pub location: Option<Location>,
    /// The offset of the instruction, in bytes.
    pub offset: usize,
}

impl Rule {
    pub fn name(self) -> &'static str {
        match self {
            Self::MissingDecoration => "missing-decoration",
            Self::MissingCapability => "missing-capability",
            Self::StoredHandle => "stored-handle",
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "{location}")?,
            None => write!(f, "byte {}", self.offset)?,
        }
        let Self { array, problem, reason, fix, .. } = self;
        write!(f, ": {}: {array}: {problem}\n  reason: {reason}\n  fix: {fix}", self.rule.name())
    }
}

/// An instruction's use of a resource.
pub struct Access {
    /// The index of the instruction.
    pub at: usize,
    /// The pointer or handle that the instruction consumes.
    pub operand: Id,
    pub kind: Resource,
    /// The node that varies if the choice of descriptor does.
    pub resource: Node,
}

#[derive(Clone, Copy)]
pub enum Resource {
    /// An image combined with a sampler, as one operand.
    CombinedImage,
    /// Any other handle or buffer, with the capability that allows its non-uniform indexing.
    Other(Capability),
    /// An acceleration structure, which has no indexing capability of its own.
    AccelerationStructure,
}

impl Resource {
    /// The kind of resource that an operand accesses. The operand has a place if it is a pointer.
    pub fn of_operand(module: &Module, operand: Id, place: Option<Place>) -> Option<Self> {
        use Capability::*;
        let mut ty = module.definition(match place {
            None => module.type_of(operand),
            Some(place) => match place.class {
                StorageClass::Uniform => {
                    return Some(Self::Other(UniformBufferArrayNonUniformIndexing));
                }
                StorageClass::StorageBuffer => {
                    return Some(Self::Other(StorageBufferArrayNonUniformIndexing));
                }
                StorageClass::Image => place.ty,
                _ => return None,
            },
        })?;
        let is_combined = ty.op == Op::TypeSampledImage;
        if is_combined {
            ty = module.definition(ty.word(0))?;
        }
        let is_storage = ty.word(5) == 2;
        Some(Self::Other(match (ty.op, Dim::from_u32(ty.word(1))) {
            (Op::TypeAccelerationStructureKHR, _) => return Some(Self::AccelerationStructure),
            (Op::TypeImage, Some(Dim::DimSubpassData)) => InputAttachmentArrayNonUniformIndexing,
            (Op::TypeImage, Some(Dim::DimBuffer)) if is_storage => {
                StorageTexelBufferArrayNonUniformIndexing
            }
            (Op::TypeImage, Some(Dim::DimBuffer)) => UniformTexelBufferArrayNonUniformIndexing,
            (Op::TypeImage, _) if is_combined => return Some(Self::CombinedImage),
            (Op::TypeImage, _) if is_storage => StorageImageArrayNonUniformIndexing,
            (Op::TypeImage | Op::TypeSampler, _) => SampledImageArrayNonUniformIndexing,
            _ => return None,
        }))
    }

    fn capability(self) -> Option<Capability> {
        match self {
            Self::CombinedImage => Some(Capability::SampledImageArrayNonUniformIndexing),
            Self::Other(capability) => Some(capability),
            Self::AccelerationStructure => None,
        }
    }
}

/// Checks `varying`, the accesses whose resource may be non-uniform, and looks for stored handles.
/// Duplicate findings are merged.
pub(super) fn check_accesses(
    audit: &Audit,
    functions: &[Id],
    varying: &[(&Access, Cause)],
) -> Vec<Finding> {
    let diagnostics = Diagnostics::new(audit.module);
    let mut findings = Vec::new();
    // With descriptor heaps, every access is taken to be non-uniform.
    let needs_decorations = !audit.module.declares(Capability::DescriptorHeapEXT);
    for &(access, cause) in varying {
        if needs_decorations && !is_decorated(audit.module, access) {
            findings.push(diagnostics.missing_decoration(access, cause));
        }
        if let Some(capability) =
            access.kind.capability().filter(|&needed| !audit.module.declares(needed))
        {
            findings.push(diagnostics.missing_capability(access, cause, capability));
        }
    }
    for inst in functions.iter().filter_map(|&id| audit.module.function(id)).flatten() {
        let pointer = || audit.module.definition(audit.module.type_of(inst.word(0)));
        if matches!(inst.op, Op::Store | Op::CopyMemory)
            && pointer().is_some_and(|ty| is_pointer(ty) && audit.types.holds_handle(ty.word(1)))
        {
            findings.push(diagnostics.stored_handle(inst));
        }
    }

    findings.sort_by_key(|finding| finding.offset);
    let mut seen = HashSet::new();
    findings.retain(|finding| {
        let site = finding.location.clone().ok_or(finding.offset);
        let site = (finding.rule != Rule::MissingCapability).then_some(site);
        seen.insert((finding.rule, finding.array.clone(), site))
    });
    findings
}

fn is_decorated(module: &Module, access: &Access) -> bool {
    let is_marked = |&id: &Id| module.is(id, Decoration::NonUniform);
    // A length is read from the descriptor, not from memory, so the rule does not name an operand.
    // glslang decorates only the index.
    let is_length =
        matches!(module.instructions[access.at].op, Op::ArrayLength | Op::UntypedArrayLengthKHR);
    let chain = module.definition(access.operand).and_then(AccessChain::of).filter(|_| is_length);
    is_marked(&access.operand)
        || chain.is_some_and(|chain| chain.indices.first().is_some_and(is_marked))
}
