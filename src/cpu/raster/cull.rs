//! Culls instances against the frustum, chooses their clusters, and culls those against the frustum,
//! their cones and a depth pyramid. What is left keeps the draw order, and knows which pixels it may cover.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use anyhow::{Result, ensure};
use fearless_simd::prelude::*;
use glam::{Mat3, Mat4, Vec3, Vec4};
use rayon::prelude::*;

use super::occlusion::Pyramid;
use super::packed::{PackedCluster, PackedPrimitive};
use super::setup::{Group, Setup};
use super::sight::Sight;
use super::{Rect, ViewContext, clip};
use crate::cpu::eye_from_object;
use crate::memory;
use crate::scene::Levels;
use crate::shared::{
    self, CLASS_DOUBLE_SIDED, CLUSTER_BITS, FLAG_MIRRORED, Instance, Tolerance, View,
};

/// How many instances or clusters are worth a task, and how many groups.
const BATCH: usize = 256;
const BATCH_GROUPS: usize = 16;
/// An ID has 32 bits for the cluster and the triangle, and one value for "empty".
const MAX_CLUSTERS: usize = (u32::MAX >> CLUSTER_BITS) as usize;

/// An instance as this frame's camera sees it.
pub struct Seen<'a> {
    pub index: u32,
    pub flags: u32,
    pub clip_from_object: Mat4,
    /// As for a [`Visible`].
    pub rect: Rect,
    pub nearest: f32,
    /// In object space. When orthographic, w is 0 and xyz points at the viewer.
    eye: Vec4,
    /// The most by which rounding can move one of its points in clip space.
    rounding: f32,
    primitive: &'a PackedPrimitive,
    /// The frozen view's `clip_from_object`, which then also gives `eye`.
    frozen: Option<Box<Mat4>>,
    choice: Choice<'a>,
}

/// The clusters of an instance that are still in question.
#[derive(Clone)]
enum Choice<'a> {
    Exact(Range<usize>),
    Cut(&'a Levels, &'a [shared::Group], Tolerance),
}

/// A cluster that passed.
pub struct Visible<'a> {
    pub seen: &'a Seen<'a>,
    pub cluster: &'a PackedCluster,
    /// It covers no pixel outside this, which is within the scissor and not empty.
    pub rect: Rect,
    /// None of its fragments has a greater depth.
    pub nearest: f32,
    /// Its triangles, if they have been set up once for all tiles.
    pub groups: OnceLock<Box<[Group]>>,
    /// Whether any tile has found it unhidden.
    pub is_drawn: AtomicBool,
}

impl Seen<'_> {
    pub fn is_double_sided(&self) -> bool {
        self.flags & CLASS_DOUBLE_SIDED != 0
    }

    /// About how many of its clusters are in question, after the first.
    pub fn further_clusters(&self) -> usize {
        match &self.choice {
            Choice::Exact(range) => range.len().saturating_sub(1),
            Choice::Cut(_, groups, _) => groups.len().saturating_sub(1),
        }
    }

    /// Counter-clockwise from the front. The first corner stays first.
    #[inline(always)]
    pub fn wind<T>(&self, [a, b, c]: [T; 3]) -> [T; 3] {
        if self.flags & FLAG_MIRRORED == 0 { [a, b, c] } else { [a, c, b] }
    }

    /// Whether the eye sees only the backs of the cluster's triangles: meshoptimizer's cone test.
    #[inline(always)]
    fn is_behind(&self, cluster: &PackedCluster) -> bool {
        let sight = cluster.sphere.truncate() * self.eye.w - self.eye.truncate();
        sight.dot(cluster.cone_axis)
            > cluster.cone_cutoff * sight.length() + cluster.sphere.w * self.eye.w
    }
}

impl<'a> Choice<'a> {
    /// As `shaders/cull/instances.comp` makes it.
    fn new(context: &ViewContext<'a>, index: u32, view: &View, to_clip: &Mat4) -> Self {
        let instance = &context.instances.table[index as usize];
        if view.lod_error == 0.0 || instance.group_count == 0 {
            return Self::Exact(0..instance.cluster_count as usize);
        }
        let rate =
            view.lod_error * view.pixel_down.length() / context.instances.stretches[index as usize];
        let tolerance = Tolerance::new(to_clip.row(3) * rate);
        let levels =
            context.scene.geometry(context.instances.primitives[index as usize].0, true).levels;
        Self::Cut(levels, levels.candidates(instance.sphere.truncate(), tolerance), tolerance)
    }

