//! The nodes, with the meshes and cameras that they hold.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, Result};
use glam::DAffine3;
use triptych_scene::Lens;
use triptych_scene::rig::LocalTransform;
use ufbx::{ElementType, ProjectionMode};

use super::convert::{affine, node_index, quat, vec3};
use super::material::Library;
use super::{deform, mesh};
use crate::Warnings;
use crate::scene_graph::{MeshInstance, Meshes, Node, SceneGraph};

/// Adds every node to `graph`, and returns the meshes of those that are shown.
pub(super) fn read_all<'a>(
    scene: &'a ufbx::Scene,
    graph: &mut SceneGraph,
    library: &mut Library<'a>,
    warnings: &Warnings,
) -> Result<Meshes> {
    let (mut meshes, mut stored) = (Meshes::new(), HashMap::new());
    let mut is_shown = vec![true; scene.nodes.len()];
    graph.nodes[0].children.push(node_index(scene.root_node.element.typed_id));
    // ufbx lists each node after its parent.
    for source in &scene.nodes {
        let mut node = bare_node(source);
        let id = source.element.typed_id as usize;
        is_shown[id] = source.parent.as_ref().is_none_or(|parent| {
            // The children of a LOD group are its levels, of which the first is the finest.
            let is_coarse = parent.attrib_type == ElementType::LodGroup
                && parent
                    .children
                    .first()
                    .is_some_and(|first| first.element.typed_id as usize != id);
            source.visible && !is_coarse && is_shown[parent.element.typed_id as usize]
        });
        match (source.attrib_type, &source.mesh) {
            (_, Some(_)) if !is_shown[id] => {
                warnings.add("hidden meshes and coarser LODs are left out")
            }
            (_, Some(mesh)) => {
                // Each instance of a mesh may have materials of its own.
                let materials = Vec::from_iter(
                    source.materials.iter().map(|material| material.element.typed_id),
                );
                let built = match stored.entry((mesh.element.typed_id, materials)) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => {
                        let mut build = || {
                            let builder =
                                mesh::read(&node.name, mesh, &source.materials, library, warnings)?;
                            let deformation = deform::read(mesh, warnings)?;
                            meshes.add(
                                builder,
                                deformation.as_ref(),
                                &library.materials.list,
                                warnings,
                            )
                        };
                        *new.insert(build().with_context(|| format!("mesh {:?}", node.name))?)
                    }
                };
                let (offset, skin) = (affine(&source.geometry_to_node), deform::joints(mesh));
                node.meshes.extend(built.map(|mesh| MeshInstance { mesh, offset, skin }));
                node.morph_weights = deform::channels(mesh)
                    .map(|channel| deform::morph_weight(channel, channel.weight))
                    .collect();
            }
            (ElementType::Light, _) => warnings.leave_out_lights(),
            (ElementType::LineCurve, _) => warnings.add("curves are left out"),
            (
                ElementType::NurbsCurve | ElementType::NurbsSurface | ElementType::NurbsTrimSurface,
                _,
            ) => {
                warnings.add("free-form curves and surfaces are left out");
            }
            _ => {}
        }
        graph.add(node)?;
    }
    Ok(meshes)
}

/// A node without its mesh.
fn bare_node(node: &ufbx::Node) -> Node {
    // A helper that ufbx adds takes over its parent's mesh, and has no name.
    let named = node.parent.as_deref().filter(|_| node.is_scale_helper).unwrap_or(node);
    let ufbx::Transform { translation, rotation, scale } = node.local_transform;
    let lens = |camera: &ufbx::Camera| match camera.projection_mode {
        ProjectionMode::Perspective => {
            Lens::Perspective { fov: camera.field_of_view_deg.y.to_radians() }
        }
        ProjectionMode::Orthographic => {
            Lens::Orthographic { half_height: camera.orthographic_size.y / 2.0 }
        }
    };
    Node {
        local: LocalTransform::Trs {
            translation: vec3(translation),
            rotation: quat(rotation),
            scale: vec3(scale),
        },
        children: node.children.iter().map(|child| node_index(child.element.typed_id)).collect(),
        lens: node.camera.as_deref().map(lens),
        ..Node::new(&named.element.name, DAffine3::IDENTITY)
    }
}
