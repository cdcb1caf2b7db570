//! `triptych render`

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Once;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::json;

use super::args::{DrawingArgs, PipelineArgs};
use super::frames::FrameArgs;
use super::inputs::Inputs;
use super::outputs::{OutputArgs, Outputs};
use super::pattern::BatchModel;
use super::progress::Progress;
use super::saver::Saver;
use super::{Outcome, print, warnings};
use crate::flags::name_flags;
use crate::{
    Aov, DeviceOptions, ErrorKind, Lighting, Motion, RenderPlan, Renderer, Scene, Sequence,
    Settings, Viewpoint,
};

#[derive(clap::Args)]
#[command(override_usage = "triptych render [OPTIONS] --output <FILE> [MODEL]...")]
#[command(mut_arg("model", |arg| arg.index(1).help("glTF, FBX, COLLADA, OBJ, PLY, STL, 3MF, OFF, XYZ, SPZ or .splat files; \
    one that fails does not stop the others [default: the built-in scene]")))]
pub struct Render {
    #[command(flatten)]
    outputs: OutputArgs,
    /// Write this image of the render graph in place of color; an unknown name lists them
    #[arg(long, value_name = "NAME")]
    dump: Option<String>,
    /// Write a RenderDoc capture of the last frame
    #[arg(long, value_name = "FILE.rdc")]
    capture: Option<PathBuf>,
    /// Print JSON: each model's files, warnings, error, pipeline and time
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pipelines: PipelineArgs,
    #[command(flatten)]
    passes: super::passes::PassArgs,
    #[command(flatten)]
    drawing: DrawingArgs,
    /// The models after the first
    #[arg(value_name = "MODEL", index = 2, hide = true)]
    more: Vec<PathBuf>,
    #[command(flatten)]
    frames: FrameArgs,
}

/// The state that all models of one run share.
struct Batch<'a> {
    outputs: Outputs<'a>,
    /// The frames of `--views`.
    views: &'a [Viewpoint],
    settings: Settings,
    inputs: Inputs,
    /// The resolved paths of the files that models have claimed so far.
    claimed: HashSet<PathBuf>,
    /// The renderer, or `None` once the last image is rendered.
    renderer: Option<Renderer>,
    progress: Progress,
    model_count: usize,
}

/// One model's entry in the `--json` output.
#[derive(Default, Serialize)]
struct ModelReport {
    model: String,
    /// The files that were written.
    files: Vec<String>,
    warnings: Vec<String>,
    error: Option<String>,
    /// The pipeline that rendered, or a triptych's three, separated by commas.
    pipeline: Option<String>,
    /// The exposure in stops, as given or as metered.
    exposure: Option<f64>,
    /// Wall time, from the start of loading to the last file.
    time_ms: f64,
}

impl Render {
    pub(super) fn run(self) -> Result<Outcome> {
        let paths = self.more.iter().map(|path| Some(path.as_path()));
        let paths = [self.drawing.model.as_deref()].into_iter().chain(paths);
        let models: Vec<_> =
            paths.enumerate().map(|(index, path)| BatchModel { index, path }).collect();
        let views = &self.frames.load_views(self.drawing.picture.size)?;
        let outputs = self.outputs.resolve(&models, views, !self.frames.is_single(views))?;
        let (aovs, settings) = (&outputs.aovs.clone(), self.settings(&outputs)?);
        let mut inputs =
            self.drawing.inputs(models.iter().filter_map(|model| model.path), &settings);
        self.frames
            .views
            .iter()
            .for_each(|path| inputs.add(path, format!("the views {}", path.display())));
        if let Some(capture) = &self.capture {
            inputs.refuse_overwrite(capture).context("--capture")?;
        }
        // If a single still would overwrite an input, fail before loading its model.
        if let ([only], false, false) = (&models[..], self.frames.is_sequence(), self.json) {
            outputs.all_files(*only, [0, 0]).try_for_each(|path| inputs.refuse_overwrite(&path))?;
        }

        let is_batch = models.len() > 1;
        let is_long = is_batch || self.frames.is_sequence() || settings.has_traced_lighting();
        let progress = Progress::new(models.len(), is_long);
        let options =
            DeviceOptions { capture: self.capture.clone(), ..self.drawing.device_options() };
        let start_renderer = || {
            let mut renderer = Renderer::new(&options)?;
            renderer.prepare(&settings, aovs).map(|()| renderer)
        };
        let loaded_for = settings.clone();
        let load = |model: BatchModel| {
            warnings::begin_model(is_batch.then(|| model.label()).as_deref());
            (Instant::now(), self.drawing.load(model.path, Some(aovs), &loaded_for))
        };
        let (first, mut renderer) = rayon::join(|| load(models[0]), start_renderer);
        let mut first = Some(first);
        // If the model left the renderer no memory, drop it and retry: the model has to fail.
        if renderer.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutOfMemory) {
            first = None;
            renderer = start_renderer();
        }
        // A sequence must not get a frame with fewer samples, which a later run would take for finished.
        if settings.has_traced_lighting() && !self.frames.is_sequence() {
            progress.catch_ctrl_c()?;
        }
        let (renderer, claimed, model_count) = (Some(renderer?), HashSet::new(), models.len());
        let mut batch =
            Batch { outputs, views, settings, inputs, claimed, renderer, progress, model_count };

