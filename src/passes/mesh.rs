//! The `mesh` pipeline: a task shader culls batches of clusters, and a mesh shader emits each
//! cluster that is left. There is no visible list, and no index buffer.

use std::mem::offset_of;

use anyhow::anyhow;

use super::hardware::{Targets, culls_back_faces, program_for};
use super::{Shot, Visibility, cull};
use crate::gpu::shaders::{MESH_CULL, MESH_EMIT, MESH_IDS};
use crate::graph::{Call, Draw, Graph};
use crate::shared::{DrawMeshes, Ranges};

pub fn visibility(graph: &mut Graph, shot: &Shot, target: &mut Visibility) {
    // The rows of a draw's workgroups may add up to a few more than it has batches.
    let (wanted, most) = (shot.scene.draw_order.batch_count, graph.device.limits().task_groups);
    if wanted + wanted / u32::from(u16::MAX) > most {
        graph.refuse(anyhow!("the scene needs {wanted} task workgroups, and the device allows {most}; try --pipeline compute"));
    }
    let batches = cull::instances(graph, shot);
    let mut targets = Targets::new(graph, target);
    let mut pass = graph.mesh_draw("cull and draw clusters");
    let push = DrawMeshes {
        scene: pass.read(&shot.tables),
        view: pass.read(&shot.view_buffer),
        batches: batches.read(&mut pass),
        cones: shot.culls_cones.into(),
        which_class: 0,
        gather: targets.visibility.gather(&mut pass),
    };
    let draws = shot.scene.draw_order.classes().map(|class| Draw {
        program: program_for(class, push.gather, [&MESH_CULL, &MESH_EMIT, &MESH_IDS]),
        culls_back_faces: culls_back_faces(class),
        push: bytemuck::bytes_of(&DrawMeshes { which_class: class, ..push }).into(),
        call: Call::MeshTasks,
        arguments: &batches.ranges,
        offset: offset_of!(Ranges, groups) + class as usize * size_of::<[u32; 3]>(),
    });
    targets.draw(pass, shot, draws.collect());
}
