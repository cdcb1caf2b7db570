//! The host's side of guarded shaders: those that were not built with the program. `triptych_spirv::guard`
//! instruments them, so that a bad descriptor index is reported and not followed, and `debugPrintfEXT` prints.

use std::sync::{Arc, Mutex};

use anyhow::{Result, bail, ensure};
use ash::vk;
use glam::UVec2;
use triptych_base::error::{ErrorKind, error};
use triptych_spirv::glsl::Stage;
use triptych_spirv::guard::layout::{
    FAULT_INDEX, FAULT_SITE, GuardLayout, LOG, LOG_CAPACITY, LOG_LENGTH, TABLES, Table,
};
use triptych_spirv::guard::{Site, instrument};

use super::bindless::ARRAYS;
use super::lock::lock;
use super::{
    Buffer, Commands, Dependency, Device, Format, Image, ImageShape, Location, Scope, Shader, Slot,
};
use crate::shared::{BINDING_BUFFERS, BINDING_STORAGE, BufferIndex, StorageIndex};

/// The [`log`] target of what shaders print.
const PRINTF_TARGET: &str = "triptych::printf";

pub struct Guard {
    device: Arc<Device>,
    buffer: (Slot<BufferIndex>, Buffer),
    /// What a bad index of a buffer or a storage image is replaced by, so that a write through it harms nothing.
    spare_buffer: (Slot<BufferIndex>, Buffer),
    spare_image: (Slot<StorageIndex>, Image),
    tables: [Table; 5],
    /// The instrumented instructions of every shader so far. Their numbers start at 1.
    sites: Mutex<Vec<Site>>,
}

/// The guard buffer's contents before one submission, and the copy of what that leaves in it.
pub struct GuardedFrame {
    guard: Arc<Guard>,
    before: Buffer,
    after: Buffer,
}

impl Guard {
    pub fn new(device: &Arc<Device>) -> Result<Arc<Self>> {
        let mut end = TABLES;
        let tables = device.bindless.capacities.map(|capacity| {
            end += capacity + 1;
            Table { start: end - capacity - 1, capacity }
        });
        let buffer = |name| {
            use vk::BufferUsageFlags as Usage;
            let usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
            let (slot, buffer) = (
                Slot::<BufferIndex>::reserve(device)?,
                Buffer::new(device, name, 4 * u64::from(end), usage, Location::GpuOnly)?,
            );
            slot.write_descriptor(&buffer);
            anyhow::Ok((slot, buffer))
        };
        let shape = ImageShape::flat(UVec2::ONE, Format::Rgba32Float);
        let spare_image = (
            Slot::<StorageIndex>::reserve(device)?,
            Image::new(device, "guard's spare image", shape, vk::ImageUsageFlags::STORAGE)?,
        );
        spare_image.0.write_descriptor(&spare_image.1);
        let (buffer, spare_buffer) = (buffer("guard")?, buffer("guard's spare buffer")?);
        Ok(Arc::new(Self {
            device: device.clone(),
            buffer,
            spare_buffer,
            spare_image,
            tables,
            sites: Mutex::default(),
        }))
    }

    /// Returns a shader's instrumented SPIR-V.
    pub(super) fn instrument(&self, shader: &Shader) -> Result<Vec<u32>> {
        let (limits, mut sites) = (self.device.limits(), lock(&self.sites));
        ensure!(
            shader.stage != Stage::Vertex || limits.has_vertex_stores,
            "it lacks vertexPipelineStoresAndAtomics"
        );
        let layout = GuardLayout {
            binding: BINDING_BUFFERS,
            slot: bytemuck::cast(self.buffer.0.index()),
            tables: &self.tables,
            first_site: sites.len() as u32 + 1,
            keeps_non_semantic: limits.has_non_semantic_info,
        };
        let (words, mut own) = instrument(&shader.words(), &layout)?;
        for site in &mut own {
            // A module without debug information has only offsets, which do not say whose they are.
            if let Site::Access { place, .. } = site
                && place.starts_with("byte ")
            {
                *place = format!("{}: {place}", shader.name);
            }
        }
        sites.extend(own);
        Ok(words)
    }

