//! Blending: each pixel's list of the fragments that can be seen through.
//!
//! Whichever pipeline draws the visibility image gathers them as it goes. They are sorted here, and
//! composited by the pass that lights the pixel.

use glam::UVec3;

use super::{Budget, ViewContext};
use crate::gpu::shaders;
use crate::graph::{Buffer, Graph, Image, Pass};
use crate::shared::{
    ADOPT_GROUP, AdoptFragments, Fragment, FragmentLists, Gather, NONE, OitFragment, SortFragments,
};

pub struct Fragments {
    heads: Buffer,
    fragments: Buffer,
    count: Buffer,
    /// All but the indices.
    gather: Gather,
}

impl Fragments {
    /// Empty lists for the shot's rows, to gather the materials that have one of these flags.
    /// `None` if the scene has no such material.
    pub fn new(
        graph: &mut Graph,
        context: &ViewContext,
        budget: &Budget,
        kinds: u32,
    ) -> Option<Self> {
        let kinds = Some(kinds & context.scene.materials.flags).filter(|&kinds| kinds != 0)?;
        let (width, capacity) = (context.view.size.x, budget.fragments.capacity);
        let mut heads = graph.buffer::<u32>("fragment lists", width * context.scissor_size().y);
        let mut count = graph.buffer::<u32>("fragment count", 1);
        graph.fill("clear fragment lists", [(&mut heads, NONE), (&mut count, 0)]);
        let lists =
            FragmentLists { width, first_row: context.view.scissor_min.y, ..Default::default() };
        let gather = Gather { lists, capacity, kinds, ..Default::default() };
        Some(Self {
            heads,
            fragments: graph.buffer::<Fragment>("fragments", capacity),
            count,
            gather,
        })
    }

    /// Declares that the pass appends to the lists.
    pub(super) fn gather(&mut self, pass: &mut Pass) -> Gather {
        Gather { lists: self.change(pass), count: pass.read_write(&mut self.count), ..self.gather }
    }

    /// Appends what the CPU pipeline has gathered.
    pub fn adopt(&mut self, graph: &mut Graph, loose: &[OitFragment]) {
        let most = graph.device.limits().buffer_range as usize / size_of::<OitFragment>();
        for part in loose.chunks(most) {
            let (loose, count) =
                (graph.upload_all("fragments from the CPU", part), part.len() as u32);
            let mut pass = graph.compute("adopt fragments");
            let push =
                AdoptFragments { gather: self.gather(&mut pass), loose: pass.read(&loose), count };
            let groups = count.div_ceil(ADOPT_GROUP).min(u16::MAX.into());
            pass.dispatch(&shaders::BLEND_ADOPT, UVec3::new(groups, 1, 1), push);
        }
    }

    pub fn sort(
        &mut self,
        graph: &mut Graph,
        context: &ViewContext,
        budget: &mut Budget,
        solid: &Image,
    ) {
        let mut pass = graph.compute("sort fragments");
        let push = SortFragments {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            visibility: pass.read(solid),
            lists: self.change(&mut pass),
            count: pass.read(&self.count),
            capacity: self.gather.capacity,
        };
        pass.dispatch_pixels(&shaders::BLEND_SORT, context.scissor_size(), push);
        budget.watch_fragments(graph, &self.count, context.scissor_size());
    }

    pub(super) fn read(&self, pass: &mut Pass) -> FragmentLists {
        let (heads, fragments) = (pass.read(&self.heads), pass.read(&self.fragments));
        FragmentLists { heads, fragments, ..self.gather.lists }
    }

    fn change(&mut self, pass: &mut Pass) -> FragmentLists {
        let heads = pass.read_write(&mut self.heads);
        FragmentLists {
            heads,
            fragments: pass.read_write(&mut self.fragments),
            ..self.gather.lists
        }
    }
}
