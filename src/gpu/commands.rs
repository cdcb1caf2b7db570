//! Recording commands.
//!
//! A [`Commands`] exists only inside [`Device::submit`], which holds its pool's lock; and whatever
//! a method is handed outlives the submission, because dropping it only queues it for deletion.
//! Those two facts make each call below sound. Ordering the accesses is the render graph's job.

use ash::vk;
use glam::{UVec2, UVec3};

use super::bindless::PUSH_CONSTANT_BYTES;
use super::device::label;
use super::pipeline::Pipeline;
use super::{Buffer, Device, Image, ImageShape};

pub struct Commands<'a> {
    pub(super) device: &'a Device,
    pub(super) raw: vk::CommandBuffer,
}

/// A barrier's source or destination scope: pipeline stages and access flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub stages: vk::PipelineStageFlags2,
    pub access: vk::AccessFlags2,
}

impl std::ops::BitOr for Scope {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { stages: self.stages | other.stages, access: self.access | other.access }
    }
}

/// The barriers of one `vkCmdPipelineBarrier2`.
#[derive(Default)]
pub struct Dependency {
    memory: Vec<vk::MemoryBarrier2<'static>>,
    images: Vec<vk::ImageMemoryBarrier2<'static>>,
}

impl Dependency {
    /// Adds a global memory barrier: drivers do no better with a buffer barrier.
    pub fn memory(&mut self, from: Scope, to: Scope) -> &mut Self {
        let has_same_stages = |barrier: &&mut vk::MemoryBarrier2| {
            (barrier.src_stage_mask, barrier.dst_stage_mask) == (from.stages, to.stages)
        };
        match self.memory.iter_mut().find(has_same_stages) {
            Some(barrier) => {
                barrier.src_access_mask |= from.access;
                barrier.dst_access_mask |= to.access;
            }
            None => self.memory.push(
                vk::MemoryBarrier2::default()
                    .src_stage_mask(from.stages)
                    .src_access_mask(from.access)
                    .dst_stage_mask(to.stages)
                    .dst_access_mask(to.access),
            ),
        }
        self
    }

    pub fn transition(
        &mut self,
        image: &Image,
        from: Scope,
        to: Scope,
        layouts: [vk::ImageLayout; 2],
    ) -> &mut Self {
        self.images.push(
            vk::ImageMemoryBarrier2::default()
                .src_stage_mask(from.stages)
                .src_access_mask(from.access)
                .dst_stage_mask(to.stages)
                .dst_access_mask(to.access)
                .old_layout(layouts[0])
                .new_layout(layouts[1])
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(image.handle.raw)
                .subresource_range(image.shape.subresource_range()),
        );
        self
    }
}

pub struct Attachment<'a> {
    pub image: &'a Image,
    /// The bits to clear the colour channels or the depth to; `None` loads the existing contents.
    /// Alpha is cleared to 1, as not every compositor ignores it.
    pub clear: Option<u32>,
}

impl Attachment<'_> {
    fn info(&self, layout: vk::ImageLayout) -> vk::RenderingAttachmentInfo<'static> {
        let load = if self.clear.is_some() {
            vk::AttachmentLoadOp::CLEAR
        } else {
            vk::AttachmentLoadOp::LOAD
        };
        // The first word of the `VkClearValue` union is also the depth.
        let bits = self.clear.unwrap_or(0);
        let color = vk::ClearColorValue { uint32: [bits, bits, bits, 1_f32.to_bits()] };
        vk::RenderingAttachmentInfo::default()
            .image_view(self.image.view())
            .image_layout(layout)
            .load_op(load)
            .store_op(vk::AttachmentStoreOp::STORE)
            .clear_value(vk::ClearValue { color })
    }
}

fn rect_2d([min, max]: [UVec2; 2]) -> vk::Rect2D {
    vk::Rect2D {
        offset: vk::Offset2D { x: min.x as i32, y: min.y as i32 },
        extent: vk::Extent2D { width: max.x - min.x, height: max.y - min.y },
    }
}

