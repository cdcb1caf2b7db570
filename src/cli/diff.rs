//! `triptych diff`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::inputs::Inputs;
use super::values::percent;
use super::{Outcome, print};
use crate::{FileDifference, FolderDifference, Picture, Thresholds};

#[derive(clap::Args)]
pub struct Diff {
    /// The reference image: a .png, .jpg, .webp, .exr or .npy file, or a folder of them
    a: PathBuf,
    /// The image or the folder to compare with the reference
    b: PathBuf,
    /// Write a heat map of the differences
    #[arg(long, value_name = "FILE")]
    heatmap: Option<PathBuf>,
    /// Write a page, index.html, that lists the images and shows those that differ
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Judge by the mean FLIP error, from 0 to 1, in place of the built-in rules
    #[arg(long, value_name = "ERROR", allow_negative_numbers = true)]
    max_flip: Option<f64>,
    /// Judge by the share of pixels that differ visibly, in place of the built-in rules
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_hyphen_values = true)]
    max_differing: Option<f64>,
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
        let mut inputs = Inputs::default();
        for image in [&self.a, &self.b] {
            inputs.add(image, format!("the image {}", image.display()));
        }
        if let Some(heatmap) = &self.heatmap {
            Picture::saves_values_as(heatmap)?;
            inputs.check_output(heatmap).context("--heatmap")?;
        }
        if let Some(folder) = &self.report {
            inputs.check_output(&folder.join("index.html")).context("--report")?;
        }
        let mut thresholds = Thresholds::default();
        (thresholds.max_flip, thresholds.max_differing) = (self.max_flip, self.max_differing);
        if self.a.is_dir() || self.b.is_dir() {
            self.of_folders(&thresholds)
        } else {
            self.of_images(&thresholds)
        }
    }

    fn of_folders(&self, thresholds: &Thresholds) -> Result<Outcome> {
        ensure!(
            self.heatmap.is_none(),
            "--heatmap is for two images; --report DIR has the heat maps of folders"
        );
        let difference = FolderDifference::new(&self.a, &self.b, thresholds)?;
        self.report.iter().try_for_each(|folder| difference.save_report(folder))?;
        let files = difference.files();
        if self.json {
            let entry = |file: &FileDifference| {
                json!({ "name": file.name.to_string_lossy(), "same": file.reason.is_none(), "reason": file.reason,
                    "mean_flip": file.mean_flip, "differing_pixels": file.differing_pixels })
            };
            print::json(
                &json!({ "same": difference.is_same(), "files": Vec::from_iter(files.iter().map(entry)) }),
            )?;
        } else {
            for FileDifference { name, reason, .. } in files {
                reason.iter().try_for_each(|reason| {
                    print::line(format_args!("{}: {reason}", name.display()))
                })?;
            }
            print::line(&difference)?;
        }
        let errors = files.iter().filter(|file| file.is_error).count();
        ensure!(errors == 0, "{errors} of {} images could not be compared", files.len());
        Ok(Outcome::of(difference.is_same()))
    }

    fn of_images(&self, thresholds: &Thresholds) -> Result<Outcome> {
        let (a, b) = rayon::join(|| Picture::load(&self.a), || Picture::load(&self.b));
        let a = a?;
        let difference = a.diff_within(&b?, thresholds).with_context(|| {
            format!("cannot compare {} with {}", self.a.display(), self.b.display())
        })?;
        if let Some(path) = &self.heatmap {
            difference.heatmap().save(path)?;
        }
        if let Some(folder) = &self.report {
            FolderDifference::new(&self.a, &self.b, thresholds)?.save_report(folder)?;
        }
        if self.json {
            print::json(&Summary::of(&difference, &a))
        } else {
            print::line(&difference)
        }?;
        Ok(Outcome::of(difference.is_same()))
    }
}
