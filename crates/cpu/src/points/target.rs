//! The keys that points and lines are drawn into, by the operations of `shaders/points/draw.glsl`.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use glam::{UVec2, Vec2, Vec3Swizzles, Vec4, Vec4Swizzles};
use rayon::prelude::*;
use triptych_base::memory;
use triptych_scene::shared::{ISOLATED_POINT_SIZE, View};

pub struct Target<'a> {
    pub view: &'a View,
    /// For each pixel of the scissor, a depth above an ID. Zero is empty.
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

    /// `spacing` is the distance to the point's neighbours, in pixels at a w of 1.
    #[inline(always)]
    pub fn draw_point(&self, clip: Vec4, spacing: f32, id: u32) {
        if !(clip.z > 0.0 && clip.z <= clip.w) {
            return;
        }
        let (at, Vec2 { x: least, y: most }) = (self.to_screen(clip), self.view.point_sizes);
        let size = if spacing > 0.0 { spacing * at.w } else { ISOLATED_POINT_SIZE };
        let half_size =
            (if size > least { if size < most { size } else { most } } else { least }) / 2.0;
        let columns = span(at.x, half_size, self.bounds.map(|corner| corner.x));
        for row in span(at.y, half_size, self.bounds.map(|corner| corner.y)) {
            columns.clone().for_each(|column| self.write(UVec2::new(column, row), at.z, id));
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
        let [from, to] = [first, last].map(|clip| self.to_screen(clip).xyz());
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

    /// A point's pixel coordinates, its reversed depth, and the reciprocal of its w.
    #[inline(always)]
    fn to_screen(&self, clip: Vec4) -> Vec4 {
        let inverse_w = 1.0 / clip.w;
        let at = clip.xy() * inverse_w * self.half_size + self.half_size;
        Vec4::new(at.x, at.y, clip.z * inverse_w, inverse_w)
    }

    #[inline(always)]
    fn write(&self, pixel: UVec2, depth: f32, id: u32) {
        let (at, key) =
            (pixel - self.view.scissor_min, u64::from(depth.to_bits()) << 32 | u64::from(id));
        let stored = &self.keys[(at.y * self.width + at.x) as usize];
        // Most fragments fail this test, which takes no lock.
        if stored.load(Relaxed) < key {
            stored.fetch_max(key, Relaxed);
        }
    }
}
