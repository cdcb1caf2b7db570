//! Physical devices: their features and limits, and device selection.

use std::ffi::{CStr, CString};

use anyhow::{Context, Result, bail};
use ash::{khr, vk};
use strum::VariantArray;

use super::features::{FeatureStructs, extensions};
use super::{Feature, Instance, Limits, Surface};

/// A physical device.
#[derive(Clone)]
pub struct Adapter {
    pub index: usize,
    pub name: String,
    pub kind: DeviceKind,
    pub driver: String,
    /// The device's Vulkan version: major and minor.
    pub api_version: [u32; 2],
    /// The reason why the device cannot be used at all, if there is one.
    pub unusable: Option<String>,
    pub limits: Limits,
    /// The optional features that the device lacks, each with the missing extension or flag.
    missing_features: Vec<(Feature, String)>,
    pub(super) raw: vk::PhysicalDevice,
    pub(super) queue_family: u32,
    /// Whether the driver offers `VK_KHR_portability_subset`, as MoltenVK does. It must then be
    /// enabled.
    pub(super) is_portability_subset: bool,
    /// Whether the device is to present to a surface, and so is not headless.
    pub(super) presents: bool,
}

/// The type of a Vulkan device, in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU of a virtual machine, or a device of unknown type.
    Virtual,
    /// A driver that runs shaders on the CPU, such as lavapipe.
    Software,
}

impl Adapter {
    pub fn all(instance: &Instance) -> Result<Vec<Self>> {
        Self::all_for(instance, None)
    }

    /// Lists the physical devices. Given a surface, one that cannot present to it is unusable.
    pub fn all_for(instance: &Instance, surface: Option<&Surface>) -> Result<Vec<Self>> {
        // SAFETY: the instance is alive.
        let found = match unsafe { instance.raw.enumerate_physical_devices() } {
            // The loader returns this when the drivers find no hardware of theirs.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
            other => other.context("no usable Vulkan driver")?,
        };
        found
            .into_iter()
            .enumerate()
            .map(|(index, raw)| Self::query(instance, index, raw, surface))
            .collect()
    }

