//! A model's node hierarchy, skins and animations.
//!
//! Posing changes a [`Model`](super::Model) in place, so a pipeline draws an animated model as it
//! does any other. A pose depends only on its time, never on earlier poses.

mod binding;
mod node;
mod track;

use anyhow::{Result, bail};
pub use binding::{Binding, BindingTarget, MaterialProperty, Parameters};
use glam::{DAffine3, DVec3};
pub use node::{LocalTransform, Node, NodeTransform};
pub use track::{Interpolation, Property, Track};

#[derive(Debug, Default)]
pub struct Rig {
    /// The nodes, by their index in the file.
    pub nodes: Vec<Node>,
    /// The node indices in topological order: each node follows its parent.
    pub order: Vec<usize>,
    pub skins: Vec<Skin>,
    pub animations: Vec<Animation>,
    pub bindings: Vec<Binding>,
}

/// For each joint, its node and its inverse bind matrix.
pub type Skin = Vec<(usize, DAffine3)>;

#[derive(Debug)]
pub struct Animation {
    pub name: String,
    pub tracks: Vec<Track>,
}

/// Binds a placement to the node that moves or deforms it.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub node: usize,
    /// The transform from the mesh's space to the node's.
    pub offset: DAffine3,
    pub skin: Option<usize>,
    /// The translation of this copy of the model, when the model is repeated in a grid.
    pub shift: DVec3,
}

/// Which of a rig's animations play.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clip {
    One(usize),
    /// Every animation at once. Blender exports one for each object.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AnimationTime {
    pub clip: Clip,
    pub seconds: f64,
}

impl Animation {
    /// The time of the last keyframe, in seconds.
    pub fn duration(&self) -> f64 {
        self.tracks
            .iter()
            .filter_map(|track| track.times.last())
            .fold(0.0, |max, &time| max.max(time.into()))
    }
}

impl Rig {
    /// Finds a clip by name, by index, or as `all`.
    pub fn find(&self, wanted: &str) -> Result<Clip> {
        let named = self.animations.iter().position(|animation| animation.name == wanted);
        match named.or_else(|| wanted.parse().ok().filter(|&index| index < self.animations.len())) {
            Some(index) => Ok(Clip::One(index)),
            None if self.animations.is_empty() => {
                bail!("`animation` {wanted}: the model has no animations")
            }
            None if wanted == "all" => Ok(Clip::All),
            None => {
                let known = self.animations.iter().enumerate();
                let known: Vec<_> =
                    known.map(|(i, animation)| format!("{i} {:?}", animation.name)).collect();
                bail!(
                    "`animation` {wanted}: the model has no such animation, only {}",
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

    /// The tracks that play at `time`, each with the seconds into it. None do in the rest pose.
    fn tracks_at(&self, time: Option<AnimationTime>) -> impl Iterator<Item = (&Track, f64)> {
        time.into_iter().flat_map(|AnimationTime { clip, seconds }| {
            let tracks = self.playing(clip).iter().flat_map(|animation| &animation.tracks);
            tracks.map(move |track| (track, seconds))
        })
    }

    /// Each binding's target, with its parameters at `time`. `None` is the rest pose.
    pub fn parameters_at(
        &self,
        time: Option<AnimationTime>,
    ) -> impl Iterator<Item = (&BindingTarget, Parameters)> {
        let mut parameters = Vec::from_iter(self.bindings.iter().map(|binding| binding.rest));
        for (track, seconds) in self.tracks_at(time) {
            if let Property::Parameters { first } = track.property {
                track.set_parameters(seconds, &mut parameters[track.target][first..]);
            }
        }
        self.bindings.iter().map(|binding| &binding.target).zip(parameters)
    }

    /// Returns each node's world transform at `time`, and the nodes with their animated local
    /// transforms and morph weights. A `time` of `None` is the rest pose.
    pub(crate) fn evaluate(&self, time: Option<AnimationTime>) -> (Vec<NodeTransform>, Vec<Node>) {
        let mut nodes = self.nodes.clone();
        for (track, seconds) in self.tracks_at(time) {
            if let Some(node) = track.node() {
                track.apply(seconds, &mut nodes[node]);
            }
        }
        let mut world = vec![NodeTransform::default(); nodes.len()];
        for &index in &self.order {
            let local = nodes[index].local.to_transform();
            let parent_world = nodes[index].parent.map(|parent| world[parent]).unwrap_or_default();
            world[index] = NodeTransform {
                transform: parent_world.transform * local.transform,
                axes: parent_world.axes * local.axes,
            };
        }
        (world, nodes)
    }
}
