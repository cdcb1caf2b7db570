//! Builds the BLASes and the TLAS that `rt`, `query` and the path tracer trace through.
//!
//! Vulkan turns back-face culling off by instance, so a mesh has a BLAS for each sidedness, which
//! all its placements share. Each chunk of each primitive is one geometry. A new pose gets a new
//! TLAS, and new BLASes for the meshes that it deforms.

use std::sync::Arc;

use anyhow::{Result, ensure};
use triptych_scene::tables::{class_of, rows_of};
use triptych_scene::{Mesh, Scene};

use super::upload::{Emitters, GpuScene};
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::{
    Accel, AccelInput, AccelInstance, Device, Limits, Queries, StaticBuffer, Triangles, Uploader,
};
use crate::graph::{Blases, Executor, Graph, Pass, Persistent, Static, Tlas};
use crate::shared::{
    BufferIndex, CHUNK_BITS, CLASS_MASKED, RayGeometry, RayTables, TraceVisibility,
};

/// The most triangles in one BLAS, and in one submission of builds. That keeps clear of drivers'
/// watchdogs, and bounds the memory that is held before compaction.
const MAX_BUILD_TRIANGLES: u64 = 1 << 21;

/// A scene's acceleration structures, and the tables that rays need beside them.
pub struct RayScene {
    tlas: Persistent<Accel>,
    /// The BLASes, in one group for each submission that built them.
    blases: Vec<Persistent<Vec<Accel>>>,
    /// How many of the groups, from the first, are of meshes that never deform.
    rigid_groups: usize,
    /// Whether the scene has taken another pose since the build.
    pub is_stale: bool,
    geometries: StaticBuffer,
    pub(super) emitters: Emitters,
}

/// A [`RayScene`] as one frame's graph knows it.
pub struct Imported {
    tlas: Tlas,
    blases: Vec<Blases>,
    geometries: Static<BufferIndex>,
}

/// The part of a mesh that one BLAS holds.
struct BlasInput {
    double_sided: bool,
    triangles: Vec<Triangles>,
    /// Each geometry's IDs, with `instance` counted from the placement's first.
    geometries: Vec<RayGeometry>,
}

impl RayScene {
    /// Builds the BLASes and the TLAS. The rigid meshes' BLASes are reused from `previous`, which
    /// is of the same model in another pose.
    pub fn build(
        device: &Arc<Device>,
        executor: &mut Executor,
        scene: &Scene,
        uploaded: &GpuScene,
        previous: Option<Self>,
    ) -> Result<Self> {
        let limits = device.limits();
        let parts: Vec<_> =
            scene.meshes.iter().map(|mesh| blas_inputs_of(scene, mesh, uploaded, limits)).collect();
        let deforms = |mesh: &Mesh| {
            mesh.primitives.iter().any(|index| scene.primitives[index.0].deformer.is_some())
        };
        let meshes = || scene.meshes.iter().zip(&parts);
        let mut blases = match previous {
            Some(previous) => previous.blases.into_iter().take(previous.rigid_groups).collect(),
            None => build_groups(device, executor, meshes().filter(|entry| !deforms(entry.0)))?,
        };
        let rigid_groups = blases.len();
        blases.extend(build_groups(device, executor, meshes().filter(|entry| deforms(entry.0)))?);

        let mut built = <[_; 2]>::from(blases.split_at(rigid_groups))
            .map(|groups| groups.iter().flat_map(|group| &group.resource));
        let by_mesh: Vec<Vec<_>> = meshes()
            .map(|(mesh, parts)| parts.iter().zip(&mut built[usize::from(deforms(mesh))]).collect())
            .collect();
        let (mut instances, mut geometries, mut first_instance) = (Vec::new(), Vec::new(), 0);
        for placement in &scene.placements {
            let rows = rows_of(placement, &scene.bounds).map(Into::into);
            for &(part, accel) in &by_mesh[placement.mesh.0] {
                instances.push(AccelInstance::new(
                    accel,
                    rows,
                    geometries.len() as u32,
                    part.double_sided,
                ));
                let placed =
                    |g: &RayGeometry| RayGeometry { instance: first_instance + g.instance, ..*g };
                geometries.extend(part.geometries.iter().map(placed));
            }
            first_instance += scene.meshes[placement.mesh.0].primitives.len() as u32;
        }
        let limit = (AccelInstance::CUSTOM_INDICES as u64).min(limits.accel_instances);
        let count = geometries.len();
        ensure!(
            count as u64 <= limit,
            "the scene places {count} pieces of geometry, and rays allow {limit}"
        );

        let mut uploader = Uploader::new(device);
        let tlas = build_tlas(&mut uploader, executor, &instances, &blases)?;
        let geometries = uploader.table("ray geometries", &geometries)?;
        let emitters = Emitters::new(&mut uploader, scene)?;
        Ok(Self { tlas, blases, rigid_groups, is_stale: false, geometries, emitters })
    }

