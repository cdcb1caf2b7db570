//! The Vulkan loader and instance.

use std::ffi::CStr;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use ash::{ext, khr, vk};
use raw_window_handle::RawDisplayHandle;

use super::ValidationMessages;
use super::machine::loader_paths;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
const RENDERDOC_LAYER: &CStr = c"VK_LAYER_RENDERDOC_Capture";
const VALIDATION_SETTINGS: [&CStr; 2] = [c"validate_sync", c"syncval_shader_accesses_heuristic"];

#[derive(Clone, Copy, Default)]
pub struct InstanceOptions {
    /// Enables the validation layer, with synchronization validation. It must be installed.
    pub validate: bool,
    /// Enables RenderDoc's layer, which must be installed.
    pub capture: bool,
    /// The display whose windows the instance is to present to; `None` when headless.
    pub display: Option<RawDisplayHandle>,
}

pub struct Instance {
    pub(super) raw: ash::Instance,
    pub(super) has_debug_utils: bool,
    /// Whether devices are seen through RenderDoc's layer, which hides what it cannot capture.
    pub(super) captures: bool,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// The validation layer's messages, boxed because the debug messenger points at them.
    validation_messages: Box<ValidationMessages>,
    /// The loader's entry points, which keep its library open.
    pub(super) entry: ash::Entry,
}

impl Instance {
    pub fn new(validate: bool) -> Result<Arc<Self>> {
        Self::with(InstanceOptions { validate, ..Default::default() })
    }

    /// Whether a Vulkan loader is present but lacks `VK_KHR_wayland_surface`, as under RenderDoc.
    #[cfg(all(feature = "viewer", unix, not(target_vendor = "apple")))]
    pub fn lacks_wayland() -> bool {
        // SAFETY: this query has no preconditions.
        let supported = load_entry()
            .map(|entry| unsafe { entry.enumerate_instance_extension_properties(None) });
        let is_wayland = |found: &vk::ExtensionProperties| {
            found.extension_name_as_c_str() == Ok(khr::wayland_surface::NAME)
        };
        matches!(supported, Ok(Ok(supported)) if !supported.iter().any(is_wayland))
    }

    pub fn with(options: InstanceOptions) -> Result<Arc<Self>> {
        let InstanceOptions { validate, capture, display } = options;
        let entry = load_entry()?;
        // SAFETY: these queries have no preconditions.
        let (version, layers, supported) = unsafe {
            (
                entry.try_enumerate_instance_version()?,
                entry.enumerate_instance_layer_properties()?,
                entry.enumerate_instance_extension_properties(None)?,
            )
        };
        ensure!(version.is_some(), "no usable Vulkan driver: the loader supports only Vulkan 1.0");
        let has_extension =
            |name| supported.iter().any(|found| found.extension_name_as_c_str() == Ok(name));
        // RenderDoc refuses an instance with any extension that is newer than itself.
        let is_portable = has_extension(khr::portability_enumeration::NAME) && !capture;
        let mut extensions = Vec::new();
        extensions.extend(
            has_extension(ext::debug_utils::NAME).then_some(ext::debug_utils::NAME.as_ptr()),
        );
        extensions.extend(is_portable.then_some(khr::portability_enumeration::NAME.as_ptr()));
        if let Some(display) = display {
            for &name in ash_window::enumerate_required_extensions(display)? {
                // SAFETY: these are static strings.
                let text = unsafe { CStr::from_ptr(name) };
                ensure!(
                    has_extension(text),
                    "no Vulkan driver can draw to a window: none has {text:?}"
                );
                extensions.push(name);
            }
        }

        let application = vk::ApplicationInfo::default()
            .application_name(c"Triptych")
            .api_version(vk::API_VERSION_1_2);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if is_portable {
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }

        let validation_messages = Box::<ValidationMessages>::default();
        let mut messenger_info = validation_messages.messenger();
        let has_layer = |name| layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(name));
        let mut layer_names = Vec::new();
        let settings = VALIDATION_SETTINGS.map(enabled_setting);
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        if validate {
            let found = has_layer(VALIDATION_LAYER);
            ensure!(
                found,
                "`DeviceOptions::validate`: the layer {VALIDATION_LAYER:?} is not installed"
            );
            extensions.extend((!capture).then_some(ext::layer_settings::NAME.as_ptr()));
            layer_names.push(VALIDATION_LAYER.as_ptr());
            info = info.push_next(&mut settings).push_next(&mut messenger_info);
        }
        if capture {
            ensure!(
                has_layer(RENDERDOC_LAYER),
                "`DeviceOptions::capture`: RenderDoc is not installed, or its layer {RENDERDOC_LAYER:?} is not \
                 registered (`renderdoccmd vulkanlayer --explain` tells)"
            );
            layer_names.push(RENDERDOC_LAYER.as_ptr());
        }
        info = info.enabled_layer_names(&layer_names).enabled_extension_names(&extensions);

        // SAFETY: all that `info` points at outlives the call, and `validation_messages` outlives
        // the instance.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|error| match error {
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => {
                anyhow!("no usable Vulkan driver: none is installed")
            }
            vk::Result::ERROR_LAYER_NOT_PRESENT | vk::Result::ERROR_EXTENSION_NOT_PRESENT
                if validate =>
            {
                anyhow!("`DeviceOptions::validate`: the layer {VALIDATION_LAYER:?} does not load, or is too old")
            }
            vk::Result::ERROR_LAYER_NOT_PRESENT if capture => {
                anyhow!("`DeviceOptions::capture`: RenderDoc's layer {RENDERDOC_LAYER:?} does not load")
            }
            other => anyhow!("no usable Vulkan driver: {other}"),
        })?;
        let has_debug_utils = has_extension(ext::debug_utils::NAME);
        let mut instance = Self {
            raw,
            has_debug_utils,
            captures: capture,
            messenger: None,
            validation_messages,
            entry,
        };
        if validate {
            let utils = ext::debug_utils::Instance::new(&instance.entry, &instance.raw);
            // SAFETY: the messenger is destroyed before the boxed `validation_messages` that it
            // points at.
            let raw = unsafe {
                utils.create_debug_utils_messenger(&instance.validation_messages.messenger(), None)
            };
            instance.messenger = Some((utils, raw.context("listening to the validation layer")?));
        }
        Ok(Arc::new(instance))
    }

    pub fn validates(&self) -> bool {
        self.messenger.is_some()
    }

    pub fn validation_messages(&self) -> &ValidationMessages {
        &self.validation_messages
    }
}

fn load_entry() -> Result<ash::Entry> {
    // SAFETY: loading runs the initialisers of the system's Vulkan loader, which we trust.
    let entry = unsafe {
        ash::Entry::load().or_else(|error| {
            let mut paths = loader_paths(std::env::consts::OS, std::env::var_os).into_iter();
            paths.find_map(|path| ash::Entry::load_from(path).ok()).ok_or(error)
        })
    };
    entry.map_err(|error| anyhow!("no usable Vulkan driver: the loader is missing ({error})"))
}

fn enabled_setting(name: &'static CStr) -> vk::LayerSettingEXT<'static> {
    let setting = vk::LayerSettingEXT::default().layer_name(VALIDATION_LAYER).setting_name(name);
    // ash's `values` setter would count bytes where Vulkan counts values.
    vk::LayerSettingEXT {
        ty: vk::LayerSettingTypeEXT::BOOL32,
        value_count: 1,
        p_values: std::ptr::from_ref::<vk::Bool32>(&vk::TRUE).cast(),
        ..setting
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every device holds the instance alive, so none is left.
        unsafe {
            if let Some((utils, messenger)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}
