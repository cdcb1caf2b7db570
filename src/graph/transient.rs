//! The Vulkan objects and memory behind transient resources, reused while frames stay alike.

use std::sync::Arc;

use anyhow::Result;
use ash::vk;

use super::entry::{Backing, Object};
use super::model::{Placement, Plan};
use super::{Graph, plan};
use crate::gpu::{Buffer, Device, Image, ImageShape, Memory, Scope};

/// A transient memory pool up to this size is kept through frames that need little of it, which are
/// common in the viewer.
const MAX_SPARE_BYTES: u64 = 128 << 20;

#[derive(Clone, PartialEq)]
enum ResourceDesc {
    Image(ImageShape, vk::ImageUsageFlags),
    Buffer(u64, vk::BufferUsageFlags),
}

#[derive(Default)]
pub struct Transients {
    /// Each graph resource's image or buffer; `None` for one that is not transient, or not used.
    pub objects: Vec<Option<Object>>,
    /// The name and description that each object was created from.
    descs: Vec<Option<(String, ResourceDesc)>>,
    placements: Vec<Option<Placement>>,
    pools: Vec<(vk::MemoryRequirements, Memory)>,
    /// The scope of earlier frames' accesses to the transient memory pools.
    pub previous_pool_use: Scope,
}

impl Transients {
    /// Plans the frame, and creates or reuses an object for each transient resource that it uses.
    pub fn prepare(&mut self, graph: &Graph) -> Result<Plan> {
        let descs = resource_descs(graph);
        // A graph without transients, such as a window's, leaves those of the others in place.
        if descs.iter().all(Option::is_none) {
            return Ok(self.plan(graph, &[]));
        }
        if descs == self.descs {
            let plan = self.plan(graph, &self.objects);
            if plan.placements == self.placements {
                return Ok(plan);
            }
        }
        // An object can be bound to memory only once, so new placements need new objects. Should
        // that fail, the cleared `descs` make the next frame start again.
        self.descs.clear();
        self.objects = (descs.iter())
            .map(|desc| {
                desc.as_ref().map(|(name, desc)| desc.create(graph.device, name)).transpose()
            })
            .collect::<Result<_>>()?;
        let plan = self.plan(graph, &self.objects);
        self.reserve_pools(graph.device, &plan.pools)?;
        for ((object, placement), resource) in
            self.objects.iter_mut().zip(&plan.placements).zip(&graph.declared.resources)
        {
            let (Some(object), Some(placement)) = (object, placement) else { continue };
            let memory = &self.pools[placement.pool].1;
            match object {
                Object::Image(image) => {
                    image.bind(&resource.name, memory, placement.bytes.start)?
                }
                Object::Buffer(buffer) => buffer.bind(memory, placement.bytes.start)?,
            }
        }
        (self.descs, self.placements) = (descs, plan.placements.clone());
        Ok(plan)
    }

    fn plan(&self, graph: &Graph, objects: &[Option<Object>]) -> Plan {
        let limits = graph.device.limits();
        let requirements = (0..graph.entries.len()).map(|id| {
            let mut requirements = match objects.get(id)?.as_ref()? {
                Object::Image(image) => image.requirements(),
                Object::Buffer(buffer) => buffer.requirements(),
            };
            // Buffers and images share pools, so `bufferImageGranularity` must separate neighbours.
            requirements.alignment = requirements.alignment.max(limits.buffer_image_granularity);
            requirements.size = requirements.size.next_multiple_of(limits.buffer_image_granularity);
            // Each resource allows a device-local type, but two that share a pool need not have one
            // in common, so only those types count.
            requirements.memory_type_bits &= limits.device_local_types;
            Some(requirements)
        });
        let requirements: Vec<_> = requirements.collect();
        let memory = plan::MemoryInfo {
            requirements: &requirements,
            pool_limit: limits.allocation_size,
            previous_pool_use: self.previous_pool_use,
        };
        plan::plan(&graph.declared, memory)
    }

    /// Provides a memory pool for each of `required_pools`: keeps the leading ones that are
    /// compatible and not far too large, and allocates the rest.
    fn reserve_pools(
        &mut self,
        device: &Arc<Device>,
        required_pools: &[vk::MemoryRequirements],
    ) -> Result<()> {
        let is_reusable = |((existing, _), required): &(
            &(vk::MemoryRequirements, Memory),
            &vk::MemoryRequirements,
        )| {
            (required.size..=MAX_SPARE_BYTES.max(required.size * 4)).contains(&existing.size)
                && existing.alignment >= required.alignment
                && existing.memory_type_bits & !required.memory_type_bits == 0
        };
        self.pools.truncate(self.pools.iter().zip(required_pools).take_while(is_reusable).count());
        for &requirements in &required_pools[self.pools.len()..] {
            self.pools.push((
                requirements,
                Memory::pool(device, "the frame's images and buffers", requirements)?,
            ));
        }
        Ok(())
    }
}

/// Each resource's name and description; `None` for one that is not transient, or that no live pass
/// accesses.
fn resource_descs(graph: &Graph) -> Vec<Option<(String, ResourceDesc)>> {
    let mut descs = vec![None; graph.entries.len()];
    let live = plan::live_passes(&graph.declared).into_iter();
    for id in
        live.flat_map(|pass| &graph.declared.passes[pass].accesses).map(|access| access.resource.0)
    {
        let entry = &graph.entries[id];
        let desc = match entry.backing {
            Backing::TransientImage(shape) => ResourceDesc::Image(shape, entry.image_usage),
            Backing::TransientBuffer(size) => ResourceDesc::Buffer(size, entry.buffer_usage),
            _ => continue,
        };
        descs[id].get_or_insert_with(|| (graph.declared.resources[id].name.clone(), desc));
    }
    descs
}

impl ResourceDesc {
    fn create(&self, device: &Arc<Device>, name: &str) -> Result<Object> {
        Ok(match *self {
            Self::Image(shape, usage) => Object::Image(Image::unbound(device, name, shape, usage)?),
            Self::Buffer(size, usage) => {
                Object::Buffer(Buffer::unbound(device, name, size, usage)?)
            }
        })
    }
}