    /// Returns the device that `selector` names, by index or by part of its name. With no selector,
    /// it returns the best usable device.
    pub fn choose<'a>(all: &'a [Self], selector: Option<&str>) -> Result<&'a Self> {
        let matches = |adapter: &&Self| match selector.map(|text| (text, text.parse::<usize>())) {
            None => true,
            Some((_, Ok(index))) if index < all.len() => adapter.index == index,
            // A number that is not an index may be a model number, as in "4090".
            Some((text, Ok(_))) => {
                adapter.name.split([' ', '-']).any(|word| word == text) && text.len() > 2
            }
            Some((text, Err(_))) => adapter.name.to_lowercase().contains(&text.to_lowercase()),
        };
        let best = all
            .iter()
            .filter(matches)
            .min_by_key(|adapter| (adapter.unusable.is_some(), adapter.kind));
        match (best, selector) {
            (Some(Self { name, unusable: Some(reason), .. }), _) => {
                bail!("no usable Vulkan driver: {name} {reason}")
            }
            (Some(adapter), _) => Ok(adapter),
            (None, Some(selector)) if !all.is_empty() => {
                let names: Vec<_> = all
                    .iter()
                    .map(|adapter| format!("{} is {}", adapter.index, adapter.name))
                    .collect();
                bail!(
                    "`DeviceOptions::device` {selector}: there is no such device; {}",
                    names.join(", ")
                )
            }
            (None, _) => bail!("no usable Vulkan driver: the installed ones find no device"),
        }
    }

    /// Returns the extension or flag that the device lacks for an optional feature, if any.
    pub fn lacks(&self, feature: Feature) -> Option<&str> {
        self.missing_features
            .iter()
            .find(|(lacked, _)| *lacked == feature)
            .map(|(_, what)| what.as_str())
    }

    fn query(
        instance: &Instance,
        index: usize,
        raw: vk::PhysicalDevice,
        surface: Option<&Surface>,
    ) -> Result<Self> {
        let vulkan = &instance.raw;
        // SAFETY: `raw` came from this instance.
        let (properties, supported, families) = unsafe {
            (
                vulkan.get_physical_device_properties(raw),
                vulkan.enumerate_device_extension_properties(raw)?,
                vulkan.get_physical_device_queue_family_properties(raw),
            )
        };
        let supported: Vec<CString> = supported
            .iter()
            .filter_map(|extension| extension.extension_name_as_c_str().ok())
            .map(CString::from)
            .collect();
        let has_extension =
            |name: &CStr| supported.iter().any(|extension| extension.as_c_str() == name);
        let version = properties.api_version;
        let mut adapter = Self {
            index,
            name: lossy_string(properties.device_name_as_c_str()),
            kind: match properties.device_type {
                vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
                vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
                vk::PhysicalDeviceType::CPU => DeviceKind::Software,
                _ => DeviceKind::Virtual,
            },
            driver: String::new(),
            api_version: [vk::api_version_major(version), vk::api_version_minor(version)],
            unusable: None,
            limits: Limits::default(),
            missing_features: Vec::new(),
            raw,
            queue_family: 0,
            is_portability_subset: has_extension(khr::portability_subset::NAME),
            presents: surface.is_some(),
        };
        if adapter.api_version < [1, 2] {
            adapter.unusable = Some("lacks Vulkan 1.2".into());
            return Ok(adapter);
        }

        let mut feature_structs = FeatureStructs::default();
        let mut chain = feature_structs.chain(has_extension);
        // SAFETY: the chain holds only structs of Vulkan 1.2 and of extensions that are offered.
        unsafe { vulkan.get_physical_device_features2(raw, &mut chain) };
        feature_structs.core = chain.features;
        let mut missing = |feature| {
            let extension = extensions(feature).iter().find(|name| !has_extension(name));
            extension.map(|name| name.to_string_lossy().into_owned()).or_else(|| {
                let off =
                    feature_structs.flags_of(feature).into_iter().find(|(_, on)| **on == vk::FALSE);
                off.map(|(name, _)| format!("the feature {name}"))
            })
        };
        let suffix = if instance.captures { " under RenderDoc" } else { "" };
        adapter.missing_features = (Feature::VARIANTS.iter())
            .filter_map(|&feature| Some((feature, missing(Some(feature))? + suffix)))
            .collect();

        let required_flags = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let capable_families =
            || (0..families.len()).filter(|&i| families[i].queue_flags.contains(required_flags));
        let presents = |family, surface: &Surface| {
            has_extension(khr::swapchain::NAME) && surface.accepts(raw, family as u32)
        };
        let family =
            capable_families().find(|&i| surface.is_none_or(|surface| presents(i, surface)));
        // SAFETY: `raw` came from this instance.
        let depth =
            unsafe { vulkan.get_physical_device_format_properties(raw, vk::Format::D32_SFLOAT) };
        let has_depth = (depth.optimal_tiling_features)
            .contains(vk::FormatFeatureFlags::DEPTH_STENCIL_ATTACHMENT);
        adapter.read_limits(instance, has_extension);
        adapter.unusable = missing(None)
            .or_else(|| {
                (capable_families().count() == 0).then(|| "a queue for graphics and compute".into())
            })
            .or_else(|| family.is_none().then(|| "a way to present to this window".into()))
            .or_else(|| (!has_depth).then(|| "32-bit depth".into()))
            .or_else(|| super::bindless::shortfall(&adapter.limits))
            .map(|what| format!("lacks {what}"));

        [adapter.limits.has_vertex_stores, adapter.limits.has_draw_parameters] =
            feature_structs.extras().map(|flag| *flag == vk::TRUE);
        adapter.limits.has_non_semantic_info = has_extension(khr::shader_non_semantic_info::NAME);
        if let Some(family) = family {
            adapter.queue_family = family as u32;
            adapter.limits.timestamp_bits = families[family].timestamp_valid_bits;
        }
        Ok(adapter)
    }

    fn read_limits(&mut self, instance: &Instance, has_extension: impl Fn(&CStr) -> bool) {
        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut mesh = vk::PhysicalDeviceMeshShaderPropertiesEXT::default();
        let mut accel = vk::PhysicalDeviceAccelerationStructurePropertiesKHR::default();
        let mut rt = vk::PhysicalDeviceRayTracingPipelinePropertiesKHR::default();
        let mut chain =
            vk::PhysicalDeviceProperties2::default().push_next(&mut v11).push_next(&mut v12);
        if has_extension(ash::ext::mesh_shader::NAME) {
            chain = chain.push_next(&mut mesh);
        }
        if has_extension(khr::acceleration_structure::NAME) {
            chain = chain.push_next(&mut accel);
        }
        if has_extension(khr::ray_tracing_pipeline::NAME) {
            chain = chain.push_next(&mut rt);
        }
        // SAFETY: the chain holds only structs of Vulkan 1.2 and of extensions that are offered.
        unsafe { instance.raw.get_physical_device_properties2(self.raw, &mut chain) };
        let core = chain.properties.limits;
        // SAFETY: `raw` came from this instance.
        let memory = unsafe { instance.raw.get_physical_device_memory_properties(self.raw) };

        let [name, info] =
            [v12.driver_name_as_c_str(), v12.driver_info_as_c_str()].map(lossy_string);
        self.driver = format!("{name} {info}");
        let sides = [core.max_framebuffer_width, core.max_framebuffer_height];
        self.limits = Limits {
            max_image_dimension: (sides.into_iter().chain(core.max_viewport_dimensions))
                .fold(core.max_image_dimension2_d, u32::min),
            buffer_range: core.max_storage_buffer_range.into(),
            allocation_size: v11.max_memory_allocation_size,
            buffer_image_granularity: core.buffer_image_granularity,
            device_local_types: (0..)
                .zip(memory.memory_types_as_slice())
                .filter(|(_, ty)| ty.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL))
                .fold(0, |bits, (index, _)| bits | 1 << index),
            subgroup_size: v11.subgroup_size,
            subpixel_bits: core.sub_pixel_precision_bits,
            is_software: self.kind == DeviceKind::Software,
            reads_inactive_descriptors: v12.driver_id == vk::DriverId::GOOGLE_SWIFTSHADER,
            timestamp_bits: 0,
            nanoseconds_per_tick: core.timestamp_period,
            descriptors: [
                (v12.max_descriptor_set_update_after_bind_sampled_images)
                    .min(v12.max_per_stage_descriptor_update_after_bind_sampled_images),
                (v12.max_descriptor_set_update_after_bind_samplers)
                    .min(v12.max_per_stage_descriptor_update_after_bind_samplers),
                (v12.max_descriptor_set_update_after_bind_storage_images)
                    .min(v12.max_per_stage_descriptor_update_after_bind_storage_images),
                (v12.max_descriptor_set_update_after_bind_storage_buffers)
                    .min(v12.max_per_stage_descriptor_update_after_bind_storage_buffers),
                (accel.max_descriptor_set_update_after_bind_acceleration_structures)
                    .min(accel.max_per_stage_descriptor_update_after_bind_acceleration_structures),
            ],
            descriptors_in_all: (v12.max_per_stage_update_after_bind_resources)
                .min(v12.max_update_after_bind_descriptors_in_all_pools),
            mesh_threads: mesh.max_preferred_mesh_work_group_invocations,
            max_task_groups: mesh.max_task_work_group_total_count,
            scratch_alignment: accel.min_acceleration_structure_scratch_offset_alignment.into(),
            accel_instances: accel.max_instance_count,
            accel_geometries: accel.max_geometry_count,
            accel_triangles: accel.max_primitive_count,
            group_handle_size: rt.shader_group_handle_size.into(),
            group_handle_alignment: rt.shader_group_handle_alignment.into(),
            group_base_alignment: rt.shader_group_base_alignment.into(),
            workgroup_size: core.max_compute_work_group_size,
            workgroup_threads: core.max_compute_work_group_invocations,
            shared_bytes: core.max_compute_shared_memory_size.into(),
            mesh_shared_bytes: mesh.max_mesh_shared_memory_size.into(),
            subgroup_operations: v11.subgroup_supported_operations.as_raw(),
            subgroup_stages: v11.subgroup_supported_stages,
            ..Limits::default()
        };
    }
}

fn lossy_string<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}
