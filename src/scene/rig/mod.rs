//! What moves in a scene: its node tree, skins and animations.
//!
//! Posing changes a [`Scene`](super::Scene) in place, so a pipeline draws an animated scene as it
//! does any other. A pose depends on nothing but its moment.

mod deformer;
mod pose;
mod track;

use anyhow::{Result, bail};
pub use deformer::{Deformer, Influences, Target};
use glam::{DAffine3, DMat3, DQuat, DVec3, DVec4};
pub use track::{Interpolation, Property, Track};

#[derive(Debug, Default)]
pub struct Rig {
    /// As the file numbers them.
    pub nodes: Vec<Node>,
    /// Each node after its parent.
    pub order: Vec<usize>,
    pub skins: Vec<Skin>,
    pub animations: Vec<Animation>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub parent: Option<usize>,
    pub local: Local,
    /// Of its mesh's morph targets.
    pub weights: Vec<f32>,
}

/// A node's transform within its parent.
#[derive(Clone, Copy, Debug)]
pub enum Local {
    Fixed(NodeTransform),
    /// The rotation is a quaternion of any length.
    Parts {
        translation: DVec3,
        rotation: DVec4,
        scale: DVec3,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct NodeTransform {
    pub transform: DAffine3,
    /// The rotations and mirrorings without any scale: always orthonormal.
    pub axes: DMat3,
}

/// For each joint, its node and its inverse bind matrix.
pub type Skin = Vec<(usize, DAffine3)>;

#[derive(Debug)]
pub struct Animation {
    pub name: String,
    pub tracks: Vec<Track>,
}

/// Ties a placement to the node that moves or deforms it.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub node: usize,
    /// From the mesh's space to the node's.
    pub offset: DAffine3,
    pub skin: Option<usize>,
    /// Moves a copy of the whole model to its place in a grid.
    pub shift: DVec3,
}

/// Which of a rig's animations play.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clip {
    One(usize),
    /// Together. Blender writes one for each object.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AnimationTime {
    pub clip: Clip,
    pub seconds: f64,
}

impl Local {
    pub fn stance(self) -> NodeTransform {
        match self {
            Self::Fixed(stance) => stance,
            Self::Parts { translation, rotation, scale } => {
                let rotation = rotation.try_normalize().map_or(DQuat::IDENTITY, DQuat::from_vec4);
                let mirror = DVec3::select(scale.cmplt(DVec3::ZERO), DVec3::NEG_ONE, DVec3::ONE);
                NodeTransform {
                    transform: DAffine3::from_scale_rotation_translation(
                        scale,
                        rotation,
                        translation,
                    ),
                    axes: DMat3::from_quat(rotation) * DMat3::from_diagonal(mirror),
                }
            }
        }
    }
}

impl Animation {
    /// The time of its last key, in seconds.
    pub fn duration(&self) -> f64 {
        self.tracks
            .iter()
            .filter_map(|it| it.times.last())
            .fold(0.0, |most, &it| most.max(it.into()))
    }
}

impl Rig {
    /// By name, by index, or `all`.
    pub fn find(&self, wanted: &str) -> Result<Clip> {
        let named = self.animations.iter().position(|animation| animation.name == wanted);
        match named.or_else(|| wanted.parse().ok().filter(|&it| it < self.animations.len())) {
            Some(index) => Ok(Clip::One(index)),
            None if self.animations.is_empty() => {
                bail!("--animation {wanted}: the model has no animations")
            }
            None if wanted == "all" => Ok(Clip::All),
            None => {
                let known = self.animations.iter().enumerate();
                let known: Vec<_> = known.map(|(i, it)| format!("{i} {:?}", it.name)).collect();
                bail!(
                    "--animation {wanted}: the model has no such animation, only {}",
                    known.join(", ")
                )
            }
        }
    }

    pub fn duration(&self, clip: Clip) -> f64 {
        self.playing(clip).iter().map(Animation::duration).fold(0.0, f64::max)
    }

    fn playing(&self, clip: Clip) -> &[Animation] {
        match clip {
            Clip::One(index) => self.animations.get(index..=index).unwrap_or_default(),
            Clip::All => &self.animations,
        }
    }

    /// Each node's place in the world, and the nodes with their weights. `None` is the rest pose.
    fn evaluate(&self, moment: Option<AnimationTime>) -> (Vec<NodeTransform>, Vec<Node>) {
        let mut nodes = self.nodes.clone();
        if let Some(AnimationTime { clip, seconds }) = moment {
            for track in self.playing(clip).iter().flat_map(|animation| &animation.tracks) {
                track.apply(seconds, &mut nodes[track.node]);
            }
        }
        let mut stances = vec![NodeTransform::default(); nodes.len()];
        for &index in &self.order {
            let own = nodes[index].local.stance();
            let above = nodes[index].parent.map(|parent| stances[parent]).unwrap_or_default();
            stances[index] = NodeTransform {
                transform: above.transform * own.transform,
                axes: above.axes * own.axes,
            };
        }
        (stances, nodes)
    }
}
