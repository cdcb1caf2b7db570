//! Order-independent transparency (OIT): a linked list of blended fragments for each pixel.
//!
//! Whichever pipeline draws the visibility buffer gathers them as it goes. They are sorted here,
//! and composited by the pass that lights the pixel.

use std::sync::Arc;

use glam::UVec3;

use super::{Budget, ViewContext};
use crate::gpu::{Shader, Shaders};
use crate::graph::{Buffer, Graph, Image, Pass};
use crate::shared::{
    ADOPT_GROUP, AdoptFragments, Fragment, FragmentLists, NONE, OitFragment, OitWriter,
    SortFragments,
};

/// The per-pixel linked lists of order-independent transparency (OIT), for one band of rows.
pub struct OitLists {
    heads: Buffer,
    fragments: Buffer,
    count: Buffer,
    /// The push constants for appending to the OIT lists, without the descriptor indices.
    oit: OitWriter,
    sort: Arc<Shader>,
    adopt: Arc<Shader>,
}

/// The effect that keeps blended fragments in per-pixel lists, and sorts them.
pub struct Oit {
    sort: Arc<Shader>,
    adopt: Arc<Shader>,
}

impl Oit {
    pub fn new(shaders: &Shaders) -> Self {
        Self { sort: shaders.blend_sort.clone(), adopt: shaders.blend_adopt.clone() }
    }

    /// Makes empty OIT lists for the view's rows, for fragments whose material has any of the
    /// `MATERIAL_` bits in `material_flags`. Returns `None` if the scene has no such material.
    pub fn lists(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        budget: &Budget,
        material_flags: u32,
    ) -> Option<OitLists> {
        let material_flags = Some(material_flags & context.scene.materials.flags)
            .filter(|&material_flags| material_flags != 0)?;
        let (width, capacity) = (context.view.size.x, budget.fragments.capacity);
        let mut heads = graph.buffer::<u32>("fragment lists", width * context.scissor_size().y);
        let mut count = graph.buffer::<u32>("fragment count", 1);
        graph.fill("clear fragment lists", [(&mut heads, NONE), (&mut count, 0)]);
        let lists =
            FragmentLists { width, first_row: context.view.scissor_min.y, ..Default::default() };
        let oit = OitWriter { lists, capacity, material_flags, ..Default::default() };
        let fragments = graph.buffer::<Fragment>("fragments", capacity);
        Some(OitLists {
            heads,
            fragments,
            count,
            oit,
            sort: self.sort.clone(),
            adopt: self.adopt.clone(),
        })
    }
}

impl OitLists {
    /// Declares that `pass` appends to the OIT lists, and returns its push constants for that.
    pub(super) fn oit_writer(&mut self, pass: &mut Pass) -> OitWriter {
        OitWriter {
            lists: self.read_write(pass),
            count: pass.read_write(&mut self.count),
            ..self.oit
        }
    }

    /// Appends the OIT fragments that the CPU pipeline has gathered.
    pub fn adopt(&mut self, graph: &mut Graph, cpu_fragments: &[OitFragment]) {
        let max_count = graph.device.limits().buffer_range as usize / size_of::<OitFragment>();
        for part in cpu_fragments.chunks(max_count) {
            let (cpu_fragments, count) =
                (graph.upload_all("fragments from the CPU", part), part.len() as u32);
            let mut pass = graph.compute("adopt fragments");
            let push = AdoptFragments {
                oit: self.oit_writer(&mut pass),
                cpu_fragments: pass.read(&cpu_fragments),
                count,
            };
            let groups = count.div_ceil(ADOPT_GROUP).min(u16::MAX.into());
            pass.dispatch(&self.adopt, UVec3::new(groups, 1, 1), push);
        }
    }

    /// Sorts each pixel's OIT list front to back, and drops the fragments behind the surface in the
    /// visibility buffer `opaque`.
    pub fn sort(
        &mut self,
        graph: &mut Graph,
        context: &ViewContext,
        budget: &mut Budget,
        opaque: &Image,
    ) {
        let mut pass = graph.compute("sort fragments");
        let push = SortFragments {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            visibility: pass.read(opaque),
            lists: self.read_write(&mut pass),
            count: pass.read(&self.count),
            capacity: self.oit.capacity,
        };
        pass.dispatch_pixels(&self.sort, context.scissor_size(), push);
        budget.watch_fragments(graph, &self.count, context.scissor_size());
    }

    pub(super) fn read(&self, pass: &mut Pass) -> FragmentLists {
        let (heads, fragments) = (pass.read(&self.heads), pass.read(&self.fragments));
        FragmentLists { heads, fragments, ..self.oit.lists }
    }

    fn read_write(&mut self, pass: &mut Pass) -> FragmentLists {
        let heads = pass.read_write(&mut self.heads);
        FragmentLists { heads, fragments: pass.read_write(&mut self.fragments), ..self.oit.lists }
    }
}
