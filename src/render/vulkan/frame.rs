//! One frame, as a list of passes.

use anyhow::Result;

use super::panels::{columns_of, group_of};
use super::resources::{FrameResources, Panel};
use crate::gpu::Format;
use crate::graph::{Graph, Image};
use crate::passes::history::Temporal;
use crate::passes::path::{Film, PathInputs};
use crate::passes::shade::Lighting;
use crate::passes::{Budget, ViewContext, VisibilityBuffer};
use crate::render::backend::{Color, Frame, SHADING, VISIBILITY};
use crate::render::method::Layout;
use crate::render::schedule::Sample;
use crate::render::{Denoiser, RenderPlan};
use crate::shared::View;

/// The graph of a frame that is being declared.
pub struct FrameGraph<'a, 'b> {
    pub graph: Graph<'a>,
    pub resources: &'b FrameResources<'a>,
    pub budget: &'b mut Budget,
    pub plan: &'b RenderPlan,
}

/// A frame's results. The graph culls the passes behind any that is not read.
pub struct FrameImages<'a> {
    pub context: ViewContext<'a>,
    pub visibility: Image,
    /// The colour before tone mapping.
    pub radiance: Image,
    pub output: Image,
}

impl<'a> FrameGraph<'a, '_> {
    /// Declares the passes of one frame.
    pub fn declare(&mut self, frame: &Frame) -> Result<FrameImages<'a>> {
        let (effects, plan) = (self.resources.effects, self.plan);
        let context = self.view_context(frame.view, plan.frozen_view());
        let mut vis_buffer = VisibilityBuffer::new(&mut self.graph, "visibility", frame.view.size);
        let mut radiance = self.graph.import_image(self.resources.accumulation);

        self.graph.begin_group(VISIBILITY);
        if frame.sample.is_some() {
            vis_buffer.fragments =
                effects.oit.lists(&mut self.graph, &context, self.budget, plan.oit_flags);
        }
        let compared =
            if frame.draws() { self.draw_panels(&context, &mut vis_buffer)? } else { Vec::new() };

        self.graph.begin_group(SHADING);
        if let Some(fragments) = &mut vis_buffer.fragments {
            fragments.sort(&mut self.graph, &context, self.budget, &vis_buffer.image);
        }
        let mut motion = None;
        match (&frame.sample, &compared[..]) {
            (None, _) => {}
            (_, [second, third]) => {
                let images = [&vis_buffer.image, &second.image, &third.image];
                effects.difference.draw(&mut self.graph, &context, images, &mut radiance);
            }
            (Some(sample), _) => {
                motion =
                    self.light(&context, &vis_buffer, (sample, frame.temporal()), &mut radiance)
            }
        }
        let (graph, taa) = (&mut self.graph, self.resources.taa);
        let blended = match &frame.color {
            Color::Temporal(temporal) if plan.has_taa => {
                let motion = motion
                    .unwrap_or_else(|| taa.motion(graph, &context, &vis_buffer.image, temporal));
                Some(taa.resolve(graph, temporal, &radiance, &motion))
            }
            Color::Accumulated | Color::Temporal(_) => None,
            &Color::Resolved(earlier) => taa.picture(graph, earlier),
            &Color::Faded(fade) => taa.fade(graph, fade, &radiance),
        };
        let radiance = blended.unwrap_or(radiance);
        let mut output = match self.resources.display {
            Some(display) => self.graph.import_image(display),
            None => self.graph.image("output", radiance.size, Format::Rgba8),
        };
        let radiance = self.finish(frame, (&context, &mut vis_buffer), radiance, &mut output)?;

        self.graph.begin_group("output");
        Ok(FrameImages { context, visibility: vis_buffer.image, radiance, output })
    }

    pub fn view_context(&mut self, view: View, frozen: Option<View>) -> ViewContext<'a> {
        let Self { graph, resources, plan, .. } = self;
        ViewContext::new(graph, resources.scene, view, plan.culls, plan.anisotropy).with_history(
            graph,
            resources.hi_z,
            frozen,
        )
    }

    /// Fills `vis_buffer` with the plan's pipelines. To show their difference, the first fills all of
    /// it, and the visibility buffers of the other two are returned.
    fn draw_panels(
        &mut self,
        context: &ViewContext<'a>,
        vis_buffer: &mut VisibilityBuffer,
    ) -> Result<Vec<VisibilityBuffer>> {
        let (layout, size) = (self.plan.method.layout, context.view.size);
        let mut compared = Vec::new();
        for (index, &panel) in self.resources.panels.iter().enumerate() {
            if let Layout::Triptych(techniques) | Layout::Difference(techniques) = layout {
                self.graph.begin_group(&group_of(index, techniques[index].pipeline()));
            }
            match (layout, columns_of(index, size.x)) {
                (Layout::Triptych(_), columns) if columns.is_empty() => {}
                (Layout::Triptych(_), columns) => {
                    let context = context.cropped(&mut self.graph, columns);
                    self.draw(panel, &context, vis_buffer)?;
                }
                _ if index == 0 => self.draw(panel, context, vis_buffer)?,
                _ => {
                    let mut other = VisibilityBuffer::new(
                        &mut self.graph,
                        ["second visibility", "third visibility"][index - 1],
                        size,
                    );
                    self.draw(panel, context, &mut other)?;
                    compared.push(other);
                }
            }
        }
        Ok(compared)
    }

    /// Fills the visibility buffer inside the view's scissor, with one pipeline.
    pub fn draw(
        &mut self,
        panel: Panel<'a>,
        context: &ViewContext<'a>,
        target: &mut VisibilityBuffer,
    ) -> Result<()> {
        let (graph, budget, effects) = (&mut self.graph, &mut *self.budget, self.resources.effects);
        match panel {
            Panel::Compute => effects.compute.visibility(graph, context, budget, target),
            Panel::Mesh => effects.mesh.visibility(graph, context, budget, target),
            Panel::Rt(accel) => effects.rt.visibility(graph, context, accel, target),
            Panel::Query(accel) => effects.query.visibility(graph, context, accel, target),
            Panel::Vertex => effects.vertex.visibility(graph, context, budget, target),
            Panel::Cpu(scene, cpu_scene) => {
                // The CPU rasterizes now, and the graph uploads the result.
                let oit_flags = if target.fragments.is_some() { self.plan.oit_flags } else { 0 };
                let mut drawn = triptych_cpu::VisibilityBuffer { oit_flags, ..Default::default() };
                let stats =
                    cpu_scene.draw(scene, &context.view, context.culls_cones, None, &mut drawn)?;
                graph.record_host_time("rasterize on the CPU", stats.culling + stats.rasterizing);
                graph.write_pixels(
                    &mut target.image,
                    [context.view.scissor_min, context.view.scissor_end],
                    &drawn.pixels,
                );
                if let Some(lists) = &mut target.fragments {
                    lists.adopt(graph, &drawn.oit_fragments);
                }
                return Ok(());
            }
        }
        effects.points.draw(graph, context, target);
        Ok(())
    }

    /// Shades the visibility buffer, or traces paths from it, and accumulates the result as one sample.
    /// Real-time lighting replaces the samples instead, and returns its motion image.
    fn light(
        &mut self,
        context: &ViewContext,
        vis_buffer: &VisibilityBuffer,
        (sample, temporal): (&Sample, Option<&Temporal>),
        accumulation: &mut Image,
    ) -> Option<Image> {
        let (Self { graph, resources, plan, .. }, sample_index) = (self, sample.index);
        let lighting = &Lighting {
            sky: resources.environment,
            placement: plan.sky_placement,
            backdrop: plan.backdrop(),
            sun: plan.sun,
            ground: resources.ground,
        };
        let FrameResources { effects, realtime, svgf, .. } = **resources;
        let inputs = resources.paths.as_ref().map(|paths| PathInputs {
            context,
            vis_buffer,
            lighting,
            paths,
        });
        match (inputs, temporal.filter(|_| plan.is_realtime())) {
            (None, _) => effects.direct.shade(
                graph,
                context,
                vis_buffer,
                lighting,
                accumulation,
                sample_index,
            ),
            (Some(inputs), None) => {
                let mut guides = resources.denoiser.map(|denoiser| denoiser.guides(graph));
                effects.path.trace(
                    graph,
                    inputs,
                    Film { accumulation, guides: guides.as_mut(), sample_index },
                );
                let filters = plan.denoiser_of(sample) == Some(Denoiser::Atrous);
                if let Some((denoiser, guides)) = resources.denoiser.zip(guides).filter(|_| filters)
                {
                    denoiser.denoise(graph, &guides, sample_index + 1, accumulation);
                }
            }
            (Some(inputs), Some(temporal)) => {
                let mut traced = realtime.trace(graph, &effects.path, inputs, temporal);
                let denoised =
                    plan.has_svgf.then(|| svgf.denoise(graph, context, temporal, &mut traced));
                let (signals, motion) = denoised.unzip();
                realtime.modulate(
                    graph,
                    &traced,
                    signals.as_ref().unwrap_or(&traced.signals),
                    accumulation,
                );
                return motion;
            }
        }
        None
    }
}
