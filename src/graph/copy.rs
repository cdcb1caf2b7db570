//! The passes that fill, clear, copy and read back resources.

use ash::vk::{BufferCopy, ImageUsageFlags, PipelineStageFlags2 as Stage};
use bytemuck::Pod;
use glam::UVec2;

use super::declare::new_identity;
use super::entry::Backing;
use super::model::{Lifetime, ResourceId, State, Usage};
use super::record::RecordContext;
use super::{Buffer, Graph, Image, Readback};

impl Graph<'_> {
    /// Adds a pass that fills each buffer with a 32-bit word.
    pub fn fill<const N: usize>(&mut self, name: &str, buffers: [(&mut Buffer, u32); N]) {
        let mut pass = self.pass(name, Stage::NONE);
        let fills = buffers.map(|(buffer, word)| (buffer.id, word));
        fills.iter().for_each(|&(id, _)| pass.declare(id, Usage::CopyDestination));
        pass.record(move |context| {
            fills
                .iter()
                .for_each(|&(id, word)| context.commands.fill(context.resources.buffer(id), word));
            Ok(())
        });
    }

    /// Adds a pass that clears a colour image to zero.
    pub fn clear(&mut self, image: &mut Image) {
        let id = image.id;
        let mut pass = self.pass(&format!("clear {}", self.name_of(id)), Stage::NONE);
        pass.declare(id, Usage::CopyDestination);
        pass.record(move |context| {
            context.commands.clear_image(context.resources.image(id));
            Ok(())
        });
    }

    /// Adds a pass that copies `area` of `pixels`, which cover the whole image, into the image.
    pub fn write_pixels<T: Pod>(&mut self, image: &mut Image, area: [UVec2; 2], pixels: &[T]) {
        let name = self.name_of(image.id).to_owned();
        let from = self.upload_all(&format!("{name} (from the host)"), pixels);
        // Every image gets a view, which Vulkan forbids for one that has only transfer usage.
        self.entries[image.id.0].image_usage |= ImageUsageFlags::STORAGE;
        self.copy_area(&format!("upload {name}"), &from, image, area);
    }

    /// Adds a pass that copies a buffer of texels, row by row, into an image.
    pub fn copy_to_image(&mut self, buffer: &Buffer, image: &mut Image) {
        self.copy_area(
            &format!("fill {}", self.name_of(image.id)),
            buffer,
            image,
            [UVec2::ZERO, image.size],
        );
    }

    /// Adds a pass that copies an image's texels, row by row, into a new buffer.
    pub fn copy_to_buffer(&mut self, image: &Image) -> Buffer {
        let name = self.name_of(image.id).to_owned();
        let buffer = self.bytes(&format!("{name} (as a buffer)"), image.byte_size());
        self.copy(&format!("copy {name}"), [image.id, buffer.id], record_image_to_buffer);
        buffer
    }

    /// Adds a pass that copies an image into another of its size. A blit converts between two float formats.
    pub fn copy_image(&mut self, from: &Image, to: &mut Image) {
        self.entries[to.id.0].image_usage |= ImageUsageFlags::STORAGE;
        self.copy(&format!("copy {}", self.name_of(from.id)), [from.id, to.id], |context, ids| {
            let [from, to] = ids.map(|id| context.resources.image(id));
            context.commands.copy_image(from, to);
        });
    }

    pub fn read_back_image(&mut self, image: &Image) -> Readback {
        self.read_back(image.id, image.byte_size(), record_image_to_buffer)
    }

    pub fn read_back_buffer(&mut self, buffer: &Buffer) -> Readback {
        self.read_back(buffer.id, buffer.size, |context, ids| {
            let [from, to] = ids.map(|id| context.resources.buffer(id));
            context.commands.copy_buffer(from, to, BufferCopy::default().size(from.size));
        })
    }

    /// Ends the frame with a pass of host reads, so that readbacks are made visible to the host.
    pub(super) fn declare_host_reads(&mut self) {
        let is_readback = |&id: &usize| matches!(self.entries[id].backing, Backing::Readback(_));
        let readbacks = Vec::from_iter((0..self.entries.len()).filter(is_readback));
        if !readbacks.is_empty() {
            self.begin_group("host");
            let mut pass = self.pass("host", Stage::NONE);
            readbacks.into_iter().for_each(|id| pass.declare(ResourceId(id), Usage::HostRead));
            pass.mark_side_effects();
        }
    }

    fn read_back(
        &mut self,
        from: ResourceId,
        size: u64,
        record: fn(&mut RecordContext, [ResourceId; 2]),
    ) -> Readback {
        let name = self.name_of(from).to_owned();
        let lifetime = Lifetime::Persistent { identity: new_identity(), state: State::default() };
        let to = self.add(&format!("{name} (host copy)"), lifetime, Backing::Readback(size));
        self.copy(&format!("read back {name}"), [from, to], record);
        Readback(to)
    }

    fn copy_area(&mut self, name: &str, from: &Buffer, to: &mut Image, area: [UVec2; 2]) {
        self.copy(name, [from.id, to.id], move |context, [from, to]| {
            context.commands.copy_buffer_to_image_rect(
                context.resources.buffer(from),
                context.resources.image(to),
                area,
            );
        });
    }

    fn copy(
        &mut self,
        name: &str,
        ids: [ResourceId; 2],
        record: impl FnOnce(&mut RecordContext, [ResourceId; 2]) + 'static,
    ) {
        let mut pass = self.pass(name, Stage::NONE);
        pass.declare(ids[0], Usage::CopySource);
        pass.declare(ids[1], Usage::CopyDestination);
        pass.record(move |context| {
            record(context, ids);
            Ok(())
        });
    }
}

fn record_image_to_buffer(context: &mut RecordContext, [from, to]: [ResourceId; 2]) {
    let RecordContext { commands, resources, .. } = context;
    commands.copy_image_to_buffer(resources.image(from), resources.buffer(to));
}
