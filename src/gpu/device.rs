//! The logical device, with its one queue, one allocator and one descriptor set.

use std::collections::VecDeque;
use std::ffi::{CStr, CString};
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Error, Result, anyhow};
use ash::{ext, khr, vk};
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use strum::VariantArray;
use triptych_base::error::{ErrorKind, error};

use super::bindless::Bindless;
use super::features::{self, FeatureStructs};
use super::lock::lock;
use super::{Adapter, Feature, Features, Instance, Limits, ValidationMessages};

pub struct Device {
    pub adapter: Adapter,
    /// The optional features that the adapter has and that were not disabled.
    pub features: Features,
    pub(super) raw: ash::Device,
    pub(super) sync: khr::synchronization2::Device,
    pub(super) rendering: khr::dynamic_rendering::Device,
    pub(super) mesh: ext::mesh_shader::Device,
    pub(super) accel: khr::acceleration_structure::Device,
    pub(super) rt: khr::ray_tracing_pipeline::Device,
    pub(super) debug: Option<ext::debug_utils::Device>,
    pub(super) queue: Queue,
    pub(super) bindless: Bindless,
    pub(super) allocator: ManuallyDrop<Mutex<Allocator>>,
    pub(super) instance: Arc<Instance>,
}

impl Device {
    pub fn new(instance: Arc<Instance>, adapter: Adapter, disabled: Features) -> Result<Arc<Self>> {
        let mut device = Self::without_queue(instance, adapter, disabled)?;
        let context = format!("cannot start {}", device.adapter.name);
        device.queue.init(&device.raw, device.adapter.queue_family).context(context)?;
        device.queue.set_debug_names(&device);
        Ok(Arc::new(device))
    }

    /// Makes a device that can compile pipelines, and can run nothing yet.
    pub fn without_queue(
        instance: Arc<Instance>,
        adapter: Adapter,
        disabled: Features,
    ) -> Result<Self> {
        let usable =
            |&feature: &Feature| adapter.lacks(feature).is_none() && !disabled.has(feature);
        let features: Features = Feature::VARIANTS.iter().copied().filter(usable).collect();
        let context = || format!("cannot start {}", adapter.name);
        let raw = create_device(&instance, &adapter, features).with_context(context)?;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device: raw.clone(),
            physical_device: adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: features.traces_rays(),
            // Blocks start small and double, so that a small model takes little memory.
            allocation_sizes: AllocationSizes::new(16 << 20, 16 << 20)
                .with_max_device_memblock_size(256 << 20)
                .with_max_host_memblock_size(64 << 20),
        });
        // SAFETY: nothing has been made from the device yet.
        let allocator = allocator.inspect_err(|_| unsafe { raw.destroy_device(None) })?;

        let context = context();
        let vulkan = &instance.raw;
        let mut device = Self {
            sync: khr::synchronization2::Device::new(vulkan, &raw),
            rendering: khr::dynamic_rendering::Device::new(vulkan, &raw),
            mesh: ext::mesh_shader::Device::new(vulkan, &raw),
            accel: khr::acceleration_structure::Device::new(vulkan, &raw),
            rt: khr::ray_tracing_pipeline::Device::new(vulkan, &raw),
            debug: instance.has_debug_utils.then(|| ext::debug_utils::Device::new(vulkan, &raw)),
            queue: Queue::default(),
            bindless: Bindless::default(),
            allocator: ManuallyDrop::new(Mutex::new(allocator)),
            adapter,
            features,
            raw,
            instance,
        };
        // The queue and the bindless set start as null handles, so `drop` cleans up after a failure
        // part of the way.
        device.bindless.init(&device.raw, &device.adapter.limits, features).context(context)?;
        device.name(device.raw.handle(), &device.adapter.name);
        device.name(device.bindless.set, "bindless set");
        device.name(device.bindless.set_layout, "bindless set layout");
        device.name(device.bindless.pool, "bindless pool");
        device.name(device.bindless.pipeline_layout, "pipeline layout");
        Ok(device)
    }

    pub fn limits(&self) -> &Limits {
        &self.adapter.limits
    }

    pub fn validates(&self) -> bool {
        self.instance.validates()
    }

    pub fn validation_messages(&self) -> &ValidationMessages {
        self.instance.validation_messages()
    }

    /// Turns a Vulkan error into a message that a user can act on.
    pub(super) fn explain(&self, result: vk::Result) -> Error {
        let name = &self.adapter.name;
        match result {
            vk::Result::ERROR_DEVICE_LOST => anyhow!(
                "{name} was lost: its driver crashed, or reset it; `Pipeline::Cpu` needs no device"
            ),
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
                error(ErrorKind::OutOfMemory, format_args!("{name} is out of memory")).into()
            }
            vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
                error(ErrorKind::OutOfMemory, "the host is out of memory").into()
            }
            other => anyhow!("{name} failed: {other}"),
        }
    }

    /// Names an object for RenderDoc and the validation layer.
    pub(super) fn name(&self, object: impl vk::Handle, name: &str) {
        let Some(debug) = &self.debug else { return };
        let name = label(name);
        let info =
            vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name);
        // SAFETY: objects are named as they are made, before anything else can reach them.
        // A name is a courtesy, so failing to set one is no error.
        let _ = unsafe { debug.set_debug_utils_object_name(&info) };
    }
}

