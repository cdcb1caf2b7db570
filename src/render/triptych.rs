//! The triptych: three pipelines side by side in one frame.

use std::ops::Range;

use anyhow::Result;
use glam::{DVec2, UVec2};
use triptych_picture::{Aov, Picture};
use triptych_scene::Scene;

use super::assets::Assets;
use super::frame::draw;
use super::{Pipeline, Settings, Vulkan};
use crate::gpu::Format;
use crate::graph::{Graph, Load, PassTime};
use crate::passes::overlay::{Shapes, draw_shapes};
use crate::passes::{Budget, ViewContext, VisibilityBuffer};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Triptych {
    /// The panels' pipelines, from left to right. `Auto` is the next one that the device offers.
    pub pipelines: [Pipeline; 3],
    /// Whether each pipeline draws the whole view, and the picture shows where they disagree.
    pub shows_difference: bool,
}

/// One panel's pipeline, and the time that its visibility passes took.
#[derive(Clone, Copy, Debug)]
pub struct Panel {
    pub pipeline: Pipeline,
    /// The time, or `None` before it has been measured and on a device without timestamp queries.
    pub milliseconds: Option<f64>,
}

impl Triptych {
    /// The columns of the picture that a panel takes.
    pub fn columns(panel: usize, width: u32) -> Range<u32> {
        let edge = |panel: usize| panel as u32 * width / 3;
        edge(panel)..edge(panel + 1)
    }

    /// The name of a panel's pass group.
    fn group(&self, panel: usize) -> String {
        format!("{} panel: {}", ["left", "middle", "right"][panel], self.pipelines[panel])
    }

    pub fn panels(&self, times: &[PassTime]) -> [Panel; 3] {
        std::array::from_fn(|panel| {
            let group = self.group(panel);
            let own = times.iter().filter(|time| time.group == group);
            let milliseconds = own.map(|time| time.milliseconds).reduce(|a, b| a + b);
            Panel { pipeline: self.pipelines[panel], milliseconds }
        })
    }
}

/// Fills a third of `vis_buffer` with each pipeline. To show their difference, the first fills all
/// of it instead, and the visibility buffers of the other two are returned.
pub(super) fn visibility<'a>(
    graph: &mut Graph<'a>,
    assets: &Assets<'a>,
    budget: &mut Budget,
    triptych: Triptych,
    context: &ViewContext<'a>,
    vis_buffer: &mut VisibilityBuffer,
) -> Option<[VisibilityBuffer; 2]> {
    let mut others = triptych.shows_difference.then(|| {
        ["second visibility", "third visibility"]
            .map(|name| VisibilityBuffer::new(graph, name, context.view.size))
    });
    for (panel, pipeline) in triptych.pipelines.into_iter().enumerate() {
        graph.begin_group(&triptych.group(panel));
        let columns = Triptych::columns(panel, context.view.size.x);
        match &mut others {
            Some(_) if panel == 0 => draw(graph, assets, budget, pipeline, context, vis_buffer),
            Some(others) => draw(graph, assets, budget, pipeline, context, &mut others[panel - 1]),
            None if columns.is_empty() => {}
            None => {
                let context = context.cropped(graph, columns);
                draw(graph, assets, budget, pipeline, &context, vis_buffer);
            }
        }
    }
    others
}

impl Vulkan {
    /// Resolves each `Auto` panel. It repeats a pipeline only if the device has fewer than three.
    pub fn resolve_triptych(&self, mut triptych: Triptych) -> Result<Triptych> {
        let offered = Pipeline::ALL
            .into_iter()
            .filter(|&pipeline| self.unsupported_reason(pipeline).is_none());
        for panel in 0..3 {
            let unused = offered.clone().find(|pipeline| !triptych.pipelines.contains(pipeline));
            triptych.pipelines[panel] = self.resolve(match triptych.pipelines[panel] {
                Pipeline::Auto => unused.unwrap_or_default(),
                named => named,
            })?;
        }
        Ok(triptych)
    }

    /// Renders with a triptych, and times its panels.
    pub fn render_triptych(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        triptych: Triptych,
        aovs: &[Aov],
    ) -> Result<(Vec<Picture>, [Panel; 3])> {
        let triptych = self.resolve_triptych(triptych)?;
        let settings = Settings { triptych: Some(triptych), ..settings.clone() };
        let mut job = self.job(scene, &settings)?;
        // A driver may compile shaders during their first frame, which is not the one to time.
        job.pictures(&[Aov::Instance], DVec2::ZERO)?;
        let pictures = job.pictures(aovs, DVec2::ZERO)?;
        Ok((pictures, triptych.panels(&job.last_times)))
    }

    /// Draws overlay shapes on the picture's 8-bit display image. Its exact values stay as they
    /// are.
    pub fn paint_over(&mut self, picture: &mut Picture, shapes: &Shapes) -> Result<()> {
        let size = UVec2::new(picture.width(), picture.height());
        let mut graph = Graph::new(&self.device);
        graph.begin_group("labels");
        let mut image = graph.image("labelled picture", size, Format::Rgba8);
        graph.write_pixels(&mut image, [UVec2::ZERO, size], &picture.rgba8());
        draw_shapes(&mut graph, shapes, &mut image, Load::Keep);
        let pixels = graph.read_back_image(&image);
        triptych_picture::set_display(picture, self.executor.submit(graph)?.wait()?.read(pixels));
        Ok(())
    }
}
