//! The `mesh` pipeline: a task shader culls batches of clusters (meshlets), and a mesh shader emits
//! those that are left. There is no visible list, and no index buffer.

use std::mem::offset_of;
use std::sync::Arc;

use super::cull::Culler;
use super::hardware::{Targets, is_double_sided, program_for};
use super::occlusion::Occluders;
use super::{Budget, ViewContext, VisibilityBuffer, cull};
use crate::gpu::{Limits, Shader, Shaders};
use crate::graph::{Call, Draw, Graph};
use crate::shared::{CLUSTER_TRIANGLES, DrawMeshes, Ranges};

/// The effect that fills the visibility buffer with task and mesh shaders.
pub struct MeshRasterizer {
    culler: Culler,
    task: Arc<Shader>,
    mesh: Arc<Shader>,
    fragment: Arc<Shader>,
}

impl MeshRasterizer {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            culler: Culler::new(shaders),
            task: shaders.mesh_cull.clone(),
            mesh: shaders.mesh_emit.clone(),
            fragment: shaders.mesh_ids.clone(),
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
            self.draw(graph, context, &mut occluders, budget, &mut targets);
            next = targets.finish(graph, context, occluders);
        }
    }

    fn draw(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        occluders: &mut Occluders,
        budget: &mut Budget,
        targets: &mut Targets,
    ) {
        let batches = self.culler.instances(graph, context, occluders, budget);
        let Limits { is_software, subgroup_size, mesh_threads, .. } = *graph.device.limits();
        let threads =
            if is_software { subgroup_size } else { mesh_threads }.clamp(1, CLUSTER_TRIANGLES);
        let task_batches = cull::task_batches(graph, context);
        let program = |class, oit| {
            let mut program = program_for(class, oit, [&self.task, &self.mesh, &self.fragment]);
            program.constants.extend([threads, task_batches]);
            program
        };
        let mut pass = graph.mesh_draw("cull and draw clusters");
        let push = DrawMeshes {
            scene: pass.read(&context.tables),
            batches: batches.read(&mut pass, context, occluders),
            drawn_views: pass.read(batches.drawn_views()),
            which_class: 0,
            oit: targets.visibility.oit_writer(&mut pass),
        };
        let draws = context.scene.draw_order.classes().map(|class| Draw {
            program: program(class, push.oit),
            is_double_sided: is_double_sided(class),
            push: bytemuck::bytes_of(&DrawMeshes { which_class: class, ..push }).into(),
            call: Call::MeshTasks,
            arguments: &batches.ranges,
            offset: offset_of!(Ranges, groups) + class as usize * size_of::<[u32; 3]>(),
        });
        targets.draw(pass, context, draws.collect());
    }
}
