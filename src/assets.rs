//! The files that the program embeds. The `make_assets` example generates them.

use triptych_import::sky;
use triptych_scene::{AlbedoTables, PrefilteredEnvironment};

/// The built-in scene, as a GLB file.
pub const COURTYARD: &[u8] = include_bytes!("../assets/scene.glb");

/// The built-in environment map.
pub fn studio() -> PrefilteredEnvironment {
    sky::studio(include_bytes!("../assets/studio.exr"))
}

/// The look-up tables of the BSDF's directional albedos.
pub fn albedo_tables() -> AlbedoTables {
    sky::albedo_tables(
        include_bytes!("../assets/brdf.bin"),
        include_bytes!("../assets/sheen.bin"),
        include_bytes!("../assets/glass.bin"),
    )
}
