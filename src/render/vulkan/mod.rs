//! The Vulkan backend. `frame` lists the passes of one frame, and is the place to start reading.

mod backend;
mod capture;
mod effects;
mod finish;
mod frame;
mod in_flight;
mod oidn;
mod panels;
mod readback;
mod resources;
#[cfg(feature = "viewer")]
mod screen;
#[cfg(test)]
mod tests;

pub use backend::Vulkan;
#[cfg(feature = "viewer")]
pub use {
    capture::Capture,
    panels::panels_of,
    resources::{upload_environment, upload_scene},
    screen::{Screen, Shown, WindowLayout},
};
