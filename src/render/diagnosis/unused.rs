//! Warns of settings that the other settings leave with nothing to do.

use triptych_pass::At;
use triptych_picture::Aov;

use crate::camera::SETTINGS_TARGET as TARGET;
use crate::passes::user::unread;
use crate::render::{ColorOutput, Denoiser, Lighting, Pipeline, Settings, Tonemap};

/// Warns of the settings that change none of these AOVs. One set of settings may serve for colour and, in another
/// call, for the other AOVs, so light that those do not show is no mistake.
pub fn warn_of_unused(settings: &Settings, aovs: &[Aov]) {
    if !settings.history && (settings.taa || aovs.contains(&Aov::Motion)) {
        log::warn!(target: TARGET, "TAA and motion vectors have no frame before without `Settings::history`");
    }
    let names_both = settings.pipeline != Pipeline::Auto && settings.triptych.is_some();
    warn_of_each(&[(names_both, "pipeline")], "in a triptych");
    warn_of_each(
        &[(settings.lod_error > 0.0 && !settings.allows_lod(), "lod_error")],
        "with rays or traced lighting, which take the exact geometry",
    );
    settings.camera.warn_of_unused_fov();
    warn_of_unseen_passes(settings, aovs);
    if !aovs.contains(&Aov::Color) {
        return;
    }
    warn_of_unused_lens(settings);
    let has_only_height = !settings.ground && settings.ground_height.is_some();
    warn_of_each(&[(has_only_height, "ground_height")], "without `Settings::ground`");
    let Settings { lighting, denoise, denoiser, .. } = *settings;
    let of_display = [
        (settings.exposure != 0.0, "exposure"),
        (!matches!(settings.tonemap, Tonemap::Neutral | Tonemap::None), "tonemap"),
    ];
    if settings.color_output == ColorOutput::Floats && settings.dump.is_none() {
        warn_of_each(&of_display, "to radiance, and shows only in an 8-bit picture, such as a PNG");
    }
    if settings.shows_difference() {
        let unused = [
            (lighting != Lighting::Direct, "lighting"),
            (settings.samples.is_some_and(|samples| samples > 1), "samples"),
            (settings.aperture > 0.0, "aperture"),
            (settings.taa, "taa"),
            (settings.sun.is_some(), "sun"),
            (settings.ground, "ground"),
        ];
        warn_of_each(
            &[&unused[..], &of_display].concat(),
            "with `Triptych::shows_difference`, whose picture is one unlit sample",
        );
    }
    if lighting == Lighting::Direct {
        let unused = [
            (denoise && denoiser == Denoiser::default(), "denoise"),
            (denoiser != Denoiser::default(), "denoiser"),
            (settings.bounces.is_some(), "bounces"),
            (settings.clamp.is_some(), "clamp"),
        ];
        warn_of_each(&unused, "with `Settings::lighting` direct");
    }
    if settings.is_realtime() && denoise && denoiser != Denoiser::None {
        log::warn!(
            target: TARGET,
            "`Settings::lighting` realtime has a denoiser of its own, which only `Settings::denoiser` none changes"
        );
    }
}

pub fn warn_of_unused_lens(settings: &Settings) {
    let is_pinhole = settings.aperture == 0.0;
    warn_of_each(
        &[(is_pinhole && settings.focus.is_some(), "focus")],
        "without `Settings::aperture`",
    );
    warn_of_each(
        &[(!is_pinhole && settings.samples == Some(1), "aperture")],
        "with `Settings::samples` 1",
    );
}

fn warn_of_each(fields: &[(bool, &str)], reason: &str) {
    for (_, field) in fields.iter().filter(|(is_unused, _)| *is_unused) {
        log::warn!(target: TARGET, "`Settings::{field}` does nothing {reason}");
    }
}

/// Warns of passes whose work shows in none of the outputs.
fn warn_of_unseen_passes(settings: &Settings, aovs: &[Aov]) {
    for pass in unread(&settings.passes).filter(|_| settings.dump.is_none()) {
        let file = pass.files()[0].display();
        log::warn!(target: TARGET, "{file} does not write `color`, and no other file reads its images");
    }
    if let (Some(setting), false) = (settings.needs_graph(), aovs.contains(&Aov::Color)) {
        log::warn!(target: TARGET, "{setting} changes only the output color, which has not been asked for");
    } else if settings.color_output == ColorOutput::Floats && settings.dump.is_none() {
        let passes = settings.passes.iter().filter(|pass| pass.program.block.at == At::Display);
        let names = passes.map(|pass| pass.files()[0].display().to_string());
        for name in names.chain(settings.debug_view.map(|_| "`Settings::debug_view`".into())) {
            log::warn!(
                target: TARGET,
                "{name} runs after the tone curve, so it shows only in an 8-bit picture, such as a PNG"
            );
        }
    }
}
