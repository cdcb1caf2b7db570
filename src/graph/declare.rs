//! Declaring a frame's resources.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;
use ash::vk;
use bytemuck::Pod;
use glam::UVec2;

use super::entry::{Backing, Entry};
use super::model::{Declarations, Lifetime, Resource, ResourceId, State};
use super::record::{PassTime, RecordContext};
use crate::gpu::{self, Device, Format, ImageShape, SwapchainSemaphores};

/// A handle to an image in one frame's render graph. Declaring a write to it takes `&mut`.
pub struct Image {
    pub(super) id: ResourceId,
    pub size: UVec2,
    pub format: Format,
}

impl Image {
    /// The size of the image's texels when they are tightly packed.
    pub(super) fn byte_size(&self) -> u64 {
        self.size.as_u64vec2().element_product() * self.format.bytes_per_texel()
    }
}

/// A handle to a buffer in one frame's render graph. Declaring a write to it takes `&mut`.
pub struct Buffer {
    pub(super) id: ResourceId,
    pub(super) size: u64,
}

impl Buffer {
    /// The number of items of type `T` that the buffer has room for.
    pub fn len<T>(&self) -> u32 {
        (self.size / size_of::<T>() as u64) as u32
    }
}

/// A handle to a TLAS in one frame's render graph.
pub struct Tlas(pub(super) ResourceId);

/// A set of BLASes, tracked as one resource.
pub struct Blases(pub(super) ResourceId);

/// Read-only data from before the frame. Declaring a read of it yields its descriptor indices, `T`.
pub struct Static<T> {
    pub(super) id: ResourceId,
    pub(super) indices: T,
}

/// A handle to bytes that the host can read once the frame has finished.
#[derive(Clone, Copy)]
pub struct Readback(pub(super) ResourceId);

/// A resource that outlives frames, and carries its synchronization state from one to the next.
pub struct Persistent<T> {
    pub resource: T,
    name: String,
    identity: u64,
    state: RefCell<State>,
}

impl<T> Persistent<T> {
    pub fn new(name: &str, resource: T) -> Self {
        Self { resource, name: name.into(), identity: new_identity(), state: RefCell::default() }
    }
}

impl Persistent<gpu::Image> {
    /// Creates a storage image that can be read back and uploaded to.
    pub fn image(
        device: &Arc<gpu::Device>,
        name: &str,
        size: UVec2,
        format: Format,
    ) -> anyhow::Result<Self> {
        let transfer = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let usage = vk::ImageUsageFlags::STORAGE | transfer;
        Ok(Self::new(name, gpu::Image::new(device, name, ImageShape::flat(size, format), usage)?))
    }
}

impl Persistent<gpu::Buffer> {
    /// Creates a storage buffer that can be filled.
    pub fn buffer(device: &Arc<gpu::Device>, name: &str, size: u64) -> anyhow::Result<Self> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
        Ok(Self::new(name, gpu::Buffer::new(device, name, size, usage, gpu::Location::GpuOnly)?))
    }
}

pub(super) fn new_identity() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// `name`, or else the first of `name (2)`, `name (3)` and so on that is not taken.
pub(super) fn unique_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names =
        std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name} ({number})")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

pub(super) type RecordFn<'a> = Box<dyn FnOnce(&mut RecordContext) -> Result<()> + 'a>;

/// A render graph: one frame's passes and resources.
pub struct Graph<'a> {
    pub device: &'a Arc<Device>,
    pub(super) declared: Declarations,
    pub(super) entries: Vec<Entry<'a>>,
    pub(super) records: Vec<Option<RecordFn<'a>>>,
    pub(super) group: String,
    /// What the names of the passes that are being declared end in.
    pub(super) phase: &'static str,
    pub(super) is_guarded: bool,
    pub(super) host_times: Vec<PassTime>,
    /// The swapchain semaphores, if the frame draws into a swapchain image.
    pub(super) semaphores: Option<SwapchainSemaphores>,
    /// The first error in declaring the frame. It is reported when the graph is run, so that passes
    /// need not return one.
    pub(super) error: Option<anyhow::Error>,
}

impl<'a> Graph<'a> {
    pub fn new(device: &'a Arc<Device>) -> Self {
        let declared = Declarations::default();
        Self {
            device,
            declared,
            entries: Vec::new(),
            records: Vec::new(),
            group: String::new(),
            phase: "",
            is_guarded: false,
            host_times: Vec::new(),
            semaphores: None,
            error: None,
        }
    }

    /// Starts a group of passes, which is named in timings and in RenderDoc.
    pub fn begin_group(&mut self, name: &str) {
        (self.group, self.phase) = (name.into(), "");
    }

    /// Ends the name of each further pass of the group in `suffix`, to tell it from one that has run before.
    pub fn begin_phase(&mut self, suffix: &'static str) {
        self.phase = suffix;
    }

    pub(super) fn name_of(&self, id: ResourceId) -> &str {
        &self.declared.resources[id.0].name
    }

