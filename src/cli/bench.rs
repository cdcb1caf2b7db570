//! `triptych bench`

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::args::DrawingArgs;
use super::values::choice;
use super::{Outcome, print};
use crate::{Counts, Pipeline, Timing};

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
    passes: super::passes::PassArgs,
    #[command(flatten)]
    drawing: DrawingArgs,
}

impl Bench {
    pub(super) fn run(self) -> Result<Outcome> {
        let mut settings = self.passes.apply(self.drawing.settings()?)?;
        if settings.samples.is_some_and(|samples| samples > 1) {
            log::warn!("--samples does nothing: each frame that is timed takes one");
        }
        let (scene, mut renderer) = self.drawing.start(&mut settings)?;
        let timings = renderer.bench(&scene, &settings, &self.pipelines, self.repeat.into())?;
        let device = match &timings[..] {
            [only] => {
                print::cpu_fallback(only.plan.cpu_fallback_reason());
                only.plan.device_name().to_owned()
            }
            _ => renderer.device_name().to_owned(),
        };
        renderer.close()?;

        let Counts { triangles, clusters, .. } = timings[0].total;
        if self.json {
            let results: Vec<_> = timings.iter().map(timing_json).collect();
            print::json(&json!({
                "device": device,
                "triangles": triangles,
                "clusters": clusters,
                "size": settings.size,
                "results": results,
            }))?;
        } else {
            let ([width, height], name) = (settings.size, scene.name());
            print::line(format_args!(
                "{name}, {triangles} triangles, at {width}x{height} on {device}"
            ))?;
            print::line(print::table(&Vec::from_iter(timings.iter().flat_map(timing_rows))))?;
        }
        Ok(Outcome::Done)
    }
}

fn timing_json(timing: &Timing) -> Value {
    let passes: Map<_, _> =
        timing.passes.iter().map(|(name, time)| (name.clone(), json!(time))).collect();
    let spreads = timing.passes.iter().zip(&timing.pass_spreads_ms);
    let spreads: Map<_, _> =
        spreads.map(|((name, _), spread)| (name.clone(), json!(spread))).collect();
    json!({
        "pipeline": timing.pipeline.to_string(),
        "frame_ms": timing.frame_ms,
        "visibility_ms": timing.visibility_ms,
        "passes": passes,
        "frame_spread_ms": timing.frame_spread_ms,
        "visibility_spread_ms": timing.visibility_spread_ms,
        "pass_spreads_ms": spreads,
        "drawn": timing.drawn.map(|Counts { instances, clusters, triangles, .. }| {
            json!({ "instances": instances, "clusters": clusters, "triangles": triangles })
        }),
    })
}

fn timing_rows(timing: &Timing) -> Vec<Vec<String>> {
    let pipeline = timing.pipeline;
    let row = |name: String, time: f64, spread: f64| {
        vec![name, format!("{time:.3} ms"), format!("IQR {spread:.3}")]
    };
    let totals = [
        Vec::new(),
        row(format!("{pipeline}: frame"), timing.frame_ms, timing.frame_spread_ms),
        row(format!("{pipeline}: visibility"), timing.visibility_ms, timing.visibility_spread_ms),
    ];
    let drawn = timing.drawn.into_iter().flat_map(|Counts { clusters, triangles, .. }| {
        [("clusters", clusters), ("triangles", triangles)]
            .map(|(what, count)| vec![format!("{pipeline}: {what} drawn"), count.to_string()])
    });
    totals
        .into_iter()
        .chain(
            timing
                .passes
                .iter()
                .zip(&timing.pass_spreads_ms)
                .map(|((name, time), &spread)| row(format!("  {name}"), *time, spread)),
        )
        .chain(drawn)
        .collect()
}
