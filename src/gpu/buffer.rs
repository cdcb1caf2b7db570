//! Buffers.

use std::sync::Arc;

use anyhow::{Context, Result};
use ash::vk;

use super::owned::Owned;
use super::{Device, Location, Memory};

pub struct Buffer {
    pub(super) handle: Owned<vk::Buffer>,
    pub size: u64,
    /// The buffer's own allocation; `None` when it is bound to a shared pool.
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

    /// Creates a host-visible buffer that holds `bytes`, which the device reads without staging.
    pub fn with_data(
        device: &Arc<Device>,
        name: &str,
        bytes: &[u8],
        usage: vk::BufferUsageFlags,
    ) -> Result<Self> {
        let mut buffer = Self::new(device, name, bytes.len() as u64, usage, Location::CpuToGpu)?;
        buffer.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
        Ok(buffer)
    }

    /// Creates a buffer without memory. Call [`Self::bind`] before any other use.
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
        let requirements =
            unsafe { self.handle.device.raw.get_buffer_memory_requirements(self.handle.raw) };
        // A TLAS build needs its instances 16-byte aligned, which a buffer need not be.
        requirements.alignment(requirements.alignment.max(16))
    }

    /// Binds memory, which at `offset` must meet [`Self::requirements`], and must last as long as
    /// the buffer.
    pub fn bind(&self, memory: &Memory, offset: u64) -> Result<()> {
        let (memory, offset) = memory.at(offset);
        // SAFETY: as documented above.
        Ok(unsafe { self.handle.device.raw.bind_buffer_memory(self.handle.raw, memory, offset) }?)
    }

    /// The mapped contents of a host-visible buffer, which the device must have finished writing.
    /// The slice is empty for any other buffer.
    pub fn bytes(&self) -> &[u8] {
        let mapped = self.memory.as_ref().and_then(|memory| memory.allocation.mapped_slice());
        mapped.map_or(&[], |bytes| &bytes[..self.size as usize])
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        let mapped = self.memory.as_mut().and_then(|memory| memory.allocation.mapped_slice_mut());
        mapped.unwrap_or_default()
    }

    /// The buffer's device address, for acceleration structure builds and the shader binding table.
    /// Shaders never see an address.
    pub fn address(&self) -> vk::DeviceAddress {
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.handle.raw);
        // SAFETY: only buffers made with SHADER_DEVICE_ADDRESS are asked, on devices that trace
        // rays.
        unsafe { self.handle.device.raw.get_buffer_device_address(&info) }
    }
}
