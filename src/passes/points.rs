//! Points and lines, which a compute shader draws over the visibility buffer of any pipeline.

use std::sync::Arc;

use glam::UVec3;

use super::{ViewContext, VisibilityBuffer};
use crate::gpu::{Feature, Shader, Shaders};
use crate::graph::Graph;
use crate::shared::{CLUSTER_VERTICES, DrawPoints, ResolvePoints};

/// The effect that rasterizes points and lines.
pub struct PointRasterizer {
    draw_64: Arc<Shader>,
    draw_32: Arc<Shader>,
    resolve: Arc<Shader>,
}

impl PointRasterizer {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            draw_64: shaders.points_draw_64.clone(),
            draw_32: shaders.points_draw_32.clone(),
            resolve: shaders.points_resolve.clone(),
        }
    }

    /// Adds the scene's points and lines to a visibility buffer that has its triangles.
    pub fn draw(&self, graph: &mut Graph, context: &ViewContext, target: &mut VisibilityBuffer) {
        let Some((_, runs)) = context.scene.elements.points else { return };
        let (limits, width) = (graph.device.limits(), context.scissor_size().x);
        let (shader, rounds) = match graph.device.features.has(Feature::Atomics64) {
            true => (&self.draw_64, [""].as_slice()),
            false => (&self.draw_32, [": depth", ": IDs"].as_slice()),
        };
        // A software device pays for each subgroup's setup of a batch, so one takes the whole of it.
        let (groups, threads) = match limits.is_software {
            true => (32, limits.subgroup_size.min(CLUSTER_VERTICES)),
            false => (4096, CLUSTER_VERTICES),
        };
        // One descriptor may not cover the keys of a very large picture.
        let rows = limits.buffer_range / (size_of::<u64>() as u64 * u64::from(width));
        let table = graph.import_static("runs of points and lines", runs);
        for band in context.bands(rows as u32) {
            let size = band.scissor_end - band.scissor_min;
            let view = graph.upload("view of the points", &band);
            let mut keys = graph.buffer::<u64>("depth and ID of points", size.element_product());
            graph.fill("clear points", [(&mut keys, 0)]);
            for (second_pass, round) in (0..).zip(rounds) {
                let mut pass = graph.compute(&format!("points and lines{round}"));
                let push = DrawPoints {
                    scene: pass.read(&context.tables),
                    view: pass.read(&view),
                    runs: pass.read(&table),
                    second_pass,
                    keys: pass.read_write(&mut keys),
                };
                pass.dispatch(
                    shader.specialized([threads]),
                    UVec3::new(runs.batch_count.min(groups), 1, 1),
                    push,
                );
            }
            let mut pass = graph.compute("resolve points and lines");
            let push = ResolvePoints {
                scene: pass.read(&context.tables),
                view: pass.read(&view),
                runs: pass.read(&table),
                keys: pass.read(&keys),
                visibility: pass.read_write(&mut target.image),
            };
            pass.dispatch_pixels(&self.resolve, size, push);
        }
    }
}
