//! Frustum-culls instances, selects their LOD clusters, and culls those by frustum, normal cone and
//! Hi-Z pyramid. The survivors keep the draw order, and carry their screen bounds.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use anyhow::{Result, ensure};
use fearless_simd::prelude::*;
use glam::{Mat3, Mat4, Vec3, Vec4};
use rayon::prelude::*;
use triptych_base::memory;
use triptych_scene::shared::{CLUSTER_BITS, Instance, View};

use super::instance::{BATCH, BATCH_GROUPS, LodSelection, VisibleInstance};
use super::occlusion::HiZPyramid;
use super::packed::{PackedCluster, PackedPrimitive};
use super::screen_bounds::ScreenBounds;
use super::setup::{TrianglePacket, TriangleSetup};
use super::{Rect, ViewContext, clip};
use crate::eye_from_object;

/// The most clusters in view: a fragment's 32-bit ID holds the cluster and the triangle, and keeps
/// one value for "empty".
const MAX_CLUSTERS: usize = (u32::MAX >> CLUSTER_BITS) as usize;

/// A cluster that passed culling.
pub struct VisibleCluster<'a> {
    pub instance: &'a VisibleInstance<'a>,
    pub cluster: &'a PackedCluster,
    /// A bound on the pixels that the cluster covers. It is within the scissor and not empty.
    pub rect: Rect,
    /// A bound on the depth of the cluster's fragments. Depth is reversed: nearer is greater.
    pub nearest: f32,
    /// The cluster's triangles, if they have been set up once for all tiles.
    pub packets: OnceLock<Box<[TrianglePacket]>>,
    /// Whether any tile has found the cluster unoccluded.
    pub is_drawn: AtomicBool,
}

/// An instance's object-to-eye and object-to-clip matrices.
#[inline(always)]
pub fn transforms(instance: &Instance, view: &View) -> (Mat4, Mat4) {
    let eye_from_local = eye_from_object(instance, view);
    let column = |axis| clip::transform(&view.clip_from_eye, axis);
    let (x, y, z, w) = (
        eye_from_local.x_axis,
        eye_from_local.y_axis,
        eye_from_local.z_axis,
        eye_from_local.w_axis,
    );
    (eye_from_local, Mat4::from_cols(column(x), column(y), column(z), column(w)))
}

/// Tests a sphere against the whole picture's frustum, like `is_outside_frustum` of the shaders.
fn is_outside_frustum(clip_from_object: &Mat4, sphere: Vec4) -> bool {
    let Mat4 { x_axis: x, y_axis: y, z_axis: z, w_axis: w } = clip_from_object.transpose();
    let is_outside_plane =
        |plane: &Vec4| plane.dot(sphere.with_w(1.0)) < -sphere.w * plane.truncate().length();
    [w + x, w - x, w + y, w - y, w - z].iter().any(is_outside_plane)
}

/// Frustum-culls instances, and returns the visible ones in one list for each parallel task. The
/// scene-space spheres of `draw_order` reject most before any matrix is computed.
pub fn instances<'a>(
    context: &ViewContext<'a>,
    primitives: &[&'a PackedPrimitive],
    draw_order: &[(u32, Vec4)],
) -> Vec<Vec<VisibleInstance<'a>>> {
    let Mat4 { x_axis: x, y_axis: y, w_axis: w, .. } = context.view.clip_from_eye.transpose();
    let side_planes = Mat4::from_cols_array_2d(
        &[w + x, w - x, w + y, w - y].map(|plane| (plane / plane.truncate().length()).into()),
    )
    .transpose();
    let (eye, max_error) = (context.view.eye, 1e-5 * (1.0 + context.view.eye.length()));
    let may_be_visible = |(_, sphere): &&(u32, Vec4)| {
        !(side_planes * (sphere.truncate() - eye).extend(1.0))
            .cmplt(Vec4::splat(-sphere.w - max_error))
            .any()
    };
    let cull_batch = |instances: &[(u32, Vec4)]| {
        let mut passed = Vec::with_capacity(instances.iter().filter(may_be_visible).count());
        dispatch!(context.level, simd => for &(index, _) in instances.iter().filter(may_be_visible) {
            passed.extend(cull_instance(simd, context, primitives, index));
        });
        passed
    };
    draw_order.par_chunks(BATCH).map(cull_batch).collect()
}

#[inline(always)]
fn cull_instance<'a, S: Simd>(
    simd: S,
    context: &ViewContext<'a>,
    primitives: &[&'a PackedPrimitive],
    index: u32,
) -> Option<VisibleInstance<'a>> {
    let instance = Some(&context.instances.table[index as usize])
        .filter(|instance| instance.cluster_count > 0)?;
    let primitive = primitives[context.instances.primitives[index as usize].0];
    let view_transforms @ (_, clip_from_object) = transforms(instance, context.view);
    let extent = primitive.bounds.min.abs().max(primitive.bounds.max.abs()).extend(1.0);
    let max_error =
        clip::transform(&clip_from_object.abs(), extent).max_element() * 8.0 * f32::EPSILON;
    let (rect, nearest) =
        match ScreenBounds::of(simd, context, &clip_from_object, max_error, &primitive.bounds) {
            ScreenBounds::Outside => return None,
            ScreenBounds::NeedsClipping => (context.scissor, f32::INFINITY),
            ScreenBounds::Within { rect, nearest } => (rect, nearest),
        };

    let view = context.frozen.unwrap_or(context.view);
    let (eye_from_local, to_clip) =
        context.frozen.map_or(view_transforms, |view| transforms(instance, view));
    let to_object = Mat3::from_mat4(eye_from_local).as_dmat3().inverse();
    let reverse_in_object_space = |vector: Vec3| (to_object * -vector.as_dvec3()).as_vec3();
    let eye = match view.orthographic {
        0 => reverse_in_object_space(eye_from_local.w_axis.truncate()).extend(1.0),
        _ => reverse_in_object_space(view.forward).extend(0.0),
    };
    let (flags, frozen) = (instance.flags, context.frozen.map(|_| to_clip.into()));
    let selection = LodSelection::new(context, index, view, &to_clip);
    Some(VisibleInstance {
        index,
        flags,
        clip_from_object,
        rect,
        nearest,
        eye,
        max_error,
        primitive,
        frozen,
        selection,
    })
}