    /// Adds the time of work done on the host to the current group's pass timings.
    pub fn record_host_time(&mut self, name: &str, time: Duration) {
        let (group, milliseconds) = (self.group.clone(), time.as_secs_f64() * 1e3);
        self.host_times.push(PassTime { group, name: name.into(), milliseconds });
    }

    pub fn image(&mut self, name: &str, size: UVec2, format: Format) -> Image {
        let backing = Backing::TransientImage(ImageShape::flat(size, format));
        Image { id: self.add(name, Lifetime::Transient, backing), size, format }
    }

    /// Declares a transient buffer for `count` elements of `T`.
    pub fn buffer<T: Pod>(&mut self, name: &str, count: u32) -> Buffer {
        self.bytes(name, u64::from(count) * size_of::<T>() as u64)
    }

    pub fn bytes(&mut self, name: &str, size: u64) -> Buffer {
        Buffer { id: self.add(name, Lifetime::Transient, Backing::TransientBuffer(size)), size }
    }

    /// Declares a small host-visible buffer that holds `value`.
    pub fn upload<T: Pod>(&mut self, name: &str, value: &T) -> Buffer {
        self.upload_all(name, std::slice::from_ref(value))
    }

    pub fn upload_all<T: Pod>(&mut self, name: &str, values: &[T]) -> Buffer {
        let backing = Backing::Upload(bytemuck::cast_slice(values).to_vec());
        Buffer { id: self.add(name, Lifetime::Static, backing), size: size_of_val(values) as u64 }
    }

    pub fn import_static<T>(&mut self, name: &str, indices: T) -> Static<T> {
        Static { id: self.add(name, Lifetime::Static, Backing::Group), indices }
    }

    pub fn import_image(&mut self, image: &'a Persistent<gpu::Image>) -> Image {
        let ImageShape { size, format, .. } = image.resource.shape;
        Image { id: self.import(image, Backing::Image(&image.resource)), size, format }
    }

    pub fn import_buffer(&mut self, buffer: &'a Persistent<gpu::Buffer>) -> Buffer {
        let size = buffer.resource.size;
        Buffer { id: self.import(buffer, Backing::Buffer(&buffer.resource)), size }
    }

    /// Imports a swapchain image for this frame, discarding its contents. End with
    /// [`Self::present`].
    #[cfg(feature = "viewer")]
    pub fn import_swapchain_image(
        &mut self,
        (image, semaphores): (&'a gpu::Image, SwapchainSemaphores),
    ) -> Image {
        self.semaphores = Some(semaphores);
        // The image's first barrier must chain with the submission's wait on the acquire semaphore.
        let write = gpu::Scope { stages: SwapchainSemaphores::STAGE, ..Default::default() };
        let state = State { write, ..State::default() };
        let lifetime = Lifetime::Persistent { identity: new_identity(), state };
        let ImageShape { size, format, .. } = image.shape;
        Image { id: self.add("window", lifetime, Backing::Image(image)), size, format }
    }

    /// Transitions a swapchain image for presentation.
    #[cfg(feature = "viewer")]
    pub fn present(&mut self, image: Image) {
        let mut pass = self.pass("present", vk::PipelineStageFlags2::NONE);
        pass.declare(image.id, super::model::Usage::Present);
        pass.mark_side_effects();
    }

    pub fn import_tlas(&mut self, accel: &'a Persistent<gpu::Accel>) -> Tlas {
        Tlas(self.import(accel, Backing::Accel(&accel.resource)))
    }

    /// Imports BLASes that are built and read together.
    pub fn import_blases(&mut self, accels: &'a Persistent<Vec<gpu::Accel>>) -> Blases {
        Blases(self.import(accels, Backing::Group))
    }

    fn import<T>(&mut self, persistent: &'a Persistent<T>, backing: Backing<'a>) -> ResourceId {
        let is_imported = |entry: &Entry| {
            entry.persistent_state.is_some_and(|state| std::ptr::eq(state, &persistent.state))
        };
        if let Some(id) = self.entries.iter().position(is_imported) {
            return ResourceId(id);
        }
        let lifetime = Lifetime::Persistent {
            identity: persistent.identity,
            state: persistent.state.borrow().clone(),
        };
        let id = self.add(&persistent.name, lifetime, backing);
        self.entries[id.0].persistent_state = Some(&persistent.state);
        id
    }

    pub(super) fn add(
        &mut self,
        name: &str,
        lifetime: Lifetime,
        backing: Backing<'a>,
    ) -> ResourceId {
        let is_image = matches!(backing, Backing::TransientImage(_) | Backing::Image(_));
        let is_taken = |name: &str| {
            is_image
                && self.declared.resources.iter().any(|other| other.is_image && other.name == name)
        };
        self.declared.resources.push(Resource {
            name: unique_name(name, is_taken),
            is_image,
            lifetime,
        });
        let (descriptors, buffer_usage, image_usage, levels) = Default::default();
        self.entries.push(Entry {
            backing,
            descriptors,
            buffer_usage,
            image_usage,
            levels,
            persistent_state: None,
        });
        ResourceId(self.entries.len() - 1)
    }
}
