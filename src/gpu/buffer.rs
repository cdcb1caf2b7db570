//! Buffers.

use std::sync::Arc;

use anyhow::{Context, Result};
use ash::vk;

use super::owned::Owned;
use super::{Device, Location, Memory};

pub struct Buffer {
    pub(super) handle: Owned<vk::Buffer>,
    pub size: u64,
    /// `None` when it lies in memory that it shares.
    memory: Option<Memory>,
}

impl Buffer {
    pub fn new(
        device: &Arc<Device>,
        name: &str,
        size: u64,
        usage: vk::BufferUsageFlags,
        location: Location,
    ) -> Result<Self> {
        let mut buffer = Self::unbound(device, name, size, usage)?;
        let memory = Memory::new(device, name, buffer.requirements(), location, true)?;
        buffer.bind(&memory, 0)?;
        buffer.memory = Some(memory);
        Ok(buffer)
    }

    /// A buffer that the device reads straight from the host's memory.
    pub fn holding(
        device: &Arc<Device>,
        name: &str,
        bytes: &[u8],
        usage: vk::BufferUsageFlags,
    ) -> Result<Self> {
        let mut buffer = Self::new(device, name, bytes.len() as u64, usage, Location::CpuToGpu)?;
        buffer.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
        Ok(buffer)
    }

    /// To be given memory with [`Self::bind`] before any other use.
    pub fn unbound(
        device: &Arc<Device>,
        name: &str,
        size: u64,
        usage: vk::BufferUsageFlags,
    ) -> Result<Self> {
        // Vulkan has no empty buffers.
        let size = size.max(4);
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        // SAFETY: `info` is complete.
        let raw = unsafe { device.raw.create_buffer(&info, None) }
            .with_context(|| format!("{name:?} needs a buffer of {} MiB", size >> 20))?;
        Ok(Self { handle: Owned::new(device, name, raw), size, memory: None })
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        // SAFETY: the buffer is alive.
        let needs =
            unsafe { self.handle.device.raw.get_buffer_memory_requirements(self.handle.raw) };
        // Builds read instances at a multiple of 16, which a buffer's own alignment need not be.
        needs.alignment(needs.alignment.max(16))
    }

    /// The place must meet [`Self::requirements`], and the memory must last as long as the buffer.
    pub fn bind(&self, memory: &Memory, offset: u64) -> Result<()> {
        let (memory, offset) = memory.at(offset);
        // SAFETY: as documented above.
        Ok(unsafe { self.handle.device.raw.bind_buffer_memory(self.handle.raw, memory, offset) }?)
    }

    /// The contents of a buffer in host memory, which the device must have finished writing.
    /// Empty for any other.
    pub fn bytes(&self) -> &[u8] {
        let mapped = self.memory.as_ref().and_then(|memory| memory.allocation.mapped_slice());
        mapped.map_or(&[], |bytes| &bytes[..self.size as usize])
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        let mapped = self.memory.as_mut().and_then(|memory| memory.allocation.mapped_slice_mut());
        mapped.unwrap_or_default()
    }

    /// For acceleration builds and the shader binding table; shaders never see an address.
    pub fn address(&self) -> vk::DeviceAddress {
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.handle.raw);
        // SAFETY: only buffers made with SHADER_DEVICE_ADDRESS are asked, on devices that trace rays.
        unsafe { self.handle.device.raw.get_buffer_device_address(&info) }
    }
}
