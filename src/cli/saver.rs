//! Encodes and writes one frame's files while the next frame renders.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::{Context, Result};

use crate::{AnimatedImage, Aov, Picture};

/// Saves the frames of one model.
pub struct Saver {
    /// The writer, unless a thread has it.
    writer: Writer,
    pending: Option<JoinHandle<(Writer, Result<()>)>>,
}

#[derive(Default)]
struct Writer {
    fps: f64,
    depth_scale: Option<f64>,
    animations: BTreeMap<PathBuf, AnimatedImage>,
    /// The files that have been written, in order.
    written: Vec<PathBuf>,
}

impl Saver {
    /// Makes a saver whose animated files play at `fps`, and whose PNG files of depth have 16 bits at `depth_scale`.
    pub fn new(fps: f64, depth_scale: Option<f64>) -> Self {
        Self { writer: Writer { fps, depth_scale, ..Writer::default() }, pending: None }
    }

    /// Starts to save a frame's pictures, once those of the frame before are written.
    pub fn save(&mut self, files: Vec<(PathBuf, Aov)>, pictures: Vec<Picture>) -> Result<()> {
        self.wait()?;
        let mut writer = std::mem::take(&mut self.writer);
        let thread = std::thread::Builder::new().spawn(move || {
            let outcome = writer.write(files, pictures);
            (writer, outcome)
        });
        self.pending = Some(thread.context("cannot start a thread to write the files")?);
        Ok(())
    }

    /// Saves the last frame's pictures, which needs no thread, and then the animated files.
    pub fn save_last(&mut self, files: Vec<(PathBuf, Aov)>, pictures: Vec<Picture>) -> Result<()> {
        self.wait()?;
        self.writer.write(files, pictures)?;
        for (path, animation) in std::mem::take(&mut self.writer.animations) {
            animation.save()?;
            self.writer.written.push(path);
        }
        Ok(())
    }

    /// Waits until all is written, and returns the files that have been, also after an error.
    pub fn finish(mut self) -> (Vec<PathBuf>, Result<()>) {
        let outcome = self.wait();
        (self.writer.written, outcome)
    }

    fn wait(&mut self) -> Result<()> {
        let Some(thread) = self.pending.take() else { return Ok(()) };
        let outcome;
        (self.writer, outcome) =
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        outcome
    }
}

impl Writer {
    fn write(&mut self, files: Vec<(PathBuf, Aov)>, mut pictures: Vec<Picture>) -> Result<()> {
        let depth = pictures.iter_mut().find(|picture| picture.aov() == Aov::Depth);
        if let (Some(depth), Some(scale)) = (depth, self.depth_scale) {
            depth.set_depth_scale(scale)?;
        }
        let mut stills = Vec::new();
        for (path, aov) in files {
            let picture = pictures.iter().find(|picture| picture.aov() == aov);
            let picture = picture.with_context(|| format!("{aov} has not been rendered"))?;
            if !AnimatedImage::has_extension(&path) {
                stills.push((path, picture));
                continue;
            }
            match self.animations.entry(path.clone()) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(AnimatedImage::new(path, self.fps)?),
            }
            .push(picture)?;
        }
        Picture::save_all(&stills)?;
        self.written.extend(stills.into_iter().map(|(path, _)| path));
        Ok(())
    }
}
