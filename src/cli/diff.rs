//! `triptych diff`

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::inputs::Inputs;
use super::{Outcome, print};
use crate::picture::{Picture, check_extension};

#[derive(clap::Args)]
pub struct Diff {
    /// The reference image: a .png, .jpg, .webp, .exr or .npy file
    a: PathBuf,
    /// The image to compare with the reference
    b: PathBuf,
    /// Write a heat map of the differences
    #[arg(long, value_name = "FILE")]
    heatmap: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Diff {
    pub(super) fn run(self) -> Result<Outcome> {
        if let Some(heatmap) = &self.heatmap {
            check_extension(heatmap)?;
            let mut inputs = Inputs::default();
            for image in [&self.a, &self.b] {
                inputs.add(image, format!("the image {}", image.display()));
            }
            inputs.check_output(heatmap).context("--heatmap")?;
        }
        let (a, b) = rayon::join(|| Picture::load(&self.a), || Picture::load(&self.b));
        let difference = a?.diff(&b?).with_context(|| {
            format!("cannot compare {} with {}", self.a.display(), self.b.display())
        })?;
        if let Some(path) = &self.heatmap {
            difference.heatmap().save(path)?;
        }
        if self.json { print::json(&difference.summary()) } else { print::line(&difference) }?;
        Ok(Outcome::of(difference.is_same()))
    }
}
