//! Builds the rig, which binds placements to the nodes, skins and animations that move them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ::gltf::json::Index;
use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DMat4, DQuat, DVec3};
use triptych_base::memory;
use triptych_scene::rig::{LocalTransform, Node, NodeTransform, Property, Rig, Skin};
use triptych_scene::{Deformer, Mesh, MeshIndex, Model, PrimitiveIndex};

use super::accessor::Accessor;
use super::document::Document;
use super::list::lookup;
use super::schema::SkinJson;
use super::{Source, animation, nodes};
use crate::limits;

/// Identifies a mesh's deformation. Placements with equal keys can share the deformed mesh.
#[derive(PartialEq, Eq, Hash)]
enum DeformationKey {
    /// A mesh that is only morphed, by weights that are never animated. Holds their `f32` bits.
    Fixed(Vec<u32>),
    /// A mesh that is skinned, or morphed by an animation. Holds the index of its node.
    OfNode(usize),
}

/// Whether the model needs a rig: the file has morph targets, animations or skins.
pub(super) fn is_needed(document: &Document) -> bool {
    let has_morphs = document
        .meshes
        .iter()
        .flatten()
        .flat_map(|mesh| &mesh.primitives)
        .any(|primitive| primitive.targets.is_some());
    has_morphs
        || document.animations.len() > 0
        || document.nodes.iter().any(|node| node.skin.is_some())
}

/// Builds the model's rig (node hierarchy, skins and animations), and unbinds static placements,
/// lights and cameras from their nodes.
pub(super) fn attach(source: &Source, scene: &mut Model) -> Result<()> {
    if !is_needed(source.document) {
        return Ok(());
    }
    let per_node = 2 * size_of::<Node>() + 2 * size_of::<NodeTransform>();
    let _reservation =
        memory::reserve((per_node * source.document.nodes.len()) as u64, "posing its nodes")?;
    let mut rig = Rig { animations: animation::read_all(source)?, ..hierarchy(source.document) };
    let (mut is_moved, mut is_morphed) =
        (vec![false; rig.nodes.len()], vec![false; rig.nodes.len()]);
    for track in rig.animations.iter().flat_map(|animation| &animation.tracks) {
        let changed =
            if track.property == Property::Weights { &mut is_morphed } else { &mut is_moved };
        changed[track.node] = true;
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
    let (mut skins, mut deformations) = (HashMap::new(), Vec::new());
    for (index, placement) in scene.placements.iter_mut().enumerate() {
        let MeshRequirements { deforms, joints } = requirements[placement.mesh.0];
        placement.anchor.take_if(|anchor| !deforms && !is_moved[anchor.node]);
        let Some(anchor) = placement.anchor.as_mut().filter(|_| deforms) else { continue };
        let node = anchor.node;
        if let Some(skin) = source.document.nodes[node].skin.filter(|_| joints > 0) {
            let location = || format!("node {node}, skin {skin}");
            let skin_index = *skins.entry(skin).or_insert(rig.skins.len());
            if skin_index == rig.skins.len() {
                rig.skins.push(read_skin(source, skin).with_context(location)?);
            }
            let (last, count) = (joints - 1, rig.skins[skin_index].len());
            ensure!(
                last < count,
                "{}: a vertex names joint {last}, but there are {count}",
                location()
            );
            anchor.skin = Some(skin_index);
        }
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

fn decompose(transform: DAffine3) -> (DVec3, DQuat, DVec3) {
    match transform.matrix3.determinant().is_normal() {
        true => transform.to_scale_rotation_translation(),
        false => (DVec3::ZERO, DQuat::IDENTITY, transform.translation),
    }
}

/// Builds the hierarchy of every node in the file, since a joint may lie outside the scene.
fn hierarchy(document: &Document) -> Rig {
    let node = |json: &super::document::Node| {
        let of_mesh = || document.meshes.get(json.mesh?)?.weights.clone();
        let weights = json.weights.clone().or_else(of_mesh).unwrap_or_default();
        Node { parent: None, local: nodes::local_transform(json), weights }
    };
    let mut nodes: Vec<_> = document.nodes.iter().map(node).collect();
    let children: HashSet<_> = document.nodes.iter().flat_map(|node| &node.children).collect();
    let mut order: Vec<_> = (0..nodes.len()).filter(|node| !children.contains(node)).collect();
    let mut next = 0;
    while let Some(&parent) = order.get(next) {
        for &child in &document.nodes[parent].children {
            if let Some(node) = nodes.get_mut(child).filter(|node| node.parent.is_none()) {
                node.parent = Some(parent);
                order.push(child);
            }
        }
        next += 1;
    }
    Rig { nodes, order, ..Rig::default() }
}

fn read_skin(source: &Source, index: usize) -> Result<Skin> {
    let SkinJson { joints, inverse_bind_matrices } = source.document.skins.lookup(index, "skin")?;
    joints.iter().try_for_each(|&joint| lookup(&source.document.nodes, joint, "node").map(drop))?;
    let Some(index) = *inverse_bind_matrices else {
        return Ok(joints.iter().map(|&joint| (joint, DAffine3::IDENTITY)).collect());
    };
    let accessor = Accessor::open(source, Index::new(index), 16..=16)?;
    let (count, needed) = (accessor.count, joints.len());
    ensure!(count >= needed, "accessor {index} has {count} matrices for {needed} joints");
    let matrices = accessor.floats::<16, [f32; 16]>(&Vec::from_iter(0..needed as u32));
    let affine =
        |matrix: [f32; 16]| DAffine3::from_mat4(DMat4::from_cols_array(&matrix.map(f64::from)));
    Ok(joints.iter().copied().zip(matrices.into_iter().map(affine)).collect())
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
