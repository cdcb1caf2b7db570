//! `triptych render`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::args::{Drawing, PipelineArgs};
use super::frames::FrameArgs;
use super::pattern::Pattern;
use super::progress::Progress;
use super::{Outcome, print};
use crate::picture::{Aov, Picture, holds_values, save_all};
use crate::render::sequence::{Motion, Sequence};
use crate::render::{DeviceOptions, Renderer, Settings, Triptych, Vulkan};
use crate::scene::Scene;
use crate::scene::rig::Clip;
use crate::viewer::labels;

#[derive(clap::Args)]
#[command(override_usage = "triptych render [OPTIONS] --output <FILE> [MODEL]...")]
#[command(mut_arg("model", |arg| arg.help("glTF, OBJ, PLY or STL files; one that fails does not stop \
    the others [default: the built-in scene]")))]
pub struct Render {
    /// A .png, .jpg, .exr or .npy file; {model}, {frame} and {aov} in it are filled in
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
    /// The models after the first
    #[arg(value_name = "MODEL", hide = true)]
    more: Vec<PathBuf>,
    #[command(flatten)]
    frames: FrameArgs,
}

/// What the models of one run share.
struct Batch<'a> {
    pattern: Pattern<'a>,
    settings: Settings,
    /// `None` once the last picture is drawn.
    artist: Option<Artist>,
    progress: Arc<Progress>,
    /// How many models have been dealt with.
    done: usize,
}

enum Artist {
    Alone(Box<Renderer>),
    Three(Box<Vulkan>, Triptych),
}

impl Render {
    pub(super) fn run(self) -> Result<Outcome> {
        let mut settings = self.pipelines.apply(self.drawing.settings()?);
        if !settings.traces_light()
            && (settings.denoise || settings.bounces.is_some() || settings.clamp.is_some())
        {
            log::warn!(
                "--denoise, --bounces and --clamp do nothing without --lighting hybrid or path"
            );
        }
        settings.keeps_values = holds_values(&self.output);
        let more = self.more.iter().map(|model| Some(model.as_path()));
        let models: Vec<_> = [self.drawing.model.as_deref()].into_iter().chain(more).collect();
        let pattern = Pattern { output: &self.output, aovs: &self.aov };
        pattern.check(&models, !self.frames.is_single())?;

        let is_long = models.len() > 1 || self.frames.is_sequence() || settings.traces_light();
        let progress = Progress::new(models.len(), is_long);
        let (capture, onlooker) = (self.capture.clone(), Some(progress.clone() as _));
        let options = DeviceOptions { capture, onlooker, ..self.drawing.device_options() };
        let start = || Artist::new(&options, &settings, &self.aov);
        let (first, artist) = rayon::join(|| self.drawing.load(models[0], Some(&self.aov)), start);
        if settings.traces_light() {
            progress.catch_ctrl_c()?;
        }
        let mut batch = Batch { pattern, settings, artist: Some(artist?), progress, done: 0 };

        let (mut first, mut failures) = (Some(first), 0);
        for (done, &model) in (1..).zip(&models) {
            let loaded = first.take().unwrap_or_else(|| self.drawing.load(model, Some(&self.aov)));
            let outcome = loaded.and_then(|(scene, clip)| {
                let outcome = self.render(&mut batch, model, scene, clip, done == models.len());
                match model.filter(|_| models.len() > 1) {
                    Some(path) => outcome.with_context(|| path.display().to_string()),
                    None => outcome,
                }
            });
            match outcome {
                Err(error) if models.len() > 1 => {
                    log::error!("{error:#}");
                    failures += 1;
                }
                outcome => outcome?,
            }
            batch.done = done;
            if let Some(interruption) = batch.progress.interruption() {
                log::warn!("{interruption}");
                return Ok(Outcome::Interrupted);
            }
        }
        batch.artist.take().map_or(Ok(()), Artist::close)?;
        if failures > 0 {
            bail!("{failures} of {} models failed", models.len());
        }
        Ok(Outcome::Done)
    }

    /// Renders and saves all of one model's frames.
    fn render(
        &self,
        batch: &mut Batch,
        model: Option<&Path>,
        mut scene: Scene,
        clip: Clip,
        is_last_model: bool,
    ) -> Result<()> {
        let FrameArgs { turntable, fps, .. } = self.frames;
        let motion = Motion { turntable, fps, start: self.drawing.time, clip };
        let Batch { pattern, settings, artist, progress, done } = batch;
        let sequence = Sequence::new(motion, &mut scene, &settings.camera, settings.aspect())?;
        let (first, last) = self.frames.among(sequence.count)?.into_inner();
        for frame in first..=last {
            let name = scene.name.escape_debug();
            progress.begin(
                *done,
                [frame - first, last - first + 1],
                match self.frames.is_sequence() {
                    true => format!("{name}, frame {frame} of {first}..{last}"),
                    false => name.to_string(),
                },
            );
            let paths = pattern.prepare(model, frame)?;
            if sequence.moment(frame).is_some() && (fps.is_some() || frame == first) {
                scene.pose_at(sequence.moment(frame));
            }
            let settings = Settings { camera: sequence.camera(frame), ..settings.clone() };
            let pictures = artist
                .as_mut()
                .context("the device has been closed")?
                .draw(&scene, &settings, &self.aov)?;
            // What closing brings to light still fails the run before its last file is written.
            artist.take_if(|_| is_last_model && frame == last).map_or(Ok(()), Artist::close)?;
            save_all(&paths.into_iter().zip(&pictures).collect::<Vec<_>>())?;
            if progress.interruption().is_some() {
                break;
            }
        }
        Ok(())
    }
}

impl Artist {
    fn new(options: &DeviceOptions, settings: &Settings, aovs: &[Aov]) -> Result<Self> {
        if let Some(triptych) = settings.triptych {
            return Ok(Self::Three(Vulkan::new(options)?.into(), triptych));
        }
        let mut renderer = Renderer::new(options)?;
        renderer.prepare(settings, aovs)?;
        Ok(Self::Alone(renderer.into()))
    }

    fn draw(&mut self, scene: &Scene, settings: &Settings, aovs: &[Aov]) -> Result<Vec<Picture>> {
        let (vulkan, triptych) = match self {
            Self::Three(vulkan, triptych) => (vulkan, *triptych),
            Self::Alone(renderer) => {
                static TOLD: std::sync::Once = std::sync::Once::new();
                let pictures = renderer.render_aovs(scene, settings, aovs)?;
                if renderer.settle(scene, settings)?.is_on_cpu() {
                    TOLD.call_once(|| print::why_cpu(renderer.why_cpu(settings)));
                }
                return Ok(pictures);
            }
        };
        let (mut pictures, panels) = vulkan.render_triptych(scene, settings, triptych, aovs)?;
        for picture in &mut pictures {
            let shows_difference = triptych.shows_difference && picture.aov == Aov::Color;
            labels::onto(picture, vulkan, panels, shows_difference)?;
        }
        Ok(pictures)
    }

    fn close(self) -> Result<()> {
        match self {
            Self::Alone(renderer) => renderer.close(),
            Self::Three(vulkan, _) => vulkan.close(),
        }
    }
}
