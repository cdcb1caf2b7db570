//! Users' passes, from files that `triptych-pass` compiles. `docs/passes.md` is their manual.
//!
//! A `pass` is a file's `program` with values for its parameters. `effect` keeps what they need on the device, and
//! `chain` declares them in a frame's graph.

mod chain;
mod effect;
mod order;
mod pass;
mod program;
mod raster;

pub use chain::{Chain, ChainInputs, IndexTables};
pub use effect::UserPasses;
pub use order::{RADIANCE, check_order, unread};
pub use pass::Pass;
pub use program::PassProgram;
