//! Renders one view with several pipelines, and checks that they agree.

use std::path::Path;

use triptych_base::error::{Classify, ErrorKind, Result, error};
use triptych_picture::{Difference, Picture, report};

use super::agreement::{Agreement, Rendering};
use super::selection;
use crate::render::{Pipeline, Renderer, Settings};
use crate::scene::Scene;

/// The results of rendering one view with several pipelines, from [`Renderer::compare`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The name of the scene.
    pub scene: String,
    /// The name of the Vulkan device.
    pub device: String,
    /// Each pipeline's result. The first is the reference, and is compared with itself.
    pub results: Vec<PipelineResult>,
    /// The pipelines that were left out because they are not available, each with the reason.
    pub unavailable: Vec<(Pipeline, String)>,
}

/// One pipeline's picture, and how well it agrees with the reference's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PipelineResult {
    /// The pipeline that drew the picture.
    pub pipeline: Pipeline,
    /// The colour picture that the pipeline rendered.
    pub picture: Picture,
    /// The wall time of one frame of one sample, in milliseconds.
    pub frame_ms: f64,
    /// The fraction of the covered pixels that see the same triangle as in the reference pipeline.
    pub same_triangle: f64,
    /// The fraction of the covered pixels that have the same depth as in the reference pipeline.
    pub same_depth: f64,
    /// The difference between this pipeline's colour picture and the reference pipeline's, in which
    /// depth ties (z-fighting) count too.
    pub difference: Difference,
    /// Why the pipeline disagrees with the reference, if it does.
    pub fault: Option<String>,
    /// Why the pipeline is judged only by depth and IDs, and not by colour, if it is.
    pub unjudged_reason: Option<String>,
}

impl Renderer {
    /// Renders with each of `pipelines`, or if that is empty with all that are available, and judges
    /// each against the first. Pixels along edges and ties in depth are no disagreement.
    /// [`Settings::pipeline`] and [`Settings::triptych`] are not used.
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`], and if there are fewer than two pipelines.
    pub fn compare(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        pipelines: &[Pipeline],
    ) -> Result<Comparison> {
        if pipelines.len() == 1 {
            return Err(error(
                ErrorKind::InvalidInput,
                "`pipelines`: it takes two or more to compare",
            ));
        }
        let plans = selection::plans(self, scene, settings, pipelines)?;
        if let (1, Some(reason)) = (plans.len(), self.unsupported_reason(Pipeline::Compute)) {
            return Err(error(
                ErrorKind::Unsupported,
                format_args!("there is nothing to compare the cpu pipeline with: {reason}"),
            ));
        }
        let (mut reference, mut results) = (None, Vec::new());
        for plan in plans {
            let timing = self.time(scene, plan.clone(), 1)?;
            let rendering = Rendering::new(self, scene, plan)?;
            let Agreement { same_triangle, same_depth, difference, fault, unjudged_reason } =
                rendering.agreement_with(reference.as_ref().unwrap_or(&rendering), self, scene)?;
            let picture = match reference {
                Some(_) => rendering.color,
                None => reference.insert(rendering).color.clone(),
            };
            let (pipeline, frame_ms) = (timing.pipeline, timing.frame_ms);
            results.push(PipelineResult {
                pipeline,
                picture,
                frame_ms,
                same_triangle,
                same_depth,
                difference,
                fault,
                unjudged_reason,
            });
        }
        let left_out = if pipelines.is_empty() { Pipeline::ALL } else { &[] };
        let unavailable = left_out
            .iter()
            .filter_map(|&pipeline| Some((pipeline, self.unsupported_reason(pipeline)?)));
        Ok(Comparison {
            scene: scene.name().into(),
            device: self.device_name().into(),
            results,
            unavailable: unavailable.collect(),
        })
    }
}

impl Comparison {
    /// Whether every pipeline agrees with the reference.
    pub fn is_same(&self) -> bool {
        self.results.iter().all(|result| result.fault.is_none())
    }

    /// A short sentence on whether the pipelines agree. It claims the same picture only if colour
    /// was judged.
    pub fn verdict(&self) -> String {
        let judges_color =
            self.results.iter().skip(1).all(|result| result.unjudged_reason.is_none());
        report::verdict(self.is_same(), self.results.len(), judges_color)
    }

    /// Writes `index.html` in `folder`, which is made if need be: a self-contained page with the
    /// pictures and their heat maps.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn save_report(&self, folder: impl AsRef<Path>) -> Result<()> {
        let pipelines = self.results.iter().enumerate().map(|(index, result)| report::Pipeline {
            name: result.pipeline.to_string(),
            picture: &result.picture,
            milliseconds: result.frame_ms,
            comparison: (index > 0).then(|| report::Comparison {
                heatmap: result.difference.heatmap(),
                same_triangle: result.same_triangle,
                same_depth: result.same_depth,
                mean_flip: result.difference.mean_flip(),
                fault: result.fault.clone(),
                unjudged_reason: result.unjudged_reason.clone(),
            }),
        });
        let unavailable = self
            .unavailable
            .iter()
            .map(|(pipeline, reason)| report::Unavailable { name: pipeline.to_string(), reason });
        let report = report::Report {
            title: &self.scene,
            device: &self.device,
            same: self.is_same(),
            pipelines: pipelines.collect(),
            unavailable: unavailable.collect(),
        };
        report.save(folder.as_ref()).or_kind(ErrorKind::Io)
    }
}
