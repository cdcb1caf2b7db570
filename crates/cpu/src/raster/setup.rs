//! Triangle setup: projects a cluster's vertices and prepares its triangles, eight at a time.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x4, i32x8, mask32x8};
use fearless_simd_macros::simd;
use glam::{DVec3, IVec2, Mat4, Vec2, Vec3, Vec4};
use triptych_scene::shared::View;

use super::clip::{self, Polygon};
use super::instance::VisibleInstance;
use super::packed::{PackedCluster, Points};
use super::{HALF_PIXEL, Rect, SUBPIXEL_BITS};
use crate::lanes::{LANES, lane_indices, lanes_of};

/// The least depth of a fragment. It is above zero, so any fragment passes the reversed-Z test
/// against an empty pixel.
pub const MIN_DEPTH: f32 = f32::MIN_POSITIVE;
/// The sentinel in the x of a vertex that needs clipping.
const NEEDS_CLIPPING: i32 = i32::MIN;

/// Eight triangles that are ready to rasterize.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct TrianglePacket {
    /// The x and y of the first pixel centre in each triangle's bounding box; `last` has the last.
    /// The range is empty for a culled triangle.
    pub first: [[i32; LANES]; 2],
    pub last: [[i32; LANES]; 2],
    /// The three vertices' positions, counter-clockwise, in subpixels.
    pub x: [[i32; LANES]; 3],
    pub y: [[i32; LANES]; 3],
    /// The depth at the first vertex.
    pub depth: [f32; LANES],
    /// The depth gradient per subpixel, along x and along y.
    pub slopes: [[f32; LANES]; 2],
    /// Each triangle's least vertex depth. Interpolated depth is clamped from this to `max_depth`.
    pub min_depth: [f32; LANES],
    pub max_depth: [f32; LANES],
    /// Each triangle's index within the cluster.
    pub triangle: [i32; LANES],
}

/// One vertex of each of eight triangles, in screen space.
#[derive(Clone, Copy)]
struct ScreenVertices<S: Simd> {
    x: i32x8<S>,
    y: i32x8<S>,
    depth: f32x8<S>,
}

/// Maps object space to subpixels. It uses no FMA, so that all instruction sets round alike.
pub struct Projection {
    clip_from_object: [[f32; 4]; 4],
    guard: Vec2,
    half_size: Vec2,
}

/// Scratch memory for setting up one cluster's triangles.
pub struct TriangleSetup {
    /// The x, y and depth of every vertex that an 8-bit index can name.
    vertices: [[i32; 4]; 256],
    packets: Vec<TrianglePacket>,
}

impl Projection {
    #[inline(always)]
    pub fn new(view: &View, clip_from_object: &Mat4) -> Self {
        Self {
            clip_from_object: clip_from_object.to_cols_array_2d(),
            guard: clip::guard_band(view),
            half_size: view.size.as_vec2() * HALF_PIXEL as f32,
        }
    }

    #[inline(always)]
    pub fn to_clip<S: Simd>(&self, simd: S, points: &Points) -> [f32x8<S>; 4] {
        let [x, y, z] = points.map(|axis| f32x8::load_array(simd, axis));
        let m = &self.clip_from_object;
        let mut clip = [x; 4];
        for (row, clip) in clip.iter_mut().enumerate() {
            *clip = x * m[0][row] + y * m[1][row] + z * m[2][row] + m[3][row];
        }
        clip
    }

    #[inline(always)]
    pub fn needs_no_clipping<S: Simd>(&self, [x, y, z, w]: [f32x8<S>; 4]) -> mask32x8<S> {
        z.simd_le(w) & x.abs().simd_le(w * self.guard.x) & y.abs().simd_le(w * self.guard.y)
    }

    #[inline(always)]
    fn snap<S: Simd>(&self, simd: S, [x, y, z, w]: [f32x8<S>; 4]) -> ScreenVertices<S> {
        let (scale, half) = (f32x8::splat(simd, 1.0) / w, self.half_size);
        ScreenVertices {
            x: (x * scale * half.x + half.x).round_ties_even().to_int(),
            y: (y * scale * half.y + half.y).round_ties_even().to_int(),
            depth: (z * scale).max(MIN_DEPTH),
        }
    }
}

impl Default for TriangleSetup {
    fn default() -> Self {
        Self { vertices: [[0; 4]; 256], packets: Vec::new() }
    }
}

