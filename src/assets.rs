//! The files that the program embeds. The `make_assets` example generates them.

use glam::Vec2;
use triptych_import::sky;
use triptych_scene::{FloatImage, PrefilteredEnvironment};

/// The built-in scene, as a GLB file.
pub const COURTYARD: &[u8] = include_bytes!("../assets/scene.glb");

/// The built-in environment map.
pub fn studio() -> PrefilteredEnvironment {
    sky::studio(include_bytes!("../assets/studio.exr"))
}

/// The split-sum table of GGX's directional albedo.
pub fn brdf_lut() -> Vec<Vec2> {
    sky::brdf_lut(include_bytes!("../assets/brdf.bin"))
}

/// [`brdf_lut`], with the directional albedo of sheen in the third channel.
pub fn directional_albedos() -> FloatImage {
    let texels = brdf_lut().into_iter().zip(sky::sheen_lut(include_bytes!("../assets/sheen.bin")));
    let (side, texels) = (sky::BRDF_LUT_SIZE as u32, texels.map(|(ggx, sheen)| ggx.extend(sheen)));
    FloatImage { width: side, height: side, texels: texels.collect() }
}
