//! Declarations and plans as plain data: the vocabulary of the planner and the checker.

use std::ops::Range;

use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};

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
    /// Holds nothing at the start of the frame, and may share memory with others.
    Transient,
    /// Has memory of its own, and may be read after the frame. `identity` is the same in every frame.
    Persistent { identity: u64, state: State },
    /// Was finished before the frame, and is only read.
    Static,
}

/// What a later access to a resource must wait for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub layout: Layout,
    /// The last write. After a layout change, the stages that waited for it.
    pub write: Scope,
    /// The scopes to which that write has been made visible.
    pub visible_to: Vec<Scope>,
    /// The stages that have read since.
    pub readers: Stage,
}

/// A way to touch a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    ShaderRead(Stage),
    ShaderWrite(Stage),
    ShaderReadWrite(Stage),
    /// Of an acceleration structure, by the shaders of these stages.
    Trace(Stage),
    ColorAttachment,
    DepthAttachment,
    IndirectArguments,
    Indices,
    CopySource,
    /// By a copy or a fill.
    CopyDestination,
    BuildSource,
    BuildDestination,
    BuildScratch,
    HostRead,
    /// By the window, after the frame. A semaphore orders that, so it needs only a layout.
    Present,
}

/// All that one pass does to one resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    pub resource: ResourceId,
    pub stages: Stage,
    pub reads: Access,
    pub writes: Access,
    /// `UNDEFINED` for anything but an image.
    pub layout: Layout,
}

impl Touch {
    pub fn scope(&self) -> Scope {
        Scope { stages: self.stages, access: self.reads | self.writes }
    }
}

impl Usage {
    pub fn touch(self, resource: ResourceId, is_image: bool) -> Touch {
        const NONE: Access = Access::NONE;
        const BUILD: Stage = Stage::ACCELERATION_STRUCTURE_BUILD_KHR;
        let (load, store) = (Access::SHADER_STORAGE_READ, Access::SHADER_STORAGE_WRITE);
        let (trace, build) =
            (Access::ACCELERATION_STRUCTURE_READ_KHR, Access::ACCELERATION_STRUCTURE_WRITE_KHR);
        let (stages, reads, writes, layout) = match self {
            Self::ShaderRead(stages) => (stages, load, NONE, Layout::GENERAL),
            Self::ShaderWrite(stages) => (stages, NONE, store, Layout::GENERAL),
            Self::ShaderReadWrite(stages) => (stages, load, store, Layout::GENERAL),
            Self::Trace(stages) => (stages, trace, NONE, Layout::UNDEFINED),
            Self::ColorAttachment => (
                Stage::COLOR_ATTACHMENT_OUTPUT,
                Access::COLOR_ATTACHMENT_READ,
                Access::COLOR_ATTACHMENT_WRITE,
                Layout::COLOR_ATTACHMENT_OPTIMAL,
            ),
            Self::DepthAttachment => (
                Stage::EARLY_FRAGMENT_TESTS | Stage::LATE_FRAGMENT_TESTS,
                Access::DEPTH_STENCIL_ATTACHMENT_READ,
                Access::DEPTH_STENCIL_ATTACHMENT_WRITE,
                Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
            ),
            Self::IndirectArguments => {
                (Stage::DRAW_INDIRECT, Access::INDIRECT_COMMAND_READ, NONE, Layout::UNDEFINED)
            }
            Self::Indices => (Stage::INDEX_INPUT, Access::INDEX_READ, NONE, Layout::UNDEFINED),
            Self::CopySource => {
                (Stage::ALL_TRANSFER, Access::TRANSFER_READ, NONE, Layout::TRANSFER_SRC_OPTIMAL)
            }
            Self::CopyDestination => {
                (Stage::ALL_TRANSFER, NONE, Access::TRANSFER_WRITE, Layout::TRANSFER_DST_OPTIMAL)
            }
            Self::BuildSource => (BUILD, trace, NONE, Layout::UNDEFINED),
            Self::BuildDestination => (BUILD, NONE, build, Layout::UNDEFINED),
            Self::BuildScratch => (BUILD, trace, build, Layout::UNDEFINED),
            Self::HostRead => (Stage::HOST, Access::HOST_READ, NONE, Layout::UNDEFINED),
            Self::Present => (Stage::NONE, NONE, NONE, Layout::PRESENT_SRC_KHR),
        };
        Touch {
            resource,
            stages,
            reads,
            writes,
            layout: if is_image { layout } else { Layout::UNDEFINED },
        }
    }

    /// What a buffer or an image must be made with, to be used so.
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
    /// The part of the frame that it belongs to.
    pub group: String,
    /// One for each resource.
    pub touches: Vec<Touch>,
    /// It has an effect that no resource shows, so it runs whether or not anything reads it.
    pub is_kept: bool,
}

impl PassDeclaration {
    pub fn add(&mut self, touch: Touch) {
        match self.touches.iter_mut().find(|known| known.resource == touch.resource) {
            Some(known) => {
                assert_eq!(
                    known.layout, touch.layout,
                    "{} uses an image in two layouts",
                    self.name
                );
                known.stages |= touch.stages;
                known.reads |= touch.reads;
                known.writes |= touch.writes;
            }
            None => self.touches.push(touch),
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
    /// Old and new, when an image's layout changes.
    pub layouts: Option<[Layout; 2]>,
}

/// A pass that runs, after its barriers, which are issued together.
#[derive(Clone, Debug)]
pub struct Step {
    pub pass: usize,
    pub barriers: Vec<Barrier>,
}

/// Where a transient resource lies.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub pool: usize,
    pub bytes: Range<u64>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// By resource; `None` for one that is not transient, or not used.
    pub places: Vec<Option<Place>>,
    pub pools: Vec<vk::MemoryRequirements>,
    /// By resource, as the frame leaves it.
    pub states: Vec<State>,
    /// What the next frame must wait for before it reuses the pools.
    pub pool_use: Scope,
}
