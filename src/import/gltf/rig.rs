//! Ties what a scene places to the nodes, skins and animations that move it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ::gltf::json::Index;
use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DMat4, DQuat, DVec3};
use serde::Deserialize;

use super::accessor::Accessor;
use super::document::{Document, lookup};
use super::{Source, animation, nodes};
use crate::import::limits;
use crate::memory;
use crate::scene::rig::{Deformer, Local, Node, NodeTransform, Property, Rig, Skin};
use crate::scene::{Mesh, MeshIndex, PrimitiveIndex, Scene};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SkinJson {
    joints: Vec<usize>,
    inverse_bind_matrices: Option<u32>,
}

/// What decides the shape of a deforming mesh.
#[derive(PartialEq, Eq, Hash)]
enum Shape {
    /// The bits of weights that never change.
    Fixed(Vec<u32>),
    OfNode(usize),
}

/// Whether the file has anything for a rig to do.
pub(super) fn is_needed(document: &Document) -> bool {
    let morphs = document
        .meshes
        .iter()
        .flatten()
        .flat_map(|it| &it.primitives)
        .any(|it| it.targets.is_some());
    morphs || document.animations.len() > 0 || document.nodes.iter().any(|it| it.skin.is_some())
}

/// Gives the scene its rig. Only the anchors of what moves or deforms stay.
pub(super) fn attach(source: &Source, scene: &mut Scene) -> Result<()> {
    if !is_needed(source.document) {
        return Ok(());
    }
    let per_node = 2 * size_of::<Node>() + 2 * size_of::<NodeTransform>();
    let _room =
        memory::reserve((per_node * source.document.nodes.len()) as u64, "posing its nodes")?;
    let mut rig = Rig { animations: animation::read_all(source)?, ..tree(source.document) };
    let (mut moves, mut morphs) = (vec![false; rig.nodes.len()], vec![false; rig.nodes.len()]);
    for track in rig.animations.iter().flat_map(|animation| &animation.tracks) {
        let changed = if track.property == Property::Weights { &mut morphs } else { &mut moves };
        changed[track.node] = true;
    }
    for &index in &rig.order {
        let node = &mut rig.nodes[index];
        // glTF forbids a matrix on an animated node, but some exporters write one.
        if let (true, Local::Fixed(stance)) = (moves[index], node.local) {
            let (scale, rotation, translation) = decompose(stance.transform);
            node.local = Local::Parts { translation, rotation: rotation.into(), scale };
        }
        moves[index] |= node.parent.is_some_and(|parent| moves[parent]);
    }
    let carriers = scene.lights.iter_mut().map(|light| &mut light.node);
    for node in carriers.chain(scene.cameras.iter_mut().map(|camera| &mut camera.node)) {
        node.take_if(|node| !moves[*node]);
    }

    let needs: Vec<_> = scene.meshes.iter().map(|mesh| Needs::of(scene, mesh)).collect();
    let (mut skins, mut shapes) = (HashMap::new(), Vec::new());
    for (index, placement) in scene.placements.iter_mut().enumerate() {
        let Needs { deforms, joints } = needs[placement.mesh.0];
        placement.anchor.take_if(|anchor| !deforms && !moves[anchor.node]);
        let Some(anchor) = placement.anchor.as_mut().filter(|_| deforms) else { continue };
        let node = anchor.node;
        if let Some(skin) = source.document.nodes[node].skin.filter(|_| joints > 0) {
            let place = || format!("node {node}, skin {skin}");
            let kept = *skins.entry(skin).or_insert(rig.skins.len());
            if kept == rig.skins.len() {
                rig.skins.push(read_skin(source, skin).with_context(place)?);
            }
            let (last, count) = (joints - 1, rig.skins[kept].len());
            ensure!(
                last < count,
                "{}: a vertex names joint {last}, but there are {count}",
                place()
            );
            anchor.skin = Some(kept);
        }
        shapes.push((
            index,
            match anchor.skin.is_some() || morphs[node] {
                true => Shape::OfNode(node),
                false => {
                    Shape::Fixed(rig.nodes[node].weights.iter().map(|it| it.to_bits()).collect())
                }
            },
        ));
    }
    part_meshes(scene, &shapes)?;
    scene.rig = Some(Arc::new(rig));
    Ok(())
}

