//! The structs and constants that host and shaders share.
//!
//! Each is written once, marked `SHARED` in `shaders/`; build.rs generates this side.

pub use generated::*;
pub use triptych_scene::shared::*;

#[allow(unused_parens, clippy::unnecessary_cast, reason = "array lengths are any GLSL expression")]
#[cfg_attr(
    not(feature = "viewer"),
    expect(dead_code, reason = "only legends need the debug colours")
)]
mod generated {
    use std::mem::offset_of;

    use bytemuck::{Pod, Zeroable};
    use triptych_scene::shared::*;

    include!(concat!(env!("OUT_DIR"), "/shared.rs"));
}
