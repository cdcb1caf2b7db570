//! Flattens the node hierarchy of the chosen scene into world transforms, in `f64`.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DMat3, DMat4, DVec3, DVec4};
use triptych_base::memory;
use triptych_scene::rig::{LocalTransform, NodeTransform};

use super::document::{Document, Node};
use super::list::lookup;
use crate::{limits, rigging};

/// A node with its world transform.
#[derive(Clone, Copy)]
pub(super) struct PlacedNode<'a> {
    pub index: usize,
    pub json: &'a Node,
    pub transform: DAffine3,
    /// The world rotation and mirroring, without any scale: always orthonormal.
    pub axes: DMat3,
    /// Whether `KHR_node_visibility` hides the node or an ancestor. That hides meshes and lights,
    /// but not cameras.
    is_hidden: bool,
}

impl PlacedNode<'_> {
    /// The index of the node's mesh, if it shows one.
    pub fn mesh(&self) -> Option<usize> {
        self.json.mesh.filter(|_| !self.is_hidden)
    }

    /// The index of the node's light, if it shows one.
    pub fn light(&self) -> Option<usize> {
        self.json
            .extensions
            .punctual
            .as_ref()
            .filter(|_| !self.is_hidden)
            .map(|punctual| punctual.light)
    }

    pub fn label(&self) -> String {
        format!("node {}", self.index)
    }

    /// The node's name, which is the one that its author sees, or else `fallback`.
    pub fn name_or(&self, fallback: Option<&str>) -> String {
        self.json.name.as_deref().or(fallback).unwrap_or_default().to_owned()
    }
}

/// Lists the nodes that show a mesh or a light, or have a camera, depth first and in the file's
/// order.
pub(super) fn flatten(document: &Document) -> Result<Vec<PlacedNode<'_>>> {
    let nodes = &document.nodes;
    let mut placed = Vec::new();
    let mut path: Vec<PlacedNode> = Vec::new();
    let mut is_on_path = vec![false; nodes.len()];
    // Nodes still to visit, each with its depth.
    let mut pending: Vec<_> = roots(document)?.into_iter().rev().map(|root| (root, 0)).collect();
    // glTF forbids a node with two parents, but its meaning is clear, so it is instanced twice.
    let (mut visits, max_repeats) = (0, limits::IMPLIED_ELEMENTS);

    while let Some((index, depth)) = pending.pop() {
        for finished in path.drain(depth..) {
            is_on_path[finished.index] = false;
        }
        let json = lookup(nodes, index, "node")
            .with_context(|| path.last().map_or("the scene".to_owned(), PlacedNode::label))?;
        ensure!(!is_on_path[index], "node {index} is its own ancestor: the nodes form a cycle");
        visits += 1;
        ensure!(
            visits <= nodes.len() + max_repeats,
            "node {index}: nodes with several parents repeat over {max_repeats} times"
        );
        let mut is_hidden = json.extensions.visibility.visible == Some(false);
        let NodeTransform { mut transform, mut axes } = local_transform(json).to_transform();
        if let Some(parent) = path.last() {
            (transform, axes) = (parent.transform * transform, parent.axes * axes);
            is_hidden |= parent.is_hidden;
        }
        let node = PlacedNode { index, json, transform, axes, is_hidden };
        if node.mesh().or(node.light()).or(json.camera).is_some() {
            memory::push(&mut placed, node, "nodes")?;
        }
        is_on_path[index] = true;
        memory::push(&mut path, node, "nested nodes")?;
        pending.extend(json.children.iter().rev().map(|&child| (child, depth + 1)));
    }
    Ok(placed)
}

/// The root nodes of the default scene, else of the first non-empty scene, else all parentless
/// nodes.
fn roots(document: &Document) -> Result<Vec<usize>> {
    if let Some(index) = document.scene {
        return Ok(lookup(&document.scenes, index, "scene")?.nodes.clone());
    }
    if let Some(scene) = document.scenes.iter().find(|scene| !scene.nodes.is_empty()) {
        return Ok(scene.nodes.clone());
    }
    let children: HashSet<_> = document.nodes.iter().flat_map(|node| &node.children).collect();
    let roots: Vec<_> = (0..document.nodes.len()).filter(|node| !children.contains(node)).collect();
    let is_cyclic = roots.is_empty() && !document.nodes.is_empty();
    ensure!(!is_cyclic, "every node has a parent: the nodes form a cycle");
    Ok(roots)
}

