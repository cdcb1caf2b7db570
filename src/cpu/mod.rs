//! The CPU pipeline: the same picture as the shaders give, in SIMD on all cores, without Vulkan.
//!
//! Kernels are generic over the instruction set, which is chosen at run time. They round alike on
//! all of them, so a picture depends on neither the processor nor the number of threads.
#![allow(dead_code, unused_imports, reason = "the renderer does not use it yet")]

mod instances;
pub mod shade;
mod visibility;

pub use instances::{Instances, eye_from_object};
pub use visibility::Visibility;
