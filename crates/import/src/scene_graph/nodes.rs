//! Flattens a graph of nodes, in which a node may have several parents, into placements and a rig.

use anyhow::{Result, ensure};
use glam::{DAffine3, DMat3, DVec3};
use triptych_base::memory;
use triptych_scene::rig::{self, Anchor, Animation, LocalTransform, NodeTransform, Rig, Skin};
use triptych_scene::{FileCamera, Lens, Model, Placement};

use super::meshes::StoredMesh;
use crate::{LoadOptions, Warnings, limits, rigging};

pub struct SceneGraph {
    /// The nodes, of which the first is the root.
    pub nodes: Vec<Node>,
    /// The animations, whose tracks have indices into `nodes`.
    pub animations: Vec<Animation>,
}

pub struct Node {
    pub name: String,
    pub local: LocalTransform,
    pub children: Vec<usize>,
    pub meshes: Vec<MeshInstance>,
    pub morph_weights: Vec<f32>,
    /// The lens of a camera that looks down the node's −Z.
    pub lens: Option<Lens>,
}

pub struct MeshInstance {
    pub mesh: StoredMesh,
    /// The transform from the mesh's space in the file to the node's.
    pub offset: DAffine3,
    /// The skin, whose joints are indices into [`SceneGraph::nodes`].
    pub skin: Option<Skin>,
}

#[derive(Clone, Copy)]
pub enum UpAxis {
    X,
    Y,
    Z,
}

/// What a node and its descendants come to once every instance is counted.
#[derive(Clone, Copy, Default)]
struct Totals {
    nodes: u64,
    instances: u64,
    bytes: u64,
}

impl Node {
    pub fn new(name: &str, transform: DAffine3) -> Self {
        let (children, meshes, morph_weights) = Default::default();
        let local = rigging::matrix_transform(transform);
        Self { name: name.to_owned(), local, children, meshes, morph_weights, lens: None }
    }
}

impl MeshInstance {
    pub fn of(mesh: StoredMesh) -> Self {
        Self { mesh, offset: DAffine3::IDENTITY, skin: None }
    }
}

impl SceneGraph {
    /// A graph whose root scales a file's units to metres, and turns its up axis to +Y unless
    /// `load_options` ask for the file's own axes.
    pub fn new(metres_per_unit: f64, up: UpAxis, load_options: &LoadOptions) -> Self {
        let rotation = match if load_options.z_up { UpAxis::Y } else { up } {
            UpAxis::X => DMat3::from_cols(DVec3::Y, DVec3::NEG_X, DVec3::Z),
            UpAxis::Y => DMat3::IDENTITY,
            UpAxis::Z => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
        };
        let root = Node::new("", DAffine3::from_mat3(rotation * metres_per_unit));
        Self { nodes: vec![root], animations: Vec::new() }
    }

    /// Adds a node that has no parent yet, and returns its index.
    pub fn add(&mut self, node: Node) -> Result<usize> {
        let limit = limits::NODES;
        ensure!(self.nodes.len() < limit, "the nodes pass the limit of {limit}");
        memory::push(&mut self.nodes, node, "nodes")?;
        Ok(self.nodes.len() - 1)
    }