        let mut reports = Vec::new();
        for &model in &models {
            let (start, loaded) = first.take().unwrap_or_else(|| load(model));
            let mut report = ModelReport { model: model.label(), ..ModelReport::default() };
            let outcome = loaded.and_then(|scene| {
                let mut saver = Saver::new(self.frames.rate(), self.outputs.depth_scale);
                let rendered = self.render(&mut batch, model, scene, &mut report, &mut saver);
                let (written, saved) = saver.finish();
                report.files.extend(written.iter().map(|path| path.display().to_string()));
                let outcome = saved
                    .and(rendered)
                    .and_then(|views| batch.write_views(model, &views, &mut report));
                if is_batch { outcome.with_context(|| model.label()) } else { outcome }
            });
            batch.renderer.iter_mut().for_each(Renderer::release_scene);
            report.error = outcome.err().map(name_flags);
            report.error.iter().filter(|_| is_batch).for_each(|error| log::error!("{error}"));
            let interruption = batch.progress.interruption();
            interruption.iter().for_each(|interruption| log::warn!("{interruption}"));
            report.warnings = warnings::end_model();
            report.time_ms = start.elapsed().as_secs_f64() * 1e3;
            reports.push(report);
            if interruption.is_some() {
                break;
            }
        }
        self.finish(batch, &reports)
    }

    fn settings(&self, outputs: &Outputs) -> Result<Settings> {
        let aovs = &outputs.aovs;
        let settings = self.passes.apply(self.pipelines.apply(self.drawing.settings()?))?;
        let has_color = aovs.contains(&Aov::Color);
        let of_color = [
            (settings.lighting != Lighting::Direct, "--lighting"),
            (settings.sun.is_some(), "--sun"),
            (settings.ground, "--ground"),
            (settings.aperture > 0.0, "--aperture"),
            (settings.taa, "--taa"),
            (settings.triptych.is_some_and(|triptych| triptych.shows_difference), "--difference"),
        ];
        for (_, flag) in of_color.iter().filter(|(is_set, _)| *is_set && !has_color) {
            log::warn!("{flag} shows only in --aov color");
        }
        if self.frames.fps.is_none() {
            self.drawing.warn_of_unplayed_animation();
        }
        if !self.frames.is_sequence() && aovs.contains(&Aov::Motion) {
            log::warn!(
                "--aov motion is 0 without --turntable or --fps: a still has no frame before it"
            );
        }
        Ok(Settings {
            color_output: outputs.color_output(),
            history: settings.needs_history(aovs),
            dump: self.dump.clone(),
            ..settings
        })
    }

    /// Prints the reports, closes the device, and returns the run's outcome.
    fn finish(&self, batch: Batch, reports: &[ModelReport]) -> Result<Outcome> {
        let Batch { renderer, progress, model_count, .. } = batch;
        if self.json {
            print::json(&json!({ "models": reports, "warnings": warnings::of_run() }))?;
        }
        let errors: Vec<_> = reports.iter().filter_map(|report| report.error.as_ref()).collect();
        if let (1, [error]) = (model_count, &errors[..]) {
            bail!("{error}");
        }
        if progress.interruption().is_some() {
            return Ok(Outcome::Interrupted);
        }
        renderer.map_or(Ok(()), Renderer::close)?;
        ensure!(errors.is_empty(), "{} of {model_count} models failed", errors.len());
        Ok(Outcome::Done)
    }

    /// Renders all of one model's frames, and hands each to `saver`. Returns the cameras for `--write-views`.
    fn render(
        &self,
        batch: &mut Batch,
        model: BatchModel,
        mut scene: Scene,
        report: &mut ModelReport,
        saver: &mut Saver,
    ) -> Result<Vec<Viewpoint>> {
        let aovs = &batch.outputs.aovs.clone();
        let frames = self.frames.count().filter(|_| !batch.settings.passes.is_empty());
        let motion = self.frames.motion(Motion { frames, ..self.drawing.motion() }, batch.views);
        let sequence =
            Sequence::new(&mut scene, &motion, &batch.settings.camera, batch.settings.size)?;
        let (first, last) = self.frames.selected(sequence.frame_count())?.into_inner();
        batch.claim(model, [first, last])?;

        let exposure = match self.drawing.meters_exposure() && aovs.contains(&Aov::Color) {
            true => batch.meter(model, &mut scene, &sequence)?,
            false => batch.settings.exposure,
        };
        // Converted through decimal text, so that 0.1 does not widen to 0.10000000149.
        report.exposure = exposure.to_string().parse().ok();

        // The ground keeps still under an animation.
        let up = if batch.settings.camera.z_up { 2 } else { 1 };
        let ground_height = match batch.settings.ground && self.frames.fps.is_some() {
            true => Some(sequence.bounds(&mut scene)?[0][up]),
            false => None,
        };

        let Batch { outputs, views, settings, renderer, progress, model_count, .. } = batch;
        let settings_of = |scene: &mut Scene, frame: u32| {
            let camera = sequence.seek(scene, frame)?;
            let time = settings.time + (f64::from(frame) / self.frames.rate()) as f32;
            let view = views.get(frame as usize).filter(|_| settings.aperture > 0.0);
            anyhow::Ok(Settings {
                size: camera.intrinsics.map_or(settings.size, |intrinsics| intrinsics.size),
                focus: settings.focus.or(view.and_then(|view| view.focus)),
                camera,
                exposure,
                ground_height,
                time,
                frame,
                ..settings.clone()
            })
        };
        // Motion vectors lead to the frame before, whether or not this run writes that one.
        let may_need_motion = aovs.contains(&Aov::Motion) || !settings.passes.is_empty();
        if let (1.., true, Some(renderer)) = (first, may_need_motion, renderer.as_mut()) {
            let settings = Settings {
                passes: Vec::new(),
                debug_view: None,
                dump: None,
                ..settings_of(&mut scene, first - 1)?
            };
            let mut session = renderer.session(&scene, &settings, &[Aov::Motion])?;
            while session.step()? {}
        }
        let (views_file, mut taken) = (outputs.views_file(model), Vec::new());
        for frame in first..=last {
            let name = scene.name().escape_debug();
            progress.begin(
                model.index,
                [frame - first, last - first + 1],
                match self.frames.is_sequence() {
                    true => format!("{name}, frame {frame} of {first}..{last}"),
                    false => name.to_string(),
                },
            );

            let settings = settings_of(&mut scene, frame)?;
            let open_renderer = renderer.as_mut().context("the device has been closed")?;
            // An orbit's views are far apart, so only motion vectors can use the frame before.
            if self.frames.orbit.is_some() && !aovs.contains(&Aov::Motion) {
                open_renderer.clear_history();
            }
            let session = open_renderer.session(&scene, &settings, aovs)?;
            let plan = session.plan().clone();
            let pictures = progress.follow(session)?;
            report.pipeline = Some(announce(&plan));
            taken.extend(
                views_file
                    .iter()
                    .map(|file| outputs.name_files(plan.viewpoint(), model, frame, file)),
            );
            // Closing comes first, so that its errors fail the run before the last file is written.
            let is_last = model.index + 1 == *model_count && frame == last;
            renderer.take_if(|_| is_last).map_or(Ok(()), Renderer::close)?;
            if frame == last {
                saver.save_last(outputs.files(model, frame), pictures)?;
                break;
            }
            saver.save(outputs.files(model, frame), pictures)?;
        }
        Ok(taken)
    }
}

