//! The Vulkan objects and memory behind transient resources, kept while frames stay alike.

use std::sync::Arc;

use anyhow::Result;
use ash::vk;

use super::declare::Backing;
use super::model::{Place, Plan};
use super::{Graph, plan};
use crate::gpu::{Buffer, Device, Image, ImageShape, Memory, Scope};

/// A pool this small is kept through frames that need little of it, as a window has many.
const SPARE_BYTES: u64 = 128 << 20;

#[derive(Clone, PartialEq)]
enum ResourceDesc {
    Image(ImageShape, vk::ImageUsageFlags),
    Buffer(u64, vk::BufferUsageFlags),
}

pub enum Object {
    Image(Image),
    Buffer(Buffer),
}

#[derive(Default)]
pub struct Transients {
    /// By resource.
    pub objects: Vec<Option<Object>>,
    /// What the objects were made from, and where they were bound.
    descs: Vec<Option<(String, ResourceDesc)>>,
    places: Vec<Option<Place>>,
    pools: Vec<(vk::MemoryRequirements, Memory)>,
    /// What earlier frames did to the pools.
    pub earlier_use: Scope,
}

impl Transients {
    /// Plans the frame, and has an object ready for each transient resource that it uses.
    pub fn prepare(&mut self, graph: &Graph) -> Result<Plan> {
        let descs = recipes_of(graph);
        if descs == self.descs {
            let plan = self.plan(graph);
            if plan.places == self.places {
                return Ok(plan);
            }
        }
        // An object is bound once, so a new layout takes new ones. Should that fail, the emptied
        // recipes make the next frame start again.
        self.descs.clear();
        self.objects = (descs.iter())
            .map(|desc| desc.as_ref().map(|(name, desc)| desc.make(graph.device, name)).transpose())
            .collect::<Result<_>>()?;
        let plan = self.plan(graph);
        self.reserve(graph.device, &plan.pools)?;
        for ((object, place), resource) in
            self.objects.iter_mut().zip(&plan.places).zip(&graph.declared.resources)
        {
            let (Some(object), Some(place)) = (object, place) else { continue };
            let memory = &self.pools[place.pool].1;
            match object {
                Object::Image(image) => image.bind(&resource.name, memory, place.bytes.start)?,
                Object::Buffer(buffer) => buffer.bind(memory, place.bytes.start)?,
            }
        }
        (self.descs, self.places) = (descs, plan.places.clone());
        Ok(plan)
    }

    fn plan(&self, graph: &Graph) -> Plan {
        let limits = graph.device.limits();
        let needs = self.objects.iter().map(|object| {
            let mut needs = match object.as_ref()? {
                Object::Image(image) => image.requirements(),
                Object::Buffer(buffer) => buffer.requirements(),
            };
            // Buffers and images lie side by side, so none may share a page with the next.
            needs.alignment = needs.alignment.max(limits.buffer_image_granularity);
            needs.size = needs.size.next_multiple_of(limits.buffer_image_granularity);
            // Each has such a type, but two that share a pool need not have one in common.
            needs.memory_type_bits &= limits.device_local_types;
            Some(needs)
        });
        let needs: Vec<_> = needs.collect();
        let memory = plan::Memory {
            needs: &needs,
            pool_limit: limits.allocation_size,
            earlier_use: self.earlier_use,
        };
        plan::plan(&graph.declared, memory)
    }

    /// Keeps each pool that suits, and is not far too large.
    fn reserve(&mut self, device: &Arc<Device>, wanted: &[vk::MemoryRequirements]) -> Result<()> {
        let suits =
            |((has, _), wants): &(&(vk::MemoryRequirements, Memory), &vk::MemoryRequirements)| {
                (wants.size..=SPARE_BYTES.max(wants.size * 4)).contains(&has.size)
                    && has.alignment >= wants.alignment
                    && has.memory_type_bits & !wants.memory_type_bits == 0
            };
        self.pools.truncate(self.pools.iter().zip(wanted).take_while(suits).count());
        for &needs in &wanted[self.pools.len()..] {
            self.pools
                .push((needs, Memory::pool(device, "the frame's images and buffers", needs)?));
        }
        Ok(())
    }
}

/// By resource; `None` for one that is not transient, or that no live pass touches.
fn recipes_of(graph: &Graph) -> Vec<Option<(String, ResourceDesc)>> {
    let mut descs = vec![None; graph.entries.len()];
    let live = plan::live_passes(&graph.declared).into_iter();
    for id in
        live.flat_map(|pass| &graph.declared.passes[pass].touches).map(|touch| touch.resource.0)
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
    fn make(&self, device: &Arc<Device>, name: &str) -> Result<Object> {
        Ok(match *self {
            Self::Image(shape, usage) => Object::Image(Image::unbound(device, name, shape, usage)?),
            Self::Buffer(size, usage) => {
                Object::Buffer(Buffer::unbound(device, name, size, usage)?)
            }
        })
    }
}