    /// The part that a task takes, if there are so many.
    fn part(&self, number: usize) -> Option<Self> {
        match *self {
            Self::Exact(Range { end, .. }) => {
                let start = number * BATCH;
                (start < end).then(|| Self::Exact(start..end.min(start + BATCH)))
            }
            Self::Cut(levels, groups, tolerance) => {
                groups.chunks(BATCH_GROUPS).nth(number).map(|it| Self::Cut(levels, it, tolerance))
            }
        }
    }
}

/// To eye space, and to clip space.
#[inline(always)]
fn transforms(instance: &Instance, view: &View) -> (Mat4, Mat4) {
    let to_eye = eye_from_object(instance, view);
    let column = |it| clip::times(&view.clip_from_eye, it);
    let (x, y, z, w) = (to_eye.x_axis, to_eye.y_axis, to_eye.z_axis, to_eye.w_axis);
    (to_eye, Mat4::from_cols(column(x), column(y), column(z), column(w)))
}

/// `is_outside_frustum` of the shaders, for the whole picture.
fn is_outside(clip_from_object: &Mat4, sphere: Vec4) -> bool {
    let Mat4 { x_axis: x, y_axis: y, z_axis: z, w_axis: w } = clip_from_object.transpose();
    let is_behind =
        |plane: &Vec4| plane.dot(sphere.with_w(1.0)) < -sphere.w * plane.truncate().length();
    [w + x, w - x, w + y, w - y, w - z].iter().any(is_behind)
}

/// In runs, one for each task. Each instance comes with its sphere in scene space, which rejects
/// most before any matrix is made.
pub fn instances<'a>(
    context: &ViewContext<'a>,
    primitives: &'a [PackedPrimitive],
    draw_order: &[(u32, Vec4)],
) -> Vec<Vec<Seen<'a>>> {
    let Mat4 { x_axis: x, y_axis: y, w_axis: w, .. } = context.view.clip_from_eye.transpose();
    let sides = Mat4::from_cols_array_2d(
        &[w + x, w - x, w + y, w - y].map(|it| (it / it.truncate().length()).into()),
    )
    .transpose();
    let (eye, rounding) = (context.view.eye, 1e-5 * (1.0 + context.view.eye.length()));
    let is_near_view = |(_, sphere): &&(u32, Vec4)| {
        !(sides * (sphere.truncate() - eye).extend(1.0))
            .cmplt(Vec4::splat(-sphere.w - rounding))
            .any()
    };
    let run = |instances: &[(u32, Vec4)]| {
        let mut passed = Vec::with_capacity(instances.iter().filter(is_near_view).count());
        dispatch!(context.level, simd => for &(index, _) in instances.iter().filter(is_near_view) {
            passed.extend(see(simd, context, primitives, index));
        });
        passed
    };
    draw_order.par_chunks(BATCH).map(run).collect()
}

#[inline(always)]
fn see<'a, S: Simd>(
    simd: S,
    context: &ViewContext<'a>,
    primitives: &'a [PackedPrimitive],
    index: u32,
) -> Option<Seen<'a>> {
    let instance = &context.instances.table[index as usize];
    let primitive = &primitives[context.instances.primitives[index as usize].0];
    let own @ (_, clip_from_object) = transforms(instance, context.view);
    let reach = primitive.bounds.low.abs().max(primitive.bounds.high.abs()).extend(1.0);
    let rounding = clip::times(&clip_from_object.abs(), reach).max_element() * 8.0 * f32::EPSILON;
    let (rect, nearest) =
        match Sight::of(simd, context, &clip_from_object, rounding, &primitive.bounds) {
            Sight::Outside => return None,
            Sight::NeedsClipping => (context.scissor, f32::INFINITY),
            Sight::Within { rect, nearest } => (rect, nearest),
        };

    let view = context.frozen.unwrap_or(context.view);
    let (to_eye, to_clip) = context.frozen.map_or(own, |view| transforms(instance, view));
    let to_object = Mat3::from_mat4(to_eye).as_dmat3().inverse();
    let towards = |it: Vec3| (to_object * -it.as_dvec3()).as_vec3();
    let eye = match view.orthographic {
        0 => towards(to_eye.w_axis.truncate()).extend(1.0),
        _ => towards(view.forward).extend(0.0),
    };
    let (flags, frozen) = (instance.flags, context.frozen.map(|_| to_clip.into()));
    let choice = Choice::new(context, index, view, &to_clip);
    Some(Seen {
        index,
        flags,
        clip_from_object,
        rect,
        nearest,
        eye,
        rounding,
        primitive,
        frozen,
        choice,
    })
}

