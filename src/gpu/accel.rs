//! Acceleration structures: creating, building and compacting BLASes and TLASes.

use std::sync::Arc;

use anyhow::Result;
use ash::vk;
use bytemuck::{Pod, Zeroable};

use super::owned::Owned;
use super::{Buffer, Commands, Device, Location, Queries};

/// One geometry of a BLAS: 32-bit indices into tightly packed positions.
#[derive(Clone, Copy)]
pub struct Triangles {
    pub positions: vk::DeviceAddress,
    pub vertex_count: u32,
    pub indices: vk::DeviceAddress,
    pub count: u32,
    pub opaque: bool,
}

/// `VkAccelerationStructureInstanceKHR`, in a form that can be copied as bytes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct AccelInstance {
    pub rows: [[f32; 4]; 3],
    custom_index_and_mask: u32,
    hit_group_and_flags: u32,
    blas: vk::DeviceAddress,
}

impl AccelInstance {
    /// The number of distinct values of `instanceCustomIndex`, which has 24 bits.
    pub const CUSTOM_INDICES: usize = 1 << 24;

    pub fn new(blas: &Accel, rows: [[f32; 4]; 3], custom_index: u32, double_sided: bool) -> Self {
        let cull_disable = vk::GeometryInstanceFlagsKHR::TRIANGLE_FACING_CULL_DISABLE.as_raw();
        Self {
            rows,
            custom_index_and_mask: custom_index | 0xff << 24,
            hit_group_and_flags: if double_sided { cull_disable << 24 } else { 0 },
            blas: blas.address(),
        }
    }
}

/// The build input of a BLAS (triangles) or of a TLAS (instances).
pub enum AccelInput {
    Triangles(Vec<Triangles>),
    /// [`AccelInstance`]s at an address that is a multiple of 16.
    Instances {
        address: vk::DeviceAddress,
        count: u32,
    },
}

impl AccelInput {
    /// Returns the structure's size before compaction, and its build's scratch size rounded up to
    /// the scratch alignment, both in bytes.
    pub fn sizes(&self, device: &Device) -> (u64, u64) {
        let (geometries, counts) = self.geometries();
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let (on_device, info) =
            (vk::AccelerationStructureBuildTypeKHR::DEVICE, self.build_info(&geometries));
        // SAFETY: there is a count for each geometry.
        unsafe {
            device
                .accel
                .get_acceleration_structure_build_sizes(on_device, &info, &counts, &mut sizes)
        };
        let scratch = sizes.build_scratch_size.next_multiple_of(device.limits().scratch_alignment);
        (sizes.acceleration_structure_size, scratch)
    }

    fn ty(&self) -> vk::AccelerationStructureTypeKHR {
        match self {
            Self::Triangles(_) => vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
            Self::Instances { .. } => vk::AccelerationStructureTypeKHR::TOP_LEVEL,
        }
    }

    fn build_info<'a>(
        &self,
        geometries: &'a [vk::AccelerationStructureGeometryKHR<'a>],
    ) -> vk::AccelerationStructureBuildGeometryInfoKHR<'a> {
        let mut flags = vk::BuildAccelerationStructureFlagsKHR::PREFER_FAST_TRACE;
        if matches!(self, Self::Triangles(_)) {
            flags |= vk::BuildAccelerationStructureFlagsKHR::ALLOW_COMPACTION;
        }
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(self.ty());
        info.flags(flags).mode(vk::BuildAccelerationStructureModeKHR::BUILD).geometries(geometries)
    }

    /// Each geometry, and the number of its primitives.
    fn geometries(&self) -> (Vec<vk::AccelerationStructureGeometryKHR<'static>>, Vec<u32>) {
        use vk::{AccelerationStructureGeometryDataKHR as Data, GeometryFlagsKHR as Flags};
        let address_of = |device_address| vk::DeviceOrHostAddressConstKHR { device_address };
        let geometry = vk::AccelerationStructureGeometryKHR::default();
        match *self {
            Self::Triangles(ref parts) => (parts.iter())
                .map(|part| {
                    let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                        .vertex_format(vk::Format::R32G32B32_SFLOAT)
                        .vertex_data(address_of(part.positions))
                        .vertex_stride(size_of::<[f32; 3]>() as u64)
                        .max_vertex(part.vertex_count - 1)
                        .index_type(vk::IndexType::UINT32)
                        .index_data(address_of(part.indices));
                    let geometry = geometry.geometry_type(vk::GeometryTypeKHR::TRIANGLES);
                    // A shadow ray's any-hit shader multiplies by what glass lets through, once.
                    let flags = if part.opaque {
                        Flags::OPAQUE
                    } else {
                        Flags::NO_DUPLICATE_ANY_HIT_INVOCATION
                    };
                    (geometry.geometry(Data { triangles }).flags(flags), part.count)
                })
                .unzip(),
            Self::Instances { address, count } => {
                let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
                    .data(address_of(address));
                let geometry = geometry.geometry_type(vk::GeometryTypeKHR::INSTANCES);
                (vec![geometry.geometry(Data { instances })], vec![count])
            }
        }
    }
}

