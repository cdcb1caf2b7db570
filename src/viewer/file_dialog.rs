//! The system's dialog for opening files. It runs on a thread of its own, so that the window stays alive.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use anyhow::{Context, Result};

use super::Waker;

#[derive(Default)]
pub struct FileDialog {
    /// Where the chosen files arrive, while a dialog is open.
    chosen: Option<Receiver<Vec<PathBuf>>>,
}

impl FileDialog {
    /// Opens the dialog in the folder of `model`, unless it is open.
    pub fn show(&mut self, model: Option<&Path>, waker: Waker) -> Result<()> {
        if self.chosen.is_some() {
            return Ok(());
        }
        let mut dialog =
            rfd::FileDialog::new().set_title("Open a model, an environment map or a pass");
        let model = model.and_then(|path| std::path::absolute(path).ok());
        if let Some(folder) = model.as_deref().and_then(Path::parent).filter(|path| path.is_dir()) {
            dialog = dialog.set_directory(folder);
        }
        let (sender, receiver) = channel();
        let choose = move || {
            _ = sender.send(dialog.pick_files().unwrap_or_default());
            waker.wake();
        };
        std::thread::Builder::new().spawn(choose).context("cannot open the file dialog")?;
        self.chosen = Some(receiver);
        Ok(())
    }

    /// Returns the files that were chosen, once the dialog has closed.
    pub fn poll(&mut self) -> Vec<PathBuf> {
        let answer = self.chosen.as_ref().map_or(Err(TryRecvError::Empty), Receiver::try_recv);
        self.chosen.take_if(|_| answer != Err(TryRecvError::Empty));
        answer.unwrap_or_default()
    }
}
