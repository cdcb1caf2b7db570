//! Warns of settings that do not act on a scene's points, lines or splats.

use triptych_pass::{At, PassKind, Use};
use triptych_scene::{FlatScene, Topology};

use crate::passes::debug::DebugView;
use crate::render::{Settings, Tonemap};

/// Warns of sizes for a kind of primitive that the scene does not have.
pub fn warn_of_missing_primitives(scene: &FlatScene, settings: &Settings) {
    let sizes = [
        (settings.point_size.is_some(), "point_size", Topology::Points, "points"),
        (settings.line_width != Settings::LINE_WIDTH, "line_width", Topology::Lines, "lines"),
    ];
    for (is_set, field, wanted, name) in sizes {
        if is_set && !scene.has_topology(|topology| topology == wanted) {
            log::warn!("`Settings::{field}` does nothing: the scene has no {name}");
        }
    }
}

pub fn warn_of_unaffected(scene: &FlatScene, settings: &Settings) {
    if scene.has_topology(|topology| topology != Topology::Triangles) {
        warn_of_what_takes_triangles(settings);
    }
    if settings.has_traced_lighting()
        && scene.has_topology(|topology| matches!(topology, Topology::Points | Topology::Lines))
    {
        log::warn!(
            "`Settings::lighting`: rays do not hit points and lines, so those cast no shadow"
        );
    }
    if scene.has_splats() {
        warn_of_what_precedes_splats(settings, !scene.has_surfaces());
    }
}

fn warn_of_what_takes_triangles(settings: &Settings) {
    if settings.ground {
        log::warn!("`Settings::ground`: points, lines and splats cast no shadow");
    }
    if let Some(view @ (DebugView::Wireframe | DebugView::Overdraw | DebugView::TriangleSize)) =
        settings.debug_view
    {
        log::warn!(
            "`Settings::debug_view` {view} is of triangles, and not of points, lines or splats"
        );
    }
    for pass in &settings.passes {
        let (block, file) = (&pass.program.block, pass.files()[0].display());
        let draws_scene = |kind| matches!(kind, PassKind::Raster(raster) if raster.count.is_none());
        if block.passes.iter().any(|pass| draws_scene(pass.kind)) {
            log::warn!("{file} draws the scene's triangles, and not its points, lines or splats");
        }
        if block.uses.contains(&Use::Rays) {
            log::warn!("{file} traces rays, which do not hit points, lines or splats");
        }
    }
}

/// Where there are surfaces too, light and tone are for them, and so are warned of only if the splats are alone.
fn warn_of_what_precedes_splats(settings: &Settings, is_alone: bool) {
    let unaffected = [
        (settings.aperture > 0.0, "`Settings::aperture`"),
        (
            settings.passes.iter().any(|pass| pass.program.block.at == At::Linear),
            "a pass before the tone curve",
        ),
        (is_alone && settings.has_traced_lighting(), "`Settings::lighting`"),
        (is_alone && settings.taa, "`Settings::taa`"),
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
