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
//! [`Renderer::render_aovs`] gives depths, normals and IDs too, and [`Picture::diff`] judges
//! whether two pictures show the same. Warnings go through [`log`], and work is spread over
//! `rayon`'s current pool.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `viewer`, the default | The program's window. The library does not need it |
//! | `hot-reload` | The viewer rebuilds a shader when it is saved. Links shaderc |
//! | `shaderc-from-source` | The build compiles its own shaderc, whatever the system has |

#![warn(missing_docs)]
#![cfg_attr(not(test), warn(unused_crate_dependencies))]
#![cfg_attr(
    not(feature = "viewer"),
    allow(dead_code, unused_imports, reason = "the rest serves the viewer")
)]

// `cli` is public only for `main.rs`, and is no part of the API.
mod assets;
#[doc(hidden)]
pub mod cli;
mod gpu;
mod graph;
mod passes;
mod render;
mod scene;
mod shared;
#[cfg(feature = "viewer")]
mod viewer;

pub use render::{
    Background, Camera, DeviceOptions, Feature, Lighting, Pipeline, Renderer, Settings, Sky,
    Tonemap,
};
pub use scene::Scene;
pub use triptych_base::error::{Error, ErrorKind, Result};
pub use triptych_import::Mesh;
pub use triptych_picture::{Aov, Difference, Picture};
