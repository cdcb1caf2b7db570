//! Warns of settings that have no effect, and of a picture that is blank, black or washed out.

mod blank;
mod meter;
mod unaffected;
mod unused;

use blank::ProjectedArea;
pub use meter::Meter;
use triptych_picture::{Aov, Picture};
use triptych_scene::FlatScene;
use unaffected::{warn_of_missing_primitives, warn_of_unaffected};
use unused::warn_of_unused;
#[cfg(feature = "viewer")]
pub use unused::warn_of_unused_lens;

use super::method::Layout;
use super::{Background, RenderPlan, Settings, Tonemap};

/// Warns of the settings that will not show in these AOVs of this scene.
pub fn warn_of_ignored(scene: &FlatScene, settings: &Settings, aovs: &[Aov]) {
    warn_of_unused(settings, aovs);
    warn_of_missing_primitives(scene, settings);
    if aovs.contains(&Aov::Color) {
        warn_of_unaffected(scene, settings);
    }
}

/// Whether a colour picture that has only its 8-bit display image looks blank or badly exposed, so
/// that [`warn`] needs it drawn again with HDR values. One that is mostly mid-tones is sound.
pub(super) fn needs_floats(picture: &Picture, plan: &RenderPlan) -> bool {
    if has_values(picture) {
        return false;
    }
    let display = picture.rgba8();
    let is_covered = |&&[red, green, blue, alpha]: &&[u8; 4]| {
        alpha > 0 && plan.background != Background::Color([red, green, blue])
    };
    // The filmic tone curves map a radiance of 2 to far below white.
    let min_washed_out =
        if matches!(plan.tonemap, Tonemap::Aces | Tonemap::Agx) { 200 } else { 245 };
    let (mut covered, mut dark, mut bright) = (0, 0, 0);
    for &[red, green, blue, _] in
        display.iter().step_by((display.len() >> 14) | 1).filter(is_covered)
    {
        let peak = red.max(green).max(blue);
        (covered, dark, bright) =
            (covered + 1, dark + u32::from(peak < 56), bright + u32::from(peak > min_washed_out));
    }
    // Splats have no exposure.
    covered == 0 || !plan.has_splats && (8 * dark >= 7 * covered || 5 * bright >= covered)
}

/// Warns if the pictures of one view show nothing, or if the exposure does not suit their colour.
pub(super) fn warn(scene: &FlatScene, plan: &RenderPlan, pictures: &[Picture]) {
    if let Layout::Difference(_) = plan.method.layout {
        return;
    }
    // Colour says the most, and an attribute that may be zero on a surface says the least.
    let rank = |picture: &&Picture| {
        (picture.aov() != Aov::Color, picture.aov() != Aov::Depth && !picture.aov().is_index())
    };
    let picture = pictures.iter().min_by_key(rank).filter(|picture| has_values(picture));
    // A scene with nothing in it is blank as it should be.
    let Some(picture) = picture.filter(|_| scene.instance_count() > 0) else { return };
    let is_blank = match picture.floats() {
        Some(_) if picture.aov() == Aov::Color => {
            let meter = Meter::of(picture, plan.background);
            let warning = meter.warning(plan.exposure).filter(|_| plan.warns_of_exposure);
            warning.inspect(|warning| log::warn!("{warning}"));
            meter.is_empty()
        }
        Some(values) => values.iter().all(|&value| value == 0.0),
        _ => picture.ids().is_some_and(|ids| ids.iter().all(|&id| id < 0)),
    };
    if is_blank {
        let is_certain = rank(&picture) != (true, true);
        let cause = ProjectedArea::of(scene, plan).cause_of_blank(is_certain);
        cause.inspect(|cause| log::warn!("the picture is blank: {cause}"));
    }
}

fn has_values(picture: &Picture) -> bool {
    picture.floats().is_some() || picture.ids().is_some()
}
