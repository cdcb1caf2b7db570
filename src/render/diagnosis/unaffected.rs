//! Warns of settings that do not act on a scene's points, lines or splats.

use triptych_pass::At;
use triptych_scene::{FlatScene, Topology};

use crate::render::{Settings, Tonemap};

pub fn warn_of_unaffected(scene: &FlatScene, settings: &Settings) {
    if settings.ground && scene.has_topology(|topology| topology != Topology::Triangles) {
        log::warn!("`Settings::ground`: points, lines and splats cast no shadow");
    }
    if !scene.has_splats() {
        return;
    }
    // Where there are surfaces too, light and tone are for them.
    let is_alone = !scene.has_surfaces();
    let unaffected = [
        (settings.aperture > 0.0, "`Settings::aperture`"),
        (
            settings.passes.iter().any(|pass| pass.program.block.at == At::Linear),
            "a pass before the tone curve",
        ),
        (is_alone && settings.has_traced_lighting(), "`Settings::lighting`"),
        (is_alone && settings.sun.is_some(), "`Settings::sun`"),
        (is_alone && settings.exposure != 0.0, "`Settings::exposure`"),
        (
            is_alone && settings.tonemap != Tonemap::default() && settings.tonemap != Tonemap::None,
            "`Settings::tonemap`",
        ),
    ];
    for (_, setting) in unaffected.iter().filter(|(is_set, _)| *is_set) {
        log::warn!(
            "{setting} does not change Gaussian splats, which are blended as they were trained, after the tone curve"
        );
    }
}
