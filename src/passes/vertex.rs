//! The `vertex` pipeline: a compute pass turns the visible list into an index buffer, and each
//! class of material takes one indirect indexed draw.

use std::sync::Arc;

use glam::UVec3;

use super::cull::{self, Children, Culler, VisibleList};
use super::hardware::{Targets, is_double_sided, program_for};
use super::occlusion::Occluders;
use super::{Budget, ViewContext, VisibilityBuffer};
use crate::gpu::{Limits, Shader, Shaders};
use crate::graph::{Buffer, Call, Draw, Graph, Pass};
use crate::shared::{
    CLASS_COUNT, CLUSTER_TRIANGLES, CountTriangles, DrawVertices, IndexedDraw, RUN_CLUSTERS,
    WriteIndices,
};

/// The effect that fills the visibility buffer with indexed draws.
pub struct VertexRasterizer {
    culler: Culler,
    count: Arc<Shader>,
    indices: Arc<Shader>,
    vertex: Arc<Shader>,
    fragment: Arc<Shader>,
}

impl VertexRasterizer {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            culler: Culler::new(shaders),
            count: shaders.vertex_count.clone(),
            indices: shaders.vertex_indices.clone(),
            vertex: shaders.vertex_transform.clone(),
            fragment: shaders.vertex_ids.clone(),
        }
    }

    pub fn visibility<'a>(
        &self,
        graph: &mut Graph<'a>,
        context: &ViewContext<'a>,
        budget: &mut Budget,
        target: &mut VisibilityBuffer,
    ) {
        let mut targets = Targets::new(graph, target);
        let mut next = Some(Occluders::first(graph, context));
        while let Some(mut occluders) = next {
            let list = self.culler.clusters(graph, context, &mut occluders, None, budget);
            self.draw(graph, context, &list, &mut targets);
            next = targets.finish(graph, context, occluders);
        }
    }

    /// Returns each visible cluster's first triangle in the draw order, and the range of triangles
    /// of each material class.
    pub(super) fn place_triangles(
        &self,
        graph: &mut Graph,
        list: &VisibleList,
    ) -> (Buffer, Buffer) {
        let mut firsts = graph.buffer::<u32>("triangles by cluster", list.capacity);
        let groups = cull::strided(graph, list.capacity);
        let mut pass = graph.compute("count triangles");
        let push = CountTriangles { list: list.read(&mut pass), counts: pass.write(&mut firsts) };
        pass.dispatch(&self.count, groups, push);
        let ranges =
            self.culler.scan(graph, &mut firsts, &list.ranges, Children::new("triangle", u32::MAX));
        (firsts, ranges)
    }

    fn draw(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        list: &VisibleList,
        targets: &mut Targets,
    ) {
        let Limits { is_software, subgroup_size, .. } = *graph.device.limits();
        let (max_groups, threads) = match is_software {
            true => (32, subgroup_size.clamp(CLASS_COUNT, CLUSTER_TRIANGLES)),
            false => (4096, CLUSTER_TRIANGLES),
        };
        let (firsts, triangle_ranges) = self.place_triangles(graph, list);
        for first_slot in (0..list.capacity).step_by(RUN_CLUSTERS as usize) {
            let run = |pass: &mut Pass| DrawVertices {
                scene: pass.read(&context.tables),
                list: list.read(pass),
                first_slot,
                ..Default::default()
            };
            let clusters = RUN_CLUSTERS.min(list.capacity - first_slot);
            let mut indices = graph.buffer::<[u32; 3]>("indices", clusters * CLUSTER_TRIANGLES);
            let mut arguments = graph.buffer::<IndexedDraw>("draws", CLASS_COUNT);

            let mut pass = graph.compute("write indices");
            let push = WriteIndices {
                draw: run(&mut pass),
                firsts: pass.read(&firsts),
                triangle_ranges: pass.read(&triangle_ranges),
                indices: pass.write(&mut indices),
                draws: pass.write(&mut arguments),
            };
            let program = self.indices.specialized([threads]);
            pass.dispatch(program, UVec3::new(clusters.min(max_groups), 1, 1), push);

            let mut pass = graph.vertex_draw("draw clusters");
            let push =
                DrawVertices { oit: targets.visibility.oit_writer(&mut pass), ..run(&mut pass) };
            let draws = context.scene.draw_order.classes().map(|class| Draw {
                program: program_for(class, push.oit, [&self.vertex, &self.fragment]),
                is_double_sided: is_double_sided(class),
                push: bytemuck::bytes_of(&push).into(),
                call: Call::Indexed(&indices),
                arguments: &arguments,
                offset: class as usize * size_of::<IndexedDraw>(),
            });
            targets.draw(pass, context, draws.collect());
        }
    }
}
