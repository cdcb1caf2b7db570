//! Compares two folders of images, file by file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use triptych_base::error::{self, Classify, ErrorKind};
use walkdir::WalkDir;

use crate::{Picture, Thresholds};

/// How the images of two folders differ. Files are paired by their paths within the folders.
#[derive(Clone, Debug)]
pub struct FolderDifference {
    pub(crate) roots: [PathBuf; 2],
    pub(crate) thresholds: Thresholds,
    files: Vec<FileDifference>,
}

/// The verdict on one image of a [`FolderDifference`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FileDifference {
    /// The image's path within both folders.
    pub name: PathBuf,
    /// The image's path in each folder, unless that lacks it.
    pub paths: [Option<PathBuf>; 2],
    /// Why the two do not count as the same, or `None` if they do.
    pub reason: Option<String>,
    /// Whether the reason is an error, such as a damaged file, and not a difference.
    pub is_error: bool,
    /// The [mean FLIP error](crate::Difference::mean_flip), if the two were compared.
    pub mean_flip: Option<f32>,
    /// The number of pixels that differ visibly, if the two were compared.
    pub differing_pixels: Option<usize>,
}

impl FolderDifference {
    /// Compares every PNG, JPEG, WebP, EXR and NPY file under `reference` with its namesake under `other`. Names
    /// that start with a dot are skipped. Two files in place of the folders are compared as one pair.
    ///
    /// # Errors
    ///
    /// If a threshold is out of range, a folder cannot be listed, or neither has an image. An image that is
    /// missing or cannot be read is no error here, but a [`FileDifference`].
    pub fn new(
        reference: impl AsRef<Path>,
        other: impl AsRef<Path>,
        thresholds: &Thresholds,
    ) -> error::Result<Self> {
        let roots = [reference.as_ref(), other.as_ref()];
        let compare = || {
            thresholds.check()?;
            let pairs = pairs(roots)?.into_iter();
            let files = pairs
                .map(|(name, paths)| FileDifference::new(name, paths, roots, thresholds))
                .collect();
            anyhow::Ok(Self { roots: roots.map(PathBuf::from), thresholds: *thresholds, files })
        };
        compare().or_kind(ErrorKind::InvalidInput)
    }

    /// The verdict on each image, in the order of their names.
    pub fn files(&self) -> &[FileDifference] {
        &self.files
    }

    /// Whether both folders have the same images, and every pair counts as the same.
    pub fn is_same(&self) -> bool {
        self.files.iter().all(|file| file.reason.is_none())
    }
}

impl FileDifference {
    fn new(
        name: PathBuf,
        paths: [Option<PathBuf>; 2],
        roots: [&Path; 2],
        thresholds: &Thresholds,
    ) -> Self {
        let mut file = Self {
            name,
            paths,
            reason: None,
            is_error: false,
            mean_flip: None,
            differing_pixels: None,
        };
        let [Some(a), Some(b)] = &file.paths else {
            let root = roots[usize::from(file.paths[0].is_none())];
            return Self { reason: Some(format!("it is only in {}", root.display())), ..file };
        };
        let (a, b) = rayon::join(|| Picture::load(a), || Picture::load(b));
        match a.and_then(|a| a.diff_within(&b?, thresholds)) {
            Ok(difference) => {
                file.reason = difference.reason();
                file.mean_flip = Some(difference.mean_flip());
                file.differing_pixels = Some(difference.differing_pixels());
            }
            Err(error) => (file.reason, file.is_error) = (Some(error.to_string()), true),
        }
        file
    }
}

/// Each image's name, and its paths under the two roots.
fn pairs(roots @ [a, b]: [&Path; 2]) -> Result<Vec<(PathBuf, [Option<PathBuf>; 2])>> {
    let is_folder = |root: &Path| {
        root.metadata()
            .map(|found| found.is_dir())
            .with_context(|| format!("cannot read {}", root.display()))
    };
    let are_folders = is_folder(a)?;
    ensure!(
        are_folders == is_folder(b)?,
        "only one of {} and {} is a folder",
        a.display(),
        b.display()
    );
    if !are_folders {
        return Ok(vec![(
            b.file_name().unwrap_or_default().into(),
            roots.map(|root| Some(root.into())),
        )]);
    }
    let names = [images_under(a)?, images_under(b)?];
    let pair = |name: &PathBuf| {
        (
            name.clone(),
            [0, 1].map(|side| names[side].contains(name).then(|| roots[side].join(name))),
        )
    };
    let pairs = Vec::from_iter(names[0].union(&names[1]).map(pair));
    ensure!(
        !pairs.is_empty(),
        "neither {} nor {} has a PNG, JPEG, WebP, EXR or NPY file",
        a.display(),
        b.display()
    );
    Ok(pairs)
}

fn images_under(root: &Path) -> Result<BTreeSet<PathBuf>> {
    let is_shown =
        |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut names = BTreeSet::new();
    for entry in
        WalkDir::new(root).min_depth(1).follow_links(true).into_iter().filter_entry(is_shown)
    {
        let entry = entry.with_context(|| format!("cannot list {}", root.display()))?;
        let name = entry.path().strip_prefix(root)?;
        if entry.file_type().is_file() && Picture::saves_values_as(name).is_ok() {
            names.insert(name.into());
        } else if crate::AnimatedImage::has_extension(name) {
            log::warn!("{} is an animation, and is not compared", entry.path().display());
        }
    }
    Ok(names)
}

impl std::fmt::Display for FolderDifference {
    /// Gives the verdict on one line.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (count, different) =
            (self.files.len(), self.files.iter().filter(|file| file.reason.is_some()).count());
        let images = if count == 1 { "image" } else { "images" };
        match different {
            0 => write!(f, "same: {count} {images}"),
            _ => write!(f, "different: {different} of {count} {images}"),
        }
    }
}
