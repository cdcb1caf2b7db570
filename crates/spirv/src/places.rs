//! Resolves each pointer to its *place*: a root variable and a part of it, as far as that is known
//! without data-flow analysis.

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::Audit;
use super::flow::Flow;
use super::instruction::{Id, Instruction};
use super::types::{LeafRange, is_pointer};

#[derive(Clone, Copy)]
pub struct Place {
    /// The variable or parameter that the pointer derives from, or else the instruction that made
    /// it.
    pub root: Id,
    /// The storage class. A `BufferBlock` in the `Uniform` class, the older form, is
    /// `StorageBuffer`.
    pub class: StorageClass,
    /// The pointee type.
    pub ty: Id,
    /// Which of the root variable's leaves (separately tracked members) the pointer covers.
    pub part: LeafRange,
    pub is_read_only: bool,
}

/// The operands of any of the access chain instructions.
pub struct AccessChain<'a> {
    pub base: Id,
    /// The base type of an untyped access chain.
    ty: Option<Id>,
    pub indices: &'a [Id],
    /// How many leading indices offset the pointer itself, rather than index into the pointee.
    strides: usize,
}

impl<'a> AccessChain<'a> {
    pub fn of(inst: &Instruction<'a>) -> Option<Self> {
        let (is_untyped, strides) = match inst.op {
            Op::AccessChain | Op::InBoundsAccessChain => (false, 0),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (false, 1),
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => (true, 0),
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => (true, 1),
            Op::RawAccessChainNV => {
                return Some(Self {
                    base: inst.word(0),
                    ty: None,
                    indices: &inst.operands[1..4],
                    strides: 3,
                });
            }
            _ => return None,
        };
        let base = is_untyped as usize;
        let ty = is_untyped.then(|| inst.word(0));
        Some(Self { base: inst.word(base), ty, indices: inst.words_from(base + 1), strides })
    }

    /// Applies the access chain to `place`, which its base points to. Returns what the result
    /// points to, and how many leading indices select a descriptor.
    pub fn follow(&self, audit: &Audit, mut place: Place) -> (Place, usize) {
        let (module, types) = (audit.module, &audit.types);
        place.part.is_exact &= self.strides == 0 && self.ty.is_none_or(|ty| ty == place.ty);
        place.ty = self.ty.unwrap_or(place.ty);
        let mut descriptor_index_count = 0;
        for (position, &index) in self.indices.iter().enumerate() {
            let (from, constant) = (place.ty, module.constant(index));
            if position >= self.strides {
                (place.ty, place.part) = types.member(from, place.part, constant);
            }
            if !place.is_local() {
                let is_raw = self.strides > 1;
                if descriptor_index_count == position
                    && !is_raw
                    && types.descriptor(place.ty).is_some()
                {
                    descriptor_index_count += 1;
                }
                let is_non_writable =
                    |member| module.member_has(from, member, Decoration::NonWritable);
                place.is_read_only |=
                    position >= self.strides && constant.is_some_and(is_non_writable);
            }
        }
        (place, descriptor_index_count)
    }
}

impl Place {
    /// Whether each invocation has its own copy of the variable.
    pub fn is_local(&self) -> bool {
        matches!(self.class, StorageClass::Function | StorageClass::Private)
    }

    /// The place of a pointer taken as its own root, covering its whole pointee. `None` if the
    /// instruction's result is not a pointer.
    fn root(audit: &Audit, pointer: &Instruction) -> Option<Self> {
        let module = audit.module;
        let pointer_type = module.definition(pointer.ty).filter(|ty| is_pointer(ty))?;
        let ty = match pointer.op {
            Op::UntypedVariableKHR => pointer.word(1),
            _ => pointer_type.word(1),
        };
        let is_storage = |block| module.is(block, Decoration::BufferBlock);
        let class = match StorageClass::from_u32(pointer_type.word(0)) {
            Some(StorageClass::Uniform) if audit.types.descriptor(ty).is_some_and(is_storage) => {
                StorageClass::StorageBuffer
            }
            known => known.unwrap_or(StorageClass::Generic),
        };
        let part = audit.types.whole(ty);
        let is_read_only = module.is(pointer.id, Decoration::NonWritable);
        Some(Self { root: pointer.id, class, ty, part, is_read_only })
    }
}

/// The variable, and the part of it, that each of one function's pointers points to. An image or
/// sampler handle has the place that it was loaded from.
pub struct Places<'a> {
    audit: &'a Audit<'a>,
    /// The index of the function's first instruction.
    first: usize,
    derived: Vec<Option<Place>>,
}

impl<'a> Places<'a> {
    pub fn new(audit: &'a Audit<'a>, body: &[Instruction], flow: &Flow) -> Self {
        let mut places = Self { audit, first: body[0].index, derived: vec![None; body.len()] };
        for inst in flow.order.iter().flat_map(|&block| &flow.blocks[block].instructions) {
            let operand = || places.of(inst.word(0));
            places.derived[inst.index - places.first] = match inst.op {
                Op::CopyObject => operand(),
                Op::Load if audit.types.holds_handle(inst.ty) => operand(),
                Op::ImageTexelPointer => {
                    operand().map(|image| Place { class: StorageClass::Image, ..image })
                }
                _ => AccessChain::of(inst)
                    .and_then(|chain| Some(chain.follow(audit, places.of(chain.base)?).0)),
            };
        }
        places
    }

    /// The variable, and the part of it, that a pointer points to. `None` for a non-pointer.
    pub fn of(&self, pointer: Id) -> Option<Place> {
        let definition = self.audit.module.definition(pointer)?;
        is_pointer(self.audit.module.definition(definition.ty)?).then_some(())?;
        self.derived(definition).or_else(|| Place::root(self.audit, definition))
    }

    pub fn of_handle(&self, handle: Id) -> Option<Place> {
        self.derived(self.audit.module.definition(handle)?)
    }

    fn derived(&self, definition: &Instruction) -> Option<Place> {
        *self.derived.get(definition.index.checked_sub(self.first)?)?
    }
}
