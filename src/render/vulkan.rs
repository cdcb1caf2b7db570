//! A Vulkan device, and the state that it keeps from one picture to the next.

use std::sync::Arc;

use anyhow::{Result, bail};
use glam::DVec2;
use triptych_base::memory::{
    Reservation, {self},
};
use triptych_picture::Aov;
use triptych_scene::Scene;

use super::assets::Cache;
use super::capture::Capture;
use super::job::Job;
use super::schedule::Step;
use super::{DeviceOptions, Pipeline, ProgressCallback, Settings, outputs};
use crate::gpu::{
    Adapter, Device, Feature, Features, Instance, InstanceOptions, Surface, Swapchain, Window,
};
use crate::graph::{Description, Executor};
use crate::passes::Budget;
use crate::passes::path::Tracer;

/// Reserves the host memory that a driver takes to start, and that which it needs from then on to
/// compile shaders and record commands. Lavapipe crashes where it cannot have them.
fn reserve_for_driver() -> Result<[Reservation; 2]> {
    let reserve = || memory::reserve(64 << 20, "the Vulkan driver");
    Ok([reserve()?, reserve()?])
}

pub(crate) struct Vulkan {
    pub device: Arc<Device>,
    pub(super) cache: Cache,
    pub(super) executor: Executor,
    pub(super) budget: Budget,
    pub(super) capture: Option<Capture>,
    progress_callback: Option<Arc<dyn ProgressCallback>>,
    disabled: Features,
    _driver_headroom: Reservation,
}

impl Vulkan {
    pub fn new(options: &DeviceOptions) -> Result<Self> {
        let headroom = reserve_for_driver()?;
        Self::start(options, Instance::with(options.for_instance())?, None, headroom)
    }

    /// Starts the best device that can present to the window.
    pub fn for_window(
        options: &DeviceOptions,
        window: Arc<dyn Window>,
    ) -> Result<(Self, Swapchain)> {
        let headroom = reserve_for_driver()?;
        let display = Some(window.display_handle()?.as_raw());
        let instance = Instance::with(InstanceOptions { display, ..options.for_instance() })?;
        let surface = Surface::new(&instance, window)?;
        let vulkan = Self::start(options, instance, Some(&surface), headroom)?;
        let swapchain = Swapchain::new(&vulkan.device, surface);
        Ok((vulkan, swapchain))
    }

    fn start(
        options: &DeviceOptions,
        instance: Arc<Instance>,
        surface: Option<&Surface>,
        [_starting, _driver_headroom]: [Reservation; 2],
    ) -> Result<Self> {
        let capture = options.capture.as_deref().map(|path| Capture::new(&instance, path));
        let capture = capture.transpose()?;
        let adapters = Adapter::all_for(&instance, surface)?;
        let adapter = Adapter::choose(&adapters, options.device.as_deref())?.clone();
        let disabled = options.disable.iter().copied().collect();
        let device = Device::new(instance, adapter, disabled)?;
        let (executor, budget) = (Executor::new(&device), Budget::new(device.limits()));
        let (cache, progress_callback) = (Cache::default(), options.progress_callback.clone());
        Ok(Self {
            device,
            cache,
            executor,
            budget,
            capture,
            progress_callback,
            disabled,
            _driver_headroom,
        })
    }

    /// Shuts the device down and reports any leaks or validation messages. Then writes the capture.
    pub fn close(mut self) -> Result<()> {
        let (validation_messages, capture) =
            (self.device.validation_messages().clone(), self.capture.take());
        drop(self);
        validation_messages.check()?;
        capture.map_or(Ok(()), |mut capture| capture.save().map(drop))
    }

    #[cfg(any(test, feature = "hot-reload"))]
    pub fn pipelines(&mut self) -> &mut crate::gpu::Pipelines {
        &mut self.executor.pipelines
    }

    /// Why the device does not offer a pipeline, if it does not.
    pub fn unsupported_reason(&self, pipeline: Pipeline) -> Option<String> {
        pipeline.unsupported_reason(&self.device.adapter, self.disabled)
    }

    /// Resolves `Auto`. Fails if the device does not offer the pipeline that was named.
    pub fn resolve(&self, pipeline: Pipeline) -> Result<Pipeline> {
        pipeline.resolve(&self.device.adapter, self.disabled)
    }

    /// Chooses the ray-tracing pipeline or ray queries for traced lighting. Fails if the lighting
    /// needs rays and the device has neither.
    pub fn tracer(&self, settings: &Settings) -> Result<Option<Tracer>> {
        let has = |feature| self.device.features.has(feature);
        Ok(match settings.pipelines() {
            _ if !settings.has_traced_lighting() => None,
            [Pipeline::Query] => Some(Tracer::Queries),
            // The ray-tracing pipeline is the faster of the two; see docs/performance.md.
            _ if has(Feature::Rt) => Some(Tracer::Pipeline),
            _ if has(Feature::Query) => Some(Tracer::Queries),
            _ => {
                let [rt, query] = [Pipeline::Rt, Pipeline::Query]
                    .map(|pipeline| self.unsupported_reason(pipeline).unwrap_or_default());
                let name = &self.device.adapter.name;
                bail!("--lighting: {name} cannot trace rays; for rt {rt}, and for query {query}")
            }
        })
    }

    /// Describes the render graph of a frame that takes one sample and gives these AOVs.
    pub fn describe(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        aovs: &[Aov],
    ) -> Result<Description> {
        let mut job = self.job(scene, settings)?;
        let step = aovs.contains(&Aov::Color).then(|| Step::only(settings.size[1]));
        let (mut graph, frame) = job.declare(job.sample(DVec2::ZERO, step));
        aovs.iter().for_each(|&aov| _ = outputs::request(&mut graph, &frame, aov));
        job.executor.describe(graph)
    }

    pub(super) fn job<'a>(&'a mut self, scene: &'a Scene, settings: &Settings) -> Result<Job<'a>> {
        settings.check()?;
        let settings = Settings {
            pipeline: self.resolve(settings.pipeline)?,
            triptych: settings
                .triptych
                .map(|triptych| self.resolve_triptych(triptych))
                .transpose()?,
            ..settings.clone()
        };
        let pose = settings.camera.pose(scene, settings.aspect())?;
        let tracer = self.tracer(&settings)?;
        let Self { device, cache, executor, budget, capture, progress_callback, .. } = self;
        let assets = cache.assets(device, executor, scene, &settings, tracer)?;
        // Discard the overflow reports of any graph that was declared but never submitted.
        budget.take_reports();
        let (capture, progress_callback, last_times) =
            (capture.as_mut(), progress_callback.as_deref(), Vec::new());
        let mut job = Job {
            device,
            executor,
            budget,
            capture,
            progress_callback,
            assets,
            scene,
            settings,
            pose,
            last_times,
        };
        job.draw_frozen_view()?;
        Ok(job)
    }
}

impl DeviceOptions {
    fn for_instance(&self) -> InstanceOptions {
        InstanceOptions { validate: self.validate, capture: self.capture.is_some(), display: None }
    }
}