/// In runs, one for each task.
pub fn clusters<'a>(
    context: &ViewContext,
    instances: &[&'a Seen<'a>],
    pyramid: Option<&Pyramid>,
) -> Result<Vec<Vec<Visible<'a>>>> {
    let (count, out_of_memory) = (AtomicUsize::new(0), OnceLock::new());
    let cull = |mut task: Task<'a>, (seen, number): (&'a Seen<'a>, usize)| {
        // Past the limit, more clusters would only take more memory.
        let may_go_on = count.load(Relaxed) <= MAX_CLUSTERS && out_of_memory.get().is_none();
        if let Some(part) = seen.choice.part(number).filter(|_| may_go_on) {
            task.choose(seen, part);
            dispatch!(context.level, simd => task.test(simd, context, seen, pyramid));
        }
        if task.passed.len() >= task.counted + 16 * BATCH {
            count.fetch_add(task.passed.len() - task.counted, Relaxed);
            if task.passed.capacity() - task.passed.len() < 32 * BATCH
                && let Err(error) = memory::check_growth(&task.passed, "clusters in view")
            {
                _ = out_of_memory.set(error);
            }
            task.counted = task.passed.len();
        }
        task
    };
    let parts =
        |seen: &'a Seen<'a>| (0..).map_while(move |it| seen.choice.part(it).map(|_| (seen, it)));
    let instances = instances.par_iter().copied().with_min_len(4 * BATCH);
    let parts: Vec<_> = instances.flat_map_iter(parts).collect();
    let runs: Vec<_> =
        parts.into_par_iter().fold(Task::default, cull).map(|it| it.passed).collect();
    out_of_memory.into_inner().map_or(Ok(()), Err)?;
    let count: usize = runs.iter().map(Vec::len).sum();
    // Each is then listed by a tile or two, in lists that grow by doubling.
    memory::reserve(32 * count as u64, format_args!("binning {count} clusters"))?;
    ensure!(
        count <= MAX_CLUSTERS,
        "more than {MAX_CLUSTERS} clusters are in view, which is all that IDs allow; \
         --lod-error 1 draws far fewer"
    );
    Ok(runs)
}

#[derive(Default)]
struct Task<'a> {
    setup: Box<Setup>,
    chosen: Vec<u32>,
    passed: Vec<Visible<'a>>,
    /// How many of those the other tasks have been told of.
    counted: usize,
}

impl<'a> Task<'a> {
    fn choose(&mut self, seen: &Seen, part: Choice) {
        self.chosen.clear();
        match part {
            Choice::Exact(range) => self.chosen.extend(range.start as u32..range.end as u32),
            Choice::Cut(levels, groups, tolerance) => {
                let to_clip = seen.frozen.as_deref().unwrap_or(&seen.clip_from_object);
                // A few groups are most of an instance, which is in view.
                let is_few = groups.len() < BATCH_GROUPS / 2;
                for group in groups.iter().filter(|it| is_few || !is_outside(to_clip, it.sphere)) {
                    self.chosen.extend(levels.chosen(group, tolerance));
                }
            }
        }
        if let Some(frozen) = &seen.frozen {
            self.chosen
                .retain(|&it| !is_outside(frozen, seen.primitive.clusters[it as usize].sphere));
        }
    }

    #[inline(always)]
    fn test<S: Simd>(
        &mut self,
        simd: S,
        context: &ViewContext,
        seen: &'a Seen<'a>,
        pyramid: Option<&Pyramid>,
    ) {
        for &index in &self.chosen {
            let cluster = &seen.primitive.clusters[index as usize];
            if context.culls && !seen.is_double_sided() && seen.is_behind(cluster) {
                continue;
            }
            let (rect, nearest, groups) = match Sight::of(
                simd,
                context,
                &seen.clip_from_object,
                seen.rounding,
                &cluster.bounds,
            ) {
                Sight::Outside => continue,
                Sight::Within { rect, nearest } => (rect, nearest, OnceLock::new()),
                Sight::NeedsClipping => {
                    let groups = self.setup.run(simd, context.view, seen, cluster, context.scissor);
                    let each = groups.iter().flat_map(|group| group.bounds(context.scissor));
                    let all = each.reduce(|a, b| (a.0.union(b.0), a.1.max(b.1)));
                    let Some((rect, nearest)) = all else { continue };
                    (rect, nearest, OnceLock::from(Box::from(groups)))
                }
            };
            if pyramid.is_some_and(|it| it.hides(rect, nearest)) {
                continue;
            }
            let is_drawn = AtomicBool::new(false);
            self.passed.push(Visible { seen, cluster, rect, nearest, groups, is_drawn });
        }
    }
}
