//! Builds the rig, which binds placements to the nodes, skins and animations that move them.

use std::collections::{HashMap, HashSet};

use ::gltf::json::Index;
use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DMat4};
use triptych_base::memory;
use triptych_scene::rig::{Node, NodeTransform, Rig, Skin};
use triptych_scene::{MaterialIndex, Model};

use super::accessor::Accessor;
use super::document::Document;
use super::list::lookup;
use super::pointer::Pointers;
use super::schema::SkinJson;
use super::{Source, animation, nodes};
use crate::rigging;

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
/// lights and cameras from their nodes. `materials` has the model's index of each of the file's.
pub(super) fn attach(
    source: &Source,
    scene: &mut Model,
    materials: &HashMap<Option<usize>, MaterialIndex>,
) -> Result<()> {
    if !is_needed(source.document) {
        return Ok(());
    }
    let per_node = 2 * size_of::<Node>() + 2 * size_of::<NodeTransform>();
    let _reservation =
        memory::reserve((per_node * source.document.nodes.len()) as u64, "posing its nodes")?;
    let mut pointers = Pointers::new(source, scene, materials);
    let animations = animation::read_all(source, &mut pointers)?;
    let rig = Rig { animations, bindings: pointers.bindings, ..hierarchy(source.document) };
    let mut skins = HashMap::new();
    rigging::attach(scene, rig, |rig, anchor, joints| {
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
        Ok(())
    })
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
