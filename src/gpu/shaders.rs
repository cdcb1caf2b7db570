//! Every shader, compiled by build.rs: `shaders/cull/scan.comp` is [`CULL_SCAN`].

use ash::vk::ShaderStageFlags as Stage;

use super::Shader;

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
