//! Builds and caches the BLASes that `rt`, `query` and the path tracer trace through.
//!
//! Vulkan turns back-face culling off by instance, so a mesh has a BLAS for each sidedness, which
//! all its placements share. Each chunk of each primitive is one geometry. A BLAS is built again
//! only when a pose deforms its mesh, or a material changes its class.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use triptych_scene::tables::class_of;
use triptych_scene::{FlatScene, Mesh, Revision};

use super::upload::GpuScene;
use crate::gpu::{Accel, AccelInput, Device, Limits, Queries, Triangles};
use crate::graph::{Blases, Executor, Graph, Persistent, Submitted};
use crate::shared::{CHUNK_BITS, CLASS_DOUBLE_SIDED, CLASS_MASKED, RayGeometry};

/// The most triangles in one BLAS, and in one submission of builds. That keeps clear of drivers'
/// watchdogs, and bounds the memory that is held before compaction.
const MAX_BUILD_TRIANGLES: u64 = 1 << 21;
const MAX_GROUP_BLASES: usize = 256;
/// The limit on partly filled groups of BLASes, past which they are rebuilt together. Each scene
/// edit leaves one, and each frame must declare every group.
const MAX_SMALL_GROUPS: usize = 64;

/// The BLASes of a scene, in one group for each submission that built them.
#[derive(Default)]
pub struct BlasCache(Vec<Group>);

struct Group {
    accels: Persistent<Vec<Accel>>,
    keys: Vec<BlasKey>,
    is_full: bool,
}

/// The identity of a BLAS: a mesh, and the index of a part of it.
type BlasKey = (MeshKey, usize);

/// The cache key of a mesh's BLASes: all that they depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct MeshKey {
    model: Revision,
    /// The revision of the model's vertices; `None` for a mesh that no pose deforms.
    shape: Option<Revision>,
    mesh: usize,
    /// The `CLASS_` bits of each primitive.
    classes: Vec<u32>,
}

/// The BLASes that a scene needs.
pub struct BlasInputs<'a> {
    /// Each distinct mesh's cache key, its name, and an input for each of its BLASes.
    meshes: Vec<(MeshKey, &'a str, Vec<BlasInput>)>,
    /// For each object, and each mesh of its model, the index in `meshes`.
    by_object: Vec<Arc<[usize]>>,
}

/// The part of a mesh that one BLAS holds.
pub struct BlasInput {
    pub double_sided: bool,
    triangles: Vec<Triangles>,
    /// Each BLAS geometry's instance and first triangle. `instance` is relative to the first
    /// instance of the placed mesh.
    pub geometries: Vec<RayGeometry>,
}

impl<'a> BlasInputs<'a> {
    pub fn new(scene: &'a FlatScene, uploaded: &GpuScene, limits: &Limits) -> Self {
        let (mut meshes, mut by_key, mut by_materials) =
            (Vec::new(), HashMap::new(), HashMap::new());
        let by_object = scene.objects().iter().zip(scene.layouts()).map(|(object, layout)| {
            let model = &object.model;
            let index_of = |(index, mesh): (usize, &'a Mesh)| {
                let primitives = || mesh.primitives.iter().map(|index| &model.primitives[index.0]);
                let classes = primitives().map(|primitive| {
                    class_of(primitive, &scene.materials[object.materials[primitive.material.0].0])
                });
                let shape = primitives()
                    .any(|primitive| primitive.deformer.is_some())
                    .then_some(model.shape);
                let key =
                    MeshKey { model: model.id, shape, mesh: index, classes: classes.collect() };
                *by_key.entry(key).or_insert_with_key(|key| {
                    let chunks = |primitive, opaque| {
                        uploaded.geometry.triangles_of(scene, layout.model, primitive, opaque)
                    };
                    meshes.push((
                        key.clone(),
                        &*mesh.name,
                        parts_of(mesh, &key.classes, chunks, limits),
                    ));
                    meshes.len() - 1
                })
            };
            let indices = by_materials.entry((layout.model, &object.materials));
            Arc::clone(
                indices.or_insert_with(|| model.meshes.iter().enumerate().map(index_of).collect()),
            )
        });
        Self { by_object: by_object.collect(), meshes }
    }

    /// Maps a scene object, and a mesh of its model, to an index among the scene's distinct meshes.
    pub fn mesh_of(&self, object: usize, mesh: usize) -> usize {
        self.by_object[object][mesh]
    }

    fn parts(&self) -> impl Iterator<Item = (BlasKey, &str, &BlasInput)> {
        self.meshes.iter().flat_map(|(key, name, parts)| {
            parts.iter().enumerate().map(move |(index, part)| ((key.clone(), index), *name, part))
        })
    }
}

impl BlasInput {
    fn triangle_count(&self) -> u64 {
        self.triangles.iter().map(|triangles| u64::from(triangles.count)).sum()
    }
}

