//! `triptych graph`

use anyhow::Result;

use super::args::{DrawingArgs, PipelineArgs};
use super::values::choice;
use super::{Outcome, print};
use crate::Aov;

#[derive(clap::Args)]
pub struct Graph {
    /// The output format
    #[arg(long, value_enum, default_value = "dot")]
    format: Format,
    /// The outputs (AOVs) to render; passes that they do not need are shown as culled
    #[arg(
        long,
        value_name = "NAME,...",
        value_parser = choice::<Aov>(),
        value_delimiter = ',',
        default_value = "color"
    )]
    aov: Vec<Aov>,
    /// Print a frame that follows others, with its second occlusion pass and its histories, and not
    /// the first. This renders one
    #[arg(long)]
    steady: bool,
    #[command(flatten)]
    pipelines: PipelineArgs,
    #[command(flatten)]
    passes: super::passes::PassArgs,
    #[command(flatten)]
    drawing: DrawingArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For Graphviz: triptych graph | dot -Tsvg > frame.svg
    Dot,
    Json,
}

impl Graph {
    pub(super) fn run(self) -> Result<Outcome> {
        let mut settings = self.passes.apply(self.pipelines.apply(self.drawing.settings()?))?;
        let (scene, mut renderer) = self.drawing.start(&mut settings)?;
        let description = renderer.describe(&scene, &settings, &self.aov, self.steady)?;
        renderer.close()?;
        match self.format {
            Format::Dot => print::line(description.to_dot().trim_end())?,
            Format::Json => print::json(&description)?,
        }
        Ok(Outcome::Done)
    }
}