pub(super) fn local_transform(node: &Node) -> LocalTransform {
    if let Some(matrix) = &node.matrix {
        return rigging::matrix_transform(DAffine3::from_mat4(DMat4::from_cols_array(matrix)));
    }
    LocalTransform::Trs {
        translation: node.translation.into(),
        rotation: node.rotation.map_or(DVec4::W, DVec4::from),
        scale: node.scale.map_or(DVec3::ONE, DVec3::from),
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, dvec3};
    use serde_json::json;

    use crate::tests::GltfBuilder;

    #[test]
    fn transforms_compose_without_rounding_to_f32() {
        let mut model = GltfBuilder::triangle();
        model.json["nodes"] = json!([
            {"matrix": [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 10_000_000.4, 0, 0, 1], "children": [1]},
            {"translation": [0.05, 0, 1], "rotation": [0, 0, 1, 1], "scale": [3, 1, 1], "mesh": 0},
        ]);
        let point = model.scene().placements[0].transform.transform_point3(DVec3::X);
        assert!(point.abs_diff_eq(dvec3(10_000_000.5, 6.0, 2.0), 1e-8), "{point}");
    }

    #[test]
    fn a_hidden_node_hides_the_meshes_and_lights_below_it_but_no_camera() {
        let mut model = GltfBuilder::triangle();
        let shown = |visible| json!({"KHR_node_visibility": {"visible": visible}});
        model.json["nodes"] = json!([
            {"mesh": 0, "children": [1], "extensions": shown(true)},
            {"mesh": 0, "children": [2], "extensions": shown(false)},
            {"mesh": 0, "camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}}},
        ]);
        model.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1}}]);
        model.json["extensions"]["KHR_lights_punctual"]["lights"] = json!([{"type": "point"}]);
        let scene = model.scene();
        assert_eq!([scene.placements.len(), scene.lights.len(), scene.cameras.len()], [1, 0, 1]);
    }

    #[test]
    fn a_very_deep_tree_is_walked() {
        let mut model = GltfBuilder::triangle();
        let link = |child| json!({"children": [child], "translation": [1, 0, 0]});
        model.json["nodes"] = (1..=50_000).map(link).chain([json!({"mesh": 0})]).collect();
        assert_eq!(model.scene().bounds.min, DVec3::X * 50_000.0);
    }

    #[test]
    fn the_scene_is_the_default_or_the_first_with_nodes_or_all_roots() {
        let mut model = GltfBuilder::triangle();
        model.json["nodes"] = json!([
            {"mesh": 0, "name": "a"}, {"mesh": 0, "name": "b"},
            {"mesh": 0, "name": "c", "children": [1, 3]}, {"mesh": 0, "name": "d"},
        ]);
        let names = |model: &GltfBuilder| -> String {
            model.scene().placements.into_iter().map(|placement| placement.name).collect()
        };
        model.json["scenes"] = json!([{}, {"nodes": [0]}, {"nodes": [3, 2]}]);
        model.json["scene"] = json!(2);
        assert_eq!(names(&model), "dcbd");
        model.json["scene"] = json!(0);
        model.assert_refused("no triangles");
        model.json["scene"].take();
        assert_eq!(names(&model), "a");
        model.json["scenes"] = json!([]);
        assert_eq!(names(&model), "acbd");
    }

    #[test]
    fn cycles_bad_children_and_endless_sharing_are_refused() {
        let mut model = GltfBuilder::triangle();
        model.json["nodes"] = json!([{"children": [1]}, {"children": [2]}, {"children": [1]}]);
        model.assert_refused("node 1 is its own ancestor");
        model.json["nodes"] = json!([{"children": [5]}]);
        model.assert_refused("node 0: node index 5 is out of range");
        let fork = |child| json!({"children": [child, child]});
        model.json["nodes"] = (1..=60).map(fork).chain([json!({})]).collect();
        model.assert_refused("several parents");
    }
}
