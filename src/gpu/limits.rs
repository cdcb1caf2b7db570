//! The limits of a device that the renderer heeds.

use ash::vk;

/// A device's limits. Sizes and alignments are in bytes. Those of a feature that it lacks are zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The maximum width and height of any image, attachment or viewport.
    pub max_image_dimension: u32,
    /// `maxStorageBufferRange`: the maximum size that one storage-buffer descriptor can cover.
    pub buffer_range: u64,
    pub allocation_size: u64,
    pub buffer_image_granularity: u64,
    /// A bit for each device-local memory type.
    pub device_local_types: u32,
    pub subgroup_size: u32,
    /// `subPixelPrecisionBits`, to which the fixed-function rasterizer snaps vertices.
    pub subpixel_bits: u32,
    /// Whether shaders run on the CPU, where few, narrow workgroups are best and atomics are slow.
    pub is_software: bool,
    /// Whether the driver reads descriptors for inactive invocations, as SwiftShader does.
    pub reads_inactive_descriptors: bool,
    pub timestamp_bits: u32,
    pub nanoseconds_per_tick: f32,
    /// The maximum capacity of each array of the bindless set, by binding.
    pub descriptors: [u32; 5],
    /// The maximum capacity of those arrays together.
    pub descriptors_in_all: u32,
    /// `maxTaskWorkGroupTotalCount`: the maximum number of task workgroups in one draw.
    pub max_task_groups: u32,
    /// The mesh shader workgroup size that the device prefers.
    pub mesh_threads: u32,
    pub scratch_alignment: u64,
    pub accel_instances: u64,
    pub accel_geometries: u64,
    pub accel_triangles: u64,
    pub group_handle_size: u64,
    pub group_handle_alignment: u64,
    pub group_base_alignment: u64,
    /// The limits of a compute workgroup: on each side, on its threads, and on its shared memory.
    pub workgroup_size: [u32; 3],
    pub workgroup_threads: u32,
    pub shared_bytes: u64,
    /// The limit on a mesh workgroup's shared memory.
    pub mesh_shared_bytes: u64,
    /// The `VkSubgroupFeatureFlags` that shaders of `subgroup_stages` may use.
    pub subgroup_operations: u32,
    pub subgroup_stages: vk::ShaderStageFlags,
    /// The optional features that only guarded shaders use. Each is enabled wherever it is offered.
    pub has_vertex_stores: bool,
    pub has_draw_parameters: bool,
    pub has_non_semantic_info: bool,
}
