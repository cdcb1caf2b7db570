//! Turns the settings that the library's messages name into the flags that the program's user typed.

/// The types whose fields have flags of the same names.
const SETTINGS: [&str; 6] =
    ["Settings", "Camera", "DeviceOptions", "LoadOptions", "Motion", "Thresholds"];

/// The settings whose flags have other names.
const RENAMED: [(&str, &str); 10] = [
    ("`Triptych::shows_difference`", "--difference"),
    ("`Settings::passes`", "--pass"),
    ("`DeviceOptions::shaders`", "TRIPTYCH_SHADERS"),
    ("`Settings::sky`", "--env"),
    ("`Camera::from_file`", "--camera"),
    ("`Motion::start`", "--time"),
    ("`Renderer::meter`", "--exposure auto"),
    ("`Pipeline::Cpu`", "--pipeline cpu"),
    ("`animation`", "--animation"),
    ("`pipelines`", "--pipelines"),
];

/// Rewrites a message, so that `` `Settings::lod_error` `` reads `--lod-error`.
pub fn name_flags(message: impl std::fmt::Display) -> String {
    let mut text = RENAMED
        .iter()
        .fold(format!("{message:#}"), |text, (setting, flag)| text.replace(setting, flag));
    for prefix in SETTINGS.map(|settings| format!("`{settings}::")) {
        let mut pieces = text.split(&prefix);
        let start = pieces.next().unwrap_or_default().to_owned();
        text = pieces.fold(start, |text, piece| match piece.split_once('`') {
            Some((field, rest)) => format!("{text}--{}{rest}", field.replace('_', "-")),
            None => format!("{text}{prefix}{piece}"),
        });
    }
    text
}
