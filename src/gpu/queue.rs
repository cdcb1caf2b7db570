//! Queue submissions, the timeline semaphore that counts them, and the deletion queue.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};
use ash::vk;

use super::device::lock;
use super::{Commands, Device, SwapchainSemaphores};

/// The value that a submission signals on the timeline semaphore.
#[derive(Clone, Copy, Debug)]
pub struct SubmissionIndex(u64);

type Destructor = Box<dyn FnOnce(&Device) + Send>;

#[derive(Default)]
pub(super) struct Queue {
    /// The queue and its pool. The lock is held from the start of recording to submission, so
    /// timeline values reach the queue in order.
    recorder: Mutex<Recorder>,
    timeline: vk::Semaphore,
    /// The newest submission whose recording has begun, and so the last that can use a dropped
    /// object.
    last_begun: AtomicU64,
    /// The deletion queue: each destructor, with the timeline value at which it may run.
    retired: Mutex<VecDeque<(u64, Destructor)>>,
}

#[derive(Default)]
struct Recorder {
    queue: vk::Queue,
    pool: vk::CommandPool,
    /// Command buffers, oldest first, each with the timeline value at which it can be reused.
    buffers: VecDeque<(u64, vk::CommandBuffer)>,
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

impl Device {
    /// Records a command buffer and submits it.
    pub fn submit(
        &self,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<SubmissionIndex> {
        self.submit_with(None, record)
    }

    /// Like [`Self::submit`], but also waits on and signals a swapchain image's semaphores, if
    /// given.
    pub fn submit_with(
        &self,
        handover: Option<SwapchainSemaphores>,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<SubmissionIndex> {
        let completed = self.collect()?;
        let mut recorder = lock(&self.queue.recorder);
        let submission = self.queue.last_begun.fetch_add(1, Ordering::SeqCst) + 1;
        let raw = match recorder.buffers.pop_front_if(|(free_after, _)| *free_after <= completed) {
            Some((_, raw)) => raw,
            None => {
                let info = vk::CommandBufferAllocateInfo::default();
                let info = info.command_pool(recorder.pool).command_buffer_count(1);
                // SAFETY: the lock guards the pool.
                let raw = unsafe { self.raw.allocate_command_buffers(&info) }?[0];
                self.name(raw, &format!("commands {}", recorder.buffers.len()));
                raw
            }
        };
        recorder.buffers.push_back((submission, raw));

        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        // SAFETY: the lock guards the pool, and the buffer is new or its last submission is done.
        unsafe {
            self.raw.reset_command_buffer(raw, vk::CommandBufferResetFlags::empty())?;
            self.raw
                .begin_command_buffer(raw, &vk::CommandBufferBeginInfo::default().flags(once))?;
        }
        record(&mut Commands { device: self, raw })?;

        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(raw)];
        let semaphore_info = |stage, semaphore| {
            vk::SemaphoreSubmitInfo::default().stage_mask(stage).semaphore(semaphore)
        };
        let end = vk::PipelineStageFlags2::ALL_COMMANDS;
        let wait =
            handover.map(|handover| semaphore_info(SwapchainSemaphores::STAGE, handover.wait));
        let mut signals = vec![semaphore_info(end, self.queue.timeline).value(submission)];
        signals.extend(handover.map(|handover| semaphore_info(end, handover.signal)));
        let info = vk::SubmitInfo2::default()
            .wait_semaphore_infos(wait.as_slice())
            .command_buffer_infos(&buffers)
            .signal_semaphore_infos(&signals);
        // SAFETY: the lock guards the queue. Whatever the commands use is destroyed no sooner than
        // this submission completes, as `last_begun` was raised before they were recorded.
        unsafe {
            self.raw.end_command_buffer(raw)?;
            self.sync.queue_submit2(recorder.queue, &[info], vk::Fence::null())
        }
        .map_err(|error| self.explain(error))?;
        Ok(SubmissionIndex(submission))
    }

    /// Runs `work` while no other thread can use the queue.
    pub(super) fn with_queue<T>(&self, work: impl FnOnce(vk::Queue) -> T) -> T {
        work(lock(&self.queue.recorder).queue)
    }

    pub fn is_done(&self, submission: SubmissionIndex) -> Result<bool> {
        Ok(submission.0 <= self.collect()?)
    }

    pub fn wait(&self, submission: SubmissionIndex) -> Result<()> {
        let (semaphores, values) = ([self.queue.timeline], [submission.0]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: a `SubmissionIndex` exists only for what has been submitted.
        unsafe { self.raw.wait_semaphores(&info, u64::MAX) }
            .map_err(|error| self.explain(error))?;
        // A lost device may return success from the wait.
        ensure!(self.is_done(submission)?, self.explain(vk::Result::ERROR_DEVICE_LOST));
        Ok(())
    }

    /// Runs `destroy` once no submission can still be using the object.
    pub(super) fn retire(&self, destroy: impl FnOnce(&Device) + Send + 'static) {
        let mut retired = lock(&self.queue.retired);
        retired.push_back((self.queue.last_begun.load(Ordering::SeqCst), Box::new(destroy)));
    }

    /// Destroys the retired objects that are no longer in use, and returns the timeline's value.
    pub(super) fn collect(&self) -> Result<u64> {
        // SAFETY: the semaphore lives as long as the device.
        let completed = unsafe { self.raw.get_semaphore_counter_value(self.queue.timeline) }
            .map_err(|error| self.explain(error))?;
        // A lost device may report a value that nothing has signalled.
        ensure!(
            completed <= self.queue.last_begun.load(Ordering::SeqCst),
            self.explain(vk::Result::ERROR_DEVICE_LOST)
        );
        // SAFETY: the device has finished everything up to `completed`.
        unsafe { self.destroy_retired(completed) };
        Ok(completed)
    }

    /// # Safety
    /// Every submission up to `completed` must have finished.
    pub(super) unsafe fn destroy_retired(&self, completed: u64) {
        let mut retired = lock(&self.queue.retired);
        while let Some((_, destroy)) =
            retired.pop_front_if(|(submission, _)| *submission <= completed)
        {
            destroy(self);
        }
    }
}
