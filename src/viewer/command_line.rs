//! Builds the `triptych render` command line that reproduces the image in the window.

use std::path::Path;

use triptych_picture::Aov;
use triptych_scene::rig::Clip;

use super::choices::Choices;
use super::playback::Playback;
use crate::render::{Background, Denoiser, DeviceOptions, Settings, Sky};

/// The command line, quoted for a POSIX shell. Flags at `render`'s defaults are left out.
pub fn command_line(choices: &Choices, device: &DeviceOptions, output: &str) -> String {
    let Choices { model, settings, aov, .. } = choices;
    let (camera, default) = (&settings.camera, Settings::default());
    let mut words = vec!["triptych render".to_owned()];
    words.extend(model.path.as_deref().map(path));
    let mut flag = |name: &str, value: Option<String>| {
        words.extend(
            value.map(|text| format!("--{name}{}{text}", if text.is_empty() { "" } else { "=" })),
        );
    };
    let switch = |is_on: bool| is_on.then(String::new);

    flag("size", Some(format!("{}x{}", settings.size[0], settings.size[1])));
    for (name, point) in [("eye", camera.eye), ("target", camera.target), ("up", camera.up)] {
        flag(name, point.map(|[x, y, z]| format!("{x},{y},{z}")));
    }
    flag("fov", camera.fov.map(|fov| fov.to_string()));
    if let Some(Playback { clip, seconds: Some(seconds), .. }) =
        choices.active.as_ref().map(|active| active.playback)
    {
        flag("time", Some(seconds.to_string()));
        flag(
            "animation",
            match clip {
                Clip::One(index) => non_default(index, 0).map(|index| index.to_string()),
                Clip::All => Some("all".into()),
            },
        );
    } else if choices.active.as_ref().is_some_and(|active| active.model().animations().is_empty()) {
        flag(
            "time",
            non_default(settings.time, 0.0)
                .filter(|_| !settings.passes.is_empty())
                .map(|time| time.to_string()),
        );
    }
    flag("variant", model.variant.as_deref().map(quoted));
    flag("ortho", switch(camera.ortho));
    flag("z-up", switch(camera.z_up));
    flag(
        if settings.triptych.is_some() { "triptych" } else { "pipeline" },
        names(settings.pipelines()),
    );
    flag("difference", switch(settings.shows_difference()));
    flag("aov", non_default(aov, &Aov::Color).and_then(|&aov| names(&[aov])));
    flag(
        "lighting",
        non_default(settings.lighting, default.lighting).and_then(|lighting| names(&[lighting])),
    );
    flag("bounces", settings.bounces.map(|bounces| bounces.to_string()));
    flag("clamp", settings.clamp.map(|clamp| clamp.to_string()));
    if settings.denoise
        && settings.has_traced_lighting()
        && (!settings.is_realtime() || settings.denoiser == Denoiser::None)
    {
        flag("denoise", switch(true));
        flag(
            "denoiser",
            non_default(settings.denoiser, default.denoiser)
                .and_then(|denoiser| names(&[denoiser])),
        );
    }
    flag("env", non_default(&settings.sky, &default.sky).map(sky));
    flag(
        "env-rotation",
        non_default(settings.env_rotation, default.env_rotation).map(|angle| angle.to_string()),
    );
    flag(
        "env-intensity",
        non_default(settings.env_intensity, default.env_intensity).map(|factor| factor.to_string()),
    );
    flag("sun", settings.sun.and_then(|sun| names(&[sun.azimuth, sun.elevation, sun.irradiance])));
    flag("ground", switch(settings.ground));
    flag(
        "aperture",
        non_default(settings.aperture, default.aperture).map(|radius| radius.to_string()),
    );
    flag("focus", settings.focus.map(|distance| distance.to_string()));
    flag("background", non_default(settings.background, default.background).map(background));
    flag("samples", settings.samples.map(|samples| samples.to_string()));
    flag("seed", non_default(settings.seed, default.seed).map(|seed| seed.to_string()));
    flag(
        "anisotropy",
        non_default(settings.anisotropy, default.anisotropy)
            .map(|anisotropy| anisotropy.to_string()),
    );
    flag(
        "tonemap",
        non_default(settings.tonemap, default.tonemap).and_then(|tonemap| names(&[tonemap])),
    );
    flag(
        "exposure",
        non_default(settings.exposure, default.exposure).map(|stops| stops.to_string()),
    );
    flag("grid", choices.load_options.grid.map(|side| side.to_string()));
    flag(
        "lod-error",
        non_default(choices.wanted_lod_error(), default.lod_error).map(|error| error.to_string()),
    );
    flag("point-size", settings.point_size.map(|pixels| pixels.to_string()));
    flag(
        "line-width",
        non_default(settings.line_width, default.line_width).map(|pixels| pixels.to_string()),
    );
    flag("no-cull", switch(!settings.cull));
    for (index, pass) in settings.passes.iter().enumerate() {
        flag("pass", Some(path(&pass.files()[0])));
        // With several files, each value names its own by its place.
        let file =
            if settings.passes.len() > 1 { format!("{}.", index + 1) } else { String::new() };
        for (param, value) in pass
            .program
            .block
            .params
            .iter()
            .zip(&pass.values)
            .filter(|(param, value)| param.default != **value)
        {
            flag("set", names(value).map(|value| format!("{file}{}={value}", param.name)));
        }
    }
    flag("debug-view", settings.debug_view.map(|view| view.to_string()));
    flag("dump", settings.dump.as_deref().map(quoted));
    flag("device", device.device.as_deref().map(quoted));
    flag("disable", names(&device.disable));
    format!("{} -o {}", words.join(" "), quoted(output))
}

fn names(values: &[impl ToString]) -> Option<String> {
    values.iter().map(ToString::to_string).reduce(|list, name| format!("{list},{name}"))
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
