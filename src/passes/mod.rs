//! The stages of a frame. Most modules hold one *effect*: a struct that owns its shaders and its
//! history images, and declares its passes. `shaders/` has a folder of the same name.
//!
//! [`compute`], [`mesh`], [`rt`], [`query`] and [`vertex`] each fill a visibility buffer: for every
//! pixel of the view's scissor, an instance and a triangle of its clustered order, or `NONE`. [`points`]
//! adds to any of them.

pub mod accel;
pub mod aov;
mod blas;
pub mod blend;
mod budget;
pub mod compute;
mod context;
pub mod cull;
pub mod debug;
pub mod denoise;
pub mod difference;
mod hardware;
pub mod hi_z;
pub mod history;
pub mod mesh;
pub mod occlusion;
#[cfg(feature = "viewer")]
pub mod overlay;
pub mod path;
pub mod points;
pub mod query;
pub mod realtime;
pub mod rt;
pub mod shade;
pub mod skin;
pub mod splats;
pub mod svgf;
pub mod taa;
pub mod tonemap;
pub mod upload;
pub mod user;
pub mod vertex;
mod visibility;

pub use budget::{Budget, Reports};
pub use context::ViewContext;
pub use visibility::VisibilityBuffer;
