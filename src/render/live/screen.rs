//! A window's frames on a Vulkan device: one graph each, with two in flight.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use glam::UVec2;
use triptych_picture::Picture;
use triptych_scene::Scene;

use crate::gpu::{
    Backbuffer, Format, Swapchain, SwapchainSemaphores, Window, {self},
};
use crate::graph::{Graph, Image, Load, PassTime, Readback, Submitted};
use crate::passes::overlay::{Shapes, draw_shapes, show_picture};
use crate::passes::{Reports, cull};
use crate::render::schedule::Step;
use crate::render::{Counts, DeviceOptions, Settings, Vulkan};
use crate::shared::CullStats;

const FRAMES_IN_FLIGHT: usize = 2;

/// The pass groups that serve the window, and are left out of the picture's timings.
const CULL_STATS_GROUP: &str = "census";
const WINDOW_GROUP: &str = "window";

pub struct Screen {
    in_flight: VecDeque<InFlight>,
    swapchain: Swapchain,
    pub vulkan: Vulkan,
}

/// The window's size, its viewport and its overlay.
pub struct WindowLayout<'a> {
    pub window_size: UVec2,
    /// The viewport: its first pixel, and the one past its last.
    pub area: [UVec2; 2],
    pub shapes: &'a Shapes,
}

/// The device's work for the picture in one frame.
pub struct Work<'a> {
    pub scene: &'a Scene,
    pub settings: &'a Settings,
    /// The step to accumulate, and its resolution divisor.
    pub step: Option<(Step, u32)>,
    pub counts_cull_stats: bool,
    /// A picture to show instead of the device's own.
    pub host_picture: Option<&'a Picture>,
}

struct InFlight {
    submitted: Submitted,
    reports: Reports,
    resolution_divisor: Option<u32>,
    cull_stats_readback: Option<Readback>,
}

/// The results of a finished frame.
pub struct Retired {
    /// The pass timings and resolution divisor of the frame's sample, if it took one.
    pub sample: Option<(Vec<PassTime>, u32)>,
    pub cull_stats: Option<Counts>,
    /// Whether no GPU list overflowed. It is an error if one cannot grow enough.
    pub lists_fit: Result<bool>,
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

    /// Retires the oldest frame if it is done. Waits for it when `drain` is set, or to make room.
    pub fn retire(&mut self, drain: bool) -> Result<Option<Retired>> {
        let must_wait = drain || self.in_flight.len() >= FRAMES_IN_FLIGHT;
        let is_done =
            self.in_flight.front().map_or(Ok(false), |frame| frame.submitted.is_done())?;
        let Some(frame) = self.in_flight.pop_front_if(|_| must_wait || is_done) else {
            return Ok(None);
        };
        let finished = frame.submitted.wait()?;
        let lists_fit = self.vulkan.budget.lists_fit(frame.reports, &finished);
        let cull_stats = frame
            .cull_stats_readback
            .map(|readback| finished.read::<CullStats>(readback)[0].into());
        let mut times = finished.times;
        times.retain(|time| {
            ![CULL_STATS_GROUP, WINDOW_GROUP, "host"].contains(&time.group.as_str())
        });
        Ok(Some(Retired {
            sample: frame.resolution_divisor.map(|divisor| (times, divisor)),
            cull_stats,
            lists_fit,
        }))
    }

    pub fn acquire(&mut self, layout: &WindowLayout) -> Result<Option<Backbuffer>> {
        self.swapchain.acquire(layout.window_size)
    }

    /// Submits a frame. On an error nothing is submitted, and the backbuffer can be drawn to again.
    pub fn draw(
        &mut self,
        backbuffer: &Backbuffer,
        layout: &WindowLayout,
        work: &Work,
    ) -> Result<()> {
        let mut job = self.vulkan.job(work.scene, work.settings)?;
        let mut graph = Graph::new(job.device);
        let picture = match work.host_picture {
            Some(picture) => upload(&mut graph, picture),
            None => job.declare_step(&mut graph, work.step.clone().map(|(step, _)| step)),
        };
        let cull_stats_readback = work.counts_cull_stats.then(|| {
            graph.begin_group(CULL_STATS_GROUP);
            let context = job.view_context(&mut graph);
            let cull_stats = cull::count_cull_stats(&mut graph, &context);
            graph.read_back_buffer(&cull_stats)
        });
        compose(&mut graph, self.swapchain.image(backbuffer), layout, Some(picture));
        let (submitted, reports) = job.submit(graph)?;
        let resolution_divisor =
            work.step.as_ref().map(|&(_, resolution_divisor)| resolution_divisor);
        self.in_flight.push_back(InFlight {
            submitted,
            reports,
            resolution_divisor,
            cull_stats_readback,
        });
        Ok(())
    }

    /// Submits a frame that needs no scene on the device.
    pub fn show(
        &mut self,
        backbuffer: &Backbuffer,
        layout: &WindowLayout,
        picture: Option<&Picture>,
    ) -> Result<()> {
        let mut graph = Graph::new(&self.vulkan.device);
        let picture = picture.map(|picture| upload(&mut graph, picture));
        compose(&mut graph, self.swapchain.image(backbuffer), layout, picture);
        let (submitted, reports) = (self.vulkan.executor.submit(graph)?, Reports::default());
        self.in_flight.push_back(InFlight {
            submitted,
            reports,
            resolution_divisor: None,
            cull_stats_readback: None,
        });
        Ok(())
    }

    /// Presents a frame. Returns false if the swapchain no longer matches the window, in which case
    /// the frame should be drawn again.
    pub fn present(&mut self, backbuffer: Backbuffer) -> Result<bool> {
        self.swapchain.present(backbuffer)
    }
}

/// Declares the passes that composite the picture and the overlay into the swapchain image.
fn compose<'a>(
    graph: &mut Graph<'a>,
    window: (&'a gpu::Image, SwapchainSemaphores),
    layout: &WindowLayout,
    picture: Option<Image>,
) {
    graph.begin_group(WINDOW_GROUP);
    let mut window = graph.import_swapchain_image(window);
    if let Some(picture) = &picture {
        show_picture(graph, picture, layout.area, &mut window);
    }
    let load = if picture.is_some() { Load::Keep } else { Load::Clear(0) };
    draw_shapes(graph, layout.shapes, &mut window, load);
    graph.present(window);
}

fn upload(graph: &mut Graph, picture: &Picture) -> Image {
    graph.begin_group(WINDOW_GROUP);
    let size = UVec2::new(picture.width(), picture.height());
    let mut image = graph.image("picture", size, Format::Rgba8);
    graph.write_pixels(&mut image, [UVec2::ZERO, size], &picture.rgba8());
    image
}
