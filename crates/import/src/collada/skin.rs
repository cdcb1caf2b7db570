//! A `<skin>`: its joints, their inverse bind matrices, and the weights of its mesh's points.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use glam::DAffine3;
use triptych_base::memory;

use super::document::Tag;
use super::source::{self, Sources};
use super::transform;
use crate::scene_graph::Deformation;

pub(super) struct Skin {
    /// The transform of the mesh before it is skinned.
    pub bind_shape: DAffine3,
    /// Each joint's name, and its inverse bind matrix times `bind_shape`.
    pub joints: Vec<(String, DAffine3)>,
    pub deformation: Deformation,
}

/// The document's nodes by what a skin may call them: a scoped ID, an ID or a name.
pub(super) struct JointNames<'a>([HashMap<String, Vec<Tag<'a>>>; 3]);

impl Skin {
    pub fn read(skin: Tag) -> Result<Self> {
        let matrix = |tag: Tag| tag.locate(|| tag.words().numbers()).map(transform::from_rows);
        let bind_shape = skin.child("bind_shape_matrix").map_or(Ok(DAffine3::IDENTITY), matrix)?;
        let mut sources = Sources::of(skin);
        let inputs = skin.child("joints").context("it has no <joints>")?;
        let names = sources.find(source::input(inputs, "JOINT")?)?;
        let names = names.children().find(|array| array.name().ends_with("_array"));
        let matrices = sources.open(source::input(inputs, "INV_BIND_MATRIX")?, 16)?;
        let mut joints = Vec::new();
        for (index, name) in names.map_or("", Tag::text).split_whitespace().enumerate() {
            let matrix = matrices
                .get(index)
                .with_context(|| format!("joint {name:?} has no inverse bind matrix"))?;
            memory::push(
                &mut joints,
                (name.into(), transform::from_rows(matrix) * bind_shape),
                "joints",
            )?;
        }
        let joint_count = joints.len() as u32;
        let weights = skin.child("vertex_weights").context("it has no <vertex_weights>")?;
        let weights = weights.locate(|| read_weights(weights, &mut sources, joint_count))?;
        let deformation =
            Deformation { joint_count: Some(joint_count), weights, targets: Vec::new() };
        Ok(Self { bind_shape, joints, deformation })
    }
}

fn read_weights<'a>(
    tag: Tag<'a>,
    sources: &mut Sources<'a>,
    joint_count: u32,
) -> Result<Vec<(u32, u32, f32)>> {
    let (joint_input, weight_input) = (source::input(tag, "JOINT")?, source::input(tag, "WEIGHT")?);
    let (joint_offset, weight_offset) =
        (source::offset(joint_input)?, source::offset(weight_input)?);
    let values = sources.open(weight_input, 1)?;
    let [counts, indices] =
        ["vcount", "v"].map(|name| tag.child(name).map_or(Ok(Vec::new()), Tag::indices));
    let (indices, mut weights) = (indices?, Vec::new());
    let mut pairs = indices.chunks_exact(source::indices_per_corner(tag)?);
    for (point, count) in (0..).zip(counts?) {
        for _ in 0..count {
            let pair = pairs.next().context("it has fewer indices than <vcount> says")?;
            let (joint, index) = (pair[joint_offset], pair[weight_offset]);
            let [weight] = values
                .get(index as usize)
                .with_context(|| format!("weight index {index} is out of range"))?;
            // Joint -1 is the bind shape, which is where the joint after the last leaves a point.
            ensure!(
                joint < joint_count || joint == u32::MAX,
                "a vertex names joint {joint}, but there are {joint_count}"
            );
            memory::push(&mut weights, (point, joint.min(joint_count), weight as f32), "weights")?;
        }
    }
    Ok(weights)
}

impl<'a> JointNames<'a> {
    pub fn of(root: Tag<'a>) -> Self {
        Self(["sid", "id", "name"].map(|attribute| {
            let mut nodes = HashMap::<_, Vec<_>>::new();
            for node in root.descendants("node") {
                if let Some(name) = node.attribute(attribute) {
                    nodes.entry(name.into_owned()).or_default().push(node);
                }
            }
            nodes
        }))
    }

    /// Finds a joint's node. Of several with its name, one within `skeletons` is preferred.
    pub fn find(&self, name: &str, skeletons: &[Tag]) -> Option<Tag<'a>> {
        let nodes = self.0.iter().find_map(|nodes| nodes.get(name))?;
        let within = |skeleton: &Tag| {
            let next = nodes.get(nodes.partition_point(|node| node.index < skeleton.index));
            next.filter(|node| skeleton.subtree().contains(&node.index))
        };
        let scoped = if nodes.len() > 1 { skeletons.iter().find_map(within) } else { None };
        scoped.or(nodes.first()).copied()
    }
}
