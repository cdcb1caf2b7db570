//! Rendering on a Vulkan device: it keeps a scene ready, and runs the frames of a picture.

use std::sync::Arc;

use anyhow::Result;
use glam::DVec2;

use super::assets::{Assets, Cache};
use super::camera::Pose;
use super::frame::{Frame, Sample, frame};
use super::{DeviceOptions, Pipeline, Settings, outputs, view};
use crate::gpu::{Adapter, Device, Features, Instance};
use crate::graph::{Description, Executor, Finished, Graph};
use crate::passes::Budget;
use crate::picture::{Aov, Picture};
use crate::scene::Scene;

pub(crate) struct Vulkan {
    pub device: Arc<Device>,
    disabled: Features,
    cache: Cache,
    executor: Executor,
    budget: Budget,
}

/// The frames of one picture: a scene and settings that have been checked and made ready.
pub(super) struct Job<'a> {
    device: &'a Arc<Device>,
    executor: &'a mut Executor,
    budget: &'a mut Budget,
    assets: Assets<'a>,
    scene: &'a Scene,
    settings: &'a Settings,
    pub pose: Pose,
}

impl Vulkan {
    pub fn new(options: &DeviceOptions) -> Result<Self> {
        let instance = Instance::new(options.validate)?;
        let adapter =
            Adapter::choose(&Adapter::all(&instance)?, options.device.as_deref())?.clone();
        let disabled = options.disable.iter().copied().collect();
        let device = Device::new(instance, adapter, disabled)?;
        let (executor, budget) = (Executor::new(&device), Budget::new(device.limits()));
        Ok(Self { device, disabled, cache: Cache::default(), executor, budget })
    }

    /// Shuts the device down, and reports what that brings to light.
    pub fn close(self) -> Result<()> {
        let complaints = self.device.complaints().clone();
        drop(self);
        complaints.check()
    }

    /// Why the device does not offer a pipeline, if it does not.
    pub fn obstacle(&self, pipeline: Pipeline) -> Option<String> {
        pipeline.obstacle(&self.device.adapter, self.disabled)
    }

    /// The pipeline that would draw, or why the one that was named cannot.
    pub fn resolve(&self, pipeline: Pipeline) -> Result<Pipeline> {
        pipeline.resolve(&self.device.adapter, self.disabled)
    }

    /// The graph of a frame that takes one sample and gives these outputs.
    pub fn describe(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        aovs: &[Aov],
    ) -> Result<Description> {
        let mut job = self.job(scene, settings)?;
        let sample = job.sample(&job.pose, DVec2::ZERO, aovs.contains(&Aov::Color).then_some(0));
        let (mut graph, frame) = job.declare(sample);
        aovs.iter().for_each(|&aov| _ = outputs::request(&mut graph, &frame, aov));
        job.executor.describe(graph)
    }

    pub(super) fn job<'a>(
        &'a mut self,
        scene: &'a Scene,
        settings: &'a Settings,
    ) -> Result<Job<'a>> {
        settings.check()?;
        let pipeline = self.resolve(settings.pipeline)?;
        let pose = settings
            .camera
            .pose(scene, f64::from(settings.size[0]) / f64::from(settings.size[1]))?;
        let Self { device, cache, executor, budget, .. } = self;
        let assets = cache.assets(device, executor, scene, settings, pipeline)?;
        Ok(Job { device, executor, budget, assets, scene, settings, pose })
    }
}

impl<'a> Job<'a> {
    /// Outputs other than colour are sampled `offset` from the pixel's centre.
    pub fn pictures(&mut self, aovs: &[Aov], offset: DVec2) -> Result<Vec<Picture>> {
        loop {
            // Each attempt that fails has made more room for the next.
            if let Some(pictures) = self.attempt(aovs, offset)? {
                return Ok(pictures);
            }
        }
    }

    /// Runs the frames that the outputs need. `None` if a list overflowed in one of them.
    fn attempt(&mut self, aovs: &[Aov], offset: DVec2) -> Result<Option<Vec<Picture>>> {
        let samples = if aovs.contains(&Aov::Color) { self.settings.sample_count() } else { 0 };
        let jitters = view::jitters(samples, self.settings.seed).into_iter();
        let mut frames: Vec<_> =
            jitters.zip(0..).map(|(jitter, earlier)| (jitter, Some(earlier))).collect();
        // The other outputs are read from the last frame, which must therefore be at their offset.
        let is_there = frames.last().is_some_and(|&(jitter, _)| jitter == offset);
        if !is_there && aovs.iter().any(|&aov| aov != Aov::Color) {
            frames.push((offset, None));
        }

        let mut pictures = Vec::new();
        for (index, &(jitter, earlier)) in frames.iter().enumerate() {
            let (mut graph, frame) = self.declare(self.sample(&self.pose, jitter, earlier));
            let wanted = if index + 1 == frames.len() { aovs } else { &[] };
            let pending: Vec<_> =
                wanted.iter().map(|&aov| outputs::request(&mut graph, &frame, aov)).collect();
            let Some(finished) = self.run(graph)? else { return Ok(None) };
            pictures
                .extend(pending.into_iter().map(|output| output.collect(&finished, self.scene)));
        }
        Ok(Some(pictures))
    }

    pub fn sample(&self, pose: &Pose, jitter: DVec2, earlier: Option<u32>) -> Sample {
        Sample {
            view: view::view_of(pose, &self.scene.bounds, self.settings.size.into(), jitter),
            earlier,
        }
    }

    pub fn declare(&mut self, sample: Sample) -> (Graph<'a>, Frame<'a>) {
        let mut graph = Graph::new(self.device);
        self.budget.begin_frame();
        let frame = frame(&mut graph, &self.assets, self.budget, self.settings, sample);
        (graph, frame)
    }

    /// `None` if a list overflowed, and the frame must be done again.
    pub fn run(&mut self, graph: Graph) -> Result<Option<Finished>> {
        let finished = self.executor.submit(graph)?.wait()?;
        Ok(self.budget.sufficed(&finished)?.then_some(finished))
    }
}
