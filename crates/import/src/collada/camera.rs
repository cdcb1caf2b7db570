//! The lens of a `<camera>`.

use anyhow::{Context, Result};
use triptych_scene::Lens;

use super::document::Tag;

/// Reads the vertical extent, or derives it from the horizontal one and the aspect ratio.
pub(super) fn lens(camera: Tag) -> Result<Lens> {
    let projection =
        camera.path(&["optics", "technique_common"]).and_then(|optics| optics.children().next());
    let projection = projection.context("it has no projection")?;
    let number = |name| projection.child(name)?.words().optional_number();
    let aspect = number("aspect_ratio").unwrap_or(1.0);
    let lens = if projection.name() == "orthographic" {
        let half_height = number("ymag").or_else(|| Some(number("xmag")? / aspect));
        half_height.map(|half_height| Lens::Orthographic { half_height })
    } else {
        let lens = |name| Some(Lens::Perspective { fov: number(name)?.to_radians() });
        lens("yfov").or_else(|| Some(lens("xfov")?.narrowed(aspect)))
    };
    lens.context("it has no field of view")
}
