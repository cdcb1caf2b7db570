//! Builds the `triptych render` command line that reproduces the image in the window.

use std::path::Path;

use triptych_picture::Aov;
use triptych_scene::rig::Clip;

use super::choices::Choices;
use super::pass_files::changed_params;
use super::playback::Playback;
use crate::render::{Background, Denoiser, DeviceOptions, Settings, Sky};

/// The command line, quoted for a POSIX shell. Flags at `render`'s defaults are left out.
pub fn command_line(choices: &Choices, device: &DeviceOptions, output: &str) -> String {
    let Choices { model, settings, aov, .. } = choices;
    let (camera, default) = (&settings.camera, Settings::default());
    let mut words = vec!["triptych render".to_owned()];
    words.extend(model.path.as_deref().map(path));
    let mut flag = |name: &str, value: Option<String>| {
        words
            .extend(value.map(|value| {
                format!("--{name}{}{value}", if value.is_empty() { "" } else { "=" })
            }));
    };
    let switch = |is_on: bool| is_on.then(String::new);

    flag("size", Some(format!("{}x{}", settings.size[0], settings.size[1])));
    for (name, point) in [("eye", camera.eye), ("target", camera.target), ("up", camera.up)] {
        flag(name, point.map(|[x, y, z]| format!("{x},{y},{z}")));
    }
    flag("fov", camera.fov.map(text));
    if let Some(Playback { clip, seconds: Some(seconds), .. }) =
        choices.active.as_ref().map(|active| active.playback)
    {
        flag("time", Some(seconds.to_string()));
        flag(
            "animation",
            match clip {
                Clip::One(index) => changed(index, 0),
                Clip::All => Some("all".into()),
            },
        );
    } else if choices.active.as_ref().is_some_and(|active| active.model().animations().is_empty()) {
        flag("time", changed(settings.time, 0.0).filter(|_| !settings.passes.is_empty()));
    }
    flag("variant", model.variant.as_deref().map(quoted));
    flag("ortho", switch(camera.ortho));
    flag("z-up", switch(camera.z_up));
    flag(
        if settings.triptych.is_some() { "triptych" } else { "pipeline" },
        names(settings.pipelines()),
    );
    flag("difference", switch(settings.shows_difference()));
    flag("aov", changed(*aov, Aov::Color));
    flag("lighting", changed(settings.lighting, default.lighting));
    flag("bounces", settings.bounces.map(text));
    flag("clamp", settings.clamp.map(text));
    if settings.denoise
        && settings.has_traced_lighting()
        && (!settings.is_realtime() || settings.denoiser == Denoiser::None)
    {
        flag("denoise", switch(true));
        flag("denoiser", changed(settings.denoiser, default.denoiser));
    }
    flag("env", non_default(&settings.sky, &default.sky).map(sky));
    flag("env-rotation", changed(settings.env_rotation, default.env_rotation));
    flag("env-intensity", changed(settings.env_intensity, default.env_intensity));
    flag("sun", settings.sun.and_then(|sun| names(&[sun.azimuth, sun.elevation, sun.irradiance])));
    flag("ground", switch(settings.ground));
    flag("aperture", changed(settings.aperture, default.aperture));
    flag("focus", settings.focus.map(text));
    flag("background", non_default(settings.background, default.background).map(background));
    flag("samples", settings.samples.map(text));
    flag("seed", changed(settings.seed, default.seed));
    flag("anisotropy", changed(settings.anisotropy, default.anisotropy));
    flag("tonemap", changed(settings.tonemap, default.tonemap));
    flag("exposure", changed(settings.exposure, default.exposure));
    flag("grid", choices.load_options.grid.map(text));
    flag("lod-error", changed(choices.wanted_lod_error(), default.lod_error));
    flag("point-size", settings.point_size.map(text));
    flag("line-width", changed(settings.line_width, default.line_width));
    flag("no-cull", switch(!settings.cull));
    for (index, pass) in settings.passes.iter().enumerate() {
        flag("pass", Some(path(&pass.files()[0])));
        // With several files, each value names its own by its place.
        let file =
            if settings.passes.len() > 1 { format!("{}.", index + 1) } else { String::new() };
        for (name, value) in changed_params(pass) {
            flag("set", names(value).map(|value| format!("{file}{name}={value}")));
        }
    }
    flag("debug-view", settings.debug_view.map(text));
    flag("dump", settings.dump.as_deref().map(quoted));
    flag("device", device.device.as_deref().map(quoted));
    flag("disable", names(&device.disable));
    format!("{} -o {}", words.join(" "), quoted(output))
}

fn names(values: &[impl ToString]) -> Option<String> {
    values.iter().map(ToString::to_string).reduce(|list, name| format!("{list},{name}"))
}

fn text(value: impl ToString) -> String {
    value.to_string()
}

/// The text of a value that is not the default.
fn changed<T: PartialEq + ToString>(value: T, default: T) -> Option<String> {
    non_default(value, default).map(text)
}

fn non_default<T: PartialEq>(value: T, default: T) -> Option<T> {
    (value != default).then_some(value)
}

fn sky(sky: &Sky) -> String {
    match sky {
        Sky::Studio => "studio".into(),
        Sky::None => "none".into(),
        Sky::File(file) => path(file),
    }
}

fn background(background: Background) -> String {
    match background {
        Background::Color([red, green, blue]) => format!("'#{red:02x}{green:02x}{blue:02x}'"),
        Background::Sky => "env".into(),
        Background::Transparent => "transparent".into(),
    }
}

/// A quoted absolute path, since the command may be pasted in any folder.
fn path(path: &Path) -> String {
    quoted(&std::path::absolute(path).unwrap_or_else(|_| path.into()).to_string_lossy())
}

fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    if text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
