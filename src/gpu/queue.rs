//! Submissions, the timeline that counts them, and the objects that wait on it to be destroyed.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};
use ash::vk;

use super::device::lock;
use super::{Commands, Device, Handover};

/// A submission's place on the timeline.
#[derive(Clone, Copy, Debug)]
pub struct Ticket(u64);

type Destructor = Box<dyn FnOnce(&Device) + Send>;

#[derive(Default)]
pub(super) struct Queue {
    /// Locked from the start of a recording to its submission, so tickets reach the queue in order.
    recorder: Mutex<Recorder>,
    timeline: vk::Semaphore,
    /// The newest submission that has been begun, and so the last that can use a dropped object.
    newest: AtomicU64,
    retired: Mutex<VecDeque<(u64, Destructor)>>,
}

#[derive(Default)]
struct Recorder {
    queue: vk::Queue,
    pool: vk::CommandPool,
    /// Oldest first, each with the ticket after which it is free.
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

    pub fn name_parts(&self, device: &Device) {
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
    pub fn submit(&self, record: impl FnOnce(&mut Commands) -> Result<()>) -> Result<Ticket> {
        self.submit_with(None, record)
    }

    /// The same, for commands that may draw into a window's image.
    pub fn submit_with(
        &self,
        handover: Option<Handover>,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<Ticket> {
        let done = self.collect()?;
        let mut recorder = lock(&self.queue.recorder);
        let ticket = self.queue.newest.fetch_add(1, Ordering::SeqCst) + 1;
        let raw = match recorder.buffers.pop_front_if(|(free_after, _)| *free_after <= done) {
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
        recorder.buffers.push_back((ticket, raw));

        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        // SAFETY: the lock guards the pool, and the buffer is new or its last submission is done.
        unsafe {
            self.raw.reset_command_buffer(raw, vk::CommandBufferResetFlags::empty())?;
            self.raw
                .begin_command_buffer(raw, &vk::CommandBufferBeginInfo::default().flags(once))?;
        }
        record(&mut Commands { device: self, raw })?;

        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(raw)];
        let at = |stage, it| vk::SemaphoreSubmitInfo::default().stage_mask(stage).semaphore(it);
        let end = vk::PipelineStageFlags2::ALL_COMMANDS;
        let wait = handover.map(|handover| at(Handover::STAGE, handover.wait));
        let mut signals = vec![at(end, self.queue.timeline).value(ticket)];
        signals.extend(handover.map(|handover| at(end, handover.signal)));
        let info = vk::SubmitInfo2::default()
            .wait_semaphore_infos(wait.as_slice())
            .command_buffer_infos(&buffers)
            .signal_semaphore_infos(&signals);
        // SAFETY: the lock guards the queue. Whatever the commands use is retired no sooner than
        // this ticket, as `newest` was raised before they were recorded.
        unsafe {
            self.raw.end_command_buffer(raw)?;
            self.sync.queue_submit2(recorder.queue, &[info], vk::Fence::null())
        }
        .map_err(|it| self.explain(it))?;
        Ok(Ticket(ticket))
    }

    /// Runs `work` while no other thread can use the queue.
    pub(super) fn with_queue<T>(&self, work: impl FnOnce(vk::Queue) -> T) -> T {
        work(lock(&self.queue.recorder).queue)
    }

    pub fn is_done(&self, ticket: Ticket) -> Result<bool> {
        Ok(ticket.0 <= self.collect()?)
    }

    pub fn wait(&self, ticket: Ticket) -> Result<()> {
        let (semaphores, values) = ([self.queue.timeline], [ticket.0]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: a ticket exists only for what has been submitted.
        unsafe { self.raw.wait_semaphores(&info, u64::MAX) }.map_err(|it| self.explain(it))?;
        // A lost device may answer with success.
        ensure!(self.is_done(ticket)?, self.explain(vk::Result::ERROR_DEVICE_LOST));
        Ok(())
    }

    /// Runs `destroy` once no submission can still be using the object.
    pub(super) fn retire(&self, destroy: impl FnOnce(&Device) + Send + 'static) {
        let mut retired = lock(&self.queue.retired);
        retired.push_back((self.queue.newest.load(Ordering::SeqCst), Box::new(destroy)));
    }

    /// Destroys what is no longer in use, and returns how far the timeline has got.
    pub(super) fn collect(&self) -> Result<u64> {
        // SAFETY: the semaphore lives as long as the device.
        let done = unsafe { self.raw.get_semaphore_counter_value(self.queue.timeline) }
            .map_err(|it| self.explain(it))?;
        // A lost device may give a count that nothing has signalled.
        ensure!(
            done <= self.queue.newest.load(Ordering::SeqCst),
            self.explain(vk::Result::ERROR_DEVICE_LOST)
        );
        // SAFETY: the device has finished everything up to `done`.
        unsafe { self.destroy_retired(done) };
        Ok(done)
    }

    /// # Safety
    /// Every submission up to `done` must have finished.
    pub(super) unsafe fn destroy_retired(&self, done: u64) {
        let mut retired = lock(&self.queue.retired);
        while let Some((_, destroy)) = retired.pop_front_if(|(ticket, _)| *ticket <= done) {
            destroy(self);
        }
    }
}
