//! The end of a frame: users' linear passes, the tone curve, Gaussian splats, and users' display passes.

use anyhow::Result;
use glam::{DMat4, DVec3};
use triptych_pass::{At, COLOR};

use super::frame::FrameGraph;
use crate::gpu::Format;
use crate::graph::Image;
use crate::passes::splats::SplatLayer;
use crate::passes::user::{Chain, ChainInputs, RADIANCE};
use crate::passes::{ViewContext, VisibilityBuffer};
use crate::render::RenderPlan;
use crate::render::backend::Frame;
use crate::shared::{PassFrame, View};

impl<'a> FrameGraph<'a, '_> {
    /// Makes `output` of `radiance`. Returns the radiance as users' passes and the splats leave it.
    pub(super) fn finish(
        &mut self,
        frame: &Frame,
        drawn: (&ViewContext<'a>, &mut VisibilityBuffer),
        radiance: Image,
        output: &mut Image,
    ) -> Result<Image> {
        let (resources, plan) = (self.resources, self.plan);
        let splat_view = frame.splat_view(plan);
        let Some(view) = splat_view.or(frame.passes.as_ref().map(|request| request.view)) else {
            self.tonemap((&radiance, None), None, output);
            return Ok(radiance);
        };
        // The frame's own visibility buffer will do if it is the one that AOVs are made from.
        let is_alike = frame.draws() && frame.view == view && drawn.1.fragments.is_none();
        let mut own = (!is_alike).then(|| self.draw_at_centres(view)).transpose()?;
        let (context, vis_buffer) =
            own.as_mut().map_or(drawn, |(context, vis_buffer)| (&*context, vis_buffer));
        let splats = splat_view.and_then(|_| {
            self.graph.begin_group("splats");
            let images = (&mut vis_buffer.image, frame.delivers_color().then_some(&radiance));
            resources.effects.splats.draw(&mut self.graph, context, self.budget, images)
        });
        let Some(request) = &frame.passes else {
            self.tonemap((&radiance, None), splats.as_ref(), output);
            return Ok(self.under_splats(radiance, splats.as_ref()));
        };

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
            self.tonemap((after, before), splats.as_ref(), output);
        } else {
            let mut mapped = self.graph.image("tone-mapped color", output.size, Format::Rgba8);
            self.tonemap((after, before), splats.as_ref(), &mut mapped);
            let display = chain.run(
                &mut self.graph,
                self.budget,
                At::Display,
                &[(COLOR, &mapped), (RADIANCE, after)],
            )?;
            self.graph.copy_image(display.as_ref().unwrap_or(&mapped), output);
        }
        Ok(self.under_splats(linear.unwrap_or(radiance), splats.as_ref()))
    }

    /// Tone-maps radiance, which comes with what users' passes have made it of, if any have. Splats go over the result.
    fn tonemap(
        &mut self,
        radiance: (&Image, Option<&Image>),
        splats: Option<&SplatLayer>,
        output: &mut Image,
    ) {
        let (effects, Self { graph, plan, .. }) = (self.resources.effects, self);
        let mut under =
            splats.map(|_| graph.image("color under splats", output.size, Format::Rgba8));
        let mapped = under.as_mut().unwrap_or(&mut *output);
        effects.tonemap.tonemap(
            graph,
            radiance,
            plan.backdrop(),
            plan.tonemap.curve(),
            plan.exposure,
            mapped,
        );
        if let Some((splats, under)) = splats.zip(under) {
            effects.splats.composite(graph, splats, plan.backdrop(), &under, output);
        }
    }

    fn under_splats(&mut self, radiance: Image, splats: Option<&SplatLayer>) -> Image {
        let Some(splats) = splats else { return radiance };
        let mut result =
            self.graph.image("radiance with splats", radiance.size, Format::Rgba32Float);
        self.resources.effects.splats.composite(
            &mut self.graph,
            splats,
            self.plan.backdrop(),
            &radiance,
            &mut result,
        );
        result
    }

    /// Draws the view as AOVs see it, if splats or a pass need that: at the pixels' centres, and with every surface opaque.
    fn draw_at_centres(&mut self, view: View) -> Result<(ViewContext<'a>, VisibilityBuffer)> {
        let (resources, plan) = (self.resources, self.plan);
        self.graph.begin_group("visibility for passes");
        self.graph.begin_phase(" (for passes)");
        let context =
            ViewContext::new(&mut self.graph, resources.scene, view, plan.culls, plan.anisotropy);
        let context = context.with_history(&mut self.graph, None, plan.frozen_view());
        let mut vis_buffer =
            VisibilityBuffer::new(&mut self.graph, "visibility for passes", view.size);
        if plan.has_splats || resources.passes.iter().any(|pass| pass.program.needs_visibility()) {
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
