//! Changing the model or the sky: at the start, on a drop, and under `--watch`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::Waker;
use super::choices::Choices;
use super::loader::{Loaded, Loader, Model, Request, Step};
use super::notices::Notices;
use super::watch::Watch;
use crate::gpu::Device;
use crate::render::live::Live;
use crate::render::{Camera, Sky};

pub struct Loading {
    loader: Loader,
    waker: Waker,
    watches: bool,
    /// With the files that it is for.
    watch: Option<(Vec<PathBuf>, Watch)>,
}

impl Loading {
    /// Starts on the model and the sky that the command line names.
    pub fn new(
        device: Option<&Arc<Device>>,
        choices: &Choices,
        watches: bool,
        waker: Waker,
    ) -> Result<Self> {
        let mut loading =
            Self { loader: Loader::new(device, waker.clone()), waker, watches, watch: None };
        loading.ask(Request::Sky(choices.settings.sky.clone()));
        loading.ask(Request::Model(choices.model.clone(), None));
        loading.follow(choices)?;
        Ok(loading)
    }

    pub fn ask(&mut self, request: Request) {
        self.loader.ask(request);
        self.waker.wake();
    }

    /// A file that was dropped on the window. A new model is framed.
    pub fn open(&mut self, path: &Path, choices: &Choices) {
        let Camera { ortho, z_up, .. } = choices.settings.camera;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        self.ask(match extension.to_str() {
            Some("hdr" | "exr") => Request::Sky(Sky::File(path.into())),
            _ => Request::Model(
                Model { path: Some(path.into()), variant: None },
                Some(Camera { ortho, z_up, ..Camera::default() }),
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

    /// Puts on stage what has loaded, and returns whether anything has. A failure changes nothing,
    /// and is an error only when it is of the command line's own files, with no hope of a repair.
    pub fn poll(
        &mut self,
        choices: &mut Choices,
        live: &mut Live,
        notices: &mut Notices,
    ) -> Result<bool> {
        if self.watch.as_ref().is_some_and(|(_, watch)| watch.take_change()) {
            self.loader.ask(Request::Model(choices.model.clone(), None));
        }
        let mut has_changed = false;
        while let Some((request, loaded)) =
            self.loader.poll(&choices.settings, &choices.load_options)
        {
            let is_hopeless = choices.stage.is_none()
                && match &request {
                    Request::Model(_, camera) => camera.is_none() && !self.watches,
                    Request::Sky(sky) => *sky == choices.settings.sky,
                };
            match loaded.and_then(|loaded| adopt(request, loaded, choices, live)) {
                Err(error) if is_hopeless => return Err(error),
                Err(error) => notices.fail(error),
                Ok(()) => {
                    (has_changed, notices.error) = (true, None);
                    self.follow(choices).unwrap_or_else(|error| notices.fail(error));
                }
            }
        }
        Ok(has_changed)
    }

    /// Has the watch follow the model that is on stage.
    fn follow(&mut self, choices: &Choices) -> Result<()> {
        let Some(model) = choices.model.path.as_ref().filter(|_| self.watches) else {
            return Ok(());
        };
        let others = choices.stage.iter().flat_map(|stage| &stage.scene.sources);
        let files: Vec<PathBuf> = std::iter::once(model).chain(others).cloned().collect();
        if self.watch.as_ref().is_none_or(|(watched, _)| *watched != files) {
            // The old watch may have seen a change that came too late for this load.
            if self.next_due().is_some() {
                self.ask(Request::Model(choices.model.clone(), None));
            }
            let watch = Watch::new(&files, self.waker.clone())?;
            self.watch = Some((files, watch));
        }
        Ok(())
    }
}

fn adopt(request: Request, loaded: Loaded, choices: &mut Choices, live: &mut Live) -> Result<()> {
    match (request, loaded.scene) {
        (Request::Model(model, camera), Some(scene)) => {
            choices.set_scene(scene, camera.as_ref())?;
            choices.model = model;
            choices.resolve_pipeline(live)?;
        }
        (Request::Model(..), None) => {}
        (Request::Sky(sky), _) => {
            choices.skies.extend(Some(sky.clone()).filter(|sky| !choices.skies.contains(sky)));
            choices.settings.sky = sky;
        }
    }
    live.adopt(loaded.prepared);
    Ok(())
}
