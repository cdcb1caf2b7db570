//! Tracks uniformity through access chains, loads and stores.

use anyhow::{Context, Result};
use rspirv::spirv::{BuiltIn, ExecutionModel, StorageClass};

use super::{Tracer, Value};
use crate::finding::{Access, Resource};
use crate::graph::{Cause, Node, UNIFORM};
use crate::instruction::{Id, Instruction};
use crate::places::{AccessChain, Place};
use crate::types::{ADDRESS, DESCRIPTOR};
use crate::variables::Cell;

impl Tracer<'_> {
    /// What the pointer `id` points to, and its two graph nodes: for the choice of descriptor, and
    /// for the address.
    fn pointer(&mut self, user: &Instruction, id: Id) -> Result<(Place, Value)> {
        let place = self.places.of(id).with_context(|| format!("{user} needs a pointer"))?;
        let value = self.value(id)?;
        Ok((place, self.fit(value, 2)))
    }

    pub(super) fn chain(&mut self, inst: &Instruction, chain: &AccessChain) -> Result<Value> {
        let (base, mut leaves) = self.pointer(inst, chain.base)?;
        let (_, descriptor_index_count) = chain.follow(self.audit, base);
        let mut choice = self.values(&chain.indices[..descriptor_index_count])?;
        if choice.iter().any(|&node| node != UNIFORM) {
            choice.push(leaves[DESCRIPTOR]);
            let merged = self.merge(&choice);
            // A parameter is not the array's name, but the caller may know that.
            let array = self.audit.module.definition(base.root);
            let array = array.filter(|root| root.index < self.audit.module.global_count);
            let mark = Cause { array: array.map(|root| root.id), ..Cause::default() };
            leaves[DESCRIPTOR] = self.marked_node(mark, &[merged]);
            self.variant_loops[leaves[DESCRIPTOR]] = self.variant_loops[merged];
        }
        let mut address = self.values(chain.indices)?;
        address.push(leaves[ADDRESS]);
        leaves[ADDRESS] = self.merge(&address);
        Ok(leaves)
    }

    /// Records that the instruction accesses a resource through `operand`, if that is a buffer
    /// pointer or a handle and may be non-uniform. `value` holds the operand's graph nodes.
    pub(super) fn access(&mut self, inst: &Instruction, operand: Id, value: &[Node]) {
        let place = self.places.of(operand);
        let Some(kind) = Resource::of_operand(self.audit.module, operand, place) else { return };
        let resources = if place.is_some() { &value[..=DESCRIPTOR] } else { value };
        for &resource in resources.iter().filter(|&&node| node != UNIFORM) {
            self.trace.accesses.push(Access { at: inst.index, operand, kind, resource });
        }
    }

    pub(super) fn load(&mut self, inst: &Instruction, id: Id, width: usize) -> Result<Value> {
        let (place, pointer) = self.pointer(inst, id)?;
        self.access(inst, id, &pointer);
        let value = match self.variables.cells(&place) {
            Some(cells) => {
                let mut held: Value =
                    cells.map(|cell| self.as_used_in(self.block, self.cells[cell])).collect();
                if !place.part.is_exact {
                    held.push(pointer[ADDRESS]);
                    held = vec![self.merge(&held)];
                }
                held
            }
            None if place.class == StorageClass::UniformConstant => vec![pointer[DESCRIPTOR]],
            None if self.is_uniform_memory(&place) => vec![pointer[ADDRESS]],
            None => vec![self.source(inst, place.root)],
        };
        Ok(self.fit(value, width))
    }

    /// Whether invocations that load from the same address get the same value.
    fn is_uniform_memory(&self, place: &Place) -> bool {
        let module = self.audit.module;
        match place.class {
            StorageClass::PushConstant | StorageClass::Uniform => true,
            StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer => place.is_read_only,
            // A mesh workgroup has one payload, which only task shaders write.
            StorageClass::TaskPayloadWorkgroupEXT => !module.has_stage(ExecutionModel::TaskEXT),
            // The invocation group is a workgroup, a single draw, or part of one ray dispatch.
            StorageClass::Input => module.built_in(place.root).is_some_and(|built_in| {
                use BuiltIn::*;
                matches!(built_in, WorkgroupId | NumWorkgroups | WorkgroupSize | LaunchSizeKHR)
                    || matches!(built_in, DrawIndex | BaseVertex | BaseInstance | DeviceIndex)
                    || matches!(built_in, SubgroupId | NumSubgroups | SubgroupSize)
            }),
            _ => false,
        }
    }

    pub(super) fn store(&mut self, inst: &Instruction, id: Id, mut value: Value) -> Result<()> {
        let (place, pointer) = self.pointer(inst, id)?;
        self.access(inst, id, &pointer);
        let Some(cells) = self.variables.cells(&place) else { return Ok(()) };
        if place.part.is_exact {
            let value = self.fit(value, cells.len());
            cells.zip(value).for_each(|(cell, node)| self.set(cell, node));
        } else {
            // A weak update: any one cell may be written, and the others keep their values.
            value.push(pointer[ADDRESS]);
            let new = self.merge(&value);
            for cell in cells {
                let old = self.as_used_in(self.block, self.cells[cell]);
                let either = self.merge(&[old, new]);
                self.set(cell, either);
            }
        }
        Ok(())
    }

    pub(super) fn set(&mut self, cell: Cell, node: Node) {
        self.undo_log.push((self.block, cell, std::mem::replace(&mut self.cells[cell], node)));
    }

    /// Adds a source of divergence. `variable` is what it was read from, or 0.
    pub(super) fn source(&mut self, inst: &Instruction, variable: Id) -> Node {
        self.marked_node(Cause { source: Some((inst.index, variable)), ..Cause::default() }, &[])
    }
}
