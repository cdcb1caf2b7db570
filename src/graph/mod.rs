//! The render graph: passes declare their accesses; barriers and memory aliasing follow from them.
//!
//! - [`Graph`] and [`Pass`] declare a frame.
//! - `plan` turns declarations into steps, barriers and a memory layout. It is a pure function.
//! - `check` proves a plan free of hazards, and shares no reasoning with `plan`.
//! - [`Executor`] creates the resources and records the commands.

mod builds;
mod check;
mod copy;
mod declare;
mod describe;
mod draw;
mod entry;
mod execute;
mod inspect;
mod model;
#[cfg(feature = "viewer")]
mod paint;
mod pass;
mod placement;
mod plan;
mod record;
#[cfg(test)]
mod tests;
mod transient;

pub use declare::{Blases, Buffer, Graph, Image, Persistent, Readback, Static, Tlas};
pub use describe::Description;
pub use draw::{Call, Draw, Load};
pub use execute::{Executor, Finished, Submitted};
pub use inspect::NamedImage;
#[cfg(feature = "viewer")]
pub use paint::DrawCommand;
pub use pass::Pass;
pub use record::PassTime;
