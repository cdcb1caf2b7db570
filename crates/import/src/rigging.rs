//! Attaches a rig to a model, whose placements, lights and cameras it then poses.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use glam::{DAffine3, DMat3, DQuat, DVec3};
use triptych_base::memory;
use triptych_scene::rig::{Anchor, LocalTransform, NodeTransform, Property, Rig};
use triptych_scene::{Deformer, Mesh, MeshIndex, Model, PrimitiveIndex};

use super::limits;

/// Identifies a mesh's deformation. Placements with equal keys can share the deformed mesh.
#[derive(PartialEq, Eq, Hash)]
enum DeformationKey {
    /// A mesh that is only morphed, by weights that are never animated. Holds their `f32` bits.
    Fixed(Vec<u32>),
    /// A mesh that is skinned, or morphed by an animation. Holds the index of its node.
    OfNode(usize),
}

/// Gives `scene` its rig, and unbinds static placements, lights and cameras from their nodes.
///
/// `bind_skin` is called with each deforming placement's anchor and the number of joints that its
/// mesh needs, and may give it a skin.
pub(super) fn attach(
    scene: &mut Model,
    mut rig: Rig,
    mut bind_skin: impl FnMut(&mut Rig, &mut Anchor, usize) -> Result<()>,
) -> Result<()> {
    let (mut is_moved, mut is_morphed) =
        (vec![false; rig.nodes.len()], vec![false; rig.nodes.len()]);
    for track in rig.animations.iter().flat_map(|animation| &animation.tracks) {
        let changed =
            if track.property == Property::Weights { &mut is_morphed } else { &mut is_moved };
        track.node().inspect(|&node| changed[node] = true);
    }
    for &index in &rig.order {
        let node = &mut rig.nodes[index];
        // glTF forbids a matrix on an animated node, but some exporters write one.
        if let (true, LocalTransform::Matrix(matrix)) = (is_moved[index], node.local) {
            let (scale, rotation, translation) = decompose(matrix.transform);
            node.local = LocalTransform::Trs { translation, rotation: rotation.into(), scale };
        }
        is_moved[index] |= node.parent.is_some_and(|parent| is_moved[parent]);
    }
    let light_nodes = scene.lights.iter_mut().map(|light| &mut light.node);
    for node in light_nodes.chain(scene.cameras.iter_mut().map(|camera| &mut camera.node)) {
        node.take_if(|node| !is_moved[*node]);
    }

    let requirements: Vec<_> =
        scene.meshes.iter().map(|mesh| MeshRequirements::of(scene, mesh)).collect();
    let mut deformations = Vec::new();
    for (index, placement) in scene.placements.iter_mut().enumerate() {
        let MeshRequirements { deforms, joints } = requirements[placement.mesh.0];
        placement.anchor.take_if(|anchor| !deforms && !is_moved[anchor.node]);
        let Some(anchor) = placement.anchor.as_mut().filter(|_| deforms) else { continue };
        let node = anchor.node;
        bind_skin(&mut rig, anchor, joints)?;
        deformations.push((
            index,
            match anchor.skin.is_some() || is_morphed[node] {
                true => DeformationKey::OfNode(node),
                false => DeformationKey::Fixed(
                    rig.nodes[node].weights.iter().map(|weight| weight.to_bits()).collect(),
                ),
            },
        ));
    }
    duplicate_deformed_meshes(scene, &deformations)?;
    scene.rig = Some(Arc::new(rig));
    Ok(())
}

/// A node's transform from a matrix, which may shear or be singular.
pub(super) fn matrix_transform(transform: DAffine3) -> LocalTransform {
    LocalTransform::Matrix(NodeTransform { transform, axes: orthonormalize(transform.matrix3) })
}

/// Orthonormalises a basis by Gram–Schmidt, starting from Z, along which lights and cameras look. A
/// degenerate axis is replaced.
fn orthonormalize(matrix: DMat3) -> DMat3 {
    let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(DVec3::normalize_or_zero);
    let first_nonzero = |candidates: [DVec3; 3]| {
        candidates.into_iter().find(|axis| axis.length() > 1e-6).unwrap_or_default().normalize()
    };
    let z = first_nonzero([z, x.cross(y), DVec3::Z]);
    let y = first_nonzero([y.reject_from_normalized(z), z.cross(x), z.any_orthonormal_vector()]);
    let right = y.cross(z);
    DMat3::from_cols(if right.dot(x) < 0.0 { -right } else { right }, y, z)
}

