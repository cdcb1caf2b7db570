//! The memory that a scene's derived data takes. The factors are upper bounds of measured peaks.

use triptych_base::memory::{self, OutOfMemory, Reservation};

use super::{Changes, FlatScene, Instance, InstanceChanges, Model};

/// A memory cost, in bytes for each primitive, stored triangle, stored vertex and instance.
#[derive(Clone, Copy, Default)]
pub struct MemoryFootprint {
    pub primitive: u64,
    pub triangle: u64,
    pub vertex: u64,
    pub instance: u64,
}

const CLUSTERS: MemoryFootprint =
    MemoryFootprint { primitive: 500, triangle: 22, vertex: 10, instance: 0 };
const LODS: MemoryFootprint =
    MemoryFootprint { primitive: 500, triangle: 50, vertex: 30, instance: 0 };

impl Model {
    /// The bytes that `footprint` predicts for the model's stored geometry, without its instances.
    fn stored_bytes(&self, footprint: MemoryFootprint) -> u64 {
        let stored = self.primitives.iter().map(|primitive| {
            footprint.primitive
                + footprint.triangle * primitive.triangles.len() as u64
                + footprint.vertex * primitive.positions.len() as u64
        });
        stored.sum()
    }

    fn missing_cluster_bytes(&self) -> u64 {
        if self.clustered.get().is_none() { self.stored_bytes(CLUSTERS) } else { 0 }
    }

    pub fn reserve_for_bounds(&self) -> Result<Reservation, OutOfMemory> {
        let count = self.instance_count();
        // Computing the bounds collects the instances into vectors that grow by doubling.
        let bytes = (2 * size_of::<Instance>() * count) as u64;
        memory::reserve(bytes, format_args!("bounding {count} instances"))
    }

    /// Reserves the memory to build the model's clusters, unless they are built. `step` names the
    /// work in the error message.
    pub fn reserve_for_clusters(&self, step: &str) -> Result<Reservation, OutOfMemory> {
        memory::reserve(self.missing_cluster_bytes(), format_args!("{step} {}", self.label()))
    }

    /// Reserves the memory that [`Self::build_lods`] needs.
    pub fn reserve_for_lods(&self) -> Result<Reservation, OutOfMemory> {
        let bytes = self.missing_cluster_bytes() + self.stored_bytes(LODS);
        memory::reserve(bytes, format_args!("building the levels of detail of {}", self.label()))
    }
}

impl FlatScene {
    /// The bytes that `footprint` predicts for all instances, and for the geometry of the models at
    /// these indices.
    pub fn bytes_of(
        &self,
        footprint: MemoryFootprint,
        models: impl IntoIterator<Item = usize>,
    ) -> u64 {
        let stored = models.into_iter().map(|index| self.models()[index].stored_bytes(footprint));
        stored.sum::<u64>() + footprint.instance * self.instance_count() as u64
    }

    /// Reserves the memory that a backend needs to apply `changes`, including any clusters yet to
    /// be built; none if objects have only moved. `step` names the work in the error message.
    pub fn reserve(
        &self,
        changes: &Changes,
        footprint: MemoryFootprint,
        step: &str,
    ) -> Result<Reservation, OutOfMemory> {
        let added = || changes.added_models().iter().copied();
        let clusters = added().map(|index| self.models()[index].missing_cluster_bytes());
        let bytes = match changes.instances {
            InstanceChanges::Moved(_) => 0,
            InstanceChanges::All => clusters.sum::<u64>() + self.bytes_of(footprint, added()),
        };
        memory::reserve(bytes, format_args!("{step} {}", self.label()))
    }
}
