//! Messages from the validation layer, and from the device's own leak check.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use ash::vk;

use super::lock::lock;

/// The IDs of validation warnings to ignore. They are about the layer's own settings, such as the
/// features that GPU-assisted validation turns on for itself.
const IGNORED_WARNING_IDS: [&str; 2] = ["VALIDATION-SETTINGS", "WARNING-Setting-Limit-Adjusted"];

/// A shared list of validation messages. A clone outlives the device, so it also receives those
/// from teardown.
#[derive(Clone, Default)]
pub struct ValidationMessages(Arc<Mutex<Vec<String>>>);

impl ValidationMessages {
    pub(super) fn add(&self, message: String) {
        lock(&self.0).push(message);
    }

    /// Fails if any message has arrived so far. Messages are never cleared, so no caller can lose
    /// one.
    pub fn check(&self) -> Result<()> {
        let messages = lock(&self.0);
        match messages.as_slice() {
            [] => Ok(()),
            [only] => bail!("validation failed: {only}"),
            [first, ..] => {
                bail!("validation failed with {} messages, first: {first}", messages.len())
            }
        }
    }

    /// Describes a debug messenger that points at `self`, which must not move while it lives.
    pub(super) fn messenger(&self) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
        use vk::{
            DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type,
        };
        // General messages are the loader's remarks on other drivers and layers, not on us.
        vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Type::VALIDATION | Type::PERFORMANCE)
            .pfn_user_callback(Some(on_message))
            .user_data(std::ptr::from_ref(self).cast_mut().cast())
    }
}

unsafe extern "system" fn on_message(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    user_data: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data for the call, and the pointer that `messenger` gave it.
    let (id, text, messages) = unsafe {
        let data = &*data;
        (
            data.message_id_name_as_c_str(),
            data.message_as_c_str(),
            &*user_data.cast::<ValidationMessages>(),
        )
    };
    let [id, text] = [id, text].map(|part| part.unwrap_or_default().to_string_lossy());
    let is_warning = severity == vk::DebugUtilsMessageSeverityFlagsEXT::WARNING;
    if !(is_warning && IGNORED_WARNING_IDS.contains(&&*id)) {
        messages.add(format!("[{id}] {text}"));
    }
    vk::FALSE
}