impl BlasCache {
    /// Builds the BLASes of `inputs` that are not cached, and frees each group of BLASes that is
    /// mostly unused.
    pub fn sync(
        &mut self,
        device: &Arc<Device>,
        executor: &mut Executor,
        inputs: &BlasInputs,
    ) -> Result<()> {
        let needed: HashSet<_> = inputs.parts().map(|(key, ..)| key).collect();
        self.0.retain(|Group { keys, .. }| {
            2 * keys.iter().filter(|key| needed.contains(key)).count() > keys.len()
        });
        if self.0.iter().filter(|group| !group.is_full).count() > MAX_SMALL_GROUPS {
            self.0.retain(|group| group.is_full);
        }
        let built: HashSet<_> = self.0.iter().flat_map(|group| &group.keys).collect();
        let missing = inputs.parts().filter(|(key, ..)| !built.contains(key));
        // The next pose discards the deformed meshes' groups, so rigid meshes get their own.
        let (deformed, rigid): (Vec<_>, Vec<_>) =
            missing.partition(|((mesh, _), ..)| mesh.shape.is_some());
        for mut parts in [&rigid[..], &deformed[..]] {
            while !parts.is_empty() {
                let mut triangles = 0;
                let fitting = parts.iter().take(MAX_GROUP_BLASES).take_while(|(.., part)| {
                    triangles += part.triangle_count();
                    triangles <= MAX_BUILD_TRIANGLES
                });
                let group;
                (group, parts) = parts.split_at(fitting.count().max(1));
                let keys = group.iter().map(|(key, ..)| key.clone()).collect();
                self.0.push(Group {
                    accels: build(device, executor, group)?,
                    keys,
                    is_full: !parts.is_empty(),
                });
            }
        }
        Ok(())
    }

    /// Each distinct mesh's BLASes, with their inputs. The cache must be synced with `inputs`.
    pub fn by_mesh<'a>(&'a self, inputs: &'a BlasInputs) -> Vec<Vec<(&'a BlasInput, &'a Accel)>> {
        let built: HashMap<_, _> =
            self.0.iter().flat_map(|group| group.keys.iter().zip(&group.accels.resource)).collect();
        let with_accels = |(key, _, parts): &'a (MeshKey, _, Vec<BlasInput>)| {
            parts
                .iter()
                .enumerate()
                .map(|(index, part)| (part, built[&(key.clone(), index)]))
                .collect()
        };
        inputs.meshes.iter().map(with_accels).collect()
    }

    pub fn import<'a>(&'a self, graph: &mut Graph<'a>) -> Vec<Blases> {
        self.0.iter().map(|group| graph.import_blases(&group.accels)).collect()
    }
}

/// Splits a mesh into the inputs of its BLASes, by sidedness and size. `chunks` gives a primitive's
/// BLAS geometries, and its `bool` says whether to flag them opaque.
fn parts_of<Chunks: Iterator<Item = Triangles>>(
    mesh: &Mesh,
    classes: &[u32],
    chunks: impl Fn(triptych_scene::PrimitiveIndex, bool) -> Chunks,
    limits: &Limits,
) -> Vec<BlasInput> {
    let mut parts: Vec<BlasInput> = Vec::new();
    for double_sided in [false, true] {
        let mut room = 0;
        for ((instance, &primitive), class) in (0..).zip(&mesh.primitives).zip(classes) {
            if (class & CLASS_DOUBLE_SIDED != 0) != double_sided {
                continue;
            }
            for (chunk, triangles) in (0..).zip(chunks(primitive, class & CLASS_MASKED == 0)) {
                let is_full = parts
                    .last()
                    .is_some_and(|part| part.triangles.len() as u64 == limits.accel_geometries);
                if room < u64::from(triangles.count) || is_full {
                    parts.push(BlasInput {
                        double_sided,
                        triangles: Vec::new(),
                        geometries: Vec::new(),
                    });
                    room = MAX_BUILD_TRIANGLES.min(limits.accel_triangles);
                }
                room -= u64::from(triangles.count);
                let part = parts.last_mut().expect("one was just made if there was none");
                part.triangles.push(triangles);
                part.geometries.push(RayGeometry { instance, first_triangle: chunk << CHUNK_BITS });
            }
        }
    }
    parts
}

/// Builds a group of BLASes. Compacting them makes the host wait for their sizes, so deformed ones, which last only
/// until the next pose, stay as they are built.
fn build(
    device: &Arc<Device>,
    executor: &mut Executor,
    parts: &[(BlasKey, &str, &BlasInput)],
) -> Result<Persistent<Vec<Accel>>> {
    let inputs: Vec<_> =
        parts.iter().map(|(.., part)| AccelInput::Triangles(part.triangles.clone())).collect();
    let allocate = |name, sizes: Vec<u64>| {
        let each = parts.iter().zip(&inputs).zip(sizes);
        let accels = each.map(|(((_, mesh, _), input), size)| {
            Accel::new(device, &format!("{name}: {mesh}"), input, size)
        });
        anyhow::Ok(Persistent::new(name, accels.collect::<Result<Vec<_>>>()?))
    };
    let built_sizes = inputs.iter().map(|input| input.sizes(device).0).collect();
    if parts.iter().any(|((mesh, _), ..)| mesh.shape.is_some()) {
        let built = allocate("BLAS", built_sizes)?;
        submit_builds(device, executor, |graph| graph.build_blases(&inputs, &built, None))?;
        return Ok(built);
    }
    let uncompacted = allocate("uncompacted BLAS", built_sizes)?;
    let sizes = Queries::compacted_sizes(device, inputs.len() as u32)?;
    submit_builds(device, executor, |graph| {
        graph.build_blases(&inputs, &uncompacted, Some(&sizes))
    })?
    .wait()?;
    let compacted = allocate("BLAS", sizes.read()?)?;
    submit_builds(device, executor, |graph| graph.compact(&uncompacted, &compacted))?;
    Ok(compacted)
}

/// Submits a graph of acceleration structure builds.
pub fn submit_builds<'a>(
    device: &'a Arc<Device>,
    executor: &mut Executor,
    declare: impl FnOnce(&mut Graph<'a>),
) -> Result<Submitted> {
    let mut graph = Graph::new(device);
    graph.begin_group("acceleration structures");
    declare(&mut graph);
    executor.submit(graph)
}
