//! The flags that say which files `render` writes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use triptych_base::files::resolve;

use super::pattern::{BatchModel, Pattern};
use super::values::{choice, positive};
use crate::{AnimatedImage, Aov, ColorOutput, Picture, Viewpoint};

#[derive(clap::Args)]
pub struct OutputArgs {
    /// The output file: .png, .jpg, .webp, .exr or .npy, or .gif or .apng for all frames in one. {model}, {dir},
    /// {index}, {frame}, {view} and {aov} in its name are expanded, and missing folders are created. Repeat it to
    /// give each --aov its own, in order
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Vec<PathBuf>,
    /// The outputs (AOVs) to write, one file for each
    #[arg(long, value_name = "NAME,...", value_parser = choice::<Aov>(), value_delimiter = ',', default_value = "color")]
    aov: Vec<Aov>,
    /// Write depth to PNG as 16-bit grey, with this many steps in a unit: 1000 stores metres as millimetres
    /// [default: 8-bit, rescaled for each picture]
    #[arg(long, value_name = "STEPS", value_parser = positive, allow_negative_numbers = true)]
    pub depth_scale: Option<f64>,
    /// Write each frame's camera and files as a NeRF or nerfstudio transforms.json
    #[arg(long, value_name = "FILE")]
    write_views: Option<PathBuf>,
}

/// The files of a run: a pattern for each output, and one for the cameras.
pub struct Outputs<'a> {
    images: Vec<(Pattern<'a>, Aov)>,
    cameras: Option<Pattern<'a>>,
    /// The AOVs to render, each once.
    pub aovs: Vec<Aov>,
}

impl OutputArgs {
    /// Pairs the names with the AOVs: in order if there are as many of each, and otherwise, or if every name has
    /// `{aov}`, each with each. Refuses names that would send two images to one file.
    pub fn resolve<'a>(
        &'a self,
        models: &[BatchModel],
        views: &'a [Viewpoint],
        has_frames: bool,
    ) -> Result<Outputs<'a>> {
        let mut seen = HashSet::new();
        let (aovs, repeated): (Vec<_>, Vec<_>) =
            self.aov.iter().copied().partition(|&aov| seen.insert(aov));
        let names_aov = |name: &PathBuf| name.to_string_lossy().contains("{aov}");
        let is_paired = self.output.len() == self.aov.len() && !self.output.iter().all(names_aov);
        let mut images = Vec::new();
        if let Some(aov) = repeated.first() {
            ensure!(is_paired, "--aov names {aov} twice");
        }
        for (index, name) in self.output.iter().enumerate() {
            let (pattern, is_animated) =
                (Pattern { flag: "-o", name, views }, AnimatedImage::has_extension(name));
            let of_name = if is_paired { &self.aov[index..=index] } else { &aovs };
            if is_animated {
                pattern.forbid_frames("an animated file holds all frames")?;
            } else {
                Picture::saves_values_as(pattern.path(models[0], 0, Some(of_name[0])))?;
            }
            pattern.check(models, of_name.len() > 1, has_frames && !is_animated)?;
            images.extend(of_name.iter().map(|&aov| (pattern, aov)));
        }
        let cameras =
            self.write_views.as_deref().map(|name| Pattern { flag: "--write-views", name, views });
        if let Some(pattern) = cameras {
            pattern.forbid_frames("one file holds the cameras of all frames")?;
            pattern.check(models, false, false)?;
        }
        let is_depth_png = |(pattern, aov): &(Pattern, Aov)| {
            *aov == Aov::Depth
                && pattern.name.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("png"))
        };
        if self.depth_scale.is_some() && !images.iter().any(is_depth_png) {
            log::warn!("--depth-scale does nothing without --aov depth in a .png file");
        }
        Ok(Outputs { images, cameras, aovs })
    }
}

impl Outputs<'_> {
    /// The file of each output of one frame.
    pub fn files(&self, model: BatchModel, frame: u32) -> Vec<(PathBuf, Aov)> {
        self.images
            .iter()
            .map(|&(pattern, aov)| (pattern.path(model, frame, Some(aov)), aov))
            .collect()
    }

    /// The `transforms.json` of a model, if one is to be written.
    pub fn views_file(&self, model: BatchModel) -> Option<PathBuf> {
        Some(self.cameras?.path(model, 0, None))
    }

    /// Every file that these frames of a model go to, each once unless two outputs share it.
    pub fn all_files(
        &self,
        model: BatchModel,
        [first, last]: [u32; 2],
    ) -> impl Iterator<Item = PathBuf> {
        let of_frame = move |frame| {
            let paths = self.files(model, frame).into_iter().map(|(path, _)| path);
            paths.filter(move |path| frame == first || !AnimatedImage::has_extension(path))
        };
        (first..=last).flat_map(of_frame).chain(self.views_file(model))
    }

    /// The forms of colour that the files need.
    pub fn color_output(&self) -> ColorOutput {
        let colors = self.images.iter().filter(|(_, aov)| *aov == Aov::Color);
        let mut saves_values =
            colors.map(|(pattern, _)| Picture::saves_values_as(pattern.name).unwrap_or_default());
        match (saves_values.clone().any(|values| values), saves_values.all(|values| values)) {
            (false, _) => ColorOutput::Rgba8,
            (true, true) => ColorOutput::Floats,
            (true, false) => ColorOutput::Both,
        }
    }

    /// Adds the names of a frame's colour and depth files to its entry in `views_file`.
    pub fn name_files(
        &self,
        view: Viewpoint,
        model: BatchModel,
        frame: u32,
        views_file: &Path,
    ) -> Viewpoint {
        let files = self.files(model, frame);
        let relative = |wanted: Aov| {
            let (path, _) = files
                .iter()
                .find(|(path, aov)| *aov == wanted && !AnimatedImage::has_extension(path))?;
            let path =
                pathdiff::diff_paths(resolve(path).ok()?, resolve(views_file).ok()?.parent()?)?;
            Some(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
        };
        Viewpoint { file_path: relative(Aov::Color), depth_file_path: relative(Aov::Depth), ..view }
    }
}