/// Selects the instances' LOD clusters and culls them by frustum, normal cone and the Hi-Z
/// `pyramid`, if given. Returns the visible ones in one list for each parallel task.
pub fn clusters<'a>(
    context: &ViewContext,
    instances: &[&'a VisibleInstance<'a>],
    pyramid: Option<&HiZPyramid>,
) -> Result<Vec<Vec<VisibleCluster<'a>>>> {
    let (count, out_of_memory) = (AtomicUsize::new(0), OnceLock::new());
    let cull = |mut task: Task<'a>, (instance, part_index): (&'a VisibleInstance<'a>, usize)| {
        // Past the limit, more clusters would only take more memory.
        let may_continue = count.load(Relaxed) <= MAX_CLUSTERS && out_of_memory.get().is_none();
        if let Some(part) = instance.selection.part(part_index).filter(|_| may_continue) {
            task.select(instance, part);
            dispatch!(context.level, simd => task.cull_selected(simd, context, instance, pyramid));
        }
        if task.passed.len() >= task.counted + 16 * BATCH {
            count.fetch_add(task.passed.len() - task.counted, Relaxed);
            if task.passed.capacity() - task.passed.len() < 32 * BATCH
                && let Err(error) = memory::grow(&mut task.passed, "clusters in view")
            {
                _ = out_of_memory.set(error);
            }
            task.counted = task.passed.len();
        }
        task
    };
    let parts = |instance: &'a VisibleInstance<'a>| {
        (0..).map_while(move |part_index| {
            instance.selection.part(part_index).map(|_| (instance, part_index))
        })
    };
    let instances = instances.par_iter().copied().with_min_len(4 * BATCH);
    let parts: Vec<_> = instances.flat_map_iter(parts).collect();
    let batches: Vec<_> =
        parts.into_par_iter().fold(Task::default, cull).map(|task| task.passed).collect();
    out_of_memory.into_inner().map_or(Ok(()), Err)?;
    let count: usize = batches.iter().map(Vec::len).sum();
    // Each cluster is then binned to a tile or two, in lists that grow by doubling.
    memory::reserve(32 * count as u64, format_args!("binning {count} clusters"))?;
    ensure!(
        count <= MAX_CLUSTERS,
        "more than {MAX_CLUSTERS} clusters are in view, which is all that IDs allow; \
         `Settings::lod_error` 1 draws far fewer"
    );
    Ok(batches)
}

#[derive(Default)]
struct Task<'a> {
    setup: Box<TriangleSetup>,
    selected: Vec<u32>,
    passed: Vec<VisibleCluster<'a>>,
    /// How many of `passed` have been added to the count that all tasks share.
    counted: usize,
}

impl<'a> Task<'a> {
    fn select(&mut self, instance: &VisibleInstance, part: LodSelection) {
        self.selected.clear();
        match part {
            LodSelection::Exact(range) => {
                self.selected.extend(range.start as u32..range.end as u32)
            }
            LodSelection::Cut(levels, groups, tolerance) => {
                let to_clip = instance.frozen.as_deref().unwrap_or(&instance.clip_from_object);
                // A few groups make up most of a visible instance, so testing them gains little.
                let is_few = groups.len() < BATCH_GROUPS / 2;
                for group in groups
                    .iter()
                    .filter(|group| is_few || !is_outside_frustum(to_clip, group.sphere))
                {
                    self.selected.extend(levels.chosen(group, tolerance));
                }
            }
        }
        if let Some(frozen) = &instance.frozen {
            self.selected.retain(|&index| {
                !is_outside_frustum(frozen, instance.primitive.clusters[index as usize].sphere)
            });
        }
    }

    #[inline(always)]
    fn cull_selected<S: Simd>(
        &mut self,
        simd: S,
        context: &ViewContext,
        instance: &'a VisibleInstance<'a>,
        pyramid: Option<&HiZPyramid>,
    ) {
        for &index in &self.selected {
            let cluster = &instance.primitive.clusters[index as usize];
            if context.culls && !instance.is_double_sided() && instance.is_backfacing(cluster) {
                continue;
            }
            let (rect, nearest, packets) = match ScreenBounds::of(
                simd,
                context,
                &instance.clip_from_object,
                instance.max_error,
                &cluster.bounds,
            ) {
                ScreenBounds::Outside => continue,
                ScreenBounds::Within { rect, nearest } => (rect, nearest, OnceLock::new()),
                ScreenBounds::NeedsClipping => {
                    let packets =
                        self.setup.run(simd, context.view, instance, cluster, context.scissor);
                    let bounds = packets.iter().flat_map(|packet| packet.bounds(context.scissor));
                    let merged = bounds.reduce(|a, b| (a.0.union(b.0), a.1.max(b.1)));
                    let Some((rect, nearest)) = merged else { continue };
                    (rect, nearest, OnceLock::from(Box::from(packets)))
                }
            };
            if pyramid.is_some_and(|pyramid| pyramid.occludes(rect, nearest)) {
                continue;
            }
            let is_drawn = AtomicBool::new(false);
            self.passed.push(VisibleCluster {
                instance,
                cluster,
                rect,
                nearest,
                packets,
                is_drawn,
            });
        }
    }
}
