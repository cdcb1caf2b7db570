//! A Vulkan device as a [`Backend`]: it runs each frame as one render graph.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use triptych_base::error::{Classify, ErrorKind};
use triptych_base::memory::{self, Reservation};
use triptych_picture::Aov;
use triptych_scene::{FlatScene, Revision, Revisions};

use super::capture::Capture;
use super::effects::TemporalEffects;
use super::frame::FrameGraph;
use super::in_flight::{FrameInFlight, FramesInFlight};
use super::readback::Readbacks;
use super::resources::{FrameResources, Panel, Resources, upload_environment};
use crate::gpu::rebuild::{ChangedShaders, built_fingerprints};
use crate::gpu::{Adapter, Device, Instance, InstanceOptions, Shaders};
use crate::graph::{Description, Executor, Graph};
use crate::passes::{Budget, VisibilityBuffer};
use crate::render::backend::{Backend, Delivery, Frame, FrameReport, Pacing};
use crate::render::{Denoiser, DeviceInfo, DeviceOptions, RenderPlan, Sky, aovs};
use crate::shared::View;

/// The most work of direct lighting in one submission, in evaluations of a light. The rest of a pixel's shading counts
/// as `PIXEL_WORK` of them, so a picture of 3840×2160 with up to 16 lights is one band.
const MAX_DIRECT_WORK: u32 = 1 << 28;
const PIXEL_WORK: u32 = 16;

pub struct Vulkan {
    pub device: Arc<Device>,
    pub info: DeviceInfo,
    pub capture: Option<Capture>,
    pub resources: Resources,
    pub executor: Executor,
    budget: Budget,
    in_flight: FramesInFlight,
    /// The frozen view and the scene that the latest Hi-Z pyramid was drawn for, in one pass.
    frozen_pyramid: Option<(View, Revisions)>,
    _driver_headroom: Reservation,
}

impl Backend for Vulkan {
    fn load_environment(&mut self, sky: &Sky) -> Result<()> {
        self.resources
            .environment
            .get_or_make(sky, || upload_environment(&self.device, sky))
            .map(drop)
    }

    fn sync(&mut self, scene: &FlatScene, plan: &RenderPlan, aovs: &[Aov]) -> Result<()> {
        self.resources.sync(&self.device, &mut self.executor, scene, plan, false)?;
        // An AOV other than colour is read back as RGBA, and then cut down to its channels.
        let readback =
            if aovs.iter().all(|&aov| aov == Aov::Color) { 0 } else { size_of::<[f32; 4]>() };
        aovs::reserve(scene, plan.size, aovs, readback).map(drop)
    }

    /// A band is small enough for a driver's watchdog, for the list of OIT fragments, and for a window
    /// to stay responsive.
    fn max_band_pixels(&self, plan: &RenderPlan, affordable: Option<u32>) -> u32 {
        let pixels = match (self.device.limits().is_software, affordable) {
            _ if plan.paths.is_none() => {
                MAX_DIRECT_WORK / PIXEL_WORK.saturating_add(self.resources.light_count())
            }
            (true, Some(pixels)) => pixels.max(1 << 14),
            (false, Some(pixels)) => pixels.max(1 << 17),
            (true, None) => 1 << 18,
            (false, None) => 1 << 20,
        };
        if plan.oit_flags == 0 { pixels } else { pixels.min(self.budget.blended_pixels) }
    }

    fn has_history(&self, plan: &RenderPlan, frame: Revision) -> bool {
        let TemporalEffects { realtime, taa, .. } = &self.resources.temporal;
        (!plan.is_realtime() || realtime.has_frame(frame))
            && (!plan.has_taa || taa.has_frame(frame))
    }

    fn render(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        frame: &Frame,
    ) -> Result<Option<FrameReport>> {
        let report = match frame.sample.as_ref().and_then(|sample| plan.denoiser_of(sample)) {
            Some(Denoiser::Oidn) => self.run_frame_with_oidn(scene, plan, frame)?,
            _ => self.run_frame(scene, plan, frame)?,
        };
        #[cfg(feature = "viewer")]
        let report = report.map(|report| self.with_labels(plan, report)).transpose()?;
        Ok(report)
    }

