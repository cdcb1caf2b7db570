//! What has changed in a scene since a backend last drew it.

use std::collections::HashSet;

use super::{FlatScene, Model, Revision, Revisions, SceneSpace};

/// The revisions of a scene at one time. A backend keeps the snapshot that its data was made from.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// A key for each of [`FlatScene::models`]. A backend reads whether a model has LODs from here,
    /// since another thread may finish them at any time.
    pub geometry: Vec<GeometryKey>,
    /// The scene's revisions and scene space; `None` until the snapshot is first advanced.
    state: Option<(Revisions, SceneSpace)>,
    transforms: Vec<Revision>,
}

/// The identity of a model's vertices, triangles and clusters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GeometryKey {
    model: Revision,
    shape: Revision,
    pub has_lods: bool,
}

/// The parts of a scene that differ from a [`Snapshot`].
pub struct Changes {
    pub geometry: GeometryChanges,
    pub instances: InstanceChanges,
    pub materials: bool,
    pub lights: bool,
}

pub enum GeometryChanges {
    /// The list of models is the same. Those at these indices, if any, have a new deformed pose.
    Posed(Vec<usize>),
    /// The list of models differs, and those at the indices in `added` are new to it.
    Replaced { added: Vec<usize> },
}

pub enum InstanceChanges {
    /// The instances are the same, and those of these visible objects, if any, have moved.
    Moved(Vec<usize>),
    All,
}

impl GeometryKey {
    fn of(model: &Model) -> Self {
        Self { model: model.id, shape: model.shape, has_lods: model.has_lods() }
    }
}

impl Changes {
    /// The indices of the models that are new since the snapshot, and need their geometry prepared.
    pub fn added_models(&self) -> &[usize] {
        match &self.geometry {
            GeometryChanges::Replaced { added } => added,
            GeometryChanges::Posed(_) => &[],
        }
    }
}

impl Snapshot {
    /// Whether the scene is unchanged since this snapshot. The cost does not grow with its objects.
    pub fn is_current(&self, scene: &FlatScene) -> bool {
        let keys = scene.models().iter().map(|model| GeometryKey::of(model));
        self.state.is_some_and(|(revisions, _)| revisions == scene.revisions())
            && keys.eq(self.geometry.iter().copied())
    }

    /// Brings the snapshot up to date, and returns what has changed.
    pub fn advance(&mut self, scene: &FlatScene) -> Changes {
        let (revisions, space) = (scene.revisions(), scene.space());
        let now = Self {
            geometry: scene.models().iter().map(|model| GeometryKey::of(model)).collect(),
            state: Some((revisions, space)),
            transforms: scene.objects().iter().map(|object| object.transform_revision).collect(),
        };
        let old = std::mem::replace(self, now);
        let in_same_space =
            old.state.filter(|&(_, old_space)| old_space == space).map(|(revisions, _)| revisions);
        let has_same_instances = in_same_space
            .is_some_and(|old| old.instances == revisions.instances)
            && old.geometry == self.geometry;
        let has_moved = |&index: &usize| {
            old.transforms[index] != self.transforms[index]
                && !scene.layouts()[index].instances.is_empty()
        };
        Changes {
            geometry: self.geometry_changes(&old),
            instances: match has_same_instances {
                true => {
                    InstanceChanges::Moved((0..self.transforms.len()).filter(has_moved).collect())
                }
                false => InstanceChanges::All,
            },
            materials: old.state.is_none_or(|(old, _)| old.materials != revisions.materials),
            lights: in_same_space.is_none_or(|old| old.lights != revisions.lights),
        }
    }

    fn geometry_changes(&self, old: &Self) -> GeometryChanges {
        let in_any_pose = |key: &GeometryKey| (key.model, key.has_lods);
        let indices = 0..self.geometry.len();
        if old.state.is_some()
            && old.geometry.iter().map(in_any_pose).eq(self.geometry.iter().map(in_any_pose))
        {
            return GeometryChanges::Posed(
                indices.filter(|&index| old.geometry[index] != self.geometry[index]).collect(),
            );
        }
        let known: HashSet<_> = old.geometry.iter().collect();
        GeometryChanges::Replaced {
            added: indices.filter(|&index| !known.contains(&self.geometry[index])).collect(),
        }
    }
}
