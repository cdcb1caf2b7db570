//! Declarations and plans as plain data, shared by the planner and the checker.

use std::ops::Range;

use ash::vk::{
    self, AccessFlags2 as AccessFlags, ImageLayout as Layout, PipelineStageFlags2 as Stage,
};

use crate::gpu::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResourceId(pub usize);

#[derive(Clone, Debug)]
pub struct Resource {
    pub name: String,
    pub is_image: bool,
    pub lifetime: Lifetime,
}

#[derive(Clone, Debug)]
pub enum Lifetime {
    /// The resource's contents are undefined at the start of the frame, and its memory may be
    /// aliased.
    Transient,
    /// The resource has its own memory, and may be read after the frame. `identity` is the same in
    /// every frame.
    Persistent { identity: u64, state: State },
    /// The resource was complete before the frame, and is only read.
    Static,
}

/// A resource's synchronization state: what a later access to it must wait for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub layout: Layout,
    /// The scope of the last write. After a layout transition, the stages that waited for it.
    pub write: Scope,
    /// The scopes to which the last write has been made visible.
    pub visible_to: Vec<Scope>,
    /// The stages that have read the resource since the last write.
    pub readers: Stage,
}

/// A way in which a pass uses a resource. It implies stages, access flags and an image layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    ShaderRead(Stage),
    ShaderWrite(Stage),
    ShaderReadWrite(Stage),
    /// Shaders of these stages trace rays against an acceleration structure.
    Trace(Stage),
    ColorAttachment,
    DepthAttachment,
    IndirectArguments,
    Indices,
    CopySource,
    /// A copy or a fill writes the resource.
    CopyDestination,
    BuildSource,
    BuildDestination,
    BuildScratch,
    HostRead,
    /// The image is presented after the frame. A semaphore orders that, so it needs only a layout.
    #[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only a window has one"))]
    Present,
}

/// The union of one pass's usages of one resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Access {
    pub resource: ResourceId,
    pub stages: Stage,
    pub reads: AccessFlags,
    pub writes: AccessFlags,
    /// The image layout that the pass needs; `UNDEFINED` for anything but an image.
    pub layout: Layout,
}

impl Access {
    pub fn scope(&self) -> Scope {
        Scope { stages: self.stages, access: self.reads | self.writes }
    }
}

impl Usage {
    pub fn access(self, resource: ResourceId, is_image: bool) -> Access {
        const NONE: AccessFlags = AccessFlags::NONE;
        const BUILD: Stage = Stage::ACCELERATION_STRUCTURE_BUILD_KHR;
        let (load, store) = (AccessFlags::SHADER_STORAGE_READ, AccessFlags::SHADER_STORAGE_WRITE);
        let (accel_read, accel_write) = (
            AccessFlags::ACCELERATION_STRUCTURE_READ_KHR,
            AccessFlags::ACCELERATION_STRUCTURE_WRITE_KHR,
        );
        let (stages, reads, writes, layout) = match self {
            Self::ShaderRead(stages) => (stages, load, NONE, Layout::GENERAL),
            Self::ShaderWrite(stages) => (stages, NONE, store, Layout::GENERAL),
            Self::ShaderReadWrite(stages) => (stages, load, store, Layout::GENERAL),
            Self::Trace(stages) => (stages, accel_read, NONE, Layout::UNDEFINED),
            Self::ColorAttachment => (
                Stage::COLOR_ATTACHMENT_OUTPUT,
                AccessFlags::COLOR_ATTACHMENT_READ,
                AccessFlags::COLOR_ATTACHMENT_WRITE,
                Layout::COLOR_ATTACHMENT_OPTIMAL,
            ),
            Self::DepthAttachment => (
                Stage::EARLY_FRAGMENT_TESTS | Stage::LATE_FRAGMENT_TESTS,
                AccessFlags::DEPTH_STENCIL_ATTACHMENT_READ,
                AccessFlags::DEPTH_STENCIL_ATTACHMENT_WRITE,
                Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
            ),
            Self::IndirectArguments => {
                (Stage::DRAW_INDIRECT, AccessFlags::INDIRECT_COMMAND_READ, NONE, Layout::UNDEFINED)
            }
            Self::Indices => (Stage::INDEX_INPUT, AccessFlags::INDEX_READ, NONE, Layout::UNDEFINED),
            Self::CopySource => (
                Stage::ALL_TRANSFER,
                AccessFlags::TRANSFER_READ,
                NONE,
                Layout::TRANSFER_SRC_OPTIMAL,
            ),
            Self::CopyDestination => (
                Stage::ALL_TRANSFER,
                NONE,
                AccessFlags::TRANSFER_WRITE,
                Layout::TRANSFER_DST_OPTIMAL,
            ),
            Self::BuildSource => (BUILD, accel_read, NONE, Layout::UNDEFINED),
            Self::BuildDestination => (BUILD, NONE, accel_write, Layout::UNDEFINED),
            Self::BuildScratch => (BUILD, accel_read, accel_write, Layout::UNDEFINED),
            Self::HostRead => (Stage::HOST, AccessFlags::HOST_READ, NONE, Layout::UNDEFINED),
            Self::Present => (Stage::NONE, NONE, NONE, Layout::PRESENT_SRC_KHR),
        };
        Access {
            resource,
            stages,
            reads,
            writes,
            layout: if is_image { layout } else { Layout::UNDEFINED },
        }
    }

