//! The flags of users' passes, and of the views into a frame.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::values::choice;
use crate::{DebugView, Pass, Settings};

#[derive(clap::Args)]
pub struct PassArgs {
    /// Run the passes of a .glsl, .slang or .spv file, on Vulkan; repeat it for more, in order
    #[arg(long = "pass", value_name = "FILE")]
    pub passes: Vec<PathBuf>,
    /// Set a parameter of the passes: a number, true or false, or X,Y,Z. FILE.NAME sets that of
    /// one file, by its name without the extension
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    values: Vec<(String, Vec<f64>)>,
    /// Show a property of the scene in place of the 8-bit picture, on Vulkan
    #[arg(long, value_name = "VIEW", value_parser = choice::<DebugView>())]
    debug_view: Option<DebugView>,
}

impl PassArgs {
    /// Compiles the passes, and adds them to the settings.
    pub fn apply(&self, settings: Settings) -> Result<Settings> {
        let mut passes = self.passes.iter().map(Pass::load).collect::<Result<Vec<_>, _>>()?;
        for (name, value) in &self.values {
            set(&mut passes, name, value).with_context(|| format!("--set {name}"))?;
        }
        let settings = Settings { passes, debug_view: self.debug_view, ..settings };
        settings.check()?;
        Ok(settings)
    }
}

/// Sets a parameter in each file that has it. The name may start with a file's stem, or with its place from 1.
fn set(passes: &mut [Pass], name: &str, value: &[f64]) -> Result<()> {
    let (file, param) =
        name.rsplit_once('.').map_or((None, name), |(file, param)| (Some(file), param));
    let (mut is_found, mut choices) = (false, Vec::new());
    for (place, pass) in (1_u32..).zip(passes) {
        let stem = pass.files()[0].file_stem().unwrap_or_default().to_string_lossy().into_owned();
        choices.extend(pass.params().map(|(name, _)| format!("{stem}.{name}")));
        if file.is_none_or(|file| file == stem || file == place.to_string())
            && pass.params().any(|(name, _)| name == param)
        {
            pass.set(param, value)?;
            is_found = true;
        }
    }
    ensure!(is_found || !choices.is_empty(), "no --pass has any parameter");
    ensure!(is_found, "there is no such parameter; the passes have {}", choices.join(", "));
    Ok(())
}

fn assignment(text: &str) -> Result<(String, Vec<f64>), &'static str> {
    let number =
        |part: &str| part.trim().parse().ok().or(part.trim().parse::<bool>().ok().map(f64::from));
    let parsed = text.split_once('=').and_then(|(name, value)| {
        Some((
            name.trim().to_owned(),
            value.trim().trim_matches(['[', ']']).split(',').map(number).collect::<Option<_>>()?,
        ))
    });
    parsed.ok_or("expected a name and a value, as in density=0.2, tint=1,0.5,0 or visible=true")
}