    /// Takes a snapshot of the live descriptors, for a submission whose own have all been written.
    pub fn frame(self: &Arc<Self>) -> Result<GuardedFrame> {
        let mut words = vec![0; TABLES as usize];
        for (binding, tags) in (0..).zip(&*lock(&self.device.bindless.tags)) {
            words.extend(tags);
            words.push(match binding {
                BINDING_BUFFERS => bytemuck::cast(self.spare_buffer.0.index()),
                BINDING_STORAGE => bytemuck::cast(self.spare_image.0.index()),
                _ => tags.iter().position(|&tag| tag != 0).unwrap_or(0) as u32,
            });
        }
        let (device, bytes) = (&self.device, 4 * u64::from(TABLES));
        Ok(GuardedFrame {
            guard: self.clone(),
            before: Buffer::with_data(
                device,
                "guard (from the host)",
                bytemuck::cast_slice(&words),
                vk::BufferUsageFlags::TRANSFER_SRC,
            )?,
            after: Buffer::new(
                device,
                "guard (host copy)",
                bytes,
                vk::BufferUsageFlags::TRANSFER_DST,
                Location::GpuToCpu,
            )?,
        })
    }
}

impl GuardedFrame {
    /// The guard is outside the render graph, since any pass may use it. So its barriers wait for all work.
    const ANY: Scope = Scope {
        stages: vk::PipelineStageFlags2::ALL_COMMANDS,
        access: vk::AccessFlags2::from_raw(
            vk::AccessFlags2::MEMORY_READ.as_raw() | vk::AccessFlags2::MEMORY_WRITE.as_raw(),
        ),
    };

    pub fn begin(&self, commands: &mut Commands) {
        let (Guard { buffer, spare_buffer, spare_image, .. }, any) = (&*self.guard, Self::ANY);
        let layouts = [vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL];
        commands.barrier(Dependency::default().memory(any, any).transition(
            &spare_image.1,
            any,
            any,
            layouts,
        ));
        commands.copy_buffer(
            &self.before,
            &buffer.1,
            vk::BufferCopy::default().size(self.before.size),
        );
        commands.fill(&spare_buffer.1, 0);
        commands.barrier(Dependency::default().memory(any, any));
    }

    pub fn end(&self, commands: &mut Commands) {
        let host =
            Scope { stages: vk::PipelineStageFlags2::HOST, access: vk::AccessFlags2::HOST_READ };
        commands.barrier(Dependency::default().memory(Self::ANY, Self::ANY));
        commands.copy_buffer(
            &self.guard.buffer.1,
            &self.after,
            vk::BufferCopy::default().size(self.after.size),
        );
        commands.barrier(Dependency::default().memory(Self::ANY, host));
    }

    /// Logs what the finished submission has printed. Fails if a shader has used a bad index.
    pub fn report(self) -> Result<()> {
        let (words, sites): (Vec<u32>, _) =
            (bytemuck::pod_collect_to_vec(self.after.bytes()), lock(&self.guard.sites));
        let (site, length) =
            (|number: u32| sites.get(number.checked_sub(1)? as usize), words[LOG_LENGTH as usize]);
        let mut log = words[LOG as usize..].iter().copied().take(length as usize);
        while let Some(Site::Printf(printf)) = log.next().and_then(site) {
            printf.format(&mut log).inspect(|line| log::info!(target: PRINTF_TARGET, "{line}"));
        }
        if length > LOG_CAPACITY {
            log::warn!(
                "debugPrintfEXT: a frame's log holds {LOG_CAPACITY} values, and the rest are lost; print from fewer pixels"
            );
        }
        if let Some(Site::Access { place, binding }) = site(words[FAULT_SITE as usize]) {
            let (index, kind) = (words[FAULT_INDEX as usize] as i32, ARRAYS[*binding as usize].1);
            let format = if *binding == BINDING_STORAGE { " of that format" } else { "" };
            bail!(error(
                ErrorKind::InvalidData,
                format_args!(
                    "{place}: descriptor index {index} is out of range: it names none of the {kind}{format}"
                )
            ));
        }
        Ok(())
    }
}
