//! A mesh's skin and blend shapes.

use anyhow::Result;
use glam::Vec3;
use triptych_base::memory;
use triptych_scene::rig::Skin;
use ufbx::{BlendChannel, Mesh, SkinDeformer, SkinningMethod};

use super::convert::{affine, node_index, vec3};
use crate::Warnings;
use crate::scene_graph::{Deformation, MorphOffset};

/// The blend channels, each of which becomes a morph target.
pub(super) fn channels(mesh: &Mesh) -> impl Iterator<Item = &BlendChannel> {
    mesh.blend_deformers.iter().flat_map(|deformer| &deformer.channels)
}

/// The weight of a channel's last shape, when the channel is at `weight`.
pub(super) fn morph_weight(channel: &BlendChannel, weight: f64) -> f32 {
    let full = channel.keyframes.last().map_or(1.0, |last| last.target_weight);
    Some((weight / full) as f32).filter(|weight| weight.is_finite()).unwrap_or(0.0)
}

pub(super) fn joints(mesh: &Mesh) -> Option<Skin> {
    let joint = |cluster: &ufbx::SkinCluster| {
        Some((
            node_index(cluster.bone_node.as_ref()?.element.typed_id),
            affine(&cluster.geometry_to_bone),
        ))
    };
    (&skin(mesh)?.clusters).into_iter().map(joint).collect()
}

/// The mesh's skin, if it has one in which each cluster has a bone.
fn skin(mesh: &Mesh) -> Option<&SkinDeformer> {
    let skin = mesh.skin_deformers.first()?;
    let has_bones = skin.clusters.iter().all(|cluster| cluster.bone_node.is_some());
    (has_bones && !skin.clusters.is_empty()).then_some(skin)
}

/// Reads what deforms a mesh, or returns `None` if it is rigid.
pub(super) fn read(mesh: &Mesh, warnings: &Warnings) -> Result<Option<Deformation>> {
    let mut deformation = Deformation::default();
    if mesh.skin_deformers.len() > 1 || !mesh.cache_deformers.is_empty() {
        warnings.add("geometry caches, and a mesh's skins after its first, are left out");
    }
    if let Some(skin) = skin(mesh) {
        if matches!(
            skin.skinning_method,
            SkinningMethod::DualQuaternion | SkinningMethod::BlendedDqLinear
        ) {
            warnings.add("dual-quaternion skins are blended linearly");
        }
        deformation.joint_count = Some(skin.clusters.len() as u32);
        for (point, vertex) in (0..).zip(&skin.vertices) {
            let weights = skin.weights.iter().skip(vertex.weight_begin as usize);
            for weight in weights.take(vertex.num_weights as usize) {
                let weight = (point, weight.cluster_index, weight.weight as f32);
                memory::push(&mut deformation.weights, weight, "weights")?;
            }
        }
    }
    for channel in channels(mesh) {
        if channel.keyframes.len() > 1 {
            warnings.add("in-between blend shapes are left out");
        }
        let mut offsets = Vec::new();
        if let Some(shape) = channel.keyframes.last().map(|last| &last.shape) {
            for (n, (&point, &position)) in
                shape.offset_vertices.iter().zip(&shape.position_offsets).enumerate()
            {
                let weight = shape.offset_weights.get(n).map_or(1.0, |&weight| weight as f32);
                let normal = shape
                    .normal_offsets
                    .get(n)
                    .map_or(Vec3::ZERO, |&normal| vec3(normal).as_vec3());
                let offset = MorphOffset {
                    point,
                    position: vec3(position).as_vec3() * weight,
                    normal: normal * weight,
                };
                memory::push(&mut offsets, offset, "blend shape offsets")?;
            }
        }
        memory::push(&mut deformation.targets, offsets, "blend shapes")?;
    }
    Ok((deformation.joint_count.is_some() || !deformation.targets.is_empty())
        .then_some(deformation))
}
