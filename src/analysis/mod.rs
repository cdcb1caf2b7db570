//! Measuring renders: comparing pipelines, timing them, metering exposure, and auditing shaders.

mod agreement;
mod audit;
mod bench;
mod compare;
mod metering;
mod selection;

pub use audit::audit_spirv;
pub use bench::Timing;
pub use compare::{Comparison, PipelineResult};
