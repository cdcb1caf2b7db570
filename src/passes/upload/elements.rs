//! The tables by which shaders find a scene's points, lines and splats.

use anyhow::{Context, Result, ensure};
use triptych_scene::tables::{TOO_MANY_POINTS, point_runs};
use triptych_scene::{FlatScene, Topology};

use super::geometry::Geometry;
use crate::gpu::{StaticBuffer, Uploader};
use crate::shared::{CHUNK_BITS, PointRuns, ProjectedSplat, SplatBatch};

/// The tables of a scene's points and lines, and of its splats; `None` where no visible instance has any.
pub struct Elements {
    pub points: Option<(StaticBuffer, PointRuns)>,
    pub splats: Option<Splats>,
}

pub struct Splats {
    pub batches: StaticBuffer,
    pub batch_count: u32,
    pub count: u32,
    /// Whether the scene has anything else, which could hide splats.
    pub has_surfaces: bool,
}

impl Elements {
    pub(super) fn new(
        uploader: &mut Uploader,
        scene: &FlatScene,
        geometry: &Geometry,
    ) -> Result<Self> {
        let (runs, batch_count) = point_runs(scene).context(TOO_MANY_POINTS)?;
        let table = (!runs.is_empty())
            .then(|| uploader.table("runs of points and lines", &runs))
            .transpose()?;
        let points = table.map(|table| {
            let runs = PointRuns { table: table.index(), count: runs.len() as u32, batch_count };
            (table, runs)
        });
        let has_splats = scene.has_splats();
        Ok(Self {
            points,
            splats: has_splats.then(|| Splats::new(uploader, scene, geometry)).transpose()?,
        })
    }
}

impl Splats {
    fn new(uploader: &mut Uploader, scene: &FlatScene, geometry: &Geometry) -> Result<Self> {
        let count: usize =
            scene.instances().map(|instance| instance.primitive.count(Topology::Splats)).sum();
        let limit = uploader.device.limits().buffer_range as usize / size_of::<ProjectedSplat>();
        ensure!(
            count <= limit,
            "it places {count} splats, and this device has room for {limit}; `Pipeline::Cpu` has no such limit"
        );
        let (mut batches, mut first_splat) = (Vec::new(), 0);
        for (object, layout) in scene.layouts().iter().enumerate() {
            for (instance, placed) in layout.instances.clone().zip(scene.instances_of(object)) {
                let Some(gaussians) = &placed.primitive.gaussians else { continue };
                let stored = geometry
                    .stored(layout.model, placed.primitive_index.0 - layout.first_primitive);
                for ((index, chunk), stored) in
                    (0..).zip(scene.geometry(placed.primitive_index).1.chunks()).zip(stored)
                {
                    let (count, [first_gaussian, harmonics]) =
                        (chunk.vertices.len() as u32, stored.gaussians);
                    batches.push(SplatBatch {
                        instance: instance as u32,
                        first_splat,
                        first_element: index << CHUNK_BITS,
                        count,
                        page: stored.page.index(),
                        positions: stored.starts.positions,
                        gaussians: first_gaussian,
                        harmonics,
                        coefficients: gaussians.coefficients() as u32,
                        is_antialiased: gaussians.is_antialiased.into(),
                    });
                    first_splat += count;
                }
            }
        }
        Ok(Self {
            batch_count: batches.len() as u32,
            batches: uploader.table("batches of splats", &batches)?,
            count: first_splat,
            has_surfaces: scene.has_surfaces(),
        })
    }
}
