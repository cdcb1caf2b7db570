//! `triptych render`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::args::{Drawing, PipelineArgs};
use super::frames::FrameArgs;
use super::pattern::Pattern;
use super::progress::Progress;
use super::values::choice;
use super::{Outcome, print};
use crate::picture::{Aov, Picture, holds_values, save_all};
use crate::render::sequence::{Motion, Sequence};
use crate::render::{DeviceOptions, Renderer, Settings};
#[cfg(not(feature = "viewer"))]
use crate::render::{Panel, Vulkan};
use crate::scene::Scene;
use crate::scene::rig::Clip;
#[cfg(feature = "viewer")]
use crate::viewer::labels::onto as label;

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
        value_parser = choice::<Aov>(),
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
    renderer: Option<Renderer>,
    progress: Arc<Progress>,
    /// How many models have been dealt with.
    done: usize,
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
        let start = || {
            let mut renderer = Renderer::new(&options)?;
            renderer.prepare(&settings, &self.aov).map(|()| renderer)
        };
        let (first, renderer) =
            rayon::join(|| self.drawing.load(models[0], Some(&self.aov)), start);
        if settings.traces_light() {
            progress.catch_ctrl_c()?;
        }
        let mut batch = Batch { pattern, settings, renderer: Some(renderer?), progress, done: 0 };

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
        batch.renderer.take().map_or(Ok(()), Renderer::close)?;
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
        let Batch { pattern, settings, renderer, progress, done } = batch;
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
            let pictures = draw(
                renderer.as_mut().context("the device has been closed")?,
                &scene,
                &settings,
                &self.aov,
            )?;
            // What closing brings to light still fails the run before its last file is written.
            renderer.take_if(|_| is_last_model && frame == last).map_or(Ok(()), Renderer::close)?;
            save_all(&paths.into_iter().zip(&pictures).collect::<Vec<_>>())?;
            if progress.interruption().is_some() {
                break;
            }
        }
        Ok(())
    }
}

fn draw(
    renderer: &mut Renderer,
    scene: &Scene,
    settings: &Settings,
    aovs: &[Aov],
) -> Result<Vec<Picture>> {
    let Some(triptych) = settings.triptych else {
        static TOLD: std::sync::Once = std::sync::Once::new();
        let pictures = renderer.render_aovs(scene, settings, aovs)?;
        if let why @ Some(_) = renderer.choose(settings, Some(scene))?.why_cpu {
            TOLD.call_once(|| print::why_cpu(why));
        }
        return Ok(pictures);
    };
    let vulkan = renderer.vulkan_mut()?;
    let (mut pictures, panels) = vulkan.render_triptych(scene, settings, triptych, aovs)?;
    for picture in &mut pictures {
        let shows_difference = triptych.shows_difference && picture.aov == Aov::Color;
        label(picture, vulkan, panels, shows_difference)?;
    }
    Ok(pictures)
}

/// Lettering is the viewer's work, so without it the names go to the terminal.
#[cfg(not(feature = "viewer"))]
fn label(_: &mut Picture, _: &mut Vulkan, panels: [Panel; 3], _: bool) -> Result<()> {
    let [left, middle, right] = panels.map(|panel| panel.pipeline);
    print::note(format_args!("From left to right: {left}, {middle}, {right}"));
    Ok(())
}
