//! Linear blend skinning on the device, so that a pose uploads its joint matrices and not its vertices.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use glam::{Affine3A, Mat4, UVec3};
use triptych_scene::FlatScene;

use super::upload::GpuScene;
use crate::gpu::{Device, Shader, Shaders};
use crate::graph::{Executor, Graph};
use crate::shared::{JointMatrix, SKIN_GROUP, SkinVertices, SkinnedChunk};

/// The most workgroups of the dispatch, along the vertices and along the chunks.
const MAX_GROUPS: UVec3 = UVec3::new(64, 256, 1);

/// The effect that skins a scene's vertices in their geometry pages.
pub struct Skinner {
    shader: Arc<Shader>,
}

impl Skinner {
    pub fn new(shaders: &Shaders) -> Self {
        Self { shader: shaders.skin.clone() }
    }

    /// Submits the skinning of the scene's pose, unless the pages already hold it.
    pub fn sync(
        &self,
        device: &Arc<Device>,
        executor: &mut Executor,
        scene: &FlatScene,
        uploaded: &mut GpuScene,
    ) -> Result<()> {
        if uploaded.geometry.is_skinned {
            return Ok(());
        }
        let (mut chunks, mut matrices, mut first_joints) = (Vec::new(), Vec::new(), HashMap::new());
        for (joints, chunk) in uploaded.geometry.skinned_chunks(scene) {
            let first_joint =
                *first_joints.entry(std::ptr::from_ref(joints)).or_insert_with(|| {
                    let first = matrices.len() as u32 + 1;
                    matrices.extend(
                        [&joints.fallback].into_iter().chain(&joints.matrices).map(rows_of),
                    );
                    first
                });
            chunks.push(SkinnedChunk { first_joint, ..chunk });
        }
        if let Some(vertices) = chunks.iter().map(|chunk| chunk.vertex_count).max() {
            let mut graph = Graph::new(device);
            graph.begin_group("pose");
            let (chunk_count, chunks) =
                (chunks.len() as u32, graph.upload_all("skinned chunks", &chunks));
            let joints = graph.upload_all("joint matrices", &matrices);
            let mut pass = graph.compute("skin");
            let push = SkinVertices {
                chunks: pass.read(&chunks),
                chunk_count,
                joints: pass.read(&joints),
            };
            let groups = UVec3::new(vertices.div_ceil(SKIN_GROUP), chunk_count, 1).min(MAX_GROUPS);
            pass.dispatch_into_static(&self.shader, groups, push);
            let submitted = executor.submit(graph)?;
            if self.shader.is_guarded {
                submitted.wait()?.fault.map_or(Ok(()), Err)?;
            }
        }
        uploaded.geometry.is_skinned = true;
        Ok(())
    }
}

fn rows_of(&matrix: &Affine3A) -> JointMatrix {
    JointMatrix { rows: [0, 1, 2].map(|row| Mat4::from(matrix).row(row)) }
}