fn decompose(transform: DAffine3) -> (DVec3, DQuat, DVec3) {
    match transform.matrix3.determinant().is_normal() {
        true => transform.to_scale_rotation_translation(),
        false => (DVec3::ZERO, DQuat::IDENTITY, transform.translation),
    }
}

/// Whether a mesh deforms, and how many joints its skin must have.
#[derive(Clone, Copy)]
struct MeshRequirements {
    deforms: bool,
    /// The number of joints that the mesh's skin needs: one more than the highest weighted index.
    joints: usize,
}

impl MeshRequirements {
    fn of(scene: &Model, mesh: &Mesh) -> Self {
        let deformers = || {
            mesh.primitives.iter().filter_map(|index| scene.primitives[index.0].deformer.as_ref())
        };
        let influences =
            deformers().flat_map(|deformer| deformer.influences.iter().flatten().flatten());
        let joints =
            influences.filter(|(_, weight)| *weight > 0.0).map(|(joint, _)| *joint as usize + 1);
        Self { deforms: deformers().next().is_some(), joints: joints.max().unwrap_or(0) }
    }
}

/// Gives a mesh one copy for each distinct way in which its placements deform it. `deformations`
/// pairs a placement's index with its deformation.
fn duplicate_deformed_meshes(
    scene: &mut Model,
    deformations: &[(usize, DeformationKey)],
) -> Result<()> {
    let size = |scene: &Model, mesh: MeshIndex| -> u64 {
        let primitives = scene.meshes[mesh.0].primitives.iter();
        primitives.map(|index| scene.primitives[index.0].triangles.len() as u64).sum()
    };
    let distinct: HashSet<_> = deformations
        .iter()
        .map(|(placement, key)| (scene.placements[*placement].mesh, key))
        .collect();
    let total: u64 = distinct.iter().map(|&(mesh, _)| size(scene, mesh)).sum();
    let limit = limits::DEFORMED_TRIANGLES;
    ensure!(total <= limit, "{total} triangles are skinned or morphed, over the limit of {limit}");
    let bytes = |mesh: MeshIndex| -> u64 {
        scene.meshes[mesh.0].primitives.iter().map(|index| scene.primitives[index.0].bytes()).sum()
    };
    // A copy may get a deformer of its own, which holds a second copy of its vertices.
    let bytes: u64 = distinct.iter().map(|&(mesh, _)| 2 * bytes(mesh)).sum();
    let _reservation = memory::reserve(bytes, format_args!("deforming {total} triangles"))?;

    let (mut copies, mut taken) = (HashMap::new(), HashSet::new());
    for (placement, key) in deformations {
        let original = scene.placements[*placement].mesh;
        let mesh = *copies.entry((original, key)).or_insert_with(|| {
            if taken.insert(original) { original } else { duplicate_mesh(scene, original) }
        });
        scene.placements[*placement].mesh = mesh;
        if scene.placements[*placement].anchor.as_ref().is_some_and(|anchor| anchor.skin.is_some())
        {
            // A skinned mesh is not placed at its node, so even a primitive with no joints deforms.
            for index in &scene.meshes[mesh.0].primitives {
                let primitive = &mut scene.primitives[index.0];
                if primitive.deformer.is_none() {
                    primitive.deformer = Some(Arc::new(Deformer::of(
                        &primitive.positions,
                        &primitive.normals,
                        &primitive.tangents,
                    )));
                }
            }
        }
    }
    Ok(())
}

fn duplicate_mesh(scene: &mut Model, mesh: MeshIndex) -> MeshIndex {
    let Mesh { name, primitives } = scene.meshes[mesh.0].clone();
    let first = scene.primitives.len();
    primitives.iter().for_each(|index| scene.primitives.extend_from_within(index.0..=index.0));
    let primitives = (first..scene.primitives.len()).map(PrimitiveIndex).collect();
    scene.meshes.push(Mesh { name, primitives });
    MeshIndex(scene.meshes.len() - 1)
}
