//! From the files under `shaders/` to audited SPIR-V, and to the Rust side of `SHARED` structs.

mod compile;
pub mod external;
mod layout;
#[cfg(any(test, feature = "compile"))]
mod linked;
mod patch_nonuniform;
mod shared;
mod sources;
mod stage;

pub use compile::{Compiler, patch_and_audit};
pub use layout::Layouts;
pub use shared::Declarations;
pub use sources::{Sources, included};
pub use stage::Stage;
