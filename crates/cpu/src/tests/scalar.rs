//! A scalar reference rasterizer: it tests each triangle against each pixel, in 64 bits.

use glam::{DVec3, I64Vec2, Vec2, Vec4, Vec4Swizzles};
use triptych_scene::FlatScene;
use triptych_scene::shared::{CLASS_DOUBLE_SIDED, FLAG_MIRRORED, View};

use crate::eye_from_object;
use crate::raster::clip::{self, Polygon};

pub struct Fragment {
    pub ids: [u32; 2],
    pub depth: f64,
    /// The error in `depth` that 32-bit floats may cause.
    pub tolerance: f64,
}

/// Every fragment of every pixel, occluded or not.
pub fn fragments(scene: &FlatScene, view: &View) -> Vec<Vec<Fragment>> {
    let mut pixels: Vec<_> = (0..view.size.element_product()).map(|_| Vec::new()).collect();
    let instances = super::synced(scene).instances;
    for ((index, instance), scene_instance) in (0..).zip(&instances.table).zip(scene.instances()) {
        let mut matrix = eye_from_object(instance, view);
        (0..4).for_each(|column| {
            *matrix.col_mut(column) = clip::transform(&view.clip_from_eye, matrix.col(column))
        });
        for triangle in 0..scene_instance.primitive.triangles.len() as u32 {
            let (primitive, vertices) = instances.corners(scene, [index, triangle]);
            let mut corners = vertices
                .map(|p| clip::transform(&matrix, primitive.positions[p as usize].extend(1.0)));
            if instance.flags & FLAG_MIRRORED != 0 {
                corners.swap(1, 2);
            }
            let double_sided = instance.flags & CLASS_DOUBLE_SIDED != 0;
            draw(view, corners, double_sided, |pixel, depth, tolerance| {
                pixels[pixel].push(Fragment { ids: [index, triangle], depth, tolerance });
            });
        }
    }
    pixels
}

fn draw(
    view: &View,
    corners: [Vec4; 3],
    double_sided: bool,
    mut emit: impl FnMut(usize, f64, f64),
) {
    let guard = clip::guard_band(view);
    let is_unclipped = corners.iter().all(|p| p.z <= p.w && p.xy().abs().cmple(guard * p.w).all());
    let polygon = Polygon::clipped(corners, guard);
    let half = view.size.as_vec2() * 128.0;
    let snap = |p: &Vec4| {
        let position: Vec2 = p.xy() * (1.0 / p.w) * half + half;
        (position.map(f32::round_ties_even).as_i64vec2(), f64::from(p.z) / f64::from(p.w))
    };
    let fan: Vec<_> =
        if is_unclipped { &corners } else { polygon.corners() }.iter().map(snap).collect();
    let plane = clip::depth_plane(view, corners);

    for last in 2..fan.len() {
        let [mut a, mut b, c] = [fan[0], fan[last - 1], fan[last]];
        if double_sided && edge(a.0, b.0, c.0) < 0 {
            (a, b) = (b, a);
        }
        let (area, depths) = (edge(a.0, b.0, c.0), DVec3::new(a.1, b.1, c.1));
        let low = (a.0.min(b.0).min(c.0) >> 8_i64).max(view.scissor_min.as_i64vec2());
        let end = ((a.0.max(b.0).max(c.0) >> 8_i64) + 1).min(view.scissor_end.as_i64vec2());
        let (min_depth, max_depth) = (depths.min_element(), depths.max_element());
        for (x, y) in (low.y..end.y).flat_map(|y| (low.x..end.x).map(move |x| (x, y))) {
            let (centre, sides) = (I64Vec2::new(x, y) * 256 + 128, [(b, c), (c, a), (a, b)]);
            if area <= 0 || !sides.iter().all(|(from, to)| is_inside_edge(from.0, to.0, centre)) {
                continue;
            }
            let weights = DVec3::from(sides.map(|(from, to)| edge(from.0, to.0, centre) as f64));
            let depth = match is_unclipped {
                true => weights.dot(depths) / area as f64,
                false => plane.dot(centre.as_dvec2().extend(1.0)).clamp(min_depth, max_depth),
            };
            // The thinner a sliver is, the less precise its depth slopes are.
            let thinness = (b.0 - a.0).as_dvec2().length() * (c.0 - a.0).as_dvec2().length();
            let tolerance = max_depth * 1e-6 * (1.0 + thinness / area as f64);
            emit((y * i64::from(view.size.x) + x) as usize, depth, tolerance);
        }
    }
}

/// The edge function: positive to the left of the edge, with y running down.
fn edge(from: I64Vec2, to: I64Vec2, point: I64Vec2) -> i64 {
    (point - from).perp_dot(to - from)
}

/// The top-left rule: a point on an edge belongs to the triangle whose top or left edge it is.
fn is_inside_edge(from: I64Vec2, to: I64Vec2, point: I64Vec2) -> bool {
    let (is_left, is_top) = (to.y > from.y, to.y == from.y && to.x < from.x);
    edge(from, to, point) > 0 || edge(from, to, point) == 0 && (is_left || is_top)
}
