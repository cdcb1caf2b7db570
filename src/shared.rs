//! The structs and constants that host and shaders share.
//!
//! Each is written once, marked `SHARED` in `shaders/`; build.rs generates this side.

use bytemuck::{Pod, Zeroable};

macro_rules! descriptor_indices {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(u32);

        impl Default for $name {
            fn default() -> Self {
                Self(NONE)
            }
        }

        impl DescriptorIndex for $name {
            fn of_slot(slot: u32) -> Self {
                Self(slot)
            }

            fn slot(self) -> u32 {
                self.0
            }
        }
    )*};
}

/// A place in one of the bindless set's arrays. The default names nothing.
pub trait DescriptorIndex: Copy + Default {
    /// For the bindless set, and the lists that stand for it in the CPU pipeline. Passes get their
    /// indices by declaring what they access.
    fn of_slot(slot: u32) -> Self;

    fn slot(self) -> u32;
}

descriptor_indices! {
    /// A sampled image.
    SampledIndex,
    /// A sampler.
    SamplerIndex,
    /// A storage image.
    StorageIndex,
    /// A storage buffer.
    BufferIndex,
    /// A top-level acceleration structure.
    AccelIndex
}

pub use generated::*;

#[allow(unused_parens, clippy::unnecessary_cast, reason = "array lengths are any GLSL expression")]
mod generated {
    use std::mem::offset_of;

    use super::*;

    include!(concat!(env!("OUT_DIR"), "/shared.rs"));
}
