//! Rasterizes points and lines over a visibility buffer, as `shaders/points/` does.
//!
//! Threads take batches, cull them, and keep each pixel's nearest fragment with an atomic maximum of its depth above its
//! ID. So the order of drawing never shows.

mod target;

use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use glam::{Mat4, UVec2, Vec3, Vec4};
use rayon::prelude::*;
use target::Target;
use triptych_scene::shared::{
    CLUSTER_BITS, CLUSTER_TRIANGLES, COINCIDENT_DEPTH, NONE, PointRun, View,
};
use triptych_scene::{Chunk, FlatScene, Topology};

use crate::element::Element;
use crate::raster::{ViewContext, clip, transforms};
use crate::{Instances, VisibilityBuffer};

pub fn draw(context: &ViewContext, vis_buffer: &mut VisibilityBuffer) -> Result<()> {
    let ViewContext { scene, instances, view, .. } = *context;
    if instances.point_runs.is_empty() || context.scissor.is_empty() {
        return Ok(());
    }
    let target = Target::new(view)?;
    instances.point_runs.par_iter().for_each(|run| {
        let instance = &instances.table[run.instance as usize];
        let (primitive, geometry) = scene.geometry(instances.primitives[run.instance as usize]);
        let (eye_from_object, clip_from_object) = transforms(instance, view);
        let scale =
            (0..3).map(|axis| eye_from_object.col(axis).truncate().length()).sum::<f32>() / 3.0;
        let (chunks, pixel) = (&geometry.exact.chunks, view.pixel_down.length());
        let project = |&position: &Vec3| clip::transform(&clip_from_object, position.extend(1.0));
        chunks.par_iter().enumerate().for_each(|(index, Chunk { vertices, clusters, .. })| {
            let batches =
                (run.first_batch + (index * chunks[0].clusters.len()) as u32..).zip(clusters);
            for (batch, cluster) in batches
                .filter(|(_, cluster)| !is_culled(&clip_from_object, &target, cluster.sphere))
            {
                let (ids, count) = (batch << CLUSTER_BITS.., cluster.triangle_count as usize);
                if primitive.topology == Topology::Points {
                    let points = &primitive.positions[cluster.first_triangle as usize..][..count];
                    let spacing = cluster.cone_cutoff * scale / pixel;
                    dispatch!(context.level, simd => target.draw_points(simd, &clip_from_object, points, spacing, ids.start));
                } else {
                    let segments =
                        vertices[cluster.first_vertex as usize..][..2 * count].as_chunks::<2>().0;
                    for (ends, id) in segments.iter().zip(ids) {
                        target.draw_line(
                            ends.map(|end| project(&primitive.positions[end as usize])),
                            id,
                        );
                    }
                }
            }
        });
    });
    resolve(scene, instances, &target, vis_buffer);
    Ok(())
}

fn is_culled(clip_from_object: &Mat4, target: &Target, sphere: Vec4) -> bool {
    let Mat4 { x_axis: x, y_axis: y, z_axis: z, w_axis: w } = clip_from_object.transpose();
    let (across, down) = (w * target.margin.x, w * target.margin.y);
    let is_outside = |plane: &Vec4| {
        plane.dot(sphere.with_w(1.0)) < -1.001 * sphere.w * plane.truncate().length()
    };
    [across - x, across + x, down - y, down + y, w - z].iter().any(is_outside)
}

/// Puts each pixel's nearest point or line into the visibility buffer, unless the triangle there hides it.
fn resolve(
    scene: &FlatScene,
    instances: &Instances,
    target: &Target,
    vis_buffer: &mut VisibilityBuffer,
) {
    let view @ &View { scissor_min, scissor_end, .. } = target.view;
    let rows = vis_buffer.pixels.par_chunks_mut(view.size.x as usize).skip(scissor_min.y as usize);
    let keys = target.keys.par_chunks((scissor_end.x - scissor_min.x) as usize);
    rows.zip(keys).enumerate().for_each(|(row, (pixels, keys))| {
        for (column, key) in (scissor_min.x..)
            .zip(keys.iter().map(|key| key.load(Relaxed)))
            .filter(|(_, key)| *key != 0)
        {
            let (ids, surface) =
                (ids_of(scene, instances, key as u32), &mut pixels[column as usize]);
            let pixel = UVec2::new(column, scissor_min.y + row as u32);
            let element = |ids| Element::new(scene, instances, view, ids);
            if surface[0] == NONE || !is_hidden(view, pixel, &element(ids), &element(*surface)) {
                *surface = ids;
            }
        }
    });
}

fn ids_of(scene: &FlatScene, instances: &Instances, id: u32) -> [u32; 2] {
    let (runs, batch) = (&instances.point_runs, id >> CLUSTER_BITS);
    let PointRun { instance, first_batch } =
        runs[runs.partition_point(|run| run.first_batch <= batch) - 1];
    // Every batch but the last is as long as the first.
    let (_, geometry) = scene.geometry(instances.primitives[instance as usize]);
    let length = geometry.exact.chunks[0].clusters[0].triangle_count;
    [instance, (batch - first_batch) * length + id % CLUSTER_TRIANGLES]
}

/// Whether a point or a line lies behind the surface at its pixel, and not in that surface's plane.
fn is_hidden(view: &View, pixel: UVec2, point: &Element, surface: &Element) -> bool {
    let (point, depth) = (point.point_of_line(pixel), f64::from(surface.depth(pixel)));
    point.dot(view.forward.into()) > depth
        && surface.height_of(point, pixel) < -f64::from(COINCIDENT_DEPTH) * depth
}