impl TriangleSetup {
    /// Sets up the cluster's triangles that may cover a pixel of `rect`.
    #[simd]
    pub fn run<S: Simd>(
        &mut self,
        simd: S,
        view: &View,
        instance: &VisibleInstance,
        cluster: &PackedCluster,
        rect: Rect,
    ) -> &[TrianglePacket] {
        let projection = Projection::new(view, &instance.clip_from_object);
        let slots = self.vertices.as_flattened_mut().as_chunks_mut::<{ 4 * LANES }>().0;
        for (points, slot) in cluster.positions.iter().zip(slots) {
            let clip = projection.to_clip(simd, points);
            let ScreenVertices { x, y, depth } = projection.snap(simd, clip);
            let x =
                projection.needs_no_clipping(clip).select(x, i32x8::splat(simd, NEEDS_CLIPPING));
            let (x, y, z) = (x.split(), y.split(), depth.bitcast::<i32x8<S>>().split());
            i32x4::store_four_interleaved([x.0, y.0, z.0, z.0], &mut slot[..16]);
            i32x4::store_four_interleaved([x.1, y.1, z.1, z.1], &mut slot[16..]);
        }

        self.packets.clear();
        for (index, corners) in cluster.corners.iter().enumerate() {
            let [a, b, c] = instance.fix_winding(corners.each_ref());
            let corners = [self.gather(simd, a), self.gather(simd, b), self.gather(simd, c)];
            let needs_clipping =
                corners[0].x.min(corners[1].x).min(corners[2].x).simd_eq(NEEDS_CLIPPING);
            let triangle = lane_indices(simd) + (index * LANES) as i32;
            if let Some(packet) =
                TrianglePacket::new(corners, triangle, !needs_clipping, instance, rect)
            {
                self.packets.push(packet);
            }
            for lane in lanes_of(needs_clipping) {
                let triangle = [a, b, c].map(|corner| {
                    let (chunk, lane) =
                        (corner[lane] as usize / LANES, corner[lane] as usize % LANES);
                    let position = Vec3::from(cluster.positions[chunk].map(|axis| axis[lane]));
                    clip::transform(&instance.clip_from_object, position.extend(1.0))
                });
                let triangle_index = (index * LANES + lane) as i32;
                self.packets.extend(TrianglePacket::clipped(
                    simd,
                    view,
                    instance,
                    triangle,
                    triangle_index,
                    rect,
                ));
            }
        }
        &self.packets
    }

    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, indices: &[u8; LANES]) -> ScreenVertices<S> {
        let vertices: [[i32; 4]; LANES] = from_fn(|lane| self.vertices[indices[lane] as usize]);
        let low = i32x4::load_four_interleaved(simd, vertices[..4].as_flattened());
        let high = i32x4::load_four_interleaved(simd, vertices[4..].as_flattened());
        ScreenVertices {
            x: low[0].combine(high[0]),
            y: low[1].combine(high[1]),
            depth: low[2].combine(high[2]).bitcast(),
        }
    }
}

