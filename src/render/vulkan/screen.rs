//! Drawing the UI on a Vulkan device: into a window, and onto a saved triptych.

use std::sync::Arc;

use anyhow::{Context, Result};
use glam::UVec2;
use triptych_picture::{Aov, Picture};

use super::Vulkan;
use super::panels::panels_of;
use crate::gpu::{Adapter, Backbuffer, Format, InstanceOptions, Surface, Swapchain, Window};
use crate::graph::{Graph, Image, Load, Submitted};
use crate::passes::overlay::Shapes;
use crate::render::backend::FrameReport;
use crate::render::method::{Layout, Technique};
use crate::render::{DeviceOptions, RenderPlan};
use crate::ui::labels::{self, Panel};

/// A window's swapchain.
pub struct Screen {
    /// The last frame's composition, which the device may still be drawing.
    in_flight: Option<Submitted>,
    swapchain: Swapchain,
}

/// The window's size, its viewport and its overlay.
pub struct WindowLayout<'a> {
    pub window_size: UVec2,
    /// The viewport's corners in window pixels: top left inclusive, and bottom right exclusive.
    pub area: [UVec2; 2],
    pub shapes: &'a Shapes,
}

impl Screen {
    pub fn acquire(&mut self, layout: &WindowLayout) -> Result<Option<Backbuffer>> {
        self.swapchain.acquire(layout.window_size)
    }

    /// Composites a picture and the overlay, and presents them. Returns false if the swapchain no
    /// longer matches the window, in which case the frame should be drawn again.
    pub fn present(
        &mut self,
        vulkan: &mut Vulkan,
        backbuffer: Backbuffer,
        layout: &WindowLayout,
        picture: Shown,
    ) -> Result<bool> {
        let (mut graph, overlay) = (Graph::new(&vulkan.device), &vulkan.resources.effects.overlay);
        graph.begin_group("window");
        let picture = match picture {
            Shown::Nothing => None,
            Shown::Host(picture) => Some(upload(&mut graph, picture)),
            Shown::Device => {
                vulkan.resources.display.latest().map(|display| graph.import_image(display))
            }
        };
        let mut window = graph.import_swapchain_image(self.swapchain.image(&backbuffer));
        if let Some(picture) = &picture {
            overlay.show_picture(&mut graph, picture, layout.area, &mut window);
        }
        let load = if picture.is_some() { Load::Keep } else { Load::Clear(0) };
        overlay.draw_shapes(&mut graph, layout.shapes, &mut window, load);
        graph.present(window);
        let earlier = self.in_flight.replace(vulkan.executor.submit(graph)?);
        let is_up_to_date = self.swapchain.present(backbuffer)?;
        finish(earlier)?;
        Ok(is_up_to_date)
    }

    /// Waits until the device has drawn all that was presented.
    pub fn drain(&mut self) -> Result<()> {
        finish(self.in_flight.take())
    }
}

/// Waits for a composition. A fault in a reloaded shader of the overlay must not close the window.
fn finish(submitted: Option<Submitted>) -> Result<()> {
    let fault = submitted.map(Submitted::wait).transpose()?.and_then(|finished| finished.fault);
    fault.inspect(|fault| log::error!("{fault:#}"));
    Ok(())
}

/// The picture that a window shows.
#[derive(Clone, Copy)]
pub enum Shown<'a> {
    Nothing,
    Host(&'a Picture),
    /// The last tone-mapped image, which is already in device memory.
    Device,
}

impl Vulkan {
    /// Opens the best device that can present to the window.
    pub fn for_window(options: &DeviceOptions, window: Arc<dyn Window>) -> Result<(Self, Screen)> {
        let display = Some(window.display_handle()?.as_raw());
        let mut surface = None;
        let vulkan =
            Self::open(options, InstanceOptions { display, ..Default::default() }, |instance| {
                Adapter::all_for(instance, Some(surface.insert(Surface::new(instance, window)?)))
            })?;
        let swapchain =
            Swapchain::new(&vulkan.device, surface.context("the window has no surface")?);
        Ok((vulkan, Screen { in_flight: None, swapchain }))
    }

    /// Reads the last tone-mapped image back from the device.
    pub fn read_display(&mut self) -> Result<Picture> {
        let mut graph = Graph::new(&self.device);
        let image =
            graph.import_image(self.resources.display.latest().context("there is no picture yet")?);
        let pixels = graph.read_back_image(&image);
        let finished = self.executor.submit(graph)?.wait()?;
        Ok(triptych_picture::from_rgba8(image.size.x, image.size.y, finished.read(pixels)))
    }

    /// Draws each panel's pipeline and time on the report's pictures, if the plan is for a labelled
    /// triptych.
    pub(super) fn with_labels(
        &mut self,
        plan: &RenderPlan,
        mut report: FrameReport,
    ) -> Result<FrameReport> {
        if let layout @ (Layout::Triptych(techniques) | Layout::Difference(techniques)) =
            plan.method.layout
            && plan.has_labels
        {
            for picture in &mut report.pictures {
                let has_legend =
                    matches!(layout, Layout::Difference(_)) && picture.aov() == Aov::Color;
                self.label(
                    picture,
                    &panels_of(techniques.map(Technique::pipeline), &report.times),
                    has_legend,
                )?;
            }
        }
        Ok(report)
    }

    /// Draws a triptych's labels on a picture's 8-bit display image, and leaves its float or ID
    /// values alone. `has_legend` adds the legend of the difference colours.
    pub fn label(
        &mut self,
        picture: &mut Picture,
        panels: &[Panel; 3],
        has_legend: bool,
    ) -> Result<()> {
        let size = UVec2::new(picture.width(), picture.height());
        let (_glyphs, shapes) = labels::for_picture(&self.device, size, panels, has_legend)?;
        let mut graph = Graph::new(&self.device);
        graph.begin_group("labels");
        let mut image = upload(&mut graph, picture);
        self.resources.effects.overlay.draw_shapes(&mut graph, &shapes, &mut image, Load::Keep);
        let pixels = graph.read_back_image(&image);
        triptych_picture::set_display(picture, self.executor.submit(graph)?.wait()?.read(pixels));
        Ok(())
    }
}

fn upload(graph: &mut Graph, picture: &Picture) -> Image {
    let size = UVec2::new(picture.width(), picture.height());
    let mut image = graph.image("picture", size, Format::Rgba8);
    graph.write_pixels(&mut image, [UVec2::ZERO, size], &picture.rgba8());
    image
}
