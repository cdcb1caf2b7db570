//! End-to-end tests, through the public API and the binary.
//!
//! Everything renders with validation on, and ends by checking that the device shut down cleanly.

mod agreement;
mod animation;
mod batches;
mod bindless;
mod blending;
mod camera;
mod capacity;
mod check_spirv;
mod cli;
mod combinations;
mod cpu;
mod datasets;
mod denoising;
mod drivers;
mod editing;
mod environment;
mod errors;
mod first_picture;
mod formats;
mod glass;
mod golden;
mod hybrid;
mod lens;
mod library;
mod lighting;
mod many_lights;
mod materials;
#[cfg(target_os = "linux")]
mod memory;
mod motion;
mod outputs;
mod pacing;
mod passes;
mod paths;
mod points;
mod random_edits;
mod rasterization;
mod realtime;
#[cfg(feature = "viewer")]
mod reload;
mod renderdoc;
mod reported;
mod scale;
mod structure;
mod support;
mod surface;
mod swiftshader;
mod texturing;
#[cfg(feature = "viewer")]
mod viewer;
#[cfg(feature = "viewer")]
mod wayland;
