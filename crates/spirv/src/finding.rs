//! The accesses that the audit checks, and its findings.

use std::fmt;

use rspirv::spirv::{Capability, Dim, Op, StorageClass};

use super::debug::Location;
use super::graph::Node;
use super::instruction::Id;
use super::module::Module;
use super::places::Place;

/// A rule of Vulkan for descriptor indexing that a SPIR-V module can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// An access through a descriptor that may be non-uniform lacks the `NonUniform` decoration.
    MissingDecoration,
    /// The module lacks the capability to index this kind of descriptor non-uniformly.
    MissingCapability,
    /// An image, a sampler or an acceleration structure is stored in a variable.
    StoredHandle,
}

/// A place where a SPIR-V module breaks a [`Rule`]. `Display` gives all of it, on three lines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that is broken.
    pub rule: Rule,
    /// The descriptor array's name, or else its set and binding.
    pub array: String,
    /// What is wrong with the access.
    pub problem: String,
    /// Why the index may differ between invocations, or why the rule applies.
    pub reason: String,
    /// What to change in the shader.
    pub fix: String,
    /// The access's place in the source, if the module has debug information.
    pub location: Option<Location>,
    /// The offset of the offending instruction in the module, in bytes.
    pub offset: usize,
}

impl Rule {
    /// The rule's name, as in `missing-decoration`.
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

/// An instruction's access to a resource through a descriptor.
pub struct Access {
    /// The index of the accessing instruction in the module.
    pub at: usize,
    /// The pointer or handle that the instruction consumes.
    pub operand: Id,
    pub kind: Resource,
    /// The dependence graph's node that is non-uniform if the choice of descriptor is.
    pub resource: Node,
}

#[derive(Clone, Copy)]
pub enum Resource {
    /// An image combined with a sampler, as one operand.
    CombinedImage,
    /// A buffer, image or sampler on its own, with the capability for indexing it non-uniformly.
    Other(Capability),
    /// An acceleration structure, which has no indexing capability of its own.
    AccelerationStructure,
}

impl Resource {
    /// The kind of resource that an operand accesses, or `None` if it accesses none. `place` is
    /// what the operand points to, or `None` if it is not a pointer.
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

    pub fn capability(self) -> Option<Capability> {
        match self {
            Self::CombinedImage => Some(Capability::SampledImageArrayNonUniformIndexing),
            Self::Other(capability) => Some(capability),
            Self::AccelerationStructure => None,
        }
    }
}