    pub(super) fn import<'a>(&'a self, graph: &mut Graph<'a>) -> Imported {
        Imported {
            tlas: graph.import_tlas(&self.tlas),
            blases: self.blases.iter().map(|group| graph.import_blases(group)).collect(),
            geometries: graph.import_static("ray geometries", self.geometries.index()),
        }
    }
}

impl Imported {
    /// Declares that `pass` traces rays.
    pub(super) fn read(&self, pass: &mut Pass) -> RayTables {
        let tlas = pass.trace(&self.tlas, &self.blases);
        RayTables { tlas, geometries: pass.read(&self.geometries) }
    }

    /// Declares that `pass` traces the view's camera rays into `target`.
    pub(super) fn declare(
        &self,
        pass: &mut Pass,
        context: &ViewContext,
        target: &mut VisibilityBuffer,
    ) -> TraceVisibility {
        TraceVisibility {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            rays: self.read(pass),
            visibility: pass.write(&mut target.image),
            oit: target.oit_writer(pass),
        }
    }
}

impl BlasInput {
    fn triangle_count(&self) -> u64 {
        self.triangles.iter().map(|triangles| u64::from(triangles.count)).sum()
    }
}

fn blas_inputs_of(
    scene: &Scene,
    mesh: &Mesh,
    uploaded: &GpuScene,
    limits: &Limits,
) -> Vec<BlasInput> {
    let mut parts: Vec<BlasInput> = Vec::new();
    for double_sided in [false, true] {
        let mut room = 0;
        for (instance, &primitive) in (0..).zip(&mesh.primitives) {
            let source = &scene.primitives[primitive.0];
            let material = &scene.materials[source.material.0];
            if source.is_double_sided(material) != double_sided {
                continue;
            }
            let opaque = class_of(source, material) & CLASS_MASKED == 0;
            for (chunk, triangles) in (0..).zip(uploaded.geometry.triangles_of(primitive, opaque)) {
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

/// Builds the meshes' BLASes, in groups that one submission can build.
fn build_groups<'a>(
    device: &Arc<Device>,
    executor: &mut Executor,
    meshes: impl Iterator<Item = (&'a Mesh, &'a Vec<BlasInput>)>,
) -> Result<Vec<Persistent<Vec<Accel>>>> {
    let mut groups: Vec<Vec<(&str, &BlasInput)>> = Vec::new();
    let mut room = 0;
    for (mesh, part) in meshes.flat_map(|(mesh, parts)| parts.iter().map(move |part| (mesh, part)))
    {
        match groups.last_mut().filter(|group| group.len() < 256 && part.triangle_count() <= room) {
            Some(group) => group.push((&mesh.name, part)),
            None => {
                groups.push(vec![(&mesh.name, part)]);
                room = MAX_BUILD_TRIANGLES;
            }
        }
        room -= part.triangle_count();
    }
    groups.iter().map(|group| build_compacted(device, executor, group)).collect()
}

fn build_compacted(
    device: &Arc<Device>,
    executor: &mut Executor,
    parts: &[(&str, &BlasInput)],
) -> Result<Persistent<Vec<Accel>>> {
    let inputs: Vec<_> =
        parts.iter().map(|(_, part)| AccelInput::Triangles(part.triangles.clone())).collect();
    let allocate = |name, sizes: Vec<u64>| {
        let each = parts.iter().zip(&inputs).zip(sizes);
        let accels = each.map(|(((mesh, _), input), size)| {
            Accel::new(device, &format!("{name}: {mesh}"), input, size)
        });
        anyhow::Ok(Persistent::new(name, accels.collect::<Result<Vec<_>>>()?))
    };

    let uncompacted = allocate(
        "loose bottom levels",
        inputs.iter().map(|input| input.sizes(device).0).collect(),
    )?;
    let sizes = Queries::compacted_sizes(device, inputs.len() as u32)?;
    run(device, executor, |graph| graph.build_blases(&inputs, &uncompacted, &sizes))?;
    let compacted = allocate("bottom levels", sizes.read()?)?;
    run(device, executor, |graph| graph.compact(&uncompacted, &compacted))?;
    Ok(compacted)
}

fn build_tlas(
    uploader: &mut Uploader,
    executor: &mut Executor,
    instances: &[AccelInstance],
    blases: &[Persistent<Vec<Accel>>],
) -> Result<Persistent<Accel>> {
    let device = &uploader.device.clone();
    let table = uploader.table("ray instances", instances)?;
    let input =
        AccelInput::Instances { address: table.buffer.address(), count: instances.len() as u32 };
    let tlas = Persistent::new(
        "top level",
        Accel::new(device, "top level", &input, input.sizes(device).0)?,
    );
    run(device, executor, |graph| {
        let imported: Vec<_> = blases.iter().map(|group| graph.import_blases(group)).collect();
        graph.build_tlas(&input, &tlas, &imported);
    })?;
    Ok(tlas)
}

fn run<'a>(
    device: &'a Arc<Device>,
    executor: &mut Executor,
    declare: impl FnOnce(&mut Graph<'a>),
) -> Result<()> {
    let mut graph = Graph::new(device);
    graph.begin_group("acceleration structures");
    declare(&mut graph);
    executor.submit(graph)?.wait().map(drop)
}
