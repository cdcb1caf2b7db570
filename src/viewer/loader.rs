//! Loads models and environment maps on another thread, so that the window stays responsive.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::JoinHandle;

use anyhow::{Result, anyhow};

use super::Waker;
use crate::camera::Camera;
use crate::render::{Preloaded, Preloader, Sky};
use crate::scene::{LoadOptions, Model, Scene};

#[derive(Clone, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "only a few exist at a time")]
pub enum Request {
    /// A model, and the camera to view it from. `None` keeps the current camera.
    Model(ModelSource, Option<Camera>),
    Sky(Sky),
}

#[derive(Clone, PartialEq)]
pub struct ModelSource {
    /// The model's file, or `None` for the built-in scene.
    pub path: Option<PathBuf>,
    /// The material variant, by name or by index.
    pub variant: Option<String>,
}

pub struct Loaded {
    /// The scene, if the request was for a model.
    pub scene: Option<Scene>,
    pub preloaded: Preloaded,
}

/// A loading step: its label, and the fraction of the work that comes before it.
#[derive(Clone, Copy)]
pub struct Step(pub &'static str, pub f32);

/// Loads models and environment maps on a worker thread, one at a time, in order of request.
pub struct Loader {
    waker: Waker,
    waiting: VecDeque<Request>,
    running: Option<Running>,
}

struct Running {
    request: Request,
    step: Step,
    steps: Receiver<Step>,
    thread: JoinHandle<Result<Loaded>>,
}

impl Request {
    /// The name to show for the request: its file name, or that of the built-in model or sky.
    pub fn name(&self) -> String {
        match self {
            Self::Model(ModelSource { path: Some(path), .. }, _) | Self::Sky(Sky::File(path)) => {
                path.file_name().unwrap_or_default().to_string_lossy().into_owned()
            }
            Self::Model(..) => Model::BUILT_IN_NAME.into(),
            Self::Sky(Sky::Studio) => "studio".into(),
            Self::Sky(Sky::None) => "none".into(),
        }
    }
}

impl Loader {
    pub fn new(waker: Waker) -> Self {
        Self { waker, waiting: VecDeque::new(), running: None }
    }

    pub fn enqueue(&mut self, request: Request) {
        self.waiting.retain(|waiting| *waiting != request);
        self.waiting.push_back(request);
    }

    pub fn progress(&self) -> Option<(String, Step)> {
        self.running.as_ref().map(|running| (running.request.name(), running.step))
    }

    /// Starts the next request if none is running, and returns the result of a finished one.
    pub fn poll(
        &mut self,
        preloader: impl FnOnce() -> Preloader,
        load_options: &LoadOptions,
    ) -> Option<(Request, Result<Loaded>)> {
        if self.running.is_none() {
            self.running = self
                .waiting
                .pop_front()
                .map(|request| self.start(request, preloader(), load_options));
        }
        let running = self.running.as_mut()?;
        loop {
            match running.steps.try_recv() {
                Ok(step) => running.step = step,
                Err(TryRecvError::Empty) => return None,
                Err(TryRecvError::Disconnected) => break,
            }
        }
        let Running { request, thread, .. } = self.running.take()?;
        let failed = |_| Err(anyhow!("cannot load {}: the loader failed", request.name()));
        let loaded = thread.join().unwrap_or_else(failed);
        Some((request, loaded))
    }

    fn start(&self, request: Request, preloader: Preloader, load_options: &LoadOptions) -> Running {
        let (sender, steps) = channel();
        let waker = self.waker.clone();
        let (job, load_options) = (request.clone(), load_options.clone());
        let thread = std::thread::spawn(move || {
            let loaded = load(job, load_options, &preloader, &StepReporter(sender, waker.clone()));
            // The channel has closed by now, which tells `poll` that the thread has finished.
            waker.wake();
            loaded
        });
        Running { request, step: Step("Starting", 0.0), steps, thread }
    }
}

impl Drop for Loader {
    /// Waits for a load that is uploading: the Vulkan driver must not be torn down under it.
    fn drop(&mut self) {
        let Some(mut running) = self.running.take() else { return };
        running.step = running.steps.try_iter().last().unwrap_or(running.step);
        if running.step.1 >= UPLOADING.1 {
            drop(running.thread.join());
        }
    }
}

const UPLOADING: Step = Step("Uploading", 0.8);

struct StepReporter(Sender<Step>, Waker);

impl StepReporter {
    /// Sends a loading step to the `Loader`, and wakes the event loop. Fails once the viewer has
    /// closed.
    fn report(&self, step: Step) -> Result<()> {
        self.0.send(step).map_err(|_| anyhow!("the viewer has closed"))?;
        self.1.wake();
        Ok(())
    }
}

fn load(
    request: Request,
    load_options: LoadOptions,
    preloader: &Preloader,
    reporter: &StepReporter,
) -> Result<Loaded> {
    match request {
        Request::Sky(sky) => {
            reporter.report(UPLOADING)?;
            Ok(Loaded { scene: None, preloaded: preloader.environment(&sky)? })
        }
        Request::Model(ModelSource { path, variant }, _) => {
            reporter.report(Step("Reading", 0.1))?;
            let options = LoadOptions { variant, ..load_options };
            let model = path.map_or_else(|| options.built_in(), |path| options.load(path))?;
            reporter.report(Step("Building clusters", 0.5))?;
            let reservation = model.0.reserve_for_clusters("preparing")?;
            model.0.clustered();
            drop(reservation);
            reporter.report(UPLOADING)?;
            let scene = Scene::from(model);
            Ok(Loaded { preloaded: preloader.scene(&scene)?, scene: Some(scene) })
        }
    }
}
