//! The memory that a scene's derived data takes. The factors are upper bounds of measured peaks.

use triptych_base::memory::{
    OutOfMemory, Reservation, {self},
};

use super::{Instance, Scene};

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

impl Scene {
    pub fn bytes_of(&self, footprint: MemoryFootprint) -> u64 {
        let stored = self.primitives.iter().map(|primitive| {
            footprint.primitive
                + footprint.triangle * primitive.triangles.len() as u64
                + footprint.vertex * primitive.positions.len() as u64
        });
        stored.sum::<u64>() + footprint.instance * self.instance_count() as u64
    }

    pub fn reserve_for_bounds(&self) -> Result<Reservation, OutOfMemory> {
        let count = self.instance_count();
        // Computing the bounds collects the instances into vectors that grow by doubling.
        let bytes = (2 * size_of::<Instance>() * count) as u64;
        memory::reserve(bytes, format_args!("bounding {count} instances"))
    }

    /// Reserves the memory of `footprint` for `step`, and that of the clusters if they are yet to
    /// be built.
    pub fn reserve(
        &self,
        footprint: MemoryFootprint,
        step: &str,
    ) -> Result<Reservation, OutOfMemory> {
        let clusters = if self.clustered.get().is_none() { self.bytes_of(CLUSTERS) } else { 0 };
        memory::reserve(
            clusters + self.bytes_of(footprint),
            format_args!("{step} {}", self.label()),
        )
    }

    /// Reserves the memory that [`Self::build_lods`] needs.
    pub fn reserve_for_lods(&self) -> Result<Reservation, OutOfMemory> {
        self.reserve(LODS, "building the levels of detail of")
    }
}
