//! The keys that points and lines are drawn into, by the operations of `shaders/points/draw.glsl`.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8};
use glam::{Mat4, UVec2, Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4, Vec4Swizzles};
use rayon::prelude::*;
use triptych_base::memory;
use triptych_scene::shared::{ISOLATED_POINT_SIZE, View};

use crate::lanes::{LANES, Vec3x8, lane_indices, lanes_of};
use crate::math::clamp;

pub struct Target<'a> {
    pub view: &'a View,
    /// Each pixel of the scissor has a key, with the depth in its high 32 bits and the ID in its low 32. Zero is empty.
    pub keys: Vec<AtomicU64>,
    /// How far from the picture's centre a point or a line can reach into it, in normalised device coordinates.
    pub margin: Vec2,
    half_size: Vec2,
    /// The scissor's first pixel, and the one after its last.
    bounds: [Vec2; 2],
    width: u32,
}

/// The pixels whose centres lie within `half_size` of a point.
#[inline(always)]
fn span(centre: f32, half_size: f32, [low, high]: [f32; 2]) -> Range<u32> {
    // The comparisons turn NaN into `low`. Above zero, truncation is `floor`.
    let pixel =
        |at: f32| (if at > low { if at < high { at } else { high } } else { low }) as i32 as u32;
    pixel(centre + (0.5 - half_size))..pixel(centre + (0.5 + half_size))
}

impl<'a> Target<'a> {
    pub fn new(view: &'a View) -> Result<Self> {
        let (extent, size) = (view.scissor_end - view.scissor_min, view.size.as_vec2());
        let count = extent.element_product() as usize;
        let _reservation =
            memory::reserve((count * size_of::<u64>()) as u64, "drawing points and lines")?;
        Ok(Self {
            view,
            keys: (0..count)
                .into_par_iter()
                .with_min_len(1 << 16)
                .map(|_| AtomicU64::new(0))
                .collect(),
            margin: 1.0 + 2.0 * (view.point_sizes.y.max(view.line_width) + 1.0) / size,
            half_size: size / 2.0,
            bounds: [view.scissor_min, view.scissor_end].map(|corner| corner.as_vec2()),
            width: extent.x,
        })
    }

    /// Projects a batch eight points at a time. `spacing` is the distance between them, in pixels at a w of 1.
    #[inline(always)]
    pub fn draw_points<S: Simd>(
        &self,
        simd: S,
        matrix: &Mat4,
        points: &[Vec3],
        spacing: f32,
        first_id: u32,
    ) {
        let Vec2 { x: min_size, y: max_size } = self.view.point_sizes;
        for (packet, first_id) in points.chunks(LANES).zip((first_id..).step_by(LANES)) {
            let lanes: [Vec3A; LANES] =
                std::array::from_fn(|lane| packet[lane.min(packet.len() - 1)].into());
            let [x, y, z] = Vec3x8::from_lanes(simd, lanes).0;
            let mut clip = [x; 4];
            for (axis, value) in clip.iter_mut().enumerate() {
                let row = matrix.row(axis);
                *value = x * row.x + y * row.y + z * row.z + row.w;
            }
            let inverse_w = f32x8::splat(simd, 1.0) / clip[3];
            let size = if spacing > 0.0 {
                inverse_w * spacing
            } else {
                f32x8::splat(simd, ISOLATED_POINT_SIZE)
            };
            let (half_size, middle) =
                (clamp(size, min_size, max_size) * 0.5, f32x8::splat(simd, 0.5));
            let mut spans = [[i32x8::splat(simd, 0); 2]; 2];
            for (axis, ends) in spans.iter_mut().enumerate() {
                let centre = clip[axis] * inverse_w * self.half_size[axis] + self.half_size[axis];
                for (end, at) in ends
                    .iter_mut()
                    .zip([centre + (middle - half_size), centre + (middle + half_size)])
                {
                    *end = clamp(at, self.bounds[0][axis], self.bounds[1][axis]).to_int();
                }
            }
            let ([[left, right], [top, bottom]], depths) = (spans, clip[2] * inverse_w);
            let is_drawn = clip[2].simd_gt(0.0)
                & clip[2].simd_le(clip[3])
                & lane_indices(simd).simd_lt(packet.len() as i32);
            // Most points of a dense cloud cover one pixel, and need no loops.
            let is_single = (right - left).simd_eq(1) & (bottom - top).simd_eq(1);
            let corner = self.view.scissor_min.as_ivec2();
            let indices = (top - corner.y) * self.width as i32 + (left - corner.x);
            let (indices, depths): ([i32; LANES], [f32; LANES]) = (indices.into(), depths.into());
            for lane in lanes_of(is_drawn & is_single) {
                self.write_at(indices[lane] as usize, depths[lane], first_id + lane as u32);
            }
            for lane in lanes_of(is_drawn & !is_single) {
                for row in top[lane]..bottom[lane] {
                    for column in left[lane]..right[lane] {
                        self.write(
                            UVec2::new(column as u32, row as u32),
                            depths[lane],
                            first_id + lane as u32,
                        );
                    }
                }
            }
        }
    }

