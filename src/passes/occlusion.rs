//! Two-pass occlusion culling against a Hi-Z pyramid; `Culling` in `shaders/lib/cull.glsl` explains
//! it.

use super::ViewContext;
use super::hi_z::Depths;
use crate::graph::{Buffer, Graph, Image, Pass};
use crate::shared::Culling;

/// The Hi-Z pyramids that one pass of two-pass occlusion culling tests against.
pub struct Occluders {
    old: Option<(Image, Buffer)>,
    new: Option<Image>,
    /// For each instance, whether the second pass of occlusion culling must test it again; `None`
    /// in a frame that has only one pass.
    pending: Option<Buffer>,
}

impl Occluders {
    /// The occluders for the first pass of two-pass occlusion culling: the last frame's Hi-Z
    /// pyramid, if there is one.
    pub fn first<'a>(graph: &mut Graph<'a>, context: &ViewContext<'a>) -> Self {
        let old = context.hi_z().and_then(|hi_z| hi_z.latest(graph));
        let pending = (old.is_some() && context.frozen.is_none()).then(|| {
            graph.buffer::<u32>("pending instances", context.scene.draw_order.instance_count())
        });
        Self { old, new: None, pending }
    }

    /// The occluders of a draw that has no occlusion culling.
    pub fn none() -> Self {
        Self { old: None, new: None, pending: None }
    }

    pub fn is_second(&self) -> bool {
        self.new.is_some()
    }

    /// Whether [`Self::next`] needs this pass's depth buffer, to build a Hi-Z pyramid from.
    pub fn wants_depths(&self, context: &ViewContext) -> bool {
        !self.is_second() && context.hi_z().is_some() && context.frozen.is_none()
    }

    /// Builds a Hi-Z pyramid from the first occlusion pass's `depths`, and returns the occluders
    /// for the second pass; `None` if there are no depths, or the first pass drew everything.
    pub fn next<'a>(
        self,
        graph: &mut Graph<'a>,
        context: &ViewContext<'a>,
        depths: Option<Depths>,
    ) -> Option<Self> {
        let (hi_z, depths) = context.hi_z().zip(depths)?;
        let pyramid = hi_z.build(graph, context.view, depths);
        // Without an old pyramid, the first pass has drawn everything.
        self.old.as_ref()?;
        graph.begin_phase(" (late)");
        Some(Self { new: Some(pyramid), ..self })
    }

    pub(super) fn bind(&mut self, pass: &mut Pass, context: &ViewContext) -> Culling {
        let (groups, members) = pass.read(&context.levels);
        let old = self.old.as_ref().map(|(pyramid, view)| (pass.read(pyramid), pass.read(view)));
        let (old_pyramid, old_view) = old.unwrap_or_default();
        Culling {
            view: pass.read(context.frozen.as_ref().unwrap_or(&context.view_buffer)),
            cones: context.culls_cones.into(),
            groups,
            members,
            old_pyramid,
            old_view,
            pending: self.pending.as_mut().map(|flags| pass.read_write(flags)).unwrap_or_default(),
            new_pyramid: pass.read_optional(self.new.as_ref()),
        }
    }
}