    /// The usage flags that a buffer or an image must be created with to allow this usage.
    pub fn flags(self) -> (vk::BufferUsageFlags, vk::ImageUsageFlags) {
        use vk::{BufferUsageFlags as Buffer, ImageUsageFlags as Image};
        match self {
            Self::ShaderRead(_) | Self::ShaderWrite(_) | Self::ShaderReadWrite(_) => {
                (Buffer::STORAGE_BUFFER, Image::STORAGE)
            }
            Self::ColorAttachment => (Buffer::empty(), Image::COLOR_ATTACHMENT),
            Self::DepthAttachment => (Buffer::empty(), Image::DEPTH_STENCIL_ATTACHMENT),
            Self::IndirectArguments => (Buffer::INDIRECT_BUFFER, Image::empty()),
            Self::Indices => (Buffer::INDEX_BUFFER, Image::empty()),
            Self::CopySource => (Buffer::TRANSFER_SRC, Image::TRANSFER_SRC),
            Self::CopyDestination => (Buffer::TRANSFER_DST, Image::TRANSFER_DST),
            Self::BuildScratch => {
                (Buffer::STORAGE_BUFFER | Buffer::SHADER_DEVICE_ADDRESS, Image::empty())
            }
            Self::Trace(_)
            | Self::BuildSource
            | Self::BuildDestination
            | Self::HostRead
            | Self::Present => Default::default(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct PassDeclaration {
    pub name: String,
    /// The group that the pass belongs to, in timings and debug labels.
    pub group: String,
    /// The pass's accesses, at most one for each resource.
    pub accesses: Vec<Access>,
    /// Whether the pass has an effect that no resource shows, and so must never be culled.
    pub has_side_effects: bool,
}

impl PassDeclaration {
    pub fn add(&mut self, access: Access) {
        match self.accesses.iter_mut().find(|existing| existing.resource == access.resource) {
            Some(existing) => {
                assert_eq!(
                    existing.layout, access.layout,
                    "{} uses an image in two layouts",
                    self.name
                );
                existing.stages |= access.stages;
                existing.reads |= access.reads;
                existing.writes |= access.writes;
            }
            None => self.accesses.push(access),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub resources: Vec<Resource>,
    pub passes: Vec<PassDeclaration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Barrier {
    pub resource: ResourceId,
    pub from: Scope,
    pub to: Scope,
    /// The old and new layouts, if the barrier is an image layout transition.
    pub layouts: Option<[Layout; 2]>,
}

/// A pass that was not culled, and the batch of barriers that is recorded before it.
#[derive(Clone, Debug)]
pub struct Step {
    pub pass: usize,
    pub barriers: Vec<Barrier>,
}

/// The memory pool and the byte range that a transient resource occupies.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub pool: usize,
    pub bytes: Range<u64>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Each resource's placement; `None` for one that is not transient, or not used.
    pub placements: Vec<Option<Placement>>,
    pub pools: Vec<vk::MemoryRequirements>,
    /// Each resource's state at the end of the frame.
    pub states: Vec<State>,
    /// The scope that the next frame must wait for before it reuses the transient memory pools.
    pub pool_use: Scope,
}
