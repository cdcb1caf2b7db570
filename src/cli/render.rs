//! `triptych render`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::args::Drawing;
use super::{Outcome, print};
use crate::picture::{Aov, check_destination, save_all};
use crate::render::{DeviceOptions, Pipeline, Renderer, Settings};
use crate::scene::Scene;

#[derive(clap::Args)]
pub struct Render {
    /// A .png, .jpg, .exr or .npy file; {model} and {aov} in it are filled in
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What to write, a file for each
    #[arg(
        long,
        value_name = "NAME,...",
        value_enum,
        value_delimiter = ',',
        default_value = "color"
    )]
    aov: Vec<Aov>,
    /// How to find the triangle that each pixel sees
    #[arg(long, value_enum, default_value_t)]
    pipeline: Pipeline,
    #[command(flatten)]
    drawing: Drawing,
}

impl Render {
    pub(super) fn run(self) -> Result<Outcome> {
        let settings = Settings { pipeline: self.pipeline, ..self.drawing.settings()? };
        let paths = self.destinations()?;
        let (scene, mut renderer) = self.drawing.start()?;
        let pictures = renderer.render_aovs(&scene, &settings, &self.aov)?;
        renderer.close()?;
        save_all(&paths.into_iter().zip(&pictures).collect::<Vec<_>>())?;
        Ok(Outcome::Done)
    }

    /// A file for each output, known to be writable before any time is spent on rendering.
    fn destinations(&self) -> Result<Vec<PathBuf>> {
        let (model, mut paths) = (self.drawing.model_name(), Vec::new());
        for (index, aov) in self.aov.iter().enumerate() {
            ensure!(!self.aov[..index].contains(aov), "--aov names {} twice", aov.name());
            let path = match self.output.to_str() {
                // The model's name goes in last, as it may hold braces itself.
                Some(pattern) => {
                    pattern.replace("{aov}", &aov.name()).replace("{model}", &model).into()
                }
                None => self.output.clone(),
            };
            if paths.contains(&path) {
                bail!(
                    "-o {}: several outputs need {{aov}} in the name, to tell them apart",
                    self.output.display()
                );
            }
            check_destination(&path)?;
            paths.push(path);
        }
        Ok(paths)
    }
}

/// What a bare `triptych` does. Nobody named the file, so it takes a name that is free.
pub(super) fn first_picture() -> Result<Outcome> {
    let numbered = (2..).map(|number| format!("triptych-{number}.png"));
    let mut names = std::iter::once("triptych.png".to_owned()).chain(numbered);
    let name = names.find(|name| Path::new(name).symlink_metadata().is_err()).unwrap_or_default();
    check_destination(name.as_ref())?;

    let mut renderer = Renderer::new(&DeviceOptions::default())?;
    let settings = Settings::default();
    renderer.render(&Scene::built_in(), &settings)?.save(&name)?;
    let pipeline = renderer.resolve(settings.pipeline)?;
    print::line(format_args!(
        "Wrote {name}: the built-in scene, by the {pipeline} pipeline on {}.",
        renderer.device_name()
    ))?;
    print::note("For a model of your own: triptych render MODEL -o FILE. See triptych --help.");
    Ok(Outcome::Done)
}
