//! The uniformity rule of each instruction. One that is not known to be uniform is taken to vary.

use anyhow::Result;
use rspirv::spirv::{Capability, Dim, GroupOperation, Op};

use super::{Tracer, Value};
use crate::graph::{Cause, UNIFORM};
use crate::instruction::Instruction;
use crate::module::ExtInstSet;
use crate::places::AccessChain;
use crate::types::LeafRange;

enum Uniformity {
    /// The result is uniform if all operands are.
    FromOperands,
    /// The result is uniform across the subgroup, whatever the operands.
    SubgroupUniform,
    Varying,
}

impl Tracer<'_> {
    pub(super) fn step(&mut self, inst: &Instruction) -> Result<()> {
        let (module, types) = (self.audit.module, &self.audit.types);
        let width = types.width(inst.ty);
        let value = match inst.op {
            Op::Branch => return Ok(()),
            Op::BranchConditional | Op::Switch => return self.branch(inst),
            Op::ReturnValue => return self.return_value(inst),
            Op::Store => {
                let value = self.value(inst.word(1))?;
                return self.store(inst, inst.word(0), value);
            }
            Op::CopyMemory => {
                let from = self.places.of(inst.word(1));
                let value =
                    self.load(inst, inst.word(1), from.map_or(1, |place| types.width(place.ty)))?;
                return self.store(inst, inst.word(0), value);
            }
            Op::Load => self.load(inst, inst.word(0), width)?,
            Op::FunctionCall => self.call(inst)?,
            // Reading an undefined value is a bug, but not one that the audit looks for.
            Op::Variable | Op::UntypedVariableKHR | Op::Undef => vec![UNIFORM],
            Op::Phi => {
                let is_one_value = inst.operands.iter().step_by(2).all(|&id| id == inst.word(0));
                let leaf = |_| match is_one_value {
                    true => self.marked_node(Cause::default(), &[]),
                    false => self.phi(self.block),
                };
                (0..width).map(leaf).collect()
            }
            Op::Select => self.select(inst, width)?,
            Op::CopyObject | Op::CopyLogical | Op::ImageTexelPointer => self.value(inst.word(0))?,
            Op::CompositeConstruct | Op::SampledImage => self.values(inst.operands)?,
            Op::Image => self.value(inst.word(0))?[..1].to_vec(),
            Op::CompositeExtract => {
                let (whole, part) = self.part_of(inst, 0)?;
                let leaves = &whole[part.start..][..part.width];
                if part.is_exact { leaves.to_vec() } else { vec![self.merge(leaves)] }
            }
            Op::CompositeInsert => self.insert(inst)?,
            _ => match AccessChain::of(inst) {
                Some(chain) => self.chain(inst, &chain)?,
                None => self.operation(inst)?,
            },
        };
        if inst.id != 0 && module.definition(inst.ty).is_some() {
            self.define(inst, value);
        }
        Ok(())
    }

    fn select(&mut self, inst: &Instruction, width: usize) -> Result<Value> {
        let mut fitted = Vec::new();
        for &operand in &inst.operands[..3] {
            let value = self.value(operand)?;
            fitted.push(self.fit(value, width));
        }
        Ok((0..width)
            .map(|leaf| self.merge(&[0, 1, 2].map(|operand| fitted[operand][leaf])))
            .collect())
    }

    /// The graph nodes of the composite at operand `position`, and the range of them that the
    /// literal indices after it select.
    fn part_of(&mut self, inst: &Instruction, position: usize) -> Result<(Value, LeafRange)> {
        let types = &self.audit.types;
        let ty = self.audit.module.type_of(inst.word(position));
        let descend = |(ty, part), &index| types.member(ty, part, Some(index));
        let (_, part) = inst.words_from(position + 1).iter().fold((ty, types.whole(ty)), descend);
        Ok((self.value(inst.word(position))?, part))
    }

    fn insert(&mut self, inst: &Instruction) -> Result<Value> {
        let (mut whole, part) = self.part_of(inst, 1)?;
        let mut new = self.value(inst.word(0))?;
        let leaves = &mut whole[part.start..][..part.width];
        if !part.is_exact {
            new.extend_from_slice(leaves);
        }
        leaves.copy_from_slice(&self.fit(new, part.width));
        Ok(whole)
    }

    /// Traces an instruction that has no case of its own in `step`. It is taken to access each
    /// resource that it is given, and to read and write through each pointer.
    fn operation(&mut self, inst: &Instruction) -> Result<Value> {
        // These use a pointer's value without dereferencing it.
        let is_arithmetic = matches!(
            inst.op,
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff | Op::ConvertPtrToU | Op::Bitcast
        );
        let is_length = matches!(inst.op, Op::ArrayLength | Op::UntypedArrayLengthKHR);
        let (mut operands, mut pointers) = (Vec::new(), Vec::new());
        for id in inst.ids() {
            let mut value = self.value(id)?;
            match self.places.of(id) {
                _ if is_arithmetic => {}
                Some(place) if !is_length => {
                    value = self.load(inst, id, 1)?;
                    pointers.extend(place.is_local().then_some(id));
                }
                _ => self.access(inst, id, &value),
            }
            operands.append(&mut value);
        }
        let result = match self.uniformity(inst) {
            _ if inst.id == 0 && pointers.is_empty() => UNIFORM,
            Uniformity::FromOperands => self.merge(&operands),
            Uniformity::SubgroupUniform => self.marked_node(Cause::default(), &[]),
            Uniformity::Varying => self.source(inst, 0),
        };
        for pointer in pointers {
            self.store(inst, pointer, vec![result])?;
        }
        Ok(vec![result])
    }

    fn uniformity(&self, inst: &Instruction) -> Uniformity {
        let module = self.audit.module;
        let in_range =
            |first: Op, last: Op| (first as u32..=last as u32).contains(&(inst.op as u32));
        let is_pure = match inst.op {
            Op::ExtInst => module.set_of(inst) == Some(ExtInstSet::Pure),
            Op::ImageRead | Op::ImageSparseRead => {
                let ty = module.definition(module.type_of(inst.word(0)));
                self.places.of_handle(inst.word(0)).is_some_and(|image| image.is_read_only)
                    && ty.is_some_and(|ty| ty.word(1) != Dim::DimSubpassData as u32)
            }
            Op::ArrayLength | Op::UntypedArrayLengthKHR | Op::ExpectKHR => true,
            Op::ConvertUToAccelerationStructureKHR => true,
            // Composites, sampling, conversion, arithmetic, logic, bits and derivatives.
            _ => {
                in_range(Op::VectorExtractDynamic, Op::FwidthCoarse)
                    || in_range(Op::ImageSparseSampleImplicitLod, Op::ImageSparseTexelsResident)
                    || in_range(Op::GroupNonUniformBallotFindLSB, Op::GroupNonUniformBallotFindMSB)
                    || in_range(Op::PtrEqual, Op::PtrDiff)
                    || in_range(Op::SDot, Op::SUDotAccSat)
            }
        };
        let is_reduced = inst.word(1) == GroupOperation::Reduce as u32;
        let is_shared = in_range(Op::GroupNonUniformAll, Op::GroupNonUniformBallot)
            || in_range(Op::GroupNonUniformIAdd, Op::GroupNonUniformLogicalXor) && is_reduced
            || in_range(Op::SubgroupBallotKHR, Op::SubgroupFirstInvocationKHR);
        match inst.op {
            _ if is_pure => Uniformity::FromOperands,
            Op::GroupNonUniformBallotBitCount if is_reduced => Uniformity::FromOperands,
            // Tracing a ray may repack the invocations into new subgroups.
            _ if is_shared && !module.declares(Capability::RayTracingKHR) => {
                Uniformity::SubgroupUniform
            }
            _ => Uniformity::Varying,
        }
    }
}