fn decompose(transform: DAffine3) -> (DVec3, DQuat, DVec3) {
    match transform.matrix3.determinant().is_normal() {
        true => transform.to_scale_rotation_translation(),
        false => (DVec3::ZERO, DQuat::IDENTITY, transform.translation),
    }
}

/// Every node of the file, since a joint may lie outside the scene.
fn tree(document: &Document) -> Rig {
    let node = |json: &super::document::Node| {
        let of_mesh = || document.meshes.get(json.mesh?)?.weights.clone();
        let weights = json.weights.clone().or_else(of_mesh).unwrap_or_default();
        Node { parent: None, local: nodes::local(json), weights }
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
    let affine = |it: [f32; 16]| DAffine3::from_mat4(DMat4::from_cols_array(&it.map(f64::from)));
    Ok(joints.iter().copied().zip(matrices.into_iter().map(affine)).collect())
}

/// What a mesh asks of the nodes that place it.
#[derive(Clone, Copy)]
struct Needs {
    deforms: bool,
    /// One more than the last joint that holds a vertex.
    joints: usize,
}

impl Needs {
    fn of(scene: &Scene, mesh: &Mesh) -> Self {
        let deformers =
            || mesh.primitives.iter().filter_map(|it| scene.primitives[it.0].deformer.as_ref());
        let held = deformers().flat_map(|it| it.influences.iter().flatten().flatten());
        let joints = held.filter(|(_, weight)| *weight > 0.0).map(|(joint, _)| *joint as usize + 1);
        Self { deforms: deformers().next().is_some(), joints: joints.max().unwrap_or(0) }
    }
}

/// Gives a copy of a mesh to each further shape that placements put it in.
fn part_meshes(scene: &mut Scene, shapes: &[(usize, Shape)]) -> Result<()> {
    let size = |scene: &Scene, mesh: MeshIndex| -> u64 {
        let primitives = scene.meshes[mesh.0].primitives.iter();
        primitives.map(|index| scene.primitives[index.0].triangles.len() as u64).sum()
    };
    let distinct: HashSet<_> =
        shapes.iter().map(|(at, it)| (scene.placements[*at].mesh, it)).collect();
    let total: u64 = distinct.iter().map(|&(mesh, _)| size(scene, mesh)).sum();
    let limit = limits::DEFORMED_TRIANGLES;
    ensure!(total <= limit, "{total} triangles are skinned or morphed, over the limit of {limit}");
    let bytes = |mesh: MeshIndex| -> u64 {
        scene.meshes[mesh.0].primitives.iter().map(|index| scene.primitives[index.0].bytes()).sum()
    };
    // A copy may get a deformer of its own, which holds its vertices once more.
    let bytes: u64 = distinct.iter().map(|&(mesh, _)| 2 * bytes(mesh)).sum();
    let _room = memory::reserve(bytes, format_args!("deforming {total} triangles"))?;

    let (mut copies, mut taken) = (HashMap::new(), HashSet::new());
    for (at, shape) in shapes {
        let original = scene.placements[*at].mesh;
        let mesh = *copies.entry((original, shape)).or_insert_with(|| {
            if taken.insert(original) { original } else { copy(scene, original) }
        });
        scene.placements[*at].mesh = mesh;
        if scene.placements[*at].anchor.as_ref().is_some_and(|anchor| anchor.skin.is_some()) {
            // A skinned mesh's placement is not its node's, so even a part with no joints moves.
            for index in &scene.meshes[mesh.0].primitives {
                let primitive = &mut scene.primitives[index.0];
                if primitive.deformer.is_none() {
                    primitive.deformer = Some(Arc::new(Deformer::of(primitive)));
                }
            }
        }
    }
    Ok(())
}

fn copy(scene: &mut Scene, mesh: MeshIndex) -> MeshIndex {
    let Mesh { name, primitives } = scene.meshes[mesh.0].clone();
    let first = scene.primitives.len();
    primitives.iter().for_each(|index| scene.primitives.extend_from_within(index.0..=index.0));
    let primitives = (first..scene.primitives.len()).map(PrimitiveIndex).collect();
    scene.meshes.push(Mesh { name, primitives });
    MeshIndex(scene.meshes.len() - 1)
}
