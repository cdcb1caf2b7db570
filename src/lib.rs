//! Triptych draws one scene through interchangeable pipelines, and proves that they give one
//! picture.

mod import;
mod picture;
mod scene;

pub use picture::{Aov, Difference, Picture};
pub use scene::Scene;