    /// Places the meshes of `scene`, and gives it its cameras and its rig.
    pub fn flatten(self, mut scene: Model, warnings: &Warnings) -> Result<Model> {
        let deforms = scene.primitives.iter().any(|primitive| primitive.deformer.is_some());
        let has_rig = deforms || !self.animations.is_empty();
        let Totals { nodes, instances, bytes } = self.totals(&scene, has_rig)?;
        let limit = limits::NODES as u64;
        ensure!(nodes <= limit, "with their instances, the nodes pass the limit of {limit}");
        let limit = limits::INSTANCES;
        ensure!(
            instances <= limit,
            "the nodes place {instances} instances, over the limit of {limit}"
        );
        let _reservation = memory::reserve(bytes, format_args!("placing {instances} instances"))?;

        // The rig has a node for each visit. A joint or a track means a node's first one.
        let (mut rig, mut first_visits) = (Rig::default(), vec![None; self.nodes.len()]);
        let (mut path, mut pending) = (Vec::<(usize, NodeTransform)>::new(), vec![(0, 0)]);
        let mut skins = Vec::new();
        for visit in 0.. {
            let Some((index, depth)) = pending.pop() else { break };
            let node = &self.nodes[index];
            first_visits[index].get_or_insert(visit);
            path.truncate(depth);
            let mut world = node.local.to_transform();
            if let Some((_, parent)) = path.last() {
                (world.transform, world.axes) =
                    (parent.transform * world.transform, parent.axes * world.axes);
            }
            if has_rig {
                let parent = path.last().map(|&(parent, _)| parent);
                let weights = node.morph_weights.clone();
                rig.nodes.push(rig::Node { parent, local: node.local, weights });
                rig.order.push(visit);
            }
            for instance @ MeshInstance { mesh, offset, skin } in &node.meshes {
                let offset = offset * DAffine3::from_translation(mesh.origin);
                let mut anchor = Anchor { node: visit, offset, skin: None, shift: DVec3::ZERO };
                if skin.is_some() {
                    (anchor.offset, anchor.skin) = (DAffine3::IDENTITY, Some(skins.len()));
                    skins.push((instance, (visit, offset)));
                }
                scene.placements.push(Placement {
                    name: node.name.clone(),
                    mesh: mesh.index,
                    transform: world.transform * offset,
                    anchor: has_rig.then(|| anchor.into()),
                });
            }
            scene.cameras.extend(camera(node, has_rig.then_some(visit), world, warnings));
            memory::push(&mut path, (visit, world), "nested nodes")?;
            pending.extend(node.children.iter().rev().map(|&child| (child, depth + 1)));
        }
        if !has_rig {
            return Ok(scene);
        }

        // The mesh's own node is the last joint, and stands in for any that is outside the scene.
        for (MeshInstance { mesh, skin, .. }, own) in skins {
            let shift = DAffine3::from_translation(mesh.origin);
            let joint = |&(node, inverse_bind): &(usize, DAffine3)| {
                first_visits[node].map_or(own, |visit| (visit, inverse_bind * shift))
            };
            rig.skins.push(skin.iter().flatten().map(joint).chain([own]).collect());
        }
        rig.animations = self.animations;
        for animation in &mut rig.animations {
            animation.tracks.retain_mut(|track| {
                first_visits[track.target].map(|visit| track.target = visit).is_some()
            });
        }
        rigging::attach(&mut scene, rig, |_, _, _| Ok(()))?;
        Ok(scene)
    }

    /// Counts what the graph flattens to, in time that is linear in its own size. Refuses a cycle.
    fn totals(&self, scene: &Model, has_rig: bool) -> Result<Totals> {
        let mut totals = vec![None::<Totals>; self.nodes.len()];
        let mut is_entered = vec![false; self.nodes.len()];
        let mut path = vec![(0, self.nodes[0].children.iter())];
        is_entered[0] = true;
        while let Some((index, children)) = path.last_mut() {
            let Some(&child) = children.find(|&&child| totals[child].is_none()) else {
                let node = &self.nodes[*index];
                let below = node.children.iter().filter_map(|&child| totals[child]);
                totals[*index] = Some(below.fold(Totals::of(node, scene, has_rig), Totals::plus));
                path.pop();
                continue;
            };
            let Node { name, children, .. } = &self.nodes[child];
            ensure!(!is_entered[child], "{name:?} is a part of itself: the instances form a cycle");
            is_entered[child] = true;
            path.push((child, children.iter()));
        }
        Ok(totals[0].unwrap_or_default())
    }
}

impl Totals {
    fn of(node: &Node, scene: &Model, has_rig: bool) -> Self {
        let rig_node = 2
            * (size_of::<rig::Node>() + size_of::<NodeTransform>() + 4 * node.morph_weights.len());
        let camera = node.lens.map_or(0, |_| 2 * size_of::<FileCamera>() + node.name.len());
        let bytes = (camera + if has_rig { rig_node } else { 0 }) as u64;
        let instance = |MeshInstance { mesh, skin, .. }: &MeshInstance| Self {
            nodes: 0,
            instances: scene.meshes[mesh.index.0].primitives.len() as u64,
            bytes: 2 * Placement::bytes(&node.name, has_rig)
                + 2 * skin.as_deref().map_or(0, size_of_val) as u64,
        };
        node.meshes.iter().map(instance).fold(Self { nodes: 1, instances: 0, bytes }, Self::plus)
    }

    fn plus(self, other: Self) -> Self {
        Self {
            nodes: self.nodes.saturating_add(other.nodes),
            instances: self.instances.saturating_add(other.instances),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

fn camera(
    node: &Node,
    rig_node: Option<usize>,
    NodeTransform { transform, axes }: NodeTransform,
    warnings: &Warnings,
) -> Option<FileCamera> {
    let lens = match node.lens? {
        Lens::Orthographic { half_height } => {
            let half_height = half_height.abs() * transform.matrix3.y_axis.length();
            half_height.is_normal().then_some(Lens::Orthographic { half_height })
        }
        lens @ Lens::Perspective { fov } => {
            (0.0 < fov && fov < std::f64::consts::PI).then_some(lens)
        }
    };
    let (name, eye) = (node.name.clone(), transform.translation);
    let Some(lens) = lens.filter(|_| eye.as_vec3().is_finite() && axes.is_finite()) else {
        warnings.add(format!("camera {name:?} is left out: its view is impossible"));
        return None;
    };
    Some(FileCamera { name, eye, forward: -axes.z_axis, up: axes.y_axis, lens, node: rig_node })
}
