//! Ownership of a Vulkan handle.

use std::sync::Arc;

use ash::vk;

use super::Device;

/// A named handle that is destroyed once it is dropped and the device has finished with it.
pub(super) struct Owned<T: Destroy> {
    pub raw: T,
    pub device: Arc<Device>,
    /// Whether something else destroys the handle, as a swapchain does its images.
    pub is_external: bool,
}

impl<T: Destroy> Owned<T> {
    pub fn new(device: &Arc<Device>, name: &str, raw: T) -> Self {
        device.name(raw, name);
        Self { raw, device: device.clone(), is_external: false }
    }
}

impl<T: Destroy> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.is_external {
            return;
        }
        let raw = self.raw;
        // SAFETY: we were the only owner, and `retire` waits for the submissions that used it.
        self.device.retire(move |device| unsafe { raw.destroy(device) });
    }
}

pub(super) trait Destroy: vk::Handle + Copy + Send + 'static {
    /// # Safety
    /// The handle must be this device's, not in use, and not used again.
    unsafe fn destroy(self, device: &Device);
}

macro_rules! impl_destroy {
    ($($handle:ident: $table:ident.$function:ident),*) => {$(
        impl Destroy for vk::$handle {
            unsafe fn destroy(self, device: &Device) {
                // SAFETY: as the caller promises.
                unsafe { device.$table.$function(self, None) }
            }
        }
    )*};
}

impl_destroy! {
    AccelerationStructureKHR: accel.destroy_acceleration_structure,
    Buffer: raw.destroy_buffer,
    Image: raw.destroy_image,
    ImageView: raw.destroy_image_view,
    Pipeline: raw.destroy_pipeline,
    QueryPool: raw.destroy_query_pool,
    Sampler: raw.destroy_sampler,
    Semaphore: raw.destroy_semaphore,
    ShaderModule: raw.destroy_shader_module
}
