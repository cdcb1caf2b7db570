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

/// The most layouts that are kept. An animated picture has four: the BLAS builds, the TLAS build, a sample, and the last.
const MAX_LAYOUTS: usize = 5;
/// How many other graphs a layout outlives, and so how long it can keep a large pool from being freed.
const MAX_LAYOUT_AGE: u32 = 32;

#[derive(Clone, PartialEq)]
enum ResourceDesc {
    Image(ImageShape, vk::ImageUsageFlags),
    Buffer(u64, vk::BufferUsageFlags),
}

/// The objects of graphs of one kind, bound to the pools.
struct Layout {
    /// Each graph resource's image or buffer; `None` for one that is not transient, or not used.
    objects: Vec<Option<Object>>,
    /// The name and description that each object was created from.
    descs: Vec<Option<(String, ResourceDesc)>>,
    placements: Vec<Option<Placement>>,
    pool_sizes: Vec<u64>,
    /// The number of graphs with other layouts that have run since this one last did.
    age: u32,
}

#[derive(Default)]
pub struct Transients {
    /// The layouts of recent graphs, the latest last. All alias the same pools.
    layouts: Vec<Layout>,
    pools: Vec<(vk::MemoryRequirements, Memory)>,
    /// The scope of earlier frames' accesses to the transient memory pools.
    pub previous_pool_use: Scope,
}

impl Transients {
    /// The objects of the last graph that had transients, by resource.
    pub fn objects(&self) -> &[Option<Object>] {
        self.layouts.last().map_or(&[], |layout| &layout.objects)
    }

    /// Plans the frame, and creates or reuses an object for each transient resource that it uses.
    pub fn prepare(&mut self, graph: &Graph) -> Result<Plan> {
        let descs = resource_descs(graph);
        // A graph without transients, such as a window's, leaves those of the others in place.
        if descs.iter().all(Option::is_none) {
            return Ok(self.plan(graph, &[]));
        }
        let known = self.layouts.iter().position(|layout| layout.descs == descs);
        let known = known.map(|index| self.layouts.remove(index));
        self.layouts.iter_mut().for_each(|layout| layout.age += 1);
        self.layouts.retain(|layout| layout.age <= MAX_LAYOUT_AGE);
        self.layouts.drain(..self.layouts.len().saturating_sub(MAX_LAYOUTS - 1));
        if let Some(layout) = known {
            let plan = self.plan(graph, &layout.objects);
            if plan.placements == layout.placements && self.pools_suit(&plan.pools) {
                self.layouts.push(Layout { age: 0, ..layout });
                return Ok(plan);
            }
        }
        // An object can be bound to memory only once, so new placements need new objects.
        let mut objects = (descs.iter())
            .map(|desc| {
                desc.as_ref().map(|(name, desc)| desc.create(graph.device, name)).transpose()
            })
            .collect::<Result<Vec<_>>>()?;
        let plan = self.plan(graph, &objects);
        if !self.pools_suit(&plan.pools) {
            self.layouts.clear();
            self.reserve_pools(graph.device, &plan.pools)?;
        }
        for ((object, placement), resource) in
            objects.iter_mut().zip(&plan.placements).zip(&graph.declared.resources)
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
        let pool_sizes = plan.pools.iter().map(|pool| pool.size).collect();
        self.layouts.push(Layout {
            objects,
            descs,
            placements: plan.placements.clone(),
            pool_sizes,
            age: 0,
        });
        Ok(plan)
    }

    /// Whether the pools can hold what a graph requires, and are not far too large for it and the recent ones.
    fn pools_suit(&self, required: &[vk::MemoryRequirements]) -> bool {
        required.len() <= self.pools.len()
            && self.pools.iter().enumerate().all(|(index, (pool, _))| {
                let others = self.layouts.iter().filter_map(|layout| layout.pool_sizes.get(index));
                let required = required.get(index);
                let largest = others.chain(required.map(|required| &required.size)).max();
                required.is_none_or(|required| can_hold(pool, required))
                    && largest.is_some_and(|&size| !is_wasteful(pool, size))
            })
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
        let is_reusable = |((pool, _), required): &(&(_, _), &vk::MemoryRequirements)| {
            can_hold(pool, required) && !is_wasteful(pool, required.size)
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

fn can_hold(pool: &vk::MemoryRequirements, required: &vk::MemoryRequirements) -> bool {
    pool.size >= required.size
        && pool.alignment >= required.alignment
        && pool.memory_type_bits & !required.memory_type_bits == 0
}

fn is_wasteful(pool: &vk::MemoryRequirements, used_bytes: u64) -> bool {
    pool.size > MAX_SPARE_BYTES.max(4 * used_bytes)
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
