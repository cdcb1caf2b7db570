//! What the `mesh` and `vertex` pipelines share: drawing IDs with the fixed-function rasterizer.

use std::sync::Arc;

use super::hi_z::Depths;
use super::occlusion::Occluders;
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::{Format, Program, Shader};
use crate::graph::{Draw, Graph, Image, Load, Pass};
use crate::shared::{CLASS_DOUBLE_SIDED, CLASS_MASKED, NONE, OitWriter};

/// A visibility buffer and its depth buffer, cleared by the first pass that draws into them.
pub struct Targets<'t> {
    pub visibility: &'t mut VisibilityBuffer,
    depth: Image,
    is_cleared: bool,
}

impl<'t> Targets<'t> {
    pub fn new(graph: &mut Graph, visibility: &'t mut VisibilityBuffer) -> Self {
        Self {
            depth: graph.image("depth buffer", visibility.image.size, Format::Depth),
            visibility,
            is_cleared: false,
        }
    }

    pub fn draw(&mut self, pass: Pass, context: &ViewContext, draws: Vec<Draw>) {
        let load = |bits| if self.is_cleared { Load::Keep } else { Load::Clear(bits) };
        let (ids, depth) = (load(NONE), load(0_f32.to_bits()));
        let area = [context.view.scissor_min, context.view.scissor_end];
        pass.draw((&mut self.visibility.image, ids), Some((&mut self.depth, depth)), area, draws);
        self.is_cleared = true;
    }

    /// Ends one pass of two-pass occlusion culling. Returns the second pass's occluders, or `None`
    /// if no pass is to follow.
    pub fn finish<'a>(
        &self,
        graph: &mut Graph<'a>,
        context: &ViewContext<'a>,
        occluders: Occluders,
    ) -> Option<Occluders> {
        let depths = occluders
            .wants_depths(context)
            .then(|| Depths { buffer: graph.copy_to_buffer(&self.depth), rows: 1 });
        occluders.next(graph, context, depths)
    }
}

/// The program that draws a material class, given as `CLASS_` bits. Only masked classes compile in
/// the alpha test, which costs a pipeline its early depth writes.
pub fn program_for<const N: usize>(
    class: u32,
    oit: OitWriter,
    shaders: [&Arc<Shader>; N],
) -> Program {
    let is_masked = class & CLASS_MASKED != 0;
    let constants = [is_masked, is_masked && oit.material_flags != 0].map(u32::from);
    Program { constants: constants.into(), ..Program::of(shaders) }
}

pub fn is_double_sided(class: u32) -> bool {
    class & CLASS_DOUBLE_SIDED != 0
}
