//! Splits types into *leaves*, the parts of a value whose uniformity is tracked separately.
//!
//! A struct that holds a uniform index beside a varying position is common, so structs, short
//! arrays and integer vectors are split. Anything else, and anything large, is a single leaf.

use anyhow::{Result, ensure};
use rspirv::spirv::{Decoration, Op};

use super::instruction::{Id, Instruction};
use super::module::Module;

/// The index of the leaf (tracked part) of a pointer that says which descriptor it points into. The
/// other leaf, `ADDRESS`, is for the address.
pub const DESCRIPTOR: usize = 0;
pub const ADDRESS: usize = 1;

const MAX_LEAVES: usize = 64;

#[derive(Clone, Default)]
struct Shape {
    /// The index of each member's first leaf (separately tracked part), and then the leaf count.
    /// Empty if the type is not split into members.
    starts: Vec<usize>,
    /// Whether the type is a pointer or a combined image sampler, which has two leaves (separately
    /// tracked parts) but no members.
    is_pair: bool,
    holds_handle: bool,
    /// The block or handle type of one descriptor, if this is such a type or an array of one.
    descriptor: Option<Id>,
}

/// A range of a value's leaves: the members whose uniformity is tracked separately.
#[derive(Clone, Copy)]
pub struct LeafRange {
    pub start: usize,
    pub width: usize,
    /// Whether the range is exactly the member asked for. If not, as after a dynamic index, the
    /// member lies somewhere within it.
    pub is_exact: bool,
}

pub struct Types<'a> {
    module: &'a Module<'a>,
    /// How each type splits into separately tracked members, by the index of its instruction.
    shapes: Vec<Shape>,
    scalar: Shape,
}

impl<'a> Types<'a> {
    pub fn new(module: &'a Module<'a>) -> Result<Self> {
        let globals = module.globals();
        // Pointers come first, as they alone may be used before they are defined.
        let shapes = globals.iter().map(|ty| Shape { is_pair: is_pointer(ty), ..Shape::default() });
        let mut types = Self { module, shapes: shapes.collect(), scalar: Shape::default() };
        for ty in globals.iter().filter(|ty| ty.op.is_type() && !is_pointer(ty)) {
            types.shapes[ty.index] = types.shape_of(ty)?;
        }
        Ok(types)
    }

    fn shape_of(&self, ty: &Instruction) -> Result<Shape> {
        let module = self.module;
        let (members, repeats) = match ty.op {
            Op::TypeStruct => (ty.operands, Some(1)),
            Op::TypeArray => (&ty.operands[..1], module.constant(ty.word(1))),
            Op::TypeRuntimeArray => (&ty.operands[..1], None),
            Op::TypeVector if module.definition(ty.word(0)).is_some_and(is_integer) => {
                (&ty.operands[..1], Some(ty.word(1)))
            }
            _ => (&[][..], None),
        };
        for &member in members {
            let is_known =
                |definition: &Instruction| definition.index < ty.index || is_pointer(definition);
            ensure!(module.definition(member).is_some_and(is_known), "{ty} has an undefined part");
        }

        let mut starts = vec![0];
        let each = (0..repeats.unwrap_or(0)).flat_map(|_| members);
        for &member in each.take(MAX_LEAVES + 1) {
            starts.push(starts[starts.len() - 1] + self.width(member));
        }
        if !(1..=MAX_LEAVES).contains(&starts[starts.len() - 1]) {
            starts.clear();
        }
        let is_handle = is_handle(ty);
        let is_block =
            module.is(ty.id, Decoration::Block) || module.is(ty.id, Decoration::BufferBlock);
        let descriptor = match ty.op {
            Op::TypeArray | Op::TypeRuntimeArray => self.descriptor(ty.word(0)),
            _ => (is_handle || is_block).then_some(ty.id),
        };
        Ok(Shape {
            starts,
            is_pair: ty.op == Op::TypeSampledImage,
            holds_handle: is_handle || members.iter().any(|&member| self.holds_handle(member)),
            descriptor,
        })
    }

    fn shape(&self, ty: Id) -> &Shape {
        match self.module.definition(ty) {
            Some(ty) if ty.index < self.shapes.len() => &self.shapes[ty.index],
            _ => &self.scalar,
        }
    }

    /// The number of leaves (members whose uniformity is tracked separately) in a type, at least 1.
    pub fn width(&self, ty: Id) -> usize {
        let shape = self.shape(ty);
        match shape.starts[..] {
            [.., end] => end,
            [] => 1 + shape.is_pair as usize,
        }
    }

    pub fn holds_handle(&self, ty: Id) -> bool {
        self.shape(ty).holds_handle
    }

    pub fn descriptor(&self, ty: Id) -> Option<Id> {
        self.shape(ty).descriptor
    }

    pub fn whole(&self, ty: Id) -> LeafRange {
        LeafRange { start: 0, width: self.width(ty), is_exact: true }
    }

    /// The type and the leaf range of member `index` of a composite of type `ty` that covers
    /// `part`. `index` is `None` if it is not a constant.
    pub fn member(&self, ty: Id, part: LeafRange, index: Option<u32>) -> (Id, LeafRange) {
        let member = match self.module.definition(ty) {
            Some(ty) if ty.op == Op::TypeStruct => index.map_or(0, |index| ty.word(index as usize)),
            Some(ty) => ty.word(0),
            None => 0,
        };
        let starts = index.and_then(|index| self.shape(ty).starts.get(index as usize..));
        match starts {
            Some(&[start, end, ..]) if part.is_exact => (
                member,
                LeafRange { start: part.start + start, width: end - start, is_exact: true },
            ),
            _ => (member, LeafRange { is_exact: false, ..part }),
        }
    }
}

pub fn is_pointer(ty: &Instruction) -> bool {
    matches!(ty.op, Op::TypePointer | Op::TypeUntypedPointerKHR)
}

/// Whether a type is an opaque handle: an image, a sampler or an acceleration structure.
fn is_handle(ty: &Instruction) -> bool {
    matches!(
        ty.op,
        Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypeAccelerationStructureKHR
    )
}

fn is_integer(ty: &Instruction) -> bool {
    ty.op == Op::TypeInt
}
