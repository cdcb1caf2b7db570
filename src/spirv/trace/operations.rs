//! What each instruction's result depends on. One that is not known to be uniform is taken to vary.

use anyhow::Result;
use rspirv::spirv::{Capability, Dim, GroupOperation, Op};

use super::{Tracer, Value};
use crate::spirv::graph::{Cause, UNIFORM};
use crate::spirv::instruction::Instruction;
use crate::spirv::module::Set;
use crate::spirv::places::Chain;
use crate::spirv::types::Part;

enum Outcome {
    OfOperands,
    /// The same throughout the subgroup, whatever the operands.
    OfSubgroup,
    Varies,
}

impl Tracer<'_> {
    pub(super) fn step(&mut self, this: &Instruction) -> Result<()> {
        let (module, types) = (self.audit.module, &self.audit.types);
        let width = types.width(this.ty);
        let value = match this.op {
            Op::Branch => return Ok(()),
            Op::BranchConditional | Op::Switch => return self.branch(this),
            Op::ReturnValue => return self.return_value(this),
            Op::Store => {
                let value = self.value(this.word(1))?;
                return self.store(this, this.word(0), value);
            }
            Op::CopyMemory => {
                let from = self.places.of(this.word(1));
                let value =
                    self.load(this, this.word(1), from.map_or(1, |it| types.width(it.ty)))?;
                return self.store(this, this.word(0), value);
            }
            Op::Load => self.load(this, this.word(0), width)?,
            Op::FunctionCall => self.call(this)?,
            // To read what was never written is a fault, but not this one.
            Op::Variable | Op::UntypedVariableKHR | Op::Undef => vec![UNIFORM],
            Op::Phi => {
                let is_one_value = this.operands.iter().step_by(2).all(|&id| id == this.word(0));
                let leaf = |_| match is_one_value {
                    true => self.marked(Cause::default(), &[]),
                    false => self.phi(self.block),
                };
                (0..width).map(leaf).collect()
            }
            Op::Select => self.select(this, width)?,
            Op::CopyObject | Op::CopyLogical | Op::ImageTexelPointer => self.value(this.word(0))?,
            Op::CompositeConstruct | Op::SampledImage => self.values(this.operands)?,
            Op::Image => self.value(this.word(0))?[..1].to_vec(),
            Op::CompositeExtract => {
                let (whole, part) = self.part_of(this, 0)?;
                let leaves = &whole[part.start..][..part.width];
                if part.is_exact { leaves.to_vec() } else { vec![self.merge(leaves)] }
            }
            Op::CompositeInsert => self.insert(this)?,
            _ => match Chain::of(this) {
                Some(chain) => self.chain(this, &chain)?,
                None => self.operation(this)?,
            },
        };
        if this.id != 0 && module.definition(this.ty).is_some() {
            self.define(this, value);
        }
        Ok(())
    }

    fn select(&mut self, this: &Instruction, width: usize) -> Result<Value> {
        let mut fitted = Vec::new();
        for &operand in &this.operands[..3] {
            let value = self.value(operand)?;
            fitted.push(self.fit(value, width));
        }
        Ok((0..width).map(|leaf| self.merge(&[0, 1, 2].map(|it| fitted[it][leaf]))).collect())
    }

    /// The composite at this operand, and the part of it that the indices after it name.
    fn part_of(&mut self, this: &Instruction, position: usize) -> Result<(Value, Part)> {
        let types = &self.audit.types;
        let ty = self.audit.module.type_of(this.word(position));
        let descend = |(ty, part), &index| types.member(ty, part, Some(index));
        let (_, part) = this.words_from(position + 1).iter().fold((ty, types.whole(ty)), descend);
        Ok((self.value(this.word(position))?, part))
    }

    fn insert(&mut self, this: &Instruction) -> Result<Value> {
        let (mut whole, part) = self.part_of(this, 1)?;
        let mut new = self.value(this.word(0))?;
        let leaves = &mut whole[part.start..][..part.width];
        if !part.is_exact {
            new.extend_from_slice(leaves);
        }
        leaves.copy_from_slice(&self.fit(new, part.width));
        Ok(whole)
    }

    /// Any other instruction. It accesses each resource that it is given, and may read and write
    /// through each pointer.
    fn operation(&mut self, this: &Instruction) -> Result<Value> {
        // These only look at the pointer.
        let is_arithmetic = matches!(
            this.op,
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff | Op::ConvertPtrToU | Op::Bitcast
        );
        let is_length = matches!(this.op, Op::ArrayLength | Op::UntypedArrayLengthKHR);
        let (mut operands, mut pointers) = (Vec::new(), Vec::new());
        for id in this.ids() {
            let mut value = self.value(id)?;
            match self.places.of(id) {
                _ if is_arithmetic => {}
                Some(place) if !is_length => {
                    value = self.load(this, id, 1)?;
                    pointers.extend(place.is_local().then_some(id));
                }
                _ => self.access(this, id, &value),
            }
            operands.append(&mut value);
        }
        let result = match self.outcome(this) {
            _ if this.id == 0 && pointers.is_empty() => UNIFORM,
            Outcome::OfOperands => self.merge(&operands),
            Outcome::OfSubgroup => self.marked(Cause::default(), &[]),
            Outcome::Varies => self.source(this, 0),
        };
        for pointer in pointers {
            self.store(this, pointer, vec![result])?;
        }
        Ok(vec![result])
    }

    fn outcome(&self, this: &Instruction) -> Outcome {
        let module = self.audit.module;
        let among = |first: Op, last: Op| (first as u32..=last as u32).contains(&(this.op as u32));
        let is_pure = match this.op {
            Op::ExtInst => module.set_of(this) == Some(Set::Maths),
            Op::ImageRead | Op::ImageSparseRead => {
                let ty = module.definition(module.type_of(this.word(0)));
                self.places.of_handle(this.word(0)).is_some_and(|image| image.is_read_only)
                    && ty.is_some_and(|ty| ty.word(1) != Dim::DimSubpassData as u32)
            }
            Op::ArrayLength | Op::UntypedArrayLengthKHR | Op::ExpectKHR => true,
            Op::ConvertUToAccelerationStructureKHR => true,
            // Composites, sampling, conversion, arithmetic, logic, bits and derivatives.
            _ => {
                among(Op::VectorExtractDynamic, Op::FwidthCoarse)
                    || among(Op::ImageSparseSampleImplicitLod, Op::ImageSparseTexelsResident)
                    || among(Op::GroupNonUniformBallotFindLSB, Op::GroupNonUniformBallotFindMSB)
                    || among(Op::PtrEqual, Op::PtrDiff)
                    || among(Op::SDot, Op::SUDotAccSat)
            }
        };
        let is_reduced = this.word(1) == GroupOperation::Reduce as u32;
        let is_shared = among(Op::GroupNonUniformAll, Op::GroupNonUniformBallot)
            || among(Op::GroupNonUniformIAdd, Op::GroupNonUniformLogicalXor) && is_reduced
            || among(Op::SubgroupBallotKHR, Op::SubgroupFirstInvocationKHR);
        match this.op {
            _ if is_pure => Outcome::OfOperands,
            Op::GroupNonUniformBallotBitCount if is_reduced => Outcome::OfOperands,
            // Tracing a ray may deal the invocations into new subgroups.
            _ if is_shared && !module.declares(Capability::RayTracingKHR) => Outcome::OfSubgroup,
            _ => Outcome::Varies,
        }
    }
}
