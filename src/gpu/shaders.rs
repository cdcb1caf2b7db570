//! Every shader, compiled by build.rs: `shaders/cull/scan.comp` is [`CULL_SCAN`].

use ash::vk::ShaderStageFlags as Stage;

use super::Shader;

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));

/// What the shaders were made from, as fingerprints that change when the source does.
#[cfg(any(test, feature = "hot-reload"))]
pub struct Built {
    pub shaders: &'static [(&'static Shader, u64)],
    /// Each `SHARED` struct and constant.
    pub shared: &'static [(&'static str, u64)],
}

#[cfg(any(test, feature = "hot-reload"))]
pub static BUILT: Built = include!(concat!(env!("OUT_DIR"), "/built.rs"));
