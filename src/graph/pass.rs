//! Declaring a pass. Declaring an access is the only way to get the index that a shader needs for
//! it, so an access that the graph does not know of cannot be written.

use anyhow::Result;
use ash::vk::{AccessFlags2 as AccessFlags, PipelineStageFlags2 as Stage};
use bytemuck::Pod;
use glam::{UVec2, UVec3};

use super::declare::{Blases, unique_name};
use super::entry::Descriptors;
use super::model::{PassDeclaration, ResourceId, Usage};
use super::record::RecordContext;
use super::{Buffer, Graph, Image, Static, Tlas};
use crate::gpu::{Binding, Dependency, Program, Scope, Slot};
use crate::shared::{AccelIndex, BufferIndex, PIXEL_GROUP, StorageIndex};

/// A pass that is being declared. A dispatch, a draw or a ray trace completes it.
pub struct Pass<'g, 'a> {
    graph: &'g mut Graph<'a>,
    /// The pipeline stages of the pass's shaders.
    stages: Stage,
}

/// A resource that shaders access through the bindless set.
pub trait Bindable {
    type Index;
    fn bind(&self, pass: &mut Pass, usage: Usage) -> Self::Index;
}

impl<'a> Graph<'a> {
    pub fn compute<'g>(&'g mut self, name: &str) -> Pass<'g, 'a> {
        self.pass(name, Stage::COMPUTE_SHADER)
    }

    pub fn vertex_draw<'g>(&'g mut self, name: &str) -> Pass<'g, 'a> {
        self.pass(name, Stage::VERTEX_SHADER | Stage::FRAGMENT_SHADER)
    }

    pub fn mesh_draw<'g>(&'g mut self, name: &str) -> Pass<'g, 'a> {
        self.pass(name, Stage::TASK_SHADER_EXT | Stage::MESH_SHADER_EXT | Stage::FRAGMENT_SHADER)
    }

    pub fn ray_tracing<'g>(&'g mut self, name: &str) -> Pass<'g, 'a> {
        self.pass(name, Stage::RAY_TRACING_SHADER_KHR)
    }

    pub(super) fn pass<'g>(&'g mut self, name: &str, stages: Stage) -> Pass<'g, 'a> {
        let is_taken = |name: &str| self.declared.passes.iter().any(|pass| pass.name == name);
        let (name, group) =
            (unique_name(&format!("{name}{}", self.phase), is_taken), self.group.clone());
        self.declared.passes.push(PassDeclaration { name, group, ..Default::default() });
        self.records.push(None);
        Pass { graph: self, stages }
    }
}

