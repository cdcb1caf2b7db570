//! `triptych diff`

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::inputs::Inputs;
use super::{Outcome, print};
use crate::Picture;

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

/// The output of `triptych diff --json`.
#[derive(serde::Serialize)]
struct Summary {
    same: bool,
    mean_flip: f32,
    pixels: u64,
    differing_pixels: usize,
    pinholes: usize,
    reason: Option<String>,
    /// The column and row of the pixel that `reason` names, if it names one.
    at: Option<[usize; 2]>,
}

impl Summary {
    fn of(difference: &crate::Difference, reference: &Picture) -> Self {
        Self {
            same: difference.is_same(),
            mean_flip: difference.mean_flip(),
            pixels: u64::from(reference.width()) * u64::from(reference.height()),
            differing_pixels: difference.differing_pixels(),
            pinholes: difference.pinholes(),
            reason: difference.reason(),
            at: difference.position(),
        }
    }
}

impl Diff {
    pub(super) fn run(self) -> Result<Outcome> {
        if let Some(heatmap) = &self.heatmap {
            Picture::saves_values_as(heatmap)?;
            let mut inputs = Inputs::default();
            for image in [&self.a, &self.b] {
                inputs.add(image, format!("the image {}", image.display()));
            }
            inputs.check_output(heatmap).context("--heatmap")?;
        }
        let (a, b) = rayon::join(|| Picture::load(&self.a), || Picture::load(&self.b));
        let a = a?;
        let difference = a.diff(&b?).with_context(|| {
            format!("cannot compare {} with {}", self.a.display(), self.b.display())
        })?;
        if let Some(path) = &self.heatmap {
            difference.heatmap().save(path)?;
        }
        if self.json {
            print::json(&Summary::of(&difference, &a))
        } else {
            print::line(&difference)
        }?;
        Ok(Outcome::of(difference.is_same()))
    }
}
