//! From the files under `shaders/` to audited SPIR-V, and to the Rust side of `SHARED` structs.

#[cfg(any(test, feature = "compile"))]
mod compile;
mod layout;
#[cfg(any(test, feature = "compile"))]
mod patch_nonuniform;
mod shared;
mod sources;
mod stage;

#[cfg(any(test, feature = "compile"))]
pub use compile::Compiler;
pub use layout::Layouts;
pub use shared::Declarations;
pub use sources::Sources;
pub use stage::Stage;
