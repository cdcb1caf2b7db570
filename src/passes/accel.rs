//! A scene's acceleration structures, and the TLAS build.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use triptych_scene::{FlatScene, InstanceChanges, MemoryFootprint, Snapshot};

use super::blas::{BlasCache, BlasInputs, submit_builds};
use super::upload::GpuScene;
use super::{ViewContext, VisibilityBuffer};
use crate::gpu::{Accel, AccelInput, AccelInstance, Device, StaticBuffer, Uploader};
use crate::graph::{Blases, Executor, Graph, Pass, Persistent, Static, Tlas};
use crate::shared::{BufferIndex, RayGeometry, RayTables, TraceVisibility};

/// The host memory for building the BLASes and the TLAS.
const FOOTPRINT: MemoryFootprint =
    MemoryFootprint { primitive: 1000, triangle: 8, vertex: 0, instance: 250 };

/// A scene's BLASes and TLAS, and the table that takes a hit to its instance and triangle.
pub struct SceneAccel {
    snapshot: Snapshot,
    blases: BlasCache,
    tlas: Persistent<Accel>,
    instances: TlasInstances,
    geometries: StaticBuffer,
}

/// The input of the TLAS build, with a copy on the host for moves to update.
struct TlasInstances {
    table: StaticBuffer,
    all: Vec<AccelInstance>,
    /// For each TLAS instance, the index of its placement in its object's model.
    placements: Vec<u32>,
    by_object: Vec<Range<usize>>,
}

/// The handles of a [`SceneAccel`] in one frame's render graph.
pub struct Imported {
    tlas: Tlas,
    blases: Vec<Blases>,
    geometries: Static<BufferIndex>,
}

impl SceneAccel {
    /// Builds a scene's BLASes and TLAS, reusing all of `previous` that has not changed. If objects
    /// have only moved, only the TLAS is rebuilt.
    pub fn sync(
        previous: Option<Self>,
        device: &Arc<Device>,
        executor: &mut Executor,
        scene: &FlatScene,
        uploaded: &GpuScene,
    ) -> Result<Self> {
        let (snapshot, changes, mut blases) = match previous {
            Some(accel) if accel.snapshot.is_current(scene) => return Ok(accel),
            Some(mut accel) => {
                let changes = accel.snapshot.advance(scene);
                if let InstanceChanges::Moved(objects) = &changes.instances {
                    if !objects.is_empty() {
                        accel.instances.move_objects(device, scene, objects)?;
                        accel.build_tlas(device, executor)?;
                    }
                    return Ok(accel);
                }
                (accel.snapshot, changes, accel.blases)
            }
            None => {
                let mut snapshot = Snapshot::default();
                let changes = snapshot.advance(scene);
                (snapshot, changes, BlasCache::default())
            }
        };
        let _reservation = scene.reserve(&changes, FOOTPRINT, "tracing")?;
        let inputs = BlasInputs::new(scene, uploaded, device.limits());
        blases.sync(device, executor, &inputs)?;
        let (instances, geometries) = TlasInstances::new(device, scene, &inputs, &blases)?;
        let input = instances.build_input();
        let tlas =
            Persistent::new("TLAS", Accel::new(device, "TLAS", &input, input.sizes(device).0)?);
        let accel = Self { snapshot, blases, tlas, instances, geometries };
        accel.build_tlas(device, executor).map(|()| accel)
    }

    /// Builds the TLAS in place. A refit would be quicker, but its quality would depend on the edits
    /// that led to it.
    fn build_tlas(&self, device: &Arc<Device>, executor: &mut Executor) -> Result<()> {
        let input = self.instances.build_input();
        submit_builds(device, executor, |graph| {
            let blases = self.blases.import(graph);
            graph.build_tlas(&input, &self.tlas, &blases);
        })
        .map(drop)
    }

    pub(super) fn import<'a>(&'a self, graph: &mut Graph<'a>) -> Imported {
        Imported {
            tlas: graph.import_tlas(&self.tlas),
            blases: self.blases.import(graph),
            geometries: graph.import_static("ray geometries", self.geometries.index()),
        }
    }
}

impl TlasInstances {
    /// Uploads a TLAS instance for each BLAS of each placed mesh. Also returns the `RayGeometry`
    /// table, which maps a hit to its instance and triangle.
    fn new(
        device: &Arc<Device>,
        scene: &FlatScene,
        inputs: &BlasInputs,
        blases: &BlasCache,
    ) -> Result<(Self, StaticBuffer)> {
        let (by_mesh, space) = (blases.by_mesh(inputs), scene.space());
        let (mut all, mut placements, mut by_object, mut geometries) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, (object, layout)) in scene.objects().iter().zip(scene.layouts()).enumerate() {
            let (start, mut first_instance) = (all.len(), layout.instances.start as u32);
            for (number, placement) in
                (0..).zip(&object.model.placements).take_while(|_| object.is_visible)
            {
                let rows = space.rows_of(&object.place(placement)).map(Into::into);
                for &(part, blas) in &by_mesh[inputs.mesh_of(index, placement.mesh.0)] {
                    all.push(AccelInstance::new(
                        blas,
                        rows,
                        geometries.len() as u32,
                        part.double_sided,
                    ));
                    placements.push(number);
                    let placed = |own: &RayGeometry| RayGeometry {
                        instance: first_instance + own.instance,
                        ..*own
                    };
                    geometries.extend(part.geometries.iter().map(placed));
                }
                first_instance += object.model.meshes[placement.mesh.0].primitives.len() as u32;
            }
            by_object.push(start..all.len());
        }
        let (count, limit) = (
            geometries.len() as u64,
            (AccelInstance::CUSTOM_INDICES as u64).min(device.limits().accel_instances),
        );
        ensure!(
            count <= limit,
            "the scene places {count} pieces of geometry, and rays allow {limit}"
        );
        let mut uploader = Uploader::new(device);
        let table = uploader.table("TLAS instances", &all)?;
        Ok((
            Self { table, all, placements, by_object },
            uploader.table("ray geometries", &geometries)?,
        ))
    }

    /// Uploads new transforms for the TLAS instances of the scene objects at these indices.
    fn move_objects(
        &mut self,
        device: &Arc<Device>,
        scene: &FlatScene,
        objects: &[usize],
    ) -> Result<()> {
        let space = scene.space();
        for &index in objects {
            let object = &scene.objects()[index];
            for instance in self.by_object[index].clone() {
                let placement = &object.model.placements[self.placements[instance] as usize];
                self.all[instance].rows = space.rows_of(&object.place(placement)).map(Into::into);
            }
        }
        let ranges = objects.iter().map(|&index| self.by_object[index].clone());
        Uploader::new(device)
            .patch_items(&self.table, ranges.map(|range| (range.start, &self.all[range])))
    }

    fn build_input(&self) -> AccelInput {
        AccelInput::Instances { address: self.table.buffer.address(), count: self.all.len() as u32 }
    }
}

impl Imported {
    /// Declares that `pass` traces rays against the TLAS, and returns its shaders' descriptors.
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