impl Batch<'_> {
    /// Meters one exposure for the whole sequence, whichever of its frames this run renders.
    fn meter(&mut self, model: BatchModel, scene: &mut Scene, sequence: &Sequence) -> Result<f32> {
        let renderer = self.renderer.as_mut().context("the device has been closed")?;
        self.progress.begin(
            model.index,
            [0, u32::MAX],
            format!("metering {}", scene.name().escape_debug()),
        );
        let stops = renderer.meter_sequence(scene, &self.settings, sequence)?;
        print::exposure(&model.label(), stops);
        Ok(stops)
    }

    fn write_views(
        &self,
        model: BatchModel,
        views: &[Viewpoint],
        report: &mut ModelReport,
    ) -> Result<()> {
        if let Some(path) = self.outputs.views_file(model) {
            Viewpoint::save_all(&path, views)?;
            report.files.push(path.display().to_string());
        }
        Ok(())
    }

    /// Makes sure that these frames' files can be written, and are neither inputs nor other outputs.
    fn claim(&mut self, model: BatchModel, frames: [u32; 2]) -> Result<()> {
        for path in self.outputs.all_files(model, frames) {
            let is_free = self.claimed.insert(self.inputs.check_output(&path)?);
            let advice =
                if self.views.is_empty() { "" } else { "; {frame} differs where {view} does not" };
            ensure!(
                is_free,
                "cannot write {}: two outputs go to this one file{advice}",
                path.display()
            );
        }
        Ok(())
    }
}

/// Says what the picture does not show of its plan, and returns the names of its pipelines.
fn announce(plan: &RenderPlan) -> String {
    static FALLBACK_NOTED: Once = Once::new();
    if let reason @ Some(_) = plan.cpu_fallback_reason() {
        FALLBACK_NOTED.call_once(|| print::cpu_fallback(reason));
    }
    let names: Vec<_> = plan.pipelines().iter().map(ToString::to_string).collect();
    // Drawing a triptych's labels needs the `viewer` feature.
    if names.len() > 1 && !cfg!(feature = "viewer") {
        print::note(format_args!("From left to right: {}", names.join(", ")));
    }
    names.join(",")
}
