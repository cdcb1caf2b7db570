//! `triptych render`

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::args::{Drawing, PipelineArgs};
use super::{Outcome, print};
use crate::picture::{Aov, Picture, check_destination, holds_values, save_all};
use crate::render::{DeviceOptions, Renderer, Settings, Triptych, Vulkan};
use crate::viewer::labels;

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
    /// Write a RenderDoc capture of the last frame
    #[arg(long, value_name = "FILE.rdc")]
    capture: Option<PathBuf>,
    #[command(flatten)]
    pipelines: PipelineArgs,
    #[command(flatten)]
    drawing: Drawing,
}

impl Render {
    pub(super) fn run(self) -> Result<Outcome> {
        let mut settings = self.pipelines.apply(self.drawing.settings()?);
        let paths = self.destinations()?;
        settings.keeps_values = paths.iter().any(|path| holds_values(path));
        let options =
            DeviceOptions { capture: self.capture.clone(), ..self.drawing.device_options() };
        let pictures = match settings.triptych {
            Some(triptych) => self.three_ways(&options, &settings, triptych)?,
            None => {
                let (scene, mut renderer) = self.drawing.load_during(|| {
                    let mut renderer = Renderer::new(&options)?;
                    renderer.prepare(&settings, &self.aov).map(|()| renderer)
                })?;
                let pictures = renderer.render_aovs(&scene, &settings, &self.aov)?;
                print::why_cpu(renderer.why_cpu(&settings));
                renderer.close()?;
                pictures
            }
        };
        save_all(&paths.into_iter().zip(&pictures).collect::<Vec<_>>())?;
        Ok(Outcome::Done)
    }

    fn three_ways(
        &self,
        options: &DeviceOptions,
        settings: &Settings,
        triptych: Triptych,
    ) -> Result<Vec<Picture>> {
        let (scene, mut vulkan) = self.drawing.load_during(|| Vulkan::new(options))?;
        let (mut pictures, panels) =
            vulkan.render_triptych(&scene, settings, triptych, &self.aov)?;
        for picture in &mut pictures {
            let shows_difference = triptych.shows_difference && picture.aov == Aov::Color;
            labels::onto(picture, &mut vulkan, panels, shows_difference)?;
        }
        vulkan.close()?;
        Ok(pictures)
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
