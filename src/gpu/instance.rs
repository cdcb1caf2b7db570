//! The Vulkan loader and instance.

use std::ffi::CStr;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use ash::{ext, khr, vk};

use super::Complaints;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
const VALIDATION_SETTINGS: [&CStr; 2] = [c"validate_sync", c"syncval_shader_accesses_heuristic"];

pub struct Instance {
    pub(super) raw: ash::Instance,
    pub(super) has_debug_utils: bool,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Boxed, as the messenger points at it.
    complaints: Box<Complaints>,
    /// Keeps the loader's library open.
    _entry: ash::Entry,
}

impl Instance {
    /// With `validate`, the validation layer must be there, and checks synchronization too.
    pub fn new(validate: bool) -> Result<Arc<Self>> {
        // SAFETY: loading runs the initialisers of the system's Vulkan loader, which we trust.
        let entry = unsafe { ash::Entry::load() }
            .map_err(|error| anyhow!("no usable Vulkan driver: the loader is missing ({error})"))?;
        // SAFETY: these queries have no preconditions.
        let (version, layers, offered) = unsafe {
            (
                entry.try_enumerate_instance_version()?,
                entry.enumerate_instance_layer_properties()?,
                entry.enumerate_instance_extension_properties(None)?,
            )
        };
        ensure!(version.is_some(), "no usable Vulkan driver: the loader supports only Vulkan 1.0");
        let offers = |name| offered.iter().any(|found| found.extension_name_as_c_str() == Ok(name));
        let wanted = [ext::debug_utils::NAME, khr::portability_enumeration::NAME];
        let mut extensions: Vec<_> =
            wanted.into_iter().filter(|&name| offers(name)).map(CStr::as_ptr).collect();

        let application = vk::ApplicationInfo::default()
            .application_name(c"Triptych")
            .api_version(vk::API_VERSION_1_2);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if offers(khr::portability_enumeration::NAME) {
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }

        let complaints = Box::<Complaints>::default();
        let mut messenger_info = complaints.messenger();
        let layer_names = [VALIDATION_LAYER.as_ptr()];
        let settings = VALIDATION_SETTINGS.map(switched_on);
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        if validate {
            let found =
                layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER));
            ensure!(found, "--validate: the layer {VALIDATION_LAYER:?} is not installed");
            extensions.push(ext::layer_settings::NAME.as_ptr());
            info = info.enabled_layer_names(&layer_names).push_next(&mut settings);
            info = info.push_next(&mut messenger_info);
        }
        info = info.enabled_extension_names(&extensions);

        // SAFETY: all that `info` points at outlives the call, and `complaints` the instance.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|error| match error {
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => {
                anyhow!("no usable Vulkan driver: none is installed")
            }
            vk::Result::ERROR_LAYER_NOT_PRESENT | vk::Result::ERROR_EXTENSION_NOT_PRESENT
                if validate =>
            {
                anyhow!("--validate: the layer {VALIDATION_LAYER:?} does not load, or is too old")
            }
            other => anyhow!("no usable Vulkan driver: {other}"),
        })?;
        let has_debug_utils = offers(ext::debug_utils::NAME);
        let mut instance =
            Self { raw, has_debug_utils, messenger: None, complaints, _entry: entry };
        if validate {
            let utils = ext::debug_utils::Instance::new(&instance._entry, &instance.raw);
            // SAFETY: the messenger is destroyed before the boxed `complaints` that it points at.
            let raw = unsafe {
                utils.create_debug_utils_messenger(&instance.complaints.messenger(), None)
            };
            instance.messenger = Some((utils, raw.context("listening to the validation layer")?));
        }
        Ok(Arc::new(instance))
    }

    pub fn validates(&self) -> bool {
        self.messenger.is_some()
    }

    pub fn complaints(&self) -> &Complaints {
        &self.complaints
    }
}

fn switched_on(name: &'static CStr) -> vk::LayerSettingEXT<'static> {
    let setting = vk::LayerSettingEXT::default().layer_name(VALIDATION_LAYER).setting_name(name);
    // Not through `values`, which would count bytes where Vulkan counts values.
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
