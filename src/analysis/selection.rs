//! The list of pipelines that a comparison or a benchmark runs.

use triptych_base::error::{Classify, ErrorKind, Result, error};
use triptych_picture::Aov;

use crate::render::{Pipeline, RenderPlan, Renderer, Settings, warn_of_ignored};
use crate::scene::Scene;

/// Plans a render with each of the named pipelines, or if none is named with all that are available.
pub fn plans(
    renderer: &Renderer,
    scene: &Scene,
    settings: &Settings,
    named: &[Pipeline],
) -> Result<Vec<RenderPlan>> {
    let pipelines = match named {
        // Where there is only the CPU, `Auto` takes it, and the plan then says why.
        [] if renderer.pipelines() == [Pipeline::Cpu] => vec![Pipeline::Auto],
        [] => renderer.pipelines(),
        _ => named.into(),
    };
    let mut plans: Vec<RenderPlan> = Vec::new();
    for pipeline in pipelines {
        let settings = Settings { pipeline, triptych: None, ..settings.clone() };
        let method = renderer.method(&settings)?;
        if plans.iter().any(|plan| plan.pipelines() == method.pipelines()) {
            return Err(error(
                ErrorKind::InvalidInput,
                format_args!("`pipelines` names {} twice", method.pipelines()[0]),
            ));
        }
        plans.push(
            RenderPlan::new(method, scene.flat(), &settings).or_kind(ErrorKind::InvalidInput)?,
        );
    }
    let settings = Settings { triptych: None, history: true, ..settings.clone() };
    warn_of_ignored(scene.flat(), &settings, &[Aov::Color]);
    Ok(plans)
}