fn create_device(
    instance: &Instance,
    adapter: &Adapter,
    features: Features,
) -> Result<ash::Device> {
    let mut feature_structs = FeatureStructs::default();
    let mut extensions: Vec<&CStr> = Vec::new();
    for feature in features.iter().map(Some).chain([None]) {
        extensions.extend(features::extensions(feature));
        feature_structs.flags_of(feature).into_iter().for_each(|(_, flag)| *flag = vk::TRUE);
    }
    let Limits { has_vertex_stores, has_draw_parameters, has_non_semantic_info, .. } =
        adapter.limits;
    let extras = feature_structs.extras().into_iter().zip([has_vertex_stores, has_draw_parameters]);
    extras.for_each(|(flag, is_offered)| *flag = is_offered.into());
    extensions.extend(has_non_semantic_info.then_some(khr::shader_non_semantic_info::NAME));
    extensions.extend(adapter.is_portability_subset.then_some(khr::portability_subset::NAME));
    extensions.extend(adapter.presents.then_some(khr::swapchain::NAME));
    extensions.sort();
    extensions.dedup();

    let mut chain = feature_structs.chain(|name| extensions.contains(&name));
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(adapter.queue_family)
        .queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&names)
        .push_next(&mut chain);
    // SAFETY: the adapter reported every feature and extension that is asked for.
    Ok(unsafe { instance.raw.create_device(adapter.raw, &info, None) }?)
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: every object keeps the device alive, so all are in the deletion queue by now, and
        // nothing else can reach it. A lost device counts as idle.
        unsafe {
            // RADV's null device, which cannot start, crashes in this wait.
            if *self.queue.last_submitted.get_mut() > 0 {
                let _ = self.raw.device_wait_idle();
            }
            self.destroy_retired(u64::MAX);
            for leak in lock(&self.allocator).generate_report().allocations {
                self.validation_messages()
                    .add(format!("the memory of {:?} outlived its device", leak.name));
            }
            ManuallyDrop::drop(&mut self.allocator);
            self.bindless.destroy(&self.raw);
            self.queue.destroy(&self.raw);
            self.raw.destroy_device(None);
        }
    }
}

/// Converts a debug name to a C string. Names come from users' files, and may hold a NUL.
pub(super) fn label(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

pub(super) type Destructor = Box<dyn FnOnce(&Device) + Send>;

#[derive(Default)]
pub(super) struct Queue {
    /// The queue and its command pool. The lock is held from the start of recording to submission,
    /// so timeline values reach the queue in order.
    pub recorder: Mutex<Recorder>,
    pub timeline: vk::Semaphore,
    /// The timeline value of the newest submission whose recording has begun: the last that can use
    /// an object that is dropped now.
    pub last_begun: AtomicU64,
    /// The timeline value of the newest submission that the queue has.
    pub last_submitted: AtomicU64,
    /// The deletion queue: each destructor, with the timeline value at which it may run.
    pub retired: Mutex<VecDeque<(u64, Destructor)>>,
}

#[derive(Default)]
pub(super) struct Recorder {
    pub queue: vk::Queue,
    pub pool: vk::CommandPool,
    /// Command buffers, oldest first, each with the timeline value at which it can be reused.
    pub buffers: VecDeque<(u64, vk::CommandBuffer)>,
}

impl Queue {
    pub fn init(&mut self, device: &ash::Device, family: u32) -> Result<()> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let pool = vk::CommandPoolCreateInfo::default()
            .queue_family_index(family)
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        let mut recorder = lock(&self.recorder);
        // SAFETY: the device was made with one queue of this family, and with timeline semaphores.
        unsafe {
            recorder.queue = device.get_device_queue(family, 0);
            recorder.pool = device.create_command_pool(&pool, None)?;
            self.timeline = device
                .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None)?;
        }
        Ok(())
    }

    pub fn set_debug_names(&self, device: &Device) {
        let recorder = lock(&self.recorder);
        device.name(recorder.queue, "queue");
        device.name(recorder.pool, "command pool");
        device.name(self.timeline, "timeline");
    }

    /// # Safety
    /// The device must be idle, and the queue not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: as the caller promises.
        unsafe {
            device.destroy_command_pool(lock(&self.recorder).pool, None);
            device.destroy_semaphore(self.timeline, None);
        }
    }
}
