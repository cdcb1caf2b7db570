//! Where a scene's surfaces were in the frame before, for motion vectors.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DAffine3, Vec3};

use crate::rig::AnimationTime;
use crate::shared::{NONE, PreviousInstance};
use crate::{FlatScene, Model, Revision, Revisions, SceneSpace};

/// The transforms and the deformed vertices of a scene at one time. It holds on to no model, which the
/// next pose would then have to copy.
pub struct ScenePose {
    pub space: SceneSpace,
    pub revisions: Revisions,
    /// Each object's transform and, if it is animated, its model's pose, by the object's identity.
    objects: HashMap<Revision, (DAffine3, Option<Arc<ModelPose>>)>,
}

struct ModelPose {
    time: Option<AnimationTime>,
    placements: Vec<DAffine3>,
    /// Each primitive's positions, which are empty for a rigid one.
    positions: Vec<Vec<Vec3>>,
}

/// The earlier places of a scene's instances, as `shaders/lib/motion.glsl` reads them. The tables are
/// empty if nothing has moved.
#[derive(Default)]
pub struct MotionTables {
    /// An entry for each of [`FlatScene::instances`].
    pub instances: Vec<PreviousInstance>,
    /// Where each chunk of each deformed primitive starts in `positions`.
    pub chunk_starts: Vec<u32>,
    /// The earlier positions of those chunks' vertices, in object space.
    pub positions: Vec<Vec3>,
}

impl ModelPose {
    fn of(model: &Model) -> Self {
        let positions = model.primitives.iter().map(|primitive| {
            primitive.deformer.as_ref().map_or(Vec::new(), |_| primitive.positions.clone())
        });
        Self {
            time: model.time,
            placements: model.placements.iter().map(|placement| placement.transform).collect(),
            positions: positions.collect(),
        }
    }
}

impl ScenePose {
    pub fn of(scene: &FlatScene) -> Self {
        let mut poses = HashMap::new();
        let objects = scene.objects().iter().map(|object| {
            let pose = (!object.model.animations().is_empty()).then(|| {
                let shared = poses.entry(Arc::as_ptr(&object.model));
                shared.or_insert_with(|| Arc::new(ModelPose::of(&object.model))).clone()
            });
            (object.id, (object.transform, pose))
        });
        Self { space: scene.space(), revisions: scene.revisions(), objects: objects.collect() }
    }

    /// Whether this is an earlier pose of `scene`: whether the two have an object in common.
    pub fn is_of(&self, scene: &FlatScene) -> bool {
        scene.objects().iter().any(|object| self.objects.contains_key(&object.id))
    }

    /// Lists where the instances of `scene` were in this pose. An object that has been added since is
    /// taken to have stood still.
    pub fn tables_for(&self, scene: &FlatScene) -> MotionTables {
        let (mut tables, now) = (MotionTables::default(), scene.revisions());
        if (self.revisions.instances, self.revisions.transforms) == (now.instances, now.transforms)
        {
            return tables;
        }
        let mut first_chunks = HashMap::new();
        for object in scene.objects().iter().filter(|object| object.is_visible) {
            let (model, earlier) = (&object.model, self.objects.get(&object.id));
            let transform = earlier.map_or(object.transform, |earlier| earlier.0);
            let pose = earlier.and_then(|earlier| earlier.1.as_ref());
            let pose = pose.filter(|pose| pose.time != model.time);
            for (index, placement) in model.placements.iter().enumerate() {
                let placed = pose.map_or(placement.transform, |pose| pose.placements[index]);
                let rows = self.space.rows_of(&(transform * placed));
                for primitive in model.meshes[placement.mesh.0].primitives.iter().map(|at| at.0) {
                    let deformed = pose.filter(|pose| !pose.positions[primitive].is_empty());
                    let first_chunk = deformed.map_or(NONE, |pose| {
                        *first_chunks.entry((Arc::as_ptr(pose), primitive)).or_insert_with(|| {
                            tables.add_chunks(model, primitive, &pose.positions[primitive])
                        })
                    });
                    tables.instances.push(PreviousInstance { rows, first_chunk, padding: [0; 3] });
                }
            }
        }
        tables
    }
}

impl MotionTables {
    /// Appends a primitive's earlier positions in the order of its chunks, and returns its first chunk.
    fn add_chunks(&mut self, model: &Model, primitive: usize, positions: &[Vec3]) -> u32 {
        let first = self.chunk_starts.len() as u32;
        for chunk in &model.clustered()[primitive].chunks {
            self.chunk_starts.push(self.positions.len() as u32);
            self.positions.extend(chunk.vertices.iter().map(|&vertex| positions[vertex as usize]));
        }
        first
    }
}
