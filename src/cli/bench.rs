//! `triptych bench`

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::args::{DrawingArgs, chosen_pipelines};
use super::values::choice;
use super::{Outcome, print};
use crate::render::{Counts, Pipeline, Settings, Timing};

#[derive(clap::Args)]
pub struct Bench {
    /// The pipelines to time [default: all that are available]
    #[arg(long, value_name = "A,B,...", value_parser = choice::<Pipeline>(), value_delimiter = ',')]
    pipelines: Vec<Pipeline>,
    /// The number of frames to take the median of; each renders one sample per pixel
    #[arg(long, value_name = "N", default_value_t = 9, value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    drawing: DrawingArgs,
}

impl Bench {
    pub(super) fn run(self) -> Result<Outcome> {
        let mut settings = self.drawing.settings()?;
        let (scene, mut renderer) = self.drawing.start(&mut settings)?;
        let pipelines = chosen_pipelines(&self.pipelines, &renderer, &settings)?;
        if pipelines == [Pipeline::Cpu] && self.pipelines != pipelines {
            print::cpu_fallback(renderer.choose(&settings, None)?.cpu_fallback_reason);
        }
        let (device, triangles) =
            (renderer.name_for(&pipelines).to_owned(), scene.triangle_count());
        let mut timings = Vec::new();
        for pipeline in pipelines {
            let settings = Settings { pipeline, ..settings.clone() };
            timings.push((pipeline, renderer.bench(&scene, &settings, self.repeat.into())?));
        }
        renderer.close()?;

        if self.json {
            let results: Vec<_> =
                timings.iter().map(|(pipeline, timing)| timing_json(*pipeline, timing)).collect();
            print::json(
                &json!({ "device": device, "triangles": triangles, "clusters": Counts::of(&scene).clusters, "size": settings.size, "results": results }),
            )?;
        } else {
            let [width, height] = settings.size;
            print::line(format_args!(
                "{}, {triangles} triangles, at {width}x{height} on {device}",
                scene.name
            ))?;
            print::line(print::table(
                &timings
                    .iter()
                    .flat_map(|(pipeline, timing)| timing_rows(*pipeline, timing))
                    .collect::<Vec<_>>(),
            ))?;
        }
        Ok(Outcome::Done)
    }
}

fn timing_json(pipeline: Pipeline, timing: &Timing) -> Value {
    let passes: Map<_, _> =
        timing.passes.iter().map(|(name, time)| (name.clone(), json!(time))).collect();
    json!({
        "pipeline": pipeline.to_string(),
        "frame_ms": timing.frame,
        "visibility_ms": timing.visibility,
        "passes": passes,
        "drawn": timing.drawn,
    })
}

fn timing_rows(pipeline: Pipeline, timing: &Timing) -> Vec<Vec<String>> {
    let row = |name: String, time: f64| vec![name, format!("{time:.3} ms")];
    let totals = [
        Vec::new(),
        row(format!("{pipeline}: frame"), timing.frame),
        row(format!("{pipeline}: visibility"), timing.visibility),
    ];
    let drawn = timing.drawn.into_iter().flat_map(|Counts { clusters, triangles, .. }| {
        [("clusters", clusters), ("triangles", triangles)]
            .map(|(what, count)| vec![format!("{pipeline}: {what} drawn"), count.to_string()])
    });
    totals
        .into_iter()
        .chain(timing.passes.iter().map(|(name, time)| row(format!("  {name}"), *time)))
        .chain(drawn)
        .collect()
}
