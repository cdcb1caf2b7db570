//! `triptych compare`

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use triptych_picture::report;

use super::args::{DrawingArgs, chosen_pipelines};
use super::inputs::Inputs;
use super::values::choice;
use super::{Outcome, print};
use crate::render::{Agreement, Pipeline, Rendering, Settings};

/// The number of frames that each pipeline's time is the median of.
const TIMED_FRAMES: usize = 1;

#[derive(clap::Args)]
pub struct Compare {
    /// The pipelines to compare; the first is the reference [default: all that are available]
    #[arg(long, value_name = "A,B,...", value_parser = choice::<Pipeline>(), value_delimiter = ',')]
    pipelines: Vec<Pipeline>,
    /// Write DIR/index.html, a self-contained page with the images and heat maps
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    drawing: DrawingArgs,
}

/// One pipeline's result. The reference pipeline is compared with itself.
struct PipelineResult {
    name: String,
    rendering: Rendering,
    milliseconds: f64,
    agreement: Agreement,
}

struct Comparison {
    model: String,
    device: String,
    entries: Vec<PipelineResult>,
    /// Each unavailable pipeline's name, and the reason.
    unavailable: Vec<(String, String)>,
}

impl Compare {
    pub(super) fn run(self) -> Result<Outcome> {
        let mut settings = self.drawing.settings()?;
        ensure!(self.pipelines.len() != 1, "--pipelines: it takes two or more to compare");
        if let Some(folder) = &self.report {
            let inputs = Inputs::of_drawing(self.drawing.model.as_deref(), &settings.sky);
            inputs.check_output(&folder.join("index.html")).context("--report")?;
        }
        let (scene, mut renderer) = self.drawing.start(&mut settings)?;
        let mut entries: Vec<PipelineResult> = Vec::new();
        let pipelines = chosen_pipelines(&self.pipelines, &renderer, &settings)?;
        if let (1, Some(reason)) = (pipelines.len(), renderer.unsupported_reason(Pipeline::Compute))
        {
            bail!("there is nothing to compare the cpu pipeline with: {reason}");
        }
        for pipeline in pipelines {
            let settings = Settings { pipeline, ..settings.clone() };
            let milliseconds = renderer.bench(&scene, &settings, TIMED_FRAMES)?.frame;
            let rendering = Rendering::new(&mut renderer, &scene, settings)?;
            let reference = entries.first().map_or(&rendering, |first| &first.rendering);
            let agreement = rendering.agreement_with(reference, &mut renderer, &scene)?;
            entries.push(PipelineResult {
                name: pipeline.to_string(),
                rendering,
                milliseconds,
                agreement,
            });
        }
        let missing = Pipeline::ALL.iter().filter_map(|&pipeline| {
            Some((pipeline.to_string(), renderer.unsupported_reason(pipeline)?))
        });
        let unavailable = missing.filter(|_| self.pipelines.is_empty()).collect();
        let comparison = Comparison {
            model: scene.name,
            device: renderer.device_name().into(),
            entries,
            unavailable,
        };
        renderer.close()?;

        if self.json { print::json(&comparison.json()) } else { print::line(comparison.text()) }?;
        if let Some(folder) = &self.report {
            comparison.report().save(folder)?;
            print::note(format_args!("Wrote {}", folder.join("index.html").display()));
        }
        Ok(Outcome::of(comparison.is_same()))
    }
}

impl Comparison {
    fn is_same(&self) -> bool {
        self.entries.iter().all(|entry| entry.agreement.fault.is_none())
    }

    fn text(&self) -> String {
        let mut rows = vec![
            ["pipeline", "same triangle", "same depth", "FLIP", "frame"].map(String::from).to_vec(),
        ];
        let mut notes = Vec::new();
        for PipelineResult { name, milliseconds, agreement, .. } in &self.entries {
            let [triangle, depth] = [agreement.same_triangle, agreement.same_depth]
                .map(|fraction| format!("{:.3} %", fraction * 100.0));
            let flip = format!("{:.5}", agreement.difference.mean_flip());
            rows.push(vec![name.clone(), triangle, depth, flip, format!("{milliseconds:.2} ms")]);
            notes.extend(agreement.fault.iter().map(|fault| format!("{name} disagrees: {fault}")));
        }
        if notes.is_empty() {
            let judges_color =
                self.entries[1..].iter().all(|entry| entry.agreement.unjudged_reason.is_none());
            notes.push(format!("{}.", report::agreement(self.entries.len(), judges_color)));
        }
        let missing = self
            .unavailable
            .iter()
            .map(|(name, reason)| format!("{name} is not available: {reason}"));
        let unjudged =
            self.entries[1..].iter().filter_map(|PipelineResult { name, agreement, .. }| {
                Some(format!(
                    "{name} is judged only by depth and IDs: {}",
                    agreement.unjudged_reason.as_ref()?
                ))
            });
        let heading =
            format!("{} on {}, against {}", self.model, self.device, self.entries[0].name);
        [heading, print::table(&rows)]
            .into_iter()
            .chain(missing)
            .chain(unjudged)
            .chain(notes)
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn json(&self) -> serde_json::Value {
        let results =
            self.entries.iter().map(|PipelineResult { name, milliseconds, agreement, .. }| {
                json!({
                    "pipeline": name,
                    "same": agreement.fault.is_none(),
                    "reason": agreement.fault,
                    "color_judged": agreement.unjudged_reason.is_none(),
                    "same_triangle": agreement.same_triangle,
                    "same_depth": agreement.same_depth,
                    "mean_flip": agreement.difference.mean_flip(),
                    "frame_ms": milliseconds,
                })
            });
        let unavailable = self
            .unavailable
            .iter()
            .map(|(name, reason)| json!({ "pipeline": name, "reason": reason }));
        json!({
            "device": self.device,
            "same": self.is_same(),
            "reference": self.entries[0].name,
            "results": results.collect::<Vec<_>>(),
            "unavailable": unavailable.collect::<Vec<_>>(),
        })
    }

    fn report(&self) -> report::Report<'_> {
        let pipelines = self.entries.iter().enumerate().map(|(index, entry)| report::Pipeline {
            name: &entry.name,
            picture: &entry.rendering.color,
            milliseconds: entry.milliseconds,
            comparison: (index > 0).then(|| report::Comparison {
                heatmap: entry.agreement.difference.heatmap(),
                same_triangle: entry.agreement.same_triangle,
                same_depth: entry.agreement.same_depth,
                mean_flip: entry.agreement.difference.mean_flip(),
                fault: entry.agreement.fault.clone(),
                unjudged_reason: entry.agreement.unjudged_reason.clone(),
            }),
        });
        report::Report {
            title: &self.model,
            device: &self.device,
            same: self.is_same(),
            pipelines: pipelines.collect(),
            unavailable: self
                .unavailable
                .iter()
                .map(|(name, reason)| report::Unavailable { name, reason })
                .collect(),
        }
    }
}