    #[cfg(feature = "viewer")]
    fn displayed(&self) -> Option<triptych_picture::Picture> {
        None
    }

    fn release_scene(&mut self) {
        self.in_flight = FramesInFlight::default();
        self.resources.release_scene();
        // A lost device is reported by whatever uses it next.
        _ = self.device.collect();
    }
}

/// Builds the Hi-Z pyramid of a frozen view. Frozen culling has no second pass to correct it, so it
/// needs one with all of that view's occluders: neither another view's, nor that of a first pass.
fn draw_frozen_pyramid<'a>(
    device: &'a Arc<Device>,
    executor: &mut Executor,
    budget: &mut Budget,
    resources: &FrameResources<'a>,
    plan: &RenderPlan,
    view: View,
) -> Result<()> {
    loop {
        resources.hi_z.iter().for_each(|hi_z| hi_z.forget());
        budget.take_reports();
        let mut frame_graph = FrameGraph { graph: Graph::new(device), resources, budget, plan };
        frame_graph.graph.begin_group("frozen view");
        let context = frame_graph.view_context(view, None);
        let mut vis_buffer =
            VisibilityBuffer::new(&mut frame_graph.graph, "frozen visibility", view.size);
        frame_graph.draw(Panel::Compute, &context, &mut vis_buffer)?;
        let (graph, reports) = (frame_graph.graph, budget.take_reports());
        if budget.lists_fit(reports, &executor.submit(graph)?.wait()?)? {
            return Ok(());
        }
    }
}

impl Vulkan {
    pub fn new(options: &DeviceOptions) -> Result<Self> {
        Self::open(options, InstanceOptions::default(), |instance| Adapter::all(instance))
    }

    /// Opens the best of the devices that `list` finds.
    pub(super) fn open(
        options: &DeviceOptions,
        instance_options: InstanceOptions,
        list: impl FnOnce(&Arc<Instance>) -> Result<Vec<Adapter>>,
    ) -> Result<Self> {
        // A driver takes host memory to start, and from then on to compile shaders and record
        // commands. Lavapipe crashes where it cannot have it.
        let reserve = || memory::reserve(64 << 20, "the Vulkan driver");
        let (_starting, _driver_headroom) = (reserve()?, reserve()?);
        let instance = Instance::with(InstanceOptions {
            validate: options.validate,
            capture: options.capture.is_some(),
            ..instance_options
        })?;
        let capture =
            options.capture.as_deref().map(|path| Capture::new(&instance, path)).transpose()?;
        let adapter = Adapter::choose(&list(&instance)?, options.device.as_deref())?.clone();
        let info = DeviceInfo::new(&adapter, &options.disable);
        let device = Device::new(instance, adapter, options.disable.iter().copied().collect())?;
        let mut vulkan = Self {
            resources: Resources::new(Shaders::built_in()),
            executor: Executor::new(&device),
            budget: Budget::new(device.limits()),
            in_flight: FramesInFlight::default(),
            frozen_pyramid: None,
            device,
            info,
            capture,
            _driver_headroom,
        };
        if let Some(folder) = &options.shaders {
            vulkan
                .load_shaders(folder)
                .context("`DeviceOptions::shaders`")
                .or_kind(ErrorKind::InvalidData)?;
        }
        Ok(vulkan)
    }

    /// Replaces each shader that differs in a folder of sources.
    fn load_shaders(&mut self, folder: &Path) -> Result<()> {
        let changed = ChangedShaders::find(folder, &built_fingerprints())?;
        let rebuilt = changed.rebuild(&changed.stale).into_iter().map(|rebuilt| Ok(rebuilt?.0));
        self.replace_shaders(&rebuilt.collect::<Result<Vec<_>>>()?)
    }

