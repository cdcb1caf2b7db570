//! Two-pass occlusion culling against a Hi-Z pyramid; `Culling` in `shaders/lib/cull.glsl` explains
//! it.

use super::ViewContext;
use super::hi_z::level_size;
use crate::gpu::shaders;
use crate::graph::{Buffer, Graph, Image, Pass};
use crate::shared::{Culling, FillPyramid, PYRAMID_SPAN};

/// The pyramids that one pass over the scene is culled by.
pub struct Occluders {
    old: Option<(Image, Buffer)>,
    new: Option<Image>,
    /// A flag for each instance that the second pass must revisit; `None` in a frame of one pass.
    pending: Option<Buffer>,
}

/// The depths that a pass has drawn: row by row, the farthest in each column of `rows` pixels.
pub struct Depths {
    pub buffer: Buffer,
    pub rows: u32,
}

impl Occluders {
    /// The occluders of a frame's first pass: the last frame's pyramid, if there is one.
    pub fn first<'a>(graph: &mut Graph<'a>, context: &ViewContext<'a>) -> Self {
        let old = context.history().and_then(|history| {
            let (latest, view) = history.latest.get()?;
            Some((graph.import_image(&history.pyramids[latest]), graph.upload("old view", &view)))
        });
        let pending = (old.is_some() && context.frozen.is_none()).then(|| {
            graph.buffer::<u32>("pending instances", context.scene.draw_order.instance_count())
        });
        Self { old, new: None, pending }
    }

    pub fn is_second(&self) -> bool {
        self.new.is_some()
    }

    /// Whether [`Self::next`] needs the depths of this pass.
    pub fn wants_depths(&self, context: &ViewContext) -> bool {
        !self.is_second() && context.history().is_some() && context.frozen.is_none()
    }

    /// Builds the pyramid of a first pass, and returns the second's occluders if one is needed.
    pub fn next<'a>(
        self,
        graph: &mut Graph<'a>,
        context: &ViewContext<'a>,
        depths: Option<Depths>,
    ) -> Option<Self> {
        let (history, Depths { buffer, rows }) = context.history().zip(depths)?;
        let turn = history.latest.get().map_or(0, |(latest, _)| 1 - latest);
        history.latest.set(Some((turn, context.view)));

        let (mut pyramid, picture) =
            (graph.import_image(&history.pyramids[turn]), context.view.size);
        for level in 0.. {
            let mut pass = graph.compute("depth pyramid");
            let (depths, to) = match level {
                0 => (pass.read(&buffer), pass.write(&mut pyramid)),
                _ => (Default::default(), pass.read_write(&mut pyramid)),
            };
            let push = FillPyramid { picture, pyramid: to, level, depths, rows };
            pass.dispatch_pixels(&shaders::PYRAMID_LEVEL, level_size(picture, level), push);
            if level_size(picture, level).max_element() <= PYRAMID_SPAN {
                break;
            }
        }
        // Without an old pyramid, the first pass has drawn everything.
        self.old.is_some().then_some(Self { new: Some(pyramid), ..self })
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
            new_pyramid: self.new.as_ref().map(|pyramid| pass.read(pyramid)).unwrap_or_default(),
        }
    }
}
