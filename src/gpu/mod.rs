//! A thin, owning layer over Vulkan, and the only module with `unsafe` in it.
//!
//! Every object keeps its [`Device`] alive, and on drop joins a deletion queue that destroys it
//! once the submissions that may use it are done. Synchronization is not decided here: see `graph`.
#![allow(unsafe_code)]

mod accel;
mod adapter;
mod bindless;
mod buffer;
#[cfg(not(target_vendor = "apple"))]
mod capture;
mod commands;
mod device;
mod features;
mod format;
mod guard;
mod image;
mod instance;
mod limits;
mod lock;
mod machine;
mod memory;
#[cfg(target_vendor = "apple")]
mod no_capture;
mod owned;
mod pipeline;
mod pipeline_cache;
mod query;
mod queue;
mod raster;
mod ray_pipeline;
pub mod rebuild;
mod sampler;
pub mod shaders;
mod slot;
mod surface;
#[cfg(feature = "viewer")]
mod swapchain;
#[cfg(test)]
mod tests;
mod upload;
mod validation;

pub use accel::{Accel, AccelInput, AccelInstance, Triangles};
pub use adapter::{Adapter, DeviceKind};
pub use bindless::MAX_SCENE_TEXTURES;
pub use buffer::Buffer;
#[cfg(not(target_vendor = "apple"))]
pub use capture::Capturer;
pub use commands::{Attachment, Commands, Dependency, Scope};
pub use device::Device;
pub use features::{Feature, Features};
pub use format::{Format, FormatUse};
pub use guard::GuardedFrame;
pub use image::{Image, ImageShape};
pub use instance::{Instance, InstanceOptions};
pub use limits::Limits;
pub use machine::{limit_external_threads, may_have_gpu};
pub use memory::{Location, Memory};
#[cfg(target_vendor = "apple")]
pub use no_capture::Capturer;
pub use pipeline::Program;
pub use pipeline_cache::Pipelines;
pub use query::Queries;
pub use queue::{SubmissionIndex, SwapchainSemaphores};
pub use raster::RasterTarget;
pub use sampler::Sampler;
pub use shaders::{Shader, Shaders};
pub use slot::{Binding, Slot};
pub use surface::Surface;
pub use upload::{StaticBuffer, StaticImage, Uploader};
pub use validation::ValidationMessages;
#[cfg(feature = "viewer")]
pub use {
    memory::MemoryStats,
    surface::Window,
    swapchain::{Backbuffer, Swapchain},
};
