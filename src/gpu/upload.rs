//! Uploads of static data to the device, through staging buffers.
//!
//! What an [`Uploader`] writes comes after every earlier submission and is visible to every later
//! one, so the render graph need not track it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use ash::vk::{
    self, AccessFlags2 as AccessFlags, ImageLayout as Layout, PipelineStageFlags2 as Stage,
};
use bytemuck::Pod;

use super::{
    Buffer, Dependency, Device, Image, ImageShape, Location, Scope, Slot, SubmissionIndex,
};
use crate::shared::{BufferIndex, SampledIndex};

/// The approximate limit on staging memory in flight. On reaching it, the uploader waits for its
/// copies.
const MAX_STAGING_BYTES: u64 = 32 << 20;

const COPY: Scope = Scope { stages: Stage::COPY, access: AccessFlags::TRANSFER_WRITE };
const ANY_READ: Scope = Scope { stages: Stage::ALL_COMMANDS, access: AccessFlags::MEMORY_READ };

/// A storage buffer that shaders only read.
pub struct StaticBuffer {
    slot: Slot<BufferIndex>,
    pub buffer: Buffer,
}

impl StaticBuffer {
    pub fn index(&self) -> BufferIndex {
        self.slot.index()
    }
}

/// A sampled image, and its slot in the bindless set.
pub struct StaticImage {
    slot: Slot<SampledIndex>,
    pub image: Image,
}

impl StaticImage {
    pub fn index(&self) -> SampledIndex {
        self.slot.index()
    }
}

pub struct Uploader {
    pub device: Arc<Device>,
    staged_bytes: u64,
}

impl Uploader {
    pub fn new(device: &Arc<Device>) -> Self {
        Self { device: device.clone(), staged_bytes: 0 }
    }

    /// Uploads a slice as a storage buffer, or fails if it exceeds `Limits::buffer_range`.
    pub fn table<T: Pod>(&mut self, name: &str, items: &[T]) -> Result<StaticBuffer> {
        let bytes = bytemuck::cast_slice(items);
        let max_items = self.device.limits().buffer_range / size_of::<T>() as u64;
        ensure!(
            items.len() as u64 <= max_items,
            "{} {name} are more than the device's limit of {max_items}",
            items.len()
        );
        self.buffer(name, bytes.len() as u64, |to| to[..bytes.len()].copy_from_slice(bytes))
    }