    /// Declares a frame's graph, and runs it. Returns `None` if a list has overflowed.
    fn run_frame(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        frame: &Frame,
    ) -> Result<Option<FrameReport>> {
        let fast_band = if self.device.limits().is_software { 1 << 20 } else { 1 << 24 };
        let max_pixels_in_flight = 2 * u64::from(self.max_band_pixels(plan, None).min(fast_band));
        let Self {
            device, capture, resources, executor, budget, in_flight, frozen_pyramid, ..
        } = self;
        resources.advance(device, plan, frame)?;
        let is_displayed = frame.delivery == Delivery::Display;
        let resources = resources.sync(device, executor, scene, plan, is_displayed)?;
        if frame.view.size == plan.size.into() {
            let wanted = plan
                .frozen_view()
                .filter(|_| resources.hi_z.is_some())
                .map(|view| (view, scene.revisions()));
            if let Some((view, _)) = wanted.filter(|_| frozen_pyramid.take() != wanted) {
                draw_frozen_pyramid(device, executor, budget, &resources, plan, view)?;
            }
            *frozen_pyramid = wanted;
        }

        // Any reports of a graph that was declared but never submitted are dropped first.
        budget.take_reports();
        let mut frame_graph =
            FrameGraph { graph: Graph::new(device), resources: &resources, budget, plan };
        let images = frame_graph.declare(frame)?;
        let readbacks = Readbacks::declare(&mut frame_graph, frame, &images);
        let (graph, reports) = (frame_graph.graph, budget.take_reports());

        Capture::around(capture.as_mut().filter(|_| !frame.aovs().is_empty()), || {
            let (submitted, pacing) = (executor.submit(graph)?, frame.pacing);
            let frame = FrameInFlight { submitted, reports, readbacks, pacing };
            in_flight.push(frame, max_pixels_in_flight, budget, scene)
        })
    }

    /// Runs a frame in two halves, its sample and its delivery, and denoises on the host in between.
    fn run_frame_with_oidn(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        frame: &Frame,
    ) -> Result<Option<FrameReport>> {
        let sampling = Frame { sample: frame.sample.clone(), ..Frame::of(frame.view) };
        let Some(sampled) = self.run_frame(scene, plan, &sampling)? else { return Ok(None) };
        let resources =
            self.resources.sync(&self.device, &mut self.executor, scene, plan, false)?;
        super::oidn::denoise(&self.device, &mut self.executor, &resources, plan.size.into())?;
        let delivered = self.run_frame(
            scene,
            plan,
            &Frame { sample: None, pacing: Pacing::Blocking, ..frame.clone() },
        )?;
        Ok(delivered.map(|report| FrameReport { times: sampled.times, ..report }))
    }

    /// Shuts the device down and reports any leaks or validation messages. Then writes the capture.
    pub fn close(mut self) -> Result<()> {
        let (validation_messages, capture) =
            (self.device.validation_messages().clone(), self.capture.take());
        drop(self);
        validation_messages.check()?;
        capture.map_or(Ok(()), |mut capture| capture.save().map(drop))
    }

    /// Describes a frame's render graph.
    pub fn describe(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        frame: &Frame,
    ) -> Result<Description> {
        self.resources.advance(&self.device, plan, frame)?;
        let resources =
            &self.resources.sync(&self.device, &mut self.executor, scene, plan, false)?;
        let mut frame_graph = FrameGraph {
            graph: Graph::new(&self.device),
            resources,
            budget: &mut self.budget,
            plan,
        };
        let images = frame_graph.declare(frame)?;
        Readbacks::declare(&mut frame_graph, frame, &images);
        self.executor.describe(frame_graph.graph)
    }

    /// Puts new shaders in the place of those of the same names. Every effect is made anew, and so
    /// loses its history. If the driver refuses a shader, nothing changes.
    pub fn replace_shaders(&mut self, shaders: &[Arc<crate::gpu::Shader>]) -> Result<()> {
        self.executor.pipelines.replace(shaders)?;
        for old in self.resources.shaders.iter_mut() {
            shaders.iter().find(|new| new.name == old.name).inspect(|new| *old = Arc::clone(new));
        }
        self.resources.effects = super::effects::Effects::new(&self.resources.shaders);
        self.resources.temporal = TemporalEffects::new(&self.resources.shaders);
        self.frozen_pyramid = None;
        Ok(())
    }
}
