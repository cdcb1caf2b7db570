//! `triptych view`, and `triptych` with no command.

use std::path::PathBuf;

#[cfg(feature = "viewer")]
use anyhow::Context;
use anyhow::Result;
#[cfg(feature = "viewer")]
use anyhow::ensure;

use super::Outcome;
use super::args::{DrawingArgs, PipelineArgs};
#[cfg(feature = "viewer")]
use super::values::Exposure;
use super::values::choice;
use crate::Aov;
#[cfg(feature = "viewer")]
use crate::DeviceOptions;

#[cfg(feature = "viewer")]
const DEFAULT_ANISOTROPY: u32 = 16;

#[derive(clap::Args)]
#[command(mut_arg("size", |arg| arg.help("The window size in pixels [default: 1280x720]")))]
#[command(mut_arg("lighting", |arg| arg.help("The lighting model [default: realtime on a GPU that traces rays, else direct]")))]
#[command(mut_arg("samples", |arg| arg.help("Samples per pixel to accumulate while the camera is still [default: 16, or 256 with traced lighting]")))]
#[command(mut_arg("anisotropy", |arg| arg.help("The maximum anisotropy of texture filtering, up to 16 [default: 16]")))]
#[command(mut_arg("exposure", |arg| arg.help("The exposure in stops; auto meters the model's pixels [default: auto if the scene has lights or the light is traced, else 0]")))]
#[command(mut_arg("lod_error", |arg| arg.help("The screen-space error that LOD selection allows rasterizers [default: 1; 0 in the triptych]")))]
pub struct View {
    /// Reload the model whenever its files change
    #[arg(long)]
    watch: bool,
    /// Start with the side panel hidden
    #[arg(long)]
    no_panel: bool,
    /// Print frame and device memory statistics each time the viewer goes idle
    #[arg(short, long)]
    verbose: bool,
    /// The output (AOV) to show
    #[arg(long, value_name = "NAME", value_parser = choice::<Aov>(), default_value = "color")]
    aov: Aov,
    /// Write a RenderDoc capture of the first finished image; F12 takes more
    #[arg(long, value_name = "FILE.rdc")]
    capture: Option<PathBuf>,
    #[command(flatten)]
    pipelines: PipelineArgs,
    #[command(flatten)]
    passes: super::passes::PassArgs,
    #[command(flatten)]
    drawing: DrawingArgs,
}

impl View {
    #[cfg(not(feature = "viewer"))]
    pub(super) fn run(self) -> Result<Outcome> {
        anyhow::bail!("this build lacks the feature `viewer`; `triptych render -o FILE` needs none")
    }

    #[cfg(feature = "viewer")]
    pub(super) fn run(self) -> Result<Outcome> {
        use crate::viewer::{self, ModelSource, Options};

        let Self { watch, no_panel, verbose, aov, capture, pipelines, passes, drawing } = self;
        let mut settings = passes.apply(pipelines.apply(drawing.settings()?))?;
        settings.anisotropy = drawing.picture.anisotropy.unwrap_or(DEFAULT_ANISOTROPY);
        crate::render::warn_of_unused_lens(&settings);
        if settings.backplate.take().is_some() {
            log::warn!("--background: the viewer shows no photo; `render` does");
        }
        if settings.camera.intrinsics.is_some() {
            log::warn!("--intrinsics: the viewer keeps only their vertical field of view");
        }
        ensure!(drawing.model.is_some() || !watch, "--watch needs a model to watch");
        // A mistyped subcommand is parsed as a model, and should get an error, not a window.
        if let Some(model) = &drawing.model {
            model.metadata().with_context(|| match model.extension() {
                Some(_) => format!("cannot load {}", model.display()),
                None => format!("{} is no command (see --help), and no model", model.display()),
            })?;
        }
        if let Some(capture) = &capture {
            let inputs = drawing.inputs(drawing.model.as_deref(), &settings);
            inputs.check_output(capture).context("--capture")?;
        }
        super::signals::listen()?;
        if verbose {
            super::warnings::be_verbose();
        }
        viewer::run(Options {
            device: DeviceOptions { capture, ..drawing.device_options() },
            load_options: drawing.load_options(),
            lod_error: drawing.picture.lod_error,
            model: ModelSource { path: drawing.model, variant: drawing.variant },
            chooses_lighting: drawing.picture.lighting.is_none(),
            meters_exposure: drawing.picture.exposure.map(|exposure| exposure == Exposure::Auto),
            initial_animation: (drawing.animation, drawing.time),
            settings,
            aov,
            window_size: drawing.picture.size,
            watches: watch,
            shows_panel: !no_panel,
        })?;
        Ok(Outcome::Done)
    }
}