pub struct Accel {
    pub(super) handle: Owned<vk::AccelerationStructureKHR>,
    _buffer: Buffer,
}

impl Accel {
    /// Creates an unbuilt BLAS or TLAS, as `input` requires, of `size` bytes.
    pub fn new(device: &Arc<Device>, name: &str, input: &AccelInput, size: u64) -> Result<Self> {
        let usage = vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR
            | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let buffer = Buffer::new(device, name, size, usage, Location::GpuOnly)?;
        let info = vk::AccelerationStructureCreateInfoKHR::default().ty(input.ty());
        // SAFETY: the structure takes the whole buffer, which it keeps.
        let raw = unsafe {
            device
                .accel
                .create_acceleration_structure(&info.buffer(buffer.handle.raw).size(size), None)
        }?;
        Ok(Self { handle: Owned::new(device, name, raw), _buffer: buffer })
    }

    fn address(&self) -> vk::DeviceAddress {
        let info = vk::AccelerationStructureDeviceAddressInfoKHR::default()
            .acceleration_structure(self.handle.raw);
        // SAFETY: the structure is alive.
        unsafe { self.handle.device.accel.get_acceleration_structure_device_address(&info) }
    }
}

impl Commands<'_> {
    /// Builds the structures in one batch. `scratch` holds the sum of their scratch sizes, and one
    /// scratch alignment more.
    pub fn build<'a>(
        &mut self,
        builds: impl Iterator<Item = (&'a AccelInput, &'a Accel)>,
        scratch: &Buffer,
    ) {
        let builds: Vec<_> =
            builds.map(|(input, target)| (input, target, input.geometries())).collect();
        let mut device_address =
            scratch.address().next_multiple_of(self.device.limits().scratch_alignment);
        let (mut infos, mut ranges) = (Vec::new(), Vec::new());
        for (input, target, (geometries, counts)) in &builds {
            let info = input.build_info(geometries).dst_acceleration_structure(target.handle.raw);
            infos.push(info.scratch_data(vk::DeviceOrHostAddressKHR { device_address }));
            let range = |&count| {
                vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count)
            };
            ranges.push(counts.iter().map(range).collect::<Vec<_>>());
            device_address += input.sizes(self.device).1;
        }
        assert!(device_address <= scratch.address() + scratch.size);
        let ranges: Vec<_> = ranges.iter().map(Vec::as_slice).collect();
        // SAFETY: each build has a range for each geometry, and an aligned range of scratch.
        unsafe { self.device.accel.cmd_build_acceleration_structures(self.raw, &infos, &ranges) };
    }

    /// Writes each built structure's compacted size to the query of the same index.
    pub fn query_compacted_sizes(&mut self, accels: &[Accel], queries: &Queries) {
        self.reset_queries(queries);
        let handles: Vec<_> = accels.iter().map(|accel| accel.handle.raw).collect();
        let kind = vk::QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR;
        // SAFETY: BLASes are built to allow compaction, and the pool has a query for each.
        unsafe {
            self.device.accel.cmd_write_acceleration_structures_properties(
                self.raw,
                &handles,
                kind,
                queries.handle.raw,
                0,
            );
        }
    }

    /// Copies `from`, compacted, into `to`, which must be at least the size that
    /// [`Self::query_compacted_sizes`] found for it.
    pub fn compact(&mut self, from: &Accel, to: &Accel) {
        let info =
            vk::CopyAccelerationStructureInfoKHR::default().src(from.handle.raw).dst(to.handle.raw);
        let info = info.mode(vk::CopyAccelerationStructureModeKHR::COMPACT);
        // SAFETY: as documented above.
        unsafe { self.device.accel.cmd_copy_acceleration_structure(self.raw, &info) };
    }
}