impl<'a> Pass<'_, 'a> {
    pub fn read<T: Bindable>(&mut self, resource: &T) -> T::Index {
        resource.bind(self, Usage::ShaderRead(self.stages))
    }

    /// Declares a read of a resource if there is one. Without one, the index is `NONE`.
    pub fn read_optional<T: Bindable<Index: Default>>(&mut self, resource: Option<&T>) -> T::Index {
        resource.map(|resource| self.read(resource)).unwrap_or_default()
    }

    /// Uploads parameters that do not fit in the push constants, and declares a read of them.
    pub fn upload<T: Pod>(&mut self, name: &str, value: &T) -> BufferIndex {
        let buffer = self.graph.upload(name, value);
        self.read(&buffer)
    }

    /// Declares a read of data from before the frame, which has these descriptor indices.
    pub fn read_static<T: Copy>(&mut self, name: &str, indices: T) -> T {
        let data = self.graph.import_static(name, indices);
        self.read(&data)
    }

    pub fn write<T: Bindable>(&mut self, resource: &mut T) -> T::Index {
        resource.bind(self, Usage::ShaderWrite(self.stages))
    }

    pub fn read_write<T: Bindable>(&mut self, resource: &mut T) -> T::Index {
        resource.bind(self, Usage::ShaderReadWrite(self.stages))
    }

    /// Declares that the pass traces rays against a TLAS, and so against the BLASes under it.
    pub fn trace(&mut self, tlas: &Tlas, blases: &[Blases]) -> AccelIndex {
        let usage = Usage::Trace(self.stages);
        blases.iter().for_each(|blas| self.declare(blas.0, usage));
        self.declare(tlas.0, usage);
        self.index(tlas.0, |slots| &mut slots.accel)
    }

    pub fn dispatch(mut self, program: impl Into<Program>, groups: UVec3, push: impl Pod) {
        let program = program.into();
        self.note_program(&program);
        self.record(move |context| {
            context.commands.bind(context.pipelines.get(program, None)?, bytemuck::bytes_of(&push));
            context.commands.dispatch(groups);
            Ok(())
        });
    }

    /// Dispatches a shader that rewrites static data. The graph does not track that, so like an upload the dispatch comes
    /// after all earlier work, and is visible to all later work.
    pub fn dispatch_into_static(
        mut self,
        program: impl Into<Program>,
        groups: UVec3,
        push: impl Pod,
    ) {
        let program = program.into();
        self.note_program(&program);
        self.mark_side_effects();
        self.record(move |context| {
            let access = AccessFlags::MEMORY_READ | AccessFlags::MEMORY_WRITE;
            let [any, own] =
                [Stage::ALL_COMMANDS, Stage::COMPUTE_SHADER].map(|stages| Scope { stages, access });
            context.commands.barrier(Dependency::default().memory(any, own));
            context.commands.bind(context.pipelines.get(program, None)?, bytemuck::bytes_of(&push));
            context.commands.dispatch(groups);
            context.commands.barrier(Dependency::default().memory(own, any));
            Ok(())
        });
    }

    /// Dispatches one invocation per pixel, for a shader that includes `lib/pixels.glsl`.
    pub fn dispatch_pixels(self, program: impl Into<Program>, size: UVec2, push: impl Pod) {
        self.dispatch(program, size.map(|side| side.div_ceil(PIXEL_GROUP)).extend(1), push);
    }

    pub fn trace_rays(mut self, program: Program, size: UVec2, push: impl Pod) {
        self.note_program(&program);
        self.record(move |context| {
            let pipeline = context.pipelines.get(program, None)?;
            context.commands.bind(pipeline, bytemuck::bytes_of(&push));
            context.commands.trace_rays(pipeline, size);
            Ok(())
        });
    }

    pub(super) fn declare(&mut self, id: ResourceId, usage: Usage) {
        let (entry, (buffer_usage, image_usage)) = (&mut self.graph.entries[id.0], usage.flags());
        entry.buffer_usage |= buffer_usage;
        entry.image_usage |= image_usage;
        let access = usage.access(id, self.graph.declared.resources[id.0].is_image);
        self.declaration().add(access);
    }

    /// Notes a program that the pass runs, since a guarded one needs the guard around the frame.
    pub(super) fn note_program(&mut self, program: &Program) {
        self.graph.is_guarded |= program.shaders.iter().any(|shader| shader.is_guarded);
    }

    /// Keeps the pass from being culled even if nothing reads what it writes.
    pub(super) fn mark_side_effects(&mut self) {
        self.declaration().has_side_effects = true;
    }

    pub(super) fn record(self, record: impl FnOnce(&mut RecordContext) -> Result<()> + 'a) {
        *self.graph.records.last_mut().expect("a pass has a place") = Some(Box::new(record));
    }

    fn declaration(&mut self) -> &mut PassDeclaration {
        self.graph.declared.passes.last_mut().expect("a pass has a declaration")
    }

    /// Returns the resource's descriptor index, and reserves a slot if it has none yet.
    fn index<I: Binding>(
        &mut self,
        id: ResourceId,
        select_slot: fn(&mut Descriptors) -> &mut Option<Slot<I>>,
    ) -> I {
        let slot = select_slot(&mut self.graph.entries[id.0].descriptors);
        if slot.is_none() {
            match Slot::reserve(self.graph.device) {
                Ok(reserved) => *slot = Some(reserved),
                Err(error) => _ = self.graph.error.get_or_insert(error),
            }
        }
        slot.as_ref().map(Slot::index).unwrap_or_default()
    }
}

impl Bindable for Image {
    type Index = StorageIndex;

    fn bind(&self, pass: &mut Pass, usage: Usage) -> StorageIndex {
        pass.declare(self.id, usage);
        pass.index(self.id, |slots| &mut slots.image)
    }
}

impl Bindable for Buffer {
    type Index = BufferIndex;

    fn bind(&self, pass: &mut Pass, usage: Usage) -> BufferIndex {
        pass.declare(self.id, usage);
        pass.index(self.id, |slots| &mut slots.buffer)
    }
}

impl<T: Copy> Bindable for Static<T> {
    type Index = T;

    fn bind(&self, pass: &mut Pass, usage: Usage) -> T {
        pass.declare(self.id, usage);
        self.indices
    }
}
