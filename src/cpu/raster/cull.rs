//! Culls instances against the frustum, and then clusters against the frustum and their cones.
//! What is left keeps the draw order, and knows which pixels it may cover.

use std::sync::OnceLock;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::{Mat3, Mat4, Vec2, Vec3, Vec4};
use rayon::prelude::*;

use super::packed::{Aabb, PackedCluster, PackedPrimitive};
use super::setup::{Group, LEAST_DEPTH, Projection, Setup};
use super::{Rect, Shot, clip};
use crate::cpu::eye_from_object;
use crate::shared::{CLASS_DOUBLE_SIDED, FLAG_MIRRORED};

/// How many instances or clusters are worth a task.
const BATCH: usize = 256;

/// An instance as this frame's camera sees it.
pub struct Seen<'a> {
    pub index: u32,
    pub flags: u32,
    pub clip_from_object: Mat4,
    /// In object space. When orthographic, w is 0 and xyz points at the viewer.
    eye: Vec4,
    /// The most by which rounding can move one of its points in clip space.
    rounding: f32,
    primitive: &'a PackedPrimitive,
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
}

enum Sight {
    Outside,
    /// The box crosses the near plane or the guard band, so its corners do not bound its image.
    NeedsClipping,
    Within {
        rect: Rect,
        nearest: f32,
    },
}

impl Seen<'_> {
    pub fn is_double_sided(&self) -> bool {
        self.flags & CLASS_DOUBLE_SIDED != 0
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

    #[inline(always)]
    fn sight<S: Simd>(&self, simd: S, shot: &Shot, bounds: &Aabb) -> Sight {
        let projection = Projection::new(shot.view, &self.clip_from_object);
        let clip @ [x, y, z, w] = projection.to_clip(simd, &bounds.corners());
        let half_size = shot.view.size.as_vec2() / 2.0;
        if !projection.needs_no_clipping(clip).all_true() {
            let low = shot.scissor.first.as_vec2() / half_size - 1.0;
            let high = (shot.scissor.last + 1).as_vec2() / half_size - 1.0;
            let beyond = [w * low.x - x, x - w * high.x, w * low.y - y, y - w * high.y, z - w];
            for height in beyond {
                if height.simd_gt(f32x8::splat(simd, self.rounding)).all_true() {
                    return Sight::Outside;
                }
            }
            return Sight::NeedsClipping;
        }

        let scale = f32x8::splat(simd, 1.0) / w;
        let (x, y, most_scale) = (x * scale, y * scale, scale.reduce_max());
        let slack = self.rounding * most_scale * half_size + 1.0 / 64.0;
        // From the pixels' centres, and kept positive so that a cast rounds down.
        let last_before = |ndc: Vec2, slack: Vec2| {
            let place = ndc * half_size + half_size + slack + 0.5;
            place.clamp(Vec2::ZERO, half_size * 2.0).as_ivec2() - 1
        };
        let rect = Rect {
            first: last_before(Vec2::new(x.reduce_min(), y.reduce_min()), -slack) + 1,
            last: last_before(Vec2::new(x.reduce_max(), y.reduce_max()), slack),
        };
        // Rounding keeps order, so no vertex in the box comes out with a greater z or a lesser w.
        let (rect, nearest) = (rect.within(shot.scissor), z.reduce_max() * most_scale);
        let nearest = nearest.max(LEAST_DEPTH);
        if rect.is_empty() { Sight::Outside } else { Sight::Within { rect, nearest } }
    }
}

pub fn instances<'a>(
    shot: &Shot,
    primitives: &'a [PackedPrimitive],
    draw_order: &[u32],
) -> Vec<Seen<'a>> {
    let see = |&index: &u32| {
        let instance = &shot.instances.table[index as usize];
        let primitive = &primitives[shot.instances.primitives[index as usize].0];
        let (view, to_eye) = (shot.view, eye_from_object(instance, shot.view));
        let [x, y, z, w] = [0, 1, 2, 3].map(|it| clip::times(&view.clip_from_eye, to_eye.col(it)));
        let clip_from_object = Mat4::from_cols(x, y, z, w);

        let to_object = Mat3::from_mat4(to_eye).as_dmat3().inverse();
        let towards = |it: Vec3| (to_object * -it.as_dvec3()).as_vec3();
        let eye = match view.orthographic {
            0 => towards(to_eye.w_axis.truncate()).extend(1.0),
            _ => towards(view.forward).extend(0.0),
        };
        let reach = primitive.bounds.low.abs().max(primitive.bounds.high.abs()).extend(1.0);
        let rounding =
            clip::times(&clip_from_object.abs(), reach).max_element() * 8.0 * f32::EPSILON;
        let seen =
            Seen { index, flags: instance.flags, clip_from_object, eye, rounding, primitive };
        let sight = dispatch!(shot.level, simd => seen.sight(simd, shot, &primitive.bounds));
        (!matches!(sight, Sight::Outside)).then_some(seen)
    };
    draw_order.par_iter().with_min_len(BATCH).filter_map(see).collect()
}

pub fn clusters<'a>(shot: &Shot, instances: &'a [Seen<'a>]) -> Vec<Vec<Visible<'a>>> {
    let batches: Vec<_> = (instances.iter())
        .flat_map(|seen| seen.primitive.clusters.chunks(BATCH).map(move |batch| (seen, batch)))
        .collect();
    let cull = |setup: &mut Setup, &(seen, batch)| dispatch!(shot.level, simd => cull_batch(simd, shot, setup, seen, batch));
    batches.par_iter().map_init(Setup::default, cull).collect()
}

#[inline(always)]
fn cull_batch<'a, S: Simd>(
    simd: S,
    shot: &Shot,
    setup: &mut Setup,
    seen: &'a Seen<'a>,
    batch: &'a [PackedCluster],
) -> Vec<Visible<'a>> {
    let mut passed = Vec::with_capacity(batch.len());
    for cluster in batch {
        if shot.culls && !seen.is_double_sided() && seen.is_behind(cluster) {
            continue;
        }
        match seen.sight(simd, shot, &cluster.bounds) {
            Sight::Outside => {}
            Sight::Within { rect, nearest } => {
                passed.push(Visible { seen, cluster, rect, nearest, groups: OnceLock::new() });
            }
            Sight::NeedsClipping => {
                let groups = setup.run(simd, shot.view, seen, cluster, shot.scissor);
                let each = groups.iter().flat_map(|group| group.bounds(shot.scissor));
                let all = each.reduce(|a, b| (a.0.union(b.0), a.1.max(b.1)));
                if let Some((rect, nearest)) = all {
                    let groups = OnceLock::from(Box::from(groups));
                    passed.push(Visible { seen, cluster, rect, nearest, groups });
                }
            }
        }
    }
    passed.shrink_to_fit();
    passed
}
