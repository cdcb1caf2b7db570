//! What the validation layer, and the device's own leak check, have to say.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail};
use ash::vk;

/// Warnings with these IDs are about the layer's own settings, such as the features that
/// GPU-assisted validation turns on for itself.
const ABOUT_THE_LAYER: [&str; 2] = ["VALIDATION-SETTINGS", "WARNING-Setting-Limit-Adjusted"];

/// Collects messages. A clone outlives the device, so it also hears of what teardown finds.
#[derive(Clone, Default)]
pub struct ValidationMessages(Arc<Mutex<Vec<String>>>);

impl ValidationMessages {
    pub(super) fn add(&self, message: String) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(message);
    }

    /// Fails with whatever has been said so far, so that no caller can lose it.
    pub fn check(&self) -> Result<()> {
        let said = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match said.as_slice() {
            [] => Ok(()),
            [only] => bail!("validation failed: {only}"),
            [first, ..] => bail!("validation failed with {} messages, first: {first}", said.len()),
        }
    }

    /// The messenger points at `self`, which must stay where it is for as long as that lives.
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
    validation_messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data for the call, and the pointer that `messenger` gave it.
    let (id, text, validation_messages) = unsafe {
        let data = &*data;
        (
            data.message_id_name_as_c_str(),
            data.message_as_c_str(),
            &*validation_messages.cast::<ValidationMessages>(),
        )
    };
    let [id, text] = [id, text].map(|part| part.unwrap_or_default().to_string_lossy());
    let is_warning = severity == vk::DebugUtilsMessageSeverityFlagsEXT::WARNING;
    if !(is_warning && ABOUT_THE_LAYER.contains(&&*id)) {
        validation_messages.add(format!("[{id}] {text}"));
    }
    vk::FALSE
}