    /// Uploads a buffer of `size` bytes, at most `Limits::buffer_range`, that `fill` writes.
    pub fn buffer(
        &mut self,
        name: &str,
        size: u64,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<StaticBuffer> {
        let mut usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
        if self.device.features.traces_rays() {
            usage |= vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS
                | vk::BufferUsageFlags::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        }
        let buffer = Buffer::new(&self.device, name, size, usage, Location::GpuOnly)?;
        let mut staging = self.staging(buffer.size)?;
        fill(staging.bytes_mut());
        let submission = self.device.submit(|commands| {
            commands.labelled("upload", |commands| {
                commands.copy_buffer(
                    &staging,
                    &buffer,
                    vk::BufferCopy::default().size(buffer.size),
                );
                commands.barrier(Dependency::default().memory(COPY, ANY_READ));
            });
            Ok(())
        })?;
        self.release(staging, submission)?;
        let slot = Slot::<BufferIndex>::reserve(&self.device)?;
        slot.write_descriptor(&buffer);
        Ok(StaticBuffer { slot, buffer })
    }

    /// Overwrites parts of `target`. Each patch is a byte offset and its bytes, and must neither be
    /// empty nor overlap another.
    pub fn patch(&mut self, target: &StaticBuffer, patches: &[(u64, Vec<u8>)]) -> Result<()> {
        let mut staging =
            self.staging(patches.iter().map(|(_, bytes)| bytes.len() as u64).sum())?;
        let (mut regions, mut src_offset) = (Vec::new(), 0);
        for &(dst_offset, ref bytes) in patches {
            staging.bytes_mut()[src_offset as usize..][..bytes.len()].copy_from_slice(bytes);
            regions.push(vk::BufferCopy { src_offset, dst_offset, size: bytes.len() as u64 });
            src_offset += bytes.len() as u64;
        }
        let submission = self.device.submit(|commands| {
            commands.labelled("upload changes", |commands| {
                let any_write =
                    Scope { stages: Stage::ALL_COMMANDS, access: AccessFlags::MEMORY_WRITE };
                commands.barrier(Dependency::default().memory(any_write, COPY));
                regions
                    .iter()
                    .for_each(|&region| commands.copy_buffer(&staging, &target.buffer, region));
                commands.barrier(Dependency::default().memory(COPY, ANY_READ));
            });
            Ok(())
        })?;
        self.release(staging, submission)
    }

    /// Overwrites runs of a table's items. Each run is given with the index of its first item, in
    /// rising order, and runs that touch are copied as one.
    pub fn patch_items<T: Pod>(
        &mut self,
        table: &StaticBuffer,
        runs: impl IntoIterator<Item = (usize, impl AsRef<[T]>)>,
    ) -> Result<()> {
        let mut patches: Vec<(u64, Vec<u8>)> = Vec::new();
        for (first, items) in runs {
            let (offset, bytes) =
                ((first * size_of::<T>()) as u64, bytemuck::cast_slice(items.as_ref()));
            match patches.last_mut().filter(|(start, before)| start + before.len() as u64 == offset)
            {
                Some((_, before)) => before.extend_from_slice(bytes),
                None if bytes.is_empty() => {}
                None => patches.push((offset, bytes.into())),
            }
        }
        if patches.is_empty() { Ok(()) } else { self.patch(table, &patches) }
    }

    /// Uploads a sampled image. `levels` holds each mip level's texels, tightly packed.
    pub fn image(
        &mut self,
        name: &str,
        shape: ImageShape,
        levels: &[&[u8]],
    ) -> Result<StaticImage> {
        let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST;
        let image = Image::new(&self.device, name, shape, usage)?;
        let mut staging = self.staging(levels.iter().map(|level| level.len() as u64).sum())?;
        let (mut regions, mut offset) = (Vec::new(), 0);
        for (level, bytes) in (0..).zip(levels) {
            staging.bytes_mut()[offset..][..bytes.len()].copy_from_slice(bytes);
            regions.push(shape.copy_region(level, offset as u64));
            offset += bytes.len();
        }
        let submission = self.device.submit(|commands| {
            let before = [Layout::UNDEFINED, Layout::TRANSFER_DST_OPTIMAL];
            let after = [Layout::TRANSFER_DST_OPTIMAL, Layout::SHADER_READ_ONLY_OPTIMAL];
            commands.labelled("upload", |commands| {
                commands.barrier(Dependency::default().transition(
                    &image,
                    Scope::default(),
                    COPY,
                    before,
                ));
                commands.copy_buffer_to_image(&staging, &image, &regions);
                commands.barrier(Dependency::default().transition(&image, COPY, ANY_READ, after));
            });
            Ok(())
        })?;
        self.release(staging, submission)?;
        let slot = Slot::<SampledIndex>::reserve(&self.device)?;
        slot.write_descriptor(&image);
        Ok(StaticImage { slot, image })
    }

    /// Creates a staging buffer in cached host memory, as host-visible device-local memory is
    /// scarce.
    fn staging(&self, size: u64) -> Result<Buffer> {
        Buffer::new(
            &self.device,
            "staging",
            size,
            vk::BufferUsageFlags::TRANSFER_SRC,
            Location::GpuToCpu,
        )
    }

    fn release(&mut self, staging: Buffer, copied: SubmissionIndex) -> Result<()> {
        self.staged_bytes += staging.size;
        drop(staging);
        if self.staged_bytes >= MAX_STAGING_BYTES {
            self.staged_bytes = 0;
            self.device.wait(copied)?;
        }
        Ok(())
    }
}
