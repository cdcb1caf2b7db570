//! The visual scene: its nodes, and the meshes, skins, cameras and other nodes that they instance.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use anyhow::{Context, Result};
use glam::DAffine3;
use triptych_base::memory;
use triptych_scene::Model;

use super::document::Tag;
use super::material::{Bindings, Library};
use super::skin::{JointNames, Skin};
use super::{camera, geometry, transform};
use crate::scene_graph::{MeshInstance, Meshes, Node, SceneGraph, StoredMesh};
use crate::{Folder, Warnings};

/// Elements are kept by their indices in the document, and each is read once.
struct Reader<'a> {
    root: Tag<'a>,
    graph: SceneGraph,
    meshes: Meshes,
    library: Library<'a>,
    nodes: HashMap<usize, usize>,
    /// The nodes whose children and instances are not yet read.
    pending: VecDeque<(Tag<'a>, usize)>,
    /// A mesh for each geometry, skin and set of materials that are instanced together.
    stored: HashMap<(usize, Option<usize>, Bindings), Option<StoredMesh>>,
    skins: HashMap<usize, Rc<Skin>>,
    joint_names: Option<JointNames<'a>>,
    warnings: &'a Warnings,
}

pub(super) fn read<'a>(
    root: Tag<'a>,
    graph: SceneGraph,
    folder: &'a Folder,
    warnings: &'a Warnings,
) -> Result<Model> {
    let (nodes, pending, stored, skins, joint_names) = Default::default();
    let (meshes, library) = (Meshes::new(), Library::new(folder, warnings));
    let mut reader = Reader {
        root,
        graph,
        meshes,
        library,
        nodes,
        pending,
        stored,
        skins,
        joint_names,
        warnings,
    };
    let chosen = root.path(&["scene", "instance_visual_scene"]);
    let chosen = chosen.and_then(|instance| instance.follow("url", "visual_scene").ok());
    match chosen.or_else(|| root.descendants("visual_scene").next()) {
        Some(scene) => reader.pending.push_back((scene, 0)),
        // A library of meshes shows them all.
        None => {
            for geometry in root.descendants("geometry") {
                let mesh = reader.mesh(geometry, None, Bindings::new())?;
                reader.graph.nodes[0].meshes.extend(mesh.map(MeshInstance::of));
            }
        }
    }
    while let Some((tag, node)) = reader.pending.pop_front() {
        tag.children().try_for_each(|child| child.locate(|| reader.read_child(child, node)))?;
    }
    let Reader { graph, meshes, library, .. } = reader;
    library.materials.finish(graph.flatten(meshes.model, warnings)?, &library.images, warnings)
}

impl<'a> Reader<'a> {
    /// The graph's node for a `<node>`.
    fn node(&mut self, tag: Tag<'a>) -> Result<usize> {
        if let Some(&known) = self.nodes.get(&tag.index) {
            return Ok(known);
        }
        let node = self.graph.add(Node::new(&tag.label(), transform::of_node(tag)?))?;
        self.nodes.insert(tag.index, node);
        self.pending.push_back((tag, node));
        Ok(node)
    }

    fn read_child(&mut self, child: Tag<'a>, node: usize) -> Result<()> {
        let url = child.attribute("url").unwrap_or_default();
        if url.find('#').is_some_and(|start| start > 0) {
            self.warnings.add(format!("{url:?} is left out: other documents are not read"));
            return Ok(());
        }
        match child.name() {
            "node" | "instance_node" => {
                let tag =
                    if child.name() == "node" { child } else { child.follow("url", "node")? };
                let child = self.node(tag)?;
                self.graph.nodes[node].children.push(child);
            }
            "instance_geometry" => {
                let bindings = self.library.bindings(child)?;
                let mesh = self.mesh(child.follow("url", "geometry")?, None, bindings)?;
                self.graph.nodes[node].meshes.extend(mesh.map(MeshInstance::of));
            }
            "instance_controller" => {
                let instance = self.controlled_mesh(child, node)?;
                self.graph.nodes[node].meshes.extend(instance);
            }
            "instance_camera" => match child.follow("url", "camera").and_then(camera::lens) {
                Ok(lens) => self.graph.nodes[node].lens = Some(lens),
                Err(error) => self.warnings.add(format!("camera {url:?} is left out: {error}")),
            },
            "instance_light" => self.warnings.leave_out_lights(),
            _ => {}
        }
        Ok(())
    }

    fn mesh(
        &mut self,
        geometry: Tag<'a>,
        skin: Option<Tag>,
        bindings: Bindings,
    ) -> Result<Option<StoredMesh>> {
        let key = (geometry.index, skin.map(|skin| skin.index), bindings);
        if let Some(&known) = self.stored.get(&key) {
            return Ok(known);
        }
        let name = geometry.label();
        let Some(mesh) = geometry.child("mesh") else {
            self.warnings.add(format!("geometry {name:?} is left out: it is not a mesh"));
            return Ok(None);
        };
        let builder =
            mesh.locate(|| geometry::read(&name, mesh, &key.2, &mut self.library, self.warnings))?;
        let deformation = key.1.map(|skin| &self.skins[&skin].deformation);
        let stored =
            self.meshes.add(builder, deformation, &self.library.materials.list, self.warnings)?;
        self.stored.insert(key, stored);
        Ok(stored)
    }

    /// Reads an `<instance_controller>`: a skin, a morph, or a skin of a morph.
    fn controlled_mesh(&mut self, instance: Tag<'a>, node: usize) -> Result<Option<MeshInstance>> {
        let controller = instance.follow("url", "controller")?;
        let skin_tag = controller.child("skin");
        let inner =
            skin_tag.map_or(Some(controller), |skin| skin.follow("source", "controller").ok());
        let morph = inner.and_then(|controller| controller.child("morph"));
        if morph.is_some() {
            self.warnings.add("morph targets are left out");
        }
        let base = morph.or(skin_tag).context("its controller has no skin and no morph")?;
        let (geometry, bindings) =
            (base.follow("source", "geometry")?, self.library.bindings(instance)?);
        let Some(tag) = skin_tag else {
            return Ok(self.mesh(geometry, None, bindings)?.map(MeshInstance::of));
        };
        let skin = match self.skins.get(&tag.index) {
            Some(known) => known.clone(),
            None => Rc::new(tag.locate(|| Skin::read(tag))?),
        };
        self.skins.insert(tag.index, skin.clone());
        let Some(mesh) = self.mesh(geometry, skin_tag, bindings)? else { return Ok(None) };
        let joints = self.joints(&skin, instance, node)?;
        Ok(Some(MeshInstance { mesh, offset: skin.bind_shape, skin: Some(joints) }))
    }

    /// Finds the nodes of a skin's joints, for an `<instance_controller>` in `node`.
    fn joints(
        &mut self,
        skin: &Skin,
        instance: Tag<'a>,
        node: usize,
    ) -> Result<Vec<(usize, DAffine3)>> {
        let skeletons =
            Vec::from_iter(instance.all("skeleton").filter_map(|tag| tag.find("node", tag.text())));
        let mut joints = Vec::new();
        for (name, inverse_bind) in &skin.joints {
            let names = self.joint_names.get_or_insert_with(|| JointNames::of(self.root));
            let joint = match names.find(name, &skeletons) {
                Some(tag) => (self.node(tag)?, *inverse_bind),
                None => {
                    self.warnings
                        .add("vertices whose joints are not in the file keep their bind pose");
                    (node, skin.bind_shape)
                }
            };
            memory::push(&mut joints, joint, "joints")?;
        }
        Ok(joints)
    }
}
