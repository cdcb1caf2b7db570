//! Triptych draws one scene through six interchangeable pipelines, and proves that they give one
//! picture. It runs headless, and needs no GPU.
//!
//! Build a [`Scene`] or [load](Scene::load) one, hand it to a [`Renderer`] with some [`Settings`],
//! and look at the [`Picture`]:
//!
//! ```
//! use triptych::{Mesh, Renderer, Scene, Settings};
//!
//! let mut triangle = Mesh::new([[-1., -1., 0.], [1., -1., 0.], [0., 1., 0.]], [[0, 1, 2]]);
//! triangle.base_color = [1., 0., 0.];
//! let scene = Scene::from_meshes([triangle])?; // or Scene::load("model.glb")?
//! let mut settings = Settings::default();
//! settings.size = [64, 64];
//! let picture = Renderer::default().render(&scene, &settings)?;
//! let [red, green, _, _] = picture.rgba8()[32 * 64 + 32];
//! assert!(red > 128 && green < 64);
//! # triptych::Result::<()>::Ok(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Compose, move and edit objects, materials, textures and lights | [`Scene`], [`Model`], [`Mesh`] |
//! | Get depths, normals and IDs | [`Renderer::render_aovs`] |
//! | Show progress, or cancel | [`Renderer::session`] |
//! | Get the camera's matrices, or the pipeline that `Auto` takes | [`Renderer::plan`] |
//! | Use a calibrated camera, or read and write a `transforms.json` | [`Camera::pinhole`], [`Viewpoint`] |
//! | Render a turntable, an orbit or an animation, and save it as one file | [`Sequence`], [`AnimatedImage`] |
//! | Get motion vectors, TAA or real-time lighting over its frames | [`Settings::history`] |
//! | Judge whether two pictures, or all pipelines, show the same | [`Picture::diff`], [`FolderDifference`], [`Renderer::compare`] |
//! | Time frames and their passes | [`Renderer::bench`] |
//! | List devices, validate, or capture for RenderDoc | [`DeviceOptions`] |
//! | Run shaders of your own on the picture, or look at an image of the render graph | [`Pass`], [`Settings::dump`] |
//! | Audit a shader's descriptor indexing | [`audit_spirv`] |
//!
//! Warnings go through [`log`], and work is spread over `rayon`'s current pool.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `viewer`, the default | The program's window. The library does not need it |
//! | `hot-reload` | The viewer watches the sources of its own shaders, and links shaderc to rebuild them |
//! | `shaderc-from-source` | The build compiles its own shaderc, whatever the system has |

#![warn(missing_docs)]
#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod analysis;
mod assets;
mod camera;
// `cli` is public only for `main.rs` and the Python package, and is no part of the API.
#[doc(hidden)]
pub mod cli;
mod flags;
mod gpu;
mod graph;
mod passes;
mod render;
mod scene;
mod shared;
#[cfg(feature = "viewer")]
mod ui;
#[cfg(feature = "viewer")]
mod viewer;

pub use analysis::{Comparison, PipelineResult, Timing, audit_spirv};
pub use camera::{Camera, Intrinsics, Motion, ResolvedCamera, Sequence, Viewpoint};
pub use gpu::{DeviceKind, Feature};
pub use passes::debug::DebugView;
pub use passes::user::Pass;
pub use render::{
    Background, ColorOutput, Counts, Denoiser, DeviceInfo, DeviceOptions, Devices, Lighting,
    Pipeline, RenderPlan, Renderer, Session, Settings, Sky, Sun, Tonemap, Triptych, limit_threads,
};
pub use scene::{
    AnimationInfo, CameraInfo, InstanceInfo, Light, LightId, LoadOptions, Material, MaterialId,
    Mesh, Model, ObjectId, Scene, Statistics, Texture, TextureId,
};
pub use triptych_base::error::{Error, ErrorKind, Result};
pub use triptych_picture::{
    AnimatedImage, Aov, Backplate, Difference, FileDifference, FolderDifference, Picture,
    Thresholds,
};
pub use triptych_scene::{AlphaMode, ColorSpace, LightKind};
pub use triptych_spirv::{Finding, Location, Rule};
