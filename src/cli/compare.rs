//! `triptych compare`

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::args::DrawingArgs;
use super::values::choice;
use super::{Outcome, print};
use crate::flags::name_flags;
use crate::{Comparison, Pipeline, PipelineResult};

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

impl Compare {
    pub(super) fn run(self) -> Result<Outcome> {
        let mut settings = self.drawing.settings()?;
        if let Some(folder) = &self.report {
            let inputs = self.drawing.inputs(self.drawing.model.as_deref(), &settings);
            inputs.check_output(&folder.join("index.html")).context("--report")?;
        }
        let (scene, mut renderer) = self.drawing.start(&mut settings)?;
        let mut comparison = renderer.compare(&scene, &settings, &self.pipelines)?;
        renderer.close()?;
        comparison.unavailable.iter_mut().for_each(|(_, reason)| *reason = name_flags(&reason));

        if self.json {
            print::json(&as_json(&comparison))
        } else {
            print::line(as_text(&comparison))
        }?;
        if let Some(folder) = &self.report {
            comparison.save_report(folder)?;
            print::note(format_args!("Wrote {}", folder.join("index.html").display()));
        }
        Ok(Outcome::of(comparison.is_same()))
    }
}

fn as_text(comparison: &Comparison) -> String {
    let Comparison { scene, device, results, unavailable, .. } = comparison;
    let mut rows = vec![
        ["pipeline", "same triangle", "same depth", "FLIP", "frame"].map(String::from).to_vec(),
    ];
    rows.extend(results.iter().map(|result| {
        let [triangle, depth] = [result.same_triangle, result.same_depth]
            .map(|fraction| format!("{:.3} %", fraction * 100.0));
        let flip = format!("{:.5}", result.difference.mean_flip());
        vec![
            result.pipeline.to_string(),
            triangle,
            depth,
            flip,
            format!("{:.2} ms", result.frame_ms),
        ]
    }));
    let mut lines =
        vec![format!("{scene} on {device}, against {}", results[0].pipeline), print::table(&rows)];
    lines.extend(
        unavailable
            .iter()
            .map(|(pipeline, reason)| format!("{pipeline} is not available: {reason}")),
    );
    lines.extend(results[1..].iter().filter_map(
        |PipelineResult { pipeline, unjudged_reason, .. }| {
            Some(format!(
                "{pipeline} is judged only by depth and IDs: {}",
                unjudged_reason.as_ref()?
            ))
        },
    ));
    lines.extend(results.iter().filter_map(|PipelineResult { pipeline, fault, .. }| {
        Some(format!("{pipeline} disagrees: {}", fault.as_ref()?))
    }));
    lines.extend(comparison.is_same().then(|| format!("{}.", comparison.verdict())));
    lines.join("\n")
}

fn as_json(comparison: &Comparison) -> serde_json::Value {
    let results = comparison.results.iter().map(|result| {
        json!({
            "pipeline": result.pipeline.to_string(),
            "same": result.fault.is_none(),
            "reason": result.fault,
            "color_judged": result.unjudged_reason.is_none(),
            "same_triangle": result.same_triangle,
            "same_depth": result.same_depth,
            "mean_flip": result.difference.mean_flip(),
            "frame_ms": result.frame_ms,
        })
    });
    let unavailable = comparison
        .unavailable
        .iter()
        .map(|(pipeline, reason)| json!({ "pipeline": pipeline.to_string(), "reason": reason }));
    json!({
        "device": comparison.device,
        "same": comparison.is_same(),
        "reference": comparison.results[0].pipeline.to_string(),
        "results": results.collect::<Vec<_>>(),
        "unavailable": unavailable.collect::<Vec<_>>(),
    })
}
