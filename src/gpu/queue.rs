//! Queue submissions, the timeline semaphore that counts them, and the deletion queue.

use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};
use ash::vk;

use super::lock::lock;
use super::{Commands, Device};

/// The value that a submission signals on the timeline semaphore.
#[derive(Clone, Copy, Debug)]
pub struct SubmissionIndex(u64);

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
        semaphores: Option<SwapchainSemaphores>,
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
        let wait = semaphores
            .map(|semaphores| semaphore_info(SwapchainSemaphores::STAGE, semaphores.wait));
        let mut signals = vec![semaphore_info(end, self.queue.timeline).value(submission)];
        signals.extend(semaphores.map(|semaphores| semaphore_info(end, semaphores.signal)));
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
        self.queue.last_submitted.store(submission, Ordering::SeqCst);
        Ok(SubmissionIndex(submission))
    }

    /// Runs `work` while no other thread can use the queue.
    #[cfg(feature = "viewer")]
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

    /// Adds `destroy` to the deletion queue, to run once every submission begun so far is complete.
    pub(super) fn retire(&self, destroy: impl FnOnce(&Device) + Send + 'static) {
        let mut retired = lock(&self.queue.retired);
        retired.push_back((self.queue.last_begun.load(Ordering::SeqCst), Box::new(destroy)));
    }

    /// Waits until the oldest object in the deletion queue has been destroyed. Returns false if there is none, or it
    /// awaits a submission that has not been made.
    pub(super) fn wait_for_retired(&self) -> Result<bool> {
        let oldest = lock(&self.queue.retired).front().map(|&(submission, _)| submission);
        let submitted =
            oldest.filter(|&index| index <= self.queue.last_submitted.load(Ordering::SeqCst));
        submitted.map_or(Ok(false), |index| self.wait(SubmissionIndex(index)).map(|()| true))
    }

    /// Destroys the objects in the deletion queue that are no longer in use, and returns the
    /// timeline semaphore's value.
    pub fn collect(&self) -> Result<u64> {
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

/// The semaphores that tie a submission to a swapchain image: it waits on the acquire semaphore,
/// and signals the one that presenting waits on.
#[derive(Clone, Copy)]
pub struct SwapchainSemaphores {
    pub(super) wait: vk::Semaphore,
    pub(super) signal: vk::Semaphore,
}

impl SwapchainSemaphores {
    /// The pipeline stage that waits on the acquire semaphore. Earlier stages may run while the
    /// swapchain image is still being presented.
    pub const STAGE: vk::PipelineStageFlags2 = vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT;
}
