//! Encodes and writes one frame's files while the next frame renders.

use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::{Context, Result};

use crate::Picture;

#[derive(Default)]
pub struct Saver {
    pending: Option<JoinHandle<Result<Vec<PathBuf>>>>,
    /// The files that have been written, in order.
    pub written: Vec<PathBuf>,
}

impl Saver {
    /// Starts to save a frame's pictures, once those of the frame before are written.
    pub fn save(&mut self, paths: Vec<PathBuf>, pictures: Vec<Picture>) -> Result<()> {
        self.finish()?;
        let thread = std::thread::Builder::new().spawn(move || write(paths, &pictures));
        self.pending = Some(thread.context("cannot start a thread to write the files")?);
        Ok(())
    }

    /// Saves the last frame's pictures, which needs no thread.
    pub fn save_last(&mut self, paths: Vec<PathBuf>, pictures: &[Picture]) -> Result<()> {
        self.finish()?;
        self.written.extend(write(paths, pictures)?);
        Ok(())
    }

    /// Waits until all is written.
    pub fn finish(&mut self) -> Result<()> {
        if let Some(thread) = self.pending.take() {
            self.written
                .extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(())
    }
}

fn write(paths: Vec<PathBuf>, pictures: &[Picture]) -> Result<Vec<PathBuf>> {
    Picture::save_all(&Vec::from_iter(paths.iter().cloned().zip(pictures)))?;
    Ok(paths)
}
