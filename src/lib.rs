//! Triptych draws one scene through interchangeable Vulkan pipelines, and proves that they give
//! one picture. It needs no window, and with a software driver such as lavapipe no GPU.
//!
//! ```
//! use triptych::{DeviceOptions, Pipeline, Renderer, Scene, Settings};
//!
//! let scene = Scene::built_in(); // or Scene::load("model.glb")?
//! let mut renderer = Renderer::new(&DeviceOptions::default())?;
//! let mut settings = Settings::default();
//! settings.size = [320, 180];
//!
//! settings.pipeline = Pipeline::Compute;
//! let ours = renderer.render(&scene, &settings)?;
//! settings.pipeline = Pipeline::Vertex;
//! let theirs = renderer.render(&scene, &settings)?;
//! assert!(ours.diff(&theirs)?.is_same());
//! # anyhow::Ok(())
//! ```

#[doc(hidden)]
pub mod cli;
mod cpu;
#[cfg(any(test, feature = "hot-reload"))]
#[allow(dead_code, reason = "the rest serves build.rs")]
#[path = "../build/mod.rs"]
mod glsl;
mod gpu;
mod graph;
mod import;
mod passes;
mod picture;
mod render;
mod scene;
mod shared;
mod spirv;
mod viewer;

pub use picture::{Aov, Difference, Picture};
pub use render::{
    Background, Camera, DeviceOptions, Feature, Lighting, Pipeline, Renderer, Settings, Sky,
    Tonemap,
};
pub use scene::Scene;