impl TrianglePacket {
    /// Culls and sets up the `active` triangles. Returns `None` if none survives.
    #[inline(always)]
    fn new<S: Simd>(
        [a, b, c]: [ScreenVertices<S>; 3],
        triangle: i32x8<S>,
        active: mask32x8<S>,
        instance: &VisibleInstance,
        rect: Rect,
    ) -> Option<Self> {
        let first_x = (a.x.min(b.x).min(c.x) + (HALF_PIXEL - 1)) >> SUBPIXEL_BITS;
        let first_y = (a.y.min(b.y).min(c.y) + (HALF_PIXEL - 1)) >> SUBPIXEL_BITS;
        let last_x = (a.x.max(b.x).max(c.x) - HALF_PIXEL) >> SUBPIXEL_BITS;
        let last_y = (a.y.max(b.y).max(c.y) - HALF_PIXEL) >> SUBPIXEL_BITS;
        let active = active
            & first_x.max(rect.first.x).simd_le(last_x.min(rect.last.x))
            & first_y.max(rect.first.y).simd_le(last_y.min(rect.last.y));
        if active.all_false() {
            return None;
        }

        // Twice the area needs 47 bits. Where it is small, wrapping integers have it exactly, and
        // elsewhere a float has its sign.
        let (ab, ac) = ([b.x - a.x, b.y - a.y], [c.x - a.x, c.y - a.y]);
        let wrapped: f32x8<S> = (ac[0] * ab[1] - ac[1] * ab[0]).to_float();
        let (ab, ac): ([f32x8<S>; 2], [f32x8<S>; 2]) =
            ([ab[0].to_float(), ab[1].to_float()], [ac[0].to_float(), ac[1].to_float()]);
        let rounded = ac[0] * ab[1] - ac[1] * ab[0];
        let area = rounded.abs().simd_lt((1 << 30) as f32).select(wrapped, rounded);
        let front = area.simd_gt(0.0);
        let active = active & if instance.is_double_sided() { area.simd_ne(0.0) } else { front };
        if active.all_false() {
            return None;
        }

        let simd = area.simd;
        let inverse_area = f32x8::splat(simd, 1.0) / area;
        let (to_b, to_c) = ((b.depth - a.depth) * inverse_area, (c.depth - a.depth) * inverse_area);
        Some(Self {
            first: [first_x.into(), first_y.into()],
            last: [active.select(last_x, i32x8::splat(simd, -1)).into(), last_y.into()],
            x: [a.x.into(), front.select(b.x, c.x).into(), front.select(c.x, b.x).into()],
            y: [a.y.into(), front.select(b.y, c.y).into(), front.select(c.y, b.y).into()],
            depth: a.depth.into(),
            slopes: [(to_c * ab[1] - to_b * ac[1]).into(), (to_b * ac[0] - to_c * ab[0]).into()],
            min_depth: a.depth.min(b.depth).min(c.depth).into(),
            max_depth: a.depth.max(b.depth).max(c.depth).into(),
            triangle: triangle.into(),
        })
    }

    /// Clips a triangle, and sets up the resulting fan. Returns `None` if none of it survives.
    #[inline(always)]
    fn clipped<S: Simd>(
        simd: S,
        view: &View,
        instance: &VisibleInstance,
        triangle: [Vec4; 3],
        triangle_index: i32,
        rect: Rect,
    ) -> Option<Self> {
        let projection = Projection::new(view, &instance.clip_from_object);
        let polygon = Polygon::clipped(triangle, projection.guard);
        let (last, points) = (polygon.corners().len().checked_sub(1)?, polygon.corners());
        let axes: [[f32; LANES]; 4] = from_fn(|axis| from_fn(|lane| points[lane.min(last)][axis]));
        let fan = projection.snap(simd, axes.map(|axis| f32x8::load_array(simd, axis)));
        let hub = ScreenVertices {
            x: i32x8::splat(simd, fan.x[0]),
            y: i32x8::splat(simd, fan.y[0]),
            depth: f32x8::splat(simd, fan.depth[0]),
        };
        let next = ScreenVertices {
            x: fan.x.rotate_elements_left::<1>(),
            y: fan.y.rotate_elements_left::<1>(),
            depth: fan.depth.rotate_elements_left::<1>(),
        };
        // The lanes beyond the fan repeat a vertex, and so are degenerate.
        let (triangle_index, active) =
            (i32x8::splat(simd, triangle_index), mask32x8::splat(simd, true));
        let packet = Self::new([hub, fan, next], triangle_index, active, instance, rect)?;
        let plane = clip::depth_plane(view, triangle);
        let depth = plane.dot(DVec3::new(fan.x[0].into(), fan.y[0].into(), 1.0));
        // With steeper slopes, a sum of depths could overflow.
        let Vec3 { x, y, z } = plane
            .with_z(depth)
            .as_vec3()
            .map(|value| if value.is_nan() { 0.0 } else { value.clamp(-1e20, 1e20) });
        Some(Self { depth: [z; LANES], slopes: [[x; LANES], [y; LANES]], ..packet })
    }

    /// The bounding rectangle, in pixels, of the triangle in `lane`.
    #[inline(always)]
    pub fn rect(&self, lane: usize) -> Rect {
        let point = |[x, y]: &[[i32; LANES]; 2]| IVec2::new(x[lane], y[lane]);
        Rect { first: point(&self.first), last: point(&self.last) }
    }

    /// The bounding rectangle and maximum depth of each triangle that overlaps `rect`.
    pub fn bounds(&self, rect: Rect) -> impl Iterator<Item = (Rect, f32)> {
        let bounds =
            (0..LANES).map(move |lane| (self.rect(lane).intersect(rect), self.max_depth[lane]));
        bounds.filter(|(rect, _)| !rect.is_empty())
    }
}