    /// Clips a segment to the widened frustum (Liang and Barsky 1984), and steps along its major axis.
    pub fn draw_line(&self, [a, b]: [Vec4; 2], id: u32) {
        let (mut start, mut end) = (0.0_f32, 1.0_f32);
        for (axis, side) in [(0, -1.0), (0, 1.0), (1, -1.0), (1, 1.0), (2, -1.0)] {
            let [from, to] =
                [a, b].map(|clip| clip.w * self.margin.extend(1.0)[axis] + clip[axis] * side);
            match (from < 0.0, to < 0.0) {
                (true, true) => return,
                (true, false) => start = start.max(from / (from - to)),
                (false, true) => end = end.min(from / (from - to)),
                (false, false) => {}
            }
        }
        let [first, last] = [start, end].map(|t| a + (b - a) * t);
        if !(start <= end && first.w.min(last.w) > 0.0) {
            return;
        }
        let [from, to] = [first, last].map(|clip| self.to_screen(clip));
        let is_steep = (to.y - from.y).abs() > (to.x - from.x).abs();
        let [from, to] = [from, to].map(|at| if is_steep { at.yxz() } else { at });
        let [major, minor] =
            [is_steep, !is_steep].map(|axis| self.bounds.map(|corner| corner[usize::from(axis)]));
        let (step, half_width) = (to - from, self.view.line_width / 2.0);
        let inverse = if step.x == 0.0 { 0.0 } else { 1.0 / step.x };
        let slope = step.y * inverse;
        let half_across = half_width * (1.0 + slope * slope).sqrt();
        for along in span(from.x.min(to.x), half_width, major).start
            ..span(from.x.max(to.x), half_width, major).end
        {
            let at =
                from.yz() + step.yz() * ((along as f32 + 0.5 - from.x) * inverse).clamp(0.0, 1.0);
            for across in span(at.x, half_across, minor) {
                let pixel =
                    if is_steep { UVec2::new(across, along) } else { UVec2::new(along, across) };
                self.write(pixel, at.y.max(1e-30), id);
            }
        }
    }

    /// A point's pixel coordinates, and its reversed depth.
    #[inline(always)]
    fn to_screen(&self, clip: Vec4) -> Vec3 {
        let inverse_w = 1.0 / clip.w;
        let at = clip.xy() * inverse_w * self.half_size + self.half_size;
        at.extend(clip.z * inverse_w)
    }

    #[inline(always)]
    fn write(&self, pixel: UVec2, depth: f32, id: u32) {
        let at = pixel - self.view.scissor_min;
        self.write_at((at.y * self.width + at.x) as usize, depth, id);
    }

    #[inline(always)]
    fn write_at(&self, index: usize, depth: f32, id: u32) {
        let (stored, key) = (&self.keys[index], u64::from(depth.to_bits()) << 32 | u64::from(id));
        // Most fragments fail this test, which takes no lock.
        if stored.load(Relaxed) < key {
            stored.fetch_max(key, Relaxed);
        }
    }
}
