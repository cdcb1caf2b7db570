//! Records a frame as a RenderDoc capture.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use triptych_base::error::{ErrorKind, error};
use triptych_base::files::{check_writable, write_all};

use crate::gpu::{Capturer, Instance};

pub struct Capture {
    pub path: PathBuf,
    capturer: Capturer,
    /// The last frame's capture, held in memory so that a run that fails writes nothing.
    file: Option<Vec<u8>>,
}

impl Capture {
    pub fn new(instance: &Instance, path: &Path) -> Result<Self> {
        let is_rdc =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rdc"));
        ensure!(
            is_rdc,
            error(
                ErrorKind::InvalidInput,
                format_args!(
                    "`DeviceOptions::capture` {}: the name must end in .rdc",
                    path.display()
                )
            )
        );
        check_writable(path).context("`DeviceOptions::capture`")?;
        Ok(Self { path: path.into(), capturer: Capturer::new(instance)?, file: None })
    }

    /// Runs `frame`, inside a RenderDoc frame capture unless `capture` is `None`.
    pub fn around<T>(capture: Option<&mut Self>, frame: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(capture) = capture else { return frame() };
        let (result, file) = capture.capturer.record(frame)?;
        capture.file = Some(file);
        Ok(result)
    }

    /// Writes the last RenderDoc capture to `path`. Returns false if there is none to write.
    pub fn save(&mut self) -> Result<bool> {
        let Some(file) = self.file.take() else { return Ok(false) };
        write_all(&[(&self.path, file)]).context("`DeviceOptions::capture`").map(|()| true)
    }
}
