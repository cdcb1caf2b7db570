//! The end of a frame: users' linear passes, the tone curve, and their display passes.

use anyhow::Result;
use glam::{DMat4, DVec3};
use triptych_pass::{At, COLOR};

use super::frame::FrameGraph;
use crate::gpu::Format;
use crate::graph::Image;
use crate::passes::user::{Chain, ChainInputs, RADIANCE};
use crate::passes::{ViewContext, VisibilityBuffer};
use crate::render::RenderPlan;
use crate::render::backend::{Frame, PassRequest};
use crate::shared::{PassFrame, View};

impl<'a> FrameGraph<'a, '_> {
    /// Makes `output` of `radiance` by way of users' passes. Returns the radiance as they leave it.
    pub(super) fn run_user_passes(
        &mut self,
        (frame, request): (&Frame, &PassRequest),
        drawn: (&ViewContext<'a>, &VisibilityBuffer),
        radiance: Image,
        output: &mut Image,
    ) -> Result<Image> {
        let (resources, plan) = (self.resources, self.plan);
        // The frame's own visibility buffer will do if it is the one that AOVs are made from.
        let is_alike = frame.draws() && frame.view == request.view && drawn.1.fragments.is_none();
        let own = (!is_alike).then(|| self.draw_for_passes(request.view)).transpose()?;
        let (context, vis_buffer) =
            own.as_ref().map_or(drawn, |(context, vis_buffer)| (context, vis_buffer));
        let inputs = ChainInputs {
            passes: &resources.passes,
            context,
            visibility: &vis_buffer.image,
            frame: pass_frame(plan, &request.view),
            link: request.link,
            previous: request.previous.as_ref(),
            sun: plan.sun,
            accel: resources.accel,
            index_tables: &resources.index_tables,
        };
        let mut chain = Chain::new(resources.user, inputs);
        let linear = chain.run(&mut self.graph, self.budget, At::Linear, &[(COLOR, &radiance)])?;
        let (after, before) =
            (linear.as_ref().unwrap_or(&radiance), linear.is_some().then_some(&radiance));

        self.graph.begin_group("tone mapping");
        if resources.passes.iter().all(|pass| pass.program.block.at == At::Linear) {
            self.tonemap((after, before), output);
        } else {
            let mut mapped = self.graph.image("tone-mapped color", output.size, Format::Rgba8);
            self.tonemap((after, before), &mut mapped);
            let display = chain.run(
                &mut self.graph,
                self.budget,
                At::Display,
                &[(COLOR, &mapped), (RADIANCE, after)],
            )?;
            self.graph.copy_image(display.as_ref().unwrap_or(&mapped), output);
        }
        Ok(linear.unwrap_or(radiance))
    }

    /// Draws the view as AOVs see it, if a pass needs that: at the pixels' centres, and with every surface opaque.
    fn draw_for_passes(&mut self, view: View) -> Result<(ViewContext<'a>, VisibilityBuffer)> {
        let (resources, plan) = (self.resources, self.plan);
        self.graph.begin_group("visibility for passes");
        self.graph.begin_phase(" (for passes)");
        let context =
            ViewContext::new(&mut self.graph, resources.scene, view, plan.culls, plan.anisotropy);
        let context = context.with_history(&mut self.graph, None, plan.frozen_view());
        let mut vis_buffer =
            VisibilityBuffer::new(&mut self.graph, "visibility for passes", view.size);
        if resources.passes.iter().any(|pass| pass.program.needs_visibility()) {
            self.draw(resources.panels[0], &context, &mut vis_buffer)?;
        }
        Ok((context, vis_buffer))
    }
}

fn pass_frame(plan: &RenderPlan, view: &View) -> PassFrame {
    let (space, half_size) = (plan.space, view.size.as_vec2() / 2.0);
    let unit = if view.orthographic != 0 { space.radius as f32 } else { 1.0 };
    let eye_from_world = DMat4::from_scale(DVec3::splat(space.radius.recip()))
        * DMat4::from_translation(-plan.pose.eye);
    PassFrame {
        size: view.size,
        mouse: plan.mouse.into(),
        eye: plan.pose.eye.as_vec3(),
        time: plan.time,
        forward: view.forward,
        index: plan.frame,
        right: view.pixel_right * half_size.x * unit,
        has_history: 0,
        up: -view.pixel_down * half_size.y * unit,
        is_orthographic: view.orthographic,
        scene_centre: space.centre.as_vec3(),
        scene_radius: space.radius as f32,
        clip_from_world: (view.clip_from_eye.as_dmat4() * eye_from_world).as_mat4(),
    }
}
