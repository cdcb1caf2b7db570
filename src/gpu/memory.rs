//! Device memory, from `gpu-allocator`.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ash::vk;
use gpu_allocator::AllocationError;
pub use gpu_allocator::MemoryLocation as Location;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use triptych_base::memory::{Reservation, reserve_for_device};

use super::Device;
use super::adapter::DeviceKind;
use super::lock::lock;

pub struct Memory {
    pub(super) allocation: Allocation,
    device: Arc<Device>,
    /// The reservation against the host's memory budget, if the allocation lies in host memory.
    _host_reservation: Option<Reservation>,
}

/// The memory and descriptors that are in use on a device.
#[derive(Clone, Copy, Default)]
#[cfg(feature = "viewer")]
pub struct MemoryStats {
    pub allocations: usize,
    pub bytes: u64,
    /// The total size of the memory blocks that the allocations lie in.
    pub reserved_bytes: u64,
    pub descriptors: usize,
}

#[cfg(feature = "viewer")]
impl Device {
    /// Returns the memory and descriptors in use, including those of dropped objects that are still
    /// in the deletion queue.
    pub fn memory_stats(&self) -> Result<MemoryStats> {
        self.collect()?;
        let report = lock(&self.allocator).generate_report();
        Ok(MemoryStats {
            allocations: report.allocations.len(),
            bytes: report.total_allocated_bytes,
            reserved_bytes: report.total_capacity_bytes,
            descriptors: self.bindless.slots_in_use(),
        })
    }
}

impl Memory {
    /// Allocates device-local memory for buffers and images alike. The requirements must already
    /// keep it `bufferImageGranularity` apart from its neighbours.
    pub fn pool(
        device: &Arc<Device>,
        name: &str,
        requirements: vk::MemoryRequirements,
    ) -> Result<Self> {
        Self::new(device, name, requirements, Location::GpuOnly, false)
    }

    pub(super) fn new(
        device: &Arc<Device>,
        name: &str,
        requirements: vk::MemoryRequirements,
        location: Location,
        linear: bool,
    ) -> Result<Self> {
        let (size, limit) = (requirements.size, device.limits().allocation_size);
        let describe_request = || format!("{name:?} needs {} MiB", size.div_ceil(1 << 20));
        ensure!(
            size <= limit,
            "{}, and the device allows {} at once",
            describe_request(),
            limit >> 20
        );
        device.collect()?;
        let is_on_host =
            device.adapter.kind != DeviceKind::Discrete || location != Location::GpuOnly;
        let _host_reservation =
            is_on_host.then(|| reserve_for_device(size, format_args!("{name:?}"))).transpose()?;
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request =
            AllocationCreateDesc { name, requirements, location, linear, allocation_scheme };
        let mut allocator = lock(&device.allocator);
        let allocation = allocator.allocate(&request);
        let allocation = allocation
            .map_err(|error| match error {
                AllocationError::OutOfMemory => {
                    device.explain(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
                }
                // `gpu-allocator` has no error variant for a lack of host memory.
                AllocationError::Internal(message) if message.contains("OUT_OF_HOST_MEMORY") => {
                    device.explain(vk::Result::ERROR_OUT_OF_HOST_MEMORY)
                }
                other => other.into(),
            })
            .with_context(describe_request)?;
        let memory = Self { allocation, device: device.clone(), _host_reservation };
        if let (block, 0) = memory.at(0) {
            device.name(block, &format!("memory block, first used for {name}"));
        }
        Ok(memory)
    }

    /// The `VkDeviceMemory` and offset at which to bind a resource that lies `offset` bytes into
    /// this allocation.
    pub(super) fn at(&self, offset: u64) -> (vk::DeviceMemory, u64) {
        // SAFETY: the handle serves only to bind within this allocation, and is never freed by us.
        (unsafe { self.allocation.memory() }, self.allocation.offset() + offset)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let allocation = std::mem::take(&mut self.allocation);
        self.device.retire(move |device| {
            if let Err(error) = lock(&device.allocator).free(allocation) {
                device.validation_messages().add(format!("freeing memory failed: {error}"));
            }
        });
    }
}
