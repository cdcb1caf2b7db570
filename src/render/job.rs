//! The frames of one picture on a Vulkan device.

use std::sync::Arc;

use anyhow::Result;
use glam::{DVec2, UVec2};

use super::assets::Assets;
use super::camera::Pose;
use super::capture::Capture;
use super::frame::{self, Frame, Sample};
use super::live::Step;
use super::probe::{Hit, Probe};
use super::{Pipeline, Settings, outputs, view};
use crate::gpu::{Device, Format};
use crate::graph::{Executor, Finished, Graph, Image, PassTime, Submitted};
use crate::passes::{Budget, Reports, Shot};
use crate::picture::{Aov, Picture};
use crate::scene::Scene;

/// A scene and settings that have been checked and made ready.
pub struct Job<'a> {
    pub(super) device: &'a Arc<Device>,
    pub(super) executor: &'a mut Executor,
    pub(super) budget: &'a mut Budget,
    pub(super) capture: Option<&'a mut Capture>,
    pub(super) assets: Assets<'a>,
    pub(super) scene: &'a Scene,
    /// With no pipeline left as `Auto`.
    pub(super) settings: Settings,
    pub(super) pose: Pose,
    /// Of the last frame of the last picture.
    pub(super) last_times: Vec<PassTime>,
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
        let frames = view::frames(&self.settings, aovs, offset);
        let mut pictures = Vec::new();
        for (index, &(jitter, earlier)) in frames.iter().enumerate() {
            let (mut graph, frame) = self.declare(self.sample(&self.pose, jitter, earlier));
            let is_last = index + 1 == frames.len();
            let wanted = if is_last { aovs } else { &[] };
            let pending: Vec<_> =
                wanted.iter().map(|&aov| outputs::request(&mut graph, &frame, aov)).collect();
            let mut capture = self.capture.take_if(|_| is_last);
            let finished = Capture::around(capture.as_deref_mut(), || self.run(graph));
            self.capture = self.capture.take().or(capture);
            let Some(finished) = finished? else { return Ok(None) };
            pictures
                .extend(pending.into_iter().map(|output| output.collect(&finished, self.scene)));
            self.last_times = finished.times;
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
        let frame = frame::frame(&mut graph, &self.assets, self.budget, &self.settings, sample);
        (graph, frame)
    }

    /// Adds a sample to the picture, if there is one to add, and returns the picture so far.
    pub fn declare_step(&mut self, graph: &mut Graph<'a>, step: Option<Step>) -> Image {
        let Some(Step { jitter, earlier }) = step else {
            graph.begin_group("shading");
            let radiance = graph.import_image(self.assets.radiance);
            return frame::output(graph, &radiance, &self.settings);
        };
        let sample = self.sample(&self.pose, jitter, Some(earlier));
        frame::frame(graph, &self.assets, self.budget, &self.settings, sample).output
    }

    pub fn shot(&self, graph: &mut Graph) -> Shot<'a> {
        let view = self.sample(&self.pose, DVec2::ZERO, None).view;
        Shot::new(graph, self.assets.scene, view, self.settings.cull)
    }

    /// The 8-bit picture of the samples that earlier frames took.
    pub fn picture_so_far(&mut self) -> Result<Picture> {
        let mut graph = Graph::new(self.device);
        let output = self.declare_step(&mut graph, None);
        let pixels = graph.read_back_image(&output);
        let finished = self.submit(graph)?.0.wait()?;
        Ok(Picture::from_rgba8(output.size.x, output.size.y, finished.read(pixels)))
    }

    /// What a pixel sees, in a picture of this size.
    pub fn probe(&mut self, size: UVec2, pixel: UVec2) -> Result<Option<Hit>> {
        let probe = Probe::new(&self.pose, size, pixel);
        loop {
            let mut graph = Graph::new(self.device);
            graph.begin_group("probe");
            let view = probe.view(&self.scene.bounds);
            let shot = Shot::new(&mut graph, self.assets.scene, view, self.settings.cull);
            let mut image = graph.image("probed pixel", view.size, Format::Rg32Uint);
            frame::draw(
                &mut graph,
                &self.assets,
                self.budget,
                Pipeline::Compute,
                &shot,
                &mut image,
            );
            let ids = graph.read_back_image(&image);
            if let Some(finished) = self.run(graph)? {
                return Ok(probe.hit(self.scene, finished.read(ids)[0]));
            }
        }
    }

    pub fn submit(&mut self, graph: Graph) -> Result<(Submitted, Reports)> {
        let reports = self.budget.take_reports();
        Ok((self.executor.submit(graph)?, reports))
    }

    /// `None` if a list overflowed, and the frame must be done again.
    pub fn run(&mut self, graph: Graph) -> Result<Option<Finished>> {
        let (submitted, reports) = self.submit(graph)?;
        let finished = submitted.wait()?;
        Ok(self.budget.sufficed(reports, &finished)?.then_some(finished))
    }
}
