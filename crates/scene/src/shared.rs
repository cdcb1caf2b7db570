//! The structs and constants that the CPU pipeline shares with the shaders.
//!
//! Each is written once, marked `SHARED` in `shaders/shared/`; build.rs generates this side.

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

/// An index into one of the bindless descriptor set's arrays. The default is `NONE`.
pub trait DescriptorIndex: Copy + Default {
    /// Wraps a raw array index. Only the bindless set and the CPU pipeline's emulation of it call
    /// this: passes get their indices by declaring what they access.
    fn of_slot(slot: u32) -> Self;

    fn slot(self) -> u32;
}

descriptor_indices! {
    /// The descriptor index of a sampled image.
    SampledIndex,
    /// The descriptor index of a sampler.
    SamplerIndex,
    /// The descriptor index of a storage image.
    StorageIndex,
    /// The descriptor index of a storage buffer.
    BufferIndex,
    /// The descriptor index of a top-level acceleration structure (TLAS).
    AccelIndex
}

pub use generated::*;

#[allow(unused_parens, clippy::unnecessary_cast, reason = "array lengths are any GLSL expression")]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/shared.rs"));
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_has_the_same_declarations_as_a_checkout() {
        let generated = include_str!(concat!(env!("OUT_DIR"), "/shared.rs"));
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/packaged.rs");
        if std::env::var_os("TRIPTYCH_UPDATE_GOLDEN").is_some() {
            std::fs::write(path, generated).unwrap();
        }
        let is_current = std::fs::read_to_string(path).unwrap() == generated;
        assert!(is_current, "shaders/shared/ has changed: run this with TRIPTYCH_UPDATE_GOLDEN=1");
    }
}
