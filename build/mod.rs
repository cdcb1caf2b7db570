//! From the files under `shaders/` to audited SPIR-V. Both build.rs and hot reload include this.

mod compile;
mod layout;
mod patch_nonuniform;
mod shared;
mod sources;

pub use compile::{Compiler, stage_of};
pub use layout::Layouts;
pub use shared::Declarations;
pub use sources::Sources;
