//! The one list of the Vulkan features and extensions that are required or optional.

use std::ffi::CStr;

use ash::{ext, khr, vk};
use strum::{Display, EnumMessage, EnumString, VariantArray};
use triptych_base::error::{Error, unknown_name};

/// An optional Vulkan feature, which a device may lack.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumMessage, EnumString, VariantArray,
)]
#[strum(serialize_all = "kebab-case", parse_err_ty = Error, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Feature {
    /// Task and mesh shaders
    Mesh,
    /// Ray-tracing pipelines
    Rt,
    /// Ray queries
    Query,
    /// 64-bit atomics on buffers
    Atomics64,
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u8);

impl Features {
    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u8 & 1 != 0
    }

    pub fn traces_rays(self) -> bool {
        self.has(Feature::Rt) || self.has(Feature::Query)
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::VARIANTS.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |set, feature| set | 1 << feature as u8))
    }
}

/// The device extensions that an optional feature needs; with `None`, those that every device must
/// have.
pub(super) fn extensions(feature: Option<Feature>) -> &'static [&'static CStr] {
    use khr::{acceleration_structure as accel, deferred_host_operations as deferred};
    match feature {
        None if super::shaders::FOR_DEBUGGER => &[
            khr::dynamic_rendering::NAME,
            khr::synchronization2::NAME,
            khr::shader_non_semantic_info::NAME,
        ],
        None => &[khr::dynamic_rendering::NAME, khr::synchronization2::NAME],
        Some(Feature::Mesh) => &[ext::mesh_shader::NAME],
        Some(Feature::Rt) => &[khr::ray_tracing_pipeline::NAME, accel::NAME, deferred::NAME],
        Some(Feature::Query) => &[khr::ray_query::NAME, accel::NAME, deferred::NAME],
        Some(Feature::Atomics64) => &[],
    }
}

/// Vulkan's feature structs, filled by a query or set for device creation.
#[derive(Clone, Copy, Default)]
pub(super) struct FeatureStructs {
    pub core: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    rendering: vk::PhysicalDeviceDynamicRenderingFeatures<'static>,
    sync: vk::PhysicalDeviceSynchronization2Features<'static>,
    mesh: vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>,
    accel: vk::PhysicalDeviceAccelerationStructureFeaturesKHR<'static>,
    rt: vk::PhysicalDeviceRayTracingPipelineFeaturesKHR<'static>,
    query: vk::PhysicalDeviceRayQueryFeaturesKHR<'static>,
}

impl FeatureStructs {
    /// The name and `VkBool32` of each flag that an optional feature needs; with `None`, of those
    /// that every device must have.
    pub fn flags_of(&mut self, feature: Option<Feature>) -> Vec<(&'static str, &mut vk::Bool32)> {
        macro_rules! named_flags {
            ($($group:ident.$field:ident),*) => {
                vec![$((stringify!($field), &mut self.$group.$field)),*]
            };
        }
        macro_rules! with_accel {
            ($group:ident.$field:ident) => {
                named_flags![
                    $group.$field,
                    accel.acceleration_structure,
                    accel.descriptor_binding_acceleration_structure_update_after_bind,
                    v12.buffer_device_address
                ]
            };
        }
        match feature {
            None => named_flags![
                v12.runtime_descriptor_array,
                v12.descriptor_binding_partially_bound,
                v12.descriptor_binding_update_unused_while_pending,
                v12.descriptor_binding_sampled_image_update_after_bind,
                v12.descriptor_binding_storage_image_update_after_bind,
                v12.descriptor_binding_storage_buffer_update_after_bind,
                v12.shader_sampled_image_array_non_uniform_indexing,
                v12.shader_storage_image_array_non_uniform_indexing,
                v12.shader_storage_buffer_array_non_uniform_indexing,
                core.shader_sampled_image_array_dynamic_indexing,
                core.shader_storage_image_array_dynamic_indexing,
                core.shader_storage_buffer_array_dynamic_indexing,
                core.fragment_stores_and_atomics,
                v12.timeline_semaphore,
                rendering.dynamic_rendering,
                sync.synchronization2
            ],
            Some(Feature::Mesh) => named_flags![mesh.task_shader, mesh.mesh_shader],
            Some(Feature::Rt) => with_accel!(rt.ray_tracing_pipeline),
            Some(Feature::Query) => with_accel!(query.ray_query),
            Some(Feature::Atomics64) => {
                named_flags![core.shader_int64, v12.shader_buffer_int64_atomics]
            }
        }
    }

    /// The flags that only guarded shaders need: stores in vertex shaders, and draw parameters.
    pub fn extras(&mut self) -> [&mut vk::Bool32; 2] {
        [&mut self.core.vertex_pipeline_stores_and_atomics, &mut self.v11.shader_draw_parameters]
    }

    /// Links into a `pNext` chain the structs whose extensions `has_extension` admits.
    pub fn chain(
        &mut self,
        has_extension: impl Fn(&CStr) -> bool,
    ) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
        chain = chain.push_next(&mut self.v11).push_next(&mut self.v12);
        macro_rules! link {
            ($($group:ident if $extension:expr),*) => {$(
                if has_extension($extension) {
                    chain = chain.push_next(&mut self.$group);
                }
            )*};
        }
        link! {
            rendering if khr::dynamic_rendering::NAME,
            sync if khr::synchronization2::NAME,
            mesh if ext::mesh_shader::NAME,
            accel if khr::acceleration_structure::NAME,
            rt if khr::ray_tracing_pipeline::NAME,
            query if khr::ray_query::NAME
        }
        chain
    }
}
