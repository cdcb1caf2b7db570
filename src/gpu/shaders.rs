//! Every shader, compiled by build.rs: `shaders/cull/scan.comp` is [`CULL_SCAN`].

use triptych_spirv::glsl::Stage;

use super::Shader;

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));

/// Fingerprints of the sources that the shaders were built from, for hot reloading.
#[cfg(any(test, feature = "hot-reload"))]
pub struct Built {
    pub shaders: &'static [(&'static Shader, u64)],
    /// The fingerprint of each `SHARED` struct and constant.
    pub shared: &'static [(&'static str, u64)],
}

#[cfg(any(test, feature = "hot-reload"))]
pub static BUILT: Built = include!(concat!(env!("OUT_DIR"), "/built.rs"));
