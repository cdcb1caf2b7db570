//! Hot reload: one of the program's own shaders that is saved is compiled and audited as build.rs would, and swapped in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use anyhow::Result;

use super::Waker;
use super::notices::Notices;
use super::viewport::Viewport;
use super::watch::Watch;
use crate::gpu::Shader;
use crate::gpu::rebuild::{ChangedShaders, Fingerprints, built_fingerprints};

/// Compiled shaders with the fingerprints of their sources, and the errors of those that were refused.
type Batch = Vec<Result<(Arc<Shader>, u64)>>;

pub struct Reload {
    /// The folder of sources, and its watch. `None` if there is none to watch.
    watched: Option<(PathBuf, Watch)>,
    waker: Waker,
    is_stale: bool,
    running: Fingerprints,
    batches: Option<Receiver<Batch>>,
    /// The errors since the last save, which are shown together until they are fixed.
    errors: Vec<String>,
}

impl Reload {
    /// Watches the folder that the user has named, or else with the feature `hot-reload` the one that the program was built from.
    pub fn new(named: Option<PathBuf>, waker: Waker) -> Self {
        let is_named = named.is_some();
        let folder = named.or(cfg!(feature = "hot-reload")
            .then(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders")));
        let watched = folder.and_then(|folder| {
            // A path relative to the working folder keeps messages short.
            let relative =
                std::env::current_dir().ok().and_then(|here| folder.strip_prefix(here).ok());
            let folder =
                relative.filter(|relative| relative.is_dir()).unwrap_or(&folder).to_owned();
            let watch = Watch::folder(&folder, waker.clone());
            Some((folder, watch.inspect_err(|error| log::warn!("no hot reload: {error:#}")).ok()?))
        });
        Self {
            is_stale: is_named,
            running: built_fingerprints(),
            watched,
            waker,
            batches: None,
            errors: Vec::new(),
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.watched.as_ref()?.1.due()
    }

    /// Swaps in the shaders that have been recompiled, and starts a rebuild if a source has changed.
    pub fn poll(&mut self, viewport: &mut Viewport, notices: &mut Notices) {
        while let Some(batch) = self.batches.as_ref().and_then(|batches| batches.try_recv().ok()) {
            let mut names = Vec::new();
            for rebuilt in batch {
                match rebuilt
                    .and_then(|(shader, fingerprint)| self.swap(shader, fingerprint, viewport))
                {
                    Ok(name) => names.push(name),
                    Err(error) => self.report(format!("{error:#}"), notices),
                }
            }
            if let Some(first) = names.first() {
                let names = if names.len() == 1 {
                    first.clone()
                } else {
                    format!("{} shaders", names.len())
                };
                log::info!("reloaded {names}");
                notices.toast(format!("Reloaded {names}"));
            }
        }
        let Some((folder, watch)) = &self.watched else { return };
        // Without Vulkan, there are no shaders.
        if let (true, Ok(vulkan)) = (
            std::mem::take(&mut self.is_stale) | watch.take_change(),
            viewport.renderer.vulkan_mut(),
        ) {
            notices.dismiss_error(Some(std::mem::take(&mut self.errors).join("\n")));
            self.start(folder.clone(), vulkan.executor.pipelines.shaders_in_use());
        }
    }

    /// Shows an error, unless another shader has had the same one from an include.
    fn report(&mut self, error: String, notices: &mut Notices) {
        if !self.errors.iter().any(|known| cause_of(known) == cause_of(&error)) {
            log::error!("{error}");
            self.errors.push(error);
            notices.error = Some(self.errors.join("\n"));
        }
    }

    /// Replaces a running shader, and returns its name.
    fn swap(
        &mut self,
        shader: Arc<Shader>,
        fingerprint: u64,
        viewport: &mut Viewport,
    ) -> Result<String> {
        let name = shader.name.clone();
        viewport.renderer.vulkan_mut()?.replace_shaders(&[shader])?;
        viewport.restart();
        self.running.insert(name.clone(), fingerprint);
        Ok(name)
    }

    /// Starts a thread that recompiles the changed shaders: those `in_use` first, since an include may affect all. An
    /// earlier thread stops after its current batch, which is discarded.
    fn start(&mut self, folder: PathBuf, in_use: BTreeSet<String>) {
        let (send, batches) = channel();
        self.batches = Some(batches);
        let (running, waker) = (self.running.clone(), self.waker.clone());
        std::thread::spawn(move || {
            let deliver = |batch| send.send(batch).inspect(|()| waker.wake()).ok();
            let changed = ChangedShaders::find(&folder, &running)
                .map_err(|error| deliver(vec![Err(error)]))
                .ok()?;
            let (urgent, others): (Vec<_>, Vec<_>) = changed
                .stale
                .iter()
                .cloned()
                .partition(|(shader, _)| in_use.contains(&shader.name));
            [urgent, others].iter().try_for_each(|stale| deliver(changed.rebuild(stale)))
        });
    }
}

/// An error's first line, without what differs between the shaders that have the same fault in an include.
fn cause_of(error: &str) -> Option<&str> {
    error.lines().find(|line| !line.ends_with("fails the audit"))?.split(" consumes ").next()
}