impl Commands<'_> {
    pub fn barrier(&mut self, dependency: &Dependency) {
        if dependency.memory.is_empty() && dependency.images.is_empty() {
            return;
        }
        let info = vk::DependencyInfo::default()
            .memory_barriers(&dependency.memory)
            .image_memory_barriers(&dependency.images);
        // SAFETY: see the module's documentation.
        unsafe { self.device.sync.cmd_pipeline_barrier2(self.raw, &info) };
    }

    /// Wraps the commands that `record` records in a debug label, which RenderDoc shows.
    pub fn labelled<T>(&mut self, name: &str, record: impl FnOnce(&mut Self) -> T) -> T {
        let Some(debug) = &self.device.debug else { return record(self) };
        let name = label(name);
        let info = vk::DebugUtilsLabelEXT::default().label_name(&name);
        // SAFETY: see the module's documentation.
        unsafe { debug.cmd_begin_debug_utils_label(self.raw, &info) };
        let result = record(self);
        // SAFETY: this ends the label begun above.
        unsafe { debug.cmd_end_debug_utils_label(self.raw) };
        result
    }

    pub fn fill(&mut self, buffer: &Buffer, word: u32) {
        // SAFETY: see the module's documentation.
        unsafe {
            self.device.raw.cmd_fill_buffer(self.raw, buffer.handle.raw, 0, vk::WHOLE_SIZE, word)
        };
    }

    pub fn copy_buffer(&mut self, from: &Buffer, to: &Buffer, region: vk::BufferCopy) {
        assert!(
            region.src_offset + region.size <= from.size
                && region.dst_offset + region.size <= to.size
        );
        // SAFETY: see the module's documentation; the region lies within both buffers.
        unsafe {
            self.device.raw.cmd_copy_buffer(self.raw, from.handle.raw, to.handle.raw, &[region])
        };
    }

    pub fn clear_image(&mut self, image: &Image) {
        let (layout, range) =
            (vk::ImageLayout::TRANSFER_DST_OPTIMAL, image.shape.subresource_range());
        // SAFETY: see the module's documentation.
        unsafe {
            self.device.raw.cmd_clear_color_image(
                self.raw,
                image.handle.raw,
                layout,
                &Default::default(),
                &[range],
            )
        };
    }

    /// Copies an image into another of its size, by a blit if their formats differ.
    pub fn copy_image(&mut self, from: &Image, to: &Image) {
        assert_eq!(from.shape.size, to.shape.size);
        let vk::BufferImageCopy { image_subresource: layers, image_extent: extent, .. } =
            from.shape.copy_region(0, 0);
        let corners = [
            vk::Offset3D::default(),
            vk::Offset3D { x: extent.width as i32, y: extent.height as i32, z: 1 },
        ];
        let copy =
            vk::ImageCopy::default().src_subresource(layers).dst_subresource(layers).extent(extent);
        let blit = vk::ImageBlit::default()
            .src_subresource(layers)
            .dst_subresource(layers)
            .src_offsets(corners)
            .dst_offsets(corners);
        let (source, destination) =
            (vk::ImageLayout::TRANSFER_SRC_OPTIMAL, vk::ImageLayout::TRANSFER_DST_OPTIMAL);
        let (device, is_alike, from, to) = (
            &self.device.raw,
            from.shape.format == to.shape.format,
            from.handle.raw,
            to.handle.raw,
        );
        // SAFETY: see the module's documentation; the region is the whole of both images.
        unsafe {
            match is_alike {
                true => device.cmd_copy_image(self.raw, from, source, to, destination, &[copy]),
                false => device.cmd_blit_image(
                    self.raw,
                    from,
                    source,
                    to,
                    destination,
                    &[blit],
                    vk::Filter::NEAREST,
                ),
            }
        }
    }

    /// Copies mip level 0 into a buffer, tightly packed.
    pub fn copy_image_to_buffer(&mut self, from: &Image, to: &Buffer) {
        let (layout, region) =
            (vk::ImageLayout::TRANSFER_SRC_OPTIMAL, [from.shape.copy_region(0, 0)]);
        // SAFETY: see the module's documentation.
        unsafe {
            self.device.raw.cmd_copy_image_to_buffer(
                self.raw,
                from.handle.raw,
                layout,
                to.handle.raw,
                &region,
            )
        };
    }

    /// Copies the texels from `area[0]` up to `area[1]` into mip level 0, from a buffer that is
    /// laid out as the whole level.
    pub fn copy_buffer_to_image_rect(&mut self, from: &Buffer, to: &Image, area: [UVec2; 2]) {
        let ImageShape { size, format, .. } = to.shape;
        assert!(size.as_u64vec2().element_product() * format.bytes_per_texel() <= from.size);
        let first_texel = u64::from(area[0].y) * u64::from(size.x) + u64::from(area[0].x);
        let vk::Rect2D { offset, extent } = rect_2d(area);
        let region = (to.shape.copy_region(0, first_texel * format.bytes_per_texel()))
            .buffer_row_length(size.x)
            .image_offset(vk::Offset3D { x: offset.x, y: offset.y, z: 0 })
            .image_extent(extent.into());
        self.copy_buffer_to_image(from, to, &[region]);
    }

    pub(super) fn copy_buffer_to_image(
        &mut self,
        from: &Buffer,
        to: &Image,
        regions: &[vk::BufferImageCopy],
    ) {
        let layout = vk::ImageLayout::TRANSFER_DST_OPTIMAL;
        // SAFETY: see the module's documentation.
        unsafe {
            self.device.raw.cmd_copy_buffer_to_image(
                self.raw,
                from.handle.raw,
                to.handle.raw,
                layout,
                regions,
            )
        };
    }

    /// Binds a pipeline, the bindless set and the push constants.
    pub fn bind(&mut self, pipeline: &Pipeline, push: &[u8]) {
        // A shader's push constant block may be padded past the end of the host's struct.
        let mut padded = [0; PUSH_CONSTANT_BYTES];
        padded[..push.len()].copy_from_slice(push);
        let Device { raw: device, bindless, .. } = self.device;
        let (bind_point, layout) = (pipeline.bind_point, bindless.pipeline_layout);
        // SAFETY: see the module's documentation; every pipeline has this layout.
        unsafe {
            device.cmd_bind_pipeline(self.raw, bind_point, pipeline.handle.raw);
            device.cmd_bind_descriptor_sets(self.raw, bind_point, layout, 0, &[bindless.set], &[]);
            device.cmd_push_constants(self.raw, layout, vk::ShaderStageFlags::ALL, 0, &padded);
        }
    }

    pub fn dispatch(&mut self, groups: UVec3) {
        assert!(groups.max_element() <= u16::MAX.into(), "a device need not allow more");
        // SAFETY: see the module's documentation.
        unsafe { self.device.raw.cmd_dispatch(self.raw, groups.x, groups.y, groups.z) };
    }

    pub fn trace_rays(&mut self, pipeline: &Pipeline, size: UVec2) {
        let sbt = pipeline.sbt.as_ref().expect("the pipeline traces rays");
        let ([raygen, miss, hit], callable) = (&sbt.regions, &Default::default());
        // SAFETY: see the module's documentation; the regions lie in the table's buffer.
        unsafe {
            self.device.rt.cmd_trace_rays(self.raw, raygen, miss, hit, callable, size.x, size.y, 1)
        };
    }

    /// Runs `draw` in a dynamic rendering pass with these attachments. The viewport is their whole
    /// size, and only the pixels from `area[0]` up to `area[1]` are cleared or drawn.
    pub fn render<T>(
        &mut self,
        color: Attachment,
        depth: Option<Attachment>,
        area: [UVec2; 2],
        draw: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let size = color.image.shape.size.as_vec2();
        let viewport = vk::Viewport::default().width(size.x).height(size.y).max_depth(1.0);
        let colors = [color.info(vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL)];
        let depth =
            depth.map(|depth| depth.info(vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL));
        let info = vk::RenderingInfo::default().render_area(rect_2d(area)).layer_count(1);
        let info = info.color_attachments(&colors);
        let info = depth.as_ref().map_or(info, |depth| info.depth_attachment(depth));
        // SAFETY: see the module's documentation.
        unsafe {
            self.device.rendering.cmd_begin_rendering(self.raw, &info);
            self.device.raw.cmd_set_viewport(self.raw, 0, &[viewport]);
        }
        self.scissor(area);
        let result = draw(self);
        // SAFETY: this ends the rendering begun above.
        unsafe { self.device.rendering.cmd_end_rendering(self.raw) };
        result
    }

    /// Sets the scissor rectangle, which must lie within the render area.
    pub fn scissor(&mut self, area: [UVec2; 2]) {
        // SAFETY: see the module's documentation.
        unsafe { self.device.raw.cmd_set_scissor(self.raw, 0, &[rect_2d(area)]) };
    }

    /// Records one indirect draw without indices, whose command lies at `offset` in `arguments`.
    pub fn draw_indirect(&mut self, arguments: &Buffer, offset: u64) {
        // SAFETY: see the module's documentation.
        unsafe { self.device.raw.cmd_draw_indirect(self.raw, arguments.handle.raw, offset, 1, 0) };
    }

    #[cfg(feature = "viewer")]
    pub fn draw(&mut self, vertices: std::ops::Range<u32>) {
        // SAFETY: see the module's documentation.
        unsafe { self.device.raw.cmd_draw(self.raw, vertices.len() as u32, 1, vertices.start, 0) };
    }

    /// Records one indirect draw with 32-bit indices, whose command lies at `offset` in
    /// `arguments`.
    pub fn draw_indexed_indirect(&mut self, indices: &Buffer, arguments: &Buffer, offset: u64) {
        // SAFETY: see the module's documentation.
        unsafe {
            self.device.raw.cmd_bind_index_buffer(
                self.raw,
                indices.handle.raw,
                0,
                vk::IndexType::UINT32,
            );
            self.device.raw.cmd_draw_indexed_indirect(self.raw, arguments.handle.raw, offset, 1, 0);
        }
    }

    pub fn draw_mesh_tasks_indirect(&mut self, arguments: &Buffer, offset: u64) {
        // SAFETY: see the module's documentation.
        unsafe {
            self.device.mesh.cmd_draw_mesh_tasks_indirect(
                self.raw,
                arguments.handle.raw,
                offset,
                1,
                0,
            )
        };
    }
}
