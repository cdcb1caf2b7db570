//! From a request to a picture.
//!
//! ```text
//! Scene ────┐
//! Settings ─┴─ RenderPlan ─ Session ─ Backend ─┬─ vulkan: a graph of passes ─┬─ Picture
//!                                              └─ cpu: rasterize and trace ──┘
//! ```
//!
//! 1. `settings` is what the user asked for, in the types of `choices`.
//! 2. `method` and `plan` resolve that, or refuse it.
//! 3. `session` is the sample loop, and `schedule` orders its frames. `timeline` relates them to
//!    the picture before.
//! 4. `backend` is the trait that renders a frame, which `cpu` and `vulkan` implement.
//! 5. `renderer` owns the two backends, and starts sessions on them.

mod aovs;
mod backend;
mod cache;
mod choices;
mod cpu;
mod devices;
mod diagnosis;
mod dump;
mod ground;
mod method;
mod pipeline;
mod plan;
#[cfg(feature = "viewer")]
mod preload;
mod renderer;
mod schedule;
mod session;
mod settings;
#[cfg(test)]
mod tests;
mod timeline;
mod vulkan;

pub use backend::Counts;
#[cfg(feature = "viewer")]
pub(crate) use backend::SHADING;
pub(crate) use backend::VISIBILITY;
pub use choices::{Background, ColorOutput, Denoiser, Lighting, Sky, Sun, Tonemap};
pub use devices::{DeviceInfo, DeviceOptions, Devices, limit_threads};
#[cfg(feature = "viewer")]
pub(crate) use diagnosis::warn_of_unused_lens;
pub(crate) use diagnosis::{Meter, warn_of_ignored};
#[cfg(feature = "viewer")]
pub(crate) use dump::{Dump, DumpView};
pub use pipeline::{Pipeline, Triptych};
pub use plan::RenderPlan;
#[cfg(feature = "viewer")]
pub(crate) use preload::{Preloaded, Preloader};
pub use renderer::Renderer;
#[cfg(feature = "viewer")]
pub(crate) use schedule::Schedule;
pub(crate) use schedule::jitters;
pub(crate) use session::Destination;
pub use session::Session;
pub use settings::Settings;
#[cfg(feature = "viewer")]
pub(crate) use vulkan::{Capture, Screen, Shown, WindowLayout, panels_of};
