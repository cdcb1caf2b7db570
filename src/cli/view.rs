//! `triptych view`, and `triptych` with no command.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::Outcome;
use super::args::{Drawing, PipelineArgs};
use super::values::{Exposure, choice};
use crate::picture::Aov;
use crate::render::DeviceOptions;

const ANISOTROPY: u32 = 16;

#[derive(clap::Args)]
#[command(mut_arg("size", |arg| arg.help("Of the window, in pixels [default: 1280x720]")))]
#[command(mut_arg("samples", |arg| arg.help("Samples in each pixel, once the camera rests [default: 16, or 256 with traced lighting]")))]
#[command(mut_arg("anisotropy", |arg| arg.help("Anisotropic filtering, up to 16 [default: 16]")))]
#[command(mut_arg("exposure", |arg| arg.help("Brightens the picture [default: auto if the scene has lights or the light is traced, else 0]")))]
#[command(mut_arg("lod_error", |arg| arg.help("How far rasterizers may simplify the geometry [default: 1; 0 in the triptych]")))]
pub struct View {
    /// Load the model again whenever its files change
    #[arg(long)]
    watch: bool,
    /// Start with the panel hidden
    #[arg(long)]
    no_panel: bool,
    /// Say what was drawn, and what the device holds, each time that the viewer comes to rest
    #[arg(short, long)]
    verbose: bool,
    /// What to show
    #[arg(long, value_name = "NAME", value_parser = choice::<Aov>(), default_value = "color")]
    aov: Aov,
    /// Write a RenderDoc capture of the first finished picture; F12 takes more
    #[arg(long, value_name = "FILE.rdc")]
    capture: Option<PathBuf>,
    #[command(flatten)]
    pipelines: PipelineArgs,
    #[command(flatten)]
    drawing: Drawing,
}

impl View {
    #[cfg(not(feature = "viewer"))]
    pub(super) fn run(self) -> Result<Outcome> {
        anyhow::bail!("this build lacks the feature `viewer`; `triptych render -o FILE` needs none")
    }

    #[cfg(feature = "viewer")]
    pub(super) fn run(self) -> Result<Outcome> {
        use crate::viewer::{self, Model, Options};

        let Self { watch, no_panel, verbose, aov, capture, pipelines, drawing } = self;
        let mut settings = pipelines.apply(drawing.settings()?);
        settings.anisotropy = drawing.picture.anisotropy.unwrap_or(ANISOTROPY);
        ensure!(drawing.model.is_some() || !watch, "--watch needs a model to watch");
        // A mistyped command ends up here too, and deserves better than a window.
        if let Some(model) = &drawing.model {
            model.metadata().with_context(|| match model.extension() {
                Some(_) => format!("cannot load {}", model.display()),
                None => format!("{} is no command (see --help), and no model", model.display()),
            })?;
        }
        if let Some(capture) = &capture {
            let inputs = super::inputs::Inputs::of_drawing(drawing.model.as_deref(), &settings.sky);
            inputs.check_output(capture).context("--capture")?;
        }
        super::signals::listen()?;
        if verbose {
            log::set_max_level(log::LevelFilter::Info);
        }
        viewer::run(Options {
            device: DeviceOptions { capture, ..drawing.device_options() },
            load_options: drawing.load_options(),
            lod_error: drawing.picture.lod_error,
            model: Model { path: drawing.model, variant: drawing.variant },
            meters_exposure: drawing.picture.exposure.map(|it| it == Exposure::Auto),
            opening: (drawing.animation, drawing.time),
            settings,
            aov,
            window_size: drawing.picture.size,
            watches: watch,
            shows_panel: !no_panel,
        })?;
        Ok(Outcome::Done)
    }
}
