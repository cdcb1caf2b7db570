//! Changes the model or the environment map: at startup, on a file drop, and under `--watch`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use super::Waker;
use super::choices::Choices;
use super::loader::{Loaded, Loader, ModelSource, Request, Step};
use super::notices::Notices;
use super::viewport::Viewport;
use super::watch::Watch;
use crate::camera::Camera;
use crate::render::Sky;

pub struct Loading {
    loader: Loader,
    waker: Waker,
    watches: bool,
    /// The watched files, and their watcher.
    watch: Option<(Vec<PathBuf>, Watch)>,
    /// The error of the last file that failed to load, to be cleared once one has loaded.
    error: Option<String>,
}

impl Loading {
    /// Starts to load the model and the environment map that the command line names.
    pub fn new(choices: &Choices, watches: bool, waker: Waker) -> Result<Self> {
        let mut loading =
            Self { loader: Loader::new(waker.clone()), waker, watches, watch: None, error: None };
        loading.enqueue(Request::Sky(choices.settings.sky.clone()));
        loading.enqueue(Request::Model(choices.model.clone(), None));
        loading.update_watch(choices)?;
        Ok(loading)
    }

    pub fn enqueue(&mut self, request: Request) {
        self.loader.enqueue(request);
        self.waker.wake();
    }

    /// Loads a model or an environment map. A new model is framed.
    pub fn open(&mut self, path: &Path, choices: &Choices) {
        let Camera { ortho, z_up, .. } = choices.settings.camera;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        self.enqueue(match extension.to_str() {
            Some("hdr" | "exr") => Request::Sky(Sky::File(path.into())),
            _ => Request::Model(
                ModelSource { path: Some(path.into()), variant: None },
                Some(Camera { ortho, z_up, margin: choices.margin, ..Camera::default() }),
            ),
        });
    }

    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    pub fn progress(&self) -> Option<(String, Step)> {
        self.loader.progress()
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.watch.as_ref()?.1.due()
    }

    /// Adopts whatever has finished loading, and returns whether anything has. A failure changes
    /// nothing. It is fatal only for the command line's own files, when no reload can repair it.
    pub fn poll(
        &mut self,
        choices: &mut Choices,
        viewport: &mut Viewport,
        notices: &mut Notices,
    ) -> Result<bool> {
        if self.watch.as_ref().is_some_and(|(_, watch)| watch.take_change()) {
            self.loader.enqueue(Request::Model(choices.model.clone(), None));
        }
        let mut has_changed = false;
        while let Some((request, loaded)) = self
            .loader
            .poll(|| viewport.renderer.preloader(&choices.settings), &choices.load_options)
        {
            let is_fatal = choices.active.is_none()
                && match &request {
                    Request::Model(_, camera) => camera.is_none() && !self.watches,
                    Request::Sky(sky) => *sky == choices.settings.sky,
                };
            match loaded.and_then(|loaded| adopt(request, loaded, choices, viewport)) {
                Err(error) if is_fatal => return Err(error),
                Err(error) => {
                    notices.report_error(error);
                    self.error.clone_from(&notices.error);
                }
                Ok(()) => {
                    has_changed = true;
                    notices.dismiss_error(self.error.take());
                    self.update_watch(choices).unwrap_or_else(|error| notices.report_error(error));
                }
            }
        }
        Ok(has_changed)
    }

    /// Points the file watcher at the current model's files.
    fn update_watch(&mut self, choices: &Choices) -> Result<()> {
        let Some(model) = choices.model.path.as_ref().filter(|_| self.watches) else {
            return Ok(());
        };
        let others = choices.active.iter().flat_map(|active| &active.model().sources);
        let files: Vec<PathBuf> = std::iter::once(model).chain(others).cloned().collect();
        if self.watch.as_ref().is_none_or(|(watched, _)| *watched != files) {
            // The old watch may have seen a change that came too late for this load.
            if self.next_due().is_some() {
                self.enqueue(Request::Model(choices.model.clone(), None));
            }
            let watch = Watch::new(&files, self.waker.clone())?;
            self.watch = Some((files, watch));
        }
        Ok(())
    }
}

fn adopt(
    request: Request,
    loaded: Loaded,
    choices: &mut Choices,
    viewport: &mut Viewport,
) -> Result<()> {
    match (request, loaded.scene) {
        (Request::Model(model, camera), Some(scene)) => {
            choices.set_scene(scene, camera.as_ref())?;
            choices.model = model;
        }
        (Request::Model(..), None) => {}
        (Request::Sky(sky), _) => {
            choices.skies.extend(Some(sky.clone()).filter(|sky| !choices.skies.contains(sky)));
            choices.settings.sky = sky;
        }
    }
    viewport.restart();
    viewport.renderer.adopt(loaded.preloaded)
}
