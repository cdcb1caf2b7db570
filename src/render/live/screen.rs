//! A window's frames on a Vulkan device: one graph each, with two in flight.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use glam::UVec2;

use crate::gpu::{self, Backbuffer, Format, Handover, Swapchain, Window};
use crate::graph::{Graph, Image, Load, PassTime, Readback, Submitted};
use crate::passes::overlay::{Shapes, draw_shapes, show_picture};
use crate::passes::{Reports, cull};
use crate::picture::Picture;
use crate::render::schedule::Step;
use crate::render::{Counts, DeviceOptions, Settings, Vulkan};
use crate::scene::Scene;
use crate::shared::CullStats;

const FRAMES_IN_FLIGHT: usize = 2;

/// The groups of the passes that serve the window, and not the picture.
const CENSUS: &str = "census";
const WINDOW: &str = "window";

pub struct Screen {
    in_flight: VecDeque<InFlight>,
    swapchain: Swapchain,
    pub vulkan: Vulkan,
}

/// What a frame shows, apart from the picture.
pub struct WindowLayout<'a> {
    pub window_size: UVec2,
    /// Where the picture goes: its first pixel, and the one past its last.
    pub area: [UVec2; 2],
    pub shapes: &'a Shapes,
}

/// What the device is to do for a frame's picture.
pub struct Work<'a> {
    pub scene: &'a Scene,
    pub settings: &'a Settings,
    /// The sample to add, and the coarseness that it is taken at.
    pub step: Option<(Step, u32)>,
    pub counts_cull_stats: bool,
    /// A picture to show instead of the device's own.
    pub from_host: Option<&'a Picture>,
}

struct InFlight {
    submitted: Submitted,
    reports: Reports,
    resolution_divisor: Option<u32>,
    count_cull_stats: Option<Readback>,
}

/// What a finished frame has to tell.
pub struct Retired {
    /// The passes of its sample, if it took one, and the coarseness of that.
    pub sample: Option<(Vec<PassTime>, u32)>,
    pub cull_stats: Option<Counts>,
    /// Whether every list had room. An error if one never will.
    pub sufficed: Result<bool>,
}

impl Screen {
    pub fn new(options: &DeviceOptions, window: Arc<dyn Window>) -> Result<Self> {
        let (vulkan, swapchain) = Vulkan::for_window(options, window)?;
        Ok(Self { in_flight: VecDeque::new(), swapchain, vulkan })
    }

    pub fn close(self) -> Result<()> {
        let Self { in_flight, swapchain, vulkan } = self;
        drop((in_flight, swapchain));
        vulkan.close()
    }

    /// The oldest frame, if it is done. Waits for it when `drain` is set, or to make room.
    pub fn retire(&mut self, drain: bool) -> Result<Option<Retired>> {
        let must = drain || self.in_flight.len() >= FRAMES_IN_FLIGHT;
        let is_done = self.in_flight.front().map_or(Ok(false), |it| it.submitted.is_done())?;
        let Some(frame) = self.in_flight.pop_front_if(|_| must || is_done) else { return Ok(None) };
        let finished = frame.submitted.wait()?;
        let sufficed = self.vulkan.budget.sufficed(frame.reports, &finished);
        let cull_stats = frame.count_cull_stats.map(|it| finished.read::<CullStats>(it)[0].into());
        let mut times = finished.times;
        times.retain(|time| ![CENSUS, WINDOW, "host"].contains(&time.group.as_str()));
        Ok(Some(Retired {
            sample: frame.resolution_divisor.map(|it| (times, it)),
            cull_stats,
            sufficed,
        }))
    }

    pub fn acquire(&mut self, page: &WindowLayout) -> Result<Option<Backbuffer>> {
        self.swapchain.acquire(page.window_size)
    }

    /// Submits a frame. After an error nothing has been, and the buffer can be drawn to again.
    pub fn draw(&mut self, buffer: &Backbuffer, page: &WindowLayout, work: &Work) -> Result<()> {
        let mut job = self.vulkan.job(work.scene, work.settings)?;
        let mut graph = Graph::new(job.device);
        let picture = match work.from_host {
            Some(picture) => upload(&mut graph, picture),
            None => job.declare_step(&mut graph, work.step.clone().map(|(step, _)| step)),
        };
        let count_cull_stats = work.counts_cull_stats.then(|| {
            graph.begin_group(CENSUS);
            let context = job.view_context(&mut graph);
            let cull_stats = cull::count_cull_stats(&mut graph, &context);
            graph.read_back_buffer(&cull_stats)
        });
        compose(&mut graph, self.swapchain.image(buffer), page, Some(picture));
        let (submitted, reports) = job.submit(graph)?;
        let resolution_divisor =
            work.step.as_ref().map(|&(_, resolution_divisor)| resolution_divisor);
        self.in_flight.push_back(InFlight {
            submitted,
            reports,
            resolution_divisor,
            count_cull_stats,
        });
        Ok(())
    }

    /// Submits a frame that needs no scene on the device.
    pub fn show(
        &mut self,
        buffer: &Backbuffer,
        page: &WindowLayout,
        picture: Option<&Picture>,
    ) -> Result<()> {
        let mut graph = Graph::new(&self.vulkan.device);
        let picture = picture.map(|picture| upload(&mut graph, picture));
        compose(&mut graph, self.swapchain.image(buffer), page, picture);
        let (submitted, reports) = (self.vulkan.executor.submit(graph)?, Reports::default());
        self.in_flight.push_back(InFlight {
            submitted,
            reports,
            resolution_divisor: None,
            count_cull_stats: None,
        });
        Ok(())
    }

    /// Returns whether the frame suited the window. If not, it should be drawn again.
    pub fn present(&mut self, buffer: Backbuffer) -> Result<bool> {
        self.swapchain.present(buffer)
    }
}

/// The passes from a picture to the window.
fn compose<'a>(
    graph: &mut Graph<'a>,
    window: (&'a gpu::Image, Handover),
    page: &WindowLayout,
    picture: Option<Image>,
) {
    graph.begin_group(WINDOW);
    let mut window = graph.import_window(window);
    if let Some(picture) = &picture {
        show_picture(graph, picture, page.area, &mut window);
    }
    let load = if picture.is_some() { Load::Keep } else { Load::Clear(0) };
    draw_shapes(graph, page.shapes, &mut window, load);
    graph.present(window);
}

fn upload(graph: &mut Graph, picture: &Picture) -> Image {
    graph.begin_group(WINDOW);
    let size = UVec2::new(picture.width, picture.height);
    let mut image = graph.image("picture", size, Format::Rgba8);
    graph.write_pixels(&mut image, [UVec2::ZERO, size], &picture.rgba8());
    image
}
